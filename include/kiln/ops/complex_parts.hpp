#pragma once

#include <kiln/ops/definition.hpp>
#include <kiln/ops/operand.hpp>

namespace kiln::detail::ops {

struct real {
    static constexpr definition is{"real", type_rule::promoted, cost{1}, {.real = "a", .complex = "a.re"}};
    template <class T>
    static auto host(T a) {
        if constexpr (complex_number<T>)
            return a.real();
        else
            return a;
    }
};

struct imag {
    static constexpr definition is{"imag", type_rule::promoted, cost{1}, {.real = "0", .complex = "a.im"}};
    template <class T>
    static auto host(T a) {
        if constexpr (complex_number<T>)
            return a.imag();
        else
            return T{};
    }
};

/// Of the operands' real parts. `a + b * i` would spread an infinity as NaN, and lose the sign of a zero.
struct from_parts {
    static constexpr definition is{"from_parts", type_rule::promoted, cost{1}, {.complex = "{a.re, b.re}"}};
    template <class T>
    static T host(T a, T b) {
        return {a.real(), b.real()};
    }
};

struct conj {
    static constexpr definition is{
        "conj", type_rule::numeric, cost{1}, {.real = "a", .complex = "{a.re, -a.im}"}};
    template <class T>
    static T host(T a) {
        if constexpr (complex_number<T>)
            return std::conj(a);
        else
            return a;
    }
};

struct angle {
    static constexpr definition is{"angle",
                                   type_rule::inexact,
                                   cost{69},
                                   {.floating = "atan2(($T)0, a)", .complex = "atan2(a.im, a.re)"}};
    static auto host(auto a) { return std::atan2(std::imag(a), std::real(a)); }
};

} // namespace kiln::detail::ops

namespace kiln {

/// @{ NumPy's function of this name, as an expression. It takes real numbers too. @plain
auto real(const array_like auto& x) { return detail::apply<detail::ops::real>(x); }
auto imag(const array_like auto& x) { return detail::apply<detail::ops::imag>(x); }
auto conj(const array_like auto& x) { return detail::apply<detail::ops::conj>(x); }
auto conjugate(const array_like auto& x) { return detail::apply<detail::ops::conj>(x); }
auto angle(const array_like auto& x) { return detail::apply<detail::ops::angle>(x); }
/// @}

} // namespace kiln
