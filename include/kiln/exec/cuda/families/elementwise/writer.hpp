#pragma once

#include <kiln/exec/cuda/families/elementwise/lockstep.hpp>
#include <kiln/exec/cuda/families/elementwise/schedule.hpp>
#include <kiln/exec/cuda/families/elementwise/text.hpp>

namespace kiln::detail::families::elementwise {

/// Saves a multiplication and an argument's load for each vector.
inline void write_known_strides(kernel_writer& out) {
    out.set("known_strides", "");
    const std::size_t inputs = out.code.inputs.size();
    for (std::size_t i = 0; i < inputs + out.code.outputs.size(); ++i) {
        if (out.form.patterns[i] != access_pattern::packed) continue;
        out.line("known_strides", "__builtin_assume(args.{}{}.strides[rank - 1] == 1);",
                 i < inputs ? 'x' : 'y', i < inputs ? i : i - inputs);
    }
}

inline kernel_source schedule::write(const program& code) const {
    kernel_writer out{code, *this};
    std::int64_t margin = 0;
    for (std::size_t i = 0; i < code.inputs.size(); ++i) {
        if (form.patterns[i] != access_pattern::shifted) {
            write_input(out, i);
            continue;
        }
        margin = std::max(margin, 16 / code.inputs[i].element_bytes());
        declare_input(out, i);
        out.line("vector_loads", "in.x{0} = load_shifted(args.x{0}, chunk);", i);
        out.line("single_loads", "in.x{0} = load<strided>(args.x{0}, chunk);", i);
    }
    if (margin > 0) out.line("loads", "{}", out.filled(kernel_text::shifted_loads));
    out.set("margin", margin);
    write_known_strides(out);
    out.set("streamed", fmt::format("args.x{}", prefetched_));
    out.set("read_ahead", reads_ahead() ? out.filled(kernel_text::read_ahead) : "");
    form.width > 1 && code.has_loop() ? write_steps_in_lockstep(out) : write_steps(out);
    return out.finish({kernel_text::store, kernel_text::arguments, reads_ahead() ? kernel_text::prefetch : "",
                       margin > 0 ? kernel_text::shifted_load : "", kernel_text::reading,
                       kernel_text::computing, kernel_text::elementwise});
}

} // namespace kiln::detail::families::elementwise
