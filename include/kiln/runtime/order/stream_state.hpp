#pragma once

#include <kiln/runtime/memory/storage.hpp>
#include <kiln/runtime/order/context_state.hpp>
#include <kiln/runtime/stream/stream.hpp>

namespace kiln::detail {

/// Brief work takes microseconds, so that waiting for a little more of it than needed does no harm.
enum class duration : std::uint8_t { brief, any };

class stream_state {
public:
    /// Makes a stream, or wraps `borrowed` if that is not null.
    explicit stream_state(context_state& owner, CUstream borrowed = nullptr)
        : context(owner), id{reinterpret_cast<std::uintptr_t>(&owner), ++owner.streams_made},
          handle_(borrowed), is_owned_(!borrowed), is_exposed_(borrowed) {
        if (owner.is_host() || borrowed) return;
        const active_context cuda{owner.native};
        cuda->check(cuda->stream_create(&handle_, CU_STREAM_NON_BLOCKING), "creating a stream");
    }
    stream_state(const stream_state&) = delete;
    stream_state& operator=(const stream_state&) = delete;
    ~stream_state() {
        quietly(context.native, [&](const cuda_driver& driver) {
            if (run_) run_->close();
            if (is_owned_) driver.stream_destroy(handle_);
        });
    }

    context_state& context;
    const stream_id id;

    CUstream handle() const noexcept { return handle_; }

    /// For work that kiln does not see. That may take any time, so no fence is left open across it from now
    /// on.
    CUstream expose() noexcept {
        flush_batch();
        is_exposed_ = true;
        quietly(context.native, [&](const cuda_driver&) { close_run(); });
        return handle_;
    }

    bool is_exposed() const noexcept { return is_exposed_.load(std::memory_order_relaxed); }

    /// Other code's capture would take kiln's pooled events and blocks for its graph. It can only know a
    /// stream that was borrowed or exposed.
    void refuse_if_captured() const {
        if (is_exposed() && !context.is_host()) require_no_capture();
    }

    /// Orders this stream's later work after a fence. The host device works at once, so it waits at once.
    void wait_for(fence& earlier) {
        if (earlier.stream == id || earlier.was_seen_done.load(std::memory_order_acquire)) return;
        if (context.is_host()) return earlier.synchronize();
        const active_context cuda{context.native};
        cuda->check(close_run(), "recording an event");
        cuda->check(cuda->stream_wait(handle_, earlier.recorded(), 0), "ordering two streams");
    }

    /// Ends the present run of brief work, so that its fence does not also cover what comes next. The context
    /// must be active.
    CUresult close_run() noexcept {
        const std::lock_guard lock{mutex_};
        return run_ ? std::exchange(run_, {})->close() : CUDA_SUCCESS;
    }

    /// A fence that covers the work queued so far. The context must be active.
    fence_ptr mark(duration last_work) {
        const std::lock_guard lock{mutex_};
        open_run();
        if (last_work == duration::brief && ++run_length_ < longest_run && !is_exposed_) return run_;
        context.native.driver->check(run_->close(), "recording an event");
        return std::exchange(run_, {});
    }

    /// Holds a launch back, and returns the fence that covers it.
    fence_ptr hold(const held_launch& launch, std::span<const argument_word> first,
                   std::span<const argument_word> second) {
        const std::lock_guard lock{mutex_};
        do {
            open_run();
        } while (!run_->hold(held_, [&] { held_.add(launch, first, second); }));
        return run_;
    }

    /// Must come before any other work on the stream.
    void launch_held() noexcept {
        if (held_.is_empty()) return;
        const std::lock_guard lock{mutex_};
        if (run_) run_->launch_held();
    }

    /// Returns the first failure of held launches since the last call, or null.
    error_ptr finish_batch() noexcept {
        const std::lock_guard lock{mutex_};
        if (run_) run_->launch_held();
        if (run_ && is_exposed()) quietly(context.native, [&](const cuda_driver&) { run_->close(); });
        return std::exchange(held_.unclaimed_error, {});
    }

    /// Scratch memory of at least that size, zero when handed out. A kernel that uses it leaves it zero
    /// again.
    storage_ptr zeroed_scratch(std::size_t bytes);

private:
    static constexpr int longest_run = 64;

    void open_run() {
        // Later work must not share the blame.
        if (context.fences.has_seen_failure && run_ && run_->failure()) run_->recorded();
        if (run_ && run_->is_open()) return;
        // Another thread may still be recording it, and this stream must not die before that is over.
        if (run_) run_->close();
        run_ = context.fences.take();
        run_->stream = id;
        run_->position = ++fences_made_;
        run_->open_on(handle_);
        run_length_ = 0;
    }

    void require_no_capture() const {
        const active_context cuda{context.native};
        CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
        const CUresult result = cuda->stream_is_capturing(handle_, &status);
        if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE) {
            throw unsupported(
                "other code is capturing this stream, and kiln's work cannot be part of that; use "
                "kiln::graph::record, or end the capture first");
        }
        cuda->check(result, "asking whether a stream is being captured");
    }

    CUstream handle_;
    const bool is_owned_;
    std::atomic<bool> is_exposed_;
    std::mutex mutex_;
    std::uint64_t fences_made_ = 0;
    fence_ptr run_;
    int run_length_ = 0;
    launch_queue held_{context.native};
    std::mutex scratch_mutex_;
    storage_ptr scratch_;
};

/// The innermost stream_scope's stream, or null.
inline thread_local const stream* scoped_stream = nullptr;

/// Where this thread's work on a device goes: the current stream if it belongs there, else the thread's
/// default stream there.
inline const stream& working_stream(context_state& target) {
    if (scoped_stream && state_of(*scoped_stream).context.device == target.device) return *scoped_stream;

    struct default_streams : std::deque<stream> {};
    auto& defaults = per_thread<default_streams>::get();
    for (const stream& each : defaults) {
        if (state_of(each).context.device == target.device) return each;
    }
    return defaults.emplace_back(context{target});
}

/// For work that is about to begin. Even its allocations and compiles could spoil a capture.
inline stream_state& stream_for(context_state& target) {
    stream_state& working = state_of(working_stream(target));
    working.refuse_if_captured();
    return working;
}

} // namespace kiln::detail
