#pragma once

#include <string_view>

// No kernel here needs an identity, or swaps the arguments of `combine`.
//
// Where `combine` rounds, each level of the scan adds its prefix to every result of the level below, and
// takes the last of those as its next prefix. Rounding keeps order, so a sum then never falls where a term is
// not negative, nor moves where it is 0. Merging two prefixes first would lose that.
//
// A `scanned_values` has defined the types `element_t` and `value_t` by then, and the functions that
// `plain_values` or `folded_values` and `one_array` have.

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view plain_values = R"(using value_t = element_t;
__forceinline__ value_t lift(element_t x) { return x; }
__forceinline__ value_t combine_loosely(value_t a, value_t b) { return combine(a, b); }
__forceinline__ value_t settle(value_t loose) { return loose; }
__forceinline__ element_t finish(value_t total) { return total; }

)"sv;

inline constexpr std::string_view folded_values = R"(using value_t = fold_t::state;
__forceinline__ value_t lift(element_t x) { return fold_t::lift(x); }
__forceinline__ value_t combine(value_t a, value_t b) { return fold_t::combine(a, b, true); }
__forceinline__ value_t combine_loosely(value_t a, value_t b) { return fold_t::combine_loosely(a, b); }
__forceinline__ value_t settle(value_t loose) { return fold_t::settle(loose); }
__forceinline__ element_t finish(value_t total) { return fold_t::finish(total, 0, 0); }

)"sv;

inline constexpr std::string_view one_array = R"(using elements = pack<element_t, width>;

__forceinline__ void prepare(const arguments&) {}
__forceinline__ elements elements_in(const arguments& args, const inputs<width>& in) { return values<width>(args, in).y0; }
__forceinline__ void store_one(const job_t& job, index_t place, element_t x) { ((result_t*)job.result)[place] = result_t(x); }
__forceinline__ void store_all(const job_t& job, index_t place, const elements& x) {
    pack<result_t, width> converted;
#pragma unroll
    for (int i = 0; i < width; ++i) converted.at[i] = result_t(x.at[i]);
    store_vector((result_t*)job.result + place, converted);
}

)"sv;

inline constexpr std::string_view row_ends =
    R"(// Tiles ignore the ends of rows. Instead each step asks whether the element `distance` back lies in the same row.
__forceinline__ index_t place_in_row(const arguments& args, index_t position) {
    if constexpr (kept_rank == 0 || kept_rank == rank) return kept_rank == 0 ? position : 0;
    else return position - args.axes[rank - 1].divide(position) * (index_t)args.length;
}
__forceinline__ bool row_reaches(const arguments& args, index_t position, int distance) {
    return kept_rank == 0 || place_in_row(args, position) >= distance;
}

// Answers that for all elements of a chunk, from one division.
struct chunk_in_row {
    index_t place;
    // Bit i says that a row starts at element i. Element 0 is left out.
    unsigned starts = 0;

    __forceinline__ chunk_in_row(const arguments& args, index_t position) : place(place_in_row(args, position)) {
        index_t next_start = (index_t)args.length - place;
#pragma unroll
        for (int i = 1; i < width && rows_end_in_chunks; ++i) {
            if (i != next_start) continue;
            starts |= 1u << i;
            next_start += (index_t)args.length;
        }
    }
    __forceinline__ bool starts_row(int i) const { return starts >> i & 1; }
    // Whether element i shares its row with the element `distance` before the chunk.
    __forceinline__ bool reaches(int i, int distance) const { return kept_rank == 0 || (place >= distance && starts % (2u << i) == 0); }
};

)"sv;

inline constexpr std::string_view nested_warp_scan =
    R"(// A thread's part of its warp's scan. It leaves the results so far in each chunk.
struct warp_scan {
    value_t total{};

    static __forceinline__ void take_in(elements& x, const chunk_in_row& chunk, value_t before, int distance) {
#pragma unroll
        for (int i = 0; i < width; ++i) {
            if (chunk.reaches(i, distance)) x.at[i] = combine(before, x.at[i]);
        }
    }

