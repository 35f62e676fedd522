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

// A small target is summed in shared memory first, where collisions cost far less.
$kernel_head
    const auto term = [](auto value) {
        if constexpr (counts) return partial_t{1};
        else return partial_t(value);
    };
    if constexpr (shared_count == 0) {
        for_each_element(args, [&](long long offset, auto value) { add_atomically(job.target + offset, value_t(term(value))); });
    } else {
        __shared__ partial_t sums[shared_count > 0 ? shared_count : 1];
        for (int i = threadIdx.x; i < job.span; i += threads) sums[i] = {};
        __syncthreads();
        for_each_element(args, [&](int offset, auto value) { add_atomically(sums + offset, term(value)); });
        __syncthreads();
        for (int i = threadIdx.x; i < job.span; i += threads) {
            if (!is_zero(sums[i])) add_atomically(job.target + i, value_t(sums[i]));
        }
    }
}
)"sv;

} // namespace kiln::detail::kernel_text
