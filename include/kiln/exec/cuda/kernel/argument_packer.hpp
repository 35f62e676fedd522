#pragma once

#include <kiln/exec/cuda/kernel/argument_list.hpp>
#include <kiln/exec/cuda/kernel/transcript.hpp>

#include <bit>
#include <cstring>

namespace kiln::detail {

/// The bytes of a struct, for one launch. It holds that launch's scratch memory.
class argument_packer final : public argument_list {
public:
    /// The memory behind each array and pointer joins `accesses`. The notes' last launch, if there are any,
    /// learns where the arguments come from.
    argument_packer(stream_state& stream, std::vector<access>& accesses, bool has_wide_indices,
                    transcript* notes = nullptr)
        : stream_(stream), accesses_(accesses), has_wide_indices_(has_wide_indices), notes_(notes) {}

    std::span<argument_word> words() { return {words_.data(), count_}; }

    void numbers(std::initializer_list<number> members) override {
        for (const number& each : members) add(each.value);
    }

    void table(std::string_view, std::span<const std::int64_t> entries) override {
        for (const std::int64_t each : entries) add(each);
    }

    void axes(std::string_view, const shape& extents) override {
        for (const std::int64_t extent : extents) add_axis(extent);
    }

    void pointer(std::string_view, const region& memory, use intent) override {
        if (notes_) notes_->note_argument(count_, memory.owner);
        add(memory.address);
        if (memory.owner) accesses_.push_back({memory.owner, intent});
    }

    void scratch(std::string_view declaration, std::size_t bytes) override {
        hold(declaration, bytes > 0 ? allocate_storage(stream_.context, bytes, stream_) : storage_ptr{});
    }

    void zeroed_scratch(std::string_view declaration, std::size_t bytes) override {
        storage_ptr zeros = bytes > 0 ? stream_.zeroed_scratch(bytes) : storage_ptr{};
        if (notes_) notes_->launches.back().zeroed_scratch = zeros.get();
        hold(declaration, std::move(zeros));
    }

    void array(char, const array_operand& operand, std::span<const int> axis_order, use intent) {
        accesses_.push_back({operand.memory, intent});
        if (notes_) notes_->note_argument(count_, operand.memory);
        operand.is_counter ? add(operand.place.offset) : add(operand.address());
        for (const int axis : axis_order) add(operand.place.strides[axis]);
    }

    void scalar(char, const scalar_value& constant) {
        if (notes_) notes_->note_argument(count_, constant.points_into, constant.label);
        std::memcpy(&words_[count_], constant.bytes.data(), constant.bytes.size());
        count_ += bytes_of(constant.type) > 8 ? 2U : 1U;
    }

    void option(char, std::size_t, double given) { add(given); }

    /// Its address is one of the scalars.
    void reaches(const indirect_access& table) { accesses_.push_back({table.memory, table.intent}); }

private:
    void add(auto word) { words_[count_++] = std::bit_cast<argument_word>(word); }

    void hold(std::string_view declaration, storage_ptr memory) {
        pointer(declaration, whole(memory), use::write);
        if (memory) held_.at(held_count_++) = std::move(memory);
    }

    // Granlund and Montgomery's division by an invariant. It is exact for dividends that leave the sign bit
    // clear.
    void add_axis(std::int64_t extent) {
        __extension__ using product = unsigned __int128;
        const auto divisor = static_cast<std::uint64_t>(std::max<std::int64_t>(extent, 1));
        const auto shift = static_cast<std::uint64_t>(std::bit_width(divisor - 1));
        const std::uint64_t excess = (std::uint64_t{1} << shift) - divisor;
        add(extent);
        add((has_wide_indices_ ? static_cast<std::uint64_t>((product{excess} << 64U) / divisor)
                               : (excess << 32U) / divisor) +
            1);
        add(shift);
    }

    stream_state& stream_;
    std::vector<access>& accesses_;
    bool has_wide_indices_;
    transcript* notes_;
    std::array<storage_ptr, 2> held_;
    std::size_t held_count_ = 0;
    std::size_t count_ = 0;
    /// Left uninitialised, because each launch pays.
    std::array<argument_word, 4096 / 8> words_;
};

} // namespace kiln::detail
