#pragma once

#include <string_view>

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view stencil_tables = R"(constexpr int channels = $channels;
using unsigned_index = unsigned $index_type;

enum class edge { none, wrap, clamp, reflect, symmetric, fill };

struct range {
    index_t first, count;
};

// A table's cells along one direction, of which a tile has `span` for one place of the window. A cell's index follows
// a point by `step` and a place by `dilation`.
template <int step, int dilation, edge rule, int span, int unit = 1>
struct walk {
    index_t first = 0, extent = 0, stride, cells;

    // Moves `offset` from the first point's first cell to this tile's. With a rule, `bounds` holds that cell's index
    // and the axis's extent.
    __forceinline__ walk(const long long*& bounds, index_t point, range places, index_t stride, index_t& offset)
        : stride(stride), cells(span + dilation * (places.count - 1)) {
        index_t moved = step * point + dilation * places.first;
        if constexpr (rule != edge::none) {
            first = (index_t)*bounds++ + moved;
            extent = *bounds++;
        }
        if constexpr (rule == edge::wrap) {
            const index_t turn = first + cells <= 0 ? extent : first >= extent ? -extent : 0;
            first += turn, moved += turn;
        }
        offset += moved * stride;
    }

    __forceinline__ bool is_inside() const { return rule == edge::none || (first >= 0 && first + cells <= extent); }
    __forceinline__ index_t lowest() const { return min((cells - 1) * stride, (index_t)0); }
    __forceinline__ index_t highest() const { return max((cells - 1) * stride, (index_t)0); }
    __forceinline__ bool is_filled(int cell) const { return rule == edge::fill && (first + cell < 0 || first + cell >= extent); }

    // From the first cell, with the rule applied. Interleaved channels keep their order.
    __forceinline__ index_t offset_of(int cell) const {
        if constexpr (rule == edge::none || rule == edge::fill) return cell * stride;
        const index_t count = extent / unit, index = unit == 1 ? first + cell : (first + cell + extent) / unit - count;
        index_t moved;
        if constexpr (rule == edge::wrap) moved = index < 0 ? index + count : index >= count ? index - count : index;
        if constexpr (rule == edge::clamp) moved = min(max(index, (index_t)0), count - 1);
        if constexpr (rule == edge::reflect) moved = min(max(index, -index), 2 * count - 2 - index);
        if constexpr (rule == edge::symmetric) moved = min(max(index, -1 - index), 2 * count - 1 - index);
        return (cell + (moved - index) * unit) * stride;
    }
};

// Otherwise the compiler adds each cell's distance to its row's offset in 64 bits, where a load could do it for nothing.
inline const void* hidden(const void* place) { asm("" : "+l"(place)); __builtin_assume(__isGlobal(place)); return place; }
template <class T> __forceinline__ T* opaque(T* place) { return (T*)hidden(place); }
__forceinline__ long long opaque(long long counted) { return counted; }

template <class T> __forceinline__ T fetch(const T* place) { return *place; }
__forceinline__ long long fetch(long long counted) { return counted; }

// The cells of one table that a thread reads. The first lies `phase` elements into a vector, unless that is -1.
template <class Origin, class Z, class Y, class X, int phase, bool may_turn>
struct patch {
    Origin origin;
    index_t offset, last;
    Z z;
    Y y;
    X x;

    template <class Array>
    __forceinline__ patch(const Array& from, const long long* bounds, const point& corner, const pack<range, 3>& place, bool is_dense)
        : origin(from.origin), offset(*bounds++), last(*bounds++),
          z(bounds, corner.along[rank - 3], place.at[0], from.strides[rank - 3], offset),
          y(bounds, corner.along[rank - 2], place.at[1], from.strides[rank - 2], offset),
          x(bounds, corner.along[rank - 1], place.at[2], is_dense ? 1 : from.strides[rank - 1], offset) {
#pragma unroll
        for (int i = 0; i < rank - 3; ++i) offset += corner.along[i] * (index_t)from.strides[i];
    }

    // Whether no rule applies, and all cells and their vectors lie within the memory that the table spans.
    __forceinline__ bool is_plain() const {
        constexpr int before = phase < 0 ? 0 : phase, after = phase < 0 ? 0 : width - 1;
        if constexpr (phase >= 0 && may_turn) {
            if ((unsigned long long)(origin + (offset - phase)) % (width * sizeof *origin) != 0) return false;
        }
        return z.is_inside() & y.is_inside() & x.is_inside() & (offset - before + z.lowest() + y.lowest() + x.lowest() >= 0) &
               (offset + after + z.highest() + y.highest() + x.highest() <= last);
    }

