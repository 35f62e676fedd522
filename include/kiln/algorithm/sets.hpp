#pragma once

#include <kiln/algorithm/unique.hpp>

namespace kiln {

/// What unique_inverse gives. @header{sets}
template <element T>
struct values_and_inverse {
    /// The distinct values, ascending.
    gpu_array<T> values;
    /// With the input's shape, each element's place among the values.
    gpu_array<std::int64_t> inverse;
};

/// What unique_all gives. @header{sets}
template <element T>
struct unique_result {
    /// The distinct values, ascending.
    gpu_array<T> values;
    /// The row-major position at which each value first occurs.
    gpu_array<std::int64_t> indices;
    /// With the input's shape, each element's place among the values.
    gpu_array<std::int64_t> inverse;
    /// How often each value occurs.
    gpu_array<std::int64_t> counts;
};

/// @{ `unique`, with where each value occurs. @nothrow @waits to learn the size. @header{sets}
template <array_like A>
values_and_inverse<typename A::value_type> unique_inverse(const A& x) {
    auto values = kiln::unique(x);
    gpu_array inverse = kiln::searchsorted(values, x);
    return {std::move(values), std::move(inverse)};
}

template <array_like A>
unique_result<typename A::value_type> unique_all(const A& x) {
    detail::refuse_unless_host_may_read("unique");
    const detail::sorted in_order =
        detail::sort(detail::as_keys(x), {.operation = "unique", .wants_positions = true});
    const detail::array_of<A> keys{in_order.keys};
    const gpu_array<std::int64_t> starts = kiln::flatnonzero(detail::starts_a_run(keys));
    detail::array_of<A> values = kiln::take(keys, starts, clamp);
    gpu_array inverse = kiln::searchsorted(values, x);
    return {std::move(values), kiln::take(detail::index_expr{in_order.items}, starts, clamp),
            std::move(inverse), detail::lengths_of_runs(starts, keys.size())};
}
/// @}

/// Whether each element equals one of `wanted`, which is sorted at once. NaN equals nothing.
/// @plain @header{sets}
template <array_like A, array_like B>
expr<bool> isin(const A& x, const B& wanted) {
    if (wanted.size() == 0) return astype<bool>(x) && false;
    const detail::array_of<B> sorted{detail::sort(detail::as_keys(wanted), {"isin"}).keys};
    // Integers of either sign that wrap find another element, which the exact comparison then refuses.
    if constexpr (std::integral<detail::element_of<A>> && std::integral<detail::element_of<B>>)
        return kiln::take(sorted, kiln::searchsorted(sorted, astype<detail::element_of<B>>(x)), clamp) == x;
    else
        return kiln::take(sorted, kiln::searchsorted(sorted, x), clamp) == x;
}

} // namespace kiln
