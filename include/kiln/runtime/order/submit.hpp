#pragma once

#include <kiln/core/parallel.hpp>
#include <kiln/runtime/order/recording.hpp>
#include <kiln/runtime/order/stream_state.hpp>

#include <span>

namespace kiln::detail {

struct storage {
    reference_count references;
    context_state* context = nullptr;
    /// Null for foreign memory.
    block_pool* pool = nullptr;
    block* piece = nullptr;
    std::byte* address = nullptr;
    std::size_t bytes = 0;
    /// The number of fixed_storages.
    std::atomic<int> fixings{0};
    std::atomic<int> loans{0};
    /// The number of the recorder that was active when it was made, or 0.
    std::uint64_t recording = 0;
    /// It was handed out unwritten, so a graph may carry its contents from one launch to the next.
    bool was_left_empty = false;
    /// The batches whose queued statements read it, and those whose statements write it.
    std::atomic<int> queued_readers{0};
    std::atomic<int> queued_writers{0};

    memory_kind foreign_kind = memory_kind::pageable;
    bool is_pinned_range = false;
    /// It has left its pool for an allocation of its own, which other processes may see.
    bool is_isolated = false;
    /// Keeps foreign memory, and its `history`, alive.
    std::shared_ptr<const void> owner;
    /// Whose history below counts. Foreign storages that may overlap have the same.
    storage* history = this;

    /// Guards the history below, and is held from the waits before a piece of work to the record after it.
    std::mutex mutex;
    fence_ptr last_write;
    /// Reads since that write. A recycled block starts with its former owner's work here, so the first write
    /// waits for it.
    fence_set reads;
    /// Let a pinned_vector's accessors skip the lock.
    std::atomic<bool> has_write{false};
    std::atomic<bool> has_reads{false};

    memory_kind kind() const noexcept { return pool ? pool->kind() : foreign_kind; }
    /// Whether the host reaches it through a pinned_vector or a pinned_range. On the host device, its kind
    /// does not tell.
    bool is_host_buffer() const noexcept { return is_pinned_range || pool == &context->pinned_memory; }

    /// Whether only kiln can see it, so that nobody can tell when work on it is launched.
    bool is_private() const noexcept {
        return pool == &context->memory && loans.load(std::memory_order_relaxed) == 0;
    }

    /// Whether that use must come after queued statements, of batches other than those counted.
    bool awaits_batches(use intent, int own_readers = 0, int own_writers = 0) const noexcept {
        return queued_writers.load(std::memory_order_acquire) > own_writers ||
               (intent == use::write && queued_readers.load(std::memory_order_acquire) > own_readers);
    }

    bool may_be_unwritten() const noexcept {
        return context->fences.has_seen_failure.load(std::memory_order_acquire);
    }

    /// These three need the lock. Null if no queued work has left it unwritten.
    [[gnu::cold]] error_ptr why_unwritten() {
        if (error_ptr failure = last_write ? last_write->failure() : nullptr; failure && failure != thrown_)
            leave_unwritten(std::move(failure));
        return unwritten_ && !unwritten_->is_settled() ? unwritten_ : nullptr;
    }

    void leave_unwritten(error_ptr cause) {
        if (!unwritten_ || unwritten_->is_settled()) unwritten_ = std::move(cause);
        context->fences.has_seen_failure = true;
    }

    /// Each array throws once. Its elements are unspecified from then on, as after any failed statement.
    void throw_if_unwritten() {
        if (!may_be_unwritten() || batching.is_draining || !why_unwritten()) return;
        thrown_ = last_write ? last_write->failure() : nullptr;
        std::exchange(unwritten_, {})->throw_from_array();
    }

    void forget_failures() noexcept { unwritten_ = thrown_ = nullptr; }

    /// For foreign memory that goes back to its owner although it may still be shared. Any later work on it
    /// is refused with that message.
    void withdraw(const char* message) {
        const std::lock_guard lock{mutex};
        withdrawal_ = message;
    }

