#pragma once

#include <string_view>

// No kernel here needs an identity, or swaps the arguments of `combine`.

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view scan_along =
    R"(// Tiles ignore the ends of rows. Instead each step asks whether the element `distance` back lies in the same row.
__forceinline__ bool row_reaches(const arguments& args, index_t position, int distance) {
    if constexpr (kept_rank == 0 || kept_rank == rank) return kept_rank == 0;
    else return position - args.axes[rank - 1].divide(position) * (index_t)args.length >= distance;
}

$kernel_head
    const auto combiner = [](value_t a, value_t b) { return combine(a, b); };
    const int lane = my_lane(), warp = my_warp();
    inputs<width> in[unroll];
    const auto [tile, size, start, first, is_full] = claim_and_read(job, args, in);

    pack<value_t, width> x[unroll];
    value_t so_far{};
#pragma unroll
    for (int k = 0; k < unroll; ++k) {
        const index_t position = first + k * 32 * width, last = position + width - 1;
        x[k] = values<width>(args, in[k]).y0;
#pragma unroll
        for (int i = 1; i < width; ++i) {
            if (row_reaches(args, position + i, 1)) x[k].at[i] = combine(x[k].at[i - 1], x[k].at[i]);
        }
        value_t total = scan_lanes(x[k].at[width - 1], combiner, [&](int lanes) { return row_reaches(args, last, lanes * width); });
        if (k > 0 && row_reaches(args, last, (lane + 1) * width)) total = combine(so_far, total);
        // Lane 0 gets lane 31's, which it needs in the next round.
        const value_t below = from_lane(total, lane - 1), before = lane > 0 ? below : so_far;
#pragma unroll
        for (int i = 0; i < width; ++i) {
            if ((k > 0 || lane > 0) && row_reaches(args, position + i, i + 1)) x[k].at[i] = combine(before, x[k].at[i]);
        }
        so_far = from_lane(total, 31);
    }

    __shared__ value_t totals[warps], prefixes[warps];
    if (lane == 0) totals[warp] = so_far;
    __syncthreads();
    if (warp == 0) {
        const index_t last = start + (lane % warps + 1) * warp_span - 1;
        const value_t total = scan_lanes(totals[lane % warps], combiner, [&](int lanes) { return row_reaches(args, last, lanes * warp_span); });
        const unsigned earlier = row_reaches(args, start, 1) ? tile : 0;
        const value_t prefix = chain((status<value_t>*)job.statuses + tile, from_lane(total, warps - 1), earlier, tile + 1 < gridDim.x,
                                     !row_reaches(args, start + tile_size - 1, tile_size));
        if (lane == 0) prefixes[0] = prefix;
        if (lane + 1 < warps) {
            prefixes[lane + 1] = earlier > 0 && row_reaches(args, last, (lane + 1) * warp_span) ? combine(prefix, total) : total;
        }
    }
    __syncthreads();

    const value_t prefix = prefixes[warp];
#pragma unroll
    for (int k = 0; k < unroll; ++k) {
        const int in_warp = (k * 32 + lane) * width;
        const index_t position = first + k * 32 * width;
        pack<result_t, width> results;
#pragma unroll
        for (int i = 0; i < width; ++i) {
            const bool has_prefix = (tile > 0 || warp > 0) && row_reaches(args, position + i, in_warp + i + 1);
            results.at[i] = result_t(has_prefix ? combine(prefix, x[k].at[i]) : x[k].at[i]);
        }
        store_before(job.result, position, size, is_full, results);
    }
}
)"sv;

inline constexpr std::string_view columns = R"(// One value for each of `width` neighbouring columns.
using bundle = pack<value_t, width>;

__forceinline__ bundle combine(bundle a, const bundle& b) {
#pragma unroll
    for (int i = 0; i < width; ++i) a.at[i] = combine(a.at[i], b.at[i]);
    return a;
}

// A thread's columns. Columns and rows beyond the edge read the edge instead, and write nothing.
struct column_group {
    const arguments& args;
    index_t first;
    pack<point, width> tops;

