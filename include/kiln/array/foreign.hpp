#pragma once

#include <kiln/array/gpu_view.hpp>
#include <kiln/runtime/memory/device_ptr.hpp>

namespace kiln {
namespace detail {

/// `memory` holds the address of the first element, and its storage if that is known.
node_ptr make_foreign_view(std::string_view operation, const region& memory, dtype type, use intent,
                           const shape& extents, const strides& steps, std::shared_ptr<const void> owner);

} // namespace detail

/// @{ A view of memory from elsewhere, on the device that it belongs to. `first` points at element (0, ...,
/// 0). Strides count elements, and `{}` means row-major. `owner` is kept until every view of it is gone and
/// the work on them is done.
/// @throws value_error for a null or misaligned pointer, or a stride of 0 while T is not const.
/// @throws shape_error if the strides do not suit the shape, or reach outside a known allocation. @nowait
template <view_element T>
gpu_view<T> view_of(T* first, const shape& extents, const strides& steps = {},
                    // NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved.
                    std::shared_ptr<const void> owner = {}) {
    return gpu_view<T>{detail::make_foreign_view("view_of", detail::host_region(first, 0),
                                                 detail::dtype_of<T>, detail::use_of<T>, extents, steps,
                                                 std::move(owner))};
}

template <view_element T, class Owner>
gpu_view<T> view_of(T* first, const shape& extents, std::shared_ptr<Owner> owner) {
    return view_of(first, extents, {}, std::move(owner));
}
/// @}

/// All elements of a device_ptr, whose memory the view keeps alive. @plain
template <element T>
gpu_view<T> view_of(const device_ptr<T>& memory) {
    return gpu_view<T>{detail::make_foreign_view("view_of", region_of(memory), detail::dtype_of<T>,
                                                 detail::use::write, {memory.size()}, {}, {})};
}

} // namespace kiln
