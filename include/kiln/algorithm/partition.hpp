#pragma once

#include <kiln/algorithm/sort.hpp>

// Both cost a sort, whose result is one of the partitions that NumPy allows. For a few of the least or the
// largest, top_k is quicker.

namespace kiln {
namespace detail {

inline sorted partitioned(std::string_view operation, const node_ptr& keys, std::int64_t place,
                          std::int64_t axis, bool wants_positions) {
    const shape& extents = shape_of(*keys);
    const int along = checked_axis(operation, axis, extents.rank());
    if (place < -extents[along] || place >= extents[along]) {
        throw index_error(fmt::format("{}: place {} is out of range for axis {} of shape {}", operation,
                                      place, along, to_string(extents)));
    }
    return sort(keys, {operation, along, ascending, !wants_positions, wants_positions});
}

} // namespace detail

/// @{ A copy in which that place along the axis holds what it would in a sort, with nothing greater before
/// it; or the indices that give one.
/// @throws index_error for an axis or a place out of range. @nowait @header{partition}
template <array_like A>
auto partition(const A& x, detail::any_integer place, detail::any_integer axis = -1) {
    return detail::array_of<A>{detail::partitioned("partition", detail::as_keys(x), place, axis, false).keys};
}

template <array_like A>
gpu_array<std::int64_t> argpartition(const A& x, detail::any_integer place, detail::any_integer axis = -1) {
    return gpu_array<std::int64_t>{
        detail::partitioned("argpartition", detail::as_keys(x), place, axis, true).items};
}
/// @}

} // namespace kiln