    __forceinline__ column_group(const arguments& given, index_t column) : args(given), first(column) {
        const index_t count = args.rows;
        tops = straight_chunk<kept_rank - 1, width>(unravel<0, kept_rank>(args.axes, min(first, count - width), {}));
#pragma unroll
        for (int i = 0; i < width && !chunks_stay_in_rows; ++i) tops.at[i] = unravel<0, kept_rank>(args.axes, min(first + i, count - 1), {});
    }

    __forceinline__ pack<point, width> in_row(index_t row) const {
        pack<point, width> chunk = tops;
#pragma unroll
        for (int i = 0; i < width; ++i) chunk.at[i].along[rank - 1] = min(row, (index_t)args.length - 1);
        return chunk;
    }

    __forceinline__ void scan(index_t top, bundle (&x)[unroll]) const {
        inputs<width> in[unroll];
#pragma unroll
        for (int k = 0; k < unroll; ++k) in[k] = read<true>(args, in_row(top + k));
#pragma unroll
        for (int k = 0; k < unroll; ++k) {
            x[k] = values<width>(args, in[k]).y0;
            if (k > 0) x[k] = combine(x[k - 1], x[k]);
        }
    }

    __forceinline__ void finish(index_t top, const bundle& prefix, bundle (&x)[unroll], result_t* result) const {
#pragma unroll
        for (int k = 0; k < unroll; ++k) {
            if (top > 0) x[k] = combine(prefix, x[k]);
            if (top + k >= (index_t)args.length || first >= (index_t)args.rows) continue;
            const pack<point, width> chunk = in_row(top + k);
            pack<result_t, width> results;
#pragma unroll
            for (int i = 0; i < width; ++i) {
                results.at[i] = result_t(x[k].at[i]);
                if (!chunks_stay_in_rows && first + i < (index_t)args.rows) result[args.y0[chunk.at[i]]] = results.at[i];
            }
            if (chunks_stay_in_rows) store_vector(result + args.y0[chunk.at[0]], results);
        }
    }
};

)"sv;

inline constexpr std::string_view scan_down = R"($kernel_head
    const column_group mine(args, ((index_t)blockIdx.x * threads + threadIdx.x) * width);
    if (mine.first >= (index_t)args.rows) return;
    bundle so_far{};
#pragma unroll 1
    for (index_t top = 0; top < (index_t)args.length; top += unroll) {
        bundle x[unroll];
        mine.scan(top, x);
        mine.finish(top, so_far, x, job.result);
        so_far = x[unroll - 1];
    }
}
)"sv;

inline constexpr std::string_view scan_down_in_bands =
    R"(// A tile is `across` column groups wide and `down` threads high. One warp chains each of its groups.
constexpr int down = threads / across;
constexpr int depth = down / 32;

$kernel_head
    const unsigned tile = claim_tile(job.claimed), strips = job.strips;
    const unsigned band = tile / strips, strip = tile % strips;
    const int lane = my_lane(), warp = my_warp();
    const column_group mine(args, ((index_t)strip * across + threadIdx.x % across) * width);
    const index_t top = ((index_t)band * down + threadIdx.x / across) * unroll;
    bundle x[unroll];
    mine.scan(top, x);

    __shared__ bundle totals[across][down + 1];
    bundle& slot = totals[threadIdx.x % across][threadIdx.x / across];
    slot = x[unroll - 1];
    __syncthreads();
    if (warp < across) {
        bundle* own = totals[warp] + lane * depth;
#pragma unroll
        for (int i = 1; i < depth; ++i) own[i] = combine(own[i - 1], own[i]);
        const bundle total = scan_lanes(own[depth - 1], [](bundle a, bundle b) { return combine(a, b); }, [](int) { return true; });
        auto* link = (status<bundle>*)job.statuses + ((long long)strip * across + warp) * job.bands + band;
        const bundle prefix = chain(link, from_lane(total, 31), band, band + 1 < job.bands);
        bundle before = from_lane(total, lane - 1);
        if (band > 0) before = lane > 0 ? combine(prefix, before) : prefix;
#pragma unroll
        for (int i = depth - 1; i > 0; --i) own[i] = band > 0 || lane > 0 ? combine(before, own[i - 1]) : own[i - 1];
        own[0] = before;
    }
    __syncthreads();
    mine.finish(top, bundle(slot), x, job.result);
}
)"sv;

} // namespace kiln::detail::kernel_text
