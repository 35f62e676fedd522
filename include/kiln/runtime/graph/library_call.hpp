#pragma once

#include <kiln/core/callback.hpp>
#include <kiln/runtime/graph/recorder.hpp>

namespace kiln::detail {

/// Takes down what another library queues, as one step of a graph. The stream is made for the purpose, since
/// other threads may use any other. The capture is relaxed, so that the library may still load its kernels.
[[gnu::cold]] inline void record_library_call(recorder& notes, context_state& where,
                                              std::span<access> accesses, callback<CUstream> enqueue) {
    flush_batch();
    const stream_state captured{where};
    const active_context cuda{where.native};
    const std::lock_guard no_waits{where.capture_mutex};
    CUgraph work = nullptr;
    const auto destroy = [&](CUgraph* made) {
        if (*made) cuda->graph_destroy(*made);
    };
    const std::unique_ptr<CUgraph, decltype(destroy)> owner{&work, destroy};

    cuda->check(cuda->capture_begin(captured.handle(), CU_STREAM_CAPTURE_MODE_RELAXED),
                "recording a library's work");
    try {
        enqueue(captured.handle());
    } catch (...) {
        cuda->capture_end(captured.handle(), &work);
        throw;
    }
    cuda->check(cuda->capture_end(captured.handle(), &work), "recording a library's work");
    notes.add_node(where, accesses, {}, [&](auto... place) { return cuda->graph_add_graph(place..., work); });
}

/// Like submit, for a library's call that allocates nothing and does not wait, which a graph can therefore
/// hold. The fence is null if one does.
inline fence_ptr submit_library_call(stream_state& stream, std::span<access> accesses,
                                     const work_label& label, callback<CUstream> enqueue) {
    if (!active_recorder)
        return submit(
            stream, accesses, [&] { enqueue(stream.handle()); }, label);
    record_library_call(*active_recorder, stream.context, accesses, enqueue);
    return {};
}

} // namespace kiln::detail
