#pragma once

#include <string_view>

// Reducing segments of any lengths. Elements and the ends of segments are merged into one list, as in Merrill
// and Garland's "Merge-based Parallel Sparse Matrix-Vector Multiplication", and each tile takes as many items
// of it. So the end of segment s is item offsets[s + 1] + s, and bounds[t] counts the segments that end
// before tile t.
//
// A tile leaves the totals of the segments that cross its edges: its head and its tail. No block waits for
// another, and offsets that fall or pass the end only set the alarm.

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view segment_tiles = R"(struct segment_tile {
    index_t first_segment, end_segment, first, end;
    bool is_sound;

    __forceinline__ segment_tile(const job_t& job, long long number) : first_segment(job.bounds[number]), end_segment(job.bounds[number + 1]) {
        const long long start = number * tile_items - first_segment, stop = min((number + 1) * tile_items - end_segment, job.length);
        is_sound = start >= 0 && start <= stop && first_segment <= end_segment && end_segment - first_segment <= tile_items;
        first = start, end = stop;
    }
};

__forceinline__ void refuse(const job_t& job) {
    if (job.alarm) *job.alarm = 1;
}

template <class Count>
__forceinline__ void deliver(const job_t& job, index_t segment, index_t column, Count count, const element_t& total) {
    element_t result = total;
    if (count > 0) result = with_start(job, total);
    else take_start(job, result);
    if constexpr (averages) [&](auto& sum) { sum /= count; }(result.m0);
    store_one(job, kept_rank > 0 ? segment * (index_t)job.columns + column : segment, result);
}

)"sv;

inline constexpr std::string_view segments_along =
    R"(// Each offset is read with three others, so that the reads overlap.
template <class Visit>
__forceinline__ void for_each_segment(const offset_t* offsets, int count, int to_next, Visit visit) {
#pragma unroll 1
    for (int first = threadIdx.x; first < count; first += 4 * threads) {
        offset_t starts[4], stops[4];
#pragma unroll
        for (int k = 0; k < 4; ++k) {
            const offset_t* own = offsets + min(first + k * threads, count - 1);
            starts[k] = own[0], stops[k] = own[to_next];
        }
#pragma unroll
        for (int k = 0; k < 4; ++k) {
            if (first + k * threads >= count) break;
            visit(first + k * threads, starts[k], stops[k]);
        }
    }
}

$kernel_head
    prepare(args);
    const unsigned columns = kept_rank > 0 ? job.columns : 1, number = blockIdx.x / columns, column = blockIdx.x % columns;
    const segment_tile tile(job, number);
    if (!tile.is_sound) return refuse(job);
    const int count = tile.end - tile.first, segments = tile.end_segment - tile.first_segment;
    const offset_t* offsets = job.offsets + tile.first_segment;

    // Each thread scans `unroll` consecutive elements. That is odd, so neighbours use different banks.
    __shared__ element_t held[tile_items], before[threads], of_warps[warps];
    __shared__ unsigned starts[threads];
    __shared__ bool warp_has_start[warps];
    if (count > 0) {
        starts[threadIdx.x] = 0;
        __syncthreads();
        // The last element fills the rest of the tile, which costs less than a test at each step.
        const point top = unravel<0, kept_rank>(args.axes, column, {});
        inputs<1> in[unroll];
#pragma unroll
        for (int k = 0; k < unroll; ++k) {
            const unsigned place = min(threadIdx.x + k * threads, count - 1u);
            in[k] = read<true>(args, chunk_at<kept_rank, 1>(args.axes, tile.first + (index_t)place, top));
        }
        for_each_segment(offsets, segments + 1, 0, [&](int, offset_t start, offset_t) {
            const unsigned place = (unsigned)start - (unsigned)tile.first;
            if (start >= tile.first && start < tile.end) atomicOr(starts + place / unroll, 1u << place % unroll);
        });
#pragma unroll
        for (int k = 0; k < unroll; ++k) held[threadIdx.x + k * threads] = elements_in(args, in[k]).at[0];
        __syncthreads();

        element_t* mine = held + threadIdx.x * unroll;
        const unsigned own_starts = starts[threadIdx.x];
        element_t total = mine[0];
#pragma unroll
        for (int k = 1; k < unroll; ++k) {
            const element_t next = mine[k];
            mine[k] = total = own_starts >> k & 1 ? next : combine(total, next);
        }
        const unsigned with_starts = __ballot_sync(~0u, own_starts != 0);
        const int reach = __clz(with_starts << (31 - my_lane()));
        total = scan_lanes(total, [](const element_t& a, const element_t& b) { return combine(a, b); }, [&](int distance) { return distance <= reach; });
        if (my_lane() == 31) of_warps[my_warp()] = total, warp_has_start[my_warp()] = with_starts != 0;
        __syncthreads();
        if (reach == 32) {
#pragma unroll 1
            for (int other = my_warp() - 1; other >= 0; --other) {
                total = combine(of_warps[other], total);
                if (warp_has_start[other]) break;
            }
        }
        before[(threadIdx.x + 1) % threads] = total;
        __syncthreads();
    }
    const auto total_up_to = [&](unsigned place) {
        const unsigned owner = place / unroll;
        return owner > 0 && starts[owner] << (31 - place % unroll) == 0 ? combine(before[owner], held[place]) : held[place];
    };

    element_t* edges = (element_t*)job.edges + 2 * (long long)blockIdx.x;
    if (threadIdx.x == 0 && count > 0) edges[1] = total_up_to(count - 1);
    bool is_sound = true;
    for_each_segment(offsets, segments, 1, [&](int i, offset_t start, offset_t stop) {
        if (start < 0 || stop < start || stop < tile.first || stop > tile.end) return void(is_sound = false);
        element_t total{};
        if (stop > start && stop > tile.first) total = total_up_to(stop - tile.first - 1);
        if (start >= tile.first) deliver(job, tile.first_segment + i, column, stop - start, total);
        else edges[0] = total;
    });
    if (!is_sound) refuse(job);
}
)"sv;

