#pragma once

#include <kiln/core/bounded_sum.hpp>
#include <kiln/plan/program.hpp>
#include <kiln/runtime/order/submit.hpp>

namespace kiln::detail {

/// A quick test that finds most overlaps of shifted slices: whether the other array starts at an element of
/// this one, reached by taking the longest steps first.
inline bool holds_start_of(const shape& extents, const array_operand& array, const array_operand& other) {
    if (array.memory != other.memory || array.type != other.type) return false;
    std::int64_t gap = other.place.offset - array.place.offset;
    for (int axis = 0; axis < extents.rank() && gap > 0; ++axis) {
        const std::int64_t stride = array.place.strides[axis];
        if (stride > 0) gap -= std::min(gap / stride, extents[axis] - 1) * stride;
    }
    return gap == 0;
}

/// False only when the two certainly share no byte. Neither shape is empty.
inline bool may_overlap(const shape& a_extents, const array_operand& a, const shape& b_extents,
                        const array_operand& b) {
    if (!may_alias(a.memory, b.memory)) return false;
    const auto bytes_reached = [](const shape& extents, const array_operand& array) {
        const auto [lowest, highest] = reach_of(extents, array.place.strides);
        const auto first = reinterpret_cast<std::intptr_t>(array.address());
        return reach{first + lowest * array.element_bytes(),
                     first + (highest + 1) * array.element_bytes() - 1};
    };
    const reach of_a = bytes_reached(a_extents, a);
    const reach of_b = bytes_reached(b_extents, b);
    if (of_a.highest < of_b.lowest || of_b.highest < of_a.lowest) return false;

    if (holds_start_of(a_extents, a, b) || holds_start_of(b_extents, b, a)) return true;

    // They meet if the way up from a's lowest byte and the way down from b's highest can add up to the gap.
    bounded_sum ways;
    const auto add_steps = [&](const shape& extents, const array_operand& array) {
        ways.add(1, array.element_bytes() - 1);
        for (int axis = 0; axis < extents.rank(); ++axis) {
            if (extents[axis] > 1)
                ways.add(std::abs(array.place.strides[axis]) * array.element_bytes(), extents[axis] - 1);
        }
    };
    add_steps(a_extents, a);
    add_steps(b_extents, b);
    return ways.may_equal(of_b.highest - of_a.lowest);
}

/// For two leaves.
inline bool may_overlap(const node& a, const node& b) {
    return a.size > 0 && b.size > 0 && may_overlap(a.extents, elements_of(a), b.extents, elements_of(b));
}

inline bool are_same_elements(const shape& extents, const array_operand& a, const array_operand& b) {
    for (int axis = 0; axis < extents.rank(); ++axis) {
        if (extents[axis] > 1 && a.place.strides[axis] != b.place.strides[axis]) return false;
    }
    return a.address() == b.address() && a.element_bytes() == b.element_bytes();
}

/// True when running the program in parallel could overwrite an element of this input that another point
/// still has to read.
inline bool overwrites(const program& code, const array_operand& read) {
    return std::ranges::any_of(code.outputs, [&](const output& written) {
        if (!may_alias(read.memory, written.target.memory)) return false;
        if (!written.fold && are_same_elements(code.extents, read, written.target)) return false;
        return may_overlap(code.extents, read, code.extents, written.target);
    });
}

/// The same for what its steps read at computed places.
inline bool overwrites_reached(const program& code) {
    for (const indirect_access& read : code.reached) {
        for (const output& written : code.outputs) {
            if (may_alias(read.memory, written.target.memory)) return true;
        }
    }
    return false;
}

inline bool may_read(const program& code, const storage* memory) {
    const auto aliases = [&](const auto& operand) { return may_alias(operand.memory, memory); };
    return std::any_of(code.inputs.begin(), code.inputs.end(), aliases) ||
           std::any_of(code.reached.begin(), code.reached.end(), aliases);
}

} // namespace kiln::detail
