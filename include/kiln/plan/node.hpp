#pragma once

#include <kiln/core/layout.hpp>
#include <kiln/plan/operation.hpp>
#include <kiln/runtime/memory/storage.hpp>

#include <span>

namespace kiln::detail {

/// An immutable, shared piece of an expression. Its shape and device are checked when it is made.
struct node;
void retain(node* shared) noexcept;
void release(node* shared) noexcept;
using node_ptr = ref<node>;

const shape& shape_of(const node& value) noexcept;
std::int64_t size_of(const node& value) noexcept;
dtype type_in(const node& value) noexcept;
/// The current context if the node has none: it is empty, or reads no memory.
context context_of(const node& value);

/// True for an array or a view of one, as opposed to something still to be computed.
bool is_in_memory(const node& value) noexcept;
bool is_contiguous(const node& value) noexcept;
/// For nodes that are in memory.
strides strides_of(const node& array);
/// For nodes that are in memory. It starts at the first element, and holds all only if they are contiguous.
region region_of(const node& array) noexcept;

/// What a default or moved-from array stands for: shape {0}, on no device.
const node_ptr& empty_node(dtype type);

/// An uninitialised row-major array, for the caller to write.
node_ptr make_array(std::string_view operation, dtype type, const shape& extents, const context& owner);
/// One for the user to write, perhaps between a graph's launches.
node_ptr make_empty(std::string_view operation, dtype type, const shape& extents, const context& owner);
node_ptr make_scalar(dtype type, const void* value);
/// Each element is its own row-major position, as an int64. It takes no memory.
node_ptr make_counter(std::string_view operation, const shape& extents);
/// Each element is its offset in that layout.
node_ptr make_counter(std::string_view operation, const shape& extents, const layout& place);
/// Broadcasts the operands, and moves them into the new node. They have the operation's parameter types.
node_ptr make_call(const operation& function, std::span<node_ptr> operands);

/// The same value, which KILN_CHECK=stale passes over.
node_ptr marked_live(const node_ptr& value);

/// The shape to which the values and `extents` broadcast.
shape broadcast_of(std::string_view operation, shape extents, std::span<const node_ptr> values);

struct reduction_request {
    /// Null for all of them.
    const axes* over = nullptr;
    bool keeps_axes = false;
    /// Passed to `finish`.
    double option = 0;
};

node_ptr make_reduction(const reduction& function, node_ptr operand, const reduction_request& request);

} // namespace kiln::detail
