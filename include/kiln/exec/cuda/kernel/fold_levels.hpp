#pragma once

#include <kiln/plan/program.hpp>

#include <bitset>

namespace kiln::detail {

/// What a program builds on its folds.
struct fold_levels {
    static constexpr std::size_t most_steps = 1024;

    /// Of all folds, for one row.
    std::size_t state_bytes = 0;
    bool has_dependent_folds = false;
    /// A step that needs a fold, and is none itself.
    bool has_epilogue = false;

    explicit fold_levels(const program& code) {
        std::bitset<most_steps> needs_fold;
        for (std::size_t i = 0; i < code.steps.size(); ++i) {
            const step& each = code.steps[i];
            const bool follows = std::ranges::any_of(each.used(), [&](value used) {
                return used.from == value::list::steps && needs_fold[used.index];
            });
            (each.fold ? has_dependent_folds : has_epilogue) |= follows;
            needs_fold[i] = follows || each.fold;
            state_bytes += each.fold ? each.fold->state_bytes : 0;
        }
    }
};

static_assert(program::max_steps_for(program::max_outputs) <= fold_levels::most_steps);

} // namespace kiln::detail
