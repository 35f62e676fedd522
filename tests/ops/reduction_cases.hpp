#pragma once

#include "support/records.hpp"

namespace testing {

/// One reduction at one element type.
struct reduction_case {
    std::string function;
    kiln::detail::dtype type;
    kiln::detail::node_ptr (*build)(const kiln::detail::node_ptr& operand, const kiln::axes& over,
                                    kiln::keepdims_t keep);
};

/// Every reduction at every type it takes, under NumPy's name.
const std::vector<reduction_case>& reduction_cases();

} // namespace testing
