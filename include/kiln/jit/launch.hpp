#pragma once

#include <kiln/jit/kernel_cache.hpp>
#include <kiln/runtime/graph/recorder.hpp>

#include <array>

namespace kiln::detail {

inline void record_launch(recorder& notes, context_state& where, const kernel_launch& call,
                          std::span<access> accesses) {
    const auto node = call.as_node();
    notes.add_node(where, accesses, {.kernels = 1},
                   [&](auto... place) { return where.native.driver->graph_add_kernel(place..., &node); });
}

inline bool overlaps_start(const stream_state& stream, duration takes) {
    return takes == duration::brief && stream.context.attributes.compute_major >= 9;
}

/// Queues a kernel in stream order. A brief kernel may start while the one before it ends, so its first act
/// must be to wait for that one.
inline void launch(stream_state& stream, const loaded_kernel& kernel, const launch_shape& size,
                   void** parameters, std::span<access> accesses, duration takes = duration::any) {
    const kernel_launch call{kernel, size, parameters};
    if (active_recorder) return record_launch(*active_recorder, stream.context, call, accesses);
    const auto enqueue = [&] {
        const cuda_driver& driver = *stream.context.native.driver;
        call.start(driver, stream.handle(), overlaps_start(stream, takes));
        if (waits_after_launch())
            driver.check(driver.stream_synchronize(stream.handle()), "running kernel " + kernel.name);
    };
    submit(stream, accesses, enqueue, {kernel.name}, takes);
    counters.launches.fetch_add(1, std::memory_order_relaxed);
}

/// For a kernel that stays loaded for good, and has one or two parameters. A batch may hold it back.
inline void launch_generated(stream_state& stream, const loaded_kernel& kernel, const launch_shape& size,
                             std::span<argument_word> first, std::span<argument_word> second,
                             std::span<access> accesses, duration takes) {
    // So many blocks keep the GPU busy while the host goes on.
    constexpr unsigned most_blocks_held = 1U << 15U;
    const auto is_private = [](const access& each) { return !each.memory || each.memory->is_private(); };
    if (batching.stream == &stream && !active_recorder && !is_watching() &&
        size.grid[0] <= most_blocks_held && std::ranges::all_of(accesses, is_private)) {
        submit_later(stream, accesses, {&kernel, size, overlaps_start(stream, takes)}, first, second);
        counters.launches.fetch_add(1, std::memory_order_relaxed);
    } else {
        std::array<void*, 2> parameters{first.data(), second.data()};
        launch(stream, kernel, size, parameters.data(), accesses, takes);
    }
}

/// The host device's launch. Besides the memory accessed, `work` may use only its arguments and what it owns.
template <class Work, class... Arguments>
void launch_on_host(stream_state& stream, std::span<access> accesses, Work work,
                    const Arguments&... arguments) {
    if (active_recorder) {
        return active_recorder->add_host_step(stream.context, accesses, {.kernels = 1},
                                              [work, arguments...]() mutable { work(arguments...); });
    }
    submit(stream, accesses, [&] { work(arguments...); }, {"loop"});
    counters.launches.fetch_add(1, std::memory_order_relaxed);
}

} // namespace kiln::detail
