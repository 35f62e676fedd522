#pragma once

#include <kiln/algorithm/scatter.hpp>
#include <kiln/array/reductions.hpp>

namespace kiln {
namespace detail {

/// So many counts, or with weights sums, of the elements' bins. A negative bin is left out.
node_ptr count_in_bins(std::string_view operation, const index_expr& bins, const node_ptr& weights,
                       std::int64_t count);

node_ptr bincount(const index_expr& bins, const node_ptr& weights, std::int64_t least_length);

/// Refuses what NumPy does, and widens an empty range by a half either way.
std::array<double, 2> checked_range(std::int64_t bins, double low, double high);
void check_edges(const node_ptr& edges, bool (*ascend)(const node_ptr&));

template <class W>
node_ptr as_weights(const W& weights) {
    return node_to_assign<double>(weights);
}

template <class A>
index_expr equal_bins(const A& x, std::int64_t bins, double given_low, double given_high) {
    require_ordered<element_of<A>>();
    using T = std::conditional_t<std::same_as<widened<element_of<A>>, float>, float, double>;
    constexpr std::string_view name = "histogram";
    const auto [low, high] = checked_range(bins, given_low, given_high);
    // An end that rounded to infinity would let infinite elements in.
    constexpr double largest = std::numeric_limits<T>::max();
    std::array operands{node_as<T>(name, x),
                        address_of_sorted(node_of(evenly_spaced<T>(low, high, bins + 1, true))),
                        node_as<T>(name, std::max(low, -largest)),
                        node_as<T>(name, std::min(high, largest)),
                        node_as<T>(name, static_cast<double>(bins) / (high - low)),
                        node_as<std::int32_t>(name, bins - 1)};
    return index_expr{
        make_call(operation_for<ops::find_bin, T, std::uint64_t, T, T, T, std::int32_t>, operands)};
}

template <class A, class E>
index_expr bins_between(const A& x, const E& edges) {
    const auto ascend = [](const node_ptr& given) {
        const expr_of<E> each{given};
        return all_of(each(slice{{}, -1}) <= each(slice{1, {}})).item();
    };
    check_edges(node_of(edges), ascend);
    return kiln::where(x <= edges(-1), searchsorted(edges(slice{{}, -1}), x, side::right) - 1, -1);
}

} // namespace detail

/// @{ How often each number from 0 to the largest occurs, or the sum of its weights. Such sums may differ in
/// their last digits from run to run.
/// @throws shape_error unless the numbers are a vector, and the weights have its shape.
/// @throws value_error for a negative number or minlength. @waits to learn the largest.
template <array_like I>
gpu_array<std::int64_t> bincount(const I& numbers, detail::any_integer minlength = 0) {
    return gpu_array<std::int64_t>{detail::bincount(detail::as_indices(numbers), {}, minlength)};
}

template <array_like I, array_like W>
gpu_array<double> bincount(const I& numbers, const W& weights, detail::any_integer minlength = 0) {
    return gpu_array<double>{
        detail::bincount(detail::as_indices(numbers), detail::as_weights(weights), minlength)};
}
/// @}

/// @{ The counts, or the sums of weights, in equal bins whose edges are `linspace(low, high, bins + 1)`. Only
/// the last bin includes its upper edge. NaN and values outside are left out.
/// @throws value_error unless there are 1 to 2^30 bins, and the range is finite with its low end first.
/// @throws shape_error for weights of another shape. @nowait
template <array_like A>
gpu_array<std::int64_t> histogram(const A& x, detail::any_integer bins, double low, double high) {
    return gpu_array<std::int64_t>{
        detail::count_in_bins("histogram", detail::equal_bins(x, bins, low, high), {}, bins)};
}

template <array_like A, array_like W>
gpu_array<double> histogram(const A& x, detail::any_integer bins, double low, double high, const W& weights) {
    return gpu_array<double>{detail::count_in_bins("histogram", detail::equal_bins(x, bins, low, high),
                                                   detail::as_weights(weights), bins)};
}
/// @}

/// @{ The counts, or the sums of weights, between given edges.
/// @throws value_error unless the edges ascend.
/// @throws shape_error unless they are a vector of two or more, or for weights of another shape than x.
/// @waits to check the edges.
template <array_like A, array_like E>
gpu_array<std::int64_t> histogram(const A& x, const E& edges) {
    return gpu_array<std::int64_t>{
        detail::count_in_bins("histogram", detail::bins_between(x, edges), {}, edges.size() - 1)};
}

template <array_like A, array_like E, array_like W>
gpu_array<double> histogram(const A& x, const E& edges, const W& weights) {
    return gpu_array<double>{detail::count_in_bins("histogram", detail::bins_between(x, edges),
                                                   detail::as_weights(weights), edges.size() - 1)};
}
/// @}

} // namespace kiln
