#pragma once

#include <string_view>

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view shifted_load = R"(// Whether the vectors around a chunk lie inside its row.
template <int count>
__forceinline__ bool has_margins(const arguments& args, const pack<point, count>& chunk) {
    const index_t column = chunk.at[0].along[rank - 1];
    return count == width && column >= $margin && column + count + $margin <= (index_t)args.axes[rank - 1].extent;
}

template <class T, int count>
__forceinline__ pack<T, count> load_shifted(const array<T>& from, const pack<point, count>& chunk) {
    constexpr int words = width * sizeof(T) / 4;
    const auto address = (unsigned long long)from[chunk.at[0]];
    uint4 vectors[words / 4 + 1];
#pragma unroll
    for (int i = 0; i <= words / 4; ++i) vectors[i] = ((const uint4*)(address & -16ll))[i];
    unsigned bits[words + 4];
    memcpy(bits, vectors, sizeof bits);
#pragma unroll
    for (int i = 0; i < words + 2; ++i) bits[i] = address & 8 ? bits[i + 2] : bits[i];
#pragma unroll
    for (int i = 0; i < words + 1; ++i) bits[i] = address & 4 ? bits[i + 1] : bits[i];
    if constexpr (sizeof(T) < 4) {
#pragma unroll
        for (int i = 0; i < words; ++i) bits[i] = __funnelshift_r(bits[i], bits[i + 1], address % 4 * 8);
    }
    pack<T, count> values;
    memcpy(&values, bits, sizeof values);
    return values;
}

)"sv;

// With one branch for all, only its rare side works out the points after a chunk's first.
inline constexpr std::string_view shifted_loads = R"(if (has_margins(args, chunk)) {
    $vector_loads
} else {
    $single_loads
})"sv;

// It follows the block's own reads, which must not wait behind it.
inline constexpr std::string_view read_ahead = R"(constexpr int per_line = 128 / sizeof *$streamed.origin;
if (threadIdx.x < tile / per_line) {
    const index_t ahead = block * tile + threadIdx.x * per_line + (index_t)args.lead;
    if (ahead >= 0 && ahead < size) prefetch($streamed[unravel<0, rank>(args.axes, ahead, {})]);
})"sv;

// A loop over the last points would make every thread load its arguments twice, so those have blocks of their
// own.
inline constexpr std::string_view elementwise =
    R"($kernel_head
    constexpr int spacing = threads * width, tile = unroll * spacing;
    const index_t size = args.size, tiles = args.tiles;
    const index_t block = args.runs_backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    $known_strides

    if (block < tiles) {
        const index_t first = block * tile + threadIdx.x * width;
        pack<point, width> chunks[unroll];
        inputs<width> in[unroll];
#pragma unroll
        for (int k = 0; k < unroll; ++k) {
            chunks[k] = chunk_at<0, width>(args.axes, first + k * spacing, {});
            in[k] = read(args, chunks[k]);
        }
        $read_ahead
#pragma unroll
        for (int k = 0; k < unroll; ++k) compute(args, chunks[k], in[k]);
        return;
    }
    const index_t position = tiles * tile + (block - tiles) * threads + threadIdx.x;
    if (position >= size) return;
    const auto single = chunk_at<0, 1>(args.axes, position, {});
    compute(args, single, read(args, single));
}
)"sv;

} // namespace kiln::detail::kernel_text
