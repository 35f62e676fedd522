#pragma once

#include <kiln/plan/row_fusion.hpp>

#include <bit>

namespace kiln::detail {

inline int power_of_two_above(std::int64_t count, std::int64_t most) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::clamp<std::int64_t>(count, 1, most))));
}

inline int power_of_two_below(std::int64_t count, std::int64_t most) {
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp<std::int64_t>(count, 1, most))));
}

/// What schedules are fitted to. Tests shrink these, so that small inputs reach every path.
struct schedule_limits {
    /// The default suits explain() on a machine with no GPU.
    std::int64_t multiprocessors = 132;
    /// The most rounds that a thread adds up one after another, which bounds the rounding error.
    std::int64_t max_serial_rounds = 512;
    /// Sizes and offsets up to here use 32-bit indices. The gap to 2^31 lets a loop step past its end.
    std::int64_t max_narrow_index = (std::int64_t{1} << 31) - (std::int64_t{1} << 24);
    /// A transposed input is tiled when this many bytes of it are read before its next element is.
    std::int64_t cached_bytes = 8 << 20;

    /// The most chunks that a thread of an algorithm holds, which decides the size of a tile.
    std::int64_t most_held = 32;
    /// Up to here a selection makes room for all of its input, and beyond it samples the condition first.
    std::int64_t unsampled_bytes = 16 << 20;

    /// The most blocks that run together and can write one another's shared memory.
    std::int64_t largest_cluster = 8;

    static schedule_limits for_device(const device_attributes& gpu) {
        return {.multiprocessors = gpu.multiprocessors, .largest_cluster = gpu.compute_major >= 9 ? 8 : 1};
    }

    int blocks_per_row() const { return power_of_two_below(multiprocessors, largest_cluster); }
};

enum class kernel_family : std::uint8_t {
    elementwise,
    /// Elementwise, with transposed inputs passed through shared memory.
    tiles,
    reduction,
    /// A program with folds.
    rows,
    /// An algorithm's kernel, into which the program is fused.
    recipe
};

/// How a thread reaches an array's elements in a chunk of consecutive points.
enum class access_pattern : std::uint8_t {
    /// One address for each point. Always right.
    strided,
    /// One aligned vector.
    packed,
    /// One element for all points.
    repeated,
    /// Through a tile.
    staged,
    /// A packed counter whose chunks start at multiples of their length.
    aligned
};

/// When a kernel with rows reads an input. A reduction tells only the last from the others.
enum class read_time : std::uint8_t {
    /// Before all else, so that many reads are under way at once.
    first,
    /// At its first use, because it is likely to be in the cache.
    when_needed,
    /// At its first use, and one element serves the whole row.
    once_for_row
};

/// All that decides a kernel's source beside the program's steps and types. It has no padding, and is
/// compared as bytes.
struct kernel_form {
    static constexpr std::size_t max_arrays = 57;

    int threads = 256;
    /// Blocks that must fit a multiprocessor at once, which decides how many registers the compiler may use.
    /// 0 leaves that to it.
    int resident_blocks = 0;
    /// Consecutive points in a chunk.
    int width = 1;
    /// Chunks, or rows, that a thread reads before it uses the first.
    int unroll = 1;
    /// Reductions: the neighbouring results that a chunk covers.
    int breadth = 1;
    /// Reductions: the input at whose first aligned element each result's chunks start; -1 to start at once.
    int aligned_by = -1;
    /// Rows: the blocks and the threads that share a row, the chunks that each thread holds, and how many of
    /// those lie inside the row whatever its length.
    int blocks_per_row = 1;
    int lanes = 1;
    int held = 1;
    int surely_held = 0;
    /// Tiles: the first axes of the rows and of the columns, a tile's height, and the staged inputs' vector
    /// length.
    int row_axis = 0;
    int column_axis = 0;
    int tile_rows = 1;
    int cross_width = 1;

    kernel_family family = kernel_family::elementwise;
    /// No chunk crosses the end of its axis.
    bool chunks_stay_in_rows = true;
    bool has_wide_indices = false;
    /// Neighbouring threads work on the same result, rather than on neighbouring results.
    bool lanes_are_adjacent = true;
    /// Within a round, a thread meets the points of a result in the order of their positions.
    bool positions_ascend = false;
    /// Vectors leave the cache first, so that it keeps what the steps read at computed places.
    bool spares_cache = false;
    /// Reductions: several blocks share a result.
    bool is_split = false;

    /// Inputs, then outputs.
    std::array<access_pattern, max_arrays> patterns{};
    std::array<read_time, row_limits::most_inputs> read_times{};

    int tile_columns() const { return threads * width * unroll / tile_rows; }
};

struct schedule {
    kernel_form form;
    std::int64_t blocks = 0;

    /// Axis i of the kernel is this axis of the program.
    per_axis<int> axis_order{{0, 1, 2, 3, 4, 5, 6, 7}};

    // Tiles only: the size of the matrix that they cover.
    std::int64_t rows = 1;
    std::int64_t columns = 1;
    /// Consecutive blocks take tiles below one another, rather than side by side.
    bool walks_down = false;

    // Reductions only. A block makes a tile of results with `lanes` threads for each chunk of them, and
    // `splits` blocks share a tile.
    int lanes = 1;
    std::int64_t tiles = 0;
    std::int64_t splits = 1;
    /// It starts at the end of its arrays.
    bool runs_backwards = false;
};

/// The extents of the grid of tiles. Those beyond the matrix's two are 1.
inline std::int64_t tiles_along(const program& code, const schedule& plan, int axis) {
    if (axis < plan.form.row_axis) return code.extents[plan.axis_order[axis]];
    if (axis > plan.form.row_axis + 1) return 1;
    return (axis == plan.form.row_axis) == plan.walks_down ? ceil_div(plan.columns, plan.form.tile_columns())
                                                           : ceil_div(plan.rows, plan.form.tile_rows);
}

/// At least the size of the device's state for all outputs, whose members need no more than 8-byte alignment.
inline std::size_t state_bytes(const program& code) {
    if (code.outputs.size() == 1) return code.outputs[0].fold->state_bytes;
    std::size_t bytes = 0;
    for (const output& each : code.outputs) bytes += (each.fold->state_bytes + 7) / 8 * 8;
    return bytes;
}

} // namespace kiln::detail
