#pragma once

#include <kiln/exec/cuda/families/reduction/schedule.hpp>
#include <kiln/exec/cuda/families/reduction/text.hpp>
#include <kiln/exec/cuda/kernel/chunks.hpp>

namespace kiln::detail::families::reduction {

/// The steps must be written first.
inline std::string round_at_once(kernel_writer& out) {
    for (std::size_t i = 0; i < out.code.outputs.size(); ++i) {
        const detail::reduction& function = *out.code.outputs[i].fold;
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

inline kernel_source schedule::write(const program& code) const {
    kernel_writer out{code, *this};
    out.set("head",
            aligned_by < 0
                ? "0"
                : fmt::format("-(unsigned long long)args.x{0}[result] / sizeof *args.x{0}.origin % width",
                              aligned_by));
    write_reduced_outputs(out);
    const std::string kept_points = fmt::format("along_axes_before<{}>(chunk)", code.kept_rank());
    for (std::size_t i = 0; i < code.inputs.size(); ++i)
        (constant_inputs >> i & 1U) != 0 ? write_input(out, i, kept_points) : write_input(out, i);
    write_steps(out);
    const bool is_at_once = !is_plain && combines_lifted(code);
    out.set("fold_round", is_at_once ? round_at_once(out) : std::string{kernel_text::round_in_pairs});
    return out.finish({constant_inputs != 0 ? kernel_text::constant_inputs : "", kernel_text::arguments,
                       kernel_text::reading, kernel_text::combining, kernel_text::reduced_outputs,
                       kernel_text::last_block, kernel_text::reduction});
}

} // namespace kiln::detail::families::reduction
