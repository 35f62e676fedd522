#pragma once

#include <kiln/core/callback.hpp>
#include <kiln/runtime/device/watching.hpp>
#include <kiln/runtime/order/locked_accesses.hpp>

namespace kiln::detail {

/// Calls `enqueue`, and logs, times and notes the work that it queues. The context is active.
void enqueue_watched(stream_state& stream, std::span<const access> accesses, const work_label& label,
                     callback<> enqueue);

} // namespace kiln::detail
