#pragma once

#include <kiln/exec/cuda/schedules/elementwise.hpp>
#include <kiln/exec/cuda/schedules/reduction.hpp>
#include <kiln/exec/cuda/schedules/rows.hpp>
#include <kiln/exec/cuda/schedules/tiles.hpp>

namespace kiln::detail {

inline bool needs_wide_indices(const program& code, const schedule& plan, const schedule_limits& limits) {
    const std::int64_t sweep = plan.splits * plan.lanes * plan.form.width * plan.form.unroll;
    std::int64_t largest = std::max({code.kept_size(), code.reduced_size() + sweep, plan.blocks});
    program::for_each_array(code, [&](const array_operand& array) {
        const auto [lowest, highest] = reach_of(code.extents, array.place.strides);
        largest = std::max(largest, highest - lowest);
    });
    return largest > limits.max_narrow_index;
}

/// Reduced axes are put in memory order, which may not be the order that positions count in.
inline bool positions_ascend(const program& code) {
    const axis_role walked = code.has_rows() ? axis_role::in_row : axis_role::reduced;
    return std::all_of(code.inputs.begin(), code.inputs.end(), [&](const array_operand& input) {
        for (int axis = 1; input.is_counter && axis < code.extents.rank(); ++axis) {
            if (code.roles[axis - 1] == walked && input.place.strides[axis - 1] < input.place.strides[axis])
                return false;
        }
        return true;
    });
}

/// Picks how a collapsed program's points are spread over threads. Every schedule aims at 32 to 64 bytes of
/// reads under way in each thread, with a warp's threads side by side in memory.
inline schedule choose_schedule(const program& code, const schedule_limits& limits) {
    schedule plan = [&] {
        if (code.has_rows()) return schedule_rows(code, limits);
        if (code.is_reduction()) return schedule_reduction(code, limits);
        const std::optional<schedule> tiled =
            code.extents.rank() > 1 ? tile_scheduler{code, limits}.choose() : std::nullopt;
        return tiled ? *tiled : schedule_elementwise(code);
    }();
    plan.form.has_wide_indices = needs_wide_indices(code, plan, limits);
    plan.form.positions_ascend = positions_ascend(code);
    return plan;
}

} // namespace kiln::detail