    // `wanted` has a bit for each cell of the row.
    template <unsigned long long wanted, class T, int count>
    __forceinline__ void read(T (&cells)[count], int plane, int row) const {
        const Origin start = opaque(origin + (offset + plane * z.stride + row * y.stride));
        if constexpr (phase < 0) {
#pragma unroll
            for (int i = 0; i < count; ++i) {
                if (wanted >> i & 1) cells[i] = fetch(start + i * x.stride);
            }
        } else {
#pragma unroll
            for (int first = -phase; first < count; first += width) {
                const unsigned long long in_vector = (first < 0 ? wanted << -first : wanted >> first) % (1 << width);
                pack<T, width> values;
                if (in_vector & (in_vector - 1)) {
                    const auto bits = *(const typename word<sizeof values>::type*)(start + first);
                    memcpy(&values, &bits, sizeof values);
                }
#pragma unroll
                for (int i = 0; i < width; ++i) {
                    if (in_vector >> i & 1) cells[first + i] = in_vector == 1 << i ? start[first + i] : values.at[i];
                }
            }
        }
    }

    // A cell that only points beyond the end would use gets any element of the table.
    template <unsigned long long wanted, class T, int count>
    __forceinline__ void read_by_rules(T (&cells)[count], int plane, int row, T fill = {}) const {
        const index_t start = offset + z.offset_of(plane) + y.offset_of(row);
#pragma unroll
        for (int i = 0; i < count; ++i) {
            if (!(wanted >> i & 1)) continue;
            const T value = fetch(origin + min((unsigned_index)(start + x.offset_of(i)), (unsigned_index)last));
            cells[i] = z.is_filled(plane) | y.is_filled(row) | x.is_filled(i) ? fill : value;
        }
    }
};

)"sv;

inline constexpr std::string_view stencil_block = R"($moving_tables
#pragma unroll
for (int k = 0; k < $block_planes * $block_rows * $block_columns; ++k) {
    const int kz = k / $block_columns / $block_rows, ky = k / $block_columns % $block_rows, kx = k % $block_columns;
    if ($may_be_partial && k > 0 && (wz + kz >= $window_planes || wy + ky >= $window_rows || wx + kx >= $window_columns)) break;
#pragma unroll
    for (int i = 0; i < points; ++i) {
        [[maybe_unused]] const int z = i / columns / rows, y = i / columns % rows, x = i % columns;
        $inner_steps
    }
})"sv;

inline constexpr std::string_view stencil_whole_or_partial_block =
    R"(// Each test for the window's end would make the next loads wait.
if (wz + $block_planes <= $window_planes && wy + $block_rows <= $window_rows && wx + $block_columns <= $window_columns) {
    $whole_block
} else {
    $partial_block
})"sv;

inline constexpr std::string_view stencil_window = R"($window_totals
[[maybe_unused]] unsigned rounds = 0;
#pragma unroll 1
for (index_t wz = 0; wz < $window_planes; wz += $block_planes)
#pragma unroll 1
for (index_t wy = 0; wy < $window_rows; wy += $block_rows)
#pragma unroll 1
for (index_t wx = 0; wx < $window_columns; wx += $block_columns) {
    const pack<range, 3> place{{{wz, $block_planes}, {wy, $block_rows}, {wx, $block_columns}}};
    $window_parts
    $block
#pragma unroll
    for (int i = 0; i < points; ++i) {
        $window_sums
    }
    if (!$has_many_rounds || ++rounds % 256 != 0) continue;
#pragma unroll
    for (int i = 0; i < points; ++i) {
        $group_ends
    }
}
#pragma unroll
for (int i = 0; $has_many_rounds && i < points; ++i) {
    $group_sums
})"sv;

inline constexpr std::string_view stencil_tiles =
    R"(constexpr int tile_planes = $planes, tile_rows = $rows, tile_points = tile_planes * tile_rows * width;
using total_t = $total_type;

#define AT_EACH_POINT(...) _Pragma("unroll") for (int i = 0; i < points; ++i) { \
    [[maybe_unused]] const int z = i / columns / rows, y = i / columns % rows, x = i % columns; __VA_ARGS__; }

// The first point of a thread's tile.
__forceinline__ point corner_of(const arguments& args, unsigned thread) {
    point corner = unravel<0, rank>(args.grid, args.runs_backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x, {});
#pragma unroll
    for (int i = 1; i <= 3; ++i) {
        const int bits = args.lane_bits[3 - i];
        corner.along[rank - i] = (corner.along[rank - i] << bits) + (thread & ((1 << bits) - 1));
        thread >>= bits;
    }
    corner.along[rank - 3] *= tile_planes;
    corner.along[rank - 2] *= tile_rows;
    corner.along[rank - 1] = corner.along[rank - 1] * width - (index_t)args.head;
    return corner;
}

