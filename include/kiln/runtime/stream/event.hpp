#pragma once

#include <kiln/core/ref.hpp>
#include <kiln/runtime/device/context.hpp>

struct CUevent_st;

namespace kiln {
namespace detail {

struct fence;
void retain(fence* shared) noexcept;
void release(fence* shared) noexcept;
using fence_ptr = ref<fence>;

} // namespace detail

/// A point in a stream, from `stream::record()` or `copy_async`. A default event is already done, as is every
/// event of the host device.
class event {
public:
    event() = default;
    /// @private
    explicit event(detail::fence_ptr point) noexcept : fence_(std::move(point)) {}

    /// Wraps a CUevent or cudaEvent_t of the owner's device, which the caller keeps alive and destroys. It
    /// stands for whatever was last recorded in it.
    /// @throws value_error for a null handle. @throws unsupported on the host. @nowait
    static event from_native(CUevent_st* handle, const context& owner = context::current());

    /// Whether the work before it has finished. @plain
    bool done() const;
    /// Returns once it is done. @nothrow @waits for the work before it.
    void synchronize(wait how = wait::spin) const;

    /// The CUevent, valid while this event lives; null if it has none. Do not record it again. @plain
    CUevent_st* native() const noexcept;

    friend detail::fence* fence_of(const event& point) noexcept { return point.fence_.get(); }

private:
    detail::fence_ptr fence_;
};

} // namespace kiln
