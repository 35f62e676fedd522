#pragma once

#include <kiln/exec/cuda/families/stencil/frame.hpp>

namespace kiln::detail::families::stencil {

/// For each type, the step that stands for a tap. Its argument is a table.
inline constexpr auto tap_operations = [] {
    std::array<operation, dtype_count> all{};
    for (std::size_t i = 0; i < dtype_count; ++i) {
        const auto type = static_cast<dtype>(i);
        all[i] = {"tap", type, 1, {type}, 0x7461700000000000U + i, {}, nullptr, cost{0}};
    }
    return all;
}();

struct tap {
    std::size_t step;
    std::size_t table;
    /// From the table's first tap.
    per_direction distance;
};

/// A program in which the reads of one array's neighbouring elements are taps of one table. Reductions over a
/// window are folds, although the window is none of its axes. It keeps its buffers between statements.
class neighbourhood {
public:
    /// Its inputs are the tables, each from the lowest element that it reads.
    program code;
    frame axes;
    std::vector<table> tables;
    std::vector<tap> taps;
    /// Whether any gather has become a tap.
    bool has_gathers = false;

    /// False if the program, which is not collapsed, has another structure.
    bool take(const program& whole) {
        whole_ = &whole;
        const bool is_total = whole.is_reduction() && whole.kept_size() == 1;
        if (whole.is_reduction() && !is_total && whole.has_rows()) return false;
        window_ = {};
        for (int axis = 0; axis < whole.extents.rank(); ++axis) {
            if (whole.roles[axis] != (is_total ? axis_role::reduced : axis_role::kept) &&
                whole.extents[axis] > 1)
                window_.insert(axis);
        }
        finder_.analyse(whole, window_);
        mark_needed();
        if (!try_frame(is_total)) return false;

        code.restart(axes.extents, is_total ? axis_set::first(axes.extents.rank()) : axis_set{});
        code.reached = whole.reached;
        tables.clear();
        taps.clear();
        has_gathers = false;
        if (!copy_steps() || !copy_outputs(is_total)) return false;
        for (const table& each : tables) {
            array_operand array = axes.with_strides(each);
            array.place.offset = each.footprint.lowest;
            code.add(array);
        }
        return true;
    }

private:
    /// How far apart a table's taps may lie.
    static constexpr per_direction longest_span{16, 16, 32};

    struct renaming {
        bool is_needed = false;
        value renamed{};
    };

    renaming& entry_of(value old) {
        const std::size_t inputs = whole_->inputs.size(), scalars = whole_->scalars.size();
        return renamings_[old.index + (old.from == value::list::inputs    ? 0
                                       : old.from == value::list::scalars ? inputs
                                                                          : inputs + scalars)];
    }

    /// Inputs, scalars and then steps.
    bool for_each_needed(auto visit) {
        for (const auto& [from, count] : {std::pair{value::list::inputs, whole_->inputs.size()},
                                          {value::list::scalars, whole_->scalars.size()},
                                          {value::list::steps, whole_->steps.size()}}) {
            for (std::uint32_t i = 0; i < count; ++i) {
                if (entry_of({from, i}).is_needed && !visit(value{from, i})) return false;
            }
        }
        return true;
    }

    /// The arithmetic beneath a read is not.
    void mark_needed() {
        renamings_.assign(whole_->inputs.size() + whole_->scalars.size() + whole_->steps.size(), {});
        for (const output& each : whole_->outputs) {
            entry_of(each.source).is_needed = true;
            if (each.takes_position()) entry_of(each.position).is_needed = true;
        }
        for (auto i = static_cast<std::uint32_t>(whole_->steps.size()); i-- > 0;) {
            const value own{value::list::steps, i};
            if (!entry_of(own).is_needed) continue;
            const step& each = whole_->steps[i];
            if (!finder_.is_read(own))
                std::ranges::for_each(each.used(), [&](value used) { entry_of(used).is_needed = true; });
            else if (each.kind() == operation_kind::selection)
                entry_of(each.arguments[2]).is_needed = true;
        }
    }

    /// The read that varies along the most axes decides how the window slides, and the order of a total's
    /// axes.
    bool try_frame(bool is_total) {
        read model;
        axis_values strides{};
        std::ptrdiff_t most_axes = 0;
        for_each_needed([&](value old) {
            if (!finder_.is_read(old)) return true;
            const read next = finder_.read_of(old);
            axis_values own = next.at.straight.strides;
            for (const bounded_index& edge : next.at.edges()) {
                own[edge.point_axis] += edge.stride;
                if (edge.window_axis >= 0) own[edge.window_axis] += edge.stride;
            }
            const std::ptrdiff_t varying = max_rank - std::ranges::count(own.values, 0);
            if (!next.is_counter && varying > most_axes)
                std::tie(model, strides, most_axes) = std::tie(next, own, varying);
            return true;
        });
        axes = {*whole_, window_, is_total ? strides : whole_->outputs[0].target.place.strides};
        for (int axis = whole_->extents.rank() - 1; axis >= 0; --axis) {
            if (window_.contains(axis) && !axes.try_pairing(axis, model)) return false;
        }
        return most_axes > 0;
    }