    void order(stream_state& stream, use intent) {
        if (withdrawal_) throw value_error(withdrawal_);
        // A stream that has read since the last write has waited for that write already.
        if (last_write && last_write->stream != stream.id && !reads.includes(stream.id))
            stream.wait_for(*last_write);
        if (intent == use::write) {
            for (const fence_ptr& read : reads) stream.wait_for(*read);
        } else if (reads.size() >= crowd) {
            reads.drop_finished();
        }
        throw_if_unwritten();
    }

    /// `done` is null for work that has finished already.
    void note(const fence_ptr& done, use intent) {
        if (intent == use::write) {
            if (last_write.get() != done.get()) last_write = done;
            reads.clear();
        } else if (done) {
            reads.add(done);
        }
        publish_flags();
    }

    void publish_flags() noexcept {
        has_write.store(static_cast<bool>(last_write), std::memory_order_release);
        has_reads.store(!reads.empty(), std::memory_order_release);
    }

private:
    /// Readers on this many streams are polled, so that short-lived streams do not pile up.
    static constexpr std::size_t crowd = 16;

    const char* withdrawal_ = nullptr;
    error_ptr unwritten_;
    /// The failure of `last_write`, once it has been thrown.
    error_ptr thrown_;
};

inline region whole(storage& memory) noexcept { return {&memory, memory.address, memory.bytes}; }

/// False when the two certainly share no byte. Foreign memory may lie anywhere.
inline bool may_alias(const storage* a, const storage* b) noexcept {
    return a && b && (a == b || !a->pool || !b->pool);
}

struct access {
    storage* memory;
    use intent;
};

/// Rewrites a list so that it names each history once, in address order. Returns the part that remains. It
/// sorts by insertion: a kernel's list is short, and a graph's is in order already.
inline std::span<access> by_history(std::span<access> accesses) {
    std::size_t count = 0;
    for (const access each : accesses) {
        if (!each.memory) continue;
        storage* history = each.memory->history;
        std::size_t place = count;
        while (place > 0 && std::less{}(history, accesses[place - 1].memory)) --place;
        if (place > 0 && accesses[place - 1].memory == history) {
            if (each.intent == use::write) accesses[place - 1].intent = use::write;
            continue;
        }
        access moving{history, each.intent};
        for (++count; place < count; ++place) std::swap(moving, accesses[place]);
    }
    return accesses.first(count);
}

/// Marks this thread as running work on the host, whose accesses are locked.
struct host_work {
    explicit host_work(std::span<const access> locked) noexcept
        : held(locked), outer(std::exchange(enclosing_work, this)) {}
    host_work(const host_work&) = delete;
    host_work& operator=(const host_work&) = delete;
    ~host_work() { enclosing_work = outer; }

    /// Whether work that encloses this thread's holds a history, which both must then only read.
    static bool shares(const access& wanted) {
        for (const host_work* work = enclosing_work; work; work = work->outer) {
            for (const access& each : work->held) {
                if (each.memory != wanted.memory) continue;
                if (each.intent == use::read && wanted.intent == use::read) return true;
                throw unsupported("a host function may not read the target of the statement that calls it, "
                                  "nor write one of its operands; use a copy of that array");
            }
        }
        return false;
    }

    /// Locks that are taken while others are held have no order, so two threads might wait for each other.
    [[gnu::cold]] static bool lock_in_time(std::mutex& wanted) {
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{10};
        while (!wanted.try_lock()) {
            if (std::chrono::steady_clock::now() > deadline) return false;
            std::this_thread::yield();
        }
        return true;
    }

    [[noreturn]] static void give_up() {
        throw unsupported("a host function waited ten seconds for an array that another thread is using; "
                          "give it a copy of that array");
    }

