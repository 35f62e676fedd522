#pragma once

#include <kiln/exec/cuda/families/stencil/schedule.hpp>
#include <kiln/exec/cuda/families/stencil/text.hpp>
#include <kiln/exec/cuda/kernel/summed_products.hpp>

#include <set>

namespace kiln::detail::families::stencil {

/// Table k's patch is tk, and its cells are ck. A fold's states are fk, those of one block pk, and those of
/// earlier groups of blocks gk.
class writer {
public:
    writer(const program& code, const schedule& plan)
        : out_(code, plan), code_(code), plan_(plan), reads_(plan.reads) {}

    kernel_source write() {
        const bool is_total = code_.is_reduction();
        if (is_total) write_reduced_outputs(out_);
        out_.set("total_type", is_total ? "outputs::state" : "int");
        out_.set("no_total", is_total ? "outputs::identity()" : "0");
        out_.set("finish_total", is_total ? kernel_text::stencil_total : "");
        write_test();
        // The user's text is in none of these, so they may be filled in once more.
        const std::string whole_tile = part("make_tile", plan_.tile, false);
        const std::string one_point = part("make_point", {1, 1, 1}, true);
        return out_.finish({kernel_text::store, kernel_text::arguments,
                            is_total ? kernel_text::combining : "",
                            is_total ? kernel_text::reduced_outputs : "",
                            is_total ? kernel_text::last_block : "", kernel_text::stencil_tables,
                            kernel_text::stencil_tiles, whole_tile, one_point, kernel_text::stencil});
    }

private:
    static std::string spelling(value used) {
        return fmt::format("{}{}", used.from == value::list::scalars ? "args.s" : "v", used.index);
    }

    /// Weights, which all points share, and counters are safe to read for any tile.
    static bool may_stray(const table& whole) { return whole.moves_with_points() && !whole.array.is_counter; }

    /// Of whether a tile can be read without rules, through the window's last block.
    void write_test() {
        std::string ranges, conditions = "true";
        for (std::size_t i = 0; i < directions; ++i) {
            const std::string count =
                plan_.loops_along(i)
                    ? fmt::format("((index_t)args.window[{0}] + {1} - 1) / {1} * {1}", i, plan_.places[i])
                    : std::to_string(plan_.places[i]);
            ranges += fmt::format("{}{{0, {}}}", i > 0 ? ", " : "", count);
        }
        out_.set("whole_window", "{" + ranges + "}");
        out_.set("all_patches", "");
        for (std::size_t i = 0; i < reads_.tables.size(); ++i) {
            if (!may_stray(reads_.tables[i])) continue;
            out_.line("all_patches", "{}", patch(i, plan_.tile, false));
            conditions += fmt::format(" & t{}.is_plain()", i);
        }
        out_.set("are_plain", conditions);
    }

    /// A function that makes so many points.
    std::string part(std::string_view name, const per_direction& points, bool is_by_rules) {
        for (const char* piece : {"window", "output_packs", "stores", "steps", "inner_steps", "window_totals",
                                  "window_parts", "window_sums", "group_ends", "group_sums"})
            out_.set(piece, "");
        out_.set("name", name);
        out_.set("part_planes", points[0]);
        out_.set("part_rows", points[1]);
        out_.set("part_columns", points[2]);
        out_.set("fixed_tables", tables(false, points, is_by_rules));
        std::vector<value> folded, results;
        for (const step& each : code_.steps) {
            if (each.fold) folded.insert(folded.end(), each.used().begin(), each.used().end());
        }
        if (!folded.empty()) write_window(folded, points, is_by_rules);
        for (const output& each : code_.outputs) {
            results.push_back(each.source);
            if (each.takes_position()) results.push_back(each.position);
        }
        // With a window, the fixed tables serve its loop too.
        folded.empty() && !is_by_rules ? write_step_by_step(results, points) : write_steps("steps", results);
        code_.is_reduction() ? write_total() : write_stores(is_by_rules);
        return out_.filled(kernel_text::stencil_part);
    }

    /// Declares and reads the tables that move with the window, or the others. A partial block of the window
    /// may reach beyond its weights.
    std::string tables(bool are_moving, const per_direction& points, bool is_by_rules,
                       bool may_be_partial = false) {
        std::string text;
        for (std::size_t i = 0; i < reads_.tables.size(); ++i) {
            const table& whole = reads_.tables[i];
            if (whole.moves_with_window() != are_moving) continue;
            const cells held{reads_, i, points, plan_.places};
            text += declaration(i, held, points, is_by_rules) + '\n';
            const bool is_careful =
                may_stray(whole) ? is_by_rules : !whole.array.is_counter && may_be_partial;
            for (std::int64_t k = 0; k < held.extents[0] * held.extents[1]; ++k) {
                const std::int64_t plane = k / held.extents[1], row = k % held.extents[1];
                if (held.in_row(plane, row) != 0) text += row_read(i, held, plane, row, is_careful) + '\n';
            }
        }
        return text;
    }

