#pragma once

#include <kiln/algorithm/passes.hpp>
#include <kiln/algorithm/rearrange.hpp>
#include <kiln/algorithm/scan.hpp>
#include <kiln/array/reductions.hpp>
#include <kiln/core/config.hpp>

namespace kiln::detail {

/// Gives an axis a new extent. The element at each index comes from `origin(index)`.
template <class Origin>
node_ptr remapped(std::string_view operation, const node_ptr& source, int axis, std::int64_t extent,
                  Origin origin) {
    return gather_along(operation, source,
                        origin(indices_along(operation, source->extents.rank(), axis, extent)), axis);
}

inline std::int64_t repeated_extent(std::string_view operation, std::int64_t extent, std::int64_t count) {
    if (count < 0)
        throw value_error(
            fmt::format("{}: cannot repeat {} times; the count must be 0 or more", operation, count));
    return checked_size(operation, {extent, count});
}

KILN_API node_ptr roll(const node_ptr& source, const shape& shifts, const axes* along) {
    const auto origin = [](const index_expr& index, std::int64_t shift, std::int64_t extent) {
        return in_range(index - ops::wrap_index::host(shift, extent), extent, wrap);
    };
    if (!along)
        return source->size == 0
                   ? source
                   : gather_flat(source, origin(positions("roll", source->extents), shifts[0], source->size));
    if (shifts.rank() != along->rank() && shifts.rank() != 1 && along->rank() != 1) {
        throw shape_error(
            fmt::format("roll: shifts {} do not match axes {}; give one shift, or one for each axis",
                        to_string(shifts), to_string(*along)));
    }
    node_ptr result = source;
    for (int i = 0; i < (shifts.rank() == 1 ? along->rank() : shifts.rank()); ++i) {
        const int axis = checked_axis("roll", (*along)[i % along->rank()], source->extents.rank());
        const std::int64_t extent = source->extents[axis];
        if (extent == 0 || shifts[i % shifts.rank()] == 0) continue;
        result = remapped("roll", result, axis, extent, [&](const index_expr& index) {
            return origin(index, shifts[i % shifts.rank()], extent);
        });
    }
    return result;
}

KILN_API node_ptr tile(const node_ptr& source, const shape& repeats) {
    node_ptr result = source;
    while (result->extents.rank() < repeats.rank()) result = make_expand_dims(result, 0);
    for (int back = 1; back <= repeats.rank(); ++back) {
        const int axis = result->extents.rank() - back;
        const std::int64_t extent = result->extents[axis];
        if (repeats[-back] == 1) continue;
        result = remapped("tile", result, axis, repeated_extent("tile", extent, repeats[-back]),
                          [&](const index_expr& index) { return index % extent; });
    }
    return result;
}

KILN_API node_ptr repeat(const node_ptr& source, std::int64_t count, axis_or_flat axis) {
    const auto origin = [&](const index_expr& index) { return floor_divide(index, count); };
    if (axis.is_flat)
        return gather_flat(source,
                           origin(positions("repeat", repeated_extent("repeat", source->size, count))));
    const int along = checked_axis("repeat", axis.given, source->extents.rank());
    return remapped("repeat", source, along, repeated_extent("repeat", source->extents[along], count),
                    origin);
}

KILN_API node_ptr repeat(const node_ptr& source, const index_expr& counts, axis_or_flat axis) {
    refuse_unless_host_may_read("repeat");
    const stream_scope together = on_device_of("repeat", {source, node_of(counts)});
    const int along = axis.is_flat ? 0 : checked_axis("repeat", axis.given, source->extents.rank());
    const std::int64_t extent = axis.is_flat ? source->size : source->extents[along];
    require_broadcasts_to("repeat", counts.shape(), extent);
    if (extent == 0) return evaluate(repeat(source, 0, axis));

    const index_expr each = broadcast_to(counts, extent);
    if (const std::int64_t least = kiln::min(each).item(); least < 0)
        repeated_extent("repeat", extent, least);
    // In double, the total cannot wrap around.
    if (const double total = sum(astype<double>(each)).item(); total > static_cast<double>(max_elements))
        throw shape_error(fmt::format("repeat: the counts add up to {}; the limit is 2^58 elements", total));
    const gpu_array<std::int64_t> ends = cumsum(each);
    const index_expr origins = searchsorted(ends, positions("repeat", ends(-1).item()), side::right);
    return evaluate(axis.is_flat ? gather_flat(source, origins) : gather(source, origins, along));
}

KILN_API std::array<std::int64_t, 2> pad_widths::along(int axis, int rank) const {
    if (before_.rank() != 1 && before_.rank() != rank) {
        throw shape_error(
            fmt::format("pad: {} pairs of widths do not suit rank {}; give one, or one for each axis",
                        before_.rank(), rank));
    }
    const std::array widths{before_[axis % before_.rank()], after_[axis % after_.rank()]};
    for (const std::int64_t width : widths) {
        if (width < 0 || width > max_elements)
            throw value_error(fmt::format("pad: cannot pad by {}; a width must be from 0 to 2^58", width));
    }
    return widths;
}

KILN_API node_ptr pad(const node_ptr& source, const pad_widths& widths, index_mode mode) {
    node_ptr result = source;
    for (int axis = 0; axis < source->extents.rank(); ++axis) {
        const std::array ends = widths.along(axis, source->extents.rank());
        const std::int64_t extent = source->extents[axis];
        if (ends[0] + ends[1] == 0) continue;
        if (extent == 0) {
            throw shape_error(
                fmt::format("pad: axis {} of shape {} has no elements to copy; pad it with a constant", axis,
                            to_string(source->extents)));
        }
        result = remapped("pad", result, axis, ends[0] + extent + ends[1],
                          [&](const index_expr& index) { return in_range(index - ends[0], extent, mode); });
    }
    return result;
}

KILN_API padding pad_for_constant(const node_ptr& source, const pad_widths& widths) {
    const int rank = source->extents.rank();
    std::optional<expr<bool>> tests;
    shape extents = source->extents;
    for (int axis = 0; axis < rank; ++axis) {
        const auto [before, after] = widths.along(axis, rank);
        if (before + after == 0) continue;
        const index_expr index = indices_along("pad", rank, axis, extents[axis] += before + after);
        const expr<bool> test = apply<ops::is_within>(index - before, source->extents[axis]);
        tests = tests ? *tests && test : test;
    }
    const expr<bool> is_inside = tests.value_or(true);
    if (source->size > 0) return {pad(source, widths, clamp), is_inside};
    context_state& where = device_of("pad", {source});
    const node_ptr zero = make_array("pad", source->type, {}, context{where});
    clear(region_of(*zero), stream_for(where));
    return {zero, broadcast_to(is_inside, extents)};
}

KILN_API std::array<node_ptr, 2> neighbours(const node_ptr& source, std::int64_t axis) {
    std::vector<subscript> later(
        static_cast<std::size_t>(checked_axis("diff", axis, source->extents.rank())) + 1, all);
    std::vector<subscript> earlier = later;
    later.back() = slice{1, {}};
    earlier.back() = slice{{}, -1};
    return {make_subscript(source, later), make_subscript(source, earlier)};
}

KILN_API std::int64_t checked_differences(const shape& extents, std::int64_t order, std::int64_t axis) {
    if (order < 0) throw value_error(fmt::format("diff: order {} is negative", order));
    return std::min(order, extents[checked_axis("diff", axis, extents.rank())]);
}

} // namespace kiln::detail
