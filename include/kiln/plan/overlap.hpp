#pragma once

#include <kiln/plan/program.hpp>
#include <kiln/runtime/order/submit.hpp>

namespace kiln::detail {

/// False only when the two certainly share no element. The shape is not empty.
inline bool may_overlap(const shape& extents, const array_operand& a, const array_operand& b) {
    if (!may_alias(a.memory, b.memory)) return false;
    const auto starts_before_end = [&](const array_operand& first, const array_operand& second) {
        const std::int64_t lowest = reach_of(extents, first.place.strides).lowest;
        const std::int64_t end = reach_of(extents, second.place.strides).highest + 1;
        return std::less{}(first.address() + lowest * first.element_bytes(),
                           second.address() + end * second.element_bytes());
    };
    return starts_before_end(a, b) && starts_before_end(b, a);
}

inline bool are_same_elements(const shape& extents, const array_operand& a, const array_operand& b) {
    for (int axis = 0; axis < extents.rank(); ++axis) {
        if (extents[axis] > 1 && a.place.strides[axis] != b.place.strides[axis]) return false;
    }
    return a.address() == b.address() && a.element_bytes() == b.element_bytes();
}

/// True when running the program in parallel could overwrite an element that another point still has to read.
inline bool writes_what_it_reads(const program& code) {
    if (code.reduced_size() == 0) return false;
    for (const output& written : code.outputs) {
        for (const indirect_access& read : code.reached) {
            if (may_alias(read.memory, written.target.memory)) return true;
        }
        for (const array_operand& read : code.inputs) {
            if (!may_overlap(code.extents, read, written.target)) continue;
            if (written.fold || !are_same_elements(code.extents, read, written.target)) return true;
        }
    }
    return false;
}

} // namespace kiln::detail
