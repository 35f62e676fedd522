#pragma once

#include <kiln/ops/complex_helpers.hpp>
#include <kiln/ops/definition.hpp>
#include <kiln/ops/operand.hpp>

namespace kiln::detail::ops {

struct sqrt {
    static constexpr definition is{
        "sqrt",
        type_rule::inexact,
        cost{10},
        {.floating = "sqrt(a)", .complex = {"complex_sqrt(a)", helpers::complex_sqrt}}};
    static auto host(auto a) { return std::sqrt(a); }
};

struct rsqrt {
    static constexpr definition is{"rsqrt", type_rule::inexact, cost{4}, {.floating = "rsqrt(a)"}};
    static auto host(auto a) { return 1 / std::sqrt(a); }
};

struct cbrt {
    static constexpr definition is{"cbrt", type_rule::inexact, cost{16}, {.floating = "cbrt(a)"}};
    static auto host(auto a) { return std::cbrt(a); }
};

struct hypot {
    static constexpr definition is{
        "hypot", type_rule::inexact, cost{35}, {.floating = {"modulus(a, b)", helpers::modulus}}};
    static auto host(auto a, auto b) { return std::hypot(a, b); }
};

struct exp {
    static constexpr definition is{
        "exp",
        type_rule::inexact,
        cost{9},
        {.floating = "exp(a)", .complex = {"complex_exp(a)", helpers::complex_exp}}};
    static auto host(auto a) { return std::exp(a); }
    static auto host(std::floating_point auto a) { return vector_math::exp(a); }
};

struct exp2 {
    static constexpr definition is{
        "exp2",
        type_rule::inexact,
        cost{4},
        {.floating = "exp2(a)", .complex = {"complex_exp2(a)", helpers::complex_exp2}}};
    template <class T>
    static T host(T a) {
        if constexpr (complex_number<T>)
            return T{std::exp(std::complex<double>{a} * 0.6931471805599453)};
        else
            return std::exp2(a);
    }
};

struct expm1 {
    static constexpr definition is{
        "expm1", type_rule::inexact, cost{28}, {.floating = "expm1(a)", .complex = R"(
const auto half_sine = sin(a.im / 2);
return {expm1(a.re) * cos(a.im) - 2 * half_sine * half_sine, exp(a.re) * sin(a.im)};
)"}};
    template <class T>
    static T host(T a) {
        if constexpr (complex_number<T>) {
            const auto half_sine = std::sin(a.imag() / 2);
            return {std::expm1(a.real()) * std::cos(a.imag()) - 2 * half_sine * half_sine,
                    std::exp(a.real()) * std::sin(a.imag())};
        } else {
            return std::expm1(a);
        }
    }
};

struct log {
    static constexpr definition is{
        "log",
        type_rule::inexact,
        cost{25},
        {.floating = "log(a)", .complex = {"complex_log(a)", helpers::complex_log}}};
    static auto host(auto a) { return std::log(a); }
};

struct log2 {
    static constexpr definition is{
        "log2",
        type_rule::inexact,
        cost{27},
        {.floating = "log2(a)",
         .complex = {"complex_log(a, decltype(a.re)(1.4426950408889634))", helpers::complex_log}}};
    template <class T>
    static T host(T a) {
        if constexpr (complex_number<T>)
            return T{std::log(std::complex<double>{a}) * 1.4426950408889634};
        else
            return std::log2(a);
    }
};

struct log10 {
    static constexpr definition is{
        "log10",
        type_rule::inexact,
        cost{26},
        {.floating = "log10(a)",
         .complex = {"complex_log(a, decltype(a.re)(0.4342944819032518))", helpers::complex_log}}};
    static auto host(auto a) { return std::log10(a); }
};

struct log1p {
    static constexpr definition is{
        "log1p",
        type_rule::inexact,
        cost{25},
        {.floating = "log1p(a)",
         .complex = {"{log(modulus(a.re + 1, a.im)), atan2(a.im, a.re + 1)}", helpers::modulus}}};
    template <class T>
    static T host(T a) {
        if constexpr (complex_number<T>)
            return {std::log(std::abs(a + typename T::value_type{1})), std::atan2(a.imag(), a.real() + 1)};
        else
            return std::log1p(a);
    }
};

struct logaddexp {
    static constexpr definition is{
        "logaddexp",
        type_rule::inexact,
        cost{45},
        {.floating = "a == b ? a + ($T)0.6931471805599453 : (a > b ? a : b) + log1p(exp(-fabs(a - b)))"}};
    template <class T>
    static T host(T a, T b) {
        if (a == b) return a + static_cast<T>(0.6931471805599453);
        return (a > b ? a : b) + std::log1p(std::exp(-std::abs(a - b)));
    }
};

} // namespace kiln::detail::ops

namespace kiln {

/// @{ CUDA's function of this name, as an expression. Integers give a floating type. @plain
auto sqrt(const array_like auto& x) { return detail::apply<detail::ops::sqrt>(x); }
auto rsqrt(const array_like auto& x) { return detail::apply<detail::ops::rsqrt>(x); }
auto cbrt(const array_like auto& x) { return detail::apply<detail::ops::cbrt>(x); }
auto exp(const array_like auto& x) { return detail::apply<detail::ops::exp>(x); }
auto exp2(const array_like auto& x) { return detail::apply<detail::ops::exp2>(x); }
auto expm1(const array_like auto& x) { return detail::apply<detail::ops::expm1>(x); }
auto log(const array_like auto& x) { return detail::apply<detail::ops::log>(x); }
auto log2(const array_like auto& x) { return detail::apply<detail::ops::log2>(x); }
auto log10(const array_like auto& x) { return detail::apply<detail::ops::log10>(x); }
auto log1p(const array_like auto& x) { return detail::apply<detail::ops::log1p>(x); }
/// @}

/// @{ NumPy's function of this name, as an expression. @broadcasts @nowait
template <operand A, operand_beside<A> B>
auto hypot(const A& a, const B& b) {
    return detail::apply<detail::ops::hypot>(a, b);
}

template <operand A, operand_beside<A> B>
auto logaddexp(const A& a, const B& b) {
    return detail::apply<detail::ops::logaddexp>(a, b);
}
/// @}

} // namespace kiln
