#pragma once

#include <kiln/algorithm/generator_state.hpp>
#include <kiln/algorithm/sort.hpp>
#include <kiln/array/elementwise.hpp>
#include <kiln/ops/draws.hpp>

namespace kiln {
namespace detail {

template <class T>
concept floating_element = one_of<T, float, double> || narrow<T>;

template <class T>
concept counting_element = integer_number<T> || std::same_as<T, bool>;

__extension__ using wide_integer = __int128;

/// Throws a value_error that gives the parameters and what they must be.
void require_parameters(bool are_valid, std::string_view operation, std::initializer_list<double> given,
                        std::string_view rule);
/// The running totals of so many weights, which it waits to check.
gpu_array<double> checked_totals(const expr<double>& weights, std::int64_t count);
[[noreturn]] void throw_bad_integer_range(wide_integer low, wide_integer high, dtype type);

} // namespace detail

/// Random and quasirandom numbers.
namespace random {

/// Philox 4x32-10. A draw is an expression whose values are fixed by the call: they depend on the seed, the
/// subsequence, the position and the element's index alone, and take no memory. Like the standard engines,
/// one generator serves one thread at a time, and a copy repeats its draws.
class generator {
    // First, because clang cannot deduce its result for a caller above it.
    template <class Op, class... T>
    auto draw(std::string_view operation, const shape& extents, const expr<T>&... parameters) {
        using word = std::uint64_t;
        detail::refuse_draw_while_tracing(operation);
        const detail::index_expr elements = detail::positions(operation, extents);
        const auto [seed_word, subsequence_word, position_word] = state_.words(operation);
        auto values = detail::call<Op, void, std::int64_t, word, word, word, T...>(
            elements, expr<word>{seed_word}, expr<word>{subsequence_word}, expr<word>{position_word},
            parameters...);
        advance((elements.size() * Op::bytes + 15) / 16);
        return values;
    }

public:
    /// The 2^64 subsequences of a seed are independent. @plain
    template <std::integral Seed, std::integral Subsequence = int>
    explicit generator(Seed seed, Subsequence subsequence = 0) noexcept
        : state_({static_cast<std::uint64_t>(seed), static_cast<std::uint64_t>(subsequence)}) {}

    /// @{ As given to the constructor. @plain
    std::uint64_t seed() const noexcept { return state_.now().seed; }
    std::uint64_t subsequence() const noexcept { return state_.now().subsequence; }
    /// @}

    /// Blocks of 128 bits used so far. A block makes four floats or two doubles, and each draw starts a new
    /// one.
    /// @plain
    std::uint64_t position() const noexcept { return state_.now().position; }
    /// Skips so many blocks, at no cost. @plain
    void advance(std::integral auto blocks) noexcept { state_.advance(static_cast<std::uint64_t>(blocks)); }

    /// Whether they would draw the same numbers. @plain
    bool operator==(const generator&) const = default;

    /// Multiples of 2^-digits in [0, 1). @plain
    template <detail::floating_element T = double>
    expr<T> uniform(const shape& extents) {
        constexpr int digits = std::same_as<T, half>       ? 11
                               : std::same_as<T, bfloat16> ? 8
                                                           : std::numeric_limits<T>::digits;
        using wide = detail::widened<T>;
        return astype<T>(astype<wide>(bits<wide>("uniform", extents) >> (8 * sizeof(wide) - digits)) *
                         std::ldexp(1.0, -digits));
    }

    /// In [low, high). @throws value_error unless the range is finite, with its low end first. @nowait
    template <detail::floating_element T = double>
    expr<T> uniform(double low, double high, const shape& extents) {
        using wide = detail::widened<T>;
        const auto is_finite = [](double end) {
            return std::isfinite(static_cast<wide>(static_cast<T>(end)));
        };
        detail::require_parameters(low <= high && is_finite(low) && is_finite(high) &&
                                       std::isfinite(static_cast<wide>(high - low)),
                                   "uniform", {low, high}, "the range must be finite, low end first");
        const expr<T> scaled = astype<T>(low + (high - low) * uniform<wide>(extents));
        // What rounds up to `high` makes up for the half step that `low` lacks.
        return where(scaled < high, scaled, low);
    }

    /// With mean 0 and standard deviation 1. @plain
    template <detail::floating_element T = double>
    expr<T> normal(const shape& extents) {
        return astype<T>(draw<detail::ops::random_normal<detail::widened<T>>>("normal", extents));
    }

    /// With that mean and standard deviation.
    /// @throws value_error unless both are finite, and the deviation 0 or more. @nowait
    template <detail::floating_element T = double>
    expr<T> normal(double mean, double deviation, const shape& extents) {
        detail::require_parameters(deviation >= 0 && std::isfinite(mean) && std::isfinite(deviation),
                                   "normal", {mean, deviation},
                                   "both must be finite, and the deviation 0 or more");
        return astype<T>(mean + deviation * normal<detail::widened<T>>(extents));
    }

    /// @{ `exp` of a normal draw, to which the parameters belong. @throws value_error as normal. @nowait
    template <detail::floating_element T = double>
    expr<T> lognormal(double mean, double deviation, const shape& extents) {
        return astype<T>(kiln::exp(normal<detail::widened<T>>(mean, deviation, extents)));
    }
    template <detail::floating_element T = double>
    expr<T> lognormal(const shape& extents) {
        return lognormal<T>(0, 1, extents);
    }
    /// @}

