#pragma once

#include <string_view>

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view contraction_tiles =
    R"(constexpr int tile_rows = $tile_rows, tile_columns = $tile_columns;
constexpr unsigned row_lanes = $row_lanes, column_lanes = $column_lanes, team_size = row_lanes * column_lanes;
constexpr unsigned batch_teams = $batch_teams, depth_teams = $depth_teams, slice = $slice;
constexpr int first_row_axis = $first_row_axis, first_column_axis = $first_column_axis, first_depth_axis = $first_depth_axis;
constexpr bool may_split = $may_split;
constexpr int slices_per_group = $slices_per_group;

// Sizes that one tile covers exactly are constants, which saves a tiny matrix most of its index arithmetic.
constexpr index_t tile_height = row_lanes * tile_rows, tile_breadth = column_lanes * tile_columns;
__forceinline__ index_t height(const arguments& args) { return $fits_height ? tile_height : args.height; }
__forceinline__ index_t breadth(const arguments& args) { return $fits_breadth ? tile_breadth : args.breadth; }
__forceinline__ index_t depth(const arguments& args) { return $fits_depth ? slice : args.depth; }

// Where a block's tiles start.
struct corner {
    index_t batch, row, column;
};

__forceinline__ corner corner_of(const arguments& args, index_t tile) {
    const point at = unravel<rank - 3, rank>(args.grid, tile, {});
    return {at.along[rank - 3] * (int)batch_teams, $fits_height ? 0 : at.along[rank - 2] * tile_height, $fits_breadth ? 0 : at.along[rank - 1] * tile_breadth};
}

// Threads that are left over repeat the last team.
__forceinline__ unsigned own_batch_team() { return batch_teams > 1 ? min(threadIdx.x / team_size, batch_teams - 1) : 0; }
__forceinline__ unsigned own_depth_team() { return depth_teams > 1 ? threadIdx.x / team_size : 0; }
__forceinline__ unsigned own_row_lane() { return threadIdx.x / column_lanes % row_lanes; }
__forceinline__ unsigned own_column_lane() { return threadIdx.x % column_lanes; }

// Sets a point's indices along axes [first, end). Beyond their end it takes the last, whose results are not used.
template <int first, int end>
__forceinline__ point moved(const arguments& args, const point& at, index_t position, index_t size) {
    return unravel<first, end>(args.axes, min(position, size - 1), at);
}

// A slice of one side in shared memory. A thread's `count` elements lie `lanes` apart in the array, so that results
// are stored side by side, but in runs here, so that they are read as vectors.
template <unsigned count, unsigned lanes, unsigned run, unsigned pitch, bool reads_along_depth>
struct panel {
    static constexpr unsigned extent = count * lanes, size = batch_teams * extent * slice;
    static constexpr int loads = (size + threads - 1) / threads;

    template <class T>
    struct alignas(16) values {
        T at[2][slice][pitch];
    };

    __forceinline__ static unsigned place_of(unsigned team, unsigned lane, unsigned i) {
        return ((i / run * batch_teams + team) * lanes + lane) * run + i % run;
    }

    // The element that a thread brings in with one of its loads.
    struct spot {
        unsigned team, index, k, place;
    };
    __forceinline__ static spot spot_of(int load) {
        const unsigned next = threadIdx.x + load * threads, number = (load + 1) * threads > size ? min(next, size - 1) : next;
        const unsigned team = batch_teams > 1 ? number / (extent * slice) : 0, within = number - team * extent * slice;
        const unsigned k = reads_along_depth ? within % slice : within / extent, index = reads_along_depth ? within / slice : within % extent;
        // Any order of the rows suits the memory then, and that of their places suits the banks.
        if constexpr (reads_along_depth && batch_teams == 1) return {0, (index / (run * lanes) * run + index % run) * lanes + index / run % lanes, k, index};
        else return {team, index, k, place_of(team, index % lanes, index / lanes)};
    }

