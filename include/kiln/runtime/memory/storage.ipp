#pragma once

#include <kiln/core/config.hpp>
#include <kiln/runtime/graph/recorder.hpp>
#include <kiln/runtime/memory/lingering_owners.hpp>

namespace kiln::detail {

KILN_API void retain(storage* shared) noexcept { shared->references.add(); }

inline void release_foreign(std::unique_ptr<storage> dropped) noexcept {
    storage& history = *dropped->history;
    if (!dropped->owner || history.context->native.is_forked()) return;
    fence_set pending;
    {
        const std::lock_guard lock{history.mutex};
        pending.add(history.reads);
        if (history.last_write) pending.add(history.last_write);
    }
    lingering_owners::keep(std::move(dropped->owner), std::move(pending));
}

KILN_API void release(storage* shared) noexcept {
    if (!shared->references.drop()) return;
    if (!shared->pool) return release_foreign(std::unique_ptr<storage>{shared});
    if (shared->piece) {
        if (shared->last_write) shared->reads.add(std::exchange(shared->last_write, {}));
        shared->piece->pending.swap(shared->reads);
        shared->pool->free(std::exchange(shared->piece, nullptr));
    }
    if (shared->may_be_unwritten()) shared->forget_failures();
    recycler<storage>::give(shared);
}

KILN_API fixed_storage::fixed_storage(storage* memory) noexcept : memory_(storage_ptr::share(memory)) {
    if (memory_) ++memory_->fixings;
}

KILN_API fixed_storage::~fixed_storage() {
    if (memory_) --memory_->fixings;
}

KILN_API std::size_t checked_bytes(std::string_view operation, std::int64_t count,
                                   std::size_t element_bytes) {
    constexpr std::size_t most = std::size_t{1} << 62U;
    if (count < 0) throw shape_error(fmt::format("{}: the size {} is negative", operation, count));
    if (static_cast<std::size_t>(count) > most / element_bytes) {
        throw shape_error(fmt::format("{}: {} elements of {} bytes are too many; the limit is 2^62 bytes",
                                      operation, count, element_bytes));
    }
    return static_cast<std::size_t>(count) * element_bytes;
}

/// Null for zero bytes, and when `find_block` finds none.
template <class FindBlock>
storage_ptr make_storage(context_state& owner, block_pool& pool, std::size_t bytes, FindBlock find_block) {
    if (bytes == 0) return {};
    storage_ptr made = storage_ptr::adopt(recycler<storage>::take());
    made->references.restart();
    made->context = &owner;
    made->pool = &pool;
    made->piece = find_block(made.get());
    if (!made->piece) return {};
    made->address = made->piece->address;
    made->bytes = bytes;
    made->reads.swap(made->piece->pending);
    made->publish_flags();
    made->was_left_empty = false;
    made->recording = active_recorder ? active_recorder->number : 0;
    return made;
}

inline storage_ptr allocate_from_pool(context_state& owner, std::size_t bytes, const stream_state& stream) {
    const auto allocate = [&] {
        return make_storage(owner, owner.memory, bytes,
                            [&](storage* user) { return owner.memory.allocate(bytes, stream.id, user); });
    };
    if (!has_queued_work()) return allocate();
    try {
        return allocate();
    } catch (const out_of_memory&) {
        flush_batch();
        return allocate();
    }
}

KILN_API storage_ptr allocate_own_storage(context_state& owner, std::size_t bytes,
                                          const stream_state& stream) {
    if (has_queued_work()) batching.work->make_room(bytes);
    storage_ptr made = allocate_from_pool(owner, bytes, stream);
    if (made) made->was_left_empty = true;
    if (active_tracing) active_tracing->made.push_back(made.get());
    return made;
}

KILN_API storage_ptr allocate_storage(context_state& owner, std::size_t bytes, const stream_state& stream) {
    if (has_queued_work()) batching.work->make_room(bytes);
    storage_ptr made = active_recorder ? active_recorder->temporaries.take_dead(owner, bytes) : storage_ptr{};
    if (!made) made = allocate_from_pool(owner, bytes, stream);
    if (active_tracing) active_tracing->made.push_back(made.get());
    return made;
}

KILN_API storage_ptr allocate_pinned_storage(context_state& owner, std::size_t bytes) {
    storage_ptr made = make_storage(owner, owner.pinned_memory, bytes, [&](storage* user) {
        return owner.pinned_memory.allocate(bytes, block::idle, user);
    });
    await_on_host(made.get(), use::write);
    return made;
}

inline storage_ptr made_ready(storage_ptr memory, stream_state& stream) {
    // The block's former owner may have launches among them.
    stream.launch_held();
    if (memory) memory->order(stream, use::write);
    return memory;
}

KILN_API storage_ptr allocate_ready_storage(context_state& owner, std::size_t bytes) {
    stream_state& stream = stream_for(owner);
    return made_ready(allocate_own_storage(owner, bytes, stream), stream);
}

KILN_API std::byte* address_of(const storage* memory) noexcept { return memory ? memory->address : nullptr; }

KILN_API region whole(const storage_ptr& memory) noexcept { return memory ? whole(*memory) : region{}; }

KILN_API void await_on_host(storage* memory, use intent) {
    if (!memory) return;
    memory = memory->history;
    if (active_recorder && active_recorder->conflicts_with(*memory, intent))
        refuse_while_recording("waiting for a recorded copy to use its host memory");
    access used{memory, intent};
    follow_batches({&used, 1});
    const bool minds_reads = intent == use::write && memory->has_reads.load(std::memory_order_acquire);
    if (!minds_reads && !memory->has_write.load(std::memory_order_acquire)) return;

    memory->context->native.require_same_process();
    const locked_accesses locked{{&used, 1}};
    // Work that encloses this has waited for it already.
    if (locked.begin() == locked.end()) return;
    if (memory->last_write) memory->last_write->synchronize();
    memory->throw_if_unwritten();
    memory->last_write = {};
    if (intent == use::write) memory->reads.synchronize();
    memory->publish_flags();
}

} // namespace kiln::detail
