#pragma once

#include <kiln/ops/definition.hpp>
#include <kiln/ops/operand.hpp>

namespace kiln::detail::ops {

struct floor {
    static constexpr definition is{
        "floor", type_rule::promoted, cost{1}, {.real = "a", .floating = "floor(a)"}};
    template <class T>
    static T host(T a) {
        if constexpr (std::integral<T>)
            return a;
        else
            return std::floor(a);
    }
};

struct ceil {
    static constexpr definition is{
        "ceil", type_rule::promoted, cost{1}, {.real = "a", .floating = "ceil(a)"}};
    template <class T>
    static T host(T a) {
        if constexpr (std::integral<T>)
            return a;
        else
            return std::ceil(a);
    }
};

struct trunc {
    static constexpr definition is{
        "trunc", type_rule::promoted, cost{1}, {.real = "a", .floating = "trunc(a)"}};
    template <class T>
    static T host(T a) {
        if constexpr (std::integral<T>)
            return a;
        else
            return std::trunc(a);
    }
};

/// Halves go to the even neighbour.
struct round {
    static constexpr definition is{
        "round",
        type_rule::promoted,
        cost{1},
        {.real = "a", .floating = "rint(a)", .complex = "{rint(a.re), rint(a.im)}"}};
    template <class T>
    static T host(T a) {
        if constexpr (complex_number<T>)
            return {host(a.real()), host(a.imag())};
        else if constexpr (std::integral<T>)
            return a;
        else
            return std::rint(a);
    }
};

struct fraction {
    static constexpr definition is{"fraction",
                                   type_rule::inexact,
                                   cost{5},
                                   {.floating = "copysign(isinf(a) ? ($T)0 : a - trunc(a), a)"}};
    template <class T>
    static T host(T a) {
        T whole{};
        return std::modf(a, &whole);
    }
};

} // namespace kiln::detail::ops

namespace kiln {

/// @{ An expression of whole numbers, in the operand's type. `round` takes halves to the even neighbour.
/// @plain
auto floor(const array_like auto& x) { return detail::apply<detail::ops::floor>(x); }
auto ceil(const array_like auto& x) { return detail::apply<detail::ops::ceil>(x); }
auto trunc(const array_like auto& x) { return detail::apply<detail::ops::trunc>(x); }
auto round(const array_like auto& x) { return detail::apply<detail::ops::round>(x); }
/// @}

} // namespace kiln
