#pragma once

#include <kiln/ops/arithmetic.hpp>
#include <kiln/ops/reduction_definition.hpp>

#include <algorithm>

// Reductions whose plain partial results could overflow or underflow although the whole does not.

namespace kiln::detail::reductions {

/// Holds a power of two apart from the rest, so that no grouping of the factors overflows or underflows on
/// the way. The exponent stops at about 2^30 on either side.
template <class T>
struct scaled_product : defaults<T> {
    static constexpr const operation* uses = &operation_for<ops::multiply, T, T>;
    static constexpr device_code device = R"(
struct state {
    $T fraction;
    int exponent;
};
static int exponent_of(float x) { return min(__float_as_int(x) >> 23 & 0xff, 253) - 127; }
static int exponent_of(double x) { return min((int)(__double_as_longlong(x) >> 52) & 0x7ff, 2045) - 1023; }
static float shifted(float x, int exponent) { return x * __int_as_float((127 - exponent) << 23); }
static double shifted(double x, int exponent) { return x * __longlong_as_double((long long)(1023 - exponent) << 52); }
template <class Real> static Real scaled(Real x, int exponent) { return ldexp(x, exponent); }
template <class Complex> static int exponent_of(Complex z) { return exponent_of(fmax(fabs(z.re), fabs(z.im))); }
template <class Complex> static Complex shifted(Complex z, int exponent) { return {shifted(z.re, exponent), shifted(z.im, exponent)}; }
template <template <class> class Complex, class Real> static Complex<Real> scaled(Complex<Real> z, int exponent) {
    return {ldexp(z.re, exponent), ldexp(z.im, exponent)};
}
static state identity() { return {{1}, 0}; }
static state lift($T x) { return {shifted(x, exponent_of(x)), exponent_of(x)}; }
// Four lifted elements, or 32 settled states of a few thousand elements, may be multiplied before they must settle.
static state combine_loosely(state a, state b) { return {$operation(a.fraction, b.fraction), a.exponent + b.exponent}; }
static state settle(state loose) {
    const state rest = lift(loose.fraction);
    return {rest.fraction, max(min(loose.exponent + rest.exponent, 0x3ffff000), -0x3ffff000)};
}
static state combine(state a, state b, bool) { return settle(combine_loosely(a, b)); }
static $R finish(state total, long long, double) { return scaled(total.fraction, total.exponent); }
)";

    struct state {
        T fraction;
        int exponent;
    };
    static T scaled(T x, int exponent) {
        if constexpr (complex_number<T>)
            return {std::ldexp(x.real(), exponent), std::ldexp(x.imag(), exponent)};
        else
            return std::ldexp(x, exponent);
    }
    static state identity() { return {T{1}, 0}; }
    static state lift(T x) {
        int exponent = 0;
        const auto fraction = std::frexp(
            complex_number<T> ? std::fmax(std::abs(std::real(x)), std::abs(std::imag(x))) : std::real(x),
            &exponent);
        return {complex_number<T> ? scaled(x, -exponent) : T{fraction}, exponent};
    }
    static state combine(state a, state b) {
        const state product = lift(ops::multiply::host(a.fraction, b.fraction));
        const std::int64_t exponent = std::int64_t{a.exponent} + b.exponent + product.exponent;
        return {product.fraction,
                static_cast<int>(std::clamp<std::int64_t>(exponent, -0x3ffff000, 0x3ffff000))};
    }
    static T finish(state total, std::int64_t, double) { return scaled(total.fraction, total.exponent); }
};

/// The root of a sum of squares of real or complex numbers. The squares are also summed scaled up and scaled
/// down, for when their plain sum underflows or overflows.
template <class T>
struct norm : defaults<T> {
    using real = decltype(std::real(T{}));

    static constexpr std::string_view name = "norm";
    static constexpr device_code device = R"(
struct state {
    $R small, ordinary, large;
};
static constexpr bool is_float = sizeof($R) == 4;
static constexpr $R least = is_float ? 0x1p-80 : 0x1p-960, growth = is_float ? 0x1p100 : 0x1p600, shrinkage = is_float ? 0x1p-88 : 0x1p-560;
static state identity() { return {}; }
static state combine(state a, state b, bool) { return {a.small + b.small, a.ordinary + b.ordinary, a.large + b.large}; }
static state lift($R x) { return {x * growth * (x * growth), x * x, x * shrinkage * (x * shrinkage)}; }
template <class Complex> static state lift(Complex z) { return combine(lift(z.re), lift(z.im), true); }
static $R finish(state sums, long long, double) {
    const bool is_small = sums.ordinary < least, is_large = isinf(sums.ordinary);
    return sqrt(is_small ? sums.small : is_large ? sums.large : sums.ordinary) * (is_small ? 1 / growth : is_large ? 1 / shrinkage : 1);
}
)";

    struct state {
        real small, ordinary, large;
    };
    static constexpr real either(double for_float, double for_double) {
        return static_cast<real>(sizeof(real) == 4 ? for_float : for_double);
    }
    static constexpr real least = either(0x1p-80, 0x1p-960), growth = either(0x1p100, 0x1p600);
    static constexpr real shrinkage = either(0x1p-88, 0x1p-560);

    static state identity() { return {}; }
    static state combine(state a, state b) {
        return {a.small + b.small, a.ordinary + b.ordinary, a.large + b.large};
    }
    /// A processor is slow to underflow, so this leaves out what could not show in the scaled-down sum.
    static state lift(real x) {
        const real shrunk = (std::abs(x) > either(0x1p25, 0x1p50) ? x : 0) * shrinkage;
        return {x * growth * (x * growth), x * x, shrunk * shrunk};
    }
    static state lift(std::complex<real> z) { return combine(lift(z.real()), lift(z.imag())); }
    static real finish(state sums, std::int64_t, double) {
        if (sums.ordinary < least) return std::sqrt(sums.small) / growth;
        return std::isinf(sums.ordinary) ? std::sqrt(sums.large) / shrinkage : std::sqrt(sums.ordinary);
    }
};

} // namespace kiln::detail::reductions
