#pragma once

#include <kiln/ops/comparison.hpp>
#include <kiln/ops/complex_helpers.hpp>

// Comparing abs(z) with a bound. A sum of squares decides, unless it is too near the bound's square, or that
// could overflow or underflow.

namespace kiln::detail {
namespace helpers {

inline constexpr device_helper modulus_test{R"(
template <class T>
bool has_plain_square(T bound) { return bound > 0x1p-40f && bound < 0x1p40f; }
template <class T>
bool is_surely_within(complex<T> z, T bound) {
    return z.re * z.re + z.im * z.im < (has_plain_square(bound) ? bound * bound * (1 - 0x1p-16f) : 0);
}
template <class T>
bool is_surely_beyond(complex<T> z, T bound) {
    return z.re * z.re + z.im * z.im > (has_plain_square(bound) ? bound * bound * (1 + 0x1p-16f) : __uint_as_float(0x7f800000));
}
)",
                                            {&modulus}};

} // namespace helpers

namespace ops {

/// True only if abs(z) is below the bound, or with `IsBeyond`, above it.
template <bool IsBeyond>
struct sure_modulus_test {
    static constexpr definition is{
        IsBeyond ? "surely_beyond" : "surely_within",
        type_rule::promoted,
        cost{4},
        {.complex = {IsBeyond ? "is_surely_beyond(a, b)" : "is_surely_within(a, b)", helpers::modulus_test}}};

    template <class T>
    static bool host(std::complex<T> z, T bound) {
        const T squares = z.real() * z.real() + z.imag() * z.imag();
        return bound > T{0x1p-40} && bound < T{0x1p40} &&
               (IsBeyond ? squares > bound * bound * T{1 + 0x1p-16}
                         : squares < bound * bound * T{1 - 0x1p-16});
    }
};

/// `Compare(abs(z), bound)`, with the same answer, for one of the four orders.
template <class Compare>
struct modulus_test {
    static constexpr std::size_t order = std::same_as<Compare, less>         ? 0
                                         : std::same_as<Compare, less_equal> ? 1
                                         : std::same_as<Compare, greater>    ? 2
                                                                             : 3;
    using sufficient = sure_modulus_test<(order >= 2)>;

    static constexpr std::array<std::string_view, 4> names{"abs_less", "abs_less_equal", "abs_greater",
                                                           "abs_greater_equal"};
    static constexpr std::array texts{
        "is_surely_within(a, b) || (!is_surely_beyond(a, b) && modulus(a.re, a.im) < b)",
        "is_surely_within(a, b) || (!is_surely_beyond(a, b) && modulus(a.re, a.im) <= b)",
        "is_surely_beyond(a, b) || (!is_surely_within(a, b) && modulus(a.re, a.im) > b)",
        "is_surely_beyond(a, b) || (!is_surely_within(a, b) && modulus(a.re, a.im) >= b)"};
    static constexpr definition is{
        names[order], type_rule::promoted, cost{6}, {.complex = {texts[order], helpers::modulus_test}}};

    template <class T>
    static bool host(std::complex<T> z, T bound) {
        return sufficient::host(z, bound) ||
               (!sure_modulus_test<(order < 2)>::host(z, bound) && Compare::host(std::abs(z), bound));
    }
};

} // namespace ops
} // namespace kiln::detail
