#pragma once

#include "support/records.hpp"

namespace testing {

/// One function at one element type.
struct elementwise_case {
    using nodes = std::span<const kiln::detail::node_ptr>;

    std::string function;
    kiln::detail::dtype type;
    int arity;
    tolerance allowed;
    kiln::detail::node_ptr (*build)(nodes operands);

    std::string key() const { return fmt::format("{}/{}", function, name_of(type)); }
    std::vector<const record*> operands() const;
    /// The function of the recorded operands, not yet evaluated.
    kiln::detail::node_ptr expression() const;
};

/// Every elementwise function at every type it takes, and every conversion.
const std::vector<elementwise_case>& elementwise_cases();

} // namespace testing
