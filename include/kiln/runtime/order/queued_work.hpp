#pragma once

#include <kiln/core/environment.hpp>
#include <kiln/runtime/device/watching.hpp>

#include <memory>
#include <mutex>
#include <vector>

namespace kiln::detail {

class stream_state;
struct storage;

/// A thread's batch, as the runtime sees it. Only `run_if_holding` is for other threads.
class queued_work {
public:
    /// Runs the queued statements if one of them uses that memory.
    virtual void run_if_holding(const storage& memory) = 0;
    /// Runs them, and launches what the stream has held back.
    virtual void flush() noexcept = 0;
    /// Before an allocation, lets go of dead arrays if it holds too many.
    virtual void make_room(std::size_t bytes) noexcept = 0;

    virtual void throw_first_error() = 0;
    /// Leaves them to the arrays.
    virtual void drop_errors() noexcept = 0;

protected:
    ~queued_work() = default;
};

struct batching_state {
    int open_scopes = 0;
    /// Counted from the start of the outermost scope, for errors to name.
    std::uint64_t statements = 0;
    /// Null until the thread's first batched work.
    queued_work* work = nullptr;
    /// The stream that the batch works on. Null when nothing is queued.
    const stream_state* stream = nullptr;
    /// The thread is running some batch's statements, which took their place in the order when queued.
    bool is_draining = false;
};

inline thread_local batching_state batching;

inline bool waits_after_launch() {
    static const bool is_asked_for = environment("KILN_SYNC") == "1";
    return is_asked_for;
}

inline bool is_batching() {
    static const bool is_always = environment("KILN_BATCH") == "1";
    return (batching.open_scopes > 0 || is_always) && !waits_after_launch() && !is_watching(nan_check);
}

inline bool has_queued_work() noexcept { return batching.stream && !batching.is_draining; }

inline void flush_batch() noexcept {
    if (has_queued_work()) batching.work->flush();
}

inline void flush_batch_and_throw() {
    flush_batch();
    if (batching.work) batching.work->throw_first_error();
}

/// The batches, of any thread and any copy of kiln, that have used a device's memory.
class batch_list {
public:
    void add(const std::shared_ptr<queued_work>& batch) {
        const std::lock_guard lock{mutex_};
        std::erase_if(batches_, [](const auto& each) { return each.expired(); });
        batches_.emplace_back(batch);
    }

    /// The caller must hold no batch's lock, and no storage's.
    [[gnu::cold]] void run_holders_of(const storage& memory) {
        std::unique_lock lock{mutex_};
        const std::vector<std::weak_ptr<queued_work>> known = batches_;
        lock.unlock();
        for (const std::weak_ptr<queued_work>& each : known) {
            if (const std::shared_ptr<queued_work> batch = each.lock()) batch->run_if_holding(memory);
        }
    }

private:
    std::mutex mutex_;
    std::vector<std::weak_ptr<queued_work>> batches_;
};

} // namespace kiln::detail
