#pragma once

#include <kiln/core/per_thread.hpp>
#include <kiln/exec/cuda/families/reduction/schedule.hpp>
#include <kiln/exec/cuda/kernel/vector_access.hpp>
#include <kiln/plan/fold_then_map.hpp>

namespace kiln::detail::families::reduction {

/// A few results whose elements alternate in memory, as a narrow matrix's columns do, would leave each vector
/// and most warps partly empty. One thread then takes them all, from a chunk of several vectors.
inline bool try_interleaving(const program& code, schedule& plan) {
    kernel_form& form = plan.form;
    const int last = code.extents.rank() - 1;
    const array_operand* main = code.largest_input();
    if (!main || last == 0 || code.kept_rank() != last || code.extents[last] < 256) return false;
    const std::int64_t results = code.extents[last - 1];
    const std::int64_t depth = vector_bytes / main->element_bytes();
    const auto is_packed = [&](const array_operand& input) {
        const axis_values& strides = input.place.strides;
        const auto is_aligned = [&](std::int64_t offset) {
            return offset * input.element_bytes() % vector_bytes == 0;
        };
        return !input.is_counter && strides[last - 1] == 1 && strides[last] == results &&
               is_aligned(input.place.offset) && std::all_of(&strides[0], &strides[last - 1], is_aligned);
    };
    const bool fits_registers =
        results * plan.state_bytes <= 128 && results * depth <= 2 * copies_allowed(code);
    if (results > 8 || results % depth == 0 || !fits_registers || !is_packed(*main)) return false;

    plan.breadth = static_cast<int>(results);
    form.width = static_cast<int>(results * depth);
    for (std::size_t i = 0; i < code.inputs.size(); ++i) {
        if (is_packed(code.inputs[i])) form.patterns[i] = access_pattern::packed;
    }
    return true;
}

/// Long rows that start anywhere can still be read as full vectors from their first aligned element on, if
/// that is the same one in all inputs.
inline void widen_by_skipping(const program& code, schedule& plan) {
    kernel_form& form = plan.form;
    const int last = code.extents.rank() - 1;
    const array_operand* main = code.largest_input();
    if (!main || code.kept_rank() != last || main->place.strides[last] != 1) return;
    const int width = std::min(static_cast<int>(vector_bytes / main->element_bytes()), copies_allowed(code));
    if (form.width >= width || code.extents[last] < 32 * width) return;

    auto patterns = form.patterns;
    for (std::size_t i = 0; i < code.inputs.size(); ++i) {
        const array_operand& input = code.inputs[i];
        const bool moves_with_main = input.element_bytes() <= main->element_bytes() &&
                                     input.place.strides.values == main->place.strides.values &&
                                     (input.place.offset - main->place.offset) % width == 0;
        if (input.place.strides[last] == 0)
            patterns[i] = access_pattern::repeated;
        else if (input.is_counter ? input.place.strides[last] == 1 : moves_with_main)
            patterns[i] = access_pattern::packed;
        else
            return;
    }
    form.patterns = patterns;
    form.width = width;
    plan.aligned_by = static_cast<int>(main - code.inputs.data());
}

/// How many threads of a block share a result, if there are enough results to give all threads work.
inline int busy_lanes(const schedule& plan, std::int64_t rounds, std::int64_t chunk_bytes,
                      bool fills_device) {
    const kernel_form& form = plan.form;
    if (plan.order.lanes_are_adjacent) {
        const int for_a_sector = power_of_two_below(32 / chunk_bytes, rounds);
        return std::max(power_of_two_below(rounds / (plan.is_plain ? 1 : 2), form.threads), for_a_sector);
    }
    // The others span 256 bytes, or a warp, of neighbouring results, and at least a cache line. Wider tiles
    // would be fewer, and the last block of each would have more partial results to combine.
    const int across =
        std::max(power_of_two_below(256 / chunk_bytes, 32), power_of_two_below(128 / chunk_bytes, 128));
    return power_of_two_below(rounds / (fills_device ? 8 : 2), form.threads / across);
}

/// How many blocks share each tile of results.
inline std::int64_t choose_splits(const program& code, const schedule& plan, std::int64_t rounds_per_lane,
                                  const schedule_limits& limits) {
    // Tiles that nearly fill one wave of blocks get just that, which leaves the fewest partial results.
    // Others need so many waves that the last, partly filled one hardly counts.
    const std::int64_t wave = limits.multiprocessors * plan.form.resident_blocks;
    const std::int64_t to_fill_device = (wave % plan.tiles <= wave / 16 ? wave : 8 * wave) / plan.tiles;
    // The partial results should take less than 1% of the memory that they stand for.
    const std::int64_t affordable = code.reduced_size() * main_element(code) / (100 * plan.state_bytes);
    const std::int64_t for_speed =
        std::min({to_fill_device, rounds_per_lane / (plan.is_plain ? 1 : 2), affordable});
    const std::int64_t for_accuracy = ceil_div(rounds_per_lane, limits.max_serial_rounds);
    const std::int64_t most = std::numeric_limits<std::int32_t>::max() / plan.tiles;
    return std::max<std::int64_t>(std::min(std::max(for_speed, for_accuracy), most), 1);
}

inline void choose_chunks(const program& code, schedule& plan) {
    kernel_form& form = plan.form;
    const int copies = copies_allowed(code);
    const int kept_rank = code.kept_rank();
    if (try_interleaving(code, plan)) {
        plan.order.lanes_are_adjacent = true;
    } else if (plan.order.lanes_are_adjacent) {
        vector_access{code, kept_rank, code.extents.rank() - 1}.choose(form, copies, false);
        widen_by_skipping(code, plan);
    } else {
        const int states_allowed = power_of_two_below(64 / plan.state_bytes, copies);
        vector_access{code, kept_rank - 1, kept_rank - 1}.choose(form, states_allowed, true);
        plan.breadth = form.width;
    }
    for (std::size_t i = 0; i < std::min<std::size_t>(code.inputs.size(), 16); ++i)
        plan.constant_inputs |= code.varies_along(code.inputs[i], axis_role::reduced) ? 0U : 1U << i;
    form.unroll =
        power_of_two_below(64 / (form.width * main_element(code)), std::clamp(copies / form.width, 1, 16));
    // A round of many inputs would spill registers.
    std::int64_t chunk_bytes = 0;
    for (const array_operand& input : code.inputs)
        chunk_bytes += !input.is_counter && code.varies_along(input, axis_role::reduced)
                           ? form.width * input.element_bytes()
                           : 0;
    while (form.unroll > 1 && form.unroll * chunk_bytes * form.resident_blocks >= 1024) form.unroll /= 2;
}

/// Blocks that share results wait for each other, which takes longer than all of a short reduction's reads.
/// Tiles as narrow as a sector fill the device without that.
inline void narrow_tiles(const program& code, schedule& plan, const schedule_limits& limits) {
    constexpr std::int64_t most_rounds = 8;
    const kernel_form& form = plan.form;
    const std::int64_t slots = code.kept_size() / plan.breadth;
    const std::int64_t rounds = ceil_div(code.reduced_size(), form.unroll);
    const int narrowest = power_of_two_above(ceil_div(32, form.width * main_element(code)), form.threads);
    int across = form.threads / plan.lanes;
    while (across > narrowest && form.threads / across < rounds &&
           ceil_div(slots, across) < limits.multiprocessors)
        across /= 2;
    if (ceil_div(rounds, form.threads / across) > std::min(most_rounds, limits.max_serial_rounds)) return;
    plan.lanes = form.threads / across;
    plan.tiles = ceil_div(slots, across);
    plan.splits = 1;
}

/// Only an input with no gaps.
inline void choose_prefetch(const program& code, schedule& plan) {
    const array_operand& main = *code.largest_input();
    const auto [lowest, highest] = reach_of(code.extents, main.place.strides);
    if (lowest != 0 || (highest + 1) * main.element_bytes() != code.footprint(main)) return;
    plan.prefetched = static_cast<int>(&main - code.inputs.data());
    plan.prefetched_bytes = code.footprint(main);
}

/// With an epilogue, each result of a chunk is finished by a lane of its own.
inline schedule choose_for_reduction(const program& code, const schedule_limits& limits, bool has_epilogue) {
    schedule plan{code};
    plan.state_bytes = bytes_of_states(code);
    plan.order = {reduces_along_memory(code), positions_ascend(code, axis_role::reduced)};
    plan.is_plain = code.points() <= limits.small_points;
    kernel_form& form = plan.form;
    form.resident_blocks = code.inputs.size() > 8 || plan.state_bytes > 32 ? 2 : 4;
    // A round of doubles that is combined at once would spill registers.
    if (main_element(code) > 4 && combines_lifted(code))
        form.resident_blocks = std::min(form.resident_blocks, 3);
    if (plan.is_plain)
        form.unroll = std::min(copies_allowed(code), instructions_in(code) > 16 ? 2 : 4);
    else
        choose_chunks(code, plan);

    const std::int64_t chunk_bytes = form.width * main_element(code);
    const std::int64_t slots = code.kept_size() / plan.breadth;
    const std::int64_t rounds = ceil_div(code.reduced_size(), form.width / plan.breadth * form.unroll);
    plan.lanes = std::max(busy_lanes(plan, rounds, chunk_bytes, slots >= limits.multiprocessors * 1024),
                          form.threads / power_of_two_above(slots, form.threads));
    if (has_epilogue) plan.lanes = std::max(plan.lanes, power_of_two_above(plan.breadth, form.threads));
    plan.tiles = ceil_div(slots, form.threads / plan.lanes);
    plan.splits = choose_splits(code, plan, ceil_div(rounds, plan.lanes), limits);
    plan.is_short = !plan.is_plain && code.kept_size() > 1 && !combines_lifted(code) &&
                    code.largest_input() && code.points() * main_element(code) <= 2 * limits.cached_bytes;
    if ((plan.is_short || plan.is_plain) && !plan.order.lanes_are_adjacent) narrow_tiles(code, plan, limits);
    if (plan.is_short) choose_prefetch(code, plan);
    plan.threads_per_result = plan.splits * plan.lanes;
    plan.blocks = plan.tiles * plan.splits;
    return plan;
}

/// From a schedule for some inputs alone, to one for all. `chosen` has a bit for each of those.
inline schedule with_inputs_renumbered(const schedule& inner, std::uint64_t chosen) {
    schedule plan = inner;
    plan.form.patterns = {};
    plan.constant_inputs = 0;
    for (int old = 0; chosen != 0; chosen &= chosen - 1, ++old) {
        const int input = std::countr_zero(chosen);
        plan.form.patterns[static_cast<std::size_t>(input)] =
            inner.form.patterns[static_cast<std::size_t>(old)];
        plan.constant_inputs |= (inner.constant_inputs >> old & 1U) << input;
        if (inner.aligned_by == old) plan.aligned_by = input;
        if (inner.prefetched == old) plan.prefetched = input;
    }
    return plan;
}

inline std::optional<schedule> schedule::choose(const program& code, const schedule_limits& limits) {
    if (code.is_reduction() == code.has_rows()) return std::nullopt;
    if (code.is_reduction()) return choose_for_reduction(code, limits, false);
    // Kept, so that a loop over growing slices allocates nothing.
    struct scratch : program {};
    program& folds = per_thread<scratch>::get();
    const fold_then_map parts = fold_then_map::in(code).value();
    parts.as_reduction(code, folds);
    return with_inputs_renumbered(choose_for_reduction(folds, limits, true), parts.inner.inputs);
}

} // namespace kiln::detail::families::reduction
