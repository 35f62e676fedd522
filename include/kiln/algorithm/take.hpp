#pragma once

#include <kiln/algorithm/gather.hpp>
#include <kiln/ops/indexing.hpp>

namespace kiln {

/// Where searchsorted puts a value among equal elements.
enum class side : std::uint8_t { left, right };

namespace detail {

/// How some indices pick from an array.
struct picking {
    std::string_view operation;
    axis_or_flat axis{};
    /// As take_along_axis does.
    bool is_along = false;
    /// Null for indices that are checked.
    const index_mode* mode = nullptr;
};

/// An expression if the indices have a mode, and else an array.
node_ptr take(const node_ptr& source, const index_expr& indices, const picking& how);

/// The address of the sorted elements, one after another.
node_ptr address_of_sorted(const node_ptr& sorted);

template <class A>
using array_of = gpu_array<typename A::value_type>;
template <class A>
using expr_of = expr<typename A::value_type>;

} // namespace detail

/// An array of the elements at these indices along an axis, or with none, in row-major order. A negative
/// index counts from the end.
/// @bad_index @waits to check the indices.
template <array_like A, array_like I>
auto take(const A& x, const I& indices, detail::axis_or_flat axis = {}) {
    return detail::array_of<A>{detail::take(node_of(x), detail::as_indices(indices), {"take", axis})};
}

/// @{ With a mode, such as kiln::wrap or kiln::clamp, it is an expression, which fuses.
/// @throws index_error for an axis out of range, or an empty one. @nowait
template <array_like A, array_like I>
auto take(const A& x, const I& indices, detail::axis_or_flat axis, index_mode mode) {
    return detail::expr_of<A>{
        detail::take(node_of(x), detail::as_indices(indices), {"take", axis, false, &mode})};
}

auto take(const array_like auto& x, const array_like auto& indices, index_mode mode) {
    return kiln::take(x, indices, {}, mode);
}
/// @}

/// @{ Picks from each line along the axis by that line's own indices, such as those from argsort. With a mode
/// it is an expression.
/// @throws shape_error unless the indices have the rank of x, and broadcast along its other axes. @bad_index
/// @waits to check the indices, unless an index_mode comes last.
template <array_like A, array_like I>
auto take_along_axis(const A& x, const I& indices, detail::any_integer axis = -1) {
    return detail::array_of<A>{
        detail::take(node_of(x), detail::as_indices(indices), {"take_along_axis", std::int64_t{axis}, true})};
}

template <array_like A, array_like I>
auto take_along_axis(const A& x, const I& indices, detail::any_integer axis, index_mode mode) {
    return detail::expr_of<A>{detail::take(node_of(x), detail::as_indices(indices),
                                           {"take_along_axis", std::int64_t{axis}, true, &mode})};
}
/// @}

/// Where each value would go in an ascending array of one axis, with NaN last.
/// @throws shape_error for another rank. @nowait
template <array_like A, operand V>
expr<std::int64_t> searchsorted(const A& sorted, const V& values, side where = side::left) {
    using T = detail::working_type_t<detail::ops::search_sorted, A, V>;
    detail::require_ordered<T>();
    constexpr std::string_view name = "searchsorted";
    if constexpr (!detail::complex_number<T>) {
        std::array operands{detail::node_as<T>(name, values),
                            detail::address_of_sorted(detail::node_as<T>(name, sorted)),
                            detail::node_as<std::int64_t>(name, sorted.size()),
                            detail::node_as<bool>(name, where == side::right)};
        return expr<std::int64_t>{
            make_call(detail::operation_for<detail::ops::search_sorted, T, std::uint64_t, std::int64_t, bool>,
                      operands)};
    } else {
        return {};
    }
}

} // namespace kiln
