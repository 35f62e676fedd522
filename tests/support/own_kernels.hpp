#pragma once

#include "raw_driver.hpp"
#include "stand_in/controls.hpp"

#include <kiln/jit/kernel_cache.hpp>
#include <kiln/runtime.hpp>

#include <limits>

namespace safety {

/// Launches `source`, which defines the kernel `run` with one parameter. kiln does not learn what it touches.
template <class Argument>
void launch(const kiln::stream& on, const std::string& source, unsigned threads, Argument argument) {
    kiln::detail::context_state& where = state_of(on.context());
    CUfunction kernel = kiln::detail::kernel_cache::of(where).get({"run", source, {}}).function;
    const kiln::detail::active_context entered{where.native};
    void* parameter = &argument;
    CALL_DRIVER(cuLaunchKernel, 4000, kernel, 1, 1, 1, threads, 1, 1, 0, on.native(), &parameter, nullptr);
}

/// Holds up a stream with one spinning thread, which leaves the device free for the other streams.
inline void occupy(const kiln::stream& target, std::chrono::milliseconds time) {
    if (target.context().device().is_host()) return;
    // The stand-in drops the lines with PTX, and does not keep time.
    launch(target, R"(
extern "C" __global__ void run(long long nanoseconds) {
    long long start = 0, now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < nanoseconds);
})",
           1, std::chrono::nanoseconds{time}.count());
    static_cast<void>(target.record());
}

/// Runs `body(delay)` for a delay that is long enough to lose every race. A first run loads the kernels,
/// which may wait for the device. On the stand-in, work then ends only when the host waits for it.
template <class Body>
void with_long_delay(Body body) {
    body(std::chrono::milliseconds{0});
    kiln::context::current().synchronize();
    if (stand_in::controls* controls = stand_in::find_controls())
        controls->polls_until_done = std::numeric_limits<std::int64_t>::max();
    body(std::chrono::milliseconds{300});
}

} // namespace safety
