#pragma once

#include <kiln/ops/definition.hpp>

namespace kiln::detail {

/// astype for one value. Floating to integer saturates, and NaN gives 0.
template <class To, class From>
constexpr To convert_value(From value) {
    if constexpr (std::same_as<To, From>) {
        return value;
    } else if constexpr (narrow<From>) {
        return convert_value<To>(static_cast<float>(value));
    } else if constexpr (std::same_as<To, bool>) {
        return value != From{};
    } else if constexpr (complex_number<To>) {
        using part = typename To::value_type;
        if constexpr (complex_number<From>)
            return {static_cast<part>(value.real()), static_cast<part>(value.imag())};
        else
            return {static_cast<part>(value), 0};
    } else if constexpr (complex_number<From>) {
        return convert_value<To>(value.real());
    } else if constexpr (std::floating_point<From> && std::integral<To>) {
        using limits = std::numeric_limits<To>;
        if (value <= static_cast<From>(limits::min())) return limits::min();
        if (value >= static_cast<From>(limits::max())) return limits::max();
        return std::isnan(value) ? To{} : static_cast<To>(value);
    } else {
        return static_cast<To>(value);
    }
}

constexpr device_forms conversion_forms(dtype to) {
    switch (kind_of(to)) {
    case kind::boolean: return {.real = "a != 0", .complex = "a.re != 0 || a.im != 0"};
    case kind::complex: return {.real = "{(decltype($R::re))a, 0}", .complex = "a"};
    case kind::floating:
        if (bytes_of(to) > 2) return {.real = "a", .complex = "a.re"};
        // A double holds 53 bits, so a longer integer's last 11 become one that says whether any was set.
        return {.real = "$R((float)a)",
                .integer = R"(
if constexpr (sizeof a < 8) return sizeof a < 4 ? $R((float)a) : $R((double)a);
else return $R((double)(a >> 53 == 0 || a >> 53 == -1 ? a : (a | ((a & 0x7ff) + 0x7ff)) & ~($T)0x7ff));)",
                .floating = "sizeof a < 8 ? $R((float)a) : $R((double)a)",
                .complex = "$R(a.re)"};
    default:
        return {.real = "a",
                .floating = "a != a ? 0 : a <= $lowest ? $lowest : a >= $highest ? $highest : ($R)a",
                .complex =
                    "a.re != a.re ? 0 : a.re <= $lowest ? $lowest : a.re >= $highest ? $highest : ($R)a.re"};
    }
}

namespace ops {

/// It sees half and bfloat16 as they are.
template <class To>
struct convert {
    static constexpr definition is{name_of(dtype_of<To>), type_rule::promoted, cost{1},
                                   conversion_forms(dtype_of<To>), operation_kind::conversion};
    static To host(auto a) { return convert_value<To>(a); }
};

/// The same bits, as a type of the same size.
template <class To>
struct bit_cast {
    static constexpr typed_name name{"as_", dtype_of<To>};
    static constexpr definition is{name.text(),
                                   type_rule::promoted,
                                   cost{0},
                                   {.any = "$R same; memcpy(&same, &a, sizeof a); return same;"}};
    static To host(auto a) { return std::bit_cast<To>(a); }
};

} // namespace ops
} // namespace kiln::detail
