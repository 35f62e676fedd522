#pragma once

#include <kiln/runtime/order/context_state.hpp>

#include <nvtx3/nvToolsExt.h>

/// Marks for Nsight Systems and other profilers. @header{profiler}
namespace kiln::profiler {

/// Names this thread's time, and the work that it queues, until the scope ends.
class range {
public:
    /// @{ Starts the range. @plain
    [[nodiscard]] explicit range(const char* name) noexcept {
        detail::flush_batch();
        nvtxRangePushA(name);
    }
    [[nodiscard]] explicit range(const std::string& name) noexcept : range(name.c_str()) {}
    /// @}
    range(const range&) = delete;
    range& operator=(const range&) = delete;
    /// Ends it. @plain
    ~range() {
        detail::flush_batch();
        nvtxRangePop();
    }
};

/// Names this moment. @plain
inline void mark(const std::string& name) noexcept { nvtxMarkA(name.c_str()); }

/// @{ These bound what `nsys profile --capture-range=cudaProfilerApi` collects from the current device. With
/// no profiler, and on the host device, they do nothing.
/// @plain
inline void start() {
    detail::flush_batch();
    if (context::current().device().is_host()) return;
    const detail::active_context cuda{state_of(context::current()).native};
    cuda->check(cuda->profiler_start(), "starting the profiler");
}

inline void stop() {
    detail::flush_batch();
    if (context::current().device().is_host()) return;
    const detail::active_context cuda{state_of(context::current()).native};
    cuda->check(cuda->profiler_stop(), "stopping the profiler");
}
/// @}

} // namespace kiln::profiler
