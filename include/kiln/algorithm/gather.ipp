#pragma once

#include <kiln/algorithm/gather.hpp>
#include <kiln/algorithm/gather_cost.hpp>
#include <kiln/algorithm/rewriter.hpp>
#include <kiln/core/config.hpp>
#include <kiln/ops/indexing.hpp>

namespace kiln::detail {

/// A counter of where the source's elements lie: a counter's own values, an array's offsets from its first
/// element, and else row-major positions.
inline node_ptr offsets_in(const node_ptr& source) {
    const auto* elements = source->as<node::leaf>();
    if (elements && elements->is_counter) return source;
    return make_counter("take", source->extents,
                        {0, (elements ? elements->place : row_major(source->extents)).strides});
}

KILN_API node_ptr elements_at(const node_ptr& source, const index_expr& offsets) {
    static constexpr auto takes = []<class... T>(const std::tuple<T...>*) {
        return std::array{&operation_for<ops::take<T>, std::uint64_t, std::int64_t>...};
    }(static_cast<element_types*>(nullptr));

    if (source->as<node::leaf>() && !is_in_memory(*source)) return node_of(offsets);
    std::array operands{make_address(is_in_memory(*source) ? source : make_store(source)), node_of(offsets)};
    return make_call(*takes[static_cast<std::size_t>(source->type)], operands);
}

/// `base + indices * stride`, without the steps that change nothing.
inline index_expr stepped(const node_ptr& base, const index_expr& indices, std::int64_t stride) {
    const index_expr steps = stride == 1 ? indices : indices * stride;
    const auto* counter = base->as<node::leaf>();
    return counter && base->size == 1 && counter->place.offset == 0 ? steps : index_expr{base} + steps;
}

KILN_API node_ptr chosen_where(const node_ptr& condition, const node_ptr& a, const node_ptr& b) {
    static constexpr auto choices = []<class... T>(const std::tuple<T...>*) {
        return std::array{&operation_for<ops::where, bool, T, T>...};
    }(static_cast<element_types*>(nullptr));

    std::array operands{condition, a, b};
    return make_call(*choices[static_cast<std::size_t>(a->type)], operands);
}

KILN_API node_ptr with_shape(const node_ptr& value, const shape& extents) {
    return value->extents == extents ? value : make_broadcast(value, extents);
}

KILN_API node_ptr without_axes(const node_ptr& single) {
    return single->extents.empty() ? single : make_squeeze(single, nullptr);
}

/// `pick` gathers from something that is read as a whole: the source, or each of its parts.
template <class Pick>
node_ptr picked(const node_ptr& source, Pick pick, const shape& extents, std::int64_t size) {
    return with_shape(is_worth_storing_to_gather(*source, size) ? pick(source) : rewriter{pick}(source),
                      extents);
}

KILN_API node_ptr gather_flat(const node_ptr& source, const index_expr& indices) {
    const auto pick = [&](const node_ptr& part) {
        if (part->size == 1) return without_axes(part);
        const node_ptr spread = with_shape(offsets_in(part), source->extents);
        const layout& place = spread->as<node::leaf>()->place;
        node_ptr offsets = make_leaf({{}, {place.offset}, true}, dtype::i64, {}, 1, nullptr);
        if (spread->is_flat) return elements_at(part, stepped(offsets, indices, 1));

        std::int64_t inner = 1;
        for (int axis = source->extents.rank() - 1; axis >= 0; inner *= source->extents[axis--]) {
            const std::int64_t extent = source->extents[axis];
            if (extent == 1 || place.strides[axis] == 0) continue;
            const index_expr outer = inner == 1 ? indices : floor_divide(indices, inner);
            offsets = node_of(stepped(offsets, axis == 0 ? outer : outer % extent, place.strides[axis]));
        }
        return elements_at(part, index_expr{offsets});
    };
    return picked(source, pick, indices.shape(), indices.size());
}

/// `inserted` axes take the place of `axis`. The indices broadcast to the result, which has these extents.
inline node_ptr gather_into(const node_ptr& source, const index_expr& indices, int axis, int inserted,
                            const shape& extents) {
    const auto pick = [&](const node_ptr& part) {
        const int own_axis = axis - (source->extents.rank() - part->extents.rank());
        if (own_axis < 0) return part;
        std::vector<subscript> first(static_cast<std::size_t>(own_axis), all);
        first.emplace_back(0);
        first.insert(first.end(), static_cast<std::size_t>(inserted), newaxis);

        const node_ptr offsets = offsets_in(part);
        const std::int64_t stride = offsets->as<node::leaf>()->place.strides[own_axis];
        if (part->extents[own_axis] == 1 || stride == 0) return make_subscript(part, first);
        return elements_at(part, stepped(make_subscript(offsets, first), indices, stride));
    };
    const std::int64_t size = checked_size("take", extents);
    context_state* owner = common_context("take", source->context, node_of(indices)->context);
    if (size == 0) return make_leaf({{}, row_major(extents)}, source->type, extents, 0, owner);
    return picked(source, pick, extents, size);
}

KILN_API node_ptr gather(const node_ptr& source, const index_expr& indices, int axis) {
    const shape& original = source->extents;
    shape extents = std::span{original.begin(), original.begin() + axis};
    axes trailing;
    for (const std::int64_t extent : indices.shape()) extents.push_back(extent);
    for (int after = axis + 1; after < original.rank(); ++after) {
        extents.push_back(original[after]);
        trailing.push_back(axis - after);
    }
    return gather_into(source, trailing.empty() ? indices : expand_dims(indices, trailing), axis,
                       indices.rank(), extents);
}

KILN_API node_ptr gather_along(std::string_view operation, const node_ptr& source, const index_expr& indices,
                               int axis) {
    shape others = source->extents;
    others[axis] = 1;
    if (indices.rank() != others.rank()) {
        throw shape_error(fmt::format(
            "{}: indices of shape {} do not have the rank of shape {}; add axes with newaxis or keepdims",
            operation, to_string(indices.shape()), to_string(source->extents)));
    }
    const shape extents = broadcast(operation, others, indices.shape());
    checked_size(operation, extents);
    return gather_into(source, indices, axis, 1, extents);
}

KILN_API index_expr indices_along(std::string_view operation, int rank, int axis, std::int64_t extent) {
    shape extents;
    for (int each = 0; each < rank; ++each) extents.push_back(each == axis ? extent : 1);
    return positions(operation, extents);
}

KILN_API index_expr in_range(const index_expr& indices, std::int64_t extent, index_mode mode) {
    if (mode == clamp || extent == 1) return apply<ops::clamp_index>(indices, extent);
    if (mode == wrap) return apply<ops::wrap_index>(indices, extent);
    if (mode == reflect) return apply<ops::reflect_index>(indices, extent);
    return apply<ops::symmetric_index>(indices, extent);
}

} // namespace kiln::detail
