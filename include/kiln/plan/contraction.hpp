#pragma once

#include <kiln/plan/splitter.hpp>
#include <kiln/plan/value_set.hpp>

#include <bit>
#include <optional>

namespace kiln::detail {

/// The structure of a matrix product, with any steps and reducers: the innermost reductions run along the
/// depth, and none of their inputs varies along both the rows and the columns. Each of the three is a set of
/// axes, and the rest are the batch.
///
/// The planner and the scheduler must agree on it, so it depends neither on targets nor on the order or
/// merging of axes.
struct contraction {
    axis_set rows, columns, depth;
    /// The folds' operands, and all that those are computed from.
    value_set inner;
    /// Reduced outputs lie on top of the folds. They take the columns, or else the rows and some of the batch
    /// too.
    bool is_nested = false;

    /// Nothing for a program of up to `small_points`.
    static std::optional<contraction> in(const program& code, std::int64_t small_points) {
        if (code.extents.rank() < 3 || code.points() <= small_points) return std::nullopt;
        if ((!code.has_rows() && !code.is_reduction()) || !fits_one_kernel(code) || code.has_loop())
            return std::nullopt;
        contraction found;
        found.is_nested = code.has_rows() && code.is_reduction();
        if (found.try_inner_values(code) && found.try_axes(code) &&
            (!found.is_nested || found.try_nesting(code, small_points)))
            return found;
        return std::nullopt;
    }

    static std::int64_t size_of(const program& code, axis_set chosen) {
        std::int64_t size = 1;
        for (int axis = 0; axis < code.extents.rank(); ++axis)
            size *= chosen.contains(axis) ? code.extents[axis] : 1;
        return size;
    }

    static bool varies_along(const program& code, const array_operand& array, axis_set chosen) {
        for (int axis = 0; axis < code.extents.rank(); ++axis) {
            if (chosen.contains(axis) && array.place.strides[axis] != 0) return true;
        }
        return false;
    }

    static axis_set with_role(const program& code, axis_role role) {
        axis_set found;
        for (int axis = 0; axis < code.extents.rank(); ++axis) {
            if (code.roles[axis] == role && code.extents[axis] > 1) found.insert(axis);
        }
        return found;
    }

private:
    /// These bound what a kernel holds for its least tile.
    static constexpr int most_inputs = 16;
    static constexpr std::size_t most_steps = 64;
    static constexpr std::size_t most_state_bytes = 128;

    bool try_inner_values(const program& code) {
        const std::optional<value_set> found = value_set::beneath_folds(code);
        if (!found) return false;
        inner = *found;
        std::size_t state_bytes = 0;
        for_each_inner_fold(code, [&](const step& each) { state_bytes += each.fold->state_bytes; });
        return state_bytes <= most_state_bytes && std::popcount(inner.inputs) <= most_inputs &&
               inner.steps.count() <= most_steps;
    }

    /// Tries the inputs that each axis moves as the left ones, and keeps the choice that reuses most.
    bool try_axes(const program& code) {
        depth = with_role(code, code.has_rows() ? axis_role::in_row : axis_role::reduced);
        per_axis<std::uint64_t> moved{};
        for (int axis = 0; axis < code.extents.rank(); ++axis) {
            if (depth.contains(axis) || code.extents[axis] == 1) continue;
            for (std::size_t i = 0; i < code.inputs.size(); ++i)
                moved[axis] |=
                    code.inputs[i].place.strides[axis] != 0 ? inner.inputs & std::uint64_t{1} << i : 0;
        }
        std::pair<double, std::uint64_t> best{1, 0};
        for (const std::uint64_t left : moved.values) {
            axis_set down, across;
            for (int axis = 0; axis < code.extents.rank(); ++axis) {
                if (moved[axis] != 0 && (moved[axis] & ~left) == 0) down.insert(axis);
                if (moved[axis] != 0 && (moved[axis] & left) == 0) across.insert(axis);
            }
            const auto height = static_cast<double>(size_of(code, down)),
                       breadth = static_cast<double>(size_of(code, across));
            const std::pair merit{height * breadth / (height + breadth), left};
            if (merit > best) std::tie(best, rows, columns) = std::tie(merit, down, across);
        }
        return best.second != 0;
    }

    /// Where the folds have few results, or their matrices are tiny, storing those is better.
    bool try_nesting(const program& code, std::int64_t small_points) {
        const axis_set reduced = with_role(code, axis_role::reduced);
        if ((columns & reduced).empty()) std::swap(rows, columns);
        columns = columns & reduced;
        if (!(rows & reduced).empty())
            rows = rows & reduced;
        else if (columns != reduced)
            return false;
        return !columns.empty() && size_of(code, rows) * size_of(code, columns) >= 1024 &&
               code.points() / code.row_length() > small_points / 2;
    }
};

} // namespace kiln::detail
