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

/// NaN wins, and +0 counts as greater than -0.
struct maximum {
    static constexpr definition is{"maximum",
                                   type_rule::promoted,
                                   cost{2},
                                   {.real = "a > b ? a : b", .floating = KILN_EXTREME_TEXT("max", ">", "!")}};
    template <class T>
    static T host(T a, T b) {
        if constexpr (std::floating_point<T>) {
            if (a == b) return std::signbit(a) ? b : a;
            if (std::isnan(a)) return a;
        }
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
        if constexpr (std::floating_point<T>) {
            if (a == b) return std::signbit(a) ? a : b;
            if (std::isnan(a)) return a;
        }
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
    static auto host(bool a, auto b, auto c) { return a ? b : c; }
};

} // namespace kiln::detail::ops

namespace kiln {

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

template <operand A, operand_beside<A> B>
auto maximum(const A& a, const B& b) {
    return detail::apply<detail::ops::maximum>(a, b);
}

template <operand A, operand_beside<A> B>
auto minimum(const A& a, const B& b) {
    return detail::apply<detail::ops::minimum>(a, b);
}

template <operand A, operand_beside<A> B>
auto fmax(const A& a, const B& b) {
    return detail::apply<detail::ops::fmax>(a, b);
}

template <operand A, operand_beside<A> B>
auto fmin(const A& a, const B& b) {
    return detail::apply<detail::ops::fmin>(a, b);
}

} // namespace kiln
