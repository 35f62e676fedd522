#pragma once

#include <kiln/exec/cuda/families/contraction/tiling_search.hpp>

namespace kiln::detail::families::contraction {

/// Of some axes, the one along which the array's elements lie closest; -1 if it varies along none.
inline int fastest_among(const program& code, array_operand array, std::initializer_list<axis_set> groups) {
    for (int axis = 0; axis < code.extents.rank(); ++axis) {
        if (std::ranges::none_of(groups, [&](axis_set each) { return each.contains(axis); }))
            array.place.strides[axis] = 0;
    }
    return code.fastest_axis(array);
}

/// Puts the kernel's axes in groups, each in the memory order of the array that matters most to it.
inline void order_axes(const program& code, const division& parts, schedule& plan) {
    const detail::contraction& found = plan.found;
    axis_set batch;
    for (int axis = 0; axis < code.extents.rank(); ++axis) {
        if (!found.rows.contains(axis) && !found.columns.contains(axis) && !found.depth.contains(axis))
            batch.insert(axis);
    }
    int next = 0;
    const auto add_group = [&](axis_set group, const array_operand* model, std::int64_t& size) {
        const int first = next;
        for (int axis = 0; axis < code.extents.rank(); ++axis) {
            if (!group.contains(axis)) continue;
            int place = next++;
            for (; model && place > first &&
                   std::abs(model->place.strides[plan.axis_order[place - 1]]) <
                       std::abs(model->place.strides[axis]);
                 --place)
                plan.axis_order[place] = plan.axis_order[place - 1];
            plan.axis_order[place] = axis;
        }
        size = detail::contraction::size_of(code, group);
        return first;
    };
    add_group(batch, nullptr, plan.batch);
    plan.first_row_axis = add_group(found.rows, parts.panels[left].main, plan.height);
    plan.first_column_axis =
        add_group(found.columns, found.is_nested ? nullptr : &code.outputs[0].target, plan.breadth);
    plan.first_depth_axis = add_group(found.depth, nullptr, plan.depth);
    for (int axis = 0; axis < next; ++axis) plan.extents[axis] = code.extents[plan.axis_order[axis]];

    for (std::size_t side = 0; side < sides; ++side) {
        const panel& held = parts.panels[side];
        const int fastest =
            held.main ? fastest_among(code, *held.main, {found.rows, found.columns, found.depth}) : -1;
        plan.reads_along_depth[side] = fastest >= 0 && found.depth.contains(fastest);
        plan.panel_inputs[side] = held.computed.inputs;
    }
}

inline void lay_out_grid(const program& code, const division& parts, const schedule_limits& limits,
                         schedule& plan) {
    plan.result_bytes = plan.found.is_nested ? bytes_of_states(code) : code.outputs[0].target.element_bytes();
    const tiling& tiles = plan.tiles = tiling_search{plan, parts, limits}.best();
    const estimate needs{plan, parts, tiles};
    plan.pieces = needs.pieces;
    plan.blocks = needs.sets * tiles.splits;
    // Where larger matrices would be split, one kernel serves both.
    plan.may_split = tiles.splits > 1 || (needs.sets < limits.multiprocessors && needs.pieces > 1);
    plan.grid = plan.extents;
    plan.grid[-3] = ceil_div(plan.batch, tiles.batch_teams);
    plan.grid[-2] = ceil_div(plan.height, tiles.extent(left));
    plan.grid[-1] = ceil_div(plan.breadth, tiles.extent(right));
    plan.form.threads = block_threads;
    plan.form.resident_blocks = needs.resident_blocks(limits);
    plan.form.has_wide_indices = plan.grid[-3] * plan.grid[-2] * plan.grid[-1] > limits.max_narrow_index;

    const std::int64_t steps = tiles.slice / tiles.depth_teams;
    const std::int64_t slices =
        plan.found.is_nested ? ceil_div(plan.depth, tiles.slice) : ceil_div(plan.pieces, tiles.splits);
    if (parts.has_rounding && slices * steps > limits.max_serial_rounds)
        plan.slices_per_group = ceil_div(limits.max_serial_rounds, steps);
    plan.partial_bytes = plan.found.is_nested ? tiles.extent(left) * plan.result_bytes
                                              : block_threads / tiles.depth_teams *
                                                    tiles.results_per_thread() * parts.padded_state_bytes();
}

inline std::optional<schedule> schedule::choose(const program& code, const schedule_limits& limits) {
    std::optional<detail::contraction> found = detail::contraction::in(code, limits.small_points);
    if (!found || code.spans_rows()) return std::nullopt;
    if (!found->is_nested) {
        // Neighbouring threads write neighbouring columns.
        const int fastest = fastest_among(code, code.outputs[0].target, {found->rows, found->columns});
        if (fastest >= 0 && found->rows.contains(fastest)) std::swap(found->rows, found->columns);
    }
    schedule plan{code, *found};
    plan.reduces_rows =
        found->is_nested && !(found->rows & detail::contraction::with_role(code, axis_role::reduced)).empty();
    plan.order = {found->is_nested, found->is_nested && positions_ascend(code, axis_role::reduced)};
    const division parts{code, *found};
    order_axes(code, parts, plan);
    lay_out_grid(code, parts, limits, plan);
    return plan;
}

} // namespace kiln::detail::families::contraction
