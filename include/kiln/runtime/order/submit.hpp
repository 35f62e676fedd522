#pragma once

#include <kiln/runtime/order/locked_accesses.hpp>
#include <kiln/runtime/order/pending_reads.hpp>
#include <kiln/runtime/order/watched_work.hpp>

namespace kiln::detail {

/// Runs the queued statements, of any thread, that must come before these accesses.
inline void follow_batches(std::span<const access> accesses) {
    for (const access& each : accesses) {
        const storage* history = each.memory ? each.memory->history : nullptr;
        if (history && history->awaits_batches(each.intent) && !batching.is_draining)
            history->context->batches.run_holders_of(*history);
    }
}

/// The one door to the device. It orders the stream after all conflicting work on the memory accessed, calls
/// `enqueue` with the context active, and notes the new work in each storage. Null storage is ignored.
/// Returns the work's fence, which is null on the host device. Work that a graph can hold goes to the
/// active recorder instead.
template <class Enqueue>
fence_ptr submit(stream_state& stream, std::span<access> accesses, Enqueue enqueue,
                 const work_label& label = {}, duration takes = duration::any) {
    refuse_while_recording("calling another library");
    stream.context.native.require_same_process();
    stream.refuse_if_captured();
    flush_batch();
    follow_batches(accesses);
    const locked_accesses locked{accesses};
    stream.launch_held();
    locked.order(stream);

    const auto enqueue_and_tell = [&] {
        if (is_watching()) [[unlikely]]
            enqueue_watched(stream, {locked.begin(), locked.end()}, label, enqueue);
        else
            enqueue();
    };
    fence_ptr done;
    if (stream.context.is_host()) {
        const host_work running{{locked.begin(), locked.end()}};
        enqueue_and_tell();
    } else {
        const active_context cuda{stream.context.native};
        if (takes != duration::brief) cuda->check(stream.close_run(), "recording an event");
        try {
            enqueue_and_tell();
            done = stream.mark(takes);
        } catch (...) {
            // Some of the work may be queued with no fence to track it.
            cuda->stream_synchronize(stream.handle());
            throw;
        }
    }
    for (const access& each : locked) each.memory->note(done, each.intent);
    return done;
}

/// Like submit, for a launch that the stream holds back until something needs its fence.
inline void submit_later(stream_state& stream, std::span<access> accesses, const held_launch& launch,
                         std::span<const argument_word> first, std::span<const argument_word> second) {
    stream.context.native.require_same_process();
    follow_batches(accesses);
    const locked_accesses locked{accesses};
    locked.order(stream);
    const fence_ptr done = stream.hold(launch, first, second);
    for (const access& each : locked) each.memory->note(done, each.intent);
}

} // namespace kiln::detail
