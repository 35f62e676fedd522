#pragma once

#include <kiln/exec/cuda/families/reduction/schedule.hpp>
#include <kiln/exec/cuda/families/reduction/text.hpp>
#include <kiln/exec/cuda/kernel/chunks.hpp>
#include <kiln/plan/fold_then_map.hpp>

namespace kiln::detail::families::reduction {

/// The steps must be written first.
inline std::string round_at_once(kernel_writer& out, std::span<const output> folds) {
    for (std::size_t i = 0; i < folds.size(); ++i) {
        const detail::reduction& function = *folds[i].fold;
        const std::string reducer = out.definitions.reducer(function);
        out.line("lifted_lists", "{}::state y{}[count];", reducer, i);
        out.line("listings", "y{0}[k] = lifted.y{0};", i);
        if (function.combines_lifted)
            out.line("combined_lists", "folded.at[result].y{0} = {1}::combine_lifted<count>(y{0});", i,
                     reducer);
        else
            out.line("combined_lists", "folded.at[result].y{0} = combine_as_tree<{1}, count>(y{0});", i,
                     reducer);
    }
    return out.filled(kernel_text::round_at_once);
}

inline void write_fold_then_map(kernel_writer& out, std::span<const output> folds) {
    const program& code = out.code;
    const fold_then_map parts = fold_then_map::in(code).value();
    const auto spelled_once = [](value used) {
        return used.from == value::list::inputs ? fmt::format("x{}", used.index) : spelled_in_chunk(used);
    };
    write_states(out, folds);
    for (const char* may_stay_empty : {"finishes", "outer_loads"}) out.set(may_stay_empty, "");
    for (std::uint32_t i = 0; i < code.inputs.size(); ++i) {
        if (parts.outer.contains({value::list::inputs, i}))
            out.line("outer_loads", "const auto x{} = {};", i, out.element_at(i, "own"));
    }
    for (std::size_t i = 0, fold = 0; i < code.steps.size(); ++i) {
        const step& each = code.steps[i];
        const std::string declared = fmt::format("const {} v{}", out.definitions.type(each.type()), i);
        if (parts.inner.steps[i]) out.line("steps", "{} = {};", declared, out.call(each, spelled_in_chunk));
        if (each.fold) {
            out.line("steps", "lifted.y{} = {};", fold, out.lift(folds[fold], spelled_in_chunk));
            out.line("outer_steps", "{} = {}::finish(folded.y{}, args.length, args.option_v{});", declared,
                     out.definitions.reducer(*each.fold), fold++, i);
        } else if (parts.outer.steps[i]) {
            out.line("outer_steps", "{} = {};", declared, out.call(each, spelled_once));
        }
    }
    for (std::size_t i = 0; i < code.outputs.size(); ++i)
        out.line("outer_steps", "*args.y{}[own] = {};", i, spelled_once(code.outputs[i].source));
    out.set("before_folding", out.filled(kernel_text::before_epilogue));
    out.set("after_folding", out.filled(kernel_text::epilogue));
}

inline kernel_source schedule::write(const program& code) const {
    kernel_writer out{code, *this};
    out.set("head",
            aligned_by < 0
                ? "0"
                : fmt::format("-(unsigned long long)args.x{0}[result] / sizeof *args.x{0}.origin % width",
                              aligned_by));
    program folds;
    if (code.has_rows()) fold_then_map::in(code).value().as_reduction(code, folds);
    const program& reducing = code.has_rows() ? folds : code;
    if (!code.has_rows()) write_reduced_outputs(out);
    const std::string kept_points = fmt::format("along_axes_before<{}>(chunk)", code.kept_rank());
    for (std::size_t i = 0; i < code.inputs.size(); ++i)
        (constant_inputs >> i & 1U) != 0 ? write_input(out, i, kept_points) : write_input(out, i);
    if (code.has_rows()) {
        write_fold_then_map(out, folds.outputs);
    } else {
        write_steps(out);
        out.set("before_folding", "");
        out.set("after_folding", kernel_text::finish_totals);
    }
    if (prefetched >= 0)
        out.line("before_wait", "fetch_early(args.x{}.origin, args.prefetched_bytes);", prefetched);
    const bool is_at_once = !is_plain && combines_lifted(reducing);
    out.set("fold_round",
            is_at_once ? round_at_once(out, reducing.outputs) : std::string{kernel_text::round_in_pairs});
    return out.finish({constant_inputs != 0 ? kernel_text::constant_inputs : "",
                       prefetched >= 0 ? kernel_text::prefetch : "",
                       prefetched >= 0 ? kernel_text::fetch_early : "", kernel_text::arguments,
                       kernel_text::reading, kernel_text::combining, kernel_text::reduced_outputs,
                       kernel_text::last_block, kernel_text::reduction});
}

} // namespace kiln::detail::families::reduction
