#pragma once

#include <kiln/plan/program.hpp>

namespace kiln::detail {

/// The axes longer or shorter than 1, by role, and within a role from the largest stride to the smallest.
inline axes memory_order(const program& code) {
    const array_operand* input = code.is_reduction() || code.has_rows() ? code.largest_input() : nullptr;
    const axis_values& strides = (input ? *input : code.outputs.front().target).place.strides;
    const auto key = [&](std::int64_t position) {
        const auto axis = static_cast<int>(position);
        // An axis along which the array repeats comes last, so that the repeats find their element in the
        // cache.
        return std::pair{code.roles[axis], -std::abs(strides[axis])};
    };
    axes order;
    for (int axis = 0; axis < code.extents.rank(); ++axis) {
        if (code.extents[axis] == 1) continue;
        order.push_back(axis);
        for (int i = order.rank() - 1; i > 0 && key(order[i]) < key(order[i - 1]); --i)
            std::swap(order[i], order[i - 1]);
    }
    return order;
}

/// Rewrites a program with the fewest axes, at least one, in memory order. A contiguous statement of any rank
/// becomes one long axis.
inline void collapse(program& code) {
    if (code.extents.rank() == 1 && code.extents[0] != 1) return;
    const shape original = code.extents;
    shape extents;
    per_axis<axis_role> roles{};
    per_axis<int> innermost{};
    bool is_unchanged = true;
    for (const std::int64_t position : memory_order(code)) {
        const auto axis = static_cast<int>(position);
        const int last = extents.rank() - 1;
        bool merges = last >= 0 && roles[last] == code.roles[axis];
        program::for_each_array(code, [&](const array_operand& array) {
            const axis_values& strides = array.place.strides;
            merges = merges && strides[innermost[last]] == strides[axis] * original[axis];
        });
        if (merges) {
            extents[last] *= original[axis];
        } else {
            roles[last + 1] = code.roles[axis];
            extents.push_back(original[axis]);
        }
        innermost[extents.rank() - 1] = axis;
        is_unchanged = is_unchanged && axis == extents.rank() - 1;
    }
    if (is_unchanged && extents.rank() == original.rank() && !extents.empty()) return;
    program::for_each_array(code, [&](array_operand& array) {
        axis_values strides{};
        for (int axis = 0; axis < extents.rank(); ++axis)
            strides[axis] = array.place.strides[innermost[axis]];
        array.place.strides = strides;
    });
    if (extents.empty()) {
        extents.push_back(1);
        if (code.is_reduction()) roles[0] = axis_role::reduced;
    }
    code.extents = extents;
    code.roles = roles;
}

} // namespace kiln::detail
