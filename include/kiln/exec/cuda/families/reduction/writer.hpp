#pragma once

#include <kiln/exec/cuda/families/reduction/schedule.hpp>
#include <kiln/exec/cuda/families/reduction/text.hpp>
#include <kiln/exec/cuda/kernel/chunks.hpp>

namespace kiln::detail::families::reduction {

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
    return out.finish({constant_inputs != 0 ? kernel_text::constant_inputs : "", kernel_text::arguments,
                       kernel_text::reading, kernel_text::combining, kernel_text::reduced_outputs,
                       kernel_text::reduction});
}

} // namespace kiln::detail::families::reduction
