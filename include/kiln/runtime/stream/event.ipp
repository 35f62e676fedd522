#pragma once

#include <kiln/core/config.hpp>
#include <kiln/runtime/memory/lingering_owners.hpp>
#include <kiln/runtime/order/context_state.hpp>
#include <kiln/runtime/order/recording.hpp>

namespace kiln {

KILN_API void detail::retain(fence* shared) noexcept { shared->references.add(); }

KILN_API void detail::release(fence* shared) noexcept {
    if (shared->references.drop()) shared->pool ? shared->pool->give(shared) : delete shared;
}

KILN_API event event::from_native(CUevent_st* handle, const context& owner) {
    if (owner.device().is_host()) throw unsupported("event::from_native: the host device has no CUDA events");
    if (!handle) throw value_error("event::from_native: the handle is null; create the event first");
    return event{detail::fence_ptr::adopt(new detail::fence{nullptr, state_of(owner).native, handle})};
}

KILN_API bool event::done() const { return !fence_ || fence_->is_done(); }

KILN_API void event::synchronize(wait how) const {
    detail::refuse_while_recording("event::synchronize");
    detail::flush_batch();
    if (how == wait::sleep) detail::sleep_until([&] { return done(); });
    if (fence_) fence_->synchronize();
    detail::lingering_owners::release_finished();
}

KILN_API CUevent_st* event::native() const noexcept { return fence_ ? fence_->handle : nullptr; }

} // namespace kiln
