#pragma once

#include <kiln/plan/value_set.hpp>

#include <optional>
#include <utility>

namespace kiln::detail {

/// The structure of `f(sum(g(x), axis))`: no fold needs another, and the outputs have one element for each
/// row. A kernel can then stream the rows, as it would for plain reductions, and compute the rest once for
/// each.
struct fold_then_map {
    /// What the folds are computed from.
    value_set inner;
    /// What the outputs are computed from, down to the folds.
    value_set outer;

    /// The caller must know that the outputs do not span the rows.
    static std::optional<fold_then_map> in(const program& code) {
        if (!code.has_rows() || code.is_reduction() || code.has_compound()) return std::nullopt;
        const auto folds = std::ranges::count(code.steps, nullptr, &step::function);
        const std::optional<value_set> beneath = value_set::beneath_folds(code);
        if (!beneath || std::cmp_greater(folds, program::max_reductions)) return std::nullopt;
        return fold_then_map{*beneath, value_set::beneath(code, code.outputs)};
    }

    /// Makes `into` the reduction that the folds amount to, with the inner inputs in their order. It serves
    /// to choose a schedule, and cannot run: it has no targets, and its values keep their old numbers.
    void as_reduction(const program& code, program& into) const {
        into.restart(code.extents, {});
        std::ranges::replace_copy(code.roles.values, into.roles.values.begin(), axis_role::in_row,
                                  axis_role::reduced);
        inner.for_each(code, [&](value each) {
            if (each.from == value::list::inputs) into.inputs.push_back(code.inputs[each.index]);
            if (each.from == value::list::steps) into.steps.push_back(code.steps[each.index]);
        });
        for (const step& each : code.steps) {
            if (each.fold) into.outputs.push_back(reduced_output(each, {}));
        }
    }
};

} // namespace kiln::detail
