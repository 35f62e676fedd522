#pragma once

#include <string_view>

namespace kiln::detail::kernel_text {

using namespace std::string_view_literals;

inline constexpr std::string_view tiles =
    R"(// The axes from row_axis on form a matrix: its rows run through those that staged inputs are closest along, and its
// columns through those from column_axis on, which the outputs are closest along.
constexpr int row_axis = $row_axis;
constexpr int column_axis = $column_axis;
constexpr int cross_width = $cross_width;
constexpr int tile_rows = $tile_rows;
constexpr int tile_columns = threads * width * unroll / tile_rows;

// A place in a tile. One that lies beyond the matrix reads the tile's edge instead, and writes nothing. A corner
// holds its row along row_axis and its column along the next axis.
struct cell {
    int row, column;

    __forceinline__ cell operator+(cell other) const { return {row + other.row, column + other.column}; }
    __forceinline__ bool is_inside(const arguments& args, const point& corner) const {
        return corner.along[row_axis] + row < (index_t)args.rows &&
               corner.along[row_axis + 1] + column < (index_t)args.columns;
    }
    __forceinline__ point in_array(const arguments& args, const point& corner) const {
        const index_t at_row = corner.along[row_axis] + row, at_column = corner.along[row_axis + 1] + column;
        const point partly = unravel<row_axis, column_axis>(
            args.axes, at_row < (index_t)args.rows ? at_row : corner.along[row_axis], corner);
        return unravel<column_axis, rank>(
            args.axes, at_column < (index_t)args.columns ? at_column : corner.along[row_axis + 1], partly);
    }
};

// The cell that many steps into a walk through the tile.
__forceinline__ cell along_rows(unsigned steps) { return {int(steps / tile_columns), int(steps % tile_columns)}; }
__forceinline__ cell down_columns(unsigned steps) { return {int(steps % tile_rows), int(steps / tile_rows)}; }

// The start of this thread's kth chunk in each walk. The terms have no bit in common, and one is a constant.
__forceinline__ cell by_rows(int k) { return along_rows(threadIdx.x * width) + along_rows(k * threads * width); }
__forceinline__ cell by_columns(int k) { return down_columns(threadIdx.x * cross_width) + down_columns(k * threads * cross_width); }

// Column by column. Gaps after each column, and after each turn through the banks, let a warp read a row's elements
// from different banks whatever the chunks' width.
template <class T>
struct alignas(16) tile {
    static constexpr unsigned gap = sizeof(T) < 4 ? 4 / sizeof(T) : 1, turn = 128 / (gap * sizeof(T));
    static constexpr unsigned pitch = tile_rows + (tile_rows * sizeof(T) < 32 ? 0 : gap);
    T cells[tile_columns * pitch + tile_columns / turn * gap];

    __forceinline__ static unsigned offset_of(cell at) { return at.column * pitch + at.column / turn * gap + at.row; }
    __forceinline__ T& at(cell own, cell step) { return (cells + offset_of(own))[offset_of(step)]; }
};

template <class T>
__forceinline__ void fill(tile<T>& to, const arguments& args, const array<T>& from, const point& corner) {
    constexpr int count = width * unroll / cross_width;
    pack<T, cross_width> values[count];
#pragma unroll
    for (int k = 0; k < count; ++k) {
        values[k] = load<packed>(from, straight_chunk<column_axis - 1, cross_width>(by_columns(k).in_array(args, corner)));
    }
#pragma unroll
    for (int k = 0; k < count; ++k) {
#pragma unroll
        for (int i = 0; i < cross_width; ++i) to.at(by_columns(0), down_columns(k * threads * cross_width + i)) = values[k].at[i];
    }
}

template <class T>
__forceinline__ void take(pack<T, width>& values, tile<T>& from, int k) {
#pragma unroll
    for (int i = 0; i < width; ++i) values.at[i] = from.at(by_rows(0), along_rows(k * threads * width + i));
}

$kernel_head
    point corner = unravel<0, row_axis + 2>(args.tiles, blockIdx.x, {});
    const index_t slower = corner.along[row_axis], faster = corner.along[row_axis + 1];
    corner.along[row_axis] = (args.walks_down ? faster : slower) * tile_rows;
    corner.along[row_axis + 1] = (args.walks_down ? slower : faster) * tile_columns;
    const auto chunk = [&](int k) { return straight_chunk<rank - 1, width>(by_rows(k).in_array(args, corner)); };

    inputs<width> in[unroll];
#pragma unroll
    for (int k = 0; k < unroll; ++k) in[k] = read(args, chunk(k));
    $fills
    __syncthreads();
#pragma unroll
    for (int k = 0; k < unroll; ++k) {
        $takes
        if (by_rows(k).is_inside(args, corner)) compute(args, chunk(k), in[k]);
    }
}
)"sv;

} // namespace kiln::detail::kernel_text
