#pragma once

#include <kiln/runtime/device/device.hpp>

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

    /// The most chunks that a thread of an algorithm holds, which decides the size of a tile.
    std::int64_t most_held = 32;
    /// Up to here a selection makes room for all of its input, and beyond it samples the condition first.
    std::int64_t unsampled_bytes = 16 << 20;

    /// The most blocks that run together and can write one another's shared memory.
    std::int64_t largest_cluster = 8;

    static schedule_limits for_device(const device_attributes& gpu) {
        return {.multiprocessors = gpu.multiprocessors, .largest_cluster = gpu.compute_major >= 9 ? 8 : 1};
    }
};

} // namespace kiln::detail