    __forceinline__ void add(int k, const chunk_in_row& chunk, elements& x) {
        const int lane = my_lane();
#pragma unroll
        for (int i = 1; i < width; ++i) {
            if (!chunk.starts_row(i)) x.at[i] = combine(x.at[i - 1], x.at[i]);
        }
#pragma unroll
        for (int span = 1; span < 32; span *= 2) {
            const value_t before = from_lane(x.at[width - 1], (lane & -span) - 1);
            if (lane & span) take_in(x, chunk, before, lane % span * width + 1);
        }
        if (k > 0) take_in(x, chunk, total, lane * width + 1);
        total = from_lane(x.at[width - 1], 31);
    }

    __forceinline__ elements results(int k, const chunk_in_row& chunk, elements x, value_t before_warp, const tile_prefix<value_t>& before_tile) {
        const int in_warp = (k * 32 + my_lane()) * width;
        if (my_warp() > 0) take_in(x, chunk, before_warp, in_warp + 1);
        elements done;
#pragma unroll
        for (int i = 0; i < width; ++i)
            done.at[i] = chunk.reaches(i, my_warp() * warp_span + in_warp + 1) ? before_tile.before(x.at[i]) : x.at[i];
        return done;
    }
};

)"sv;

inline constexpr std::string_view plain_warp_scan =
    R"(// A thread's part of its warp's scan. It leaves the elements as they are, since their totals may be larger.
struct warp_scan {
    value_t before[unroll], total{};

    __forceinline__ void add(int k, const chunk_in_row& chunk, const elements& x) {
        const int lane = my_lane();
        value_t own = lift(x.at[0]);
#pragma unroll
        for (int i = 1; i < width; ++i) own = chunk.starts_row(i) ? lift(x.at[i]) : combine_loosely(own, lift(x.at[i]));
        own = scan_lanes(settle(own), [](value_t a, value_t b) { return combine_loosely(a, b); },
                         [&](int lanes) { return chunk.reaches(width - 1, (lanes - 1) * width + 1); });
        if (k > 0 && chunk.reaches(width - 1, lane * width + 1)) own = combine_loosely(total, own);
        own = settle(own);
        const value_t below = from_lane(own, lane - 1);
        before[k] = lane > 0 ? below : total;
        total = from_lane(own, 31);
    }

    // Here `before_warp` has taken in the earlier tiles.
    __forceinline__ elements results(int k, const chunk_in_row& chunk, elements x, value_t before_warp, const tile_prefix<value_t>& before_tile) {
        const int in_warp = (k * 32 + my_lane()) * width;
        const bool leaves_warp = (my_warp() > 0 || before_tile.earlier > 0) && chunk.reaches(0, in_warp + 1);
        value_t running = !leaves_warp ? before[k] : in_warp > 0 ? combine(before_warp, before[k]) : before_warp;
        elements done;
#pragma unroll
        for (int i = 0; i < width; ++i) {
            const bool continues = i > 0 ? !chunk.starts_row(i) : leaves_warp || (in_warp > 0 && chunk.reaches(0, 1));
            running = continues ? combine_loosely(running, lift(x.at[i])) : lift(x.at[i]);
            done.at[i] = finish(running);
        }
        return done;
    }
};

)"sv;

inline constexpr std::string_view scan_along = R"($kernel_head
    prepare(args);
    const int lane = my_lane(), warp = my_warp();
    inputs<width> in[unroll];
    const auto [tile, size, start, first, is_full] = claim_and_read(job, args, in);

    __shared__ parked_tile<elements> parked;
    warp_scan mine;
#pragma unroll
    for (int k = 0; k < unroll; ++k) {
        elements x = elements_in(args, in[k]);
        mine.add(k, {args, first + k * 32 * width}, x);
        parked.put(k, x);
    }

    __shared__ value_t totals[warps], prefixes[warps];
    __shared__ tile_prefix<value_t> of_tile;
    if (lane == 0) totals[warp] = mine.total;
    __syncthreads();
    if (warp == 0) {
        value_t total = totals[0], before = total;
#pragma unroll
        for (int other = 1; other < warps; ++other) {
            if (lane == other) before = total;
            total = row_reaches(args, start + (other + 1) * warp_span - 1, warp_span) ? combine(total, totals[other]) : totals[other];
        }
        const unsigned earlier = tile - (start - place_in_row(args, start)) / tile_size;
        const auto found = chain(job, tile, total, earlier, tile + 1 < gridDim.x, !row_reaches(args, start + tile_size - 1, tile_size));
        if (!rounds && earlier > 0 && row_reaches(args, start + lane % warps * warp_span, lane % warps * warp_span + 1))
            before = lane > 0 ? combine(found.whole(), before) : found.whole();
        if (lane < warps) prefixes[lane] = before;
        if (lane == 0) of_tile = found;
    }
    __syncthreads();

    const value_t before_warp = prefixes[warp];
    const tile_prefix<value_t> before_tile = of_tile;
