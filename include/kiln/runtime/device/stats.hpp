#pragma once

#include <atomic>
#include <cstdint>

namespace kiln {

/// Counts since the process started.
struct statistics {
    /// Kernels run, on the host device too. Copies are not kernels.
    std::uint64_t launches = 0;
    /// Kernels that NVRTC compiled.
    std::uint64_t compiles = 0;
    /// Kernels read from the disk cache.
    std::uint64_t disk_hits = 0;
    /// Times that a pool had to ask the driver, or the host's allocator, for more memory.
    std::uint64_t driver_allocations = 0;
};

namespace detail {

struct live_statistics {
    std::atomic<std::uint64_t> launches, compiles, disk_hits, driver_allocations;
};

inline live_statistics counters;

} // namespace detail

/// The counts so far, over all threads and devices. @plain
inline statistics stats() noexcept {
    const auto& counted = detail::counters;
    return {counted.launches, counted.compiles, counted.disk_hits, counted.driver_allocations};
}

} // namespace kiln
