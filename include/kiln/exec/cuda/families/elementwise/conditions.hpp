#pragma once

#include <kiln/exec/cuda/families/elementwise/lockstep.hpp>
#include <kiln/exec/cuda/families/elementwise/schedule.hpp>
#include <kiln/exec/cuda/kernel/vector_access.hpp>

namespace kiln::detail::families::elementwise {

/// Whether a thread would compute for long on a single vector, with no other read under way meanwhile. Only
/// programs with few values count, since the remedy is to give each thread a second chunk.
inline bool starves_memory(const program& code, const kernel_form& form) {
    const auto is_streamed = [&](const array_operand& input) {
        return code.footprint(input) >= code.kept_size();
    };
    return (code.weight() * form.width >= 64 || instructions_in(code) >= 30) && code.steps.size() <= 24 &&
           code.inputs.size() <= 3 &&
           std::count_if(code.inputs.begin(), code.inputs.end(), is_streamed) == 1 &&
           copies_allowed(code) > 2 && std::ranges::count(form.patterns, access_pattern::shifted) == 0;
}

inline void tune(const program& code, kernel_form& form, const schedule_limits& limits) {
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
        const bool is_lean =
            std::ranges::none_of(code.steps, [](const step& each) { return bytes_of(each.type()) > 4; }) &&
            (form.width <= 4 || code.inputs.size() < 3);
        form.resident_blocks = limits.resident(is_lean ? 6 : 4, form.threads);
    }
    form.spares_cache = !code.reached.empty();
}

inline std::optional<schedule> schedule::choose(const program& code, const schedule_limits& limits) {
    if (code.has_rows() || code.is_reduction()) return std::nullopt;
    schedule plan{code};
    if (!is_small_map(code, limits)) tune(code, plan.form, limits);
    plan.blocks = ceil_div(code.kept_size(), plan.form.tile_size());
    return plan;
}

} // namespace kiln::detail::families::elementwise
