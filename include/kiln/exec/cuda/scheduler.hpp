#pragma once

#include <kiln/exec/cuda/families/contraction/family.hpp>
#include <kiln/exec/cuda/families/elementwise/family.hpp>
#include <kiln/exec/cuda/families/reduction/family.hpp>
#include <kiln/exec/cuda/families/rows/family.hpp>
#include <kiln/exec/cuda/families/stencil/family.hpp>
#include <kiln/exec/cuda/families/tiles/family.hpp>

#include <variant>

namespace kiln::detail {

/// The families, in the order in which they are asked. Together they take every program. A stencil is found
/// earlier, by its family's `choose`.
using any_schedule = std::variant<   //
    families::contraction::schedule, //
    families::rows::schedule,        //
    families::reduction::schedule,   //
    families::tiles::schedule,       //
    families::elementwise::schedule>;

inline const schedule& common_part(const any_schedule& plan) {
    return std::visit([](const schedule& base) -> const schedule& { return base; }, plan);
}

inline bool needs_wide_indices(const program& code, const schedule& plan, const schedule_limits& limits) {
    const std::int64_t sweep = plan.threads_per_result * plan.form.width * plan.form.unroll;
    std::int64_t largest =
        std::max({code.kept_size(), code.reduced_size() + sweep, code.row_length() + sweep, plan.blocks});
    program::for_each_array(code, [&](const array_operand& array) {
        const auto [lowest, highest] = reach_of(code.extents, array.place.strides);
        largest = std::max(largest, highest - lowest);
    });
    return largest > limits.max_narrow_index;
}

/// Picks how a collapsed program's points are spread over threads. Every schedule aims at 32 to 64 bytes of
/// reads under way in each thread, with a warp's threads side by side in memory.
template <std::size_t First = 0>
any_schedule choose_schedule(const program& code, const schedule_limits& limits) {
    auto plan = std::variant_alternative_t<First, any_schedule>::choose(code, limits);
    if constexpr (First + 1 < std::variant_size_v<any_schedule>) {
        if (!plan) return choose_schedule<First + 1>(code, limits);
    }
    plan.value().form.has_wide_indices |= needs_wide_indices(code, plan.value(), limits);
    return *plan;
}

} // namespace kiln::detail
