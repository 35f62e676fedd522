#pragma once

#include <kiln/exec/cuda/families/elementwise/lockstep.hpp>
#include <kiln/exec/cuda/families/elementwise/schedule.hpp>
#include <kiln/exec/cuda/kernel/vector_access.hpp>

namespace kiln::detail::families::elementwise {

inline bool is_streamed(const program& code, const array_operand& input) {
    return code.footprint(input) >= code.kept_size();
}

inline std::int64_t count_streamed(const program& code) {
    return std::ranges::count_if(code.inputs,
                                 [&](const array_operand& each) { return is_streamed(code, each); });
}

inline bool has_wide_steps(const program& code) {
    return std::ranges::any_of(code.steps, [](const step& each) { return bytes_of(each.type()) > 4; });
}

/// Whether a thread would compute for long on a single vector, with no other read under way meanwhile. Only
/// programs with few values count, since the remedy is to give each thread a second chunk.
inline bool starves_memory(const program& code, const kernel_form& form) {
    return (code.weight() * form.width >= 64 || instructions_in(code) >= 30) && code.steps.size() <= 24 &&
           code.inputs.size() <= 3 && count_streamed(code) == 1 && copies_allowed(code) > 2 &&
           std::ranges::count(form.patterns, access_pattern::shifted) == 0;
}

inline std::int64_t bytes_moved(const program& code) {
    std::int64_t total = 0;
    program::for_each_array(code, [&](const array_operand& array) { total += code.footprint(array); });
    return total;
}

/// Whether a large program's instructions take about as long as its bytes on this device. Any instruction for
/// an address then costs time, as does any wait that no other warp fills.
inline bool is_balanced(const program& code, const kernel_form& form, const schedule_limits& limits) {
    const std::int64_t bytes = bytes_moved(code);
    if (bytes < 8 * limits.cached_bytes || code.inputs.size() > 3 || count_streamed(code) == 0 ||
        code.has_loop() || !code.reached.empty() || has_wide_steps(code) ||
        std::ranges::count(form.patterns, access_pattern::shifted) > 0)
        return false;
    const std::int64_t for_chunk =
        20 + 6 * code.extents.rank() * (std::ssize(code.inputs) + std::ssize(code.outputs));
    const std::int64_t for_point = instructions_in(code) + for_chunk / form.width;
    const double share = static_cast<double>(for_point) * static_cast<double>(code.kept_size()) /
                         static_cast<double>(bytes) / limits.instructions_per_byte;
    return share > 0.9 && share < 1.5;
}

inline void schedule::save_instructions(const program& code, const schedule_limits& limits) {
    const array_operand& largest = *code.largest_input();
    const auto index = static_cast<std::size_t>(&largest - code.inputs.data());
    if (!starves_memory(code, form)) {
        form.unroll = power_of_two_below(
            std::min<std::int64_t>(copies_allowed(code) / form.width, 6 / count_streamed(code)), 4);
        // Later blocks read the rest of a strided input's sectors.
        form.spares_cache = form.patterns[index] == access_pattern::strided;
    } else if (form.patterns[index] == access_pattern::packed) {
        prefetched_ = static_cast<int>(index);
        // What is fetched three times as far ahead leaves the cache before it is read.
        lead_ =
            3 * limits.cached_bytes / 2 / (bytes_moved(code) / size_) / form.tile_size() * form.tile_size();
    }
}

inline void schedule::tune(const program& code, const schedule_limits& limits) {
    const int copies = may_run_in_lockstep(code) ? most_points_in_lockstep : copies_allowed(code);
    vector_access{code, 0, code.extents.rank() - 1}.with_shifts().choose(form, copies, false);
    const std::int64_t chunk_bytes = form.width * widest_element(code, true);
    if (chunk_bytes < vector_bytes) {
        form.unroll =
            power_of_two_below(2 * vector_bytes / chunk_bytes, std::clamp(copies / form.width, 1, 8));
        form.resident_blocks = code.inputs.size() > 8 ? 2 : 4;
    } else if (starves_memory(code, form)) {
        form.unroll = 2;
        // Six blocks leave a thread 40 registers.
        const bool is_lean = !has_wide_steps(code) && (form.width <= 4 || code.inputs.size() < 3);
        form.resident_blocks = limits.resident(is_lean ? 6 : 4, form.threads);
    }
    form.spares_cache = !code.reached.empty();
    if (chunk_bytes >= vector_bytes && is_balanced(code, form, limits)) save_instructions(code, limits);
}

inline std::optional<schedule> schedule::choose(const program& code, const schedule_limits& limits) {
    if (code.has_rows() || code.is_reduction()) return std::nullopt;
    schedule plan{code};
    if (!is_small_map(code, limits)) plan.tune(code, limits);
    plan.tiles_ = plan.size_ / plan.form.tile_size();
    plan.blocks = plan.tiles_ + ceil_div(plan.size_ % plan.form.tile_size(), plan.form.threads);
    return plan;
}

} // namespace kiln::detail::families::elementwise
