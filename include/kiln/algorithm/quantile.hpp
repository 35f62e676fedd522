#pragma once

#include <kiln/algorithm/join.hpp>
#include <kiln/algorithm/sort.hpp>
#include <kiln/array/reductions.hpp>

namespace kiln {
namespace detail {

/// What the elements that each result stands for would be at some places in a sort.
struct ranked_lines {
    /// Along a last axis that follows the result's own. Its last element is NaN if any of the line is.
    node_ptr elements;
    std::int64_t length;
    /// Those that it has, ascending. Empty if it has all.
    std::vector<std::int64_t> ranks;
};

/// With the ranks on either side of each fraction.
ranked_lines rank_lines(std::string_view operation, const node_ptr& source, const reduction_request& request,
                        std::span<const double> fractions);

void check_fractions(std::span<const double> fractions);

template <class A>
class order_statistics {
public:
    using result = mean_t<A>;

    order_statistics(std::string_view operation, const A& x, const reduced_axes& over, keepdims_t keep,
                     std::span<const double> fractions)
        : found_(rank_lines(operation, as_keys(x), over.request(keep, 0), fractions)),
          lines_(found_.elements), length_(found_.length) {}

    expr<result> median() const {
        if (length_ == 0) return nothing();
        const expr<wide> above = at(length_ / 2);
        if (length_ % 2 != 0) return finish(above);
        const expr<wide> below = at(length_ / 2 - 1), both = below + above;
        return finish(where(kiln::isfinite(both), both / 2, below / 2 + above / 2));
    }

    /// Interpolates from the nearer neighbour, so that each end is exact.
    expr<result> quantile(double fraction) const {
        if (length_ == 0) return nothing();
        const double place = fraction * static_cast<double>(length_ - 1);
        const double weight = place - std::floor(place);
        const auto lower = static_cast<std::int64_t>(place);
        if (weight == 0) return finish(at(lower));
        const expr<wide> below = at(lower), above = at(lower + 1), gap = above - below;
        const expr<wide> stepped = weight < 0.5 ? below + gap * weight : above - gap * (1 - weight);
        // A weight that rounded to 0 would turn an infinity into NaN.
        const double least = std::numeric_limits<wide>::min();
        return finish(
            where(kiln::isfinite(gap), stepped, below * (1 - weight) + above * std::max(weight, least)));
    }

private:
    using wide = widened<result>;

    expr<wide> at(std::int64_t rank) const {
        const std::vector<std::int64_t>& listed = found_.ranks;
        return astype<wide>(
            lines_(ellipsis,
                   listed.empty() ? rank : std::find(listed.begin(), listed.end(), rank) - listed.begin()));
    }
    expr<result> nothing() const { return kiln::mean(lines_, -1); }
    expr<result> finish(const expr<wide>& value) const {
        const expr<wide> last = astype<wide>(lines_(ellipsis, -1));
        return astype<result>(where(kiln::isnan(last), last, value));
    }

    ranked_lines found_;
    expr_of<A> lines_;
    std::int64_t length_;
};

} // namespace detail

/// An array of the medians, with the type of `mean`. A NaN among the elements, or no element, gives NaN.
/// @bad_axes @nowait
template <array_like A>
auto median(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return gpu_array{detail::order_statistics<A>{"median", x, over, keep, std::array{0.5}}.median()};
}

/// @{ Like median, for any fraction, interpolated linearly as NumPy does by default. Several fractions give a
/// new first axis.
/// @throws value_error unless there are fractions, all from 0 to 1. @bad_axes @nowait
template <array_like A, detail::real_scalar Fraction>
auto quantile(const A& x, Fraction fraction, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    const auto given = static_cast<double>(fraction);
    detail::check_fractions({&given, 1});
    return gpu_array{detail::order_statistics<A>{"quantile", x, over, keep, {&given, 1}}.quantile(given)};
}

template <array_like A>
auto quantile(const A& x, const std::vector<double>& fractions, const detail::reduced_axes& over = all,
              keepdims_t keep = {}) {
    detail::check_fractions(fractions);
    const detail::order_statistics<A> ranked{"quantile", x, over, keep, fractions};
    std::vector<expr<detail::mean_t<A>>> each(fractions.size());
    std::transform(fractions.begin(), fractions.end(), each.begin(),
                   [&](double fraction) { return ranked.quantile(fraction); });
    return kiln::stack(each);
}
/// @}

} // namespace kiln
