#pragma once

#include <kiln/ops/complex_helpers.hpp>
#include <kiln/ops/definition.hpp>
#include <kiln/ops/operand.hpp>
#include <kiln/ops/real_pow.hpp>

// Integers wrap, and no integer operation traps.

namespace kiln::detail::ops {

struct add {
    static constexpr definition is{"add",
                                   type_rule::promoted,
                                   cost{1},
                                   {.boolean = "a || b",
                                    .integer = "($U)a + ($U)b",
                                    .floating = "a + b",
                                    .complex = "{a.re + b.re, a.im + b.im}"},
                                   operation_kind::addition};
    template <class T>
    static T host(T a, T b) {
        if constexpr (std::integral<T>)
            return static_cast<T>(wrapping(a) + wrapping(b));
        else
            return a + b;
    }
};

struct subtract {
    static constexpr definition is{
        "subtract",
        type_rule::promoted,
        cost{1},
        {.integer = "($U)a - ($U)b", .floating = "a - b", .complex = "{a.re - b.re, a.im - b.im}"},
        operation_kind::subtraction};
    template <class T>
    static T host(T a, T b) {
        if constexpr (std::integral<T>)
            return static_cast<T>(wrapping(a) - wrapping(b));
        else
            return a - b;
    }
};

struct multiply {
    static constexpr definition is{"multiply",
                                   type_rule::promoted,
                                   cost{1},
                                   {.boolean = "a && b",
                                    .integer = "($U)a * ($U)b",
                                    .floating = "a * b",
                                    .complex = {"complex_multiply(a, b)", helpers::complex_multiply}},
                                   operation_kind::multiplication};
    template <class T>
    static T host(T a, T b) {
        if constexpr (std::same_as<T, bool>) {
            return a && b;
        } else if constexpr (std::integral<T>) {
            return static_cast<T>(wrapping(a) * wrapping(b));
        } else if constexpr (complex_number<T>) {
            // std::complex would turn some NaN results back into infinities, which NumPy does not.
            return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
        } else {
            return a * b;
        }
    }
};

struct divide {
    static constexpr definition is{
        "divide",
        type_rule::quotient,
        cost{10},
        {.floating = "a / b", .complex = {"complex_divide(a, b)", helpers::complex_divide}},
        operation_kind::division};
    static auto host(std::floating_point auto a, std::floating_point auto b) { return a / b; }
    template <class T>
    static std::complex<T> host(std::complex<T> a, std::complex<T> b) {
        if (b == T{}) return {a.real() / std::abs(b.real()), a.imag() / std::abs(b.real())};
        if (std::abs(b.real()) >= std::abs(b.imag())) {
            const T ratio = b.imag() / b.real();
            const T scale = 1 / (b.real() + b.imag() * ratio);
            return {(a.real() + a.imag() * ratio) * scale, (a.imag() - a.real() * ratio) * scale};
        }
        const T ratio = b.real() / b.imag();
        const T scale = 1 / (b.imag() + b.real() * ratio);
        return {(a.real() * ratio + a.imag()) * scale, (a.imag() * ratio - a.real()) * scale};
    }
};

struct negative {
    static constexpr definition is{"negative",
                                   type_rule::promoted,
                                   cost{1},
                                   {.integer = "0 - ($U)a", .floating = "-a", .complex = "{-a.re, -a.im}"}};
    template <class T>
    static T host(T a) {
        if constexpr (std::integral<T>)
            return static_cast<T>(0 - wrapping(a));
        else
            return -a;
    }
};

struct positive {
    static constexpr definition is{
        "positive", type_rule::promoted, cost{1}, {.integer = "a", .floating = "a", .complex = "a"}};
    static auto host(auto a) { return a; }
};

struct square {
    static constexpr definition is{"square",
                                   type_rule::numeric,
                                   cost{1},
                                   {.integer = "($U)a * ($U)a",
                                    .floating = "a * a",
                                    .complex = {"complex_multiply(a, a)", helpers::complex_multiply}},
                                   operation_kind::square};
    static auto host(auto a) { return multiply::host(a, a); }
};

struct reciprocal {
    static constexpr definition is{"reciprocal",
                                   type_rule::numeric,
                                   cost{10},
                                   {.integer = "a == 1 || a == -1 ? a : 0",
                                    .unsigned_integer = "a == 1",
                                    .floating = "1 / a",
                                    .complex = {"complex_divide($T{1, 0}, a)", helpers::complex_divide}}};
    template <class T>
    static T host(T a) {
        if constexpr (std::integral<T>)
            return a == 1 || std::cmp_equal(a, -1) ? a : T{};
        else
            return divide::host(T{1}, a);
    }
};

struct abs {
    static constexpr definition is{"abs",
                                   type_rule::promoted,
                                   cost{1},
                                   {.boolean = "a",
                                    .integer = "a < 0 ? 0 - ($U)a : a",
                                    .unsigned_integer = "a",
                                    .floating = "fabs(a)",
                                    .complex = {"modulus(a.re, a.im)", helpers::modulus}}};
    template <class T>
    static auto host(T a) {
        if constexpr (std::is_unsigned_v<T>)
            return a;
        else if constexpr (std::integral<T>)
            return a < 0 ? negative::host(a) : a;
        else
            return std::abs(a);
    }
};

struct sign {
    static constexpr definition is{"sign",
                                   type_rule::promoted,
                                   cost{7},
                                   {.integer = "(a > 0) - (a < 0)",
                                    .unsigned_integer = "a > 0",
                                    .floating = "a != a ? a : (a > 0) - (a < 0)",
                                    .complex = R"(
if (isinf(a.re) && !isinf(a.im)) return {a.re > 0 ? 1.f : -1.f, 0};
if (isinf(a.im) && !isinf(a.re)) return {0, a.im > 0 ? 1.f : -1.f};
if (a.re == 0 && a.im == 0) return {0, 0};
const auto largest = fmax(fabs(a.re), fabs(a.im)), size = hypot(a.re / largest, a.im / largest);
return {a.re / largest / size, a.im / largest / size};
)"}};
    template <class T>
    static T host(T a) {
        if constexpr (complex_number<T>) {
            if (std::isinf(a.real()) && !std::isinf(a.imag())) return {host(a.real()), 0};
            if (std::isinf(a.imag()) && !std::isinf(a.real())) return {0, host(a.imag())};
            if (a == T{}) return {};
            const T scaled = a / std::fmax(std::abs(a.real()), std::abs(a.imag()));
            return scaled / std::abs(scaled);
        } else {
            return a > 0 ? T{1} : a == 0 ? T{} : std::isnan(a) ? a : static_cast<T>(-1);
        }
    }
};

struct fma {
    static constexpr definition is{
        "fma", type_rule::numeric, cost{1}, {.integer = "($U)a * ($U)b + ($U)c", .floating = "fma(a, b, c)"}};
    template <class T>
    static T host(T a, T b, T c) {
        if constexpr (std::integral<T>)
            return add::host(multiply::host(a, b), c);
        else
            return std::fma(a, b, c);
    }
};

struct fmod {
    static constexpr definition is{"fmod",
                                   type_rule::numeric,
                                   cost{26},
                                   {.integer = "b == 0 || b == -1 ? 0 : a % b",
                                    .unsigned_integer = "b == 0 ? 0 : a % b",
                                    .floating = "fmod(a, b)"}};
    template <class T>
    static T host(T a, T b) {
        if constexpr (std::integral<T>)
            return b == 0 || std::cmp_equal(b, -1) ? T{} : static_cast<T>(a % b);
        else
            return std::fmod(a, b);
    }
};

/// Whether division that rounds to zero has rounded up, leaving this rest.
template <class T>
constexpr bool has_rounded_up(T rest, T divisor) {
    if constexpr (std::is_unsigned_v<T>)
        return false;
    else
        return rest != 0 && (rest < 0) != (divisor < 0);
}

struct remainder {
    static constexpr definition is{"remainder",
                                   type_rule::numeric,
                                   cost{32},
                                   {.integer = R"(
const $T rest = b == 0 || b == -1 ? 0 : a % b;
return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
)",
                                    .unsigned_integer = "b == 0 ? 0 : a % b",
                                    .floating = R"(
const $T rest = fmod(a, b);
return rest == 0 ? copysign(rest, b) : (rest < 0) != (b < 0) ? rest + b : rest;
)"}};
    template <class T>
    static T host(T a, T b) {
        const T rest = fmod::host(a, b);
        if constexpr (std::floating_point<T>) {
            if (rest == 0) return std::copysign(rest, b);
        }
        return has_rounded_up(rest, b) ? add::host(rest, b) : rest;
    }
};

struct floor_divide {
    static constexpr definition is{"floor_divide",
                                   type_rule::numeric,
                                   cost{53},
                                   {.integer = R"(
// With no branch, points that have one divisor share its reciprocal. A negative quotient is ~(~n / size).
const $U sign = b < 0 ? ~($U)0 : 0, size = b < 0 ? 0 - ($U)b : b | (b == 0), n = ($U)a * (sign | 1);
const $U flip = 0 - ((n & ~(a & sign)) >> (8 * sizeof n - 1)), whole = n ^ flip;
$U quotient = sizeof n > 4 ? whole / size : __umulhi(whole, ~0u / size);
if (sizeof n == 4 && whole - quotient * size >= size) ++quotient;
return (quotient ^ flip) & (b == 0 ? 0 : ~($U)0);
)",
                                    .unsigned_integer = "b == 0 ? 0 : a / b",
                                    .floating = R"(
if (b == 0) return a / b;
const $T rest = fmod(a, b);
const $T quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
if (quotient == 0) return copysign(quotient, a / b);
const $T whole = floor(quotient);
return quotient - whole > 0.5f ? whole + 1 : whole;
)"}};
    template <class T>
    static T host(T a, T b) {
        const T rest = fmod::host(a, b);
        const T excess = has_rounded_up(rest, b) ? 1 : 0;
        if constexpr (std::integral<T>) {
            if (b == 0) return 0;
            return std::cmp_equal(b, -1) ? negative::host(a) : static_cast<T>(a / b - excess);
        } else {
            if (b == 0) return a / b;
            // floor(a / b) would be wrong when the division rounds up to a whole number.
            const T quotient = (a - rest) / b - excess;
            if (quotient == 0) return std::copysign(quotient, a / b);
            const T whole = std::floor(quotient);
            return quotient - whole > T{0.5} ? whole + 1 : whole;
        }
    }
};

struct pow {
    static constexpr definition is{"pow",
                                   type_rule::numeric,
                                   cost{30},
                                   {.integer = R"(
if (b < 0 && a != 1 && a != -1) return 0;
$U power = 1;
for ($U base = a, remaining = b < 0 ? b & 1 : b; remaining != 0; remaining /= 2, base *= base) {
    if (remaining % 2 == 1) power *= base;
}
return power;
)",
                                    .floating = {"real_pow(a, b)", helpers::real_pow},
                                    .complex = {"complex_pow(a, b)", helpers::complex_pow}}};

