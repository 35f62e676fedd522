#pragma once

#include <kiln/core/layout.hpp>
#include <kiln/core/slice.hpp>

#include <span>

namespace kiln::detail {

/// A way of looking at a source: every slice, transpose, broadcast, flip and diagonal is one.
struct window {
    /// The source's index along one of its axes is `start + step * (the window's index along follows)`.
    struct source_axis {
        std::int64_t start = 0;
        std::int64_t step = 0;
        int follows = 0;
        /// In a sliding window, the window's index along this axis is added too.
        int slides_with = -1;

        bool operator==(const source_axis&) const = default;
    };

    shape extents;
    per_axis<source_axis> source{};

    /// Appends an axis that walks the given axis of the source.
    void walk(int axis, std::int64_t extent, std::int64_t start = 0, std::int64_t step = 1) {
        // A step that is never taken may be huge, and would overflow a stride.
        source[axis] = {extent > 0 ? start : 0, extent > 1 ? step : step > 0 ? 1 : -1, extents.rank()};
        extents.push_back(extent);
    }

    layout apply_to(const layout& original, int source_rank) const {
        layout result{original.offset};
        for (int axis = 0; axis < source_rank; ++axis) {
            result.offset += original.strides[axis] * source[axis].start;
            result.strides[source[axis].follows] += original.strides[axis] * source[axis].step;
            if (source[axis].slides_with >= 0)
                result.strides[source[axis].slides_with] += original.strides[axis];
        }
        return result;
    }
};

inline void walk_slice(window& result, int axis, std::int64_t extent, const slice& range) {
    if (range.step == 0) throw value_error("slice: the step is 0; use a positive or a negative step");
    const std::int64_t step = std::clamp(range.step, -max_elements, max_elements);
    const std::int64_t lowest = step > 0 ? 0 : -1;
    const std::int64_t highest = lowest + extent;
    const auto resolve = [&](slice_bound bound, std::int64_t open) {
        if (!bound.is_given) return open;
        return std::clamp(bound.value < 0 ? bound.value + extent : bound.value, lowest, highest);
    };
    const std::int64_t start = resolve(range.start, step > 0 ? lowest : highest);
    const std::int64_t stop = resolve(range.stop, step > 0 ? highest : lowest);
    const std::int64_t distance = std::max<std::int64_t>(step > 0 ? stop - start : start - stop, 0);
    result.walk(axis, step == 1 ? distance : ceil_div(distance, std::abs(step)), start, step);
}

inline window subscripted(const shape& source, std::span<const subscript> subscripts) {
    using role = subscript::role;
    int consumed = 0;
    int ellipses = 0;
    for (const subscript& each : subscripts) {
        consumed += each.is == role::position || each.is == role::range ? 1 : 0;
        ellipses += each.is == role::remaining_axes ? 1 : 0;
    }
    if (consumed > source.rank()) {
        throw index_error(fmt::format("index: {} subscripts for shape {}; give at most {}", consumed,
                                      to_string(source), source.rank()));
    }
    if (ellipses > 1) throw index_error("index: ellipsis appears twice; give at most one");

    window result;
    int axis = 0;
    const auto keep_whole = [&](std::int64_t axes) {
        for (; axes > 0; --axes, ++axis) result.walk(axis, source[axis]);
    };
    for (const subscript& next : subscripts) {
        if (next.is == role::new_axis) {
            result.extents.push_back(1);
        } else if (next.is == role::remaining_axes) {
            keep_whole(source.rank() - consumed);
        } else if (next.is == role::range) {
            walk_slice(result, axis, source[axis], next.range);
            ++axis;
        } else if (next.position >= -source[axis] && next.position < source[axis]) {
            result.source[axis].start = next.position < 0 ? next.position + source[axis] : next.position;
            ++axis;
        } else {
            throw index_error(fmt::format("index: {} is out of range for axis {} of shape {}", next.position,
                                          axis, to_string(source)));
        }
    }
    keep_whole(source.rank() - axis);
    return result;
}

inline window permuted(const shape& source, const axes& order) {
    if (axis_set::of("transpose", order, source.rank()) != axis_set::first(source.rank())) {
        throw value_error(fmt::format("transpose: order {} does not suit shape {}; name each axis once",
                                      to_string(order), to_string(source)));
    }
    window result;
    for (const std::int64_t axis : order)
        result.walk(checked_axis("transpose", axis, source.rank()), source[axis]);
    return result;
}

inline window with_axes_moved(const shape& source, const axes& from, const axes& to) {
    const int rank = source.rank();
    const axis_set moved = axis_set::of("moveaxis", from, rank);
    const axis_set taken = axis_set::of("moveaxis", to, rank);
    if (from.size() != to.size()) {
        throw value_error(
            fmt::format("moveaxis: axes {} cannot go to places {}; give one place for each axis",
                        to_string(from), to_string(to)));
    }
    axes order = source;
    for (int i = 0; i < from.rank(); ++i) order[to[i]] = from[i];
    for (int place = 0, axis = 0; place < rank; ++place) {
        if (taken.contains(place)) continue;
        while (moved.contains(axis)) ++axis;
        order[place] = axis++;
    }
    return permuted(source, order);
}

inline window stretched(const shape& source, const shape& target) {
    checked_size("broadcast_to", target);
    require_broadcasts_to("broadcast_to", source, target);
    window result{target};
    for (int axis = 0; axis < source.rank(); ++axis) {
        const int place = axis + target.rank() - source.rank();
        result.source[axis] = {0, source[axis] == target[place] ? 1 : 0, place};
    }
    return result;
}

inline window flipped(const shape& source, axis_set turned) {
    window result;
    for (int axis = 0; axis < source.rank(); ++axis) {
        walk_slice(result, axis, source[axis], {{}, {}, turned.contains(axis) ? -1 : 1});
    }
    return result;
}

inline window squeezed(const shape& source, const axes& list) {
    const axis_set dropped = axis_set::of("squeeze", list, source.rank());
    window result;
    for (int axis = 0; axis < source.rank(); ++axis) {
        if (!dropped.contains(axis)) {
            result.walk(axis, source[axis]);
        } else if (source[axis] != 1) {
            throw shape_error(
                fmt::format("squeeze: axis {} of shape {} does not have extent 1; index it instead", axis,
                            to_string(source)));
        }
    }
    return result;
}

inline window expanded(const shape& source, const axes& places) {
    const int rank = source.rank() + places.rank();
    const axis_set inserted = axis_set::of("expand_dims", places, rank);
    window result;
    for (int place = 0, axis = 0; place < rank; ++place) {
        if (inserted.contains(place)) {
            result.extents.push_back(1);
        } else {
            result.walk(axis, source[axis]);
            ++axis;
        }
    }
    return result;
}

/// A new last axis walks so many neighbours along `axis`, which has at least that many.
inline window sliding(const shape& source, int axis, std::int64_t length) {
    window result;
    for (int each = 0; each < source.rank(); ++each)
        result.walk(each, source[each] - (each == axis ? length - 1 : 0));
    result.source[axis].slides_with = source.rank();
    result.extents.push_back(length);
    return result;
}

inline window diagonal_of(const shape& source, std::int64_t offset, std::int64_t first, std::int64_t second) {
    const axis_set pair = axis_set::of("diagonal", {first, second}, source.rank());
    window result;
    for (int axis = 0; axis < source.rank(); ++axis) {
        if (!pair.contains(axis)) result.walk(axis, source[axis]);
    }
    offset = std::clamp(offset, -max_elements, max_elements);
    const std::int64_t row = std::max<std::int64_t>(-offset, 0);
    const std::int64_t column = std::max<std::int64_t>(offset, 0);
    const auto length = std::max<std::int64_t>(std::min(source[first] - row, source[second] - column), 0);
    result.source[checked_axis("diagonal", first, source.rank())] = {length > 0 ? row : 0, 1,
                                                                     result.extents.rank()};
    result.walk(checked_axis("diagonal", second, source.rank()), length, column);
    return result;
}

} // namespace kiln::detail
