#pragma once

#include <kiln/algorithm/take.hpp>

#include <bit>

namespace kiln {

/// @{ The direction of a sort. Every sort is stable, in either. NaN comes last, and -0.0 equals 0.0.
enum class sort_order : std::uint8_t { ascending, descending };

inline constexpr sort_order ascending = sort_order::ascending;
inline constexpr sort_order descending = sort_order::descending;
/// @}

/// What sort_by_key gives.
template <element Key, element Value>
struct keys_and_values {
    /// Sorted.
    gpu_array<Key> keys;
    /// In their keys' order.
    gpu_array<Value> values;
};

/// What top_k gives.
template <element T>
struct values_and_indices {
    /// Sorted.
    gpu_array<T> values;
    /// Where each stood along the axis.
    gpu_array<std::int64_t> indices;
};

namespace detail {

struct sort_request {
    std::string_view operation;
    axis_or_flat axis{};
    sort_order order = ascending;
    bool wants_keys = true;
    /// Each key's item is where it stood.
    bool wants_positions = false;
    /// Otherwise these, if any, move with their keys.
    node_ptr items{};
    /// The keys differ in no more than their lowest so many bytes.
    std::size_t key_bytes = 8;
};

/// The `key_bytes` of keys from 0 to `highest`.
inline std::size_t bytes_to_hold(std::int64_t highest) {
    return (static_cast<std::size_t>(std::bit_width(static_cast<std::uint64_t>(highest) | 1U)) + 7) / 8;
}

struct sorted {
    node_ptr keys;
    node_ptr items;
};

sorted sort(const node_ptr& keys, const sort_request& request);
sorted top_k(const node_ptr& keys, std::int64_t count, std::int64_t axis, sort_order order);

template <array_like A>
const node_ptr& as_keys(const A& x) {
    require_ordered<element_of<A>>();
    return node_of(x);
}

} // namespace detail

/// @{ A sorted copy. @bad_axis @nowait
template <array_like A>
auto sort(const A& x, detail::any_integer axis = -1, sort_order order = ascending) {
    return detail::array_of<A>{detail::sort(detail::as_keys(x), {"sort", std::int64_t{axis}, order}).keys};
}
auto sort(const array_like auto& x, sort_order order) { return kiln::sort(x, -1, order); }
/// @}

/// @{ The indices along the axis that would sort. @bad_axis @nowait
template <array_like A>
gpu_array<std::int64_t> argsort(const A& x, detail::any_integer axis = -1, sort_order order = ascending) {
    return gpu_array<std::int64_t>{
        detail::sort(detail::as_keys(x), {"argsort", std::int64_t{axis}, order, false, true}).items};
}
auto argsort(const array_like auto& x, sort_order order) { return kiln::argsort(x, -1, order); }
/// @}

/// @{ The sorted keys, and values of the same shape in their keys' order.
/// @throws shape_error for another shape. @bad_axis @nowait
template <array_like K, array_like V>
auto sort_by_key(const K& keys, const V& values, detail::any_integer axis = -1,
                 sort_order order = ascending) {
    const detail::sorted result = detail::sort(
        detail::as_keys(keys), {"sort_by_key", std::int64_t{axis}, order, true, false, node_of(values)});
    return keys_and_values<typename K::value_type, typename V::value_type>{detail::array_of<K>{result.keys},
                                                                           detail::array_of<V>{result.items}};
}
auto sort_by_key(const array_like auto& keys, const array_like auto& values, sort_order order) {
    return kiln::sort_by_key(keys, values, -1, order);
}
/// @}

/// @{ The first k of a sort along the axis, with their indices: the largest, unless the order is ascending.
/// @throws value_error unless k is from 0 to the axis's extent. @bad_axis @nowait
template <array_like A>
auto top_k(const A& x, detail::any_integer k, detail::any_integer axis = -1, sort_order order = descending) {
    const detail::sorted result = detail::top_k(detail::as_keys(x), k, axis, order);
    return values_and_indices<typename A::value_type>{detail::array_of<A>{result.keys},
                                                      gpu_array<std::int64_t>{result.items}};
}
auto top_k(const array_like auto& x, detail::any_integer k, sort_order order) {
    return kiln::top_k(x, k, -1, order);
}
/// @}

} // namespace kiln
