#pragma once

#include <kiln/core/slice.hpp>
#include <kiln/plan/node.hpp>

// None of these copies or computes. A view of an array is an array over the same storage.

namespace kiln::detail {

struct window;

node_ptr make_view(const node_ptr& source, const window& seen);
node_ptr make_subscript(const node_ptr& source, std::span<const subscript> subscripts);
/// Null axes mean all: reversed, flipped, or those of extent 1.
node_ptr make_transpose(const node_ptr& source, const axes* order);
node_ptr make_flip(const node_ptr& source, const axes* turned);
node_ptr make_squeeze(const node_ptr& source, const axes* dropped);
node_ptr make_expand_dims(const node_ptr& source, const axes& places);
node_ptr make_moveaxis(const node_ptr& source, const axes& from, const axes& to);
node_ptr make_diagonal(const node_ptr& source, std::int64_t offset, std::int64_t first, std::int64_t second);
node_ptr make_broadcast(const node_ptr& source, const shape& target);
/// Null axes mean all, in order.
node_ptr make_sliding_windows(const node_ptr& source, const shape& lengths, const axes* along);
/// An array's bytes as another type, as NumPy's `view` gives them.
node_ptr make_retyped(const node_ptr& array, dtype type);
node_ptr make_reshape(const node_ptr& source, const shape& wanted);

/// Both operands of NumPy's dot, arranged so that the sum of their products over the last axis is the answer.
std::array<node_ptr, 2> align_for_dot(const node_ptr& a, const node_ptr& b);

} // namespace kiln::detail
