#pragma once

#include <kiln/core/config.hpp>
#include <kiln/runtime/memory/borrowed.hpp>
#include <kiln/runtime/order/submit.hpp>

namespace kiln::detail {

KILN_API loan::loan(storage* memory, use intent, const stream& user)
    : memory_(memory), intent_(intent), stream_(user) {
    refuse_while_recording("borrow");
    if (!memory) return;
    if (intent == use::write) before_writing("borrow", memory);
    stream_state& queue = state_of(stream_);
    if (memory->context->device != queue.context.device) {
        throw value_error(fmt::format("borrow: the memory is on {} and the stream on {}; pass a stream of "
                                      "the memory's device",
                                      to_string(memory->context->device), to_string(queue.context.device)));
    }
    queue.context.native.require_same_process();
    queue.refuse_if_captured();
    access used{memory, intent};
    flush_batch();
    follow_batches({&used, 1});
    const locked_accesses locked{{&used, 1}};
    queue.launch_held();
    locked.order(queue);
    ++memory->history->loans;
}

KILN_API loan::~loan() {
    if (!memory_.get()) return;
    --memory_.get()->history->loans;
    // The borrower's work was queued for real, even if a recording has begun since.
    const recording_scope paused{nullptr};
    try {
        access used{memory_.get(), intent_};
        submit(state_of(stream_), {&used, 1}, [] {});
    } catch (const error&) {
        // submit has waited for the stream instead, or the context is lost.
    }
}

} // namespace kiln::detail
