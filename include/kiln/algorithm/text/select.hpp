#pragma once

#include <string_view>

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view select =
    R"(// y0 says whether to keep y1. What does not fit the result is only counted.
$kernel_head
    const int lane = my_lane(), warp = my_warp();
    inputs<width> in[unroll];
    const auto [tile, size, start, first, is_full] = claim_and_read(job, args, in);

    __shared__ value_t kept[warps][warp_span];
    int count = 0;
#pragma unroll
    for (int k = 0; k < unroll; ++k) {
        values<width> chunk(args, in[k]);
        int own = 0;
#pragma unroll
        for (int i = 0; i < width; ++i) own += chunk.y0.at[i] &= first + k * 32 * width + i < size;
        const int through = sum_lanes(own);
        value_t* next = kept[warp] + count + through - own;
#pragma unroll
        for (int i = 0; i < width; ++i) {
            if (chunk.y0.at[i]) *next++ = chunk.y1.at[i];
        }
        count += from_lane(through, 31);
    }

    __shared__ index_t starts[warps];
    if (lane == 0) starts[warp] = count;
    __syncthreads();
    if (warp == 0) {
        const index_t own = lane < warps ? starts[lane] : 0, through = sum_lanes(own);
        const index_t prefix = chain(job, tile, from_lane(through, 31), tile, tile + 1 < gridDim.x).whole();
        const index_t end = (tile > 0 ? prefix : 0) + through;
        if (lane < warps) starts[lane] = end - own;
        if (lane == 31 && tile + 1 == gridDim.x) *job.count = end;
    }
    __syncthreads();

    value_t* result = job.result + starts[warp];
    const int fitting = min((long long)count, max(job.capacity - starts[warp], 0ll));
#pragma unroll 4
    for (int i = lane; i < fitting; i += 32) result[i] = kept[warp][i];
}
)"sv;

} // namespace kiln::detail::kernel_text