inline constexpr std::string_view segments_across = R"(// A thread walks down one column of one tile.
$kernel_head
    prepare(args);
    const long long slot = (long long)blockIdx.x * threads + threadIdx.x;
    if (slot >= job.tiles * job.columns) return;
    const index_t number = (index_t)slot / (index_t)job.columns, column = (index_t)slot - number * (index_t)job.columns;
    const segment_tile tile(job, number);
    if (!tile.is_sound) return refuse(job);
    const point top = unravel<0, kept_rank>(args.axes, column, {});
    element_t* edges = (element_t*)job.edges + 2 * slot;

    index_t segment = tile.first_segment;
    const auto stop_of = [&](index_t own) { return own < tile.end_segment ? (long long)job.offsets[own + 1] : (long long)tile.end + 1; };
    long long start = job.offsets[segment], stop = stop_of(segment);
    element_t total{};
    const auto close_segments = [&](index_t position) {
#pragma unroll 1
        for (; stop <= position; start = stop, stop = stop_of(++segment)) {
            if (start < 0 || stop < start || stop < position) refuse(job);
            else if (start >= tile.first) deliver(job, segment, column, stop - start, total);
            else edges[0] = total;
        }
    };
#pragma unroll 1
    for (index_t next = tile.first; next < tile.end; next += unroll) {
        inputs<1> in[unroll];
#pragma unroll
        for (int k = 0; k < unroll; ++k) in[k] = read<true>(args, chunk_at<kept_rank, 1>(args.axes, min(next + k, tile.end - 1), top));
#pragma unroll
        for (int k = 0; k < unroll; ++k) {
            if (next + k >= tile.end) break;
            close_segments(next + k);
            const element_t x = elements_in(args, in[k]).at[0];
            total = next + k == start || next + k == tile.first ? x : combine(total, x);
        }
    }
    edges[1] = total;
    close_segments(tile.end);
    if (segment < tile.end_segment) refuse(job);
}
)"sv;

inline constexpr std::string_view segments_joined =
    R"(// Each thread finishes the segment that ends first in its tile, if that began in an earlier one. The whole block helps with
// one that spans many.
$kernel_head
    prepare(args);
    const index_t columns = job.columns, column = blockIdx.x % columns;
    const long long number = (long long)(blockIdx.x / columns) * threads + threadIdx.x;
    const element_t* edges = (const element_t*)job.edges + 2 * column;
    const auto tails = [&](long long first, long long end) {
        share found{};
#pragma unroll 8
        for (; first < end; ++first) found.add(edges[2 * first * columns + 1]);
        return found;
    };

    const segment_tile tile(job, min(number, job.tiles - 1));
    long long start = 0, stop = 0, first = number;
    if (number < job.tiles && tile.is_sound && tile.first_segment < tile.end_segment) {
        start = job.offsets[tile.first_segment], stop = job.offsets[tile.first_segment + 1];
        if (start >= 0 && start < tile.first) first = min((start + tile.first_segment) / tile_items, number);
    }
    const bool is_long = number - first > 64;
    share mine = tails(is_long ? number : first, number);

    __shared__ long long firsts[threads];
    __shared__ int long_ones[threads], long_count;
    __shared__ share answer;
    if (threadIdx.x == 0) long_count = 0;
    __syncthreads();
    if (is_long) firsts[threadIdx.x] = first, long_ones[atomicAdd(&long_count, 1)] = threadIdx.x;
    __syncthreads();
#pragma unroll 1
    for (int i = 0; i < long_count; ++i) {
        const int owner = long_ones[i];
        const long long end = number - threadIdx.x + owner, each = (end - firsts[owner] + threads - 1) / threads;
        const long long from = firsts[owner] + threadIdx.x * each;
        const share all = combine_team(tails(from, min(from + each, end)), threadIdx.x, 1, threads, 1);
        if (threadIdx.x == 0) answer = all;
        __syncthreads();
        if (threadIdx.x == owner) mine = answer;
    }
    if (first == number) return;
    if (stop > tile.first) mine.add(edges[2 * number * columns]);
    deliver(job, tile.first_segment, column, stop - start, mine.total);
}
)"sv;

} // namespace kiln::detail::kernel_text
