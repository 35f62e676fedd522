#pragma once

#include <kiln/exec/cuda/kernel/fold_levels.hpp>
#include <kiln/exec/cuda/kernel/limits.hpp>
#include <kiln/plan/executor.hpp>
#include <kiln/plan/fold_then_map.hpp>
#include <kiln/plan/splitter.hpp>

// When a kernel should compute reductions itself, as folds, instead of reading them from earlier kernels. It
// then holds each row in its threads' registers, which is what bounds a row's length.

namespace kiln::detail::families::rows {

struct row_limits {
    /// In one block, for one input of 4 bytes or less. Wider or more inputs shorten it in proportion.
    static constexpr std::int64_t longest = 32768;
    /// For rows that run across memory, of which a block must take 16 side by side.
    static constexpr std::int64_t longest_across = 2048;
    /// Below this, writing a result for each row to memory would be a noticeable share of the traffic.
    static constexpr std::int64_t short_row = 128;
    /// Across memory each length has a kernel of its own, which only very short rows or very many repay.
    static constexpr std::int64_t short_across = 16;
    static constexpr std::int64_t many_across = 1 << 17;
    /// The most rows that one thread reduces one after another.
    static constexpr std::int64_t most_nested = 512;
    /// The points of a program whose rows are streamed.
    static constexpr std::int64_t most_streamed = 1 << 25;
    static constexpr std::size_t most_inputs = 16;
    static constexpr std::size_t most_state_bytes = 40;
};

/// Whether the main input's neighbours in memory lie in the same row.
inline bool rows_run_along_memory(const program& code) {
    const array_operand* input = code.largest_input();
    const int axis = input ? code.fastest_axis(*input) : -1;
    return axis < 0 || code.roles[axis] == axis_role::in_row;
}

/// The register bytes that each point of a row takes. Inputs that all rows share are read when needed.
inline std::int64_t bytes_held_for_each_point(const program& code) {
    std::int64_t bytes = 0;
    for (const array_operand& input : code.inputs) {
        const bool is_shared = code.kept_size() > 1 && !code.varies_along(input, axis_role::kept);
        if (!input.is_counter && !is_shared && code.varies_along(input, axis_role::in_row))
            bytes += input.element_bytes();
    }
    return std::max<std::int64_t>(bytes, 4);
}

/// For folds that the reduction family could compute too.
inline bool holds_rather_than_streams(const program& code, bool has_epilogue) {
    if (has_epilogue && code.points() <= row_limits::longest) return true;
    // With nothing after the fold, this family is only quicker than a reduction on many short rows.
    if (!has_epilogue && code.points() <= schedule_limits{}.small_points) return false;
    const bool fills_device = rows_run_along_memory(code) || code.kept_size() >= row_limits::many_across;
    return code.row_length() <= (fills_device ? row_limits::short_row : row_limits::short_across);
}

inline bool is_worth_fusing(const program& code, bool spans_rows, std::int64_t longest_row) {
    if (!fits_one_kernel(code) || code.inputs.size() > row_limits::most_inputs || code.has_loop())
        return false;
    const std::int64_t length = code.row_length();
    const bool is_along = rows_run_along_memory(code);
    const std::int64_t blocks = ceil_div(length * bytes_held_for_each_point(code),
                                         4 * (is_along ? row_limits::longest : row_limits::longest_across));
    if (blocks > (is_along ? longest_row / row_limits::longest : 1)) return false;
    // A few rows keep a few multiprocessors busy, which only a short formula can afford.
    if (blocks > 1 && blocks * code.kept_size() < 64 && code.weight() > 16) return false;

    const fold_levels folds{code};
    if (folds.state_bytes > (is_along ? 4 : 1) * row_limits::most_state_bytes) return false;

    if (code.is_reduction()) {
        const std::int64_t rows = code.reduced_size();
        return length <= row_limits::short_row &&
               rows <= (code.kept_size() >= 1024 ? row_limits::most_nested : 32);
    }
    const bool is_small = code.kept_size() * length <= row_limits::longest;
    if (spans_rows && !is_small) {
        // A large input that lies the other way would be read an element at a time.
        const auto disagrees = [&](const array_operand& input) {
            return code.footprint(input) >= code.kept_size() * length &&
                   (code.roles[code.fastest_axis(input)] == axis_role::in_row) != is_along;
        };
        if (std::any_of(code.inputs.begin(), code.inputs.end(), disagrees)) return false;
    }
    // What remains saves a pass over the input, a launch that is most of the time, or a temporary of some
    // size.
    return spans_rows || folds.has_dependent_folds || holds_rather_than_streams(code, folds.has_epilogue);
}

/// Whether the reduction family should take these folds, and the steps on top of them. That saves a launch,
/// which a large program would not notice. A lone total stays a plain reduction, which a stencil can compute.
inline bool is_worth_streaming(const program& code) {
    if (code.kept_size() == 1 || code.points() > row_limits::most_streamed || !fits_one_kernel(code) ||
        code.inputs.size() > row_limits::most_inputs)
        return false;
    if (!fold_then_map::in(code)) return false;
    const fold_levels folds{code};
    return folds.state_bytes <= row_limits::most_state_bytes &&
           !holds_rather_than_streams(code, folds.has_epilogue);
}

inline bool may_need_cluster(const program& code) {
    return code.row_length() * bytes_held_for_each_point(code) > 32 << 10;
}

inline int most_blocks_per_row(const schedule_limits& limits) {
    return power_of_two_below(limits.multiprocessors, limits.largest_cluster);
}

inline fold_policy policy_for(const schedule_limits& limits) {
    return {most_blocks_per_row(limits) * row_limits::longest,
            row_limits::longest,
            row_limits::longest_across,
            limits.small_points,
            is_worth_fusing,
            is_worth_streaming};
}

} // namespace kiln::detail::families::rows