    std::string declaration(std::size_t index, const cells& held, const per_direction& points,
                            bool is_by_rules) {
        return fmt::format("{}\n{} c{}[{}][{}][{}];", patch(index, points, is_by_rules),
                           out_.definitions.type(reads_.tables[index].array.type), index, held.extents[0],
                           held.extents[1], held.extents[2]);
    }

    std::string row_read(std::size_t index, const cells& held, std::int64_t plane, std::int64_t row,
                         bool is_careful) const {
        const table& whole = reads_.tables[index];
        const std::string fill =
            is_careful && whole.has_rule(edge_rule::fill) ? fmt::format(", args.s{}", whole.fill) : "";
        return fmt::format("t{0}.{1}<{2:#x}>(c{0}[{3}][{4}], {3}, {4}{5});", index,
                           is_careful ? "read_by_rules" : "read", held.in_row(plane, row), plane, row, fill);
    }

    std::string patch(std::size_t index, const per_direction& points, bool is_by_rules) {
        constexpr std::array rules{"none", "wrap", "clamp", "reflect", "symmetric", "fill"};
        const table& whole = reads_.tables[index];
        std::string walks;
        for (std::size_t i = 0; i < directions; ++i) {
            const walk& own = whole.walks[i];
            walks += fmt::format("walk<{}, {}, edge::{}, {}{}>, ", own.step, own.dilation,
                                 rules.at(static_cast<std::size_t>(own.rule)),
                                 own.step * (points[i] - 1) + own.span + 1, i == columns ? ", channels" : "");
        }
        std::size_t bounds = 0;
        for (std::size_t i = 0; i < index; ++i) bounds += schedule::bounds_of(reads_.tables[i]);
        return fmt::format(
            "const patch<{1}{2}, {3}{4}, {5}>\n    t{0}(args.x{0}, args.bounds + {6}, corner, place, {7});",
            index, out_.definitions.type(whole.array.type), whole.array.is_counter ? "" : "*", walks,
            is_by_rules ? -1 : plan_.phase_of(whole), whole.walks[columns].rule == edge_rule::wrap, bounds,
            whole.walks[columns].stride == 1);
    }

    std::string cell_of(const tap& own) const {
        std::string text = fmt::format("c{}", own.table);
        for (std::size_t i = 0; i < directions; ++i) {
            const walk& along = reads_.tables[own.table].walks[i];
            text += fmt::format("[{}", own.distance[i]);
            if (along.step != 0) text += fmt::format(" + {} * {}", along.step, "zyx"[i]);
            if (along.dilation != 0) text += fmt::format(" + {} * k{}", along.dilation, "zyx"[i]);
            text += ']';
        }
        return text;
    }

    /// The steps that these values need, down to taps and folds.
    void write_steps(std::string_view part, std::vector<value> wanted) {
        std::vector<bool> is_needed(code_.steps.size());
        while (!wanted.empty()) {
            const value next = wanted.back();
            wanted.pop_back();
            if (next.from != value::list::steps || is_needed[next.index]) continue;
            is_needed[next.index] = true;
            const step& each = code_.steps[next.index];
            if (!each.fold) wanted.insert(wanted.end(), each.used().begin(), each.used().end());
        }
        for (std::size_t i = 0; i < code_.steps.size(); ++i) {
            if (!is_needed[i]) continue;
            const step& each = code_.steps[i];
            const auto own = std::ranges::find(reads_.taps, i, &tap::step);
            const std::string formula =
                own != reads_.taps.end() ? cell_of(*own)
                : each.fold ? fmt::format("{0}::finish(f{1}[i], args.window_size, args.option_v{1})",
                                          out_.definitions.reducer(*each.fold), i)
                            : out_.call(each, spelling);
            out_.line(part, "[[maybe_unused]] const {} v{} = {};", out_.definitions.type(each.type()), i,
                      formula);
        }
    }

    /// Each step for all points, with a row read just before its first use. A point at a time, the compiler
    /// would hold all the cells of a large stencil at once, and spill them.
    void write_step_by_step(const std::vector<value>& results, const per_direction& points) {
        out_.set("fixed_tables", "");
        std::vector<cells> held;
        for (std::size_t i = 0; i < reads_.tables.size(); ++i)
            out_.line("fixed_tables", "{}",
                      declaration(i, held.emplace_back(reads_, i, points, plan_.places), points, false));
        std::set<std::tuple<std::size_t, std::int64_t, std::int64_t>> rows_read;
        const auto spell = [&](value used) {
            if (used.from == value::list::scalars) return spelling(used);
            const auto own = std::ranges::find(reads_.taps, used.index, &tap::step);
            if (own == reads_.taps.end()) return fmt::format("all_v{}[i]", used.index);
            const auto& walks = reads_.tables[own->table].walks;
            for (std::int64_t k = 0; k < points[0] * points[1]; ++k) {
                const std::int64_t plane = own->distance[0] + k / points[1] * walks[0].step,
                                   row = own->distance[1] + k % points[1] * walks[1].step;
                if (rows_read.emplace(own->table, plane, row).second)
                    out_.line("fixed_tables", "{}",
                              row_read(own->table, held[own->table], plane, row, false));
            }
            return cell_of(*own);
        };
        for (std::size_t i = 0; i < code_.steps.size(); ++i) {
            if (std::ranges::count(reads_.taps, i, &tap::step) > 0) continue;
            const std::string formula = out_.call(code_.steps[i], spell);
            out_.line("fixed_tables", "{0} all_v{1}[points]; AT_EACH_POINT(all_v{1}[i] = {2})",
                      out_.definitions.type(code_.steps[i].type()), i, formula);
        }
        std::set<std::uint32_t> named;
        for (const value each : results) {
            if (each.from == value::list::steps && named.insert(each.index).second)
                out_.line("steps", "const auto v{} = {};", each.index, spell(each));
        }
    }

