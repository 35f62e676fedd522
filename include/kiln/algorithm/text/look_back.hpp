#pragma once

#include <string_view>

// What the single-pass kernels share. The chain of tiles is Merrill and Garland's, from "Single-pass Parallel
// Prefix Scan with Decoupled Look-back", with a grouping that does not depend on timing.

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view warp_scans = R"([[maybe_unused]] constexpr int warps = threads / 32;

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

inline constexpr std::string_view parking =
    R"(// A tile waits for the earlier ones in shared memory, which has room for more tiles than the registers have.
template <class T>
struct parked_tile {
    struct alignas(sizeof(T) % 16 == 0 ? 16 : sizeof(T) & -sizeof(T)) slot {
        T held;
    } slots[unroll][threads + 1]; // The spare one puts a thread's slots in different banks.

    __forceinline__ void put(int k, const T& x, int thread = threadIdx.x) { slots[k][thread] = {x}; }
    __forceinline__ T get(int k, int thread = threadIdx.x) const { return slot(slots[k][thread]).held; }
};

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

// The total of the first `count` values, of which each lane has one and `value_at` gives any. A whole warp calls it,
// with one `most`. Where `combine` rounds, each total is made from the one before it.
template <class T, class Get>
__forceinline__ T total_of_first(int count, int most, T mine, Get value_at) {
    if constexpr (!rounds) return from_lane(scan_lanes(mine, [](T a, T b) { return combine(a, b); }, [](int) { return true; }), count - 1);
    T total = value_at(0);
#pragma unroll
    for (int i = 1; i < 32; ++i) {
        if (i % 8 == 0 && i >= most) break;
        const T next = value_at(i);
        if (i < count) total = combine(total, next);
    }
    return total;
}

// What comes before a tile: so many whole groups of 32 tiles, and then the earlier tiles of its own group.
template <class T>
struct tile_prefix {
    T of_groups, of_tiles;
    unsigned earlier;

    __forceinline__ T before(T value) const {
        if (earlier % 32 != 0) value = combine(of_tiles, value);
        return earlier >= 32 ? combine(of_groups, value) : value;
    }
    // It means nothing if no tile is earlier.
    __forceinline__ T whole() const { return earlier % 32 == 0 ? of_groups : earlier < 32 ? of_tiles : combine(of_groups, of_tiles); }
};

// Publishes a tile's total, and finds what comes before it. A whole warp calls it. Tiles and groups are each combined
// in order, so a group's whole total has the same bits whichever block works it out, and from wherever it starts.
// With `restarts`, the total owes nothing to earlier tiles.
template <class T>
__forceinline__ tile_prefix<T> chain(const job_t& job, long long tile, T total, unsigned earlier, bool has_later, bool restarts = false) {
    const int lane = my_lane(), tiles = earlier % 32, groups = min(earlier / 32, 32u);
    status<T>* mine = (status<T>*)job.statuses + tile;
    status<T>* my_group = (status<T>*)job.group_statuses + (tile - tiles + 31) / 32;
    if (lane == 0 && has_later) mine->publish(total, own_total);

    tile_prefix<T> prefix{total, total, earlier};
    T of_tile = total, of_group = total;
    const status<T>* watched_group = my_group - 1 - min(lane, groups - 1);
    unsigned made = groups > 0 ? watched_group->peek(of_group) : pending;
    while (__ballot_sync(~0u, lane < tiles && mine[lane - tiles].peek(of_tile) == pending) != 0) {}
    if (tiles > 0) prefix.of_tiles = total_of_first(tiles, tiles, of_tile, [&](int i) { return from_lane(of_tile, i); });
    const bool ends_group = tiles == 31 && lane == 0 && has_later && !restarts;
    if (ends_group) my_group->publish(combine(prefix.of_tiles, total), groups == 0 ? whole_total : own_total);
    if (groups == 0) return prefix;

    int nearest;
    for (;; made = watched_group->peek(of_group)) {
        nearest = __ffs(__ballot_sync(~0u, made == whole_total)) - 1;
        if (__ballot_sync(~0u, made == pending && lane < nearest) == 0 && nearest >= 0) break;
    }
    prefix.of_groups = from_lane(of_group, nearest);
#pragma unroll 1
    while (nearest-- > 0) prefix.of_groups = combine(prefix.of_groups, from_lane(of_group, nearest));
    if (ends_group) my_group->publish(prefix.before(total), whole_total);
    return prefix;
}

)"sv;

} // namespace kiln::detail::kernel_text