    template <class T>
    __forceinline__ static pack<T, count> read(const values<T>& from, int buffer, unsigned k, unsigned lane) {
        pack<T, count> own;
#pragma unroll
        for (unsigned i = 0; i < count; i += run) {
            const auto bits = *(const typename word<run * sizeof(T)>::type*)&from.at[buffer][k][place_of(own_batch_team(), lane, i)];
            memcpy(&own.at[i], &bits, sizeof bits);
        }
        return own;
    }
};

// The innermost reductions, as one.
struct folds {
    struct state {
        $fold_members
    };
    __forceinline__ static state identity() {
        state none;
        $fold_identities
        return none;
    }
    __forceinline__ static state combine(state a, const state& b, bool = false) {
        $fold_combines
        return a;
    }
};

template <class Reducer, int count>
struct several {
    using state = pack<typename Reducer::state, count>;

    __forceinline__ static state identity() {
        state none;
#pragma unroll
        for (int i = 0; i < count; ++i) none.at[i] = Reducer::identity();
        return none;
    }
    __forceinline__ static state combine(state a, const state& b, bool = false) {
#pragma unroll
        for (int i = 0; i < count; ++i) a.at[i] = Reducer::combine(a.at[i], b.at[i]);
        return a;
    }
};

using row_of_folds = several<folds, tile_columns>;
using tile_of_folds = several<row_of_folds, tile_rows>;

// Keeps what is seldom used out of the registers. The compiler's own choice of what to spill may fall on the inner loop.
inline void* hidden(void* place) { asm("" : "+l"(place)); return place; }
template <bool is_wanted, class T>
__forceinline__ T& in_memory(T& cold) { return is_wanted ? *(T*)hidden(&cold) : cold; }

// Lets a loop that is not unrolled work on each in turn, although registers have no index.
template <class T, int count>
__forceinline__ void rotate(pack<T, count>& all) {
    const T first = all.at[0];
#pragma unroll
    for (int i = 0; i < count; ++i) all.at[i] = i + 1 < count ? all.at[(i + 1) % count] : first;
}

)"sv;

inline constexpr std::string_view contraction_panel = R"(struct $side : panel<$panel_form> {
    struct loaded {
        $loaded_members
    };
    struct shared {
        $shared_members
    };

    __forceinline__ static void load(const arguments& args, const corner& tile, index_t first_k, loaded& in) {
#pragma unroll
        for (int i = 0; i < loads; ++i) {
            const spot own = spot_of(i);
            point at = moved<0, first_row_axis>(args, {}, tile.batch + own.team, args.batch);
            $move_along_side
            at = moved<first_depth_axis, rank>(args, at, first_k + own.k, depth(args));
            $panel_loads
        }
    }

    __forceinline__ static void share([[maybe_unused]] const arguments& args, const loaded& in, shared& out, int buffer) {
#pragma unroll
        for (int i = 0; i < loads; ++i) {
            const spot own = spot_of(i);
            $panel_steps
        }
    }
};

)"sv;

inline constexpr std::string_view contraction_folding = R"(struct shared_panels {
    $shared_panels
};

__forceinline__ void fold_at(const arguments& args, const shared_panels& shared, int buffer, unsigned k, tile_of_folds::state& tile) {
    $shared_reads
#pragma unroll
    for (int i = 0; i < tile_rows; ++i) {
#pragma unroll
        for (int j = 0; j < tile_columns; ++j) {
            folds::state& folded = tile.at[i].at[j];
            $paired_steps
        }
    }
}

// One buffer is filled while slower threads may still read the other, so each slice needs only one barrier.
__forceinline__ tile_of_folds::state contract(const arguments& args, const corner& tile, index_t k, index_t end, int& buffer) {
    __shared__ shared_panels shared;
    $loaded_panels
    const auto load = [&](index_t first_k) {
        $load_panels
    };
    load(k);
    auto none = tile_of_folds::identity();
    auto& total = in_memory<(slices_per_group > 0)>(none);
#pragma unroll 1
    do {
        auto group = tile_of_folds::identity();
        const index_t group_end = slices_per_group > 0 ? min(end, k + slices_per_group * (int)slice) : end;
#pragma unroll 1
        for (; k < group_end; k += slice, buffer ^= 1) {
            $share_panels
            __syncthreads();
            if (k + (int)slice > end) break;
            if (k + (int)slice < end) load(k + slice);
#pragma unroll
            for (unsigned step = 0; step < slice; step += depth_teams) fold_at(args, shared, buffer, step + own_depth_team(), group);
        }
        if (k < group_end) {
#pragma unroll 1
            for (int step = own_depth_team(); step < end - k; step += depth_teams) fold_at(args, shared, buffer, step, group);
            k = end, buffer ^= 1;
        }
        total = slices_per_group > 0 ? tile_of_folds::combine(total, group) : group;
    } while (slices_per_group > 0 && k < end);
    return total;
}