    void write_window(const std::vector<value>& folded, const per_direction& points, bool is_by_rules) {
        constexpr std::array window_names{"window_planes", "window_rows", "window_columns"};
        constexpr std::array block_names{"block_planes", "block_rows", "block_columns"};
        for (std::size_t i = 0; i < directions; ++i) {
            out_.set(block_names[i], plan_.places[i]);
            out_.set(window_names[i], plan_.loops_along(i) ? fmt::format("(index_t)args.window[{}]", i)
                                                           : std::to_string(plan_.places[i]));
        }
        write_steps("inner_steps", folded);
        for (std::size_t i = 0; i < code_.steps.size(); ++i) {
            const step& each = code_.steps[i];
            if (!each.fold) continue;
            const std::string reducer = out_.definitions.reducer(*each.fold);
            out_.line("window_totals", "{}::state f{}[points] = {{}};", reducer, i);
            out_.line("window_parts", "{}::state p{}[points];", reducer, i);
            const std::string lifted = fmt::format("{}::lift({})", reducer, listed(each.used(), spelling));
            const std::string so_far = fmt::format("k == 0 ? {}::identity() : p{}[i]", reducer, i);
            if (const auto product = summed_product(code_, each))
                out_.line("inner_steps", "p{}[i] = {};", i,
                          product_added(code_.steps[product->index], so_far, spelling));
            else
                out_.line("inner_steps", "p{}[i] = {}::combine({}, {}, false);", i, reducer, so_far, lifted);
            out_.line("window_sums",
                      "f{0}[i] = wz + wy + wx == 0 ? p{0}[i] : {1}::combine(f{0}[i], p{0}[i], false);", i,
                      reducer);
            if (!plan_.has_many_rounds) continue;
            out_.line("window_totals",
                      "{0}::state g{1}[points];\nfor (auto& each : g{1}) each = {0}::identity();", reducer,
                      i);
            out_.line("group_ends",
                      "g{0}[i] = {1}::combine(g{0}[i], f{0}[i], false), f{0}[i] = {1}::identity();", i,
                      reducer);
            out_.line("group_sums", "f{0}[i] = {1}::combine(g{0}[i], f{0}[i], false);", i, reducer);
        }
        const auto block = [&](bool may_be_partial) {
            out_.set("may_be_partial", may_be_partial);
            out_.set("moving_tables", tables(true, points, is_by_rules, may_be_partial));
            return out_.filled(kernel_text::stencil_block);
        };
        out_.set("whole_block", block(false));
        if (plan_.has_partial_block()) out_.set("partial_block", block(true));
        out_.set("block", out_.filled(plan_.has_partial_block() ? kernel_text::stencil_whole_or_partial_block
                                                                : "$whole_block"));
        out_.set("window", out_.filled(kernel_text::stencil_window));
    }

    void write_stores(bool is_one_point) {
        for (std::size_t i = 0; i < code_.outputs.size(); ++i) {
            const output& each = code_.outputs[i];
            if (is_one_point) {
                out_.line("steps", "*args.y{}[corner] = {};", i, spelling(each.source));
                continue;
            }
            out_.line("output_packs", "pack<{}, width> y{}[points / width];",
                      out_.definitions.type(each.target.type), i);
            out_.line("steps", "y{}[i / width].at[x] = {};", i, spelling(each.source));
            out_.line("stores", "store_tile(args, args.y{0}, corner, y{0});", i);
        }
    }

    void write_total() {
        out_.line("steps", "outputs::state lifted;");
        for (std::size_t i = 0; i < code_.outputs.size(); ++i)
            out_.line("steps", "lifted.y{} = {};", i, out_.lift(code_.outputs[i], spelling));
        out_.line(
            "steps",
            "total = has_point(args, point_in_tile(corner, i)) ? outputs::combine(total, lifted) : total;");
    }

    kernel_writer out_;
    const program& code_;
    const schedule& plan_;
    const neighbourhood& reads_;
};

inline kernel_source schedule::write(const program& code) const { return writer{code, *this}.write(); }

} // namespace kiln::detail::families::stencil
