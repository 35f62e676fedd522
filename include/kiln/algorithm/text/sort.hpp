#pragma once

#include <string_view>

// Stable radix sorts, a byte at a time from the lowest. A block has a thread for each value of a byte.

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view key_order = R"(constexpr int digits = 256;
static_assert(threads == digits);

// A number that orders a key's bits. Both zeros give the same one, and every NaN the highest.
__forceinline__ order_t order_of(bits_t bits, order_t flip) {
    if constexpr (infinity == 0) return bits ^ flip;
    constexpr order_t sign = (order_t)1 << (8 * sizeof bits - 1);
    const order_t magnitude = bits & (sign - 1);
    return magnitude > (order_t)infinity ? ~(order_t)0 : (bits ^ flip) & sign ? sign - magnitude : sign + magnitude;
}

template <class To, class From>
__forceinline__ To same_bits(const From& from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

)"sv;

inline constexpr std::string_view ranking =
    R"(// The sum over the threads before this one. Each `use` has its own shared memory.
template <int use, class T>
__forceinline__ T sum_before(T mine) {
    // Unaligned, the compiler would read it in vectors that reach into another use's, which racecheck reports.
    __align__(16) __shared__ T totals[warps];
    const T through = sum_lanes(mine);
    if (my_lane() == 31) totals[my_warp()] = through;
    __syncthreads();
    T before = through - mine;
#pragma unroll
    for (int warp = 0; warp + 1 < warps; ++warp) before += warp < my_warp() ? totals[warp] : 0;
    return before;
}

// Finds where a tile's elements go when it is ordered by one digit. Each warp holds a stretch of the tile, 32
// elements to a round. All threads call `count`, then `share_out`, and then `take_place` for each round in turn.
struct ranking {
    unsigned counters[warps][digits];

    __forceinline__ static int position(int round) { return (my_warp() * held + round) * 32 + my_lane(); }

    // Gives how often the digit with this thread's number occurs.
    template <class DigitOf>
    __forceinline__ unsigned count(DigitOf digit_of) {
        unsigned* own = counters[my_warp()];
#pragma unroll
        for (int i = 0; i < digits; i += 32) own[i + my_lane()] = 0;
        __syncwarp();
#pragma unroll
        for (int k = 0; k < held; ++k) atomicAdd(own + digit_of(k), 1u);
        __syncthreads();
        unsigned total = 0;
#pragma unroll
        for (int warp = 0; warp < warps; ++warp) total += counters[warp][threadIdx.x];
        return total;
    }

    // Gives the first place of that digit.
    __forceinline__ unsigned share_out(unsigned total) {
        const unsigned start = sum_before<0>(total);
        unsigned next = start;
#pragma unroll
        for (int warp = 0; warp < warps; ++warp) {
            const unsigned own = counters[warp][threadIdx.x];
            counters[warp][threadIdx.x] = next;
            next += own;
        }
        __syncthreads();
        return start;
    }

    __forceinline__ unsigned take_place(unsigned digit) {
        unsigned peers = ~0u;
#pragma unroll
        for (unsigned bit = 1; bit < digits; bit *= 2) peers &= lanes_that_agree(digit, bit);
        unsigned& next = counters[my_warp()][digit];
        const unsigned place = next + __popc(peers & ((1u << my_lane()) - 1));
        __syncwarp();
        if (peers >> my_lane() == 1) next = place + 1;
        __syncwarp();
        return place;
    }
};

)"sv;

// In CUDA C++ the compiler would shift and compare for each bit. This way it takes all eight at once.
inline constexpr std::string_view voting =
    R"(__forceinline__ unsigned lanes_that_agree(unsigned digit, unsigned bit) { unsigned lanes; asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0; vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }" : "=r"(lanes) : "r"(digit), "r"(bit)); return lanes; }

)"sv;

inline constexpr std::string_view sort_in_block = R"(constexpr int tile_size = threads * held;

// Sorts the rows that fit a tile. Only each key's order and origin move; y0 and y1 are then read again from there.
$kernel_head
    __shared__ bits_t orders[tile_size];
    __shared__ unsigned short origins[tile_size];
    const unsigned length = args.length;
    const index_t first = (index_t)blockIdx.x * job.rows_in_tile * length;
    const int count = min(job.rows_in_tile * length, args.rows * length - first);
