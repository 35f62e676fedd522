#pragma once

// The bodies of the driver's functions for graphs.

#include "image_calls.hpp"

namespace stand_in {

inline std::function<void(stream_number)> kernel_node(const CUDA_KERNEL_NODE_PARAMS_v2* call) {
    const function& kernel = driver().function_of(call->func);
    const launch_shape shape{{{call->gridDimX, call->gridDimY, call->gridDimZ},
                              {call->blockDimX, call->blockDimY, call->blockDimZ}},
                             call->sharedMemBytes};
    shape.check(kernel);
    std::vector<std::vector<std::byte>> values;
    for (unsigned i = 0; i < kernel.parameters->count; ++i) {
        const auto* value = static_cast<const std::byte*>(call->kernelParams[i]);
        values.emplace_back(value, value + kernel.parameters->bytes[i]);
    }
    return [=, handle = call->func](stream_number on) mutable {
        std::vector<void*> parameters(values.size());
        for (std::size_t i = 0; i < values.size(); ++i) parameters[i] = values[i].data();
        driver().launch(shape, handle, parameters.data(), on);
    };
}

inline void add_kernel_node(CUgraphNode* made, CUgraph to, const CUgraphNode* earlier, std::size_t count,
                            const CUDA_KERNEL_NODE_PARAMS_v2* call) {
    *made = driver().graphs[to].add({earlier, count}, kernel_node(call));
}

inline void add_copy_node(CUgraphNode* made, CUgraph to, const CUgraphNode* earlier, std::size_t count,
                          const CUDA_MEMCPY3D* copy, CUcontext owner) {
    driver_state::require_current(reinterpret_cast<context*>(owner), "copy");
    *made =
        driver().graphs[to].add({earlier, count}, [held = *copy](stream_number on) { copy_3d(held, on); });
}

inline void add_fill_node(CUgraphNode* made, CUgraph to, const CUgraphNode* earlier, std::size_t count,
                          const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext owner) {
    driver_state::require_current(reinterpret_cast<context*>(owner), "fill");
    if (fill->height != 1) violation("only fills of one row are implemented");
    *made = driver().graphs[to].add({earlier, count}, [held = *fill](stream_number on) {
        const auto with = [&](auto word) { driver().gpus.fill(held.dst, word, held.width, on); };
        if (held.elementSize == 1) return with(static_cast<std::uint8_t>(held.value));
        held.elementSize == 2 ? with(static_cast<std::uint16_t>(held.value)) : with(held.value);
    });
}

inline graph captured_graph(const std::vector<library_call>& calls) {
    graph made;
    made.add({}, [calls](stream_number on) {
        CUstream branch = driver().streams.add({&driver_state::current(), on});
        for (const library_call& each : calls) each(branch);
        driver().streams.remove(branch);
    });
    return made;
}

inline void add_graph_node(CUgraphNode* made, CUgraph to, const CUgraphNode* earlier, std::size_t count,
                           CUgraph child) {
    *made = driver().graphs[to].add({earlier, count}, [clone = driver().graphs[child]](stream_number on) {
        clone.run(driver().gpus.order, driver_state::current().device, on);
    });
}

} // namespace stand_in
