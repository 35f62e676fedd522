#pragma once

#include "kernel_interface.hpp"
#include "violation.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace stand_in {

/// The shared memory of a cluster's blocks. Shared variables are statics of the kernel's library, so all
/// blocks but the running one are kept as copies.
class cluster_memory {
public:
    explicit cluster_memory(const kernel_entry& kernel)
        : kernel_(kernel),
          start_(kernel.statics_start - reinterpret_cast<std::uintptr_t>(kernel.statics_start) % 16),
          copies_(kernel.cluster_blocks) {}

    /// `block` counts through the grid.
    void switch_to(unsigned block) {
        if (running_) copies_[*running_].assign(static_cast<const char*>(start_), kernel_.library_end);
        running_ = block % kernel_.cluster_blocks;
        std::copy(copies_[*running_].begin(), copies_[*running_].end(), start_);
    }

    /// `block` counts through the cluster.
    void* in_block(unsigned block, void* shared) {
        if (block == running_) return shared;
        if (copies_.at(block).empty()) violation("a block reaches into one that has not started");
        return copies_[block].data() + (static_cast<char*>(shared) - start_);
    }

    bool holds(std::uintptr_t address) const {
        return std::any_of(copies_.begin(), copies_.end(), [&](const std::vector<char>& copy) {
            return address - reinterpret_cast<std::uintptr_t>(copy.data()) < copy.size();
        });
    }

private:
    const kernel_entry& kernel_;
    /// Aligned as the copies are.
    char* start_;
    std::vector<std::vector<char>> copies_;
    std::optional<unsigned> running_;
};

} // namespace stand_in
