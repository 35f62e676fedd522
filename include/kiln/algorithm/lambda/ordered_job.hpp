#pragma once

#include <kiln/plan/compound.hpp>

namespace kiln::detail {

/// A reduction or a scan by a lambda. The outputs of its program are the values, and then what the lambda
/// captured. The function's parameters are the values twice, and then those captures.
struct ordered_job {
    ref<definition_owner> function;
    /// For each output, whether it is a capture with one element.
    std::vector<bool> is_uniform;
    /// A reduction's. Empty in a scan.
    std::vector<scalar_value> start;
    /// In a scan, the distance between a line's elements in the result.
    std::int64_t columns = 1;

    const compound& combine() const { return static_cast<const compound&>(*function); }
    std::size_t values() const { return combine().results.size(); }
    std::size_t outputs() const { return is_uniform.size(); }
    dtype type_of(std::size_t output) const { return combine().parameters[values() + output].type; }
    bool is_scan() const { return start.empty(); }
};

/// The memory of each result, or none if it is not wanted.
using result_regions = std::vector<region>;

} // namespace kiln::detail
