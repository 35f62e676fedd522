#pragma once

#include <kiln/algorithm/gather.hpp>

// The part of a sparse matrix that does not depend on its element type.

namespace kiln::detail {

struct sparse_pattern {
    shape extents{0, 0};
    /// Contiguous, and of int32 where the numbers fit.
    node_ptr offsets = make_counter("csr_matrix", 1), columns = empty_node(dtype::i32);
};

struct sorted_entries {
    sparse_pattern pattern;
    /// The given values in the pattern's order, and the offsets of those that belong to each of its entries.
    node_ptr values, runs;
};

sorted_entries sort_entries(const index_expr& rows, const index_expr& columns, const node_ptr& values,
                            const shape& extents);
sparse_pattern checked_pattern(const index_expr& offsets, const index_expr& columns, const node& values,
                               const shape& extents);
std::pair<sparse_pattern, node_ptr> nonzero_entries(const expr<bool>& is_kept, const node_ptr& dense);

} // namespace kiln::detail
