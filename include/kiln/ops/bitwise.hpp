#pragma once

#include <kiln/ops/definition.hpp>
#include <kiln/ops/operand.hpp>

namespace kiln::detail::ops {

struct bitwise_and {
    static constexpr definition is{
        "bitwise_and", type_rule::promoted, cost{1}, {.boolean = "a & b", .integer = "a & b"}};
    template <class T>
    static T host(T a, T b) {
        return static_cast<T>(a & b);
    }
};

struct bitwise_or {
    static constexpr definition is{
        "bitwise_or", type_rule::promoted, cost{1}, {.boolean = "a | b", .integer = "a | b"}};
    template <class T>
    static T host(T a, T b) {
        return static_cast<T>(a | b);
    }
};

struct bitwise_xor {
    static constexpr definition is{
        "bitwise_xor", type_rule::promoted, cost{1}, {.boolean = "a ^ b", .integer = "a ^ b"}};
    template <class T>
    static T host(T a, T b) {
        return static_cast<T>(a ^ b);
    }
};

struct bitwise_invert {
    static constexpr definition is{
        "bitwise_invert", type_rule::promoted, cost{1}, {.boolean = "!a", .integer = "~a"}};
    template <class T>
    static T host(T a) {
        if constexpr (std::same_as<T, bool>)
            return !a;
        else
            return static_cast<T>(~a);
    }
};

/// A count that is negative or too large shifts every bit out.
struct bitwise_left_shift {
    static constexpr definition is{
        "bitwise_left_shift", type_rule::numeric, cost{3}, {.integer = "($U)b < $bits ? ($U)a << b : 0"}};
    template <class T>
    static T host(T a, T b) {
        return wrapping(b) < 8 * sizeof(T) ? static_cast<T>(wrapping(a) << b) : T{};
    }
};

struct bitwise_right_shift {
    static constexpr definition is{"bitwise_right_shift",
                                   type_rule::numeric,
                                   cost{2},
                                   {.integer = "($U)b < $bits ? a >> b : a >> ($bits - 1) >> 1"}};
    template <class T>
    static T host(T a, T b) {
        return static_cast<T>(wrapping(b) < 8 * sizeof(T) ? a >> b : a >> (8 * sizeof(T) - 1) >> 1);
    }
};

struct logical_and {
    static constexpr definition is{
        "logical_and", type_rule::truth, cost{1}, {.boolean = "a && b"}, operation_kind::conjunction};
    static bool host(bool a, bool b) { return a && b; }
};

struct logical_or {
    static constexpr definition is{"logical_or", type_rule::truth, cost{1}, {.boolean = "a || b"}};
    static bool host(bool a, bool b) { return a || b; }
};

struct logical_xor {
    static constexpr definition is{"logical_xor", type_rule::truth, cost{1}, {.boolean = "a != b"}};
    static bool host(bool a, bool b) { return a != b; }
};

struct logical_not {
    static constexpr definition is{"logical_not", type_rule::truth, cost{1}, {.boolean = "!a"}};
    static bool host(bool a) { return !a; }
};

} // namespace kiln::detail::ops

namespace kiln {

/// @{ NumPy's function of this name, as an expression. @plain
auto logical_not(const array_like auto& x) { return detail::apply<detail::ops::logical_not>(x); }
auto bitwise_invert(const array_like auto& x) { return detail::apply<detail::ops::bitwise_invert>(x); }
auto invert(const array_like auto& x) { return detail::apply<detail::ops::bitwise_invert>(x); }
/// @}

/// @{ NumPy's function of this name, as an expression. @broadcasts @nowait
template <operand A, operand_beside<A> B>
auto logical_and(const A& a, const B& b) {
    return detail::apply<detail::ops::logical_and>(a, b);
}

template <operand A, operand_beside<A> B>
auto logical_or(const A& a, const B& b) {
    return detail::apply<detail::ops::logical_or>(a, b);
}

template <operand A, operand_beside<A> B>
auto logical_xor(const A& a, const B& b) {
    return detail::apply<detail::ops::logical_xor>(a, b);
}

template <operand A, operand_beside<A> B>
auto bitwise_and(const A& a, const B& b) {
    return detail::apply<detail::ops::bitwise_and>(a, b);
}

template <operand A, operand_beside<A> B>
auto bitwise_or(const A& a, const B& b) {
    return detail::apply<detail::ops::bitwise_or>(a, b);
}

template <operand A, operand_beside<A> B>
auto bitwise_xor(const A& a, const B& b) {
    return detail::apply<detail::ops::bitwise_xor>(a, b);
}
/// @}

/// @{ An expression of the shifted bits. A count that is negative or too large shifts them all out.
/// @broadcasts @nowait
template <operand A, operand_beside<A> B>
auto bitwise_left_shift(const A& a, const B& b) {
    return detail::apply<detail::ops::bitwise_left_shift>(a, b);
}

template <operand A, operand_beside<A> B>
auto bitwise_right_shift(const A& a, const B& b) {
    return detail::apply<detail::ops::bitwise_right_shift>(a, b);
}

template <operand A, operand_beside<A> B>
auto left_shift(const A& a, const B& b) {
    return detail::apply<detail::ops::bitwise_left_shift>(a, b);
}

template <operand A, operand_beside<A> B>
auto right_shift(const A& a, const B& b) {
    return detail::apply<detail::ops::bitwise_right_shift>(a, b);
}
/// @}

} // namespace kiln
