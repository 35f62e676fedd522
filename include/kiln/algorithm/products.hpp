#pragma once

#include <kiln/array/elementwise.hpp>
#include <kiln/array/reductions.hpp>
#include <kiln/array/shaping.hpp>
#include <kiln/core/format.hpp>

namespace kiln {

/// Each element of `a` times each of `b`, as a matrix. Both are taken in row-major order.
/// @plain @header{products} @lazy
template <array_like A, array_like B>
auto outer(const A& a, const B& b) {
    return ravel(expr<detail::element_of<A>>{a})(all, newaxis) * ravel(expr<detail::element_of<B>>{b});
}

/// The sum of `conj(a) * b` along an axis of each, in their own type. The other axes broadcast.
/// @throws shape_error if the lengths differ, or the other axes do not broadcast. @bad_axis @nowait
/// @header{products} @lazy
template <array_like A, array_like B>
auto vecdot(const A& a, const B& b, detail::any_integer axis = -1) {
    const int of_a = detail::checked_axis("vecdot", axis, a.rank()),
              of_b = detail::checked_axis("vecdot", axis, b.rank());
    if (a.shape()[of_a] != b.shape()[of_b]) {
        throw shape_error(
            fmt::format("vecdot: shapes {} and {} differ along axis {}; the vectors must have one length",
                        to_string(a.shape()), to_string(b.shape()), std::int64_t{axis}));
    }
    expr<detail::element_of<A>> first = moveaxis(expr<detail::element_of<A>>{a}, of_a, -1);
    if constexpr (detail::complex_number<detail::element_of<A>>) first = kiln::conj(first);
    return kiln::dot(first, moveaxis(expr<detail::element_of<B>>{b}, of_b, -1), -1);
}

namespace linalg {
using kiln::outer;
using kiln::vecdot;
} // namespace linalg

} // namespace kiln
