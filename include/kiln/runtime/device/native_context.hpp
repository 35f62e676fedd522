#pragma once

#include <kiln/core/chrono.hpp>
#include <kiln/driver/cuda_driver.hpp>

#include <algorithm>
#include <thread>

namespace kiln::detail {

/// A CUDA context and the driver that serves it. Both are null for the host device.
struct native_context {
    const cuda_driver* driver = nullptr;
    CUcontext handle = nullptr;
    /// The GPU shares the system's memory.
    bool is_integrated = false;
    bool has_batched_copies = false;

    bool is_host() const noexcept { return driver == nullptr; }

    // Ask these before taking a lock: in a child, one that another thread held during the fork stays held.
    bool is_forked() const noexcept { return driver && driver->is_forked(); }
    void require_same_process() const {
        if (driver) driver->require_same_process();
    }
};

/// Makes a context current for a scope, and puts back what the thread had. It asks the driver each time,
/// because other CUDA code in the process may have switched contexts.
class active_context {
public:
    explicit active_context(const native_context& context) : driver_(*context.driver) {
        driver_.require_same_process();
        CUcontext current = nullptr;
        driver_.check(driver_.context_current(&current), "reading the current context");
        is_pushed_ = current != context.handle;
        if (is_pushed_) driver_.check(driver_.context_push(context.handle), "entering the context");
    }
    active_context(const active_context&) = delete;
    active_context& operator=(const active_context&) = delete;
    ~active_context() {
        CUcontext popped = nullptr;
        if (is_pushed_) driver_.context_pop(&popped);
    }

    const cuda_driver* operator->() const noexcept { return &driver_; }

private:
    const cuda_driver& driver_;
    bool is_pushed_ = false;
};

/// For destructors, which may run after a fork, a kernel fault or the driver's shutdown. In each of those
/// there is nothing left to clean up.
template <class CleanUp>
void quietly(const native_context& context, CleanUp clean_up) noexcept {
    if (context.is_host() || context.is_forked()) return;
    const bool is_pushed = context.driver->context_push(context.handle) == CUDA_SUCCESS;
    clean_up(*context.driver);
    CUcontext popped = nullptr;
    if (is_pushed) context.driver->context_pop(&popped);
}

/// Polls, because the driver's own sleeping wait is a flag of the context, which other libraries share.
template <class Predicate>
void sleep_until(Predicate is_done) {
    using std::chrono::microseconds;
    // Waking takes up to 40 microseconds of a core in a sandbox, so a long wait polls less often.
    for (microseconds pause{20}, slept{0}; !is_done(); slept += pause) {
        std::this_thread::sleep_for(pause);
        pause = std::min(2 * pause, std::clamp(slept / 64, microseconds{800}, microseconds{4000}));
    }
}

} // namespace kiln::detail
