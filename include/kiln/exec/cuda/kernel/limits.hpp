#pragma once

#include <kiln/runtime/order/context_state.hpp>

#include <algorithm>
#include <bit>

namespace kiln::detail {

inline int power_of_two_above(std::int64_t count, std::int64_t most) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::clamp<std::int64_t>(count, 1, most))));
}

inline int power_of_two_below(std::int64_t count, std::int64_t most) {
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp<std::int64_t>(count, 1, most))));
}

/// What schedules are fitted to. Tests shrink these, so that small inputs reach every path.
struct schedule_limits {
    /// The default suits explain() on a machine with no GPU.
    std::int64_t multiprocessors = 132;
    /// The most rounds that a thread adds up one after another, which bounds the rounding error.
    std::int64_t max_serial_rounds = 512;
    /// Sizes and offsets up to here use 32-bit indices. The gap to 2^31 lets a loop step past its end.
    std::int64_t max_narrow_index = (std::int64_t{1} << 31) - (std::int64_t{1} << 24);
    /// A transposed input is tiled when this many bytes of it are read before its next element is.
    std::int64_t cached_bytes = 8 << 20;
    /// Up to here a launch takes longer than its work. Such a program gets its family's plain form, which
    /// suits any extents and alignment, so that a loop over changing slices compiles few kernels.
    std::int64_t small_points = 1 << 19;

    /// The most chunks that a thread of an algorithm holds, which decides the size of a tile.
    std::int64_t most_held = 32;
    /// Up to here a selection makes room for all of its input, and beyond it samples the condition first.
    std::int64_t unsampled_bytes = 16 << 20;

    /// The most blocks that run together and can write one another's shared memory.
    std::int64_t largest_cluster = 8;

    std::int64_t threads_per_multiprocessor = 2048;
    std::int64_t shared_bytes_per_multiprocessor = 228 << 10;
    /// 7 on an H200, which has the same multiprocessors and quicker memory.
    double instructions_per_byte = 10;

    static schedule_limits for_device(const context_state& gpu) {
        return {.multiprocessors = gpu.attributes.multiprocessors,
                .cached_bytes = std::min<std::int64_t>(
                    8 << 20, static_cast<std::int64_t>(gpu.attributes.l2_cache_bytes / 4)),
                .small_points = std::int64_t{power_of_two_below(gpu.attributes.multiprocessors, 128)} << 12,
                .largest_cluster = gpu.largest_cluster.load(std::memory_order_relaxed),
                .threads_per_multiprocessor = gpu.threads_per_multiprocessor,
                .shared_bytes_per_multiprocessor = gpu.shared_bytes_per_multiprocessor,
                .instructions_per_byte = gpu.instructions_per_byte};
    }

    /// As many of the wanted blocks as a multiprocessor can hold. Asking for more would only take away
    /// registers.
    int resident(int wanted, int threads, std::int64_t shared_bytes = 0) const {
        const std::int64_t room = std::min(threads_per_multiprocessor / threads,
                                           shared_bytes_per_multiprocessor / (shared_bytes + 1024));
        return static_cast<int>(std::clamp<std::int64_t>(room, 1, wanted));
    }
};

} // namespace kiln::detail
