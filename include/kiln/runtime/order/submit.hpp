#pragma once

#include <kiln/core/environment.hpp>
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
    [[gnu::cold]] static bool lock_in_time(storage& history) {
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{10};
        while (!history.mutex.try_lock()) {
            if (std::chrono::steady_clock::now() > deadline) return false;
            std::this_thread::yield();
        }
        return true;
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

private:
    static void unlock(std::span<access> locked) noexcept {
        for (const access& each : locked) each.memory->mutex.unlock();
    }

    /// The shared histories move to the end of the list, which a graph uses again.
    [[gnu::cold]] void lock_inside_host_work() {
        held_ = {held_.begin(), std::partition(held_.begin(), held_.end(),
                                               [](const access& each) { return !host_work::shares(each); })};
        for (std::size_t i = 0; i < held_.size(); ++i) {
            if (host_work::lock_in_time(*held_[i].memory)) continue;
            unlock(held_.first(i));
            throw unsupported("a host function waited ten seconds for an array that another thread is using; "
                              "give it a copy of that array");
        }
    }

    std::span<access> held_;
};

inline bool waits_after_launch() {
    static const bool is_asked_for = environment("KILN_SYNC") == "1";
    return is_asked_for;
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
    const locked_accesses locked{accesses};
    for (const access& each : locked) each.memory->order(stream, each.intent);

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

} // namespace kiln::detail
