#pragma once

#include <kiln/ops/definition.hpp>
#include <kiln/ops/operand.hpp>

namespace kiln::detail::ops {

struct isnan {
    static constexpr definition is{
        "isnan",
        type_rule::promoted,
        cost{1},
        {.real = "false", .floating = "isnan(a)", .complex = "isnan(a.re) || isnan(a.im)"}};
    template <class T>
    static bool host(T a) {
        if constexpr (complex_number<T>)
            return host(a.real()) || host(a.imag());
        else
            return std::isnan(a);
    }
};

struct isinf {
    static constexpr definition is{
        "isinf",
        type_rule::promoted,
        cost{3},
        {.real = "false", .floating = "isinf(a)", .complex = "isinf(a.re) || isinf(a.im)"}};
    template <class T>
    static bool host(T a) {
        if constexpr (complex_number<T>)
            return host(a.real()) || host(a.imag());
        else
            return std::isinf(a);
    }
};

struct isfinite {
    static constexpr definition is{
        "isfinite",
        type_rule::promoted,
        cost{1},
        {.real = "true", .floating = "isfinite(a)", .complex = "isfinite(a.re) && isfinite(a.im)"}};
    template <class T>
    static bool host(T a) {
        if constexpr (complex_number<T>)
            return host(a.real()) && host(a.imag());
        else
            return std::isfinite(a);
    }
};

struct signbit {
    static constexpr definition is{
        "signbit", type_rule::inexact, cost{1}, {.floating = "copysign(($T)1, a) < 0"}};
    static bool host(auto a) { return std::signbit(a); }
};

struct copysign {
    static constexpr definition is{"copysign", type_rule::inexact, cost{1}, {.floating = "copysign(a, b)"}};
    static auto host(auto a, auto b) { return std::copysign(a, b); }
};

struct nextafter {
    static constexpr definition is{
        "nextafter", type_rule::inexact, cost{29}, {.floating = "a == b ? b : nextafter(a, b)"}};
    static auto host(auto a, auto b) { return std::nextafter(a, b); }
};

/// For half and bfloat16, whose neighbours are not float's.
struct narrow_nextafter {
    static constexpr definition is{"nextafter", type_rule::inexact, cost{29}, {.floating = R"(
if (a != a || a == b) return a != a ? a : b;
if (b != b) return b;
a.bits = a == 0 ? (b.bits & 0x8000) | 1 : (a < b) == (a > 0) ? a.bits + 1 : a.bits - 1;
return a;
)"}};
    template <class T>
    static T host(T a, T b) {
        if (std::isnan(static_cast<float>(a))) return a;
        if (std::isnan(static_cast<float>(b)) || a == b) return b;
        const int bits = a == 0 ? (b.bits() & 0x8000) | 1 : a.bits() + ((a < b) == (a > 0) ? 1 : -1);
        return T::from_bits(static_cast<std::uint16_t>(bits));
    }
};

struct ldexp {
    static constexpr definition is{"ldexp",
                                   type_rule::inexact,
                                   cost{15},
                                   {.floating = "ldexp(a, (int)(b < -4000 ? -4000 : b > 4000 ? 4000 : b))"}};
    static auto host(auto a, std::int64_t b) {
        return std::ldexp(a, static_cast<int>(std::clamp<std::int64_t>(b, -4000, 4000)));
    }
};

struct mantissa {
    static constexpr definition is{
        "mantissa", type_rule::inexact, cost{9}, {.floating = "int exponent;\nreturn frexp(a, &exponent);"}};
    static auto host(auto a) {
        int exponent = 0;
        return std::frexp(a, &exponent);
    }
};

struct exponent {
    static constexpr definition is{
        "exponent",
        type_rule::inexact,
        cost{11},
        {.floating = "int exponent;\nfrexp(a, &exponent);\nreturn isfinite(a) ? exponent : 0;"}};
    static int host(auto a) {
        int power = 0;
        static_cast<void>(std::frexp(a, &power));
        return std::isfinite(a) ? power : 0;
    }
};

} // namespace kiln::detail::ops

namespace kiln {

/// @{ NumPy's test of this name, as an expression of bool. @plain
auto isnan(const array_like auto& x) { return detail::apply<detail::ops::isnan>(x); }
auto isinf(const array_like auto& x) { return detail::apply<detail::ops::isinf>(x); }
auto isfinite(const array_like auto& x) { return detail::apply<detail::ops::isfinite>(x); }
auto signbit(const array_like auto& x) { return detail::apply<detail::ops::signbit>(x); }
/// @}

/// An expression of the magnitudes of `a` with the signs of `b`. @broadcasts @nowait
template <operand A, operand_beside<A> B>
auto copysign(const A& a, const B& b) {
    return detail::apply<detail::ops::copysign>(a, b);
}

} // namespace kiln
