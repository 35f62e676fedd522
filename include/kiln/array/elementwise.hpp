#pragma once

#include <kiln/array/apply.hpp>
#include <kiln/ops/arithmetic.hpp>
#include <kiln/ops/bitwise.hpp>
#include <kiln/ops/comparison.hpp>
#include <kiln/ops/complex_parts.hpp>
#include <kiln/ops/exponential.hpp>
#include <kiln/ops/floating_point.hpp>
#include <kiln/ops/rounding.hpp>
#include <kiln/ops/special.hpp>
#include <kiln/ops/trigonometric.hpp>

// Brings all elementwise functions, and defines those that take more than applying one operation.

namespace kiln {

/// An expression of the elements as another type. Floating to integer saturates, and NaN gives 0. Complex to
/// real keeps the real part.
/// @plain
template <element T, array_like A>
expr<T> astype(const A& x) {
    return expr<T>{detail::node_as<T>("astype", x)};
}

/// As round, but integers give a floating type. @plain @lazy
template <array_like A>
auto rint(const A& x) {
    return round(astype<detail::type_of<detail::inexact_for(detail::operand_type_of<A>.type)>>(x));
}

/// Limits each element to a range. NaN stays. @broadcasts @nowait @lazy
template <array_like A, operand Low, operand High>
auto clip(const A& x, const Low& lowest, const High& highest) {
    return minimum(maximum(x, lowest), highest);
}

/// `a` where the condition is not zero, and `b` elsewhere. Both are computed everywhere.
/// @broadcasts @nowait @lazy
template <operand Condition, operand A, operand B>
requires array_like<Condition> || operand_beside<B, A>
auto where(const Condition& condition, const A& a, const B& b) {
    using T = detail::working_type_t<detail::ops::where, A, B>;
    return detail::call<detail::ops::where, T, bool, T, T>(condition, a, b);
}

/// The neighbour of `from` in its floating type, on the side of `towards`. @broadcasts @nowait @lazy
template <operand A, operand_beside<A> B>
auto nextafter(const A& from, const B& towards) {
    using T = detail::working_type_t<detail::ops::nextafter, A, B>;
    if constexpr (detail::narrow<T>) {
        std::array nodes{detail::node_as<T>("nextafter", from), detail::node_as<T>("nextafter", towards)};
        return expr<T>{detail::make_call(detail::operation_for<detail::ops::narrow_nextafter, T, T>, nodes)};
    } else {
        return detail::apply<detail::ops::nextafter>(from, towards);
    }
}

/// `x` times 2 to the power `exponent`. @broadcasts @nowait @lazy
template <operand A, operand_beside<A> B>
auto ldexp(const A& x, const B& exponent) {
    using T = detail::working_type_t<detail::ops::ldexp, A>;
    constexpr bool is_valid = !detail::complex_number<T> && std::integral<detail::element_of<B>>;
    static_assert(is_valid, "kiln: ldexp needs a real number and an integer exponent");
    if constexpr (is_valid) return detail::call<detail::ops::ldexp, T, T, std::int64_t>(x, exponent);
}

/// The mantissa, from 0.5 up to 1 in size, and the int32 exponent. @plain
auto frexp(const array_like auto& x) {
    return std::pair{detail::apply<detail::ops::mantissa>(x), detail::apply<detail::ops::exponent>(x)};
}

/// The fractional and the whole part, both with the sign of `x`. @plain
auto modf(const array_like auto& x) {
    const auto fraction = detail::apply<detail::ops::fraction>(x);
    return std::pair{fraction, trunc(astype<typename decltype(fraction)::value_type>(x))};
}

} // namespace kiln
