#pragma once

#include <kiln/core/call_site.hpp>
#include <kiln/core/callback.hpp>

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace kiln::detail {

struct host_work;

/// The host device's launch that this thread is a part of, if any. A user's function may call kiln from
/// there.
inline thread_local const host_work* enclosing_work = nullptr;

/// The cores that this process may use.
inline std::size_t usable_cores() {
    cpu_set_t allowed;
    const int count = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return static_cast<std::size_t>(std::max(count, 1));
}

/// Calls `work(share)` for each share, side by side, and rethrows the first failure. Starting a thread takes
/// tens of microseconds, so each share should take much longer. No thread outlives the call, which keeps fork
/// and exit simple.
inline void run_shares(std::size_t shares, callback<std::size_t> work) {
    if (shares <= 1) return work(std::size_t{0});
    std::vector<std::exception_ptr> failures(shares);
    const auto guarded = [&, shared_work = enclosing_work, shared_call = current_call](std::size_t share) {
        enclosing_work = shared_work;
        current_call = shared_call;
        try {
            work(share);
        } catch (...) {
            failures[share] = std::current_exception();
        }
    };
    std::vector<std::thread> helpers;
    helpers.reserve(shares);
    for (std::size_t share = 1; share < shares; ++share) {
        try {
            helpers.emplace_back(guarded, share);
        } catch (const std::system_error&) {
            guarded(share);
        }
    }
    guarded(0);
    for (std::thread& helper : helpers) helper.join();
    for (const std::exception_ptr& failure : failures) {
        if (failure) std::rethrow_exception(failure);
    }
}

/// Calls `work(first, count)` on stretches of the tasks: as many as their `points` in all are worth threads,
/// up to one for each core.
inline void share_among_cores(std::int64_t tasks, std::int64_t points,
                              callback<std::int64_t, std::int64_t> work) {
    constexpr std::int64_t points_worth_a_thread = 1 << 18;
    const std::int64_t wanted = std::min(points / points_worth_a_thread, tasks);
    const std::int64_t shares = wanted > 1 ? std::min(wanted, static_cast<std::int64_t>(usable_cores())) : 1;
    const std::int64_t each = (tasks + shares - 1) / shares;
    run_shares(static_cast<std::size_t>(shares), [&](std::size_t share) {
        const std::int64_t first = static_cast<std::int64_t>(share) * each;
        if (first < tasks) work(first, std::min(each, tasks - first));
    });
}

} // namespace kiln::detail
