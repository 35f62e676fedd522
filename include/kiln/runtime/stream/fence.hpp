#pragma once

#include <kiln/core/per_thread.hpp>
#include <kiln/runtime/device/native_context.hpp>
#include <kiln/runtime/device/watching.hpp>
#include <kiln/runtime/stream/event.hpp>
#include <kiln/runtime/stream/launch_queue.hpp>

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

namespace kiln::detail {

/// Names a stream for good. Its handle would not: the driver hands the same one out again.
struct stream_id {
    std::uintptr_t context = 0;
    std::uint64_t serial = 0;

    bool operator==(const stream_id&) const = default;
};

class fence_pool;

/// A CUDA event that marks the end of some work. It outlives its stream.
///
/// Recording costs half as much as a launch, so a run of brief launches shares one fence, which stays open
/// (unrecorded) until the run ends or someone needs it. It also covers the launches that a batch holds back
/// meanwhile, and makes them before it is recorded.
struct fence {
    fence(fence_pool* owner, const native_context& where, CUevent event)
        : pool(owner), context(where), handle(event) {}

    reference_count references;
    /// Null for a foreign event, which `foreign_owner` may keep alive.
    fence_pool* pool;
    std::shared_ptr<const void> foreign_owner;
    const native_context& context;
    CUevent handle;
    stream_id stream;
    /// Grows along the stream, so a fence covers all of its stream's fences with a lower position.
    std::uint64_t position = 0;
    std::atomic<bool> was_seen_done{false};

    void open_on(CUstream unrecorded) { open_on_ = unrecorded; }

    /// If so, it will cover all that its stream has been given by now.
    bool is_open() const { return open_on_ != nullptr; }

    /// The context must be active. If recording fails, the work is waited for instead.
    CUresult close() noexcept {
        const std::lock_guard lock{mutex_};
        launch_held_locked();
        CUstream unrecorded = open_on_.exchange(nullptr);
        const CUresult result = unrecorded ? context.driver->event_record(handle, unrecorded) : CUDA_SUCCESS;
        if (result != CUDA_SUCCESS) context.driver->stream_synchronize(unrecorded);
        return result;
    }

    /// False if it has been closed meanwhile.
    template <std::invocable AddToQueue>
    bool hold(launch_queue& queue, AddToQueue add) {
        const std::lock_guard lock{mutex_};
        if (!is_open()) return false;
        if (queue.is_full()) note(queue.launch_first_chain(open_on_));
        held_ = &queue;
        add();
        return true;
    }

    void launch_held() noexcept {
        const std::lock_guard lock{mutex_};
        launch_held_locked();
    }

    /// Of a launch that it covers. Null if none has failed.
    error_ptr failure() {
        const std::lock_guard lock{mutex_};
        return failure_;
    }

    void restart() noexcept {
        references.restart();
        was_seen_done.store(false, std::memory_order_relaxed);
        failure_ = {};
    }

    CUevent recorded() {
        const active_context cuda{context};
        cuda->check(close(), "recording an event");
        return handle;
    }

    bool is_done() {
        if (was_seen_done.load(std::memory_order_acquire)) return true;
        if (!query()) return false;
        note_done();
        return true;
    }

    bool query() {
        const active_context cuda{context};
        return cuda->is_ready(cuda->event_query(recorded()), "polling the device");
    }

    void synchronize() {
        if (was_seen_done.load(std::memory_order_acquire)) return;
        count_if_profiled(counted::wait);
        const active_context cuda{context};
        cuda->check(cuda->event_synchronize(recorded()), "waiting for the device");
        note_done();
    }

private:
    void launch_held_locked() noexcept {
        if (held_) note(std::exchange(held_, nullptr)->launch_all(open_on_));
    }

    inline void note(error_ptr failure) noexcept;

    void note_done() {
        // A foreign event may be recorded again.
        if (pool) was_seen_done.store(true, std::memory_order_release);
    }

    /// Makes a second caller of close() wait until the first has recorded.
    std::mutex mutex_;
    std::atomic<CUstream> open_on_ = nullptr;
    launch_queue* held_ = nullptr;
    error_ptr failure_;
};

/// Reuses a context's events. Recording one again is safe while a stream still waits for it: a wait binds to
/// the record that was latest when the wait was made.
class fence_pool {
public:
    explicit fence_pool(const native_context& context) : context_(context) {}

    /// Whether queued work in this context has ever failed. Until then, no array need be asked.
    std::atomic<bool> has_seen_failure{false};

    /// The caller must open it.
    fence_ptr take() {
        const std::lock_guard lock{mutex_};
        if (spares_.empty()) grow();
        fence* taken = spares_.back();
        spares_.pop_back();
        taken->restart();
        return fence_ptr::adopt(taken);
    }

    void give(fence* unused) noexcept {
        if (context_.is_forked()) return;
        const std::lock_guard lock{mutex_};
        spares_.push_back(unused);
    }

    /// Sleeps until all the work that kiln has queued in this context is done.
    void sleep_until_idle() {
        context_.require_same_process();
        std::vector<fence*> recorded;
        {
            const std::lock_guard lock{mutex_};
            for (fence& each : all_) recorded.push_back(&each);
        }
        for (fence* each : recorded) sleep_until([&] { return each->query(); });
    }

private:
    void grow() {
        // Room for every fence, so that give() cannot fail.
        if (spares_.capacity() <= all_.size()) spares_.reserve(2 * all_.size() + 16);
        const active_context cuda{context_};
        CUevent handle = nullptr;
        cuda->check(cuda->event_create(&handle, CU_EVENT_DISABLE_TIMING), "creating an event");
        spares_.push_back(&all_.emplace_back(this, context_, handle));
    }

    const native_context& context_;
    std::mutex mutex_;
    std::deque<fence> all_;
    std::vector<fence*> spares_;
};

void fence::note(error_ptr failure) noexcept {
    if (!failure || (failure_ && !failure_->is_settled())) return;
    failure_ = std::move(failure);
    pool->has_seen_failure = true;
}

/// Work that may still be running: the latest fence of each stream involved.
class fence_set {
public:
    fence_set() { fences_.reserve(4); }

    auto begin() const { return fences_.begin(); }
    auto end() const { return fences_.end(); }
    std::size_t size() const { return fences_.size(); }
    bool empty() const { return fences_.empty(); }
    void clear() noexcept { fences_.clear(); }
    void swap(fence_set& other) noexcept { fences_.swap(other.fences_); }

    bool includes(stream_id stream) const {
        return std::any_of(begin(), end(), [&](const fence_ptr& held) { return held->stream == stream; });
    }

    template <std::convertible_to<fence_ptr> Fence>
    void add(Fence&& added) {
        for (fence_ptr& held : fences_) {
            if (held->stream != added->stream) continue;
            if (held->position < added->position) held = std::forward<Fence>(added);
            return;
        }
        fences_.push_back(std::forward<Fence>(added));
    }

    void add(const fence_set& others) {
        for (const fence_ptr& other : others) add(other);
    }

    void drop_finished() {
        for (std::size_t i = fences_.size(); i-- > 0;) {
            if (!fences_[i]->is_done()) continue;
            std::swap(fences_[i], fences_.back());
            fences_.pop_back();
        }
    }

    void synchronize() {
        for (const fence_ptr& held : fences_) held->synchronize();
        clear();
    }

private:
    std::vector<fence_ptr> fences_;
};

} // namespace kiln::detail
