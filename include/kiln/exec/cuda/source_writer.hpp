#pragma once

#include <kiln/exec/cuda/recipe_writer.hpp>
#include <kiln/exec/cuda/row_writer.hpp>
#include <kiln/exec/cuda/text/common.hpp>
#include <kiln/exec/cuda/text/elementwise.hpp>
#include <kiln/exec/cuda/text/feeding.hpp>
#include <kiln/exec/cuda/text/reduction.hpp>
#include <kiln/exec/cuda/text/rows.hpp>
#include <kiln/jit/kernel_cache.hpp>

namespace kiln::detail {

/// Writes a kernel's CUDA source.
class source_writer {
public:
    source_writer(const program& code, const kernel_form& form)
        : code_(code), form_(form), parts_{code, form} {}

    kernel_source write() {
        const std::string body = write_body();
        return finish(parts_.text["kernel_name"], body);
    }

    /// The program's outputs are computed inside an algorithm's kernel.
    kernel_source write(const recipe& algorithm) {
        const std::string body = write_body();
        const std::string name = fmt::format("{}_{}", parts_.text["kernel_name"], algorithm.name);
        return finish(name, body + recipe_text(algorithm, name, true, parts_.definitions));
    }

private:
    std::string write_body() {
        write_settings();
        write_arguments();
        if (code_.is_reduction()) write_reduced_outputs();
        form_.family == kernel_family::rows ? row_writer{parts_}.write() : write_chunk_functions();
        return fill_in(outline(), parts_.text);
    }

    kernel_source finish(const std::string& name, const std::string& body) const {
        return generated_source(name, fill_in(kernel_text::settings, parts_.text), parts_.definitions, body);
    }

    /// The fixed pieces that this kernel uses, in order.
    std::string outline() {
        using namespace kernel_text;
        std::string pieces{indexing};
        const auto add = [&](std::string_view geometry, auto... more) {
            parts_.text["geometry"] = geometry;
            ((pieces += more), ...);
        };
        bool has_counter = false;
        program::for_each_array(code_, [&](const array_operand& array) { has_counter |= array.is_counter; });
        if (has_counter) pieces += counter;
        if (std::find(form_.patterns.begin(), form_.patterns.end(), access_pattern::aligned) !=
            form_.patterns.end())
            pieces += aligned_counter;
        switch (form_.family) {
        case kernel_family::elementwise:
            add(elementwise_geometry, store, arguments, reading, computing, elementwise);
            break;
        case kernel_family::tiles: add(tiles_geometry, store, arguments, reading, computing, tiles); break;
        case kernel_family::reduction:
            if (std::count(form_.read_times.begin(), form_.read_times.end(), read_time::once_for_row) > 0)
                pieces += constant_inputs;
            add(reduction_geometry, arguments, reading, combining, reduced_outputs, kernel_text::reduction);
            break;
        case kernel_family::recipe: add(feeding_geometry, arguments, prefetching, feeding); break;
        case kernel_family::rows:
            add(rows_geometry, store, arguments, combining, code_.is_reduction() ? reduced_outputs : "",
                row_settings, form_.blocks_per_row > 1 ? clusters : "", row_sharing,
                code_.is_reduction() ? nested_rows : rows);
        }
        return pieces;
    }

    /// Says what the kernel computes, for profilers and error messages.
    std::string kernel_name() const {
        std::vector<std::string_view> words;
        const auto add = [&](std::string_view word) {
            if (std::find(words.begin(), words.end(), word) == words.end()) words.push_back(word);
        };
        for (const step& each : code_.steps) {
            if (words.size() < 6) add(each.name());
        }
        for (const output& each : code_.outputs) {
            if (each.fold) add(each.fold->name);
        }
        if (words.empty() && form_.family != kernel_family::recipe)
            add(code_.inputs.empty() ? "fill" : "copy");
        std::string name = "kiln";
        for (const std::string_view word : words) name += fmt::format("_{}", word);
        return name;
    }

    std::string attributes() const {
        return fmt::format("__launch_bounds__(threads{}){}",
                           form_.resident_blocks > 0 ? fmt::format(", {}", form_.resident_blocks) : "",
                           form_.blocks_per_row > 1 ? " __cluster_dims__(blocks_per_row, 1, 1)" : "");
    }

    void write_settings() {
        const auto set = [&](std::string_view name, const auto& setting) {
            parts_.text[name] = fmt::format("{}", setting);
        };
        set("kernel_name", kernel_name());
        set("threads", form_.threads);
        set("rank", code_.extents.rank());
        set("kept_rank", code_.kept_rank());
        set("outer_rank", code_.extents.rank() - code_.rank_of(axis_role::in_row));
        set("width", form_.width);
        set("unroll", form_.unroll);
        set("lanes", form_.lanes);
        set("held", form_.held);
        set("row_axis", form_.row_axis);
        set("column_axis", form_.column_axis);
        set("blocks_per_row", form_.blocks_per_row);
        set("attributes", attributes());
        set("resident_blocks", form_.resident_blocks);
        set("breadth", form_.breadth);
        set("head",
            form_.aligned_by < 0
                ? "0"
                : fmt::format("-(unsigned long long)args.x{0}[result] / sizeof *args.x{0}.origin % width",
                              form_.aligned_by));
        set("positions_ascend", form_.positions_ascend);
        set("spares_cache", form_.spares_cache);
        set("is_split", form_.is_split);
        set("surely_held", form_.surely_held);
        set("cross_width", form_.cross_width);
        set("tile_rows", form_.tile_rows);
        set("chunks_stay_in_rows", form_.chunks_stay_in_rows);
        set("lanes_are_adjacent", form_.lanes_are_adjacent);
        set("index_type", form_.has_wide_indices ? "long long" : "int");
        set("multiply_high", form_.has_wide_indices ? "__umul64hi" : "__umulhi");
        for (const char* may_stay_empty : {"input_members", "loads", "prefetches"}) set(may_stay_empty, "");
        set("kernel_head", fill_in(kernel_text::kernel_head, parts_.text));
    }

