#pragma once

#include <kiln/plan/assignment.hpp>
#include <kiln/plan/node.hpp>

#include <string>

namespace kiln::detail {

/// Writes values into existing arrays, as if all values were read first. Each value has its target's type.
void assign(std::span<const assignment> statement);
void assign(const node& target, const node& value);
/// For targets that have their values' shapes, and that overlap neither each other nor anything read.
void assign_new(std::span<const assignment> statement, context_state& where);

/// Replaces each node by a new row-major array of its values.
void evaluate(std::span<node_ptr> values);
node_ptr evaluate(node_ptr value);

/// The node itself if it is a contiguous array already.
node_ptr as_contiguous(const node_ptr& value);

/// What `array = value` means: in place if the shape stays, else into new storage.
void assign_with_shape(node_ptr& array, const node_ptr& value);

/// A graph keeps the storage that it was recorded with, so an array from before the recording must too. Call
/// these only while recording. Either node may be null.
void refuse_new_storage(std::string_view operation, const node_ptr& array);
void check_move(const node_ptr& source, const node_ptr& target);

/// The kernels that evaluating the nodes would run on a GPU, with their source. Runs and allocates nothing.
std::string explain(std::span<const node_ptr> values, bool is_brief = false);

/// For KILN_CHECK=stale, and a value that no statement evaluates.
void check_for_stale(const node& value);
/// For KILN_CHECK=nan, and a result that no statement has made.
void check_for_nan(std::string_view maker, std::initializer_list<const node*> inputs, const node& result);

} // namespace kiln::detail
