#pragma once

#include <kiln/interop/library/library_operands.hpp>

// An array of two or more axes as NumPy's linear algebra sees it: a stack of matrices in its last two.

namespace kiln::detail {

inline shape stack_shape(const shape& extents) { return std::span{extents.begin(), extents.end() - 2}; }

inline shape followed_by(shape stack, const shape& more) {
    for (const std::int64_t extent : more) stack.push_back(extent);
    return stack;
}

/// The stack that two stacks broadcast to.
inline shape common_stack(std::string_view operation, const node& a, const node& b) {
    return broadcast(operation, stack_shape(a.extents), stack_shape(b.extents));
}

inline node_ptr broadcast_stack(const node_ptr& matrices, const shape& stack) {
    return make_broadcast(matrices, followed_by(stack, {matrices->extents[-2], matrices->extents[-1]}));
}

inline node_ptr transposed_matrices(const node_ptr& matrices) { return make_moveaxis(matrices, -1, -2); }

} // namespace kiln::detail
