#pragma once

#include <kiln/algorithm/lambda/combining.hpp>
#include <kiln/algorithm/segments/segment_request.hpp>
#include <kiln/array/reductions.hpp>

namespace kiln {
namespace detail {

template <array_like O>
node_ptr as_offsets(const O& offsets) {
    return std::same_as<element_of<O>, std::int32_t> ? node_of(offsets) : node_of(as_indices(offsets));
}

template <class Values, class Combine, class Start>
node_list segments_by(const Values& values, Combine combine, const Start& start,
                      const segment_request& request) {
    using state = state_type_of<Values>;
    return reduce_segments(state::nodes(request.operation, values),
                           combining<state>(request.operation, combine),
                           starting_nodes<state>(request.operation, start), request);
}

/// half and bfloat16 add up in float.
template <class T>
gpu_array<T> segment_totals(const expr<widened<T>>& values, const segment_request& request) {
    return gpu_array<widened<T>>{segments_by(values, std::plus{}, false, request)[0]};
}

template <bool SeeksLeast, class A>
auto segment_extremes(const A& values, const segment_request& request) {
    using T = element_of<A>;
    using limits = std::numeric_limits<T>;
    require_ordered<T>();
    T start = SeeksLeast ? limits::max() : limits::lowest();
    if constexpr (limits::has_infinity) start = SeeksLeast ? +limits::infinity() : -limits::infinity();
    const auto extreme = [](const expr<T>& a, const expr<T>& b) {
        return SeeksLeast ? minimum(a, b) : maximum(a, b);
    };
    return gpu_array<T>{segments_by(values, extreme, start, request)[0]};
}

} // namespace detail

/// An array of n sums along axis 0 for n + 1 offsets: sum i is of the values from `offsets[i]` up to
/// `offsets[i + 1]`. It has the type of `sum`, and the same bits each time.
/// @bad_offsets @header{segments}
template <array_like A, array_like O>
auto segment_sum(const A& values, const O& offsets) {
    using T = detail::total_t<A>;
    return detail::segment_totals<T>(astype<detail::widened<T>>(values),
                                     {"segment_sum", detail::as_offsets(offsets)});
}

/// Like segment_sum. An empty segment gives NaN. @bad_offsets @header{segments}
template <array_like A, array_like O>
gpu_array<detail::mean_t<A>> segment_mean(const A& values, const O& offsets) {
    using T = detail::mean_t<A>;
    constexpr bool is_real = !detail::complex_number<T>;
    auto found = detail::segment_totals<T>(astype<detail::widened<T>>(values),
                                           {"segment_mean", detail::as_offsets(offsets), is_real});
    if constexpr (!is_real) {
        auto columns = kiln::moveaxis(found, 0, -1);
        columns /= astype<typename T::value_type>(offsets(slice{1, {}}) - offsets(slice{{}, -1}));
    }
    return found;
}

/// @{ Like segment_sum. NaN wins. An empty segment's minimum is infinity or the type's greatest value, and
/// its maximum the other end.
/// @bad_offsets @header{segments}
template <array_like A, array_like O>
auto segment_min(const A& values, const O& offsets) {
    return detail::segment_extremes<true>(values, {"segment_min", detail::as_offsets(offsets)});
}

template <array_like A, array_like O>
auto segment_max(const A& values, const O& offsets) {
    return detail::segment_extremes<false>(values, {"segment_max", detail::as_offsets(offsets)});
}
/// @}

/// Like `reduce` by a lambda, or by a function from `elementwise`. A tuple of values gives a tuple of arrays.
/// @bad_lambda @bad_offsets @header{segments}
template <operands Values, array_like O, class Combine, operands Start>
auto reduce_segments(const Values& values, const O& offsets, Combine combine, const Start& start) {
    const detail::node_list found =
        detail::segments_by(values, combine, start, {"reduce_segments", detail::as_offsets(offsets)});
    const auto arrays = [](const auto&... each) {
        return std::tuple{gpu_array<detail::element_of<decltype(each)>>{node_of(each)}...};
    };
    auto all_of_them = std::apply(arrays, detail::state_type_of<Values>::expressions(found));
    if constexpr (operand<Values>)
        return std::get<0>(std::move(all_of_them));
    else
        return all_of_them;
}

} // namespace kiln