#pragma unroll
    for (int k = 0; k < unroll; ++k) {
        const index_t position = first + k * 32 * width;
        const elements done = mine.results(k, {args, position}, parked.get(k), before_warp, before_tile);
        if (is_full) {
            store_all(job, position, done);
            continue;
        }
#pragma unroll
        for (int i = 0; i < width; ++i) {
            if (position + i < size) store_one(job, position + i, done.at[i]);
        }
    }
}
)"sv;

inline constexpr std::string_view columns = R"(// One value for each of `width` neighbouring columns.
using bundle = pack<value_t, width>;

__forceinline__ bundle combine_loosely(bundle a, const bundle& b) {
#pragma unroll
    for (int i = 0; i < width; ++i) a.at[i] = combine_loosely(a.at[i], b.at[i]);
    return a;
}
__forceinline__ bundle settle(bundle loose) {
#pragma unroll
    for (value_t& each : loose.at) each = settle(each);
    return loose;
}
__forceinline__ bundle combine(const bundle& a, const bundle& b) { return settle(combine_loosely(a, b)); }

// The total of a thread's rows up to its k-th.
__forceinline__ bundle extended(const bundle& before, const elements& row, int k) {
    bundle total;
#pragma unroll
    for (int i = 0; i < width; ++i) total.at[i] = lift(row.at[i]);
    if (k > 0) total = combine_loosely(before, total);
    return k % 4 == 3 || k == unroll - 1 ? settle(total) : total;
}

// Hands `take` the running totals of a thread's rows, each after `add_prefix`, and returns the last.
template <class Get, class AddPrefix, class Take>
__forceinline__ bundle scan_rows(Get row, AddPrefix add_prefix, Take take) {
    bundle own{}, total;
#pragma unroll
    for (int k = 0; k < unroll; ++k) {
        own = extended(own, row(k), k);
        total = add_prefix(own);
        elements finished;
#pragma unroll
        for (int i = 0; i < width; ++i) finished.at[i] = finish(total.at[i]);
        take(k, finished);
    }
    return total;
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

    __forceinline__ void load(index_t top, int step, elements (&x)[unroll]) const {
        inputs<width> in[unroll];
#pragma unroll
        for (int k = 0; k < unroll; ++k) in[k] = read<true>(args, in_row(top + k * step));
#pragma unroll
        for (int k = 0; k < unroll; ++k) x[k] = elements_in(args, in[k]);
    }

    __forceinline__ void store(index_t row, const elements& totals, const job_t& job) const {
        if (row >= (index_t)args.length || first >= (index_t)args.rows) return;
        const pack<point, width> chunk = in_row(row);
        if (chunks_stay_in_rows) store_all(job, args.y0[chunk.at[0]], totals);
#pragma unroll
        for (int i = 0; i < width; ++i) {
            if (!chunks_stay_in_rows && first + i < (index_t)args.rows) store_one(job, args.y0[chunk.at[i]], totals.at[i]);
        }
    }
};

)"sv;

inline constexpr std::string_view scan_down = R"($kernel_head
    prepare(args);
    const column_group mine(args, ((index_t)blockIdx.x * threads + threadIdx.x) * width);
    if (mine.first >= (index_t)args.rows) return;
    bundle so_far{};
#pragma unroll 1
    for (index_t top = 0; top < (index_t)args.length; top += unroll) {
        elements x[unroll];
        mine.load(top, 1, x);
        so_far = settle(scan_rows([&](int k) { return x[k]; }, [&](const bundle& own) { return top > 0 ? combine_loosely(so_far, own) : own; },
                                  [&](int k, const elements& totals) { mine.store(top + k, totals, job); }));
    }
}
)"sv;

inline constexpr std::string_view scan_down_in_bands =
    R"(// A tile is `across` column groups wide and `down` threads high. One warp chains each of its groups.
