#pragma once

#include <kiln/core/layout.hpp>

#include <numeric>

namespace kiln::detail {

/// The numbers `step[0] * n[0] + step[1] * n[1] + ...`, where each n runs from 0 to its own bound.
class bounded_sum {
public:
    /// Enough for the axes and the elements' bytes of two arrays.
    static constexpr std::size_t most_terms = 2 * max_rank + 2;

    /// Neither is negative.
    void add(std::int64_t step, std::int64_t bound) {
        if (step == 0 || bound == 0) return;
        std::size_t at = count_++;
        for (; at > 0 && terms_[at - 1].step > step; --at) terms_[at] = terms_[at - 1];
        terms_[at] = {step, bound, 0, 0};
    }

    /// Exact, unless the search takes more than `most_trials`; the answer is then true. Call it once.
    bool may_equal(std::int64_t total) {
        join_terms();
        return search(count_, total);
    }

private:
    /// Slices of one array take a few for each axis, but the general problem is NP-complete.
    static constexpr int most_trials = 4096;

    struct term {
        std::int64_t step;
        std::int64_t bound;
        /// Of the sums of this term and those before it: the largest, and what divides them all.
        std::int64_t reach;
        std::int64_t divisor;
    };

    /// A term that fills the gaps between the next one's steps takes that one in.
    void join_terms() {
        std::size_t kept = 0;
        for (std::size_t i = 0; i < count_; ++i) {
            term next = terms_[i];
            if (kept > 0) {
                const term& last = terms_[kept - 1];
                if (next.step % last.step == 0 && next.step / last.step <= last.bound + 1) {
                    next = {last.step, last.bound + next.step / last.step * next.bound, 0, 0};
                    --kept;
                }
            }
            next.reach = next.step * next.bound + (kept > 0 ? terms_[kept - 1].reach : 0);
            next.divisor = kept > 0 ? std::gcd(next.step, terms_[kept - 1].divisor) : next.step;
            terms_[kept++] = next;
        }
        count_ = kept;
    }

    /// With the first `count` terms.
    bool search(std::size_t count, std::int64_t total) {
        if (count == 0) return total == 0;
        const term& last = terms_[count - 1];
        if (total < 0 || total > last.reach || total % last.divisor != 0) return false;
        const std::int64_t beyond_rest = total - (last.reach - last.step * last.bound);
        for (std::int64_t n = std::min(last.bound, total / last.step); n >= 0 && n * last.step >= beyond_rest;
             --n) {
            if (++trials_ > most_trials || search(count - 1, total - n * last.step)) return true;
        }
        return false;
    }

    std::array<term, most_terms> terms_{};
    std::size_t count_ = 0;
    int trials_ = 0;
};

} // namespace kiln::detail
