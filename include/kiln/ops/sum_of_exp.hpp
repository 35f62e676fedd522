#pragma once

#include <kiln/ops/reduction_definition.hpp>

#include <algorithm>

namespace kiln::detail::reductions {

/// `sum(exp(x - max(x)))` in one pass. The terms are relative to a pivot at most 1 below the maximum so far.
/// Following the maximum exactly would add a rounding error for each element of a rising row.
///
/// As in the formula, the result is NaN if an element is NaN or the maximum is infinite.
template <std::floating_point T>
struct sum_of_exp : defaults<T> {
    static constexpr std::string_view name = "sum_of_exp";
    static constexpr bool combines_lifted = true;
    static constexpr device_code device = R"(
struct state {
    $T pivot, largest, total;
};
static state identity() { return {$lowest, $lowest, 0}; }
static state lift($T x) { return {x, x, 1}; }
static state combine(state a, state b, bool) {
    const bool keeps_a = b.largest <= a.pivot + 1;
    const state kept = keeps_a ? a : b, moved = keeps_a ? b : a;
    const $T gap = moved.pivot == kept.pivot ? 0 : moved.pivot - kept.pivot;
    return {kept.pivot, fmax(a.largest, b.largest), kept.total + moved.total * exp(gap)};
}
// Scaling a gap for exp2 loses digits only of terms that hardly count.
template <int count>
static state combine_lifted(const state* lifted) {
    $T peak = $lowest, total = 0;
#pragma unroll
    for (int i = 0; i < count; ++i) peak = sizeof peak == 4 ? fmax(lifted[i].pivot, peak) : lifted[i].pivot > peak ? lifted[i].pivot : peak;
    const $T base = peak == $lowest ? 0 : peak;
#pragma unroll
    for (int i = 0; i < count; ++i) {
        const $T gap = lifted[i].pivot - base;
        total += sizeof gap == 4 ? exp2(gap * ($T)1.4426950408889634) : exp(gap);
    }
    return {peak, peak, total};
}
static $R finish(state all, long long, double) { return all.total * exp(all.pivot - all.largest); }
)";

    struct state {
        T pivot, largest, total;
    };
    static state identity() {
        constexpr T lowest = -std::numeric_limits<T>::infinity();
        return {lowest, lowest, 0};
    }
    static state lift(T x) { return {x, x, 1}; }
    static state combine(state a, state b) {
        const bool keeps_a = b.largest <= a.pivot + 1;
        const state kept = keeps_a ? a : b, moved = keeps_a ? b : a;
        const T gap = moved.pivot == kept.pivot ? 0 : moved.pivot - kept.pivot;
        return {kept.pivot, std::max(a.largest, b.largest), kept.total + moved.total * std::exp(gap)};
    }
    static T finish(state all, std::int64_t, double) { return all.total * std::exp(all.pivot - all.largest); }
};

} // namespace kiln::detail::reductions
