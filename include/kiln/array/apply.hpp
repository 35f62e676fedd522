#pragma once

#include <kiln/array/expr.hpp>
#include <kiln/ops/comparison.hpp>

// From an operation and C++ operands to a typed expression.

namespace kiln::detail {

/// The type that an operation with this rule computes in.
constexpr dtype working_type(type_rule rule, std::initializer_list<operand_type> operands) {
    const dtype promoted = result_type(operands);
    if (rule == type_rule::truth) return dtype::boolean;
    if (rule == type_rule::promoted || is_inexact(promoted)) return promoted;
    if (rule == type_rule::numeric) return promoted == dtype::boolean ? dtype::i8 : promoted;
    if (rule == type_rule::quotient) return dtype::f64;
    // Each array decides alone: int8 and uint8 meet in half, although int16 would need float.
    dtype result = promoted == dtype::i64 ? dtype::f64 : dtype::f16;
    for (const auto [type, is_scalar] : operands)
        result = is_scalar ? result : promote(result, inexact_for(type));
    return result;
}

template <class Op, class... X>
using working_type_t = type_of<working_type(Op::is.rule, {operand_type_of<X>...})>;

/// An operand as the operation's definition sees it: converted to P, and then to float if P is narrower.
template <class P, class X>
node_ptr argument_as(std::string_view name, const X& source) {
    if constexpr (narrow<P> && scalar<X>)
        return node_as<float>(name, convert_value<P>(source));
    else
        return converted<widened<P>, P>(node_as<P>(name, source));
}

/// Calls Op with these parameter types. T is the one it computes in, to which a float result is rounded.
template <class Op, class T, class... Parameters, class... X>
auto call(const X&... operands) {
    using computed = result_of_op<Op, widened<Parameters>...>;
    using result = std::conditional_t<narrow<T> && std::same_as<computed, float>, T, computed>;
    std::array<node_ptr, sizeof...(X)> nodes{argument_as<Parameters>(Op::is.name, operands)...};
    return expr<result>{
        converted<result, computed>(make_call(operation_for<Op, widened<Parameters>...>, nodes))};
}

template <class T, class>
using once_for_each = T;

template <class Op, class... X>
auto apply(const X&... operands) {
    using T = working_type_t<Op, X...>;
    if constexpr (Op::is.device.accepts(dtype_of<T>)) {
        return call<Op, T, once_for_each<T, X>...>(operands...);
    } else {
        constexpr kind given = kind_of(dtype_of<T>);
        constexpr bool is_bitwise = !Op::is.device.accepts(dtype::f32);
        static_assert(given != kind::boolean,
                      "kiln: this operation is not defined for bool; use a logical operator or astype");
        static_assert(!is_bitwise, "kiln: bitwise operations need integer or bool operands of a common "
                                   "integer type; for a power, write pow(a, 2)");
        static_assert(
            given != kind::complex || is_bitwise,
            "kiln: this operation is not defined for complex numbers; take real, imag or abs first");
        return expr<T>{};
    }
}

/// Integers compare exactly, whatever their types: `bytes < 300` is true, and so is `-1 < unsigned_values`.
template <class Op, class A, class B>
auto compare(const A& a, const B& b) {
    constexpr dtype first = operand_type_of<A>.type;
    constexpr dtype second = operand_type_of<B>.type;
    using T = type_of<promote(first, second)>;
    if constexpr (!is_integer(first) || !is_integer(second)) {
        return apply<Op>(a, b);
    } else if constexpr (std::integral<T>) {
        return call<Op, T, T, T>(a, b);
    } else {
        using wide_a = type_of<dtype_with(kind_of(first), 8)>;
        using wide_b = type_of<dtype_with(kind_of(second), 8)>;
        return apply<Op>(call<ops::three_way, void, wide_a, wide_b>(a, b), 0);
    }
}

} // namespace kiln::detail