#pragma unroll 4
    for (int i = threadIdx.x; i < tile_size; i += threads) {
        const order_t order = order_of(same_bits<bits_t>(values_at(args, first + min(i, count - 1)).y0.at[0]), job.flip);
        orders[i] = i < count ? order : ~(order_t)0;
        origins[i] = i;
    }
    __syncthreads();

    if constexpr (compares_all) {
        for (unsigned i = threadIdx.x; i < count; i += threads) {
            const unsigned start = i - i % length;
            const bits_t own = orders[i];
            unsigned place = start;
            for (unsigned other = start; other < start + length; ++other) place += other < i ? orders[other] <= own : orders[other] < own;
            origins[place] = i;
        }
        __syncthreads();
    } else {
        __shared__ ranking ranks;
        // One more pass, by row, parts the rows again.
#pragma unroll 1
        for (int pass = 0; pass < job.passes + (job.rows_in_tile > 1); ++pass) {
            order_t order[held];
            unsigned origin_and_digit[held];
#pragma unroll
            for (int k = 0; k < held; ++k) {
                order[k] = orders[ranks.position(k)];
                const unsigned origin = origins[ranks.position(k)];
                const unsigned digit = pass < job.passes ? order[k] >> 8 * pass & 255 : args.axes[rank - 1].divide(origin);
                origin_and_digit[k] = origin << 8 | digit;
            }
            ranks.share_out(ranks.count([&](int k) { return origin_and_digit[k] & 255; }));
#pragma unroll
            for (int k = 0; k < held; ++k) {
                const unsigned place = ranks.take_place(origin_and_digit[k] & 255);
                orders[place] = order[k];
                origins[place] = origin_and_digit[k] >> 8;
            }
            __syncthreads();
        }
    }

#pragma unroll 4
    for (int i = threadIdx.x; i < count; i += threads) {
        const values<1> found = values_at(args, first + origins[i]);
        if (job.keys) job.keys[first + i] = same_bits<bits_t>(found.y0.at[0]);
        if (job.items) job.items[first + i] = same_bits<item_t>(found.y1.at[0]);
        if (job.positions) job.positions[first + i] = origins[i] % length;
    }
}
)"sv;

// Long rows take Adinets and Merrill's way, from "Onesweep: A Faster Least Significant Digit Radix Sort for
// GPUs": one pass counts all digits, and then each digit moves every key once.
inline constexpr std::string_view count_digits =
    R"(// A block counts a stretch of one row. Keys and items that are not in memory yet are stored on the way.
$kernel_head
    constexpr int tile_size = threads * width * unroll;
    __shared__ unsigned counts[passes][digits];
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) counts[pass][threadIdx.x] = 0;
    __syncthreads();

    const unsigned row = blockIdx.x / (unsigned)job.stretches, stretch = blockIdx.x % (unsigned)job.stretches;
    const index_t end = row * args.length + min((stretch + 1) * job.stretch_size, args.length);
#pragma unroll 1
    for (index_t start = row * args.length + stretch * job.stretch_size; start < end; start += tile_size) {
        const bool is_full = end - start >= tile_size;
        inputs<width> in[unroll];
        read_spaced<threads * width>(args, in, start + threadIdx.x * width, end, is_full);
#pragma unroll
        for (int k = 0; k < unroll; ++k) {
            const index_t position = start + (k * threads + threadIdx.x) * width;
            const values<width> chunk(args, in[k]);
            const auto keys = same_bits<pack<bits_t, width>>(chunk.y0);
            if constexpr (stores_keys) store_before(job.keys, position, end, is_full, keys);
            if constexpr (stores_items) store_before(job.items, position, end, is_full, same_bits<pack<item_t, width>>(chunk.y1));
#pragma unroll
            for (int i = 0; i < width; ++i) {
                if (position + i >= end) continue;
                const order_t order = order_of(keys.at[i], job.flip);
#pragma unroll
                for (int pass = 0; pass < passes; ++pass) atomicAdd(&counts[pass][order >> 8 * pass & 255], 1u);
            }
        }
    }
    __syncthreads();
#pragma unroll
    for (int pass = 0; pass < passes; ++pass) {
        atomicAdd(job.counts + (pass * args.rows + row) * digits + threadIdx.x, (count_t)counts[pass][threadIdx.x]);
    }
}
)"sv;

inline constexpr std::string_view digit_chain =
    R"(// A tile has a status for each digit: a count above two bits of progress. This gives one digit's total in the