    template <std::integral T>
    static T host(T a, T b) {
        if (std::cmp_less(b, 0)) return (b & 1) != 0 ? reciprocal::host(a) : abs::host(reciprocal::host(a));
        return b == 0 ? T{1} : by_squaring(a, static_cast<std::uint64_t>(wrapping(b)));
    }
    template <std::floating_point T>
    static T host(T a, T b) {
        return real_pow(a, b);
    }
    template <class T>
    static std::complex<T> host(std::complex<T> a, std::complex<T> b) {
        constexpr T nan = std::numeric_limits<T>::quiet_NaN();
        if (b == T{}) return 1;
        if (a == T{}) return b.real() > 0 ? std::complex<T>{} : std::complex<T>{nan, nan};
        if (b.imag() != 0 || b.real() != std::trunc(b.real()) || std::abs(b.real()) >= 100) {
            using wide = std::complex<double>;
            return std::complex<T>{std::exp(wide{b} * std::log(wide{a}))};
        }
        const std::complex<T> power = by_squaring(a, static_cast<std::uint64_t>(std::abs(b.real())));
        return b.real() < 0 ? reciprocal::host(power) : power;
    }

private:
    template <class T>
    static T by_squaring(T base, std::uint64_t positive_exponent) {
        for (; positive_exponent % 2 == 0; positive_exponent /= 2) base = square::host(base);
        T power = base;
        while ((positive_exponent /= 2) > 0) {
            base = square::host(base);
            if (positive_exponent % 2 == 1) power = multiply::host(power, base);
        }
        return power;
    }
};

} // namespace kiln::detail::ops

