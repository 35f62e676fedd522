#pragma once

#include <string_view>

// Finding the keys of some ranks in each row without sorting it. y0 is the key: an unsigned number of
// `key_bits` bits. With `has_nan`, the highest one stands for NaN.

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view key_limits =
    R"(constexpr key_t highest = ~(key_t)0 >> (8 * sizeof(key_t) - key_bits);

)"sv;

inline constexpr std::string_view held_rows =
    R"(// A team holds a row in its registers. It is a part of a warp, or the whole block.
constexpr int teams = threads / team;

template <class T, class Combine>
__forceinline__ T across_team(T mine, Combine combine) {
#pragma unroll
    for (int distance = 1; distance < team && distance < 32; distance *= 2) mine = combine(mine, from_lane(mine, my_lane() ^ distance));
    if constexpr (team > 32) {
        __shared__ T of_warps[warps];
        __syncthreads();
        if (my_lane() == 0) of_warps[my_warp()] = mine;
        __syncthreads();
        mine = of_warps[0];
#pragma unroll
        for (int i = 1; i < warps; ++i) mine = combine(mine, of_warps[i]);
    }
    return mine;
}

struct held_row {
    const int lane = threadIdx.x % team, length;
    const index_t number = (index_t)blockIdx.x * teams + threadIdx.x / team;
    const bool is_wanted;
    // Those beyond the row's end are the highest, and come last among equals.
    key_t keys[unroll];

    __forceinline__ explicit held_row(const arguments& args) : length(args.length), is_wanted(number < (index_t)args.rows) {
        const point row = unravel<0, kept_rank>(args.axes, is_wanted ? number : 0, {});
        inputs<1> in[unroll];
#pragma unroll
        for (int k = 0; k < unroll; ++k) in[k] = read<true>(args, chunk_at<kept_rank, 1>(args.axes, min(position(k), length - 1), row));
#pragma unroll
        for (int k = 0; k < unroll; ++k) keys[k] = position(k) < length ? values<1>(args, in[k]).y0.at[0] : highest;
    }

    __forceinline__ int position(int k) const { return k * team + lane; }

    template <class Test>
    __forceinline__ int count(Test holds) const {
        int own = 0;
#pragma unroll
        for (int k = 0; k < unroll; ++k) own += holds(k);
        return across_team(own, [](int a, int b) { return a + b; });
    }
    __forceinline__ int count_below(key_t bound) const { return count([&](int k) { return keys[k] < bound; }); }

    // The highest number with no more than `rank` keys below it, found a bit at a time.
    __forceinline__ key_t key_of_rank(int rank) const {
        key_t found = 0;
#pragma unroll 1
        for (key_t bit = highest - highest / 2; bit != 0; bit /= 2) found |= count_below(found | bit) <= rank ? bit : 0;
        return found;
    }
};

)"sv;

inline constexpr std::string_view ranks_of_short_rows = R"($kernel_head
    const held_row row(args);
    const bool is_nan = has_nan && row.count_below(highest) < row.length;
    key_t found = 0;
#pragma unroll 1
    for (int i = 0; i < (int)job.count; ++i) {
        if (i == 0 || job.ranks[i] != job.ranks[i - 1] + 1) {
            found = row.key_of_rank(job.ranks[i]);
        } else {
            key_t above = highest;
#pragma unroll
            for (const key_t each : row.keys) above = each > found && each < above ? each : above;
            above = across_team(above, [](key_t a, key_t b) { return a < b ? a : b; });
            found = row.count([&](int k) { return row.keys[k] <= found; }) > job.ranks[i] ? found : above;
        }
        if (row.is_wanted && row.lane == 0) job.result[row.number * job.count + i] = is_nan ? highest : found;
    }
}
)"sv;

inline constexpr std::string_view least_of_short_rows =
    R"(// Writes the positions of a row's `count` least keys, the earlier of equal ones first: in that order, or in their own.
$kernel_head
    const held_row row(args);
    const int count = job.count, own_team = threadIdx.x / team;
    const key_t last = row.key_of_rank(count - 1);
    const int ties = count - row.count_below(last);
    int last_tie = team * unroll;
    if (__ballot_sync(~0u, row.count([&](int k) { return row.keys[k] == last; }) > ties) != 0) {
        last_tie = 0;
#pragma unroll 1
        for (int bit = team * unroll / 2; bit != 0; bit /= 2)
            last_tie |= row.count([&](int k) { return row.keys[k] == last && row.position(k) < (last_tie | bit); }) < ties ? bit : 0;
    }

    __shared__ key_t all_keys[room];
    __shared__ int all_positions[room], filled[teams];
    key_t* keys = all_keys + own_team * count;
    int* positions = all_positions + own_team * count;
    if (row.lane == 0) filled[own_team] = 0;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < unroll; ++k) {
        if (row.keys[k] > last || (row.keys[k] == last && row.position(k) > last_tie)) continue;
        const int slot = atomicAdd(filled + own_team, 1);
        keys[slot] = job.is_ranked ? row.keys[k] : 0;
        positions[slot] = row.position(k);
    }
    __syncthreads();
    for (int i = row.lane; i < count && row.is_wanted; i += team) {
        int rank = 0;
        for (int other = 0; other < count; ++other) rank += keys[other] < keys[i] || (keys[other] == keys[i] && positions[other] < positions[i]);
        job.result[row.number * job.count + rank] = positions[i];
    }
}
)"sv;

