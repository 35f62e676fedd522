#pragma once

#include <kiln/plan/program.hpp>

#include <cstring>

namespace kiln::detail {

/// A short key for a look-up. It keeps its buffer from one use to the next.
class signature {
public:
    std::string_view text() const { return {bytes_.data(), size_}; }

    /// Starts with a program's steps and types, which with a form decide the source that source_writer
    /// writes.
    void restart(const program& code, const context_state& where) {
        constexpr std::size_t longest_entry = 8 + 2 * max_arity;
        size_ = 0;
        char* next = room_for(longest_entry * (code.inputs.size() + code.scalars.size() + code.steps.size() +
                                               code.outputs.size() + 1));
        const auto bytes = [&](auto... small) { ((*next++ = static_cast<char>(small)), ...); };

        put(next, reinterpret_cast<std::uintptr_t>(&where));
        bytes(code.extents.rank(), code.kept_rank(), code.rank_of(axis_role::in_row), code.inputs.size(),
              code.scalars.size(), code.outputs.size());
        program::for_each_array(code,
                                [&](const array_operand& array) { bytes(array.type, array.is_counter); });
        for (const scalar_value& constant : code.scalars) bytes(constant.type);
        for (const output& each : code.outputs) {
            put(next, each.fold ? each.fold->fingerprint : 0);
            bytes(each.source.from, each.source.index, each.position.index,
                  code.varies_along(each.target, axis_role::in_row));
        }
        for (const step& each : code.steps) {
            put(next, each.fingerprint());
            for (const value argument : each.used()) bytes(argument.from, argument.index);
        }
        end_at(next);
    }

    /// All else that a schedule may depend on. Of an offset, that is its remainder by 64.
    void add_geometry(const program& code) {
        char* next = room_for((8 * code.extents.size() + 1) * (code.inputs.size() + code.outputs.size() + 1));
        *next++ = static_cast<char>(code.reached.empty());
        for (const std::int64_t extent : code.extents) put(next, extent);
        program::for_each_array(code, [&](const array_operand& array) {
            *next++ = static_cast<char>(array.place.offset & 63);
            for (int axis = 0; axis < code.extents.rank(); ++axis) put(next, array.place.strides[axis]);
        });
        end_at(next);
    }

    template <class Plain>
    void add_bytes_of(const Plain& value) {
        static_assert(std::has_unique_object_representations_v<Plain>);
        add({reinterpret_cast<const char*>(&value), sizeof value});
    }

    void add(std::string_view more) { end_at(std::copy(more.begin(), more.end(), room_for(more.size()))); }

private:
    static_assert(program::max_steps <= 256, "a signature holds a step's number in one byte");

    static void put(char*& next, std::integral auto word) {
        std::memcpy(next, &word, sizeof word);
        next += sizeof word;
    }

    char* room_for(std::size_t bytes) {
        if (bytes_.size() < size_ + bytes) bytes_.resize(size_ + bytes);
        return bytes_.data() + size_;
    }
    void end_at(const char* end) { size_ = static_cast<std::size_t>(end - bytes_.data()); }

    std::string bytes_;
    std::size_t size_ = 0;
};

} // namespace kiln::detail