// `earlier` tiles, of which the first must publish a whole total.
__forceinline__ count_t count_before(const volatile count_t* mine, unsigned earlier) {
    constexpr int window = 8;
    count_t total = 0;
    for (unsigned seen = 0;;) {
        count_t words[window];
#pragma unroll
        for (int i = 0; i < window; ++i) words[i] = *(mine - (1ll + min(seen + i, earlier - 1)) * threads);
#pragma unroll
        for (int i = 0; i < window; ++i, ++seen) {
            if (words[i] % 4 == pending) break;
            total += words[i] / 4;
            if (words[i] % 4 == whole_total) return total;
        }
    }
}

)"sv;

inline constexpr std::string_view move_by_digit = R"(constexpr int tile_size = threads * held;

// With no items to read, an element's item is its position in its row.
$kernel_head
    const unsigned tile = claim_tile(job.claimed), row_tiles = job.row_tiles;
    const unsigned row = tile / row_tiles, earlier = tile % row_tiles;
    const long long row_start = row * job.length, in_row = (long long)earlier * tile_size;
    const int count = min(job.length - in_row, (long long)tile_size);
    const auto digit_of = [&](bits_t key) { return (unsigned)(order_of(key, job.flip) >> (int)job.shift) & 255; };

    __shared__ ranking ranks;
    bits_t keys[held];
    item_t items[held];
    // The padding sorts last, and no tile looks back at one that has any.
    const bits_t padding = infinity == 0 ? ~job.flip : ~0ull;
    const bits_t* from = job.keys_in + row_start + in_row + ranks.position(0);
    if (count == tile_size) {
#pragma unroll
        for (int k = 0; k < held; ++k) keys[k] = from[32 * k];
    } else {
#pragma unroll
        for (int k = 0; k < held; ++k) keys[k] = ranks.position(k) < count ? from[32 * k] : padding;
    }
    if constexpr (has_items) {
#pragma unroll
        for (int k = 0; k < held; ++k) {
            const long long position = in_row + min(ranks.position(k), count - 1);
            items[k] = job.items_in ? job.items_in[row_start + position] : item_at<item_t>(position);
        }
    }

    if (const long long later = row_start + in_row + job.lead * tile_size; later + tile_size <= job.rows * job.length) {
        prefetch_run<bits_t, tile_size>([&](int i) { return job.keys_in + later + i; });
        if (has_items && job.items_in) prefetch_run<item_t, tile_size>([&](int i) { return job.items_in + later + i; });
    }

    const unsigned total = ranks.count([&](int k) { return digit_of(keys[k]); });
    volatile count_t* mine = job.statuses + (long long)tile * digits + threadIdx.x;
    count_t before = 0;
    if (earlier == 0) before = sum_before<1>(job.counts[(job.pass * job.rows + row) * digits + threadIdx.x]);
    *mine = (before + total) * 4 + (earlier == 0 ? whole_total : own_total);
    const unsigned start = ranks.share_out(total);

    __shared__ bits_t sorted_keys[tile_size];
    __shared__ item_t sorted_items[has_items ? tile_size : 1];
#pragma unroll
    for (int k = 0; k < held; ++k) {
        const unsigned place = ranks.take_place(digit_of(keys[k]));
        sorted_keys[place] = keys[k];
        if constexpr (has_items) sorted_items[place] = items[k];
    }

    __shared__ count_t moves[digits];
    static_assert(sizeof ranks + sizeof sorted_keys + sizeof sorted_items + sizeof moves <= 47 * 1024 + 512);
    if (earlier > 0) {
        before = count_before(mine, earlier);
        *mine = (before + total) * 4 + whole_total;
    }
    moves[threadIdx.x] = before - start;
    __syncthreads();

#pragma unroll
    for (int k = 0; k < held; ++k) {
        const int place = k * threads + threadIdx.x;
        if (place >= count) break;
        const bits_t key = sorted_keys[place];
        const count_t to = moves[digit_of(key)] + place;
        if (!has_items || job.keys_out) (job.keys_out + row_start)[to] = key;
        if constexpr (has_items) {
            if (job.positions_out) (job.positions_out + row_start)[to] = position_in(sorted_items[place]);
            else (job.items_out + row_start)[to] = sorted_items[place];
        }
    }
}
)"sv;

inline constexpr std::string_view positions_as_items = R"(// Only items of integer type are ever positions.
template <class T>
__forceinline__ T item_at(long long position) {
    if constexpr (sizeof(T) <= 8) return position;
    else return {};
}
template <class T>
__forceinline__ long long position_in(T item) {
    if constexpr (sizeof(T) <= 8) return item;
    else return 0;
}

)"sv;

} // namespace kiln::detail::kernel_text