inline constexpr std::string_view ranks_of_long_rows =
    R"(// One pass of a radix selection. Each rank's key is known down to `shift + bits`; this counts the next `bits` of the keys
// that start so, and finds the rank among them. Ranks whose keys start alike share the counters of the first.
constexpr int most_counters = 8192;

// Long keys take six passes. Once few can still be an answer, a pass lists those, and the rest read only the list.
constexpr bool has_list = key_bits > 32;
struct shortlist {
    unsigned long long filled, length, candidates[most_ranks];
};

$kernel_head
    const int shift = job.shift, bins = 1 << job.bits, count = job.count, used = is_first ? bins : count * bins;
    const unsigned splits = job.splits, number = blockIdx.x / splits, split = blockIdx.x % splits;
    key_t* known = job.result + (long long)number * count;
    long long* left = job.left + (long long)number * count;

    __shared__ unsigned counters[most_counters];
    for (int i = threadIdx.x; i < used; i += threads) counters[i] = 0;
    key_t starts[ranks];
#pragma unroll
    for (int i = 0; i < ranks; ++i) starts[i] = is_first ? 0 : known[min(i, count - 1)];
    shortlist* const list = has_list ? (shortlist*)job.lists + number : nullptr;
    key_t* const listed = job.listed + number * job.list_room;
    unsigned long long candidates = 0;
    for (int i = 0; i < count && has_list && !is_first; ++i) candidates += list->candidates[i];
    const int list_length = has_list && !is_first ? list->length : 0;
    const bool fills_list = has_list && !is_first && list_length == 0 && candidates <= job.list_room;
    __syncthreads();

    const key_t known_bits = is_first ? 0 : highest << (shift + job.bits);
    const auto note = [&](key_t key) {
        int first = is_first ? 0 : -1;
#pragma unroll
        for (int i = ranks - 1; i >= 0 && !is_first; --i) first = (key & known_bits) == starts[i] ? i : first;
        if (first >= 0) atomicAdd(counters + first * bins + (int)(key >> shift & (bins - 1)), 1u);
        if (first >= 0 && fills_list) listed[atomicAdd(&list->filled, 1ull)] = key;
    };
    for (int i = split * threads + threadIdx.x; i < list_length; i += splits * threads) note(listed[i]);
    const point row = unravel<0, kept_rank>(args.axes, number, {});
    const index_t length = list_length > 0 ? 0 : (index_t)args.length, chunks = length / width;
#pragma unroll 1
    for (long long start = (long long)split * threads * unroll; start < chunks; start += (long long)splits * threads * unroll) {
        const index_t first = start + threadIdx.x;
        inputs<width> in[unroll];
#pragma unroll
        for (int k = 0; k < unroll; ++k)
            in[k] = read<true>(args, chunk_at<kept_rank, width>(args.axes, min(first + k * threads, chunks - 1) * width, row));
#pragma unroll
        for (int k = 0; k < unroll; ++k) {
            if (first + k * threads >= chunks) break;
#pragma unroll
            for (const key_t each : values<width>(args, in[k]).y0.at) note(each);
        }
    }
    if (const index_t rest = chunks * width + threadIdx.x; split == 0 && rest < length)
        note(values<1>(args, read<true>(args, chunk_at<kept_rank, 1>(args.axes, rest, row))).y0.at[0]);
    __syncthreads();

    // The row's ticket follows its totals.
    unsigned long long* totals = job.totals + (long long)number * (most_counters + 1);
    if (splits > 1) {
        for (int i = threadIdx.x; i < used; i += threads) {
            if (counters[i] != 0) atomicAdd(totals + i, (unsigned long long)counters[i]);
        }
        if (!is_last_to_arrive((unsigned*)(totals + most_counters), splits)) return;
    }
    const auto total_of = [&](int i) -> long long { return splits > 1 ? totals[i] : counters[i]; };

    // A warp takes a rank. It narrows the bins down to one, 32 parts at a time.
    const int mine = my_warp();
    int first = 0;
    key_t start = 0;
#pragma unroll
    for (int i = 0; i < ranks; ++i) start = i == mine ? starts[i] : start;
#pragma unroll
    for (int i = ranks - 1; i >= 0 && !is_first; --i) first = starts[i] == start ? i * bins : first;
    if (mine < count) {
        long long rank = !is_first ? left[mine] : has_nan && total_of(bins - 1) > 0 ? args.length - 1 : job.ranks[mine];
        for (int span = bins; span > 1;) {
            const int part = (span + 31) / 32;
            long long own = 0;
#pragma unroll 8
            for (int i = my_lane() * part; i < min((my_lane() + 1) * part, span); ++i) own += total_of(first + i);
            const long long through = sum_lanes(own);
            const int chosen = __ffs(__ballot_sync(~0u, through > rank)) - 1;
            rank -= from_lane(through - own, chosen);
            first += chosen * part;
            span = part;
        }
        if (my_lane() == 0) known[mine] = start | (key_t)(first & (bins - 1)) << shift, left[mine] = rank;
        if (my_lane() == 0 && has_list) list->candidates[mine] = total_of(first);
    }
    if (threadIdx.x == 0 && has_list && is_first) list->filled = list->length = 0;
    if (threadIdx.x == 0 && fills_list) list->length = atomicAdd(&list->filled, 0ull);
    __syncthreads();
    for (int i = threadIdx.x; i < used && splits > 1; i += threads) totals[i] = 0;
}
)"sv;

} // namespace kiln::detail::kernel_text
