#pragma once

#include <kiln/core/config.hpp>
#include <kiln/runtime/order/recording.hpp>
#include <kiln/runtime/order/stream_state.hpp>
#include <kiln/runtime/stream/timed_event.hpp>
#include <kiln/runtime/stream/timer.hpp>

namespace kiln {
namespace detail {

inline std::shared_ptr<CUevent_st> record_timestamp(const stream_state& stream) {
    const native_context& context = stream.context.native;
    flush_batch();
    if (context.is_host()) return nullptr;
    stream.refuse_if_captured();
    const active_context cuda{context};
    std::shared_ptr<CUevent_st> owned = new_timed_event(context);
    cuda->check(cuda->event_record(owned.get(), stream.handle()), "recording a timer");
    return owned;
}

} // namespace detail

KILN_API timer::timer() : stream_(stream::current()), start_(detail::record_timestamp(state_of(stream_))) {}

KILN_API std::chrono::duration<double> timer::elapsed() const {
    detail::refuse_while_recording("timer::elapsed");
    detail::flush_batch_and_throw();
    if (!start_) return std::chrono::steady_clock::now() - host_start_;
    const auto stop = detail::record_timestamp(state_of(stream_));
    const detail::active_context cuda{state_of(stream_).context.native};
    float milliseconds = 0;
    detail::count_if_profiled(detail::counted::wait);
    cuda->check(cuda->event_synchronize(stop.get()), "waiting for a timer");
    cuda->check(cuda->event_elapsed(&milliseconds, start_.get(), stop.get()), "reading a timer");
    return std::chrono::duration<double, std::milli>{milliseconds};
}

} // namespace kiln