    std::span<const access> held;
    const host_work* outer;
};

/// Locks each history once, in address order, so that statements on two threads cannot deadlock.
class locked_accesses {
public:
    explicit locked_accesses(std::span<access> accesses) : held_(by_history(accesses)) {
        if (enclosing_work) {
            lock_inside_host_work();
            return;
        }
        for (const access& each : held_) each.memory->mutex.lock();
    }
    locked_accesses(const locked_accesses&) = delete;
    locked_accesses& operator=(const locked_accesses&) = delete;
    ~locked_accesses() { unlock(held_); }

    auto begin() const { return held_.begin(); }
    auto end() const { return held_.end(); }

    void order(stream_state& stream) const {
        for (const access& each : held_) each.memory->order(stream, each.intent);
        if (batching.is_draining && stream.context.fences.has_seen_failure) pass_on_failures();
    }

private:
    static void unlock(std::span<access> locked) noexcept {
        for (const access& each : locked) each.memory->mutex.unlock();
    }

    /// Ordering may itself have made held launches, and a batch's statement cannot throw their failure.
    [[gnu::cold]] void pass_on_failures() const {
        for (const access& source : held_) {
            const error_ptr cause = source.memory->why_unwritten();
            for (const access& each : held_) {
                if (cause && each.intent == use::write) each.memory->leave_unwritten(cause);
            }
        }
    }

    /// The shared histories move to the end of the list, which a graph uses again.
    [[gnu::cold]] void lock_inside_host_work() {
        held_ = {held_.begin(), std::partition(held_.begin(), held_.end(),
                                               [](const access& each) { return !host_work::shares(each); })};
        for (std::size_t i = 0; i < held_.size(); ++i) {
            if (host_work::lock_in_time(held_[i].memory->mutex)) continue;
            unlock(held_.first(i));
            host_work::give_up();
        }
    }

    std::span<access> held_;
};

/// Runs the queued statements, of any thread, that must come before these accesses.
inline void follow_batches(std::span<const access> accesses) {
    for (const access& each : accesses) {
        const storage* history = each.memory ? each.memory->history : nullptr;
        if (history && history->awaits_batches(each.intent) && !batching.is_draining)
            history->context->batches.run_holders_of(*history);
    }
}

/// The one door to the device. It orders the stream after all conflicting work on the memory accessed, calls
/// `enqueue` with the context active, and notes the new work in each storage. Null storage is ignored.
/// Returns the work's fence, which is null on the host device. Work that a graph can hold goes to the
/// active recorder instead.
template <class Enqueue>
fence_ptr submit(stream_state& stream, std::span<access> accesses, Enqueue enqueue,
                 duration takes = duration::any) {
    refuse_while_recording("calling another library");
    stream.context.native.require_same_process();
    stream.refuse_if_captured();
    flush_batch();
    follow_batches(accesses);
    const locked_accesses locked{accesses};
    stream.launch_held();
    locked.order(stream);

    fence_ptr done;
    if (stream.context.is_host()) {
        const host_work running{{locked.begin(), locked.end()}};
        enqueue();
    } else {
        const active_context cuda{stream.context.native};
        if (takes != duration::brief) cuda->check(stream.close_run(), "recording an event");
        try {
            enqueue();
            done = stream.mark(takes);
        } catch (...) {
            // Some of the work may be queued with no fence to track it.
            cuda->stream_synchronize(stream.handle());
            throw;
        }
    }
    for (const access& each : locked) each.memory->note(done, each.intent);
    return done;
}

/// Like submit, for a launch that the stream holds back until something needs its fence.
inline void submit_later(stream_state& stream, std::span<access> accesses, const held_launch& launch,
                         std::span<const argument_word> first, std::span<const argument_word> second) {
    stream.context.native.require_same_process();
    follow_batches(accesses);
    const locked_accesses locked{accesses};
    locked.order(stream);
    const fence_ptr done = stream.hold(launch, first, second);
    for (const access& each : locked) each.memory->note(done, each.intent);
}

} // namespace kiln::detail
