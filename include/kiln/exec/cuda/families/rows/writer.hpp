#pragma once

#include <kiln/exec/cuda/families/rows/schedule.hpp>
#include <kiln/exec/cuda/families/rows/text.hpp>

namespace kiln::detail::families::rows {

/// A value that differs along the row is a pack, and consecutive steps that make such values share one loop.
class writer {
public:
    writer(const program& code, const schedule& plan)
        : out_(code, plan), code_(code), plan_(plan), is_read_(code_.inputs.size()),
          is_pack_(code_.steps.size()) {}

    kernel_source write() {
        const bool is_cluster = plan_.blocks_per_row > 1;
        out_.set("outer_rank", code_.extents.rank() - code_.rank_of(axis_role::in_row));
        out_.set("more_attributes", is_cluster ? " __cluster_dims__(blocks_per_row, 1, 1)" : "");
        out_.set("await_cluster", is_cluster ? "wait_until_cluster_runs();" : "");
        out_.set("combine_blocks", is_cluster ? "total = combine_blocks<Reducer, use>(total);" : "");
        out_.set("row_helpers", "");
        const bool is_nested = code_.is_reduction();
        if (is_nested) write_reduced_outputs(out_);
        write_row();
        return out_.finish({kernel_text::store, kernel_text::arguments, kernel_text::combining,
                            is_nested ? kernel_text::reduced_outputs : "", kernel_text::row_settings,
                            is_cluster ? kernel_text::clusters : "", kernel_text::row_sharing,
                            is_nested ? kernel_text::nested_rows : kernel_text::rows});
    }

private:
    void write_row() {
        for (std::size_t i = 0; i < code_.inputs.size(); ++i) {
            if (plan_.read_times[i] != read_time::first) continue;
            out_.line("input_members", "pack<{}, count> x{};", out_.definitions.type(code_.inputs[i].type),
                      i);
            out_.line("loads", "in.x{} = {};", i, load_share(i));
        }
        for (std::size_t i = 0; i < code_.steps.size(); ++i) write_step(i);
        close_loop();
        // Every input is read before the first store, which may overwrite it.
        for (const output& each : code_.outputs) name_of(each.source);
        if (code_.is_reduction()) out_.line("steps", "outputs::state lifted;");
        for (std::size_t i = 0; i < code_.outputs.size(); ++i) write_output(i);
        if (code_.is_reduction()) out_.line("steps", "return lifted;");
    }

    std::string load_share(std::size_t input) {
        return fmt::format("load_share<{}, {}>(args, args.x{}, mine)", out_.pattern(input),
                           out_.definitions.type(code_.inputs[input].type), input);
    }

    bool is_pack(value used) const {
        if (used.from == value::list::inputs) return plan_.read_times[used.index] != read_time::once_for_row;
        return used.from == value::list::steps && is_pack_[used.index];
    }

    /// Reads an input that has not been read yet.
    std::string name_of(value used) {
        if (used.from == value::list::scalars) return fmt::format("args.s{}", used.index);
        if (used.from == value::list::steps) return fmt::format("v{}", used.index);
        const read_time when = plan_.read_times[used.index];
        if (when == read_time::first) return fmt::format("in.x{}", used.index);
        if (!is_read_[used.index]) {
            out_.line("steps", "const auto x{} = {};", used.index,
                      when == read_time::once_for_row ? out_.element_at(used.index, "mine.row")
                                                      : load_share(used.index));
        }
        is_read_[used.index] = true;
        return fmt::format("x{}", used.index);
    }

    void write_step(std::size_t index) {
        const step& each = code_.steps[index];
        const std::string type = out_.definitions.type(each.type());
        const auto whole = [&](value used) { return name_of(used); };
        const auto at_point = [&](value used) { return name_of(used) + (is_pack(used) ? ".at[i]" : ""); };
        is_pack_[index] = !each.fold && std::any_of(each.used().begin(), each.used().end(),
                                                    [&](value used) { return is_pack(used); });

        // Lines for "steps" land above the open loop, so a step that takes whole packs closes it first.
        if (each.fold) {
            close_loop();
            const std::string operands = listed(each.used(), whole);
            out_.line("steps", "const {0} v{1} = fold_row<{2}, {1}>(args, mine, args.option_v{1}, {3});",
                      type, index, out_.definitions.reducer(*each.fold), operands);
        } else if (is_pack_[index] && each.kind() == operation_kind::division && each.type() == dtype::f32 &&
                   !is_pack(each.arguments[1])) {
            close_loop();
            out_.set("row_helpers", kernel_text::row_division);
            out_.line("steps", "const auto v{} = divide_row({});", index, listed(each.used(), whole));
        } else if (is_pack_[index]) {
            loop_ += fmt::format("    v{}.at[i] = {};\n", index, out_.call(each, at_point));
            out_.line("steps", "pack<{}, count> v{};", type, index);
        } else {
            out_.line("steps", "const {} v{} = {};", type, index, out_.call(each, whole));
        }
    }

    void close_loop() {
        if (loop_.empty()) return;
        out_.line("steps", "#pragma unroll\nfor (int i = 0; i < count; ++i) {{\n{}}}",
                  std::exchange(loop_, {}));
    }

    void write_output(std::size_t index) {
        const output& each = code_.outputs[index];
        if (each.fold) {
            out_.line("steps", "lifted.y{} = {};", index,
                      out_.lift(each, [&](value used) { return name_of(used); }));
        } else if (code_.varies_along(each.target, axis_role::in_row)) {
            out_.line("steps", "store_share<{}>(args, args.y{}, mine, {});",
                      out_.pattern(code_.inputs.size() + index), index, name_of(each.source));
        } else {
            out_.line("steps", "if (mine.is_wanted && mine.lane == 0) *args.y{}[mine.row] = {};", index,
                      name_of(each.source));
        }
    }

    kernel_writer out_;
    const program& code_;
    const schedule& plan_;
    std::vector<bool> is_read_;
    std::vector<bool> is_pack_;
    std::string loop_;
};

inline kernel_source schedule::write(const program& code) const { return writer{code, *this}.write(); }

} // namespace kiln::detail::families::rows
