#pragma once

#include <kiln/ops/indexing.hpp>

#include <numbers>

// What Sobol sequences are made of.

namespace kiln::detail::ops {

/// Coordinate c of point a, of d coordinates. The table at address b has 16 rows of d words for each
/// hexadecimal digit of the point's Gray code, and the result is the exclusive or of the digits' rows.
template <class Word>
struct sobol_word {
    static constexpr definition is{
        sizeof(Word) == 4 ? "sobol32" : "sobol64", type_rule::promoted, cost{40}, {.any = R"(
const $R* table = (const $R*)b;
$R code = a ^ a >> 1, word = table[(code & 15) * d + c];
for (unsigned first = c; code >>= 4;) word ^= table[(code & 15) * d + (first += 16 * d)];
return word;)"}};
    static Word host(Word point, std::uint64_t address, std::uint32_t coordinate, std::uint32_t dimensions) {
        const Word* table = elements_at<Word>(address) + coordinate;
        Word code = point ^ point >> 1U;
        Word word = table[code % 16 * dimensions];
        while ((code >>= 4U) != 0) word ^= (table += 16 * dimensions)[code % 16 * dimensions];
        return word;
    }
};

/// The value below which a normal variable lies with that chance, which is above 0 and at most a half.
struct normal_quantile {
    static constexpr definition is{"normal_quantile",
                                   type_rule::inexact,
                                   cost{60},
                                   {.floating = "sizeof($T) == 4 ? normcdfinvf(a) : normcdfinv(a)"}};
    template <class T>
    static T host(T chance) {
        // Hastings's estimate is right to 0.003, and each of Halley's steps triples the digits.
        const double t = std::sqrt(-2 * std::log(double{chance}));
        double x = (2.30753 + 0.27061 * t) / (1 + (0.99229 + 0.04481 * t) * t) - t;
        for (int step = 0; step < 2; ++step) {
            const double density = std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
            const double excess = (std::erfc(-x / std::numbers::sqrt2) / 2 - chance) / density;
            x -= excess / (1 + x * excess / 2);
        }
        return static_cast<T>(x);
    }
};

} // namespace kiln::detail::ops
