#pragma once

#include <kiln/algorithm/join.hpp>
#include <kiln/algorithm/take.hpp>
#include <kiln/array/reductions.hpp>

#include <optional>

// Integers give double, and floating types keep theirs.

namespace kiln {
namespace detail {

/// An array's elements, and those before and after each along an axis. Beyond an end stands the end.
template <class T>
struct with_neighbours {
    expr<T> before, own, after;

    with_neighbours(const expr<T>& x, int axis) : own(x) {
        const index_expr places = positions("gradient", x.shape()[axis]);
        before = kiln::take(x, places - 1, axis, clamp);
        after = kiln::take(x, places + 1, axis, clamp);
    }
};

inline int axis_of_gradient(const shape& extents, axis_or_flat axis) {
    if (axis.is_flat && extents.rank() != 1) {
        throw shape_error(
            fmt::format("gradient: shape {} does not have one axis; name the axis, as in gradient(f, 0)",
                        to_string(extents)));
    }
    const int along = checked_axis("gradient", axis.given, extents.rank());
    if (extents[along] < 2) {
        throw shape_error(fmt::format("gradient: axis {} of shape {} has fewer than 2 elements", along,
                                      to_string(extents)));
    }
    return along;
}

/// A function of real numbers, on them or on each part of complex ones.
template <class T>
expr<T> on_each_part(auto function, const expr<T>& first, const auto&... more) {
    if constexpr (complex_number<T>) {
        return detail::apply<ops::from_parts>(expr<T>{function(kiln::real(first), kiln::real(more)...)},
                                              expr<T>{function(kiln::imag(first), kiln::imag(more)...)});
    } else {
        return function(first, more...);
    }
}

template <class T>
expr<T> as_variables(const expr<T>& x) {
    if (x.rank() > 2) {
        throw shape_error(fmt::format("cov: shape {} has more than 2 axes; give a row for each variable",
                                      to_string(x.shape())));
    }
    return x.rank() == 2 ? x : kiln::reshape(x, {1, x.size()});
}

} // namespace detail

/// Interpolates linearly between the points (places, values). The places must ascend, which is not checked.
/// Beyond them it gives the nearer end's value.
/// @throws shape_error unless places and values are vectors of one length, at least 1. @nowait
/// @header{numerics} @lazy
template <operand X, array_like P, array_like V>
auto interp(const X& x, const P& places, const V& values) {
    using T = detail::working_type_t<detail::ops::divide, X, P, V>;
    using wide = detail::widened<T>;
    using real = detail::type_of<detail::real_part_of(detail::dtype_of<wide>)>;
    if (places.rank() != 1 || places.size() == 0 || values.shape() != places.shape()) {
        throw shape_error(
            fmt::format("interp: places of shape {} and values of shape {} are not two vectors of one "
                        "length, at least 1",
                        to_string(places.shape()), to_string(values.shape())));
    }
    const expr<real> at = x, known = places;
    const detail::index_expr next = kiln::searchsorted(known, at, side::right);
    const expr<real> start = kiln::take(known, next - 1, clamp), stop = kiln::take(known, next, clamp);
    const expr<wide> first = kiln::take(values, next - 1, clamp), last = kiln::take(values, next, clamp);
    const auto on_line = [&](const expr<real>& left, const expr<real>& right) {
        const expr<real> slope = (right - left) / (stop - start), from_left = slope * (at - start) + left;
        // Only the finite end gives a number beside an infinity.
        const expr<real> between =
            kiln::where(kiln::isnan(from_left), slope * (at - stop) + right, from_left);
        return kiln::where(start == stop || at == start || left == right, left, between);
    };
    return astype<T>(kiln::where(kiln::isnan(at), at, detail::on_each_part(on_line, first, last)));
}

/// Replaces NaN and the infinities, in both parts of a complex number. The defaults are 0 and the type's
/// finite ends.
/// @plain @header{numerics}
template <array_like A>
auto nan_to_num(const A& x, double for_nan = 0, std::optional<double> for_infinity = {},
                std::optional<double> for_negative_infinity = {}) -> expr<typename A::value_type> {
    using T = detail::element_of<A>;
    if constexpr (std::integral<T>) {
        return x;
    } else if constexpr (detail::complex_number<T>) {
        const auto mended = [&](const auto& part) {
            return kiln::nan_to_num(part, for_nan, for_infinity, for_negative_infinity);
        };
        return detail::on_each_part(mended, expr<T>{x});
    } else {
        const auto largest = static_cast<double>(+std::numeric_limits<T>::max());
        const auto end = kiln::where(x > 0, expr<T>{for_infinity.value_or(largest)},
                                     for_negative_infinity.value_or(-largest));
        return kiln::where(kiln::isnan(x), for_nan, kiln::where(kiln::isinf(x), end, x));
    }
}

/// @{ Central differences along one axis, and one-sided ones at its ends. A vector needs no axis.
/// @throws shape_error if the axis is missing or shorter than 2. @bad_axis @nowait @header{numerics} @lazy
template <array_like A, std::floating_point Spacing>
auto gradient(const A& f, Spacing spacing, detail::axis_or_flat axis = {}) {
    using T = detail::mean_t<A>;
    const int along = detail::axis_of_gradient(f.shape(), axis);
    const detail::with_neighbours<T> values{f, along};
    const std::int64_t extent = f.shape()[along];
    const detail::index_expr place = detail::indices_along("gradient", f.rank(), along, extent);
    const expr<detail::spread_t<A>> step = spacing;
    return (values.after - values.before) / kiln::where(place == 0 || place == extent - 1, step, 2 * step);
}

template <array_like A>
auto gradient(const A& f, detail::axis_or_flat axis = {}) {
    return kiln::gradient(f, 1.0, axis);
}
/// @}

/// With the coordinates of the elements along the axis, which need not be evenly spaced.
/// @throws shape_error unless there is one for each, and at least 2. @bad_axis @nowait @header{numerics}
/// @lazy
template <array_like A, array_like C>
auto gradient(const A& f, const C& coordinates, detail::axis_or_flat axis = {}) {
    const int along = detail::axis_of_gradient(f.shape(), axis);
    if (coordinates.shape() != shape{f.shape()[along]}) {
        throw shape_error(fmt::format("gradient: coordinates of shape {} do not suit axis {} of shape {}",
                                      to_string(coordinates.shape()), along, to_string(f.shape())));
    }
    using T = detail::working_type_t<detail::ops::divide, A, C>;
    const detail::with_neighbours<T> y{f, along};
    const detail::index_expr place = detail::indices_along("gradient", f.rank(), along, coordinates.size());
    const detail::with_neighbours<T> x{kiln::reshape(expr<T>{coordinates}, place.shape()), along};
    const expr<T> back = x.own - x.before, ahead = x.after - x.own;
    const expr<T> behind = (y.own - y.before) / back, in_front = (y.after - y.own) / ahead;
    return kiln::where(place == 0, in_front,
                       kiln::where(place == coordinates.size() - 1, behind,
                                   (ahead * behind + back * in_front) / (back + ahead)));
}

/// The covariances of the rows. A vector gives rank 0.
/// @throws shape_error for more than two axes. @nowait @header{numerics} @lazy
template <array_like A>
auto cov(const A& x, ddof correction = ddof{1}) {
    using T = detail::mean_t<A>;
    const auto rows = detail::as_variables(expr<detail::widened<T>>{x});
    const auto centred = rows - kiln::mean(rows, 1, keepdims);
    const double count = std::max(static_cast<double>(rows.shape()[1]) - correction.value, 0.0);
    const auto all_pairs = astype<T>(kiln::dot(centred(all, newaxis), kiln::conj(centred), 2) / count);
    return rows.shape()[0] == 1 ? all_pairs(0, 0) : all_pairs;
}

/// The covariances of the rows of both.
/// @throws shape_error for more than two axes, or rows of two lengths. @nowait @header{numerics} @lazy
template <array_like A, array_like B>
auto cov(const A& x, const B& y, ddof correction = ddof{1}) {
    using T = detail::working_type_t<detail::ops::divide, A, B>;
    return kiln::cov(kiln::concatenate({detail::as_variables(expr<T>{x}), detail::as_variables(expr<T>{y})}),
                     correction);
}

/// Pearson's coefficients of the rows of one array or of two.
/// @throws shape_error as cov. @nowait @header{numerics} @lazy
template <array_like... A>
requires(sizeof...(A) == 1 || sizeof...(A) == 2) auto corrcoef(const A&... x) {
    const auto covariances = kiln::cov(x...);
    if (covariances.rank() == 0) return covariances / covariances;
    const auto deviations = kiln::sqrt(kiln::real(kiln::diagonal(covariances)));
    const auto ratios = covariances / deviations(all, newaxis) / deviations;
    if constexpr (detail::complex_number<typename decltype(ratios)::value_type>)
        return ratios;
    else
        return kiln::clip(ratios, -1, 1);
}

} // namespace kiln
