#pragma once

#include <kiln/array/gpu_array.hpp>

namespace kiln {
namespace detail {

template <class A>
using read_only_view_of =
    std::conditional_t<expression<A>, expr<typename A::value_type>, gpu_view<const typename A::value_type>>;

} // namespace detail

/// Every window of these lengths, one for each axis. The window's axes come last, so `mean(w, {-2, -1})`
/// blurs an image. Nothing is copied, and since its elements repeat, it is read-only.
template <array_like A>
auto sliding_window_view(const A& x, const shape& window) {
    return detail::read_only_view_of<A>{detail::make_sliding_windows(node_of(x), window, nullptr)};
}

/// With a length for each of these axes.
template <array_like A>
auto sliding_window_view(const A& x, const shape& window, const axes& along) {
    return detail::read_only_view_of<A>{detail::make_sliding_windows(node_of(x), window, &along)};
}

} // namespace kiln
