#pragma once

#include <kiln/ops/complex_helpers.hpp>
#include <kiln/ops/definition.hpp>
#include <kiln/ops/operand.hpp>
#include <kiln/ops/saturating.hpp>

namespace kiln::detail::ops {

struct sin {
    static constexpr definition is{
        "sin",
        type_rule::inexact,
        cost{25},
        {.floating = "sin(a)", .complex = {"over_i(complex_sinh(times_i(a)))", helpers::complex_sinh_cosh}}};
    static auto host(auto a) { return std::sin(a); }
};

struct cos {
    static constexpr definition is{
        "cos",
        type_rule::inexact,
        cost{26},
        {.floating = "cos(a)", .complex = {"complex_cosh(times_i(a))", helpers::complex_sinh_cosh}}};
    static auto host(auto a) { return std::cos(a); }
};

struct tan {
    static constexpr definition is{
        "tan",
        type_rule::inexact,
        cost{23},
        {.floating = "tan(a)", .complex = {"over_i(complex_tanh(times_i(a)))", helpers::complex_tanh}}};
    static auto host(auto a) { return std::tan(a); }
};

struct asin {
    static constexpr definition is{
        "asin",
        type_rule::inexact,
        cost{23},
        {.floating = "asin(a)", .complex = {"complex_asin(a)", helpers::complex_asin_acos}}};
    static auto host(auto a) { return std::asin(a); }
};

struct acos {
    static constexpr definition is{
        "acos",
        type_rule::inexact,
        cost{24},
        {.floating = "acos(a)", .complex = {"complex_acos(a)", helpers::complex_asin_acos}}};
    static auto host(auto a) { return std::acos(a); }
};

struct atan {
    static constexpr definition is{
        "atan",
        type_rule::inexact,
        cost{18},
        {.floating = "atan(a)", .complex = {"over_i(complex_atanh(times_i(a)))", helpers::complex_atanh}}};
    static auto host(auto a) { return std::atan(a); }
};

struct atan2 {
    static constexpr definition is{"atan2", type_rule::inexact, cost{44}, {.floating = "atan2(a, b)"}};
    static auto host(auto a, auto b) { return std::atan2(a, b); }
};

struct sinh {
    static constexpr definition is{
        "sinh",
        type_rule::inexact,
        cost{28},
        {.floating = "sinh(a)", .complex = {"complex_sinh(a)", helpers::complex_sinh_cosh}}};
    static auto host(auto a) { return std::sinh(a); }
};

struct cosh {
    static constexpr definition is{
        "cosh",
        type_rule::inexact,
        cost{15},
        {.floating = "cosh(a)", .complex = {"complex_cosh(a)", helpers::complex_sinh_cosh}}};
    static auto host(auto a) { return std::cosh(a); }
};

struct tanh {
    static constexpr definition is{"tanh",
                                   type_rule::inexact,
                                   cost{16},
                                   {.floating = {"saturating_tanh(a)", helpers::saturating_tanh},
                                    .complex = {"complex_tanh(a)", helpers::complex_tanh}}};
    static auto host(auto a) { return std::tanh(a); }
};

struct asinh {
    static constexpr definition is{
        "asinh",
        type_rule::inexact,
        cost{37},
        {.floating = "asinh(a)",
         .complex = {"over_i(complex_asin(times_i(a)))", helpers::complex_asin_acos}}};
    static auto host(auto a) { return std::asinh(a); }
};

struct acosh {
    static constexpr definition is{
        "acosh",
        type_rule::inexact,
        cost{39},
        {.floating = "acosh(a)", .complex = {"complex_acosh(a)", helpers::complex_asin_acos}}};
    static auto host(auto a) { return std::acosh(a); }
};

struct atanh {
    static constexpr definition is{
        "atanh",
        type_rule::inexact,
        cost{33},
        {.floating = "atanh(a)", .complex = {"complex_atanh(a)", helpers::complex_atanh}}};
    static auto host(auto a) { return std::atanh(a); }
};

} // namespace kiln::detail::ops

namespace kiln {

/// @{ NumPy's function of this name, as an expression. Angles are in radians. @plain
auto sin(const array_like auto& x) { return detail::apply<detail::ops::sin>(x); }
auto cos(const array_like auto& x) { return detail::apply<detail::ops::cos>(x); }
auto tan(const array_like auto& x) { return detail::apply<detail::ops::tan>(x); }
auto asin(const array_like auto& x) { return detail::apply<detail::ops::asin>(x); }
auto acos(const array_like auto& x) { return detail::apply<detail::ops::acos>(x); }
auto atan(const array_like auto& x) { return detail::apply<detail::ops::atan>(x); }
auto sinh(const array_like auto& x) { return detail::apply<detail::ops::sinh>(x); }
auto cosh(const array_like auto& x) { return detail::apply<detail::ops::cosh>(x); }
auto tanh(const array_like auto& x) { return detail::apply<detail::ops::tanh>(x); }
auto asinh(const array_like auto& x) { return detail::apply<detail::ops::asinh>(x); }
auto acosh(const array_like auto& x) { return detail::apply<detail::ops::acosh>(x); }
auto atanh(const array_like auto& x) { return detail::apply<detail::ops::atanh>(x); }
auto arcsin(const array_like auto& x) { return detail::apply<detail::ops::asin>(x); }
auto arccos(const array_like auto& x) { return detail::apply<detail::ops::acos>(x); }
auto arctan(const array_like auto& x) { return detail::apply<detail::ops::atan>(x); }
auto arcsinh(const array_like auto& x) { return detail::apply<detail::ops::asinh>(x); }
auto arccosh(const array_like auto& x) { return detail::apply<detail::ops::acosh>(x); }
auto arctanh(const array_like auto& x) { return detail::apply<detail::ops::atanh>(x); }
/// @}

/// @{ An expression of the angle of the point (b, a), from -pi to pi. @broadcasts @nowait
template <operand A, operand_beside<A> B>
auto atan2(const A& a, const B& b) {
    return detail::apply<detail::ops::atan2>(a, b);
}

template <operand A, operand_beside<A> B>
auto arctan2(const A& a, const B& b) {
    return detail::apply<detail::ops::atan2>(a, b);
}
/// @}

} // namespace kiln
