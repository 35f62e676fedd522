#pragma once

#include <kiln/algorithm/lambda/ordered_job.hpp>

namespace kiln::detail {

/// A reduction of segments of the walked axis. The program's kept axes are the columns of the results.
struct segment_job {
    ordered_job states;
    result_regions results;
    /// A contiguous array of int32 or int64.
    node_ptr offsets;
    /// Divides the one real result by each segment's length.
    bool averages = false;
    /// Gets an int64 of 1 for offsets that fall or lie outside the values. Empty if they are checked
    /// elsewhere.
    region alarm{};

    std::int64_t segments() const { return offsets->size - 1; }
};

} // namespace kiln::detail