    std::string type(dtype wanted) { return parts_.definitions.type(wanted); }

    void write_arguments() {
        constexpr std::string_view members = "argument_members";
        const auto type_of = [&](const array_operand& array, std::size_t index) -> std::string {
            if (!array.is_counter) return "array<" + type(array.type) + ">";
            return form_.patterns[index] == access_pattern::aligned ? "aligned_counter" : "counter";
        };
        for (std::size_t i = 0; i < code_.inputs.size(); ++i)
            parts_.line(members, "{} x{};", type_of(code_.inputs[i], i), i);
        for (std::size_t i = 0; i < code_.outputs.size(); ++i)
            parts_.line(members, "{} y{};", type_of(code_.outputs[i].target, code_.inputs.size() + i), i);
        for (std::size_t i = 0; i < code_.scalars.size(); ++i)
            parts_.line(members, "alignas(8) {} s{};", type(code_.scalars[i].type), i);
        for (std::size_t i = 0; i < code_.steps.size(); ++i) {
            if (code_.steps[i].fold) parts_.line(members, "double option_v{};", i);
        }
        for (std::size_t i = 0; i < code_.outputs.size(); ++i) {
            if (code_.outputs[i].fold) parts_.line(members, "double option_y{};", i);
        }
    }

    void write_reduced_outputs() {
        for (std::size_t i = 0; i < code_.outputs.size(); ++i) {
            const std::string reducer = parts_.definitions.reducer(*code_.outputs[i].fold);
            parts_.line("state_members", "{}::state y{};", reducer, i);
            parts_.line("identities", "none.y{} = {}::identity();", i, reducer);
            parts_.line("combines", "a.y{0} = {1}::combine(a.y{0}, b.y{0}, is_in_order);", i, reducer);
            parts_.line("finishes",
                        "*args.y{0}[at] = {1}::finish(total.y{0}, args.length, args.option_y{0});", i,
                        reducer);
        }
    }

    static std::string spelling(value used) {
        switch (used.from) {
        case value::list::inputs: return fmt::format("in.x{}.at[i]", used.index);
        case value::list::scalars: return fmt::format("args.s{}", used.index);
        default: return fmt::format("v{}", used.index);
        }
    }

    void write_chunk_functions() {
        for (std::size_t i = 0; i < code_.inputs.size(); ++i) {
            parts_.line("input_members", "pack<{}, count> x{};", type(code_.inputs[i].type), i);
            if (form_.patterns[i] == access_pattern::packed && !code_.inputs[i].is_counter)
                parts_.line("prefetches", "prefetch_from(args, args.x{}, start);", i);
            if (form_.patterns[i] == access_pattern::staged) {
                parts_.line("fills", "__shared__ tile<{1}> tile{0};\nfill(tile{0}, args, args.x{0}, corner);",
                            i, type(code_.inputs[i].type));
                parts_.line("takes", "take(in[k].x{0}, tile{0}, k);", i);
            } else if (i < form_.read_times.size() && form_.read_times[i] == read_time::once_for_row) {
                parts_.line("loads", "in.x{0} = load<{1}>(args.x{0}, along_axes_before<{2}>(chunk));", i,
                            parts_.pattern(i), code_.kept_rank());
            } else {
                parts_.line("loads", "in.x{0} = load<{1}>(args.x{0}, chunk);", i, parts_.pattern(i));
            }
        }
        for (std::size_t i = 0; i < code_.steps.size(); ++i) {
            parts_.line("steps", "const {} v{} = {};", type(code_.steps[i].type()), i,
                        parts_.call(code_.steps[i], spelling));
        }
        for (std::size_t i = 0; i < code_.outputs.size(); ++i) {
            const output& each = code_.outputs[i];
            if (each.fold) {
                parts_.line("steps", "lifted.y{} = {};", i, parts_.lift(each, spelling));
                continue;
            }
            parts_.line("output_packs", "pack<{}, count> y{};", type(code_.type_of(each.source)), i);
            parts_.line("steps", "y{}.at[i] = {};", i, spelling(each.source));
            parts_.line("stores", "store<{1}>(args.y{0}, chunk, y{0});", i,
                        parts_.pattern(code_.inputs.size() + i));
        }
    }

    const program& code_;
    const kernel_form& form_;
    kernel_parts parts_;
};

} // namespace kiln::detail