__forceinline__ point point_in_tile(point corner, int i) {
    corner.along[rank - 3] += i / width / tile_rows;
    corner.along[rank - 2] += i / width % tile_rows;
    corner.along[rank - 1] += i % width;
    return corner;
}

__forceinline__ bool is_before_ends(const arguments& args, const point& at) {
    return (at.along[rank - 3] < (index_t)args.axes[rank - 3].extent) & (at.along[rank - 2] < (index_t)args.axes[rank - 2].extent) &
           (at.along[rank - 1] < (index_t)args.axes[rank - 1].extent);
}

__forceinline__ bool has_point(const arguments& args, const point& at) { return is_before_ends(args, at) & (at.along[rank - 1] >= 0); }

template <class T>
__forceinline__ void store_tile(const arguments& args, const array<T>& to, const point& corner, const pack<T, width>* values) {
    if ((corner.along[rank - 1] >= 0) & is_before_ends(args, point_in_tile(corner, tile_points - 1))) {
#pragma unroll
        for (int i = 0; i < tile_points; i += width) store<packed>(to, straight_chunk<rank - 1, width>(point_in_tile(corner, i)), values[i / width]);
        return;
    }
#pragma unroll
    for (int i = 0; i < tile_points; ++i) {
        if (has_point(args, point_in_tile(corner, i))) *to[point_in_tile(corner, i)] = values[i / width].at[i % width];
    }
}

__forceinline__ bool is_plain(const arguments& args, const point& corner) {
    [[maybe_unused]] const pack<range, 3> place{$whole_window};
    $all_patches
    return $are_plain;
}

)"sv;

inline constexpr std::string_view stencil_part =
    R"(__forceinline__ void $name(const arguments& args, const point& corner, [[maybe_unused]] total_t& total) {
    constexpr int rows = $part_rows, columns = $part_columns, points = $part_planes * rows * columns;
    [[maybe_unused]] const pack<range, 3> place{{{0, 1}, {0, 1}, {0, 1}}};
    $fixed_tables
    $window
    $output_packs
#pragma unroll
    for (int i = 0; i < points; ++i) {
        [[maybe_unused]] const int z = i / columns / rows, y = i / columns % rows, x = i % columns;
        $steps
    }
    $stores
}

)"sv;

inline constexpr std::string_view stencil = R"($kernel_head
    total_t total = $no_total;
    const point corner = corner_of(args, threadIdx.x);
    const bool is_wanted = is_before_ends(args, corner), is_quick = is_wanted & is_plain(args, corner);
    unsigned at_edges = __ballot_sync(~0u, is_wanted & !is_quick);
    if (is_quick) make_tile(args, corner, total);

    // The warp shares out the points of the tiles that meet an edge, so that a few of them do not hold it up for long.
    while (at_edges != 0) {
        unsigned own = 0;
#pragma unroll
        for (int k = 0; k < 32 / tile_points; ++k, at_edges &= at_edges - 1) own = k == threadIdx.x % 32 / tile_points ? at_edges : own;
        const point at = point_in_tile(corner_of(args, threadIdx.x / 32 * 32 + __ffs(own) - 1), threadIdx.x % tile_points);
        if (own != 0 && has_point(args, at)) make_point(args, at, total);
    }
    $finish_total
}
)"sv;

inline constexpr std::string_view stencil_total =
    R"(// The last block combines the partial results in a fixed order, so the bits never depend on timing.
auto* partials = (outputs::state*)args.partials;
total = combine_lanes<outputs, 0, 32>(total, threads, 1);
if (threadIdx.x == 0) partials[blockIdx.x] = total;
if (!is_last_to_arrive(args.tickets, gridDim.x)) return;
total = outputs::identity();
#pragma unroll 1
for (unsigned first = threadIdx.x; first < gridDim.x; first += 16 * threads) {
    outputs::state parts[16];
#pragma unroll
    for (int k = 0; k < 16; ++k) parts[k] = first + k * threads < gridDim.x ? partials[first + k * threads] : outputs::identity();
    total = outputs::combine(total, combine_as_tree<outputs, 16>(parts));
}
total = combine_lanes<outputs, 1, 32>(total, threads, 1);
if (threadIdx.x == 0) outputs::finish(args, {}, total);)"sv;

} // namespace kiln::detail::kernel_text
