#pragma once

#include <string_view>

// Reductions and scans of tuples. No kernel here needs an identity, or swaps the arguments of `combine`.

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view tuples = R"(struct element_t {
    $members
};
using elements = pack<element_t, width>;

// What the user's lambda captured, where that is the same at all points.
struct captures {
    $captures
};
__forceinline__ captures& captured() {
    __shared__ captures held;
    return held;
}
__forceinline__ void prepare([[maybe_unused]] const arguments& args) {
    if constexpr ($has_captures) {
        if (threadIdx.x == 0) {
            [[maybe_unused]] const values<1> given = values_at(args, 0);
            $capturing
        }
        __syncthreads();
    }
}

// Other captures are members, and are the same in both.
__forceinline__ element_t combine(const element_t& a, element_t b) {
    const auto both = $function($arguments);
    $updates
    return b;
}

template <int count>
__forceinline__ pack<element_t, count> elements_in(const arguments& args, const inputs<count>& in) {
    const values<count> given(args, in);
    pack<element_t, count> x;
#pragma unroll
    for (int i = 0; i < count; ++i) {
        $reads
    }
    return x;
}

__forceinline__ void store_one(const job_t& job, index_t place, const element_t& x) {
    $single_stores
}

template <class T>
__forceinline__ void store_member(void* array, index_t place, const elements& x, T element_t::*member) {
    pack<T, width> chunk;
#pragma unroll
    for (int i = 0; i < width; ++i) chunk.at[i] = x.at[i].*member;
    store_vector((T*)array + place, chunk);
}
__forceinline__ void store_all(const job_t& job, index_t place, const elements& x) {
    $vector_stores
}

)"sv;

inline constexpr std::string_view starting_state =
    R"(__forceinline__ void take_start(const job_t& job, element_t& start) {
    $starts
}
__forceinline__ element_t with_start(const job_t& job, const element_t& total) {
    element_t start = total;
    take_start(job, start);
    return combine(start, total);
}

)"sv;

inline constexpr std::string_view shares = R"(// The total of a stretch, which may be empty.
struct share {
    element_t total;
    bool is_set;

    __forceinline__ void add(const element_t& later) {
        total = is_set ? combine(total, later) : later;
        is_set = true;
    }
};

// Gives the first of a team the total of all its members, who stand `pitch` threads apart.
__forceinline__ share combine_team(share mine, int place, int least_distance, int team, int pitch) {
    __shared__ element_t totals[threads];
    __shared__ bool are_set[threads];
#pragma unroll 1
    for (int distance = least_distance; distance < team; distance *= 2) {
        const int phase = place & (2 * distance - 1), other = threadIdx.x + distance * pitch;
        if (phase == distance) totals[threadIdx.x] = mine.total, are_set[threadIdx.x] = mine.is_set;
        __syncthreads();
        if (phase == 0 && are_set[other]) mine.add(totals[other]);
    }
    return mine;
}

)"sv;

inline constexpr std::string_view ordered_reduction =
    R"(// A group of lanes folds the chunks from `first` to `end` of one result, into the share of its first lane. It reads
// neighbouring chunks at once, and then trades their totals, so that each lane has consecutive ones.
__forceinline__ share fold_stretch(const arguments& args, const point& result, index_t first, index_t end, int lane, int lanes) {
    share mine{};
#pragma unroll 1
    for (index_t start = first; start < end; start += lanes * unroll) {
        const int count = min(end - start, (index_t)(lanes * unroll));
        inputs<width> in[unroll];
#pragma unroll
        for (int k = 0; k < unroll; ++k)
            in[k] = read<true>(args, chunk_at<kept_rank, width>(args.axes, (start + min(k * lanes + lane, count - 1)) * width, result));

        const auto total_of = [&](int k) {
            const elements x = elements_in(args, in[k]);
            element_t total = x.at[0];
#pragma unroll
            for (int i = 1; i < width; ++i) total = combine(total, x.at[i]);
            return total;
        };
        __shared__ parked_tile<element_t> traded;
        constexpr bool trades = has_lanes && unroll > 1;
        if constexpr (trades) {
            __syncwarp();
#pragma unroll
            for (int k = 0; k < unroll; ++k) {
                const unsigned chunk = k * lanes + lane;
                traded.put(chunk % unroll, total_of(k), threadIdx.x - lane + chunk / unroll);
            }
            __syncwarp();
        }
        const auto own = [&](int k) {
            if constexpr (trades) return traded.get(k);
            else return total_of(k);
        };
        element_t run = own(0);
#pragma unroll
        for (int k = 1; k < unroll; ++k) {
            if (lane * unroll + k >= count) break;
            run = combine(run, own(k));
        }
#pragma unroll 1
        for (int distance = 1; has_lanes && distance < lanes; distance *= 2) {
            const element_t later = from_lane(run, my_lane() + distance);
            if ((lane + distance) * unroll < count) run = combine(run, later);
        }
        mine.add(run);
    }
    mine.is_set = mine.is_set && lane == 0;
    return mine;
}

// Each result has a team of threads in each of `splits` blocks, and each group of lanes in those has a stretch.
$kernel_head
    prepare(args);
    const int lanes_log2 = !has_lanes ? 0 : fills_warp ? 5 : job.lanes_log2, team_log2 = job.team_log2;
    const int lanes = 1 << lanes_log2, team = 1 << team_log2, rows = threads >> team_log2;
    const int place = has_lanes ? threadIdx.x & (team - 1) : (threadIdx.x << team_log2) / threads;
    const int row = has_lanes ? threadIdx.x >> team_log2 : threadIdx.x & (rows - 1);
    const unsigned splits = job.splits, tiles = gridDim.x / splits;
    const unsigned tile = has_lanes ? blockIdx.x / splits : blockIdx.x % tiles, split = has_lanes ? blockIdx.x % splits : blockIdx.x / tiles;
    const index_t result = (index_t)tile * rows + row, chunks = (index_t)args.length / width;
    const point at = unravel<0, kept_rank>(args.axes, min(result, (index_t)args.rows - 1), {});
    const index_t first = min((((long long)split * team + place) >> lanes_log2) * job.stretch, (long long)chunks);
    share mine = fold_stretch(args, at, first, min(first + job.stretch, (long long)chunks), place & (lanes - 1), lanes);

#pragma unroll 1
    for (bool is_first = true;; is_first = false) {
        mine = combine_team(mine, place, is_first ? lanes : 1, team, has_lanes ? 1 : rows);
        if (!is_first || splits == 1) break;
        // No block's share is empty. The last one combines them in their order, whatever the timing.
        element_t* partials = (element_t*)job.partials + (long long)tile * splits * rows + row;
        if (place == 0) partials[(long long)split * rows] = mine.total;
        if (!is_last_to_arrive(job.tickets + tile, splits)) return;
        const unsigned each = (splits + team - 1) >> team_log2;
        mine.is_set = false;
#pragma unroll 1
        for (unsigned other = place * each; other < min((place + 1) * each, splits); ++other) mine.add(partials[(long long)other * rows]);
    }
    if (place != 0 || result >= (index_t)args.rows) return;
#pragma unroll 1
    for (index_t rest = chunks * width; rest < (index_t)args.length; ++rest)
        mine.add(elements_in(args, read<true>(args, chunk_at<kept_rank, 1>(args.axes, rest, at))).at[0]);
    store_one(job, result, with_start(job, mine.total));
}
)"sv;

} // namespace kiln::detail::kernel_text
