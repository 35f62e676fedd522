#pragma once

#include <kiln/exec/cuda/families/contraction/schedule.hpp>
#include <kiln/exec/cuda/families/contraction/text.hpp>

namespace kiln::detail::families::contraction {

/// The innermost reductions are f0, f1 and so on, in the program's order.
class writer {
public:
    writer(const program& code, const schedule& plan)
        : out_(code, plan), code_(code), plan_(plan), parts_(code, plan.found) {}

    kernel_source write() {
        const bool is_nested = plan_.found.is_nested;
        if (is_nested) write_reduced_outputs(out_);
        const std::string panels = panel_text(left) + panel_text(right) + panel_text(common);
        write_folds();
        write_outer_steps();
        // The user's text is in no panel, so they may be filled in once more.
        return out_.finish({kernel_text::arguments, kernel_text::combining,
                            is_nested ? kernel_text::reduced_outputs : "", kernel_text::last_block,
                            kernel_text::contraction_tiles, panels, kernel_text::contraction_folding,
                            is_nested ? kernel_text::nested_contraction : kernel_text::contraction});
    }

private:
    static std::string spelling(value used) {
        constexpr std::array<std::string_view, 3> starts{"x", "args.s", "v"};
        return fmt::format("{}{}", starts.at(static_cast<std::size_t>(used.from)), used.index);
    }

    std::string type_of(value each) { return out_.definitions.type(code_.type_of(each)); }

    void define(std::string_view part, value each, const std::string& formula) {
        out_.line(part, "const {} {} = {};", type_of(each), spelling(each), formula);
    }

    std::string panel_text(side own) {
        const panel& held = parts_.panels[own];
        if (held.shared_bytes == 0) return {};
        const std::string_view name = std::array{"left", "right", "common"}[own];
        const tiling& tiles = plan_.tiles;
        for (const char* piece : {"loaded_members", "shared_members", "panel_loads", "panel_steps"})
            out_.set(piece, "");
        out_.set("side", fmt::format("{}_panel", name));
        out_.set("panel_form",
                 fmt::format("{}, {}, {}, {}, {}", tiles.counts[own], tiles.lanes[own], tiles.run(own, held),
                             tiles.pitch(own, held), plan_.reads_along_depth[own]));
        out_.set("move_along_side", std::array{"at = moved<first_row_axis, first_column_axis>(args, at, "
                                               "tile.row + own.index, height(args));",
                                               "at = moved<first_column_axis, first_depth_axis>(args, at, "
                                               "tile.column + own.index, breadth(args));",
                                               ""}[own]);
        held.computed.for_each(code_, [&](value each) {
            if (each.from == value::list::steps)
                return define("panel_steps", each, out_.call(code_.steps[each.index], spelling));
            out_.line("loaded_members", "{} x{}[loads];", type_of(each), each.index);
            out_.line("panel_loads", "in.x{}[i] = {};", each.index, out_.element_at(each.index, "at"));
            define("panel_steps", each, fmt::format("in.x{}[i]", each.index));
        });
        held.shared.for_each(code_, [&](value each) {
            out_.line("shared_members", "values<{}> {};", type_of(each), spelling(each));
            out_.line("panel_steps", "out.{0}.at[buffer][own.k][own.place] = {0};", spelling(each));
            out_.line("shared_reads", "const auto all_{0} = {1}_panel::read(shared.{1}.{0}, buffer, k, {2});",
                      spelling(each), name, std::array{"own_row_lane()", "own_column_lane()", "0"}[own]);
            define("paired_steps", each, fmt::format("all_{}.at[{}]", spelling(each), "ij0"[own]));
        });
        out_.line("shared_panels", "{0}_panel::shared {0};", name);
        out_.line("loaded_panels", "{0}_panel::loaded {0};", name);
        out_.line("load_panels", "{0}_panel::load(args, tile, first_k, {0});", name);
        out_.line("share_panels", "{0}_panel::share(args, {0}, shared.{0}, buffer);", name);
        return out_.filled(kernel_text::contraction_panel);
    }

    void write_folds() {
        parts_.paired_steps.for_each(code_, [&](value each) {
            define("paired_steps", each, out_.call(code_.steps[each.index], spelling));
        });
        int number = 0;
        for_each_inner_fold(code_, [&](const step& each) {
            const std::string reducer = out_.definitions.reducer(*each.fold),
                              name = fmt::format("f{}", number++);
            out_.line("fold_members", "{}::state {};", reducer, name);
            out_.line("fold_identities", "none.{} = {}::identity();", name, reducer);
            out_.line("fold_combines", "a.{0} = {1}::combine(a.{0}, b.{0}, false);", name, reducer);
            if (const step* product = parts_.product_in(each))
                out_.line("paired_steps", "folded.{} = {};", name,
                          product_added(*product, "folded." + name, spelling));
            else
                out_.line("paired_steps", "folded.{0} = {1}::combine(folded.{0}, {1}::lift({2}), false);",
                          name, reducer, listed(each.used(), spelling));
        });
    }

    std::string finished(const detail::reduction& function, std::size_t number, char letter,
                         std::size_t index) {
        return fmt::format("{}::finish(folded.f{}, args.depth, args.option_{}{})",
                           out_.definitions.reducer(function), number, letter, index);
    }

    /// Returns about how many instructions they take.
    int write_steps_after_folds() {
        int instructions = 0;
        value_set::beneath(code_, code_.outputs).for_each(code_, [&](value each) {
            if (each.from == value::list::inputs)
                return define("outer_steps", each, out_.element_at(each.index, "at"));
            const step& own = code_.steps[each.index];
            const auto earlier_folds =
                std::ranges::count_if(std::span{code_.steps}.first(each.index), &step::fold);
            define("outer_steps", each,
                   own.fold ? finished(*own.fold, static_cast<std::size_t>(earlier_folds), 'v', each.index)
                            : out_.call(own, spelling));
            instructions += own.fold ? 1 : own.function->cost.instructions;
        });
        return instructions;
    }

    void write_outer_steps() {
        const int instructions = code_.has_rows() ? write_steps_after_folds() : 0;
        out_.set("row_copies",
                 instructions * plan_.tiles.results_per_thread() > 1024 ? 1 : plan_.tiles.counts[left]);
        for (std::size_t i = 0; i < code_.outputs.size(); ++i) {
            const output& each = code_.outputs[i];
            if (plan_.found.is_nested) {
                out_.line("outer_steps", "lifted.y{} = {};", i, out_.lift(each, spelling));
                continue;
            }
            out_.line("results", "{} y{}[tile_columns];", out_.definitions.type(each.target.type), i);
            out_.line("outer_steps", "y{}[j] = {};", i,
                      each.fold ? finished(*each.fold, i, 'y', i) : spelling(each.source));
            out_.line("stores", "store_row(args, args.y{0}, tile, i, y{0});", i);
        }
    }

    kernel_writer out_;
    const program& code_;
    const schedule& plan_;
    division parts_;
};

inline kernel_source schedule::write(const program& code) const { return writer{code, *this}.write(); }

} // namespace kiln::detail::families::contraction
