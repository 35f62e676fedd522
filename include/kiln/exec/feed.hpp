#pragma once

#include <kiln/core/callback.hpp>
#include <kiln/plan/program.hpp>

namespace kiln::detail {

/// Takes a program and the stream to run it on.
using program_consumer = callback<const program&, stream_state&>;

/// The device that some values share, or else the current one.
context_state& context_for(std::string_view operation, std::span<const node_ptr> values);

/// Fuses expressions into an algorithm. `consume` gets a program whose outputs are the values, broadcast to
/// `extents`, which are not empty. Its kept axes are followed by the `walked` ones, each group in row-major
/// order. `consume` may allocate and launch, but must not evaluate an expression.
void feed(std::span<const node_ptr> values, const shape& extents, axis_set walked, context_state& where,
          program_consumer consume);

} // namespace kiln::detail