// A state as vectors, with which far more of a block's partial results are under way at once.
template <class State>
struct in_vectors {
    static constexpr int bytes = sizeof(State) % 16 == 0 ? 16 : sizeof(State) & -sizeof(State), count = sizeof(State) / bytes;
    typename word<bytes>::type words[count];
};

template <class To, class From>
__forceinline__ To with_bits_of(const From& from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// Combines what the `lanes` of each holder have, and then what the blocks of a set have, in a tree whose shape does
// not depend on timing. True in the block that has the totals.
template <class Reducer, unsigned lanes, int count, class State>
__forceinline__ bool gather(const arguments& args, unsigned set, unsigned split, pack<State, count>& mine) {
    constexpr unsigned holders = threads / lanes, branches = 4 * lanes;
    const unsigned lane = lanes_are_adjacent ? threadIdx.x % lanes : threadIdx.x / holders;
    const unsigned holder = lanes_are_adjacent ? threadIdx.x / lanes : threadIdx.x % holders;
    auto* partials = (in_vectors<State>*)args.partials + (long long)set * args.splits * count * holders + holder;
    unsigned* tickets = args.tickets + (long long)set * args.splits;
#pragma unroll 1
    for (unsigned left = args.splits, apart = count * holders;; apart *= branches) {
        if constexpr (lanes > 1) {
#pragma unroll
            for (int i = 0; i < count; ++i) {
                mine.at[i] = combine_lanes<Reducer, 0, 1>(mine.at[i], lanes, holders);
                __syncthreads();
            }
        }
        if (!may_split || left == 1) return true;
#pragma unroll
        for (int i = 0; i < count; ++i) {
            if (lane == 0) partials[(long long)split * apart + i * holders] = with_bits_of<in_vectors<State>>(mine.at[i]);
        }
        split /= branches;
        const unsigned members = min(branches, left - split * branches);
        if (!is_last_to_arrive(tickets + split, members)) return false;
        mine = several<Reducer, count>::identity();
#pragma unroll 1
        for (unsigned member = lane; member < members; member += lanes) {
            const auto* theirs = partials + (long long)(split * branches + member) * apart;
#pragma unroll
            for (int i = 0; i < count; ++i) {
                const in_vectors<State> bits = theirs[i * holders];
                mine.at[i] = Reducer::combine(mine.at[i], with_bits_of<State>(bits));
            }
        }
        left = (left + branches - 1) / branches;
        tickets += left;
    }
}

__forceinline__ index_t own_row(const corner& tile, int i) { return tile.row + own_row_lane() + i * row_lanes; }
__forceinline__ index_t own_column(const corner& tile, int j) { return tile.column + own_column_lane() + j * column_lanes; }

__forceinline__ point row_at(const arguments& args, const corner& tile, int i) {
    const point matrix = moved<0, first_row_axis>(args, {}, tile.batch + own_batch_team(), args.batch);
    return moved<first_row_axis, first_column_axis>(args, matrix, own_row(tile, i), height(args));
}

__forceinline__ point result_at(const arguments& args, const corner& tile, int i, int j) {
    return moved<first_column_axis, first_depth_axis>(args, row_at(args, tile, i), own_column(tile, j), breadth(args));
}

)"sv;

