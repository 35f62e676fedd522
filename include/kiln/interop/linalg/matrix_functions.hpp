#pragma once

#include <kiln/array/evaluation.hpp>
#include <kiln/interop/linalg/matmul.hpp>
#include <kiln/interop/linalg/solvers.hpp>

namespace kiln::linalg {

/// An expression of the sum along a diagonal of the last two axes. A positive offset is above the main one.
/// @not_matrix @nowait
template <array_like A>
auto trace(const A& x, detail::any_integer offset = 0) {
    detail::require_matrices("trace", x.shape());
    return kiln::sum(kiln::diagonal(x, offset, -2, -1), -1);
}

/// An expression of the cross products of vectors along an axis of each. The other axes broadcast.
/// @throws shape_error if they do not, or the vectors lack 3 elements. @bad_axis @nowait
template <array_like A, array_like B>
auto cross(const A& a, const B& b, detail::any_integer axis = -1) {
    const auto components = [&](const auto& x) {
        const int along = detail::checked_axis("cross", axis, x.rank());
        if (x.shape()[along] != 3) {
            throw shape_error(fmt::format("cross: axis {} of shape {} does not have 3 elements",
                                          std::int64_t{axis}, to_string(x.shape())));
        }
        const auto first = kiln::moveaxis(expr{x}, along, 0);
        return std::array{kiln::expand_dims(first(0), -1), kiln::expand_dims(first(1), -1),
                          kiln::expand_dims(first(2), -1)};
    };
    const auto p = components(a);
    const auto q = components(b);
    detail::broadcast("cross", p[0].shape(), q[0].shape());
    const auto minor = [&](std::size_t i, std::size_t j) { return p[i] * q[j] - p[j] * q[i]; };
    const auto which = detail::positions("cross", 3);
    return kiln::moveaxis(
        kiln::where(which == 0, minor(1, 2), kiln::where(which == 1, minor(2, 0), minor(0, 1))), -1,
        std::int64_t{axis});
}

/// The product of so many copies of a square matrix, in its own type. A negative power is that of the
/// inverse.
/// @not_square @throws value_error for a negative power of integers, and else as inv and matmul.
/// @waits for a negative power, as inv does.
template <array_like A, class T = detail::element_of<A>>
gpu_array<T> matrix_power(const A& a, detail::any_integer power) {
    detail::square_side("matrix_power", a.shape());
    const std::int64_t exponent = power;
    if (exponent == 0) {
        gpu_array<T> identities = kiln::empty_like(a);
        identities.assign(detail::identity_matrices<T>(a.shape()));
        return identities;
    }
    expr<T> square = a;
    if (exponent < 0) {
        if constexpr (detail::is_inexact(detail::dtype_of<T>))
            square = astype<T>(linalg::inv(a));
        else
            throw value_error(
                "matrix_power: integers have no negative powers; convert them with astype<double>");
    }
    const auto bits = static_cast<std::uint64_t>(exponent);
    std::optional<expr<T>> product;
    for (std::uint64_t rest = exponent < 0 ? 0 - bits : bits; rest > 0; rest /= 2) {
        if (rest % 2 == 1) product = product ? expr<T>{kiln::matmul(*product, square)} : square;
        if (rest > 1) square = kiln::matmul(square, square);
    }
    return exponent == 1 ? kiln::eval(a) : gpu_array<T>{detail::as_array(node_of(*product))};
}

} // namespace kiln::linalg