    /// @{ The scale is the mean, and 1 unless given.
    /// @throws value_error unless it is finite, and 0 or more. @nowait
    template <detail::floating_element T = double>
    expr<T> exponential(double scale, const shape& extents) {
        using wide = detail::widened<T>;
        detail::require_parameters(scale >= 0 && std::isfinite(scale), "exponential", {scale},
                                   "the scale must be finite, and 0 or more");
        const expr<wide> above_zero = (astype<wide>(bits<wide>("exponential", extents)) + 0.5) *
                                      std::ldexp(1.0, -8 * int{sizeof(wide)});
        return astype<T>(0 - scale * kiln::log(above_zero));
    }
    template <detail::floating_element T = double>
    expr<T> exponential(const shape& extents) {
        return exponential<T>(1, extents);
    }
    /// @}

    /// Counts with that mean. @throws value_error unless the rate is from 0 to 10^12. @nowait
    template <element T = std::int64_t>
    expr<T> poisson(double rate, const shape& extents) {
        detail::require_parameters(rate >= 0 && rate <= detail::ops::random_poisson::highest_rate, "poisson",
                                   {rate}, "the rate must be from 0 to 10^12");
        return astype<T>(draw<detail::ops::random_poisson>("poisson", extents, expr<double>{rate}));
    }

    /// With a rate for each element. These are not checked: one outside 0 to 10^12 counts as the nearer end,
    /// and NaN as 0.
    /// @plain
    template <element T = std::int64_t, array_like A>
    expr<T> poisson(const A& rates) {
        return astype<T>(draw<detail::ops::random_poisson>("poisson", rates.shape(), expr<double>{rates}));
    }

    /// Each of [low, high) equally often. One seed gives the same numbers in every type that holds them.
    /// @throws value_error if the range is empty, or does not fit T. @nowait
    template <detail::counting_element T = std::int64_t, std::integral Low, std::integral High>
    expr<T> integers(Low low, High high, const shape& extents) {
        using wide = detail::wide_integer;
        using limits = std::numeric_limits<T>;
        if (wide{low} >= wide{high} || wide{low} < wide{limits::min()} ||
            wide{high} - 1 > wide{limits::max()})
            detail::throw_bad_integer_range(low, high, detail::dtype_of<T>);
        const wide count = wide{high} - wide{low};
        const auto from_low = [&]<class Word>(Word) {
            // Signed sums wrap as unsigned ones do.
            using sum = std::conditional_t<(sizeof(T) > 4), std::uint64_t, std::uint32_t>;
            return astype<T>(astype<sum>(below<Word>(count, extents)) + static_cast<sum>(low));
        };
        return count <= wide{1} << 32U ? from_low(std::uint32_t{}) : from_low(std::uint64_t{});
    }

    /// Numbers below `count`, with replacement. @throws value_error if the count is below 1. @nowait
    expr<std::int64_t> choice(std::integral auto count, const shape& extents) {
        return integers(0, count, extents);
    }

    /// With a weight for each number. They need not add up to 1.
    /// @throws shape_error for another number of weights.
    /// @throws value_error unless they are finite and not negative, and one is above 0. @waits to check them.
    template <array_like W>
    expr<std::int64_t> choice(std::integral auto count, const shape& extents, const W& weights) {
        const auto totals = detail::checked_totals(weights, detail::any_integer{count});
        return kiln::searchsorted(totals(slice{{}, -1}), uniform(extents) * totals(-1), side::right);
    }

    /// Elements along axis 0, with weights or without.
    /// @throws error as the other two, and index_error for rank 0. @waits to check any weights.
    template <array_like A, array_like... Weights>
    requires(sizeof...(Weights) <= 1) auto choice(const A& x, const shape& extents,
                                                  const Weights&... weights) {
        const std::int64_t count = x.shape()[detail::checked_axis("choice", 0, x.rank())];
        return kiln::take(x, choice(count, extents, weights...), 0, clamp);
    }

    /// 0 to `count - 1` in random order. @plain
    gpu_array<std::int64_t> permutation(std::integral auto count) {
        return kiln::argsort(bits<std::uint64_t>("permutation", count));
    }

    /// A copy, shuffled along axis 0. @throws index_error for rank 0. @nowait
    template <array_like A>
    auto permutation(const A& x) {
        const std::int64_t count = x.shape()[detail::checked_axis("permutation", 0, x.rank())];
        const stream_scope on_its_device{detail::stream_of(*node_of(x))};
        return gpu_array{kiln::take(x, permutation(count), 0, clamp)};
    }

private:
    /// Words of the size of a T.
    template <class T, class Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>
    expr<Word> bits(std::string_view operation, const shape& extents) {
        return draw<detail::ops::random_bits<Word>>(operation, extents);
    }

    template <class Word>
    expr<Word> below(detail::wide_integer count, const shape& extents) {
        const auto bound = static_cast<Word>(count);
        if (bound == 0) return bits<Word>("integers", extents);
        return draw<detail::ops::random_below<Word>>("integers", extents, expr<Word>{bound},
                                                     expr<Word>{(0 - bound) % bound});
    }

    detail::generator_state state_;
};

} // namespace random
} // namespace kiln
