#pragma once

#include <kiln/runtime/transfer/copy.hpp>
#include <kiln/runtime/transfer/foreign_memory.hpp>

namespace kiln::detail {

inline storage_ptr allocate_alone(context_state& where, std::size_t wanted) {
    // The driver exposes memory in these units, and packs smaller allocations together.
    constexpr std::size_t unit = std::size_t{2} << 20U;
    const std::size_t bytes = (wanted + unit - 1) / unit * unit;
    const active_context cuda{where.native};
    CUdeviceptr address = 0;
    cuda->check(with_room(where, [&] { return cuda->memory_allocate(&address, bytes); }),
                "ipc::share: allocating the array's own memory");
    ++counters.driver_allocations;
    storage_ptr made = make_foreign_storage(
        where, memory_kind::device, reinterpret_cast<std::byte*>(address), bytes,
        owner_that(where.native, [address](const cuda_driver& driver) { driver.memory_free(address); }));
    foreign_allocations::track(*made, made->address);
    return made;
}

/// Moves a storage out of its pool, whose other blocks another process would see too.
inline void isolate(storage& memory) {
    if (memory.is_isolated) return;
    if (!memory.pool) {
        throw unsupported("ipc::share: the memory is not kiln's own, so its neighbours would be exposed too; "
                          "share a copy, from kiln::eval");
    }
    if (memory.fixings > 0) {
        throw unsupported("ipc::share: the array must move to memory of its own, and a graph, a texture, a "
                          "borrow or a view_of has its address; share it before making those");
    }
    const storage_ptr home = allocate_alone(*memory.context, memory.bytes);
    const std::byte zero{};
    fill_memory({home.get(), home->address + memory.bytes, home->bytes - memory.bytes}, &zero, 1);
    copy_memory(whole(memory), {home.get(), home->address, memory.bytes}, 1, host_side::any_and_finished);
    await_on_host(&memory, use::write);

    // The two trade places, so that `home` gives the block back as it dies.
    std::swap(memory.pool, home->pool);
    std::swap(memory.piece, home->piece);
    std::swap(memory.address, home->address);
    std::swap(memory.owner, home->owner);
    memory.history = std::exchange(home->history, home.get());
    memory.foreign_kind = memory_kind::device;
    memory.is_isolated = true;
}

} // namespace kiln::detail
