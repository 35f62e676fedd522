#pragma once

#include <kiln/ops/definition.hpp>
#include <kiln/ops/philox.hpp>

#include <numbers>

// Random draws. Each takes the element's index, the seed, the subsequence and the position at which the draw
// starts. `bytes` is an element's share of the sequence, so neighbours may share a block.

namespace kiln::detail::ops {

template <class Word>
struct draw_from {
    static constexpr std::int64_t bytes = sizeof(Word);

    static random_block block_of(std::int64_t element, std::uint64_t seed, std::uint64_t subsequence,
                                 std::uint64_t start) {
        return random_block::at(seed, subsequence,
                                start + static_cast<std::uint64_t>(element / (16 / bytes)));
    }
};

template <class Word>
struct random_bits : draw_from<Word> {
    static constexpr definition is{
        sizeof(Word) == 4 ? "random32" : "random64",
        type_rule::promoted,
        cost{26},
        {.any = {"random_block::of(a, sizeof($R), b, c, d).word<$R>(a)", device_philox}},
        operation_kind::shares_work};
    static Word host(std::int64_t element, std::uint64_t seed, std::uint64_t subsequence,
                     std::uint64_t start) {
        return draw_from<Word>::block_of(element, seed, subsequence, start).template word<Word>(element);
    }
};

/// Uniform below `count`, by Lemire's multiplication. Products whose low word is under `rejected`, which is
/// 2^bits mod count, are drawn again.
template <class Word>
struct random_below : draw_from<Word> {
    static constexpr definition is{sizeof(Word) == 4 ? "integers32" : "integers64",
                                   type_rule::promoted,
                                   cost{32},
                                   {.any = {R"(
random_block block = random_block::of(a, sizeof($R), b, c, d);
while (block.word<$R>(a) * e < f) block = block.next();
return sizeof($R) == 4 ? __umulhi(block.word<$R>(a), e) : __umul64hi(block.word<$R>(a), e);)",
                                            device_philox}},
                                   operation_kind::shares_work};
    static Word host(std::int64_t element, std::uint64_t seed, std::uint64_t subsequence, std::uint64_t start,
                     Word count, Word rejected) {
        __extension__ using product = unsigned __int128;
        random_block block = draw_from<Word>::block_of(element, seed, subsequence, start);
        while (block.word<Word>(element) * count < rejected) block = block.next();
        return static_cast<Word>(product{block.word<Word>(element)} * count >> 8 * sizeof(Word));
    }
};

/// Box and Muller's pair, shared by two neighbours.
template <class T, class Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>
struct random_normal : draw_from<Word> {
    static constexpr definition is{sizeof(T) == 4 ? "normal32" : "normal64",
                                   type_rule::promoted,
                                   cost{49},
                                   {.any = {R"(
const random_block block = random_block::of(a, sizeof($R), b, c, d);
$R sine, cosine, radius;
if constexpr (sizeof($R) == 4) {
    // These have no branches, so neighbours share them. From -pi to pi the fast sine is right to 2^-21.
    const float square = -2 * logf(fmaf(block.word<unsigned>(a & ~1ll), 0x1p-32f, 0x1p-33f));
    const float angle = (int)block.word<unsigned>(a | 1) * (3.14159265f * 0x1p-31f);
    radius = square * rsqrtf(fmaxf(square, 1e-30f));
    sine = __sinf(angle);
    cosine = __cosf(angle);
} else {
    radius = sqrt(-2 * log(fma((double)block.word<unsigned long long>(0), 0x1p-64, 0x1p-65)));
    sine = sinpi(block.word<unsigned long long>(1) * 0x1p-63);
    cosine = cospi(block.word<unsigned long long>(1) * 0x1p-63);
}
return radius * (a & 1 ? sine : cosine);)",
                                            device_philox}},
                                   operation_kind::shares_work};
    static T host(std::int64_t element, std::uint64_t seed, std::uint64_t subsequence, std::uint64_t start) {
        const random_block block = draw_from<Word>::block_of(element, seed, subsequence, start);
        constexpr auto unit = static_cast<T>(sizeof(T) == 4 ? 0x1p-32 : 0x1p-64);
        const T radius =
            std::sqrt(-2 * std::log(static_cast<T>(block.word<Word>(element & ~1L)) * unit + unit / 2));
        const double angle = static_cast<T>(block.word<Word>(element | 1)) * unit * 2 * std::numbers::pi;
        return radius * static_cast<T>(element % 2 != 0 ? std::sin(angle) : std::cos(angle));
    }
};

inline constexpr device_helper device_poisson{R"(
__noinline__ long long draw_poisson(random_block block, double rate) {
    const auto uniform = [&](int which) { return ((block.word<unsigned long long>(which) >> 12) + 0.5) * 0x1p-52; };
    if (!(rate > 0)) return 0;
    if (rate < 10) {
        int count = 0;
        for (double left = uniform(0), chance = exp(-rate); left > chance && count < 100; chance *= rate / ++count) left -= chance;
        return count;
    }
    rate = fmin(rate, 1e12);
    const double b = 0.931 + 2.53 * sqrt(rate), a = -0.059 + 0.02483 * b;
    for (;; block = block.next()) {
        const double u = uniform(0) - 0.5, v = uniform(1), margin = 0.5 - fabs(u);
        const double count = floor((2 * a / margin + b) * u + rate + 0.43);
        if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return count;
        if (count < 0 || (margin < 0.013 && v > margin)) continue;
        const double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
        if (log(height) <= count * log(rate) - rate - lgamma(count + 1)) return count;
    }
}
)",
                                              {&device_philox}};

/// By inversion for small rates, and else by Hörmann's transformed rejection with a squeeze (PTRS).
struct random_poisson : draw_from<std::array<std::uint64_t, 2>> {
    /// Beyond it, the logarithms in the last test lose too many digits.
    static constexpr double highest_rate = 1e12;

    static constexpr definition is{
        "poisson",
        type_rule::promoted,
        cost{1800},
        {.any = {"draw_poisson(random_block::of(a, 16, b, c, d), e)", device_poisson}}};
    static std::int64_t host(std::int64_t element, std::uint64_t seed, std::uint64_t subsequence,
                             std::uint64_t start, double rate) {
        random_block block = block_of(element, seed, subsequence, start);
        const auto uniform = [&](int which) {
            return (static_cast<double>(block.word<std::uint64_t>(which) >> 12U) + 0.5) * 0x1p-52;
        };
        if (!(rate > 0)) return 0;
        if (rate < 10) {
            int count = 0;
            for (double left = uniform(0), chance = std::exp(-rate); left > chance && count < 100;
                 chance *= rate / ++count)
                left -= chance;
            return count;
        }
        rate = std::min(rate, highest_rate);
        const double b = 0.931 + 2.53 * std::sqrt(rate), a = -0.059 + 0.02483 * b;
        for (;; block = block.next()) {
            const double u = uniform(0) - 0.5, v = uniform(1), margin = 0.5 - std::abs(u);
            const double count = std::floor((2 * a / margin + b) * u + rate + 0.43);
            if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return static_cast<std::int64_t>(count);
            if (count < 0 || (margin < 0.013 && v > margin)) continue;
            const double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
            // lgamma would set a global variable, from several threads.
            int sign = 0;
            if (std::log(height) <= count * std::log(rate) - rate - ::lgamma_r(count + 1, &sign))
                return static_cast<std::int64_t>(count);
        }
    }
};

} // namespace kiln::detail::ops
