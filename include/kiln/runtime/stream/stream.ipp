#pragma once

#include <kiln/core/config.hpp>
#include <kiln/runtime/memory/lingering_owners.hpp>
#include <kiln/runtime/order/submit.hpp>

namespace kiln {

KILN_API detail::storage_ptr detail::stream_state::zeroed_scratch(std::size_t bytes) {
    const auto make = [&](std::size_t size) {
        const recording_scope paused{nullptr};
        storage_ptr made = allocate_storage(context, size, *this);
        const std::byte zero{};
        fill_memory(whole(made), &zero, 1, *this);
        return made;
    };
    // Sharing the stream's would chain a graph's independent reductions.
    if (active_recorder) return make(bytes);
    const std::lock_guard lock{scratch_mutex_};
    if (!scratch_ || scratch_->bytes < bytes) scratch_ = make(std::max<std::size_t>(bytes, 4096));
    // It holds no results, so a failure must not pass through it to unrelated statements.
    if (scratch_->may_be_unwritten()) {
        const std::lock_guard history{scratch_->mutex};
        scratch_->dismiss_failure();
    }
    return scratch_;
}

KILN_API stream::stream() : stream(kiln::context::current()) {}

KILN_API stream::stream(const kiln::context& owner)
    : state_(std::make_shared<detail::stream_state>(state_of(owner))) {}

KILN_API stream stream::current() { return detail::working_stream(state_of(kiln::context::current())); }

KILN_API stream stream::from_native(CUstream_st* handle, const kiln::context& owner) {
    if (owner.device().is_host())
        throw unsupported("stream::from_native: the host device has no CUDA streams");
    if (handle == CU_STREAM_PER_THREAD) {
        throw unsupported(
            "stream::from_native: the per-thread default stream is another stream on each thread, "
            "so work on it cannot be ordered; pass a stream that was created");
    }
    return stream{
        std::make_shared<detail::stream_state>(state_of(owner), handle ? handle : CU_STREAM_LEGACY)};
}

KILN_API context stream::context() const noexcept { return kiln::context{state_->context}; }

KILN_API bool stream::done() const {
    detail::flush_batch();
    if (state_->context.is_host()) return true;
    state_->refuse_if_captured();
    const detail::active_context cuda{state_->context.native};
    return cuda->is_ready(cuda->stream_query(state_->handle()), "polling a stream");
}

KILN_API void stream::synchronize(kiln::wait how) const {
    detail::refuse_while_recording("stream::synchronize");
    detail::flush_batch_and_throw();
    if (state_->context.is_host()) return;
    state_->refuse_if_captured();
    if (how == kiln::wait::sleep) return record().synchronize(how);
    detail::count_if_profiled(detail::counted::wait);
    const detail::active_context cuda{state_->context.native};
    cuda->check(cuda->stream_synchronize(state_->handle()), "waiting for a stream");
    detail::lingering_owners::release_finished();
}

KILN_API event stream::record() const {
    // A graph orders its work by the data, and needs no events.
    if (detail::active_recorder) return {};
    return event{detail::submit(*state_, {}, [] {})};
}

KILN_API void stream::wait(const event& point) const {
    detail::fence* earlier = fence_of(point);
    if (!earlier) return;
    detail::refuse_while_recording("waiting for an event from outside");
    state_->refuse_if_captured();
    detail::flush_batch();
    state_->wait_for(*earlier);
}

KILN_API CUstream_st* stream::native() const noexcept { return state_->expose(); }

KILN_API stream_scope::stream_scope(const stream& target) noexcept
    : target_(target), outer_(std::exchange(detail::scoped_stream, &target_)) {}

KILN_API stream_scope::~stream_scope() {
    // Its owner may now destroy it, or capture it.
    if (detail::batching.stream == &state_of(target_) && state_of(target_).is_exposed())
        detail::flush_batch();
    detail::scoped_stream = outer_;
}

} // namespace kiln
