#pragma once

#include <kiln/algorithm/lambda/traced_calls.hpp>

namespace kiln::detail {

struct segment_request {
    std::string_view operation;
    /// Of int32 or int64.
    node_ptr offsets;
    bool averages = false;
    /// The offsets are known to be sound, so nothing waits.
    bool is_checked = false;
    /// Where a GPU's tiles start. The first call sets it, for later ones with the same offsets, shape and
    /// size of state.
    node_ptr* kept_bounds = nullptr;
};

inline index_expr as_int64(const node_ptr& numbers) {
    return index_expr{type_in(*numbers) == dtype::i32 ? converted<std::int64_t, std::int32_t>(numbers)
                                                      : numbers};
}

/// A new array for each of the values, which broadcast.
node_list reduce_segments(const node_list& values, lambda_call combine, const node_list& start,
                          const segment_request& request);

/// Throws unless they ascend from 0 or more to `length` or less. It waits.
void check_offsets(std::string_view operation, const index_expr& offsets, std::int64_t length);

} // namespace kiln::detail
