#pragma once

#include <kiln/ops/definition.hpp>
#include <kiln/ops/operand.hpp>

namespace kiln::detail::ops {

struct equal {
    static constexpr definition is{
        "equal", type_rule::promoted, cost{1}, {.real = "a == b", .complex = "a.re == b.re && a.im == b.im"}};
    static bool host(auto a, auto b) { return a == b; }
};

struct not_equal {
    static constexpr definition is{"not_equal",
                                   type_rule::promoted,
                                   cost{1},
                                   {.real = "a != b", .complex = "a.re != b.re || a.im != b.im"}};
    static bool host(auto a, auto b) { return a != b; }
};

struct less {
    static constexpr definition is{"less", type_rule::promoted, cost{1}, {.real = "a < b"}};
    static bool host(auto a, auto b) { return a < b; }
};

struct less_equal {
    static constexpr definition is{"less_equal", type_rule::promoted, cost{1}, {.real = "a <= b"}};
    static bool host(auto a, auto b) { return a <= b; }
};

struct greater {
    static constexpr definition is{"greater", type_rule::promoted, cost{1}, {.real = "a > b"}};
    static bool host(auto a, auto b) { return a > b; }
};

struct greater_equal {
    static constexpr definition is{"greater_equal", type_rule::promoted, cost{1}, {.real = "a >= b"}};
    static bool host(auto a, auto b) { return a >= b; }
};

/// -1, 0 or 1 for an int64 and a uint64, in either order, which no type holds both of.
struct three_way {
    static constexpr definition is{"three_way",
                                   type_rule::promoted,
                                   cost{4},
                                   {.integer = "a < 0 ? -1 : b < 0 ? 1 : (($U)a > ($U)b) - (($U)a < ($U)b)"}};
    static std::int8_t host(auto a, auto b) {
        return static_cast<std::int8_t>(std::cmp_greater(a, b) - std::cmp_less(a, b));
    }
};

// The compiler does not find the one instruction that does this for floats.
#define KILN_EXTREME_TEXT(which, beats, wins_tie)                                                            \
    "#if __CUDA_ARCH__ >= 800\n"                                                                             \
    "if constexpr (sizeof a == 4) {\n"                                                                       \
    "    float extreme;\n"                                                                                   \
    "    asm(\"" which ".NaN.f32 %0, %1, %2;\" : \"=f\"(extreme) : \"f\"((float)a), \"f\"((float)b));\n"     \
    "    return extreme;\n"                                                                                  \
    "}\n"                                                                                                    \
    "#endif\n"                                                                                               \
    "return (a " beats " b) | (a != a) | ((a == b) & " wins_tie "signbit(a)) ? a : b;"

/// With no branch, so that it vectorises. The two choices differ only for zeros, where the sign bit decides.
template <bool IsMaximum, std::floating_point T>
T floating_extreme(T a, T b) {
    const auto one = std::bit_cast<word_of<T>>((IsMaximum ? a > b : a < b) ? a : b),
               other = std::bit_cast<word_of<T>>((IsMaximum ? b > a : b < a) ? b : a);
    const T ordinary = std::bit_cast<T>(IsMaximum ? one & other : one | other);
    return bit_select(std::isnan(a), a, bit_select(std::isnan(b), b, ordinary));
}

/// NaN wins, and +0 counts as greater than -0.
struct maximum {
    static constexpr definition is{"maximum",
                                   type_rule::promoted,
                                   cost{2},
                                   {.real = "a > b ? a : b", .floating = KILN_EXTREME_TEXT("max", ">", "!")}};
    template <class T>
    static T host(T a, T b) {
        if constexpr (std::floating_point<T>)
            return floating_extreme<true>(a, b);
        else
            return a > b ? a : b;
    }
};

struct minimum {
    static constexpr definition is{
        "minimum",
        type_rule::promoted,
        cost{2},
        {.real = "a < b ? a : b", .floating = KILN_EXTREME_TEXT("min", "<", "!!")}};
    template <class T>
    static T host(T a, T b) {
        if constexpr (std::floating_point<T>)
            return floating_extreme<false>(a, b);
        else
            return a < b ? a : b;
    }
};

#undef KILN_EXTREME_TEXT

/// NaN loses.
struct fmax {
    static constexpr definition is{
        "fmax", type_rule::promoted, cost{1}, {.real = "a > b ? a : b", .floating = "fmax(a, b)"}};
    template <class T>
    static T host(T a, T b) {
        return std::isnan(a) ? b : std::isnan(b) ? a : maximum::host(a, b);
    }
};

struct fmin {
    static constexpr definition is{
        "fmin", type_rule::promoted, cost{1}, {.real = "a < b ? a : b", .floating = "fmin(a, b)"}};
    template <class T>
    static T host(T a, T b) {
        return std::isnan(a) ? b : std::isnan(b) ? a : minimum::host(a, b);
    }
};

struct where {
    static constexpr definition is{
        "where", type_rule::promoted, cost{1}, {.any = "a ? b : c"}, operation_kind::selection};
    template <class T>
    static T host(const bool& a, T b, T c) {
        // g++ vectorises the test of a byte, but not that of a bool.
        const bool is_set = *reinterpret_cast<const unsigned char*>(&a) != 0;
        if constexpr (std::is_arithmetic_v<T> && sizeof(T) >= 4)
            return bit_select(is_set, b, c);
        else
            return is_set ? b : c;
    }
};

} // namespace kiln::detail::ops

namespace kiln {

/// @{ An expression of bool, which is exact for integers of either sign. @broadcasts @nowait
template <operand A, operand_beside<A> B>
auto equal(const A& a, const B& b) {
    return detail::compare<detail::ops::equal>(a, b);
}

template <operand A, operand_beside<A> B>
auto not_equal(const A& a, const B& b) {
    return detail::compare<detail::ops::not_equal>(a, b);
}

template <operand A, operand_beside<A> B>
auto less(const A& a, const B& b) {
    return detail::compare<detail::ops::less>(a, b);
}

template <operand A, operand_beside<A> B>
auto less_equal(const A& a, const B& b) {
    return detail::compare<detail::ops::less_equal>(a, b);
}

template <operand A, operand_beside<A> B>
auto greater(const A& a, const B& b) {
    return detail::compare<detail::ops::greater>(a, b);
}

template <operand A, operand_beside<A> B>
auto greater_equal(const A& a, const B& b) {
    return detail::compare<detail::ops::greater_equal>(a, b);
}
/// @}

/// @{ An expression of the greater or the lesser of each pair. NaN wins. @broadcasts @nowait
template <operand A, operand_beside<A> B>
auto maximum(const A& a, const B& b) {
    return detail::apply<detail::ops::maximum>(a, b);
}

template <operand A, operand_beside<A> B>
auto minimum(const A& a, const B& b) {
    return detail::apply<detail::ops::minimum>(a, b);
}
/// @}

/// @{ As maximum and minimum, but NaN loses. @broadcasts @nowait
template <operand A, operand_beside<A> B>
auto fmax(const A& a, const B& b) {
    return detail::apply<detail::ops::fmax>(a, b);
}

template <operand A, operand_beside<A> B>
auto fmin(const A& a, const B& b) {
    return detail::apply<detail::ops::fmin>(a, b);
}
/// @}

} // namespace kiln
