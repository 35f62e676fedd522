#pragma once

#include <kiln/exec/cuda/families/recipes/recipe.hpp>
#include <kiln/exec/cuda/kernel/form.hpp>
#include <kiln/exec/cuda/kernel/limits.hpp>

// This thread's launcher, for algorithms and tests, which need not compile it.

namespace kiln::detail {

/// What this thread's kernels on a device are fitted to.
schedule_limits limits_for(const context_state& where);
/// Replaces the devices' limits on this thread, or with nothing, brings them back.
void set_limits(const std::optional<schedule_limits>& limits);

void launch(const recipe& algorithm, const kernel_form& form, stream_state& stream);
/// With a program fused in, which the text computes through `values`.
void launch(const recipe& algorithm, const kernel_form& form, const program& code, stream_state& stream);

} // namespace kiln::detail
