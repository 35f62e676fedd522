#pragma once

#include <string_view>

// How an algorithm's kernel gets the values of the program that is fused into it.

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view prefetching =
    R"(// The block brings `count` neighbouring elements into the L2 cache, which fetches 64 bytes at a time.
template <class T, int count, class Address>
__forceinline__ void prefetch_run(Address address_of) {
    constexpr int step = 64 / sizeof(T);
#pragma unroll
    for (int first = 0; first < count; first += threads * step) {
        if (first + threadIdx.x * step < count) prefetch(address_of(first + threadIdx.x * step));
    }
}

)"sv;

inline constexpr std::string_view feeding = R"([[maybe_unused]] constexpr int kept_rank = $kept_rank;
constexpr int resident_blocks = $resident_blocks;

template <int count>
struct inputs {
    $input_members
};

// A chunk that is not whole has points that were moved to stay inside the arrays, so each is read alone.
template <bool is_whole, int count>
__forceinline__ inputs<count> read(const arguments& args, const pack<point, count>& chunk) {
    [[maybe_unused]] constexpr access packed = is_whole && count == width ? access::packed : strided;
    [[maybe_unused]] constexpr access repeated = is_whole ? access::repeated : strided;
    inputs<count> in;
    $loads
    return in;
}

// Consecutive points in row-major order, of which those from `end` on are replaced by the one before.
template <int count>
__forceinline__ pack<point, count> chunk_before(const arguments& args, index_t position, index_t end) {
    pack<point, count> chunk;
#pragma unroll
    for (int i = 0; i < count; ++i) chunk.at[i] = unravel<0, rank>(args.axes, min(position + i, end - 1), {});
    return chunk;
}

// Reads `unroll` chunks that start `spacing` apart. Only a block's last, partly filled tile goes the slow way.
template <int spacing>
__forceinline__ void read_spaced(const arguments& args, inputs<width> (&in)[unroll], index_t first, index_t end, bool is_full) {
    if (is_full) {
#pragma unroll
        for (int k = 0; k < unroll; ++k) in[k] = read<true>(args, chunk_at<0, width>(args.axes, first + k * spacing, {}));
    } else {
#pragma unroll
        for (int k = 0; k < unroll; ++k) in[k] = read<false>(args, chunk_before<width>(args, first + k * spacing, end));
    }
}

template <class T>
__forceinline__ void prefetch_from(const arguments& args, const array<T>& input, index_t start) {
    prefetch_run<T, threads * width * unroll>([&](int i) { return input[unravel<0, rank>(args.axes, start + i, {})]; });
}

// Asks for the inputs of the block's tile at `start`, which must be full.
__forceinline__ void prefetch_tile([[maybe_unused]] const arguments& args, [[maybe_unused]] index_t start) {
    $prefetches
}

template <int count>
struct values {
    $output_packs

    __forceinline__ values(const arguments& args, const inputs<count>& in) {
#pragma unroll
        for (int i = 0; i < count; ++i) {
            $steps
        }
    }
};

__forceinline__ values<1> values_at(const arguments& args, index_t position) {
    return {args, read<true>(args, chunk_at<0, 1>(args.axes, position, {}))};
}

template <class T>
__forceinline__ void store_vector(T* to, const pack<T, width>& chunk) {
    typename word<sizeof chunk>::type bits;
    memcpy(&bits, &chunk, sizeof chunk);
    *(decltype(bits)*)to = bits;
}

// Stores a chunk in a contiguous array, up to `end`.
template <class T>
__forceinline__ void store_before(T* array, index_t position, index_t end, bool is_full, const pack<T, width>& chunk) {
    if (is_full) return store_vector(array + position, chunk);
#pragma unroll
    for (int i = 0; i < width; ++i) {
        if (position + i < end) array[position + i] = chunk.at[i];
    }
}

)"sv;

} // namespace kiln::detail::kernel_text
