#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <string_view>

namespace stand_in {

/// What a test may set and read in the stand-in driver, while no other thread calls it.
struct controls {
    /// The call that brings this to 0 fails. Calls that only give something back are not counted.
    std::int64_t calls_until_failure = 0;
    const char* failed_call = nullptr;
    /// Runs on the calling thread at the start of each call, while others may still enter the driver.
    void (*before_call)(std::string_view name) = nullptr;
    /// Work ends when the host waits for it, or has polled it this often.
    std::int64_t polls_until_done = 3;

    std::int64_t live_allocations = 0;
    std::int64_t live_streams = 0;
    std::int64_t live_events = 0;
    /// Timers make these. kiln's other events stay in its pool for good.
    std::int64_t live_timed_events = 0;
    std::int64_t live_modules = 0;
    /// Executable graphs count too.
    std::int64_t live_graphs = 0;
    std::int64_t live_arrays = 0;
    std::int64_t live_gl_objects = 0;
    std::int64_t live_ipc_mappings = 0;
    /// Ordered pairs of GPUs of which the first may address the second.
    std::int64_t peer_links = 0;
    bool is_profiling = false;
};

/// Null when the driver is the real one, or there is none.
inline controls* find_controls() {
    void* driver = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    return driver ? static_cast<controls*>(::dlsym(driver, "stand_in_controls")) : nullptr;
}

} // namespace stand_in
