#pragma once

#include <kiln/plan/value_set.hpp>

#include <optional>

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
        fold_then_map found{{}, value_set::beneath(code, code.outputs)};
        std::size_t folds = 0;
        for (const step& each : code.steps) {
            if (!each.fold) continue;
            ++folds;
            for (const value used : each.used()) found.inner.insert(used);
        }
        found.inner.add_sources(code, [](value) { return false; });
        for (std::size_t i = 0; i < code.steps.size(); ++i) {
            if (found.inner.steps[i] && code.steps[i].fold) return std::nullopt;
        }
        return folds <= program::max_reductions ? std::optional{found} : std::nullopt;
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
            if (each.fold)
                into.outputs.push_back({each.arguments[0], {}, each.fold, each.option, each.arguments[1]});
        }
    }
};

} // namespace kiln::detail
