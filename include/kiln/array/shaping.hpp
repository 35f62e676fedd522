#pragma once

#include <kiln/array/gpu_array.hpp>

namespace kiln {

/// Reverses the order of the axes. @plain @views
template <array_like A>
auto transpose(A&& x) {
    return detail::view_of_t<A>{detail::make_transpose(node_of(x), nullptr)};
}

/// Axis i of the result is axis `order[i]` of x.
/// @bad_axis @throws value_error unless the order names each axis once. @nowait @views
template <array_like A>
auto transpose(A&& x, const axes& order) {
    return detail::view_of_t<A>{detail::make_transpose(node_of(x), &order)};
}

/// Moves axes to new places, and keeps the order of the others.
/// @bad_axis @throws value_error for a repeated axis, or lists of two lengths. @nowait @views
template <array_like A>
auto moveaxis(A&& x, const axes& from, const axes& to) {
    return detail::view_of_t<A>{detail::make_moveaxis(node_of(x), from, to)};
}

/// @{ Reverses the elements along all axes, or the given ones. @bad_axes @nowait @views
template <array_like A>
auto flip(A&& x) {
    return detail::view_of_t<A>{detail::make_flip(node_of(x), nullptr)};
}

template <array_like A>
auto flip(A&& x, const axes& reversed) {
    return detail::view_of_t<A>{detail::make_flip(node_of(x), &reversed)};
}
/// @}

/// @{ Drops all axes of extent 1, or the given ones.
/// @bad_axes @throws shape_error if a given one has another extent. @nowait @views
template <array_like A>
auto squeeze(A&& x) {
    return detail::view_of_t<A>{detail::make_squeeze(node_of(x), nullptr)};
}

template <array_like A>
auto squeeze(A&& x, const axes& dropped) {
    return detail::view_of_t<A>{detail::make_squeeze(node_of(x), &dropped)};
}
/// @}

/// Inserts axes of extent 1 at these places of the result. @bad_axes @nowait @views
template <array_like A>
auto expand_dims(A&& x, const axes& places) {
    return detail::view_of_t<A>{detail::make_expand_dims(node_of(x), places)};
}

/// The elements (i, i + offset) of two axes, as a new last axis. @bad_axes @nowait @views
template <array_like A>
auto diagonal(A&& x, detail::any_integer offset = 0, detail::any_integer first = 0,
              detail::any_integer second = 1) {
    return detail::view_of_t<A>{detail::make_diagonal(node_of(x), offset, first, second)};
}

/// Stretches x to a shape. It is read-only, because its elements repeat.
/// @throws shape_error if x does not broadcast to it. @nowait @views
template <array_like A>
auto broadcast_to(const A& x, const shape& target) {
    using T = typename A::value_type;
    using result = std::conditional_t<detail::expression<A>, expr<T>, gpu_view<const T>>;
    return result{detail::make_broadcast(node_of(x), target)};
}

/// The same elements in row-major order; one extent may be -1. Only an array gives a view. Anything else
/// gives an expression, since its elements may have to be gathered.
/// @throws shape_error for another number of elements. @nowait
template <array_like A>
auto reshape(A&& x, const shape& extents) {
    using T = typename std::remove_cvref_t<A>::value_type;
    using result = std::conditional_t<detail::is_view<std::remove_cvref_t<A>>, expr<T>, detail::view_of_t<A>>;
    return result{detail::make_reshape(node_of(x), extents)};
}

/// `reshape` to one axis. @plain
template <array_like A>
auto ravel(A&& x) {
    return kiln::reshape(x, x.size());
}

} // namespace kiln
