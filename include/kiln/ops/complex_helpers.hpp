#pragma once

#include <kiln/plan/operation.hpp>

// Complex functions for the device. They work in their operand's own precision, since most cards are slow at
// double, and follow C99's Annex G at zeros, infinities and NaN. The inverse functions use Kahan's formulas
// from "Branch Cuts for Complex Elementary Functions".

namespace kiln::detail::helpers {

inline constexpr device_helper complex_multiply{R"(
template <class T>
complex<T> complex_multiply(complex<T> a, complex<T> b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
)"};

inline constexpr device_helper complex_divide{R"(
// Smith's method, which never squares the divisor.
template <class T>
complex<T> complex_divide(complex<T> a, complex<T> b) {
    if (b.re == 0 && b.im == 0) return {a.re / fabs(b.re), a.im / fabs(b.re)};
    if (fabs(b.re) >= fabs(b.im)) {
        const T ratio = b.im / b.re, scale = 1 / (b.re + b.im * ratio);
        return {(a.re + a.im * ratio) * scale, (a.im - a.re * ratio) * scale};
    }
    const T ratio = b.re / b.im, scale = 1 / (b.im + b.re * ratio);
    return {(a.re * ratio + a.im) * scale, (a.im * ratio - a.re) * scale};
}
)"};

inline constexpr device_helper modulus{R"(
// hypot alone may round the largest double up to infinity.
template <class T>
T modulus(T a, T b) {
    return fabs(b) < fabs(a) * 0x1p-30f ? fabs(a) : fabs(a) < fabs(b) * 0x1p-30f ? fabs(b) : hypot(a, b);
}
)"};

inline constexpr device_helper by_precision{R"(
template <class T>
constexpr T either(double for_float, double for_double) { return sizeof(T) == 4 ? for_float : for_double; }
)"};

inline constexpr device_helper quarter_turns{R"(
template <class T>
complex<T> times_i(complex<T> z) { return {-z.im, z.re}; }
template <class T>
complex<T> over_i(complex<T> z) { return {z.im, -z.re}; }
)"};

inline constexpr device_helper complex_sqrt{R"(
template <class T>
complex<T> complex_sqrt(complex<T> z) {
    if (isinf(z.im)) return {fabs(z.im), z.im};
    if (isinf(z.re)) {
        const T small = z.im - z.im;
        if (z.re > 0) return {z.re, copysign(small, z.im)};
        return {small, copysign(z.re, z.im)};
    }
    if (z.re == 0 && z.im == 0) return {0, z.im};
    const T size = fmax(fabs(z.re), fabs(z.im));
    const T scale = size > either<T>(0x1p124, 0x1p1020) ? T(0.5) : size < either<T>(0x1p-100, 0x1p-1000) ? either<T>(0x1p26, 0x1p54) : 1;
    const T x = z.re * scale * scale, y = z.im * scale * scale;
    const T large = sqrt((fabs(x) + hypot(x, y)) / 2) / scale;
    if (z.re >= 0) return {large, z.im / (2 * large)};
    return {fabs(z.im) / (2 * large), copysign(large, z.im)};
}
)",
                                            {&by_precision}};

inline constexpr device_helper times_exp{R"(
// factor * scale * exp(x), which may be finite although exp(x) is not.
template <class T>
T times_exp(T factor, T x, T scale = 1) {
    if (!(x > either<T>(87, 700))) return factor * exp(x) * scale;
    if (x <= either<T>(174, 1400)) return factor * exp(x / 2) * scale * exp(x / 2);
    const T root = exp(x / 4);
    return factor * root * scale * root * root * root;
}
)",
                                         {&by_precision}};

inline constexpr device_helper complex_exp{R"(
template <class T>
complex<T> complex_exp(complex<T> z) {
    if (z.im == 0) return {exp(z.re), z.im};
    if (isinf(z.re) && !isfinite(z.im)) {
        if (z.re < 0) return {0, 0};
        return {z.re, z.im - z.im};
    }
    return {times_exp(cos(z.im), z.re), times_exp(sin(z.im), z.re)};
}
)",
                                           {&times_exp}};

