#pragma once

#include <kiln/core/chrono.hpp>
#include <kiln/core/parallel.hpp>
#include <kiln/runtime/order/context_state.hpp>

#include <cstring>

namespace kiln::detail {

/// Bytes read plus bytes written in a second, by a copy too large for the caches; 0 if there is no room for
/// one. It goes past the pool and the streams, so that it shows in no count.
inline double measure_copy_rate(const context_state& where) {
    const std::size_t bytes = std::max<std::size_t>(5 * where.attributes.l2_cache_bytes, 64 << 20);
    const auto best_rate = [&](int copies, auto run) {
        double best = 0;
        for (int trial = 0; trial < 3; ++trial) {
            const auto start = std::chrono::steady_clock::now();
            run();
            const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
            best = std::max(best, 2.0 * copies * static_cast<double>(bytes) / taken.count());
        }
        return best;
    };
    if (where.is_host()) {
        std::vector<char> memory(2 * bytes);
        const auto size = static_cast<std::int64_t>(bytes);
        return best_rate(1, [&] {
            share_among_cores(size, size, [&](std::int64_t first, std::int64_t count) {
                std::memcpy(memory.data() + size + first, memory.data() + first,
                            static_cast<std::size_t>(count));
            });
        });
    }
    const active_context cuda{where.native};
    const std::lock_guard no_captures{where.capture_mutex};
    CUdeviceptr memory = 0;
    if (cuda->memory_allocate(&memory, 2 * bytes) != CUDA_SUCCESS) return 0;
    constexpr int copies = 4;
    const double rate = best_rate(copies, [&] {
        for (int i = 0; i < copies; ++i) cuda->copy(memory + bytes, memory, bytes, CU_STREAM_LEGACY);
        cuda->stream_synchronize(CU_STREAM_LEGACY);
    });
    cuda->memory_free(memory);
    return rate;
}

} // namespace kiln::detail
