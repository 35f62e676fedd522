#pragma once

#include <kiln/runtime/order/stream_state.hpp>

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

    /// These four need the lock. Null if no queued work has left it unwritten.
    [[gnu::cold]] error_ptr why_unwritten() {
        if (error_ptr failure = last_write ? last_write->failure() : nullptr;
            failure && failure != dismissed_)
            leave_unwritten(std::move(failure));
        return unwritten_ && !unwritten_->is_settled() ? unwritten_ : nullptr;
    }

    void leave_unwritten(error_ptr cause) {
        if (!unwritten_ || unwritten_->is_settled()) unwritten_ = std::move(cause);
        context->fences.has_seen_failure = true;
    }

    /// From now on it counts as written. Returns why it did not.
    [[gnu::cold]] error_ptr dismiss_failure() {
        dismissed_ = last_write ? last_write->failure() : nullptr;
        return std::exchange(unwritten_, {});
    }

    /// Each array throws once. Its elements are unspecified from then on, as after any failed statement.
    void throw_if_unwritten() {
        if (may_be_unwritten() && !batching.is_draining && why_unwritten())
            dismiss_failure()->throw_from_array();
    }

    void forget_failures() noexcept { unwritten_ = dismissed_ = nullptr; }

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
    /// The failure of `last_write`, once it has been dismissed.
    error_ptr dismissed_;
};

inline region whole(storage& memory) noexcept { return {&memory, memory.address, memory.bytes}; }

/// False when the two certainly share no byte. Foreign memory may lie anywhere.
inline bool may_alias(const storage* a, const storage* b) noexcept {
    return a && b && (a == b || !a->pool || !b->pool);
}

} // namespace kiln::detail