    bool copy_steps() {
        return for_each_needed([&](value old) {
            value& renamed = entry_of(old).renamed;
            if (old.from == value::list::scalars) {
                renamed = code.add(whole_->scalars[old.index]);
            } else if (finder_.is_read(old)) {
                std::optional<table> alone = axes.table_of(finder_.read_of(old));
                if (!alone) return false;
                if (alone->has_rule(edge_rule::fill))
                    alone->fill = entry_of({value::list::scalars, alone->fill}).renamed.index;
                has_gathers = has_gathers || old.from == value::list::steps;
                renamed = add_tap(*alone);
            } else {
                step copied = whole_->steps[old.index];
                for (value& argument : copied.used()) argument = entry_of(argument).renamed;
                renamed = code.add(copied);
            }
            return tables.size() <= program::max_arrays_of_low_rank;
        });
    }

    bool copy_outputs(bool is_total) {
        for (output each : whole_->outputs) {
            each.source = entry_of(each.source).renamed;
            if (each.takes_position()) each.position = entry_of(each.position).renamed;
            const std::optional<array_operand> target = axes.target_of(each.target);
            if (!target) return false;
            each.target = *target;
            if (each.fold && !is_total)
                each = {code.add(step{nullptr, {each.source, each.position}, each.fold, each.option}),
                        *target};
            code.add(each);
        }
        return true;
    }

    value add_tap(const table& alone) {
        tap made{code.steps.size(), 0, {}};
        while (made.table < tables.size() && !try_joining(made, alone)) ++made.table;
        if (made.table == tables.size()) tables.push_back(alone);
        taps.push_back(made);
        return code.add(step{&tap_operations[static_cast<std::size_t>(alone.array.type)],
                             {value{value::list::inputs, static_cast<std::uint32_t>(made.table)}}});
    }

    /// Of a lone tap from a table's first, if both walk alike. The longest strides go first.
    static std::optional<per_direction> distance_between(const table& group, const table& alone) {
        const array_operand &a = group.array, &b = alone.array;
        if (a.memory != b.memory || a.type != b.type || a.is_counter != b.is_counter ||
            a.place.strides.values != b.place.strides.values)
            return std::nullopt;
        per_direction distance{};
        std::int64_t gap = b.place.offset - a.place.offset;
        for (std::size_t i = 0; i < directions; ++i) {
            const walk &own = group.walks[i], &other = alone.walks[i];
            if (own.step != other.step || own.dilation != other.dilation || own.stride != other.stride)
                return std::nullopt;
            if (own.stride == 0) continue;
            const std::int64_t length = std::abs(own.stride);
            distance[i] = (gap + (gap < 0 ? -length : length) / 2) / own.stride;
            gap -= distance[i] * own.stride;
        }
        return gap == 0 ? std::optional{distance} : std::nullopt;
    }

    /// Whether a walk with no rule would never meet the edges of this one, if it started at that index.
    bool stays_inside(const walk& bounded, std::size_t direction, std::int64_t start,
                      std::int64_t span) const {
        return start >= 0 && start + span +
                                     bounded.step * (axes.extent_along(static_cast<int>(direction)) - 1) +
                                     bounded.dilation * (axes.window[direction] - 1) <
                                 bounded.extent;
    }

    bool try_joining(tap& made, const table& alone) {
        table joined = tables[made.table];
        const std::optional<per_direction> distance = distance_between(joined, alone);
        if (!distance) return false;
        if (alone.has_rule(edge_rule::fill)) {
            const auto bytes = [&](const table& each) { return code.scalars[each.fill].bytes; };
            if (joined.has_rule(edge_rule::fill) && bytes(joined) != bytes(alone)) return false;
            joined.fill = alone.fill;
        }
        per_direction moved{};
        for (std::size_t i = 0; i < directions; ++i) {
            walk& own = joined.walks[i];
            const walk& other = alone.walks[i];
            const std::int64_t apart = (*distance)[i];
            if (other.rule == edge_rule::none) {
                if (own.rule != edge_rule::none && !stays_inside(own, i, own.start + apart, 0)) return false;
            } else if (own.rule == edge_rule::none) {
                own = {own.step,     own.dilation, own.stride, other.rule, other.start - apart,
                       other.extent, own.span};
                if (!stays_inside(own, i, own.start, own.span)) return false;
            } else if (own.rule != other.rule || own.extent != other.extent ||
                       own.start + apart != other.start) {
                return false;
            }
            moved[i] = std::max<std::int64_t>(-apart, 0);
            own.span = std::max(own.span, apart) + moved[i];
            own.start -= moved[i];
            joined.array.place.offset -= moved[i] * own.stride;
            if (own.span > longest_span[i]) return false;
        }
        joined.footprint = {std::min(joined.footprint.lowest, alone.footprint.lowest),
                            std::max(joined.footprint.highest, alone.footprint.highest)};
        tables[made.table] = joined;
        for (std::size_t i = 0; i < directions; ++i) {
            made.distance[i] = (*distance)[i] + moved[i];
            for (tap& earlier : taps)
                earlier.distance[i] += moved[i] > 0 && earlier.table == made.table ? moved[i] : 0;
        }
        return true;
    }

    const program* whole_ = nullptr;
    axis_set window_;
    read_finder finder_;
    std::vector<renaming> renamings_;
};

} // namespace kiln::detail::families::stencil
