#pragma once

#include <kiln/algorithm/gather.hpp>
#include <kiln/core/callback.hpp>

#include <vector>

// The plain functions behind the templates that take lambdas.

namespace kiln::detail {

using node_list = std::vector<node_ptr>;

/// Calls a user's lambda on the nodes, and hands back those of its results. It holds no other reference to
/// them.
using lambda_call = callback<std::span<const node_ptr>, node_list&>;

/// Without a condition, the body gets the number of the turn before the state.
node_list make_loop(std::string_view operation, std::int64_t limit, const node_list& state,
                    const lambda_call* condition, lambda_call body);
node_list make_branch(const node_ptr& condition, lambda_call first, lambda_call second);

/// `combine` gets the earlier state and then the later. `start` has a scalar for each of the values.
node_list make_ordered_reduction(const node_list& values, lambda_call combine, const node_list& start,
                                 const reduction_request& request);
/// With a `start`, the scan is exclusive.
node_list make_ordered_scan(const node_list& values, lambda_call combine, axis_or_flat axis,
                            const node_list& start);

} // namespace kiln::detail
