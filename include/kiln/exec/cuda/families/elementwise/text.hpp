#pragma once

#include <string_view>

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view elementwise =
    R"($kernel_head
    const index_t size = args.size;
    const index_t block = args.runs_backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    const index_t first = (block * unroll * threads + threadIdx.x) * width;
    constexpr int spacing = threads * width;

    if (first + (unroll - 1) * spacing + width <= size) {
        pack<point, width> chunks[unroll];
        inputs<width> in[unroll];
#pragma unroll
        for (int k = 0; k < unroll; ++k) {
            chunks[k] = chunk_at<0, width>(args.axes, first + k * spacing, {});
            in[k] = read(args, chunks[k]);
        }
#pragma unroll
        for (int k = 0; k < unroll; ++k) compute(args, chunks[k], in[k]);
        return;
    }
#pragma unroll 1
    for (int k = 0; k < unroll * width; ++k) {
        const index_t position = first + k / width * spacing + k % width;
        if (position >= size) return;
        const auto single = chunk_at<0, 1>(args.axes, position, {});
        compute(args, single, read(args, single));
    }
}
)"sv;

} // namespace kiln::detail::kernel_text
