#pragma once

#include <kiln/core/config.hpp>
#include <kiln/plan/node_data.hpp>
#include <kiln/plan/views.hpp>

namespace kiln::detail {

KILN_API node_ptr make_view(const node_ptr& source, const window& seen) {
    const std::int64_t size = checked_size("view", seen.extents);
    if (const auto* elements = source->as<node::leaf>()) {
        const layout place = seen.apply_to(elements->place, source->extents.rank());
        return make_leaf({elements->memory, place, elements->is_counter}, source->type, seen.extents, size,
                         source->context);
    }
    node_ptr made = make_node(seen, source->type, seen.extents, size);
    made->is_flat = false;
    attach("view", *made, source);
    return made;
}

KILN_API node_ptr make_subscript(const node_ptr& source, std::span<const subscript> subscripts) {
    return make_view(source, subscripted(source->extents, subscripts));
}

KILN_API node_ptr make_transpose(const node_ptr& source, const axes* order) {
    axes backwards;
    for (int axis = source->extents.rank() - 1; axis >= 0; --axis) backwards.push_back(axis);
    return make_view(source, permuted(source->extents, order ? *order : backwards));
}

KILN_API node_ptr make_flip(const node_ptr& source, const axes* turned) {
    const int rank = source->extents.rank();
    return make_view(source, flipped(source->extents,
                                     turned ? axis_set::of("flip", *turned, rank) : axis_set::first(rank)));
}

KILN_API node_ptr make_squeeze(const node_ptr& source, const axes* dropped) {
    axes unit_axes;
    for (int axis = 0; axis < source->extents.rank(); ++axis) {
        if (source->extents[axis] == 1) unit_axes.push_back(axis);
    }
    return make_view(source, squeezed(source->extents, dropped ? *dropped : unit_axes));
}

KILN_API node_ptr make_expand_dims(const node_ptr& source, const axes& places) {
    return make_view(source, expanded(source->extents, places));
}

KILN_API node_ptr make_moveaxis(const node_ptr& source, const axes& from, const axes& to) {
    return make_view(source, with_axes_moved(source->extents, from, to));
}

KILN_API node_ptr make_diagonal(const node_ptr& source, std::int64_t offset, std::int64_t first,
                                std::int64_t second) {
    return make_view(source, diagonal_of(source->extents, offset, first, second));
}

KILN_API node_ptr make_broadcast(const node_ptr& source, const shape& target) {
    return make_view(source, stretched(source->extents, target));
}

KILN_API node_ptr make_sliding_windows(const node_ptr& source, const shape& lengths, const axes* along) {
    constexpr std::string_view name = "sliding_window_view";
    const int rank = source->extents.rank();
    if (lengths.rank() != (along ? along->rank() : rank)) {
        throw shape_error(fmt::format("{}: window {} does not suit {} {}; give one length for each axis",
                                      name, to_string(lengths), along ? "axes" : "shape",
                                      to_string(along ? *along : source->extents)));
    }
    if (rank + lengths.rank() > max_rank) {
        throw shape_error(fmt::format("{}: shape {} and window {} would have more than {} axes together",
                                      name, to_string(source->extents), to_string(lengths), max_rank));
    }
    node_ptr result = source;
    for (int i = 0; i < lengths.rank(); ++i) {
        const int axis = along ? checked_axis(name, (*along)[i], rank) : i;
        if (lengths[i] < 0)
            throw value_error(fmt::format("{}: window {} has a negative length", name, to_string(lengths)));
        if (lengths[i] > result->extents[axis]) {
            throw shape_error(
                fmt::format("{}: window {} is longer than axis {} of shape {}; pad the array first", name,
                            to_string(lengths), axis, to_string(source->extents)));
        }
        result = make_view(result, sliding(result->extents, axis, lengths[i]));
    }
    return result;
}

KILN_API node_ptr make_retyped(const node_ptr& array, dtype type) {
    const node::leaf& elements = *array->as<node::leaf>();
    const auto from = static_cast<std::int64_t>(bytes_of(array->type)),
               to = static_cast<std::int64_t>(bytes_of(type));
    shape extents = array->extents;
    layout place = elements.place;
    if (from != to) {
        const int last = extents.rank() - 1;
        bool is_whole = last >= 0 && (place.strides[last] == 1 || extents[last] <= 1 || array->size == 0);
        const auto rescale = [&](std::int64_t& count) {
            is_whole = is_whole && count * from % to == 0;
            count = count * from / to;
        };
        rescale(place.offset);
        for (int axis = 0; axis < last; ++axis) rescale(place.strides[axis] *= extents[axis] > 1 ? 1 : 0);
        if (is_whole) rescale(extents[last]);
        if (!is_whole) {
            throw shape_error(
                fmt::format("view_as: the rows of shape {} of {} are not contiguous and aligned runs of "
                            "whole {} elements; eval or reshape the array first",
                            to_string(array->extents), name_of(array->type), name_of(type)));
        }
        place.strides[last] = 1;
    }
    return make_leaf({elements.memory, place}, type, extents, checked_size("view_as", extents),
                     array->context);
}

KILN_API node_ptr make_reshape(const node_ptr& source, const shape& wanted) {
    const shape extents = resolve_reshape(source->extents, wanted);
    if (const auto* elements = source->as<node::leaf>(); elements && source->is_flat) {
        return make_leaf({elements->memory, row_major(extents, elements->place.offset), elements->is_counter},
                         source->type, extents, source->size, source->context);
    }
    if (extents == source->extents) return source;

    node_ptr made = make_node(node::reshape{}, source->type, extents, source->size);
    attach("reshape", *made, source->is_flat ? source : make_store(source));
    return made;
}

KILN_API std::array<node_ptr, 2> align_for_dot(const node_ptr& a, const node_ptr& b) {
    const int a_rank = a->extents.rank();
    const int b_rank = b->extents.rank();
    if (a_rank == 0 || b_rank == 0) return {make_expand_dims(a, -1), make_expand_dims(b, -1)};

    const int summed = std::max(b_rank - 2, 0);
    if (a->extents[-1] != b->extents[summed]) {
        throw shape_error(
            fmt::format("dot: shapes {} and {} do not align; the last axis of the first must have "
                        "the extent of axis {} of the second",
                        to_string(a->extents), to_string(b->extents), summed));
    }
    axes room_for_b;
    for (int axis = 0; axis < b_rank - 1; ++axis) room_for_b.push_back(a_rank - 1 + axis);
    return {make_expand_dims(a, room_for_b), make_moveaxis(b, summed, -1)};
}

} // namespace kiln::detail