constexpr int down = threads / across;
constexpr int depth = down / 32;

// A warp of a narrow tile reads and writes neighbouring rows at once, and its threads trade them in the parked tile.
constexpr bool trades_rows = across < 8;
constexpr int row_step = trades_rows ? 32 / across : 1;

// The k-th row that this thread reads or writes, counted from its warp's first, and the thread that scans it.
__forceinline__ unsigned moved_row(int k) { return threadIdx.x % 32 / across * (trades_rows ? 1 : unroll) + k * row_step; }
__forceinline__ int owner_of(unsigned row) { return trades_rows ? my_warp() * 32 + row / unroll * across + my_lane() % across : threadIdx.x; }

// Moved as a whole, a bundle of doubles would pass through local memory.
__forceinline__ bundle from_lane(bundle mine, int source) {
#pragma unroll
    for (value_t& each : mine.at) each = from_lane(each, source);
    return mine;
}

$kernel_head
    prepare(args);
    const unsigned tile = claim_tile(job.claimed), strips = job.strips;
    const unsigned band = tile / strips, strip = tile % strips;
    const int lane = my_lane(), warp = my_warp();
    const column_group mine(args, ((index_t)strip * across + threadIdx.x % across) * width);
    const index_t warp_top = ((index_t)band * down + warp * 32 / across) * unroll;
    elements x[unroll];
    mine.load(warp_top + (index_t)moved_row(0), row_step, x);
    __shared__ parked_tile<elements> parked;
#pragma unroll
    for (int k = 0; k < unroll; ++k) parked.put(moved_row(k) % unroll, x[k], owner_of(moved_row(k)));
    if (trades_rows) __syncwarp();
    bundle total{};
#pragma unroll
    for (int k = 0; k < unroll; ++k) total = extended(total, trades_rows ? parked.get(k) : x[k], k);

    // Each lane of the chaining warp speaks for `depth` threads. The last of their totals takes in the earlier lanes.
    alignas(16) __shared__ bundle totals[across][down + 1];
    __shared__ tile_prefix<bundle> of_tile[across];
    const int group = threadIdx.x % across, level = threadIdx.x / across;
    totals[group][level] = total;
    __syncthreads();
    if (warp < across) {
        bundle* own = totals[warp] + lane * depth;
#pragma unroll
        for (int i = 1; i < depth; ++i) own[i] = combine(own[i - 1], own[i]);
        __syncwarp();
        const bundle through = total_of_first(lane + 1, 32, own[depth - 1], [&](int other) { return totals[warp][other * depth + depth - 1]; });
        __syncwarp();
        own[depth - 1] = through;
        const auto found = chain(job, ((long long)strip * across + warp) * job.bands + band, from_lane(through, 31), band, band + 1 < job.bands);
        if (lane == 0) of_tile[warp] = found;
    }
    __syncthreads();
    const bundle in_lane = totals[group][max(level - 1, 0)], of_lanes = totals[group][max(level / depth, 1) * depth - 1];
    const tile_prefix<bundle> before_tile = of_tile[group];
    const auto add_prefixes = [&](bundle own) {
        if (level % depth > 0) own = combine(in_lane, own);
        return before_tile.before(level >= depth ? combine(of_lanes, own) : own);
    };
    const auto row = [&](int k) { return parked.get(k); };
    const auto take = [&](int k, const elements& results) {
        if (trades_rows) parked.put(k, results);
        else mine.store(warp_top + (index_t)moved_row(k), results, job);
    };
    if constexpr (rounds) {
        scan_rows(row, add_prefixes, take);
    } else {
        bundle prefix = level % depth == 0 ? of_lanes : level < depth ? in_lane : combine(of_lanes, in_lane);
        prefix = level > 0 ? before_tile.before(prefix) : before_tile.whole();
        scan_rows(row, [&](const bundle& own) { return band > 0 || level > 0 ? combine_loosely(prefix, own) : own; }, take);
    }
    if (!trades_rows) return;
    __syncwarp();
#pragma unroll
    for (int k = 0; k < unroll; ++k) mine.store(warp_top + (index_t)moved_row(k), parked.get(moved_row(k) % unroll, owner_of(moved_row(k))), job);
}
)"sv;

} // namespace kiln::detail::kernel_text
