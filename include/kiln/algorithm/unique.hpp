#pragma once

#include <kiln/algorithm/select.hpp>
#include <kiln/algorithm/sort.hpp>
#include <kiln/runtime/order/tracing.hpp>

namespace kiln {

/// What unique_counts gives.
template <element T>
struct values_and_counts {
    /// The distinct values, ascending.
    gpu_array<T> values;
    /// How often each occurs.
    gpu_array<std::int64_t> counts;
};

namespace detail {

template <class A>
array_of<A> sorted_flat(const A& x) {
    refuse_unless_host_may_read("unique");
    return array_of<A>{sort(as_keys(x), {"unique"}).keys};
}

template <class T>
expr<bool> starts_a_run(const gpu_array<T>& sorted) {
    const predecessors earlier = predecessors_in("unique", node_of(sorted), {});
    const expr<T> before{earlier.values};
    return earlier.is_first || (sorted != before && !kiln::isnan(before));
}

inline index_expr lengths_of_runs(const gpu_array<std::int64_t>& starts, std::int64_t end) {
    const index_expr next = positions("unique", starts.size()) + 1;
    return kiln::where(next < starts.size(), kiln::take(starts, next, clamp), end) - starts;
}

} // namespace detail

/// The distinct values, ascending. All NaNs count as one. @nothrow @waits to learn the size.
template <array_like A>
auto unique(const A& x) {
    const auto sorted = detail::sorted_flat(x);
    return kiln::compress(detail::starts_a_run(sorted), sorted);
}

/// `unique`, and how often each value occurs. @nothrow @waits to learn the size.
template <array_like A>
values_and_counts<typename A::value_type> unique_counts(const A& x) {
    const auto sorted = detail::sorted_flat(x);
    const gpu_array<std::int64_t> starts = kiln::flatnonzero(detail::starts_a_run(sorted));
    return {kiln::take(sorted, starts, clamp), detail::lengths_of_runs(starts, sorted.size())};
}

} // namespace kiln