inline constexpr device_helper complex_exp2{R"(
// In float, the products with ln 2 keep what they lose to rounding, which would be many places of the result.
template <class T>
complex<T> complex_exp2(complex<T> z) {
    if (sizeof(T) == 8 || !(fabs(z.re) < 120 && fabs(z.im) < 1000)) return complex_exp<double>({z.re * 0.6931471805599453, z.im * 0.6931471805599453});
    const T ln2 = 0.6931471805599453, rest = -1.904654299957768e-9, angle = z.im * ln2;
    const T lost = fma(z.im, rest, fma(z.im, ln2, -angle)), sine = sin(angle), cosine = cos(angle), size = exp2(z.re);
    return {size * fma(-lost, sine, cosine), z.im == 0 ? z.im : size * fma(lost, cosine, sine)};
}
)",
                                            {&complex_exp}};

inline constexpr device_helper log_of_abs{R"(
template <class T>
T log_of_abs(complex<T> z) {
    const T large = fmax(fabs(z.re), fabs(z.im)), small = fmin(fabs(z.re), fabs(z.im));
    const T ln2 = 0.6931471805599453;
    if (large > either<T>(0x1p126, 0x1p1022)) return log(hypot(z.re / 2, z.im / 2)) + ln2;
    if (large < either<T>(0x1p-100, 0x1p-1000)) return log(hypot(z.re * T(0x1p54), z.im * T(0x1p54))) - 54 * ln2;
    const T size = hypot(z.re, z.im);
    return size > T(0.7) && size < T(1.5) ? log1p(fma(large - 1, large + 1, small * small)) / 2 : log(size);
}
)",
                                          {&by_precision}};

inline constexpr device_helper complex_log{R"(
template <class T>
complex<T> complex_log(complex<T> z, T scale = 1) {
    return {log_of_abs(z) * scale, atan2(z.im, z.re) * scale};
}
)",
                                           {&log_of_abs}};

inline constexpr device_helper complex_pow{R"(
// C's product, in which an infinite factor gives an infinite result even beside a NaN part.
template <class T>
complex<T> multiply_keeping_infinity(complex<T> a, complex<T> b) {
    const auto is_infinite = [](complex<T> z) { return isinf(z.re) || isinf(z.im); };
    const auto direction = [&](complex<T> z) -> complex<T> {
        if (is_infinite(z)) return {copysign(T(isinf(z.re) != 0), z.re), copysign(T(isinf(z.im) != 0), z.im)};
        return {isnan(z.re) ? 0 : z.re, isnan(z.im) ? 0 : z.im};
    };
    const complex<T> plain = complex_multiply(a, b);
    if (!isnan(plain.re) || !isnan(plain.im) || !(is_infinite(a) || is_infinite(b))) return plain;
    const complex<T> unit = complex_multiply(direction(a), direction(b));
    return {unit.re * __uint_as_float(0x7f800000), unit.im * __uint_as_float(0x7f800000)};
}

template <class T>
complex<T> complex_pow(complex<T> a, complex<T> b) {
    if (b.re == 0 && b.im == 0) return {1, 0};
    if (a.re == 0 && a.im == 0) {
        const T value = b.re > 0 ? 0 : __uint_as_float(0x7fc00000);
        return {value, value};
    }
    if (b.im != 0 || b.re != trunc(b.re) || fabs(b.re) >= 100) {
        // The exponential magnifies this product's error, so a large one needs double.
        const complex<T> product = multiply_keeping_infinity(b, complex_log(a));
        if (sizeof(T) == 8 || fabs(product.re) + fabs(product.im) < 4) return complex_exp(product);
        return complex_exp(multiply_keeping_infinity<double>(b, complex_log<double>(a)));
    }
    int remaining = fabs(b.re);
    for (; remaining % 2 == 0; remaining /= 2) a = complex_multiply(a, a);
    complex<T> power = a;
    while ((remaining /= 2) > 0) {
        a = complex_multiply(a, a);
        if (remaining % 2 == 1) power = complex_multiply(power, a);
    }
    return b.re < 0 ? complex_divide<T>({1, 0}, power) : power;
}
)",
                                           {&complex_multiply, &complex_divide, &complex_exp, &complex_log}};

