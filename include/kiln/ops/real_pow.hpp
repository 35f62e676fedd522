#pragma once

#include <kiln/plan/operation.hpp>

#include <cmath>
#include <concepts>
#include <limits>

// Whole and half exponents from -8 to 8 are products. The choice is made at run time, so that a new exponent
// needs no new kernel, and an array of exponents gives what each gives alone.

namespace kiln::detail {
namespace helpers {

inline constexpr device_helper real_pow{R"(
template <class T>
__noinline__ T any_pow(T a, T b) { return pow(a, b); }

// The power is `high + low`, and `low` gathers the rounding errors, so that only the last step rounds.
template <class T>
__forceinline__ T real_pow(T a, T b) {
    // Before any branch, so that all points with one exponent share it.
    const int halves = fmin(fabs(2 * b), (T)16);
    const int steps = halves > 0 && halves == fabs(2 * b) ? (halves - 1) / 2 : -1;
    if (b == 2) return a * a;
    if (steps < 0) return any_pow(a, b);
    T base = a, high = a, low = 0;
    if (halves & 1) {
        base = a < 0 && isinf(a) ? -a : a + 0;
        high = sqrt(base);
        if (b == (T)0.5) return high;
        low = fma(-high, high, base) * rsqrt(base) / 2;
    }
#pragma unroll 1
    for (int left = steps; left > 0; --left) {
        const T product = high * base;
        low = fma(low, base, fma(high, base, -product));
        high = product;
    }
    // `low` means nothing beside 0 or an infinity.
    if (b > 0) return fabs(low) < fabs(high) ? high + low : high;
    constexpr T small = sizeof(T) == 4 ? 0x1p-100 : 0x1p-960;
    if (!(fabs(high) > small && fabs(high) < 1 / small)) return any_pow(a, b);
    const T inverse = 1 / high;
    return fma(fma(-low, inverse, fma(-high, inverse, (T)1)), inverse, inverse);
}
)"};

} // namespace helpers

template <std::floating_point T>
T real_pow(T a, T b) {
    if (b == 2) return a * a;
    const T halves = std::abs(2 * b);
    const bool is_ordinary = a > 0 && a < std::numeric_limits<T>::infinity();
    if (is_ordinary && b == T{0.5}) return std::sqrt(a);
    // Only a float has a wider type that is quick.
    if (sizeof(T) > 4 || !is_ordinary || !(halves <= 16) || halves != std::trunc(halves))
        return std::pow(a, b);
    const auto count = static_cast<int>(halves);
    double power = count % 2 == 1 ? std::sqrt(double{a}) : 1;
    for (int done = 1; done < count; done += 2) power *= a;
    return static_cast<T>(b > 0 ? power : 1 / power);
}

} // namespace kiln::detail
