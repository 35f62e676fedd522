#pragma once

#include <kiln/array/elementwise.hpp>
#include <kiln/array/gpu_array.hpp>

namespace kiln {

namespace detail {

/// Arrays and views are written in place. An expression variable is rebound.
template <class A, class Value>
A&& update(A&& target, const Value& value) {
    if constexpr (expression<A>) {
        std::forward<A>(target) = value;
    } else {
        require_writable<A>();
        if constexpr (writable<A>) target.assign(value);
    }
    return std::forward<A>(target);
}

} // namespace detail

/// @{ An expression of positive, negative, bitwise_invert or logical_not. @plain
auto operator+(const array_like auto& x) { return kiln::positive(x); }
auto operator-(const array_like auto& x) { return kiln::negative(x); }
auto operator~(const array_like auto& x) { return kiln::bitwise_invert(x); }
auto operator!(const array_like auto& x) { return kiln::logical_not(x); }
/// @}

/// @{ An expression of the operator on each pair of elements. `/` is true division, and `%` takes the sign of
/// the divisor. `&&` and `||` evaluate both sides.
/// @broadcasts @nowait
template <operand A, operand_beside<A> B>
auto operator+(const A& a, const B& b) {
    return kiln::add(a, b);
}

template <operand A, operand_beside<A> B>
auto operator-(const A& a, const B& b) {
    return kiln::subtract(a, b);
}

template <operand A, operand_beside<A> B>
auto operator*(const A& a, const B& b) {
    return kiln::multiply(a, b);
}

template <operand A, operand_beside<A> B>
auto operator/(const A& a, const B& b) {
    return kiln::divide(a, b);
}

template <operand A, operand_beside<A> B>
auto operator%(const A& a, const B& b) {
    return kiln::remainder(a, b);
}

template <operand A, operand_beside<A> B>
auto operator&(const A& a, const B& b) {
    return kiln::bitwise_and(a, b);
}

template <operand A, operand_beside<A> B>
auto operator|(const A& a, const B& b) {
    return kiln::bitwise_or(a, b);
}

template <operand A, operand_beside<A> B>
auto operator^(const A& a, const B& b) {
    return kiln::bitwise_xor(a, b);
}

template <operand A, operand_beside<A> B>
auto operator<<(const A& a, const B& b) {
    return kiln::bitwise_left_shift(a, b);
}

template <operand A, operand_beside<A> B>
auto operator>>(const A& a, const B& b) {
    return kiln::bitwise_right_shift(a, b);
}

template <operand A, operand_beside<A> B>
auto operator==(const A& a, const B& b) {
    return kiln::equal(a, b);
}

template <operand A, operand_beside<A> B>
auto operator!=(const A& a, const B& b) {
    return kiln::not_equal(a, b);
}

template <operand A, operand_beside<A> B>
auto operator<(const A& a, const B& b) {
    return kiln::less(a, b);
}

template <operand A, operand_beside<A> B>
auto operator<=(const A& a, const B& b) {
    return kiln::less_equal(a, b);
}

template <operand A, operand_beside<A> B>
auto operator>(const A& a, const B& b) {
    return kiln::greater(a, b);
}

template <operand A, operand_beside<A> B>
auto operator>=(const A& a, const B& b) {
    return kiln::greater_equal(a, b);
}

template <operand A, operand_beside<A> B>
auto operator&&(const A& a, const B& b) {
    return kiln::logical_and(a, b);
}

template <operand A, operand_beside<A> B>
auto operator||(const A& a, const B& b) {
    return kiln::logical_or(a, b);
}
/// @}

/// @{ Writes an array or a view in place, and rebinds an expression variable.
/// @throws shape_error unless `b` broadcasts to the target. @nowait
template <array_like A, operand B>
A operator+=(A&& a, const B& b) {
    return detail::update(std::forward<A>(a), a + b);
}

template <array_like A, operand B>
A operator-=(A&& a, const B& b) {
    return detail::update(std::forward<A>(a), a - b);
}

template <array_like A, operand B>
A operator*=(A&& a, const B& b) {
    return detail::update(std::forward<A>(a), a * b);
}

template <array_like A, operand B>
A operator/=(A&& a, const B& b) {
    return detail::update(std::forward<A>(a), a / b);
}

template <array_like A, operand B>
A operator%=(A&& a, const B& b) {
    return detail::update(std::forward<A>(a), a % b);
}

template <array_like A, operand B>
A operator&=(A&& a, const B& b) {
    return detail::update(std::forward<A>(a), a & b);
}

template <array_like A, operand B>
A operator|=(A&& a, const B& b) {
    return detail::update(std::forward<A>(a), a | b);
}

template <array_like A, operand B>
A operator^=(A&& a, const B& b) {
    return detail::update(std::forward<A>(a), a ^ b);
}

template <array_like A, operand B>
A operator<<=(A&& a, const B& b) {
    return detail::update(std::forward<A>(a), a << b);
}

template <array_like A, operand B>
A operator>>=(A&& a, const B& b) {
    return detail::update(std::forward<A>(a), a >> b);
}
/// @}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator.
#define KILN_UPDATE_OF_TEMPORARY(update)                                                                     \
    template <element T, operand B>                                                                          \
    KILN_WRITES_A_COPY gpu_array<T> operator update(gpu_array<T>&& a, const B& b) {                          \
        return std::move(a update b);                                                                        \
    }
// NOLINTEND(bugprone-macro-parentheses)

/// @cond
KILN_UPDATE_OF_TEMPORARY(+=)
KILN_UPDATE_OF_TEMPORARY(-=)
KILN_UPDATE_OF_TEMPORARY(*=)
KILN_UPDATE_OF_TEMPORARY(/=)
KILN_UPDATE_OF_TEMPORARY(%=)
KILN_UPDATE_OF_TEMPORARY(&=)
KILN_UPDATE_OF_TEMPORARY(|=)
KILN_UPDATE_OF_TEMPORARY(^=)
KILN_UPDATE_OF_TEMPORARY(<<=)
KILN_UPDATE_OF_TEMPORARY(>>=)
/// @endcond

#undef KILN_UPDATE_OF_TEMPORARY

} // namespace kiln
