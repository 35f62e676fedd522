#pragma once

#include <kiln/exec/cuda/kernel/limits.hpp>
#include <kiln/plan/compound.hpp>

#include <limits>

// NVRTC takes up to half a millisecond for each instruction of inlined functions, so a long formula is not
// unrolled, and a very long one calls its functions.

namespace kiln::detail {

/// About how many instructions one copy of the steps compiles to. Calls that share their work leave about one
/// copy of it.
inline int instructions_in(const program& code) {
    int total = 0;
    for (const step& each : code.steps) {
        if (each.function && each.kind() != operation_kind::shares_work)
            total += instructions_of(*each.function);
    }
    return total;
}

/// How often the steps may be repeated in the source before it compiles slowly or spills registers.
inline int copies_allowed(const program& code) {
    // A warp is as slow as its slowest point, so its points should be neighbours.
    if (code.has_loop()) return 1;
    const int instructions = instructions_in(code);
    // So long a formula hides the wait for its reads without vectors.
    const int for_compiler = instructions > 320 ? 1 : instructions > 160 ? 2 : 64;
    return power_of_two_below(768 / (std::ssize(code.steps) + 8 * std::ssize(code.inputs) + 1), for_compiler);
}

/// The cost from which an operation is not inlined, in a kernel with so many copies of the steps.
inline int least_cost_called(const program& code, int copies) {
    return instructions_in(code) * copies > 2560 ? 16 : std::numeric_limits<int>::max();
}

} // namespace kiln::detail
