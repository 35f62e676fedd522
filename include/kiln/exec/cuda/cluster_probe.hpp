#pragma once

#include <kiln/jit/kernel_cache.hpp>

namespace kiln::detail {

/// Asks the driver how many blocks can run together, which on a slice of a card may be fewer than on all of
/// it. That takes a kernel, so it waits until a statement wants a cluster.
[[gnu::cold]] inline void ask_largest_cluster(context_state& gpu) {
    const loaded_kernel& probe =
        kernel_cache::of(gpu).get({"kiln_probe", R"(extern "C" __global__ void kiln_probe(int) {})", {}});
    const active_context cuda{gpu.native};
    // With this much shared memory each block takes a multiprocessor, as the largest of kiln's do.
    const auto shared_bytes = static_cast<int>(gpu.attributes.max_shared_bytes_per_block);
    cuda->check(cuda->set_function_attribute(probe.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                             shared_bytes),
                "asking about clusters");
    const CUlaunchConfig config{8,       1,       1, 1024, 1, 1, static_cast<unsigned>(shared_bytes),
                                nullptr, nullptr, 0};
    int blocks = 0;
    cuda->check(cuda->largest_cluster(&blocks, probe.function, &config), "asking about clusters");
    gpu.largest_cluster = std::clamp(blocks, 1, 8);
    gpu.is_cluster_confirmed = true;
}

} // namespace kiln::detail
