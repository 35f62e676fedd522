#pragma once

#include <kiln/core/vector_loop.hpp>

#include <dlfcn.h>

#include <array>
#include <cmath>
#include <concepts>
#include <cstdio>
#include <cstring>
#include <string_view>

// The host's elementary functions on whole vectors. Most are from glibc's libmvec.

namespace kiln::detail::vector_math {

/// 2^k e^r with |r| up to ln(2) / 2, within one unit in the last place. It has no branch, so it vectorises.
template <std::floating_point T>
T exp(T a) {
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__)
    // Such options would cancel the additions that round.
    return std::exp(a);
#else
    constexpr bool is_float = sizeof(T) == 4;
    constexpr auto by_type = [](double for_float, double for_double) {
        return static_cast<T>(is_float ? for_float : for_double);
    };
    // Adding `rounder` leaves a whole number, in the last bits. k times the high part of ln(2) is exact.
    constexpr T limit = by_type(105, 750), rounder = by_type(0x1.8p23, 0x1.8p52), bias = by_type(127, 1023);
    constexpr T ln2_high = by_type(0x1.62e4p-1, 0x1.62e42feep-1),
                ln2_low = by_type(0x1.7f7d1cp-20, 0x1.a39ef35793c76p-33);
    const T x = bit_select(std::isgreater(std::abs(a), limit), std::copysign(limit, a), a);
    const T k = x * static_cast<T>(1.4426950408889634) + rounder - rounder, high = x - k * ln2_high,
            low = k * ln2_low;
    const T r = high - low, square = r * r;

    const auto two_terms = [&](T factorial, T next) { return 1 / factorial + r * (1 / (factorial * next)); };
    T last_terms = two_terms(720, 7);
    if constexpr (!is_float)
        last_terms += square * (two_terms(40320, 9) +
                                square * (two_terms(3628800, 11) + square * two_terms(479001600, 13)));
    const T tail = square * (two_terms(2, 3) + square * (two_terms(24, 5) + square * last_terms));

    // In two halves, since 2^k itself may be out of range.
    const auto power = [](T n) {
        return std::bit_cast<T>(std::bit_cast<word_of<T>>(n + (rounder + bias)) << (is_float ? 23U : 52U));
    };
    const T half = k / 2 + rounder - rounder;
    return (1 + (high + (tail - low))) * power(half) * power(k - half);
#endif
}

/// libmvec errs by up to 4 units in the last place, which is more than most of kiln's functions may.
enum class accurate_for : std::uint8_t {
    nothing,
    /// Floats, by way of its function for doubles.
    widened_floats,
    /// Doubles too.
    doubles,
    /// Each type, by its own function.
    both
};

constexpr accurate_for accuracy_of(std::string_view name) {
    for (const char* each : {"expm1", "sin", "cos", "asin", "atan"}) {
        if (name == each) return accurate_for::widened_floats;
    }
    for (const char* each : {"log", "log2", "log10", "log1p", "acos", "cosh"}) {
        if (name == each) return accurate_for::doubles;
    }
    for (const char* each :
         {"exp2", "tanh", "tan", "sinh", "asinh", "acosh", "atanh", "cbrt", "erf", "erfc"}) {
        if (name == each) return accurate_for::both;
    }
    return accurate_for::nothing;
}

#ifdef __x86_64__

/// The last vector is padded, so that a value does not depend on its place.
#define KILN_CALL_ON_VECTORS(bytes)                                                                          \
    constexpr std::size_t lanes = (bytes) / sizeof(Wide);                                                    \
    using stored [[gnu::vector_size(lanes * sizeof(T))]] = T;                                                \
    using wide [[gnu::vector_size(bytes)]] = Wide;                                                           \
    for (std::size_t i = 0; i < count; i += lanes) {                                                         \
        stored values{};                                                                                     \
        const bool is_whole = count - i >= lanes;                                                            \
        if (is_whole) std::memcpy(&values, in + i, sizeof values);                                           \
        for (std::size_t j = 0; !is_whole && j < lanes; ++j) values[j] = in[i + j < count ? i + j : i];      \
        values = __builtin_convertvector(                                                                    \
            reinterpret_cast<wide (*)(wide)>(function)(__builtin_convertvector(values, wide)), stored);      \
        if (is_whole) std::memcpy(out + i, &values, sizeof values);                                          \
        for (std::size_t j = 0; !is_whole && i + j < count; ++j) out[i + j] = values[j];                     \
    }

template <class Wide, class T>
[[gnu::target("avx2")]] void call_on_32_bytes(void* function, const T* in, T* out, std::size_t count) {
    KILN_CALL_ON_VECTORS(32)
}

template <class Wide, class T>
[[gnu::target("avx512f")]] void call_on_64_bytes(void* function, const T* in, T* out, std::size_t count) {
    KILN_CALL_ON_VECTORS(64)
}

#undef KILN_CALL_ON_VECTORS

/// One of the library's functions of Wide numbers. Before glibc 2.35 it has few.
template <class Wide>
class function {
public:
    explicit function(std::string_view name) {
        static void* const library = ::dlopen("libmvec.so.1", RTLD_NOW | RTLD_LOCAL);
        std::array<char, 32> symbol{};
        std::snprintf(symbol.data(), symbol.size(), "_ZGV%cN%zuv_%.*s%s", has_64_bytes_ ? 'e' : 'd',
                      (has_64_bytes_ ? 64 : 32) / sizeof(Wide), static_cast<int>(name.size()), name.data(),
                      sizeof(Wide) == 4 ? "f" : "");
        if (library && has_wide_vectors()) address_ = ::dlsym(library, symbol.data());
    }

    /// False if there is no such function.
    template <class T>
    bool try_on(const T* in, T* out, std::size_t count) const {
        if (address_)
            (has_64_bytes_ ? call_on_64_bytes<Wide, T> : call_on_32_bytes<Wide, T>)(address_, in, out, count);
        return address_ != nullptr;
    }

private:
    bool has_64_bytes_ = __builtin_cpu_supports("avx512dq");
    void* address_ = nullptr;
};

#endif

/// False if the results are still to be computed.
template <class Op, class T>
bool try_on([[maybe_unused]] const T* in, [[maybe_unused]] T* out, [[maybe_unused]] std::size_t count) {
#ifdef __x86_64__
    constexpr accurate_for accuracy = accuracy_of(Op::is.name);
    if constexpr (accuracy >= (sizeof(T) == 4 ? accurate_for::widened_floats : accurate_for::doubles)) {
        static const function<std::conditional_t<accuracy == accurate_for::both, T, double>> found{
            Op::is.name};
        return found.try_on(in, out, count);
    } else if constexpr (Op::is.name == "sqrt") {
        // The compiler's own must be able to set errno, one element at a time.
        using vector [[gnu::vector_size(16)]] = T;
        constexpr std::size_t lanes = 16 / sizeof(T);
        for (std::size_t i = 0; i + lanes <= count; i += lanes) {
            vector values;
            std::memcpy(&values, in + i, sizeof values);
            if constexpr (lanes == 4)
                asm("sqrtps %0, %0" : "+x"(values));
            else
                asm("sqrtpd %0, %0" : "+x"(values));
            std::memcpy(out + i, &values, sizeof values);
        }
        for (std::size_t i = count - count % lanes; i < count; ++i) out[i] = Op::host(in[i]);
        return true;
    }
#endif
    return false;
}

} // namespace kiln::detail::vector_math