inline constexpr device_helper complex_sinh_cosh{R"(
template <class T>
T times_cosh(T factor, T x) {
    return fabs(x) > either<T>(87, 700) ? times_exp(factor, fabs(x), T(0.5)) : factor * cosh(x);
}
template <class T>
T times_sinh(T factor, T x) {
    return fabs(x) > either<T>(87, 700) ? times_cosh(x < 0 ? -factor : factor, x) : factor * sinh(x);
}

template <class T>
complex<T> complex_sinh(complex<T> z) {
    if (z.im == 0) return {sinh(z.re), z.im};
    if (!isfinite(z.im) && (z.re == 0 || isinf(z.re))) return {z.re, z.im - z.im};
    return {times_sinh(cos(z.im), z.re), times_cosh(sin(z.im), z.re)};
}

template <class T>
complex<T> complex_cosh(complex<T> z) {
    if (z.im == 0) return {cosh(z.re), z.im * copysign(T(1), z.re)};
    if (!isfinite(z.im) && z.re == 0) return {z.im - z.im, 0};
    if (!isfinite(z.im) && isinf(z.re)) return {fabs(z.re), z.im - z.im};
    return {times_cosh(cos(z.im), z.re), times_sinh(sin(z.im), z.re)};
}
)",
                                                 {&times_exp, &quarter_turns}};

inline constexpr device_helper complex_tanh{R"(
template <class T>
complex<T> complex_tanh(complex<T> z) {
    if (z.im == 0) return {tanh(z.re), z.im};
    if (!isfinite(z.im) && z.re == 0) return {z.re, z.im - z.im};
    if (!isfinite(z.im) && isinf(z.re)) return {copysign(T(1), z.re), 0};
    const T sine = sin(z.im), cosine = cos(z.im);
    if (fabs(z.re) > 20 && isfinite(z.im)) return {copysign(T(1), z.re), 4 * sine * cosine * exp(-2 * fabs(z.re))};
    const T growth = sinh(z.re), divisor = growth * growth + cosine * cosine;
    return {growth * cosh(z.re) / divisor, sine * cosine / divisor};
}
)",
                                            {&quarter_turns}};

inline constexpr device_helper complex_asin_acos{R"(
// Beyond this size, 1 is lost beside z * z.
template <class T>
bool is_huge(complex<T> z) { return fabs(z.re) > T(0x1p28) || fabs(z.im) > T(0x1p28); }

template <class T>
complex<T> complex_asin(complex<T> z) {
    if (is_huge(z)) return {atan2(z.re, fabs(z.im)), copysign(log_of_abs(z) + T(0.6931471805599453), z.im)};
    if (z.re == 0) return {z.re, asinh(z.im)};
    const complex<T> below = complex_sqrt<T>({1 - z.re, -z.im}), above = complex_sqrt<T>({1 + z.re, z.im});
    return {atan2(z.re, below.re * above.re - below.im * above.im), asinh(below.re * above.im - below.im * above.re)};
}

template <class T>
complex<T> complex_acos(complex<T> z) {
    if (is_huge(z)) return {atan2(fabs(z.im), z.re), -copysign(log_of_abs(z) + T(0.6931471805599453), z.im)};
    if (z.re == 0) return {T(1.5707963267948966), -asinh(z.im)};
    const complex<T> below = complex_sqrt<T>({1 - z.re, -z.im}), above = complex_sqrt<T>({1 + z.re, z.im});
    return {2 * atan2(below.re, above.re), asinh(above.re * below.im - above.im * below.re)};
}

template <class T>
complex<T> complex_acosh(complex<T> z) {
    const complex<T> angle = complex_acos(z);
    return {fabs(angle.im), copysign(angle.re, z.im)};
}
)",
                                                 {&complex_sqrt, &log_of_abs, &quarter_turns}};

inline constexpr device_helper complex_atanh{R"(
template <class T>
complex<T> complex_atanh(complex<T> z) {
    const T x = fabs(z.re), y = fabs(z.im), quarter_turn = isnan(y) ? y : T(1.5707963267948966);
    complex<T> w;
    if (isinf(x) || isinf(y)) {
        w = {0, quarter_turn};
    } else if (x == 0) {
        w = {0, atan(y)};
    } else if (x > either<T>(0x1p60, 0x1p500) || y > either<T>(0x1p60, 0x1p500)) {
        const T size = hypot(x / 2, y / 2);
        w = {x / 4 / size / size, isnan(x) ? x : quarter_turn};
    } else if (x == 1 && y < either<T>(0x1p-60, 0x1p-500)) {
        w = {(T(0.6931471805599453) - log(y)) / 2, y == 0 ? 0 : quarter_turn / 2};
    } else {
        w = {log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
    }
    return {copysign(w.re, z.re), copysign(w.im, z.im)};
}
)",
                                             {&quarter_turns, &by_precision}};

} // namespace kiln::detail::helpers
