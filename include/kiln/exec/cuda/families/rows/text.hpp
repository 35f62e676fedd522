#pragma once

#include <string_view>

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view row_settings = R"(constexpr int outer_rank = $outer_rank;
constexpr int blocks_per_row = $blocks_per_row;
constexpr int fixed_lanes = $fixed_lanes;
constexpr int held = $held;
constexpr int count = held * width;
constexpr int surely_held = $surely_held;

__forceinline__ int lanes_of(const arguments& args) { return fixed_lanes > 0 ? fixed_lanes : 1 << args.lanes_log2; }
__forceinline__ int rows_of(const arguments& args) {
    return fixed_lanes > 0 ? threads * blocks_per_row / max(fixed_lanes, 1) : threads >> args.lanes_log2;
}

)"sv;

inline constexpr std::string_view clusters =
    R"(// A block's shared memory may be written only once it runs.
inline void wait_until_cluster_runs() { asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory"); }
inline void wait_for_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }
inline void* in_block(unsigned block, void* shared) { asm("mapa.u64 %0, %0, %1;" : "+l"(shared) : "r"(block)); return shared; }

// Each block of a cluster hands its total to all, and all combine them in the same order.
template <class Reducer, int use, class State>
__forceinline__ State combine_blocks(State mine) {
    __align__(16) __shared__ State totals[blocks_per_row];
    if (threadIdx.x < blocks_per_row) *(State*)in_block(threadIdx.x, totals + blockIdx.x % blocks_per_row) = mine;
    wait_for_cluster();
    mine = totals[0];
#pragma unroll
    for (int i = 1; i < blocks_per_row; ++i) mine = Reducer::combine(mine, totals[i], false);
    return mine;
}

)"sv;

inline constexpr std::string_view row_sharing =
    R"(// One thread's share of a row: every lanes-th chunk. A chunk beyond the row's end reads the first one instead, and
// takes no part in folds or stores.
struct share {
    point row;
    int lane, lanes;
    bool is_wanted;

    __forceinline__ int start_of(int k) const { return (k * lanes + lane) * width; }
    __forceinline__ bool has(const arguments& args, int k) const {
        return k < surely_held || start_of(k) < (int)args.row_length;
    }
    __forceinline__ pack<point, width> chunk(const arguments& args, int k) const {
        return chunk_at<outer_rank, width>(args.axes, has(args, k) ? start_of(k) : 0, row);
    }
};

// A value is either a pack, with an element for each point of the share, or the same for the whole row.
template <class T> __forceinline__ T element(const pack<T, count>& values, int i) { return values.at[i]; }
template <class T> __forceinline__ T element(const T& value, int) { return value; }

template <access how, class T, class Array>
__forceinline__ pack<T, count> load_share(const arguments& args, const Array& from, const share& mine) {
    pack<T, count> values;
#pragma unroll
    for (int k = 0; k < held; ++k) {
        const pack<T, width> part = load<how>(from, mine.chunk(args, k));
#pragma unroll
        for (int i = 0; i < width; ++i) values.at[k * width + i] = part.at[i];
    }
    return values;
}

template <access how, class T, class Value>
__forceinline__ void store_share(const arguments& args, const array<T>& to, const share& mine, const Value& values) {
#pragma unroll
    for (int k = 0; k < held; ++k) {
        pack<T, width> part;
#pragma unroll
        for (int i = 0; i < width; ++i) part.at[i] = element(values, k * width + i);
        if (mine.is_wanted && mine.has(args, k)) store<how>(to, mine.chunk(args, k), part);
    }
}

template <class Reducer, int use, class... Values>
__forceinline__ auto fold_row(const arguments& args, const share& mine, double option, const Values&... values) {
    typename Reducer::state parts[held];
#pragma unroll
    for (int k = 0; k < held; ++k) {
        typename Reducer::state lifted[width];
#pragma unroll
        for (int i = 0; i < width; ++i) lifted[i] = Reducer::lift(element(values, k * width + i)...);
        parts[k] = mine.has(args, k) ? combine_as_tree<Reducer, width>(lifted) : Reducer::identity();
    }
    auto total = combine_lanes<Reducer, use, fixed_lanes ? 32 : 5>(combine_as_tree<Reducer, held>(parts), mine.lanes / blocks_per_row, rows_of(args));
    $combine_blocks
    return Reducer::finish(total, args.row_length, option);
}

$row_helpers
struct inputs {
    $input_members
};

__forceinline__ inputs read(const arguments& args, const share& mine) {
    inputs in;
    $loads
    return in;
}

__forceinline__ auto process(const arguments& args, const share& mine, const inputs& in) {
    $steps
}

// This thread's share of its kth row. One beyond the last row takes part in the barriers, on row 0.
__forceinline__ share share_of(const arguments& args, int k) {
    const int lanes = lanes_of(args), rows = rows_of(args);
    const int lane = lanes_are_adjacent ? blockIdx.x % blocks_per_row * threads + threadIdx.x % lanes : threadIdx.x / rows;
    const int row = lanes_are_adjacent ? threadIdx.x / lanes : threadIdx.x % rows;
    const index_t result = ((index_t)(blockIdx.x / blocks_per_row) * unroll + k) * rows + row;
    const bool is_wanted = result < (index_t)args.results;
    return {unravel<0, kept_rank>(args.axes, is_wanted ? result : 0, {}), lane, lanes, is_wanted};
}

)"sv;

// Brisebarre, Muller and Raina prove the three steps exact in "Accelerating Correctly Rounded Floating-Point
// Division when the Divisor Is Known in Advance".
inline constexpr std::string_view row_division =
    R"(// The same bits as dividing each element, from one reciprocal, while nothing can overflow or underflow.
__forceinline__ pack<float, count> divide_row(pack<float, count> a, float b) {
    float least = 1, most = 1;
#pragma unroll
    for (const float each : a.at) least = fmin(least, fabs(each)), most = fmax(most, fabs(each));
    if (least > 0x1p-70f && most < 0x1p70f && fabs(b) > 0x1p-50f && fabs(b) < 0x1p50f) {
        const float reciprocal = 1 / b;
#pragma unroll
        for (float& each : a.at) each = fma(fma(-b, each * reciprocal, each), reciprocal, each * reciprocal);
    } else {
#pragma unroll
        for (float& each : a.at) each /= b;
    }
    return a;
}

)"sv;

inline constexpr std::string_view rows =
    R"($kernel_head
    inputs in[unroll];
#pragma unroll
    for (int k = 0; k < unroll; ++k) in[k] = read(args, share_of(args, k));
    $await_cluster
#pragma unroll
    for (int k = 0; k < unroll; ++k) process(args, share_of(args, k), in[k]);
}
)"sv;

inline constexpr std::string_view nested_rows =
    R"(// The same threads take all rows of a result in turn, and keep what those have in common in registers.
$kernel_head
    share mine = share_of(args, 0);
    const inputs in = read(args, mine);
    auto total = outputs::identity();
#pragma unroll 1
    for (int position = 0; position < (int)args.length; ++position) {
        mine.row = unravel<kept_rank, outer_rank>(args.axes, position, mine.row);
        total = outputs::combine(total, process(args, mine, in));
    }
    if (mine.is_wanted && mine.lane == 0) outputs::finish(args, mine.row, total);
}
)"sv;

} // namespace kiln::detail::kernel_text
