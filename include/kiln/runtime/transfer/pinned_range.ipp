#pragma once

#include <kiln/core/config.hpp>
#include <kiln/runtime/transfer/foreign_memory.hpp>
#include <kiln/runtime/transfer/pinned_range.hpp>

namespace kiln {

KILN_API pinned_range::pinned_range(const detail::region& memory) {
    using namespace detail;
    if (memory.bytes == 0) return;
    if (!memory.address) throw value_error("pinned_range: the pointer is null");
    context_state& where = state_of(context::current());
    where.native.require_same_process();
    storage_ptr made =
        make_foreign_storage(where, where.pinned_memory.kind(), memory.address, memory.bytes, {});
    made->is_pinned_range = true;

    const char* const taken = "pinned_range: some of the memory is pinned already; pin each range once";
    if (with_pinned_owner(memory).owner || !pinned_ranges::add(*made)) throw value_error(taken);
    try {
        if (!where.is_host()) {
            const active_context cuda{where.native};
            const CUresult result = cuda->host_register(
                memory.address, memory.bytes, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
            if (result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) throw value_error(taken);
            cuda->check(result, "pinning host memory, which must be writable");
        }
    } catch (...) {
        pinned_ranges::remove(*made);
        throw;
    }
    memory_ = std::move(made);
}

KILN_API pinned_range::~pinned_range() {
    if (!memory_ || memory_->context->native.is_forked()) return;
    detail::pinned_ranges::remove(*memory_);
    memory_->withdraw("a graph or a view uses host memory whose pinned_range is gone; keep that alive");
    try {
        const detail::recording_scope paused{nullptr};
        synchronize();
    } catch (const error&) {
        // Nothing runs in a context that is lost or shut down.
    }
    quietly(memory_->context->native,
            [&](const detail::cuda_driver& driver) { driver.host_unregister(memory_->address); });
}

KILN_API void pinned_range::synchronize() const { detail::await_on_host(memory_.get(), detail::use::write); }

} // namespace kiln
