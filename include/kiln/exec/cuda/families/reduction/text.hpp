#pragma once

#include <string_view>

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view constant_inputs =
    R"(// For an input that no later axis moves. Knowing that, the compiler reads each of its elements once.
template <int end, int count>
__forceinline__ pack<point, count> along_axes_before(pack<point, count> chunk) {
#pragma unroll
    for (int i = 0; i < count * (rank - end); ++i) chunk.at[i % count].along[end + i / count] = 0;
    return chunk;
}

)"sv;

inline constexpr std::string_view round_in_pairs = R"(template <class Has>
__forceinline__ bundle::state fold_round(const arguments& args, const inputs<width> (&in)[unroll], Has has) {
    bundle::state parts[unroll];
#pragma unroll
    for (int k = 0; k < unroll; ++k) parts[k] = has(k) ? fold(args, in[k]) : bundle::identity();
    return combine_as_tree<bundle, unroll>(parts);
}

)"sv;

inline constexpr std::string_view round_at_once = R"(template <class Has>
__forceinline__ bundle::state fold_round(const arguments& args, const inputs<width> (&round)[unroll], Has) {
    constexpr int count = unroll * depth;
    bundle::state folded;
#pragma unroll
    for (int result = 0; result < breadth; ++result) {
        $lifted_lists
#pragma unroll
        for (int k = 0; k < count; ++k) {
            const inputs<width>& in = round[k / depth];
            const int i = k % depth * breadth + result;
            outputs::state lifted;
            $steps
            $listings
        }
        $combined_lists
    }
    return folded;
}

)"sv;

inline constexpr std::string_view reduction =
    R"(// A chunk covers `depth` positions of each of `breadth` neighbouring results, with the results changing fastest.
constexpr int breadth = $breadth;
constexpr int depth = width / breadth;
constexpr bool masks_rounds = $masks_rounds;
constexpr bool may_split = $may_split;

__forceinline__ point neighbour(point result, int distance) {
    if constexpr (breadth > 1) result.along[kept_rank > 0 ? kept_rank - 1 : 0] += distance;
    return result;
}

struct bundle {
    using state = pack<outputs::state, breadth>;

    __forceinline__ static state identity() {
        state none;
#pragma unroll
        for (int i = 0; i < breadth; ++i) none.at[i] = outputs::identity();
        return none;
    }
    __forceinline__ static state combine(state a, const state& b, bool is_in_order = false) {
#pragma unroll
        for (int i = 0; i < breadth; ++i) a.at[i] = outputs::combine(a.at[i], b.at[i], is_in_order);
        return a;
    }
};

template <int count>
__forceinline__ inputs<count> read_at(const arguments& args, const point& result, index_t position) {
    const auto down = chunk_at<kept_rank, count / breadth>(args.axes, position, result);
    pack<point, count> chunk;
#pragma unroll
    for (int i = 0; i < count; ++i) chunk.at[i] = neighbour(down.at[i / breadth], i % breadth);
    return read(args, chunk);
}

template <int count>
__forceinline__ bundle::state fold(const arguments& args, const inputs<count>& in) {
    bundle::state layers[count / breadth];
#pragma unroll
    for (int i = 0; i < count; ++i) {
        outputs::state& lifted = layers[i / breadth].at[i % breadth];
        $steps
    }
    return combine_as_tree<bundle, count / breadth>(layers);
}

$fold_round
// One thread's share of its results. In each round the lanes of a block read one contiguous stretch.
__forceinline__ bundle::state fold_share(const arguments& args, const point& result, int lane, int lanes, index_t split) {
    // The points before the first aligned one and after the last chunk are read singly.
    const index_t head = $head;
    const index_t chunks = ((index_t)args.length - head) / depth;
    auto total = bundle::identity();
    const index_t span = lanes * unroll, last_start = (chunks - 1) & -span;
#pragma unroll 1
    for (index_t start = split * span; start < chunks; start += (index_t)args.splits * span) {
        const index_t next = (args.runs_backwards ? last_start - start : start) + lane;
        // Short reductions are mostly partial rounds. With a mask those too read all their points at once.
        if (masks_rounds ? next < chunks : next + (unroll - 1) * lanes < chunks) {
            const auto has = [&](int k) { return !masks_rounds || next + k * lanes < chunks; };
            inputs<width> in[unroll];
#pragma unroll
            for (int k = 0; k < unroll; ++k) in[k] = read_at<width>(args, result, head + (next + (has(k) ? k * lanes : 0)) * depth);
            total = bundle::combine(total, fold_round(args, in, has));
        } else if constexpr (unroll > 1 && !masks_rounds) {
#pragma unroll 1
            for (index_t chunk = next; chunk < chunks; chunk += lanes) {
                total = bundle::combine(total, fold(args, read_at<width>(args, result, head + chunk * depth)));
            }
        }
    }
    if (depth > 1 && split == 0) {
#pragma unroll 1
        for (index_t k = lane; k < (index_t)args.length - chunks * depth; k += lanes) {
            const index_t position = k < head ? k : k + chunks * depth;
            total = bundle::combine(total, fold(args, read_at<breadth>(args, result, position)));
        }
    }
    return total;
}

