#pragma once

#include <kiln/plan/program.hpp>

namespace kiln::detail {

/// A short key for a look-up: a program's content, and then details. It keeps its buffer from one use to the
/// next.
class signature {
public:
    std::string_view text() const { return {reinterpret_cast<const char*>(words_.data()), 8 * size_}; }

    /// Starts with a program's steps and types, which with a form decide its kernel's source.
    void restart(const program& code, const context_state& where) {
        size_ = 0;
        std::size_t most = 2 + code.inputs.size() + code.scalars.size() + 3 * code.outputs.size();
        for (const step& each : code.steps) most += 1 + max_arity + each.bundled.size();
        word* next = room_for(most);
        *next++ = reinterpret_cast<std::uintptr_t>(&where);
        const int row_rank = code.rank_of(axis_role::in_row);
        *next++ = bytes(code.extents.rank(), code.kept_rank(), row_rank, code.inputs.size(),
                        code.scalars.size(), code.outputs.size(), code.steps.size(), code.steps.size() >> 8U);
        program::for_each_array(
            code, [&](const array_operand& array) { *next++ = bytes(array.type, array.is_counter); });
        for (const scalar_value& constant : code.scalars) *next++ = bytes(constant.type);
        for (const output& each : code.outputs) {
            *next++ = each.fold ? each.fold->fingerprint : 0;
            *next++ =
                word_for(each.source) << 16U |
                bytes(each.position.index, row_rank > 0 && code.varies_along(each.target, axis_role::in_row));
        }
        for (const step& each : code.steps) {
            *next++ = each.fingerprint();
            for (const value argument : each.used()) *next++ = word_for(argument);
        }
        end_at(next);
        content_size_ = size_;
    }

    void drop_details() { size_ = content_size_; }

    /// All else that a schedule may depend on. Of an offset, that is its remainder by 64.
    void add_geometry(const program& code) {
        const int rank = code.extents.rank();
        word* next = room_for((code.extents.size() + 1) * (code.inputs.size() + code.outputs.size() + 1));
        *next++ = bytes(code.reached.empty());
        for (const std::int64_t extent : code.extents) *next++ = static_cast<word>(extent);
        program::for_each_array(code, [&](const array_operand& array) {
            *next++ = bytes(array.place.offset & 63);
            for (int axis = 0; axis < rank; ++axis) *next++ = static_cast<word>(array.place.strides[axis]);
        });
        end_at(next);
    }

    void add_number(std::int64_t number) {
        *room_for(1) = static_cast<word>(number);
        ++size_;
    }

    template <class Plain>
    void add_bytes_of(const Plain& value) {
        static_assert(std::has_unique_object_representations_v<Plain>);
        add({reinterpret_cast<const char*>(&value), sizeof value});
    }

    void add(std::string_view more) {
        const std::size_t count = more.size() / 8 + 1;
        word* next = room_for(count + 1);
        next[count - 1] = 0;
        std::copy(more.begin(), more.end(), reinterpret_cast<char*>(next));
        next[count] = more.size();
        end_at(next + count + 1);
    }

private:
    /// Unlike std::uint64_t, it cannot alias the sizes and strides that are read between the writes.
    using word = unsigned long long;

    static word bytes(auto... small) {
        word packed = 0;
        ((packed = packed << 8U | static_cast<std::uint8_t>(small)), ...);
        return packed;
    }

    static word word_for(value used) { return word{used.index} << 8U | static_cast<word>(used.from); }

    word* room_for(std::size_t count) {
        if (words_.size() < size_ + count) words_.resize(size_ + count);
        return words_.data() + size_;
    }
    void end_at(const word* end) { size_ = static_cast<std::size_t>(end - words_.data()); }

    std::vector<word> words_;
    std::size_t size_ = 0;
    std::size_t content_size_ = 0;
};

} // namespace kiln::detail
