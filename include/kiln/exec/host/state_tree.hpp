#pragma once

#include <kiln/plan/operation.hpp>

namespace kiln::detail {

/// Combines a reduction's states as a balanced tree, like the carries of a binary counter, so that rounding
/// errors grow with the logarithm of the length.
class state_tree {
public:
    struct alignas(16) state {
        std::array<std::byte, reduction::max_state_bytes> bytes;
    };

    /// A tree that is used again needs this first, since a user's function may have thrown midway.
    void clear() {
        depth_ = 0;
        added_ = 0;
    }

    void add(const reduction& function, const state& next) {
        stack_[depth_++] = next;
        for (std::uint64_t carries = added_++; (carries & 1U) != 0; carries >>= 1U) merge_top(function);
    }

    /// `positions` is null unless the reduction takes them. No elements add the identity.
    void add(const reduction& function, const std::byte* values, const std::byte* positions,
             std::int64_t first, std::int64_t count) {
        constexpr std::int64_t leaf = reduction::max_folded;
        const auto width = static_cast<std::int64_t>(bytes_of(function.parameter));
        const auto* numbers = reinterpret_cast<const std::int64_t*>(positions);
        do {
            const std::int64_t part = std::min(count, leaf);
            state folded;
            function.host_fold(function, values + first * width, numbers ? numbers + first : nullptr,
                               static_cast<std::size_t>(part), &folded);
            add(function, folded);
            first += part;
            count -= part;
        } while (count > 0);
    }

    /// False if adding those elements is known to change nothing.
    bool may_change(const reduction& function, const std::byte* values, std::int64_t count) const {
        return depth_ == 0 || !function.host_may_change ||
               function.host_may_change(stack_.data(), values, static_cast<std::size_t>(count));
    }

    /// Both leave the tree empty.
    state total(const reduction& function) {
        while (depth_ > 1) merge_top(function);
        clear();
        return stack_[0];
    }
    void finish(const reduction& function, std::int64_t count, double option, void* result) {
        const state all = total(function);
        function.host_finish(function, &all, count, option, result);
    }

private:
    void merge_top(const reduction& function) {
        --depth_;
        function.host_combine(function, &stack_[depth_ - 1], &stack_[depth_], 1);
    }

    std::array<state, 64> stack_{};
    std::size_t depth_ = 0;
    std::uint64_t added_ = 0;
};

} // namespace kiln::detail
