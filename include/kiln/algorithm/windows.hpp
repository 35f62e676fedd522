#pragma once

#include <kiln/array/gpu_array.hpp>

namespace kiln {
namespace detail {

template <class A>
using read_only_view_of =
    std::conditional_t<expression<A>, expr<typename A::value_type>, gpu_view<const typename A::value_type>>;

} // namespace detail

/// @{ Every window of these lengths, one for each axis or for each of `along`. The window's axes come last,
/// so `mean(w, {-2, -1})` blurs an image. Nothing is copied, and since its elements repeat, it is read-only.
/// @throws shape_error if the lengths do not suit the axes, or exceed them.
/// @throws value_error for a negative one. @bad_axis @nowait @header{windows}
template <array_like A>
auto sliding_window_view(const A& x, const shape& window) {
    return detail::read_only_view_of<A>{detail::make_sliding_windows(node_of(x), window, nullptr)};
}

template <array_like A>
auto sliding_window_view(const A& x, const shape& window, const axes& along) {
    return detail::read_only_view_of<A>{detail::make_sliding_windows(node_of(x), window, &along)};
}
/// @}

} // namespace kiln
