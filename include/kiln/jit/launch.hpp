#pragma once

#include <kiln/jit/kernel_cache.hpp>
#include <kiln/runtime/graph/recorder.hpp>

#include <array>

namespace kiln::detail {

struct launch_shape {
    std::array<unsigned, 3> grid{1, 1, 1};
    std::array<unsigned, 3> block{1, 1, 1};
    unsigned shared_bytes = 0;
};

inline void record_launch(recorder& notes, context_state& where, const loaded_kernel& kernel,
                          const launch_shape& size, void** parameters, std::span<access> accesses) {
    const CUDA_KERNEL_NODE_PARAMS_v2 call{kernel.function, size.grid[0],  size.grid[1],  size.grid[2],
                                          size.block[0],   size.block[1], size.block[2], size.shared_bytes,
                                          parameters,      nullptr,       nullptr,       nullptr};
    notes.add_node(where, accesses, {.kernels = 1},
                   [&](auto... place) { return where.native.driver->graph_add_kernel(place..., &call); });
}

/// Queues a kernel in stream order. A brief kernel may start while the one before it ends, so its first act
/// must be to wait for that one.
inline void launch(stream_state& stream, const loaded_kernel& kernel, const launch_shape& size,
                   void** parameters, std::span<access> accesses, duration takes = duration::any) {
    if (active_recorder)
        return record_launch(*active_recorder, stream.context, kernel, size, parameters, accesses);
    const auto enqueue = [&] {
        CUlaunchAttribute overlap{};
        overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        overlap.value.programmaticStreamSerializationAllowed = 1;
        const bool overlaps = takes == duration::brief && stream.context.attributes.compute_major >= 9;
        const CUlaunchConfig config{size.grid[0],  size.grid[1],      size.grid[2],      size.block[0],
                                    size.block[1], size.block[2],     size.shared_bytes, stream.handle(),
                                    &overlap,      overlaps ? 1U : 0U};

        const cuda_driver& driver = *stream.context.native.driver;
        CUresult result = driver.launch_with_attributes(&config, kernel.function, parameters, nullptr);
        if (result == CUDA_SUCCESS && waits_after_launch())
            result = driver.stream_synchronize(stream.handle());
        if (result != CUDA_SUCCESS) {
            driver.check(result, fmt::format("{} kernel {}", waits_after_launch() ? "running" : "launching",
                                             kernel.name));
        }
    };
    submit(stream, accesses, enqueue, takes);
    counters.launches.fetch_add(1, std::memory_order_relaxed);
}

/// The host device's launch. Besides the memory accessed, `work` may use only its arguments and what it owns.
template <class Work, class... Arguments>
void launch_on_host(stream_state& stream, std::span<access> accesses, Work work,
                    const Arguments&... arguments) {
    if (active_recorder) {
        return active_recorder->add_host_step(stream.context, accesses, {.kernels = 1},
                                              [work, arguments...]() mutable { work(arguments...); });
    }
    submit(stream, accesses, [&] { work(arguments...); });
    counters.launches.fetch_add(1, std::memory_order_relaxed);
}

} // namespace kiln::detail
