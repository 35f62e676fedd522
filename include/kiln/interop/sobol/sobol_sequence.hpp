#pragma once

#include <kiln/algorithm/random.hpp>
#include <kiln/algorithm/scan.hpp>
#include <kiln/array/copy.hpp>
#include <kiln/interop/sobol/direction_vectors.hpp>
#include <kiln/ops/quasirandom.hpp>
#include <kiln/plan/node_data.hpp>

#include <bit>

namespace kiln::random {

/// Sobol's points in the unit cube, in cuRAND's and SciPy's order, on the device that was current when it was
/// made. A draw of `count` points is an expression of shape (count, dimensions), whose values are fixed by
/// the call. One sequence serves one thread at a time, and a copy repeats its draws.
/// @header{sobol}
template <detail::one_of<std::uint32_t, std::uint64_t> Word>
class sobol_sequence {
public:
    /// Starts at the origin.
    /// @throws value_error unless there are 1 to 20,000 dimensions.
    /// @throws unsupported if cuRAND is not installed. @nowait
    explicit sobol_sequence(detail::any_integer dimensions) : sobol_sequence(dimensions, false, {}) {}

    /// cuRAND's scrambled sequence, which is the same in every run. @throws error as the constructor. @nowait
    static sobol_sequence scrambled(detail::any_integer dimensions) { return {dimensions, true, {}}; }

    /// With a random digital shift too, so that each seed gives an independent estimate.
    /// @throws error as the constructor. @nowait
    static sobol_sequence scrambled(detail::any_integer dimensions, std::integral auto seed) {
        return {dimensions, true, static_cast<std::uint64_t>(seed)};
    }

    /// The coordinates of a point. @plain
    std::int64_t dimensions() const noexcept { return table_.shape()[1]; }

    /// The points drawn or skipped so far. @plain
    std::uint64_t position() const noexcept { return state_.now().position; }

    /// Skips so many points, at no cost.
    /// @throws value_error for a negative count, or one that passes the end. @nowait
    void advance(std::integral auto points) {
        require_left("advance", points);
        state_.advance(static_cast<std::uint64_t>(points));
    }

    /// The coordinates as binary fractions, with all their bits. @throws value_error as advance. @nowait
    expr<Word> bits(detail::any_integer count) { return draw("bits", count); }

    /// In [0, 1): the leading bits that a T holds. @throws value_error as advance. @nowait
    template <detail::one_of<float, double> T = double>
    expr<T> uniform(detail::any_integer count) {
        constexpr int digits = std::min(std::numeric_limits<T>::digits, width);
        return astype<T>(draw("uniform", count) >> (width - digits)) * std::ldexp(1.0, -digits);
    }

    /// By the inverse of the distribution function, at the middle of each coordinate's last bit.
    /// @throws value_error as advance. @nowait
    template <detail::one_of<float, double> T = double>
    expr<T> normal(detail::any_integer count) {
        const expr<Word> words = draw("normal", count);
        // The upper half mirrors the lower, since a T has few values near 1.
        const expr<Word> from_end = minimum(words, ~words);
        const expr<T> lower = detail::apply<detail::ops::normal_quantile>(middles<T>(from_end));
        return where(words == from_end, lower, -lower);
    }

    /// With that mean and standard deviation.
    /// @throws value_error as advance, or unless both are finite, and the deviation 0 or more. @nowait
    template <detail::one_of<float, double> T = double>
    expr<T> normal(double mean, double deviation, detail::any_integer count) {
        detail::require_parameters(deviation >= 0 && std::isfinite(mean) && std::isfinite(deviation),
                                   "normal", {mean, deviation},
                                   "both must be finite, and the deviation 0 or more");
        return mean + deviation * normal<T>(count);
    }

    /// @{ `exp` of a normal draw, to which the parameters belong. @throws value_error as normal. @nowait
    template <detail::one_of<float, double> T = double>
    expr<T> lognormal(double mean, double deviation, detail::any_integer count) {
        return kiln::exp(normal<T>(mean, deviation, count));
    }
    template <detail::one_of<float, double> T = double>
    expr<T> lognormal(detail::any_integer count) {
        return lognormal<T>(0, 1, count);
    }
    /// @}

