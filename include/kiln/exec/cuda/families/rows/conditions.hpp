#pragma once

#include <kiln/exec/cuda/families/rows/schedule.hpp>
#include <kiln/exec/cuda/kernel/vector_access.hpp>

namespace kiln::detail::families::rows {

inline std::int64_t most_chunks_held(const program& code, const kernel_form& form) {
    return std::max<std::int64_t>(128 / bytes_held_for_each_point(code) / form.width, 1);
}

inline int choose_lanes(const program& code, const schedule& plan) {
    const kernel_form& form = plan.form;
    const std::int64_t chunks = code.row_length() / form.width;
    const std::int64_t chunk_bytes = form.width * main_element(code);
    const std::int64_t most_held = most_chunks_held(code, form);
    // Nested rows stay in one thread where they can: their reads are shared, and combining lanes would be
    // most of the work.
    if (code.is_reduction())
        return power_of_two_above(ceil_div(chunks, most_held), plan.order.lanes_are_adjacent ? 32 : 1);

    // Across memory, fewer lanes leave a block room for more rows side by side.
    if (!plan.order.lanes_are_adjacent) return power_of_two_above(ceil_div(chunks, most_held), 64);

    const std::int64_t held =
        std::clamp<std::int64_t>(std::min<std::int64_t>(64 / chunk_bytes, 16), 1, most_held);
    const int lanes = power_of_two_above(ceil_div(chunks, held), 1024);
    const bool spans_sectors = chunks * chunk_bytes > 32;
    return spans_sectors ? std::max(lanes, power_of_two_below(32 / chunk_bytes, chunks / 4 + 1)) : lanes;
}

/// A row that would take all of a multiprocessor's registers, or more, goes to a cluster of small blocks. A
/// multiprocessor can then load one row while it computes on another.
inline bool try_cluster(const program& code, schedule& plan, int most_blocks) {
    const kernel_form& form = plan.form;
    const std::int64_t lanes = ceil_div(code.row_length() / form.width, most_chunks_held(code, form));
    if (most_blocks == 1 || !plan.order.lanes_are_adjacent || lanes <= 512) return false;
    plan.lanes = power_of_two_above(lanes, 1024 * most_blocks);
    plan.blocks_per_row = std::min(plan.lanes / 256, most_blocks);
    return true;
}

inline read_time choose_read_time(const program& code, const array_operand& input, bool is_plain) {
    if (!code.varies_along(input, axis_role::in_row)) return read_time::once_for_row;
    // No other row has brought it into the cache.
    if (is_plain && code.kept_size() == 1 && !input.is_counter) return read_time::first;
    const bool is_streamed = !input.is_counter && code.varies_along(input, axis_role::kept) &&
                             !code.varies_along(input, axis_role::reduced);
    return is_streamed ? read_time::first : read_time::when_needed;
}

/// Two kernels serve all lengths that one block holds quickly.
inline bool try_plain(const program& code, schedule& plan, const schedule_limits& limits) {
    const bool writes_rows = code.varies_along(code.outputs[0].target, axis_role::in_row);
    if (code.is_reduction() || code.points() > limits.small_points / (writes_rows ? 2 : 1)) return false;
    // Across memory, a block takes at least 4 rows side by side.
    const int least_rows = plan.order.lanes_are_adjacent ? 1 : 4;
    const int held = power_of_two_below(most_chunks_held(code, plan.form), 8);
    for (const int threads : {256, 1024}) {
        if (code.row_length() > threads / least_rows * held) continue;
        plan.form.threads = threads;
        plan.form.resident_blocks = 1024 / threads;
        plan.held = held;
        plan.lanes = power_of_two_above(ceil_div(code.row_length(), held), threads);
        return true;
    }
    return false;
}

inline void tune(const program& code, schedule& plan, const schedule_limits& limits) {
    kernel_form& form = plan.form;
    const int last = code.extents.rank() - 1;
    const bool is_along = plan.order.lanes_are_adjacent;
    if (is_along)
        vector_access{code, last + 1 - code.rank_of(axis_role::in_row), last}.choose(form, 16, true);
    if (!try_cluster(code, plan, most_blocks_per_row(limits))) plan.lanes = choose_lanes(code, plan);
    form.threads = std::clamp(plan.lanes / plan.blocks_per_row * (is_along ? 1 : 32), 256, 1024);
    form.resident_blocks = std::max((code.is_reduction() ? 512 : 1024) / form.threads, 1);

    // Buckets of 1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 20, ... keep both the kernels and the idle slots few.
    const std::int64_t needed = ceil_div(code.row_length() / form.width, plan.lanes);
    const int step = std::max(power_of_two_above(needed, needed) / (needed <= 8 ? 4 : 8), 1);
    plan.held = static_cast<int>(ceil_div(needed, step)) * step;
    const int points = plan.held * form.width;
    plan.surely_held = code.row_length() == points * plan.lanes ? plan.held : plan.held - step;

    // Lanes in different warps meet in shared memory, which serves one row at a time.
    const bool shares_memory = plan.lanes > (is_along ? 32 : 1);
    if (!code.is_reduction() && !shares_memory) {
        form.unroll = power_of_two_below(64 / (points * main_element(code)),
                                         std::clamp(std::min(copies_allowed(code), 32) / points, 1, 4));
    }
}

inline std::optional<schedule> schedule::choose(const program& code, const schedule_limits& limits) {
    if (!code.has_rows() || (!code.spans_rows() && is_worth_streaming(code))) return std::nullopt;
    schedule plan{code};
    plan.order = {rows_run_along_memory(code), positions_ascend(code, axis_role::in_row)};
    plan.is_plain = try_plain(code, plan, limits);
    if (!plan.is_plain) tune(code, plan, limits);
    const kernel_form& form = plan.form;
    const int rows_at_once = form.threads * plan.blocks_per_row / plan.lanes * form.unroll;
    plan.blocks = plan.blocks_per_row * ceil_div(code.kept_size(), rows_at_once);
    std::transform(code.inputs.begin(), code.inputs.end(), plan.read_times.begin(),
                   [&](auto& input) { return choose_read_time(code, input, plan.is_plain); });
    return plan;
}

} // namespace kiln::detail::families::rows
