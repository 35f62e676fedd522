#pragma once

// The functions that formulas are drawn from, each as kiln's call, as the model's rule and as text.

#include "listing.hpp"

namespace formulas {

using kiln::detail::node_ptr;
using row = std::vector<number>;

enum class takes : std::uint8_t { any, numbers, integers, floats };

constexpr bool suits(takes wanted, dtype type) {
    const bool is_float = kiln::detail::is_inexact(type);
    if (wanted == takes::any || type == dtype::boolean) return wanted == takes::any;
    return wanted == takes::numbers || is_float == (wanted == takes::floats);
}

/// Of two operands of one type. A function of one ignores the second.
struct elementwise_function {
    std::string_view text;
    takes types;
    node_ptr (*real)(const term& a, const term& b);
    number (*plain)(dtype type, number a, number b);

    std::string spelled(const std::string& a, const std::string& b) const {
        std::string whole;
        for (const char letter : text)
            whole += letter == 'A' ? a : letter == 'B' ? b : std::string(1, letter);
        return whole;
    }
};

struct reducing_function {
    std::string_view name;
    bool needs_elements;
    node_ptr (*real)(const term& x, const kiln::axes& over, kiln::keepdims_t keep);
    number (*plain)(dtype result, const row& values);
};

// The call is written once, so the printed program cannot differ from what ran.
#define ELEMENTWISE(types, call, rule)                                                                       \
    elementwise_function {                                                                                   \
#call, types,                                                                                        \
            [](const term& first, const term& second) {                                                      \
                return with_type(first.type(), [&]<class T>(T) -> node_ptr {                                 \
                    if constexpr (suits(types, kiln::detail::dtype_of<T>)) {                                 \
                        [[maybe_unused]] const auto A = first.as<T>(), B = second.as<T>();                   \
                        return node_of(call);                                                                \
                    }                                                                                        \
                    return {};                                                                               \
                });                                                                                          \
            },                                                                                               \
            []([[maybe_unused]] dtype type, number a, [[maybe_unused]] number b) -> number { return rule; }       \
    }

inline number remainder_of(number a, number b) {
    const number left = b == 0 ? 0 : std::fmod(a, b);
    return left != 0 && (left < 0) != (b < 0) ? left + b : left;
}

inline const std::array elementwise_functions{
    ELEMENTWISE(takes::numbers, A + B, arithmetic<std::plus<>>(type, a, b)),
    ELEMENTWISE(takes::numbers, A - B, arithmetic<std::minus<>>(type, a, b)),
    ELEMENTWISE(takes::numbers, (A * B), arithmetic<std::multiplies<>>(type, a, b)),
    ELEMENTWISE(takes::numbers, -A, arithmetic<std::minus<>>(type, 0, a)),
    ELEMENTWISE(takes::numbers, square(A), arithmetic<std::multiplies<>>(type, a, a)),
    ELEMENTWISE(takes::floats, A / (abs(B) + 1),
                arithmetic<std::divides<>>(type, a, arithmetic<std::plus<>>(type, std::abs(b), 1))),
    ELEMENTWISE(takes::floats, sqrt(abs(A)), rounded(type, std::sqrt(std::abs(static_cast<double>(a))))),
    ELEMENTWISE(takes::floats, floor(A), std::floor(a)),
    ELEMENTWISE(takes::integers, A % B, remainder_of(a, b)),
    ELEMENTWISE(takes::integers, A ^ B, wrapped(type, word_of(a) ^ word_of(b))),
    ELEMENTWISE(takes::any, maximum(A, B), std::max(a, b)),
    ELEMENTWISE(takes::any, A < B, a < b),
    ELEMENTWISE(takes::any, A == B || A > 1, a == b || a > 1),
    ELEMENTWISE(takes::any, where(A > 2, A, B), a > 2 ? a : b)};

#undef ELEMENTWISE

/// A floating sum is foretold only if no order of its additions could round.
inline number total_of(dtype type, const row& values) {
    std::uint64_t word = 0;
    number total = 0, magnitude = 0;
    for (const number each : values) {
        if (is_floating(type) && each != std::trunc(each)) throw unsuitable{};
        total += each;
        magnitude += std::abs(each);
        if (!is_floating(type)) word += word_of(each);
    }
    if (!is_floating(type)) return wrapped(type, word);
    if (magnitude > (type == dtype::f64 ? 0x1p53 : 0x1p24)) throw unsuitable{};
    return rounded(type, total);
}

#define REDUCING(name, needs_elements, rule)                                                                 \
    reducing_function {                                                                                      \
#name, needs_elements,                                                                               \
            [](const term& x, const kiln::axes& over, kiln::keepdims_t keep) {                               \
                return with_type(x.type(), [&]<class T>(T) { return node_of(kiln::name(x.as<T>(), over, keep)); }); \
            },                                                                                               \
            []([[maybe_unused]] dtype type, const row& x) { return static_cast<number>(rule); }       \
    }

inline const std::array reducing_functions{
    REDUCING(sum, false, total_of(type, x)),
    REDUCING(count_nonzero, false, std::ssize(x) - std::count(x.begin(), x.end(), 0)),
    REDUCING(all_of, false, std::count(x.begin(), x.end(), 0) == 0),
    REDUCING(max, true, *std::max_element(x.begin(), x.end())),
    REDUCING(min, true, *std::min_element(x.begin(), x.end())),
    REDUCING(argmax, true, std::max_element(x.begin(), x.end()) - x.begin()),
    REDUCING(argmin, true, std::min_element(x.begin(), x.end()) - x.begin())};

#undef REDUCING

struct boundary {
    std::string_view name;
    kiln::index_mode mode;

    index fit(index position, index extent) const {
        if (mode == kiln::clamp) return std::clamp<index>(position, 0, extent - 1);
        // Mirroring again and again, as a loop would.
        const index repeats_edge = mode == kiln::symmetric;
        while (extent > 1 && mode != kiln::wrap && (position < 0 || position >= extent))
            position = position < 0 ? -position - repeats_edge : 2 * (extent - 1) + repeats_edge - position;
        return (position % extent + extent) % extent;
    }
};

inline constexpr std::array boundaries{boundary{"wrap", kiln::wrap}, boundary{"clamp", kiln::clamp},
                                       boundary{"reflect", kiln::reflect},
                                       boundary{"symmetric", kiln::symmetric}};

} // namespace formulas
