#pragma once

#include <kiln/exec/host/state_tree.hpp>

#include <vector>

namespace kiln::detail {

/// A state_tree for each of many results at once.
class state_rows {
public:
    void restart(const reduction& function, std::int64_t count) {
        function_ = &function;
        bytes_ = static_cast<std::size_t>(count) * function.state_bytes;
        depth_ = in_leaf_ = added_ = 0;
    }

    /// One element for each of the first `count` states. Only the last call may have fewer than all.
    void add(const std::byte* values, const std::byte* positions, std::int64_t count) {
        const bool starts = make_room(count);
        function_->host_accumulate(*function_, values, reinterpret_cast<const std::int64_t*>(positions),
                                   static_cast<std::size_t>(count), level(depth_ - 1), starts);
    }

    void add_four(const std::byte* values, std::int64_t pitch, std::int64_t count) {
        const bool starts = make_room(count);
        function_->host_accumulate_four(values, pitch, static_cast<std::size_t>(count), level(depth_ - 1),
                                        starts);
    }

    /// The states are `layers` for each result, a layer at a time. Gives one for each.
    std::byte* totals(std::int64_t layers) {
        while (depth_ > 1) merge_top();
        const std::size_t layer_bytes = bytes_ / static_cast<std::size_t>(layers);
        for (auto left = static_cast<std::size_t>(layers); left > 1; left -= left / 2)
            merge(level(0), level(0) + (left - left / 2) * layer_bytes, left / 2 * layer_bytes);
        return level(0);
    }

private:
    /// The calls whose elements are combined one after another.
    static constexpr std::size_t leaf = 32;

    /// Returns whether a new leaf starts.
    bool make_room(std::int64_t count) {
        if (in_leaf_ >= leaf && static_cast<std::size_t>(count) * function_->state_bytes == bytes_) {
            in_leaf_ = 0;
            for (std::uint64_t carries = added_++; (carries & 1U) != 0; carries >>= 1U) merge_top();
        }
        if (in_leaf_ == 0)
            stack_.resize(std::max(stack_.size(), ++depth_ * bytes_ / sizeof(state_tree::state) + 1));
        return in_leaf_++ == 0;
    }

    std::byte* level(std::size_t index) {
        return reinterpret_cast<std::byte*>(stack_.data()) + index * bytes_;
    }

    void merge(std::byte* into, const std::byte* others, std::size_t bytes) const {
        function_->host_combine(*function_, into, others, bytes / function_->state_bytes);
    }
    void merge_top() {
        --depth_;
        merge(level(depth_ - 1), level(depth_), bytes_);
    }

    const reduction* function_ = nullptr;
    std::vector<state_tree::state> stack_;
    std::size_t bytes_ = 0, depth_ = 0, in_leaf_ = 0;
    std::uint64_t added_ = 0;
};

} // namespace kiln::detail