inline constexpr std::string_view contraction = R"(template <class T>
__forceinline__ void store_row(const arguments& args, const array<T>& to, const corner& tile, int i, const T (&values)[tile_columns]) {
    T* const row = to[row_at(args, tile, i)];
#pragma unroll
    for (int j = 0; j < tile_columns; ++j) {
        const point column = moved<first_column_axis, first_depth_axis>(args, {}, own_column(tile, j), breadth(args));
        T* const place = row + (index_t)(to[column] - to.origin);
        if ((own_row(tile, i) < height(args)) & (own_column(tile, j) < breadth(args))) *place = values[j];
    }
}

$kernel_head
    const unsigned splits = may_split ? args.splits : 1, set = blockIdx.x / splits, split = blockIdx.x - set * splits;
    const corner tile = corner_of(args, set);
    const index_t share = args.pieces_per_split * slice, first_k = may_split ? split * share : 0;
    int buffer = 0;
    auto totals = contract(args, tile, first_k, may_split ? first_k + min(share, depth(args) - first_k) : depth(args), buffer);
    if (!gather<row_of_folds, depth_teams>(args, set, split, totals)) return;
    if (threadIdx.x >= batch_teams * team_size || tile.batch + (int)own_batch_team() >= (index_t)args.batch) return;

#pragma unroll($row_copies)
    for (int i = 0; i < tile_rows; ++i, rotate(totals)) {
        // All of a row's reads come before its stores, which might otherwise hold them up.
        $results
#pragma unroll
        for (int j = 0; j < tile_columns; ++j) {
            [[maybe_unused]] const point at = result_at(args, tile, i, j);
            const folds::state& folded = totals.at[0].at[j];
            $outer_steps
        }
        $stores
    }
}
)"sv;

inline constexpr std::string_view nested_contraction = R"($kernel_head
    constexpr bool reduces_rows = $reduces_rows;
    constexpr int held = reduces_rows ? 1 : tile_rows;
    const unsigned splits = may_split ? args.splits : 1, set = blockIdx.x / splits, split = blockIdx.x - set * splits;
    const index_t first_tile = (index_t)set * (index_t)args.pieces;
    const index_t first_piece = (index_t)split * (index_t)args.pieces_per_split;
    auto none = several<outputs, held>::identity();
    auto& so_far = in_memory<(sizeof(tile_of_folds::state) > 128)>(none);
    int buffer = 0;
#pragma unroll 1
    for (index_t piece = first_piece; piece < min(first_piece + (index_t)args.pieces_per_split, (index_t)args.pieces); ++piece) {
        const corner tile = corner_of(args, first_tile + piece);
        auto totals = contract(args, tile, 0, depth(args), buffer);
        auto reduced = so_far;
        outputs::state of_tile = outputs::identity();
#pragma unroll($row_copies)
        for (int i = 0; i < tile_rows; ++i, rotate(totals), rotate(reduced)) {
            outputs::state parts[tile_columns];
#pragma unroll
            for (int j = 0; j < tile_columns; ++j) {
                [[maybe_unused]] const point at = result_at(args, tile, i, j);
                const folds::state& folded = totals.at[0].at[j];
                outputs::state lifted;
                $outer_steps
                parts[j] = own_column(tile, j) < breadth(args) ? lifted : outputs::identity();
            }
            const outputs::state of_row = combine_as_tree<outputs, tile_columns>(parts);
            if constexpr (!reduces_rows) reduced.at[0] = outputs::combine(reduced.at[0], of_row);
            else if (own_row(tile, i) < height(args)) of_tile = outputs::combine(of_tile, of_row);
        }
        if constexpr (reduces_rows) reduced.at[0] = outputs::combine(reduced.at[0], of_tile);
        so_far = reduced;
    }

    auto reduced = so_far;
    constexpr unsigned lanes = reduces_rows ? threads : column_lanes;
    if (!gather<outputs, lanes>(args, set, split, reduced) || threadIdx.x % lanes != 0) return;
    const corner tile = corner_of(args, first_tile);
#pragma unroll
    for (int i = 0; i < held; ++i) {
        if (own_row(tile, i) < height(args)) outputs::finish(args, row_at(args, tile, i), reduced.at[i]);
    }
}
)"sv;

} // namespace kiln::detail::kernel_text
