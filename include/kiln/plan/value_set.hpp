#pragma once

#include <kiln/plan/program.hpp>

#include <bitset>
#include <optional>

namespace kiln::detail {

/// A program's innermost reductions, as the folds that they are or that its reduced outputs amount to.
inline void for_each_inner_fold(const program& code, auto visit) {
    if (code.has_rows()) {
        for (const step& each : code.steps) {
            if (each.fold) visit(each);
        }
    } else {
        for (const output& each : code.outputs)
            visit(step{nullptr, {each.source, each.position}, each.fold, each.option});
    }
}

/// Some of the inputs and steps of a program that fits one kernel.
class value_set {
public:
    /// What these outputs are computed from, down to the folds.
    static value_set beneath(const program& code, std::span<const output> outputs) {
        value_set needed;
        for (const output& each : outputs) {
            needed.insert(each.source);
            if (each.takes_position()) needed.insert(each.position);
        }
        needed.add_sources(code, [&](value each) { return code.steps[each.index].fold != nullptr; });
        return needed;
    }

    /// The operands of the innermost reductions, and all that those are computed from. Nothing if one fold
    /// needs another.
    static std::optional<value_set> beneath_folds(const program& code) {
        value_set inner;
        for_each_inner_fold(code, [&](const step& each) {
            for (const value used : each.used()) inner.insert(used);
        });
        inner.add_sources(code, [](value) { return false; });
        for (std::size_t i = 0; i < code.steps.size(); ++i) {
            if (inner.steps[i] && code.steps[i].fold) return std::nullopt;
        }
        return inner;
    }

    bool contains(value one) const {
        return one.from == value::list::inputs ? (inputs >> one.index & 1U) != 0
                                               : one.from == value::list::steps && steps[one.index];
    }

    void insert(value one) {
        if (one.from == value::list::inputs) inputs |= std::uint64_t{1} << one.index;
        if (one.from == value::list::steps) steps.set(one.index);
    }

    /// Adds what its steps are computed from, but nothing beneath a step that `is_given`.
    void add_sources(const program& code, auto is_given) {
        for (auto i = static_cast<std::uint32_t>(code.steps.size()); i-- > 0;) {
            if (!steps[i] || is_given(value{value::list::steps, i})) continue;
            for (const value used : code.steps[i].used()) insert(used);
        }
    }

    /// Inputs first.
    void for_each(const program& code, auto visit) const {
        for (std::uint32_t i = 0; i < code.inputs.size(); ++i) {
            if (contains({value::list::inputs, i})) visit(value{value::list::inputs, i});
        }
        for (std::uint32_t i = 0; i < code.steps.size(); ++i) {
            if (steps[i]) visit(value{value::list::steps, i});
        }
    }

    std::uint64_t inputs = 0;
    std::bitset<program::max_steps_for(program::max_outputs)> steps;
};

} // namespace kiln::detail
