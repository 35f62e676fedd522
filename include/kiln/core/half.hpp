#pragma once

#include <kiln/core/vector_loop.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace kiln {
namespace detail {

/// A 16-bit IEEE-style number. It only stores: arithmetic on it happens in float.
template <int ExponentBits>
class narrow_float {
public:
    narrow_float() = default;

    template <class T>
    requires std::is_arithmetic_v<T>
    constexpr narrow_float(T value) noexcept : bits_(encoded(value)) {}

    constexpr operator float() const noexcept {
        const std::uint32_t sign = (bits_ & sign_bit) << 16U;
        const std::uint32_t magnitude = bits_ & (sign_bit - 1);
        const std::uint32_t aligned = magnitude << (23 - fraction_bits);
        if (ExponentBits == 8) return std::bit_cast<float>(sign | aligned);
        // Half's subnormals are made by a subtraction, since arithmetic on float's own is slow.
        const std::uint32_t rebased = aligned + rebias;
        const float subnormal =
            std::bit_cast<float>(rebased + (1U << 23U)) - std::bit_cast<float>(least_normal);
        const std::uint32_t finite =
            bit_select(magnitude < 1U << fraction_bits, std::bit_cast<std::uint32_t>(subnormal), rebased);
        return std::bit_cast<float>(sign |
                                    bit_select(magnitude >= infinity_bits, aligned | 0x7f800000U, finite));
    }

    static constexpr narrow_float from_bits(std::uint16_t bits) noexcept {
        return std::bit_cast<narrow_float>(bits);
    }
    constexpr std::uint16_t bits() const noexcept { return bits_; }

private:
    static constexpr int fraction_bits = 15 - ExponentBits;
    static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
    static constexpr std::uint32_t sign_bit = 0x8000;
    static constexpr std::uint32_t infinity_bits = ((1U << ExponentBits) - 1) << fraction_bits;

    /// As bits of a float: what moves an exponent to float's bias, and the least normal number.
    static constexpr std::uint32_t rebias = std::uint32_t{127 - bias} << 23U,
                                   least_normal = rebias + (1U << 23U);

    template <class T>
    static constexpr std::uint16_t encoded(T value) noexcept {
        return round_to_nearest(round_to_odd(value));
    }

    // The same with no branch, so that it vectorises.
    static constexpr std::uint16_t encoded(float value) noexcept {
        constexpr std::uint32_t dropped = 23 - fraction_bits,
                                last_place_is_subnormal = least_normal + (dropped << 23U);
        const auto source = std::bit_cast<std::uint32_t>(value);
        const std::uint32_t magnitude = source & 0x7fffffffU;
        std::uint32_t rounded =
            (magnitude - rebias + (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1U)) >> dropped;
        if constexpr (rebias != 0) {
            const float aligned = std::bit_cast<float>(std::min(magnitude, least_normal)) +
                                  std::bit_cast<float>(last_place_is_subnormal);
            rounded = bit_select(magnitude < least_normal,
                                 std::bit_cast<std::uint32_t>(aligned) - last_place_is_subnormal,
                                 std::min(rounded, std::uint32_t{infinity_bits}));
        }
        rounded = bit_select(magnitude > 0x7f800000U, infinity_bits | 1U << (fraction_bits - 1), rounded);
        return static_cast<std::uint16_t>((source >> 16U & sign_bit) | rounded);
    }

    // Marking an inexact double in its last bit keeps the second rounding from seeing a false tie.
    template <class T>
    static constexpr double round_to_odd(T value) noexcept {
        const auto nearest = static_cast<double>(value);
        if constexpr (std::numeric_limits<T>::digits > std::numeric_limits<double>::digits) {
            const auto bits = std::bit_cast<std::uint64_t>(nearest);
            const long double excess = (static_cast<long double>(nearest) - value) * (value > 0 ? 1 : -1);
            if (bits % 2 == 0 && (excess > 0 || excess < 0))
                return std::bit_cast<double>(excess > 0 ? bits - 1 : bits + 1);
        }
        return nearest;
    }

    // Rounds once, from double: going through float would round twice.
    static constexpr std::uint16_t round_to_nearest(double value) noexcept {
        constexpr std::uint64_t one = 1;
        const auto source = std::bit_cast<std::uint64_t>(value);
        const auto with_sign = [&](std::uint64_t magnitude) {
            return static_cast<std::uint16_t>(((source >> 48U) & sign_bit) | magnitude);
        };
        const int exponent = static_cast<int>((source >> 52U) & 0x7ffU) - 1023;
        const std::uint64_t fraction = source & ((one << 52U) - 1);
        if (exponent == 1024 && fraction != 0) return with_sign(infinity_bits | (one << (fraction_bits - 1)));
        if (exponent > bias) return with_sign(infinity_bits);

        const int above_subnormal = exponent - (1 - bias);
        const int dropped = 52 - fraction_bits + std::max(0, -above_subnormal);
        if (dropped > 53) return with_sign(0);
        const std::uint64_t significand = fraction | (one << 52U);
        const std::uint64_t tie_breaker = (significand >> dropped) & 1U;
        const std::uint64_t rounded = (significand + (one << (dropped - 1)) - 1 + tie_breaker) >> dropped;
        return with_sign((static_cast<std::uint64_t>(std::max(0, above_subnormal)) << fraction_bits) +
                         rounded);
    }

    std::uint16_t bits_;
};

} // namespace detail

/// IEEE binary16. Converts from any number and to float; `bits()` and `from_bits()` give the encoding.
using half = detail::narrow_float<5>;

/// The upper half of a float, with half's interface.
using bfloat16 = detail::narrow_float<8>;

} // namespace kiln

/// @cond
template <int ExponentBits>
class std::numeric_limits<kiln::detail::narrow_float<ExponentBits>> : public std::numeric_limits<float> {
    using number = kiln::detail::narrow_float<ExponentBits>;
    static constexpr bool is_half = ExponentBits == 5;
    static constexpr unsigned unit = 1U << (15 - ExponentBits), infinite = 0x8000 - unit;

    static constexpr number of(unsigned bits) noexcept {
        return number::from_bits(static_cast<std::uint16_t>(bits));
    }

public:
    static constexpr bool is_iec559 = is_half;
    static constexpr int digits = 16 - ExponentBits;
    static constexpr int digits10 = is_half ? 3 : 2;
    static constexpr int max_digits10 = is_half ? 5 : 4;
    static constexpr int max_exponent = 1 << (ExponentBits - 1);
    static constexpr int min_exponent = 3 - max_exponent;
    static constexpr int max_exponent10 = is_half ? 4 : 38;
    static constexpr int min_exponent10 = is_half ? -4 : -37;

    static constexpr number min() noexcept { return of(unit); }
    static constexpr number max() noexcept { return of(infinite - 1); }
    static constexpr number lowest() noexcept { return of(0x8000 + infinite - 1); }
    static constexpr number epsilon() noexcept { return 1.0 / unit; }
    static constexpr number round_error() noexcept { return 0.5; }
    static constexpr number infinity() noexcept { return of(infinite); }
    static constexpr number quiet_NaN() noexcept { return of(infinite + unit / 2); }
    static constexpr number signaling_NaN() noexcept { return of(infinite + unit / 4); }
    static constexpr number denorm_min() noexcept { return of(1); }
};
/// @endcond
