#pragma once

#include <kiln/plan/collapse.hpp>
#include <kiln/plan/contraction.hpp>
#include <kiln/plan/executor.hpp>

namespace kiln::detail {

/// Runs a contraction as programs that the interpreter is quick at. The columns' operands are first made
/// contiguous along them. Folds become reductions into a temporary, a band of results at a time, and the
/// steps on top read that.
class contraction_pieces {
public:
    contraction_pieces(program whole, const contraction& found, executor& memory,
                       callback<const program&> launch)
        : code_(std::move(whole)), found_(found), memory_(memory), launch_(launch) {}

    void run() {
        const auto longest_in = [&](axis_set group) {
            int longest = -1;
            for (int axis = 0; axis < code_.extents.rank(); ++axis) {
                if (group.contains(axis) && (longest < 0 || code_.extents[axis] >= code_.extents[longest]))
                    longest = axis;
            }
            return longest;
        };
        // The side that comes later is mostly the one that is contiguous in the result.
        const int down = longest_in(found_.rows), across = longest_in(found_.columns);
        strip_axis_ =
            code_.extents[std::max(down, across)] >= 32 ? std::max(down, across) : std::min(down, across);
        if (code_.extents[strip_axis_] >= 32 &&
            contraction::size_of(code_, strip_axis_ == down ? found_.columns : found_.rows) >= 8)
            found_.inner.for_each(code_, [&](value each) { pack(each); });
        code_.has_rows() ? run_in_bands() : launch_(code_);
    }

private:
    static constexpr std::int64_t results_in_band = 1 << 20;

    /// A fold's step, and the array that holds a band of its results.
    using fold_result = std::pair<std::size_t, array_operand>;

    /// Of a new array with these extents, which it lacks where they are 1. The strip's axis is its fastest.
    array_operand temporary(dtype type, const shape& extents) {
        array_operand made =
            elements_of(*held_.emplace_back(memory_.temporary(type, extents, "the host works in pieces")));
        made.place.strides = {};
        std::int64_t stride = 1;
        const auto add = [&](int axis) {
            made.place.strides[axis] = extents[axis] > 1 ? std::exchange(stride, stride * extents[axis]) : 0;
        };
        add(strip_axis_);
        for (int axis = extents.rank() - 1; axis >= 0; --axis) {
            if (axis != strip_axis_) add(axis);
        }
        return made;
    }

    void launch(program& piece) {
        collapse(piece);
        launch_(piece);
    }

    void pack(value inner) {
        if (inner.from != value::list::inputs) return;
        array_operand& input = code_.inputs[inner.index];
        const std::int64_t stride = input.place.strides[strip_axis_];
        // The copy of overlapping windows would be many times their size.
        const auto [lowest, highest] = reach_of(code_.extents, input.place.strides);
        if (input.is_counter || stride == 0 || stride == 1 ||
            code_.footprint(input) > (highest - lowest + 1) * input.element_bytes())
            return;
        shape extents = code_.extents;
        for (int axis = 0; axis < extents.rank(); ++axis)
            extents[axis] = input.place.strides[axis] != 0 ? extents[axis] : 1;
        program copying;
        copying.restart(extents, {});
        const value source = copying.add(input);
        copying.add(output{source, input = temporary(input.type, extents)});
        launch(copying);
    }

    void run_in_bands() {
        shape results = code_.extents;
        int cut = -1;
        for (int axis = 0; axis < results.rank(); ++axis) {
            if (found_.depth.contains(axis)) results[axis] = 1;
            const auto merit = [&](int each) { return code_.extents[each] * (each == strip_axis_ ? 1 : 64); };
            if (code_.roles[axis] == axis_role::kept && (cut < 0 || merit(axis) > merit(cut))) cut = axis;
        }
        const std::int64_t extent = cut < 0 ? 1 : results[cut];
        const std::int64_t band = std::clamp<std::int64_t>(
            results_in_band / (code_.points() / code_.row_length() / extent), 1, extent);
        if (cut >= 0) results[cut] = band;
        for (std::size_t i = 0; i < code_.steps.size(); ++i) {
            if (code_.steps[i].fold) folds_.emplace_back(i, temporary(code_.steps[i].type(), results));
        }
        for (std::int64_t first = 0; first < extent; first += band) {
            if (cut >= 0) code_.extents[cut] = results[cut] = std::min(band, extent - first);
            for (std::size_t i = 0; i < folds_.size(); i += program::max_reductions)
                run_folds(std::span{folds_}.subspan(i, std::min(program::max_reductions, folds_.size() - i)));
            run_on_top(results);
            if (cut >= 0)
                program::for_each_array(code_, [&](array_operand& array) {
                    array.place.offset += band * array.place.strides[cut];
                });
        }
    }

    void run_folds(std::span<const fold_result> some) {
        std::vector<output> outputs;
        for (const auto& [index, target] : some)
            outputs.push_back(reduced_output(code_.steps[index], target));
        run_part(code_.extents, found_.depth, outputs);
    }

    void run_on_top(const shape& results) {
        axis_set reduced;
        for (int axis = 0; axis < results.rank(); ++axis) {
            if (code_.roles[axis] == axis_role::reduced) reduced.insert(axis);
        }
        run_part(results, reduced, code_.outputs);
    }

    /// The steps beneath these outputs, down to the folds.
    void run_part(const shape& extents, axis_set reduced, std::vector<output> outputs) {
        program piece;
        piece.restart(extents, reduced);
        piece.scalars = code_.scalars;
        piece.reached = code_.reached;
        std::vector<value> renamed(code_.inputs.size() + code_.steps.size());
        const auto place_of = [&](value old) {
            return old.index + (old.from == value::list::steps ? code_.inputs.size() : 0);
        };
        const auto rename = [&](value& used) {
            used = used.from == value::list::scalars ? used : renamed[place_of(used)];
        };
        value_set::beneath(code_, outputs).for_each(code_, [&](value old) {
            if (old.from == value::list::inputs) {
                renamed[place_of(old)] = piece.add(code_.inputs[old.index]);
            } else if (step copied = code_.steps[old.index]; !copied.fold) {
                std::ranges::for_each(copied.used(), rename);
                renamed[place_of(old)] = piece.add(copied);
            } else {
                renamed[place_of(old)] =
                    piece.add(std::ranges::find(folds_, old.index, &fold_result::first)->second);
            }
        });
        for (output& each : outputs) {
            rename(each.source);
            if (each.takes_position()) rename(each.position);
            piece.add(each);
        }
        launch(piece);
    }

    program code_;
    const contraction& found_;
    executor& memory_;
    callback<const program&> launch_;
    int strip_axis_ = 0;
    std::vector<fold_result> folds_;
    std::vector<node_ptr> held_;
};

} // namespace kiln::detail