    /// By a search in the distribution function, which is stored now.
    /// @throws value_error as advance, or unless the rate is from 0 to 10^9. @nowait
    template <element T = std::int64_t>
    expr<T> poisson(double rate, detail::any_integer count) {
        detail::require_parameters(rate >= 0 && rate <= 1e9, "poisson", {rate},
                                   "the rate must be from 0 to 10^9");
        const stream_scope on_its_device{detail::stream_of(*node_of(table_))};
        const expr<double> chances = middles<double>(draw("poisson", count));
        // Counts further from the rate are less likely than 2^-65.
        const double reach = rate > 0 ? 10 * std::sqrt(rate) + 20 : 0;
        const auto least = static_cast<std::int64_t>(std::max(rate - reach, 0.0));
        const auto k =
            astype<double>(detail::positions("poisson", {static_cast<std::int64_t>(2 * reach) + 2}) + least);
        const gpu_array<double> totals =
            cumsum(kiln::exp(where(k > 0, k * std::log(rate), 0) - rate - kiln::lgamma(k + 1)));
        return astype<T>(kiln::searchsorted(totals, chances * totals(-1)) + least);
    }

private:
    static constexpr int width = std::numeric_limits<Word>::digits;

    sobol_sequence(std::int64_t dimensions, bool is_scrambled, std::optional<std::uint64_t> seed)
        : table_(make_table(dimensions, is_scrambled, seed)) {}

    /// For ops::sobol_word. The first point is part of the lowest digit's rows, which every point reads.
    static gpu_array<Word> make_table(std::int64_t dimensions, bool is_scrambled,
                                      std::optional<std::uint64_t> seed) {
        using vectors = detail::direction_vectors<Word>;
        if (dimensions < 1 || dimensions > vectors::dimensions) {
            throw value_error(fmt::format("sobol: there is no sequence of {} dimensions; ask for 1 to {}",
                                          dimensions, vectors::dimensions));
        }
        const vectors& known = vectors::get();
        constexpr std::size_t rows = 16 * width / 4;
        const auto columns = static_cast<std::size_t>(dimensions);
        std::vector<Word> words(rows * columns);
        for (std::size_t column = 0; column < columns; ++column) {
            if (is_scrambled) words[column] = known.scrambled_start(column);
            if (seed) words[column] ^= detail::random_block::at(*seed, 0, column).word<Word>(0);
        }
        for (std::size_t row = 0; row < rows; ++row) {
            if (row % 16 == 0) continue;
            const std::size_t bit = row / 16 * 4 + static_cast<std::size_t>(std::countr_zero(row));
            const std::size_t without_bit = row & (row - 1);
            for (std::size_t column = 0; column < columns; ++column)
                words[row * columns + column] =
                    words[without_bit * columns + column] ^ known.of(column, is_scrambled)[bit];
        }
        return to_gpu(words, {rows, columns});
    }

    template <class T>
    static expr<T> middles(const expr<Word>& words) {
        return (astype<T>(words) + 0.5) * std::ldexp(1.0, -width);
    }

    void require_left(std::string_view operation, std::integral auto points) const {
        // position() could not tell the end of 2^64 points from their start.
        constexpr std::uint64_t length = width == 32 ? std::uint64_t{1} << 32U : ~std::uint64_t{0};
        const std::uint64_t left = length - std::min(position(), length);
        if (std::cmp_greater_equal(+points, 0) && std::cmp_less_equal(+points, left)) return;
        throw value_error(
            fmt::format("{}: cannot take {} points of a sobol{} sequence; ask for 0 to the {} that "
                        "are left",
                        operation, +points, width, left));
    }

    expr<Word> draw(std::string_view operation, std::int64_t count) {
        detail::refuse_draw_while_tracing(operation);
        require_left(operation, count);
        const stream_scope on_its_device{detail::stream_of(*node_of(table_))};
        const expr<std::uint64_t> start{state_.words(operation).back()};
        auto words = detail::call<detail::ops::sobol_word<Word>, void, Word, std::uint64_t, std::uint32_t,
                                  std::uint32_t>(
            astype<Word>(detail::positions(operation, {count, 1})) + astype<Word>(start),
            expr<std::uint64_t>{detail::make_address(node_of(table_))},
            astype<std::uint32_t>(detail::positions(operation, {dimensions()})), dimensions());
        state_.advance(static_cast<std::uint64_t>(count));
        return words;
    }

    /// A stored array, which copies share.
    expr<Word> table_;
    detail::generator_state state_{detail::draw_place{}};
};

/// @{ Sequences of 2^32 points with 32 bits a coordinate, and of 2^64 - 1 points with 64. @header{sobol}
using sobol32 = sobol_sequence<std::uint32_t>;
using sobol64 = sobol_sequence<std::uint64_t>;
/// @}

} // namespace kiln::random
