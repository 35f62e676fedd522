#pragma once

#include <kiln/ops/definition.hpp>
#include <kiln/ops/operand.hpp>
#include <kiln/ops/saturating.hpp>

namespace kiln::detail::ops {

struct erf {
    static constexpr definition is{
        "erf", type_rule::inexact, cost{23}, {.floating = {"saturating_erf(a)", helpers::saturating_erf}}};
    static auto host(auto a) { return std::erf(a); }
};

struct erfc {
    static constexpr definition is{"erfc", type_rule::inexact, cost{46}, {.floating = "erfc(a)"}};
    static auto host(auto a) { return std::erfc(a); }
};

struct tgamma {
    static constexpr definition is{"tgamma", type_rule::inexact, cost{89}, {.floating = "tgamma(a)"}};
    static auto host(auto a) { return std::tgamma(a); }
};

struct lgamma {
    static constexpr definition is{"lgamma", type_rule::inexact, cost{77}, {.floating = "lgamma(a)"}};
    template <class T>
    static T host(T a) {
        // std::lgamma writes the sign to a global, which is a race between threads.
        int sign = 0;
        return static_cast<T>(::lgamma_r(static_cast<double>(a), &sign));
    }
};

} // namespace kiln::detail::ops

namespace kiln {

/// @{ C's function of this name, as an expression. Integers give a floating type. @plain
auto erf(const array_like auto& x) { return detail::apply<detail::ops::erf>(x); }
auto erfc(const array_like auto& x) { return detail::apply<detail::ops::erfc>(x); }
auto lgamma(const array_like auto& x) { return detail::apply<detail::ops::lgamma>(x); }
auto tgamma(const array_like auto& x) { return detail::apply<detail::ops::tgamma>(x); }
/// @}

} // namespace kiln
