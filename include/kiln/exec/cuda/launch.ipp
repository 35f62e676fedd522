#pragma once

#include <kiln/core/config.hpp>
#include <kiln/exec/batch/batch.hpp>
#include <kiln/exec/cuda/launch.hpp>

namespace kiln::detail {

KILN_API schedule_limits limits_for(const context_state& where) {
    return per_thread<launcher>::get().limits_for(where);
}

KILN_API void set_limits(const std::optional<schedule_limits>& limits) {
    per_thread<launcher>::get().set_limits(limits);
    if (batching.work) batch::of_this_thread().set_limits(limits);
}

KILN_API void launch(const recipe& algorithm, const kernel_form& form, stream_state& stream) {
    launch(algorithm, form, program{}, stream);
}

KILN_API void launch(const recipe& algorithm, const kernel_form& form, const program& code,
                     stream_state& stream) {
    if (batch* queued = open_batch()) queued->make_way(stream.context);
    per_thread<launcher>::get().run(algorithm, form, code, stream);
}

} // namespace kiln::detail
