#pragma once

#include <kiln/exec/cuda/kernel_parts.hpp>
#include <kiln/exec/cuda/text/rows.hpp>
#include <kiln/ops/arithmetic.hpp>

namespace kiln::detail {

/// Writes the steps of a kernel with rows. A value that differs along the row is a pack, and consecutive
/// steps that make such values share one loop.
class row_writer {
public:
    explicit row_writer(kernel_parts& parts)
        : parts_(parts), code_(parts.code), is_read_(code_.inputs.size()), is_pack_(code_.steps.size()) {}

    void write() {
        const bool is_cluster = parts_.form.blocks_per_row > 1;
        parts_.text["await_cluster"] = is_cluster ? "wait_until_cluster_runs();" : "";
        parts_.text["combine_blocks"] = is_cluster ? "total = combine_blocks<Reducer, use>(total);" : "";
        parts_.text["row_helpers"] = "";
        for (std::size_t i = 0; i < code_.inputs.size(); ++i) {
            if (parts_.form.read_times[i] != read_time::first) continue;
            parts_.line("input_members", "pack<{}, count> x{};",
                        parts_.definitions.type(code_.inputs[i].type), i);
            parts_.line("loads", "in.x{} = {};", i, load_share(i));
        }
        for (std::size_t i = 0; i < code_.steps.size(); ++i) write_step(i);
        close_loop();
        // Every input is read before the first store, which may overwrite it.
        for (const output& each : code_.outputs) name_of(each.source);
        if (code_.is_reduction()) parts_.line("steps", "outputs::state lifted;");
        for (std::size_t i = 0; i < code_.outputs.size(); ++i) write_output(i);
        if (code_.is_reduction()) parts_.line("steps", "return lifted;");
    }

private:
    static constexpr std::uint64_t float_division = operation_for<ops::divide, float, float>.fingerprint;

    std::string load_share(std::size_t input) {
        return fmt::format("load_share<{}, {}>(args, args.x{}, mine)", parts_.pattern(input),
                           parts_.definitions.type(code_.inputs[input].type), input);
    }

    bool is_pack(value used) const {
        if (used.from == value::list::inputs)
            return parts_.form.read_times[used.index] != read_time::once_for_row;
        return used.from == value::list::steps && is_pack_[used.index];
    }

    /// Reads an input that has not been read yet.
    std::string name_of(value used) {
        if (used.from == value::list::scalars) return fmt::format("args.s{}", used.index);
        if (used.from == value::list::steps) return fmt::format("v{}", used.index);
        const read_time when = parts_.form.read_times[used.index];
        if (when == read_time::first) return fmt::format("in.x{}", used.index);
        if (!is_read_[used.index]) {
            const std::string single = fmt::format(
                "{}args.x{}[mine.row]", code_.inputs[used.index].is_counter ? "" : "*", used.index);
            parts_.line("steps", "const auto x{} = {};", used.index,
                        when == read_time::once_for_row ? single : load_share(used.index));
        }
        is_read_[used.index] = true;
        return fmt::format("x{}", used.index);
    }

    void write_step(std::size_t index) {
        const step& each = code_.steps[index];
        const std::string type = parts_.definitions.type(each.type());
        const auto whole = [&](value used) { return name_of(used); };
        const auto at_point = [&](value used) { return name_of(used) + (is_pack(used) ? ".at[i]" : ""); };
        is_pack_[index] = !each.fold && std::any_of(each.used().begin(), each.used().end(),
                                                    [&](value used) { return is_pack(used); });

        // Lines for "steps" land above the open loop, so a step that takes whole packs closes it first.
        if (each.fold) {
            close_loop();
            const std::string operands = kernel_parts::list(each.used(), whole);
            parts_.line("steps", "const {0} v{1} = fold_row<{2}, {1}>(args, mine, args.option_v{1}, {3});",
                        type, index, parts_.definitions.reducer(*each.fold), operands);
        } else if (is_pack_[index] && each.fingerprint() == float_division && !is_pack(each.arguments[1])) {
            close_loop();
            parts_.text["row_helpers"] = kernel_text::row_division;
            parts_.line("steps", "const auto v{} = divide_row({});", index,
                        kernel_parts::list(each.used(), whole));
        } else if (is_pack_[index]) {
            loop_ += fmt::format("    v{}.at[i] = {};\n", index, parts_.call(each, at_point));
            parts_.line("steps", "pack<{}, count> v{};", type, index);
        } else {
            parts_.line("steps", "const {} v{} = {};", type, index, parts_.call(each, whole));
        }
    }

    void close_loop() {
        if (loop_.empty()) return;
        parts_.line("steps", "#pragma unroll\nfor (int i = 0; i < count; ++i) {{\n{}}}",
                    std::exchange(loop_, {}));
    }

    void write_output(std::size_t index) {
        const output& each = code_.outputs[index];
        if (each.fold) {
            parts_.line("steps", "lifted.y{} = {};", index,
                        parts_.lift(each, [&](value used) { return name_of(used); }));
        } else if (code_.varies_along(each.target, axis_role::in_row)) {
            parts_.line("steps", "store_share<{}>(args, args.y{}, mine, {});",
                        parts_.pattern(code_.inputs.size() + index), index, name_of(each.source));
        } else {
            parts_.line("steps", "if (mine.is_wanted && mine.lane == 0) *args.y{}[mine.row] = {};", index,
                        name_of(each.source));
        }
    }

    kernel_parts& parts_;
    const program& code_;
    std::vector<bool> is_read_;
    std::vector<bool> is_pack_;
    std::string loop_;
};

} // namespace kiln::detail
