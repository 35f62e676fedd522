#pragma once

#include <kiln/algorithm/einsum/labels.hpp>

#include <vector>

namespace kiln::detail::einstein {

/// Picks the two terms to contract next.
class pair_order {
public:
    pair_order(std::span<const term> terms, label_set result, const label_extents& extents)
        : result_(result), extents_(extents) {
        for (const term& each : terms) labels_.push_back(set_of(each.labels));
    }

    std::pair<std::size_t, std::size_t> next() const {
        return labels_.size() == 2               ? std::pair<std::size_t, std::size_t>{0, 1}
               : labels_.size() <= most_searched ? of_best_order()
                                                 : cheapest();
    }

    /// The labels that the product of two terms must keep, for the other terms or the result.
    label_set kept_by(std::size_t first, std::size_t second) const {
        label_set wanted = result_;
        for (std::size_t i = 0; i < labels_.size(); ++i) wanted |= i == first || i == second ? 0 : labels_[i];
        return (labels_[first] | labels_[second]) & wanted;
    }

private:
    /// The search takes about 3^n steps.
    static constexpr std::size_t most_searched = 7;

    /// In products. Writing and reading an element takes as long as many of them. A pair that sums nothing
    /// loses a tie, since it leaves a deep product with few results, which is slow.
    double cost_of(label_set both, label_set kept) const {
        return (extents_.size_of(both) + (both == kept ? 65 : 64) * extents_.size_of(kept)) *
               (std::popcount(kept) > max_rank ? 1e100 : 1);
    }

    /// Terms that share a label go first, or two small vectors would make a matrix that a chain then drags
    /// along.
    std::pair<std::size_t, std::size_t> cheapest() const {
        std::pair<std::size_t, std::size_t> best{0, 1};
        std::pair<bool, double> least{true, std::numeric_limits<double>::infinity()};
        for (std::size_t i = 0; i < labels_.size(); ++i) {
            for (std::size_t j = i + 1; j < labels_.size(); ++j) {
                const std::pair merit{(labels_[i] & labels_[j]) == 0,
                                      cost_of(labels_[i] | labels_[j], kept_by(i, j))};
                if (merit < least) std::tie(least, best) = std::pair{merit, std::pair{i, j}};
            }
        }
        return best;
    }

    /// Finds the cheapest way to make each subset of the terms from two of its parts.
    std::pair<std::size_t, std::size_t> of_best_order() const {
        struct way {
            label_set all = 0, kept = 0;
            double cost = 0;
            std::size_t part = 0;
        };
        std::array<way, std::size_t{1} << most_searched> ways{};
        const std::size_t whole = (std::size_t{1} << labels_.size()) - 1;
        const auto first_in = [](std::size_t subset) {
            return static_cast<std::size_t>(std::countr_zero(subset));
        };
        for (std::size_t subset = 1; subset <= whole; ++subset)
            ways[subset].all = ways[subset & (subset - 1)].all | labels_[first_in(subset)];
        for (std::size_t subset = 1; subset <= whole; ++subset) {
            way& best = ways[subset];
            best.kept = best.all & (result_ | ways[whole ^ subset].all);
            for (std::size_t part = (subset - 1) & subset; part > (subset ^ part);
                 part = (part - 1) & subset) {
                const way &one = ways[part], &other = ways[subset ^ part];
                const double cost = one.cost + other.cost + cost_of(one.kept | other.kept, best.kept);
                if (best.part == 0 || cost < best.cost) std::tie(best.cost, best.part) = std::tie(cost, part);
            }
        }
        std::size_t subset = whole;
        while (std::popcount(subset) > 2)
            subset = std::has_single_bit(ways[subset].part) ? subset ^ ways[subset].part : ways[subset].part;
        return {first_in(subset), first_in(subset & (subset - 1))};
    }

    std::vector<label_set> labels_;
    label_set result_;
    const label_extents& extents_;
};

} // namespace kiln::detail::einstein
