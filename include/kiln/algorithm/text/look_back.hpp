#pragma once

#include <string_view>

// What the single-pass kernels share. The chain of tiles is Merrill and Garland's, from "Single-pass Parallel
// Prefix Scan with Decoupled Look-back".

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view warp_scans = R"(constexpr int warps = threads / 32;

__forceinline__ int my_lane() { return threadIdx.x % 32; }
__forceinline__ int my_warp() { return threadIdx.x / 32; }

template <class T>
__forceinline__ T from_lane(T mine, int source) {
    unsigned words[(sizeof mine + 3) / 4] = {};
    memcpy(words, &mine, sizeof mine);
#pragma unroll
    for (unsigned& each : words) each = __shfl_sync(~0u, each, source);
    memcpy(&mine, words, sizeof mine);
    return mine;
}

// An inclusive scan across a warp. `joins(distance)` says whether the lane that far below counts for this one.
template <class T, class Combine, class Joins>
__forceinline__ T scan_lanes(T mine, Combine combine, Joins joins) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        const T earlier = from_lane(mine, my_lane() - distance);
        if (my_lane() >= distance && joins(distance)) mine = combine(earlier, mine);
    }
    return mine;
}

template <class T>
__forceinline__ T sum_lanes(T mine) {
    return scan_lanes(mine, [](T a, T b) { return a + b; }, [](int) { return true; });
}

// Blocks take tiles in the order in which they start, so a tile never waits for one that is not running.
__forceinline__ unsigned claim_tile(unsigned* claimed) {
    if (gridDim.x == 1) return 0;
    __shared__ unsigned tile;
    if (threadIdx.x == 0) tile = atomicAdd(claimed, 1u);
    __syncthreads();
    return tile;
}

// What a tile has published: nothing, its own total, or the total of all up to its end.
enum progress : unsigned { pending, own_total, whole_total };

)"sv;

inline constexpr std::string_view tile_reading = R"(constexpr int warp_span = 32 * width * unroll;
constexpr int tile_size = warps * warp_span;

// The block's tile, and the first of this thread's chunks in it. Each warp holds one stretch of the tile.
struct claimed_tile {
    unsigned number;
    index_t size, start, first;
    bool is_full;
};

__forceinline__ claimed_tile claim_and_read(const job_t& job, const arguments& args, inputs<width> (&in)[unroll]) {
    const unsigned number = claim_tile(job.claimed);
    const index_t size = args.rows * args.length, start = (index_t)number * tile_size;
    const claimed_tile tile{number, size, start, start + my_warp() * warp_span + my_lane() * width, size - start >= tile_size};
    read_spaced<32 * width>(args, in, tile.first, size, tile.is_full);
    if (number + job.lead + 1 < gridDim.x) prefetch_tile(args, start + (index_t)job.lead * tile_size);
    return tile;
}

)"sv;

inline constexpr std::string_view tile_chain =
    R"(// Each word holds the progress beside 32 bits of the value, so no fence is needed, and a torn read shows.
template <class T>
struct status {
    static constexpr int count = (sizeof(T) + 3) / 4;
    volatile unsigned long long words[count];

    __forceinline__ void publish(T value, progress made) {
        unsigned parts[count] = {};
        memcpy(parts, &value, sizeof value);
#pragma unroll
        for (int i = 0; i < count; ++i) words[i] = (unsigned long long)made << 32 | parts[i];
    }
    __forceinline__ unsigned peek(T& value) const {
        unsigned parts[count], made = pending;
#pragma unroll
        for (int i = 0; i < count; ++i) {
            const unsigned long long word = words[i];
            parts[i] = word;
            made = i == 0 || made == word >> 32 ? word >> 32 : pending;
        }
        memcpy(&value, parts, sizeof value);
        return made;
    }
};

// The total of the `earlier` tiles before this one, of which the first must publish a whole total. A whole warp
// calls it, and looks at 32 tiles at a time.
template <class T>
__forceinline__ T look_back(const status<T>* mine, unsigned earlier) {
    T prefix{};
    for (unsigned seen = 0;; seen += 32) {
        const status<T>* watched = mine - 1 - min(seen + my_lane(), earlier - 1);
        T value;
        unsigned made;
        do made = watched->peek(value);
        while (__ballot_sync(~0u, made == pending) != 0);

        const unsigned wholes = __ballot_sync(~0u, made == whole_total);
        const int last = wholes != 0 ? __ffs(wholes) - 1 : 31;
#pragma unroll
        for (int distance = 1; distance < 32; distance *= 2) {
            const T before = from_lane(value, my_lane() + distance);
            if (my_lane() + distance <= last) value = combine(before, value);
        }
        prefix = seen == 0 ? value : combine(value, prefix);
        if (wholes != 0) return from_lane(prefix, 0);
    }
}

// Publishes a tile's total, and gives the total before it, which means nothing if no tile is earlier. With
// `restarts`, the total owes nothing to earlier tiles. A whole warp calls it.
template <class T>
__forceinline__ T chain(status<T>* mine, T total, unsigned earlier, bool has_later, bool restarts = false) {
    const bool speaks = my_lane() == 0 && has_later;
    if (speaks) mine->publish(total, earlier == 0 || restarts ? whole_total : own_total);
    if (earlier == 0) return total;
    const T prefix = look_back(mine, earlier);
    if (speaks && !restarts) mine->publish(combine(prefix, total), whole_total);
    return prefix;
}

)"sv;

} // namespace kiln::detail::kernel_text
