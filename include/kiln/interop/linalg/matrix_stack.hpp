#pragma once

#include <kiln/array/creation.hpp>
#include <kiln/interop/library/library_operands.hpp>

// An array of two or more axes as NumPy's linear algebra sees it: a stack of matrices in its last two.

namespace kiln::detail {

inline shape stack_shape(const shape& extents) { return std::span{extents.begin(), extents.end() - 2}; }

inline shape followed_by(shape stack, const shape& more) {
    for (const std::int64_t extent : more) stack.push_back(extent);
    return stack;
}

inline void require_matrices(std::string_view operation, const shape& extents) {
    if (extents.rank() >= 2) return;
    throw shape_error(fmt::format("{}: shape {} is not that of a matrix; give two axes or more", operation,
                                  to_string(extents)));
}

inline std::int64_t square_side(std::string_view operation, const shape& extents) {
    require_matrices(operation, extents);
    if (extents[-2] == extents[-1]) return extents[-1];
    throw shape_error(fmt::format("{}: shape {} is not square; its last two extents must be equal", operation,
                                  to_string(extents)));
}

/// The stack that two stacks broadcast to.
inline shape common_stack(std::string_view operation, const node& a, const node& b) {
    return broadcast(operation, stack_shape(a.extents), stack_shape(b.extents));
}

inline node_ptr broadcast_stack(const node_ptr& matrices, const shape& stack) {
    return make_broadcast(matrices, followed_by(stack, {matrices->extents[-2], matrices->extents[-1]}));
}

inline node_ptr transposed_matrices(const node_ptr& matrices) { return make_moveaxis(matrices, -1, -2); }

template <class T>
expr<T> adjoint(const expr<T>& matrices) {
    if constexpr (complex_number<T>)
        return kiln::conj(kiln::moveaxis(matrices, -1, -2));
    else
        return kiln::moveaxis(matrices, -1, -2);
}

/// Row minus column, for each element of a matrix of that shape.
inline expr<std::int64_t> depth_below_diagonal(const shape& extents) {
    return positions("linalg", {extents[-2], 1}) - positions("linalg", {1, extents[-1]});
}

template <class T>
expr<T> identity_matrices(const shape& extents) {
    return kiln::broadcast_to(astype<T>(depth_below_diagonal(extents) == 0), extents);
}

/// A view with the first `count` axes merged into one, or null if no one forward stride walks them.
inline node_ptr with_leading_axes_merged(const node& array, int count) {
    const node::leaf& elements = *array.as<node::leaf>();
    shape extents{1};
    layout place{elements.place.offset};
    for (int axis = count - 1; axis >= 0; --axis) {
        if (array.extents[axis] == 1) continue;
        const std::int64_t step = elements.place.strides[axis];
        if (extents[0] == 1) place.strides[0] = step;
        if (step < 0 || step != place.strides[0] * extents[0]) return {};
        extents[0] *= array.extents[axis];
    }
    for (int axis = count; axis < array.extents.rank(); ++axis) {
        place.strides[extents.rank()] = elements.place.strides[axis];
        extents.push_back(array.extents[axis]);
    }
    return make_leaf({elements.memory, place}, array.type, extents, array.size, array.context);
}

/// With exactly three axes. It is a view where one can be, and else an expression.
inline node_ptr flat_stack(const node_ptr& matrices) {
    const shape& extents = matrices->extents;
    if (matrices->size > 0 && is_in_memory(*matrices)) {
        if (node_ptr merged = with_leading_axes_merged(*matrices, extents.rank() - 2)) return merged;
    }
    return make_reshape(matrices, {checked_size("linalg", stack_shape(extents)), extents[-2], extents[-1]});
}

/// The start of an item along an array's first axis.
inline void* item_at(const node& array, std::int64_t index) {
    return first_element(array) +
           index * array.as<node::leaf>()->place.strides[0] * static_cast<std::int64_t>(bytes_of(array.type));
}

} // namespace kiln::detail
