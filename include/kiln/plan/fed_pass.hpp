#pragma once

#include <kiln/plan/program.hpp>

namespace kiln::detail {

/// An algorithm that runs as a stage of a statement, and computes its operands as it goes. Each of its
/// results is a `node::fed` of the same bundle.
struct fed_pass : definition_owner {
    static constexpr std::size_t most_results = 16;

    std::string_view name;
    axis_set walked;

    /// The program is one that `feed` would give for the bundle's values, and is not empty. Each result
    /// is a row-major array that starts on a multiple of 16 bytes, or null if nobody wants it.
    virtual void run(const program& code, std::span<const node* const> results,
                     stream_state& stream) const = 0;
};

} // namespace kiln::detail