namespace kiln {

/// @{ NumPy's function of this name, as an expression. Integers wrap. @plain
auto negative(const array_like auto& x) { return detail::apply<detail::ops::negative>(x); }
auto positive(const array_like auto& x) { return detail::apply<detail::ops::positive>(x); }
auto abs(const array_like auto& x) { return detail::apply<detail::ops::abs>(x); }
auto absolute(const array_like auto& x) { return detail::apply<detail::ops::abs>(x); }
auto sign(const array_like auto& x) { return detail::apply<detail::ops::sign>(x); }
auto square(const array_like auto& x) { return detail::apply<detail::ops::square>(x); }
auto reciprocal(const array_like auto& x) { return detail::apply<detail::ops::reciprocal>(x); }
/// @}

/// @{ NumPy's function of this name, as an expression. Integers wrap, and their floor_divide or remainder by
/// 0 is 0.
/// @broadcasts @nowait
template <operand A, operand_beside<A> B>
auto add(const A& a, const B& b) {
    return detail::apply<detail::ops::add>(a, b);
}

template <operand A, operand_beside<A> B>
auto subtract(const A& a, const B& b) {
    return detail::apply<detail::ops::subtract>(a, b);
}

template <operand A, operand_beside<A> B>
auto multiply(const A& a, const B& b) {
    return detail::apply<detail::ops::multiply>(a, b);
}

template <operand A, operand_beside<A> B>
auto divide(const A& a, const B& b) {
    return detail::apply<detail::ops::divide>(a, b);
}

template <operand A, operand_beside<A> B>
auto floor_divide(const A& a, const B& b) {
    return detail::apply<detail::ops::floor_divide>(a, b);
}

template <operand A, operand_beside<A> B>
auto remainder(const A& a, const B& b) {
    return detail::apply<detail::ops::remainder>(a, b);
}

template <operand A, operand_beside<A> B>
auto mod(const A& a, const B& b) {
    return detail::apply<detail::ops::remainder>(a, b);
}

template <operand A, operand_beside<A> B>
auto fmod(const A& a, const B& b) {
    return detail::apply<detail::ops::fmod>(a, b);
}

template <operand A, operand_beside<A> B>
auto pow(const A& a, const B& b) {
    return detail::apply<detail::ops::pow>(a, b);
}

template <operand A, operand_beside<A> B>
auto power(const A& a, const B& b) {
    return detail::apply<detail::ops::pow>(a, b);
}
/// @}

/// `a * b + c` with one rounding. Nothing else is ever contracted. @broadcasts @nowait
template <operand A, operand B, operand C>
requires array_like<A> || operand_beside<B, C>
auto fma(const A& a, const B& b, const C& c) { return detail::apply<detail::ops::fma>(a, b, c); }

} // namespace kiln
