#pragma once

#include <string_view>

// In both kernels y0 is an offset in the target, or negative for none, and y1 is the value.

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view scattering = R"(// Blocks take turns at the tiles.
template <class Visit>
__forceinline__ void for_each_element(const arguments& args, Visit visit) {
    constexpr int tile_size = threads * width * unroll;
    const index_t size = args.rows * args.length;
#pragma unroll 1
    for (long long start = (long long)blockIdx.x * tile_size; start < size; start += (long long)gridDim.x * tile_size) {
        const index_t first = start + threadIdx.x * width;
        inputs<width> in[unroll];
        read_spaced<threads * width>(args, in, first, size, size - start >= tile_size);
#pragma unroll
        for (int k = 0; k < unroll; ++k) {
            const values<width> chunk(args, in[k]);
#pragma unroll
            for (int i = 0; i < width; ++i) {
                if (chunk.y0.at[i] >= 0 && first + k * threads * width + i < size) visit(chunk.y0.at[i], chunk.y1.at[i]);
            }
        }
    }
}

)"sv;

inline constexpr std::string_view put = R"($kernel_head
    for_each_element(args, [&](long long offset, value_t value) { job.target[offset] = value; });
}
)"sv;

inline constexpr std::string_view add_at =
    R"(// A short integer has no atomic addition, and is swapped in with the rest of its word.
template <class T>
__forceinline__ void add_atomically(T* place, T value) {
    if constexpr (is_complex) {
        atomicAdd(&place->re, value.re);
        atomicAdd(&place->im, value.im);
    } else if constexpr (sizeof(T) >= 4) {
        atomicAdd(place, value);
    } else {
        const int shift = (unsigned long long)place % 4 * 8;
        unsigned* word = (unsigned*)((char*)place - shift / 8);
        for (unsigned seen = *(volatile unsigned*)word, expected = ~seen; seen != expected;) {
            expected = seen;
            const unsigned old_bits = expected >> shift;
            T sum;
            memcpy(&sum, &old_bits, sizeof sum);
            sum = T(sum + value);
            unsigned new_bits = 0;
            memcpy(&new_bits, &sum, sizeof sum);
            seen = atomicCAS(word, expected, (expected & ~(((1u << 8 * sizeof sum) - 1) << shift)) | new_bits << shift);
        }
    }
}

template <class T>
__forceinline__ bool is_zero(T value) {
    if constexpr (is_complex) return value.re == 0 && value.im == 0;
    else return value == 0;
}

template <class T>
__forceinline__ T plus(T a, T b) {
    if constexpr (is_complex) return {a.re + b.re, a.im + b.im};
    else return a + b;
}

// Collisions cost far less in shared memory. A small target is summed there whole. Of a larger one, each slot goes to the
// first place that asks for it, and a place that is named often asks early.
$kernel_head
    constexpr unsigned vacant = ~0u;
    __shared__ partial_t sums[slots];
    __shared__ unsigned places[is_whole ? 1 : slots];
    const int used = is_whole ? job.span : slots;
    for (int i = threadIdx.x; i < used; i += threads) {
        sums[i] = {};
        if (!is_whole) places[i] = vacant;
    }
    __syncthreads();

    const auto add = [&](long long offset, partial_t sum) {
        if (is_whole) return add_atomically(sums + (int)offset, sum);
        const unsigned place = offset, pair = place * 0x9e3779b1u / (~0u / slots + 1);
#pragma unroll
        for (unsigned way = 0; way < 2 && offset < vacant; ++way) {
            unsigned holder = *(volatile unsigned*)(places + (pair ^ way));
            if (holder == vacant) holder = atomicCAS(places + (pair ^ way), vacant, place);
            if (holder == vacant || holder == place) return add_atomically(sums + (pair ^ way), sum);
        }
        add_atomically(job.target + offset, value_t(sum));
    };
    // A thread adds up a run for one place itself. Counts in shared memory are quicker without.
    long long waiting_for = -1;
    partial_t waiting{};
    for_each_element(args, [&](long long offset, auto value) {
        partial_t term{1};
        if constexpr (!counts) term = partial_t(value);
        if (counts && is_whole) return add(offset, term);
        if (offset == waiting_for) return void(waiting = plus(waiting, term));
        if (waiting_for >= 0) add(waiting_for, waiting);
        waiting_for = offset;
        waiting = term;
    });
    if (waiting_for >= 0) add(waiting_for, waiting);
    __syncthreads();
    for (int i = threadIdx.x; i < used; i += threads) {
        if (!is_zero(sums[i])) add_atomically(job.target + (is_whole ? i : places[i]), value_t(sums[i]));
    }
}
)"sv;

} // namespace kiln::detail::kernel_text