$kernel_head
    // A lone result takes whole blocks, and saying so shortens the compile.
    constexpr bool is_lone = kept_rank == 0;
    const int lanes = is_lone ? threads : 1 << args.lanes_log2;
    const int rows = is_lone ? 1 : threads >> args.lanes_log2;
    const int lane = lanes_are_adjacent ? threadIdx.x & (lanes - 1) : (threadIdx.x << args.lanes_log2) / threads;
    const int row = is_lone ? 0 : lanes_are_adjacent ? threadIdx.x >> args.lanes_log2 : threadIdx.x & (rows - 1);
    const unsigned splits = may_split ? args.splits : 1;
    // Blocks that run at the same time read neighbouring memory.
    constexpr bool splits_turn_first = lanes_are_adjacent || !may_split;
    const unsigned faster_count = splits_turn_first ? splits : args.tiles;
    const unsigned slower = is_lone ? 0 : blockIdx.x / faster_count, faster = blockIdx.x - slower * faster_count;
    const unsigned split = splits_turn_first ? faster : slower, turn = splits_turn_first ? slower : faster;
    const unsigned tile = args.runs_backwards && !is_lone ? (unsigned)args.tiles - 1 - turn : turn;

    const index_t result = ((index_t)tile * rows + row) * breadth;
    const bool is_wanted = result < args.results;
    const point at = unravel<0, kept_rank>(args.axes, is_wanted ? result : 0, {});
    $before_folding
    auto total = is_wanted ? fold_share(args, at, lane, lanes, split) : bundle::identity();

#pragma unroll 1
    for (bool is_partial = splits > 1;; is_partial = false) {
        total = combine_lanes<bundle, 0, 1>(total, lanes, rows);
        if (!is_partial) break;
        // The last block combines the partial results in a fixed order, so the bits never depend on timing.
        bundle::state* partials = (bundle::state*)args.partials + (long long)tile * splits * rows + row;
        if (lane == 0) partials[(long long)split * rows] = total;
        if (!is_last_to_arrive(args.tickets + tile, splits)) return;
        total = bundle::identity();
#pragma unroll 4
        for (unsigned other = lane; other < splits; other += lanes) {
            total = bundle::combine(total, partials[(long long)other * rows]);
        }
    }
    $after_folding
}
)"sv;

inline constexpr std::string_view finish_totals = R"(if (!is_wanted || lane != 0) return;
#pragma unroll
for (int i = 0; i < breadth; ++i) outputs::finish(args, neighbour(at, i), total.at[i]);
)"sv;

// These two surround the folds of a fold_then_map.
inline constexpr std::string_view before_epilogue =
    R"(// Each of the first lanes finishes one result. What it needs for that is on its way meanwhile.
const point own = neighbour(at, lane < breadth ? lane : 0);
$outer_loads
)"sv;

inline constexpr std::string_view epilogue = R"(if (!is_wanted || lane >= breadth) return;
outputs::state folded = total.at[0];
#pragma unroll
for (int i = 1; i < breadth; ++i) folded = i == lane ? total.at[i] : folded;
$outer_steps
)"sv;

// The cache is coherent, so this may come before the wait for a kernel that is still writing the input.
inline constexpr std::string_view fetch_early =
    R"(__forceinline__ void fetch_early(const void* start, long long bytes) {
    constexpr int line = 64;
#pragma unroll 1
    for (int at = (blockIdx.x * threads + threadIdx.x) * line; at < (int)bytes; at += gridDim.x * threads * line) {
        prefetch((const char*)start + at);
    }
}

)"sv;

} // namespace kiln::detail::kernel_text
