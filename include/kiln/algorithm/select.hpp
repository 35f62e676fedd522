#pragma once

#include <kiln/algorithm/scan.hpp>
#include <kiln/algorithm/take.hpp>

namespace kiln {
namespace detail {

node_ptr compress(const expr<bool>& condition, const node_ptr& source, axis_or_flat axis);
gpu_array<std::int64_t> flatnonzero(const expr<bool>& condition);
std::vector<gpu_array<std::int64_t>> nonzero(const expr<bool>& condition);

/// The values in row-major order, repeated or cut short to fill a shape that is not empty.
node_ptr repeated_to(std::string_view operation, const node_ptr& values, const shape& extents);
/// The same, but moving on to the next value only after an element whose mask holds.
node_ptr spread_over(const expr<bool>& mask, const node_ptr& values);

/// The mask in the target's shape.
expr<bool> mask_for(std::string_view operation, const expr<bool>& mask, const shape& target);

} // namespace detail

/// The elements of `x` where a condition of the same shape is not zero, in row-major order: NumPy's
/// `x[condition]`. A condition with one axis selects along `axis`, or else from the flattened `x`, and may be
/// shorter.
/// @throws shape_error for any other condition. @throws index_error if it holds beyond the end. @bad_axis
/// @waits to learn its size.
template <array_like C, array_like A>
auto compress(const C& condition, const A& x, detail::axis_or_flat axis = {}) {
    return detail::array_of<A>{detail::compress(astype<bool>(condition), node_of(x), axis)};
}

/// The row-major positions at which a condition is not zero. @nothrow @waits to learn their number.
gpu_array<std::int64_t> flatnonzero(const array_like auto& condition) {
    return detail::flatnonzero(astype<bool>(condition));
}

/// The indices at which a condition is not zero, as one array for each axis.
/// @throws shape_error for rank 0. @waits to learn their number.
std::vector<gpu_array<std::int64_t>> nonzero(const array_like auto& condition) {
    return detail::nonzero(astype<bool>(condition));
}

/// Where the mask holds, writes the value at the same row-major position. Fewer values are repeated.
/// @throws shape_error if the mask does not match the target, or there are no values. @nowait
template <array_like A, array_like M, operand V>
void putmask(A&& target, const M& mask, const V& values) {
    using T = detail::element_of<A>;
    detail::require_writable<A>();
    const expr<bool> chosen = detail::mask_for("putmask", astype<bool>(mask), target.shape());
    if (target.size() == 0) return;
    const expr<T> each{detail::repeated_to("putmask", detail::node_to_assign<T>(values), target.shape())};
    detail::assign(*node_of(target), *node_of(where(chosen, each, target)));
}

/// Where the mask holds, writes the values one after another: NumPy's `x[mask] = values`. Too few are
/// repeated.
/// @throws shape_error if the mask does not match the target, or there are no values. @nowait
template <array_like A, array_like M, operand V>
void place(A&& target, const M& mask, const V& values) {
    using T = detail::element_of<A>;
    detail::require_writable<A>();
    const expr<bool> chosen = detail::mask_for("place", astype<bool>(mask), target.shape());
    if (target.size() == 0) return;
    const stream_scope on_its_device{detail::stream_of(*node_of(target))};
    const expr<T> each{detail::spread_over(chosen, detail::node_to_assign<T>(values))};
    detail::assign(*node_of(target), *node_of(where(chosen, each, target)));
}

} // namespace kiln
