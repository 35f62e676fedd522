#pragma once

#include <kiln/core/parallel.hpp>
#include <kiln/runtime/order/storage_state.hpp>

#include <span>

namespace kiln::detail {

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
    /// Asking also moves a target's failure off its last write, which is about to be replaced.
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

} // namespace kiln::detail
