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

// A power is `high + low`, and `low` gathers the rounding errors, so that only the last step rounds.
template <bool is_fixed, class T>
__forceinline__ void multiply_times(T& high, T& low, T factor, int times) {
#pragma unroll(is_fixed ? 16 : 1)
    for (; times > 0; --times) {
        const T product = high * factor;
        low = fma(low, factor, fma(high, factor, -product));
        high = product;
    }
}

// Beyond this, the errors underflow or the power overflows.
template <class T>
__forceinline__ bool is_moderate(T power) {
    constexpr T small = sizeof(T) == 4 ? 0x1p-100 : 0x1p-960;
    return fabs(power) > small && fabs(power) < 1 / small;
}

template <class T, bool is_fixed = false>
__forceinline__ T real_pow(T a, T b) {
    // Before any branch, so that all points with one exponent share it.
    const int halves = fmin(fabs(2 * b), (T)16);
    const int steps = halves > 0 && halves == fabs(2 * b) ? (halves - 1) / 2 : -1;
    const auto root_base = [a] { return a < 0 && isinf(a) ? -a : a + 0; };
    T base = a, high = a, low = 0;
    // `low` means nothing beside 0 or an infinity.
    const auto rounded = [&] { return fabs(low) < fabs(high) ? high + low : high; };

    // For the commonest exponents, the branches below would take longer than the arithmetic.
    if (b == 2) return a * a;
    if (steps < 0) return any_pow(a, b);
    if (b == (T)0.5) return sqrt(root_base());
    if (b == 3) return multiply_times<true>(high, low, a, 2), rounded();

    if (halves & 1 && b < 0) {
        const T inverse_root = high = rsqrt(a), root = a * inverse_root;
        // Twice the relative error of `inverse_root`.
        const T error = fma(-fma(a, inverse_root, -root), inverse_root, fma(-root, inverse_root, (T)1));
        multiply_times<is_fixed>(high, low, inverse_root, halves - 1);
        return is_moderate(high) ? high + fma(high, -b * error, low) : any_pow(a, b);
    }
    if (halves & 1) {
        high = sqrt(base = root_base());
        low = fma(-high, high, base) * rsqrt(base) / 2;
    }
    multiply_times<is_fixed>(high, low, base, steps);
    if (b > 0) return rounded();
    if (!is_moderate(high)) return any_pow(a, b);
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
