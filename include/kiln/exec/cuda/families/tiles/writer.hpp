#pragma once

#include <kiln/exec/cuda/families/tiles/schedule.hpp>
#include <kiln/exec/cuda/families/tiles/text.hpp>
#include <kiln/exec/cuda/kernel/chunks.hpp>

namespace kiln::detail::families::tiles {

inline kernel_source schedule::write(const program& code) const {
    kernel_writer out{code, *this};
    for (std::size_t i = 0; i < code.inputs.size(); ++i) {
        if (form.patterns[i] != access_pattern::staged) {
            write_input(out, i);
            continue;
        }
        declare_input(out, i);
        out.line("fills", "__shared__ tile<{1}> tile{0};\nfill(tile{0}, args, args.x{0}, corner);", i,
                 out.definitions.type(code.inputs[i].type));
        out.line("takes", "take(in[k].x{0}, tile{0}, k);", i);
    }
    write_steps(out);
    return out.finish({kernel_text::store, kernel_text::arguments, kernel_text::reading,
                       kernel_text::computing, kernel_text::tiles});
}

} // namespace kiln::detail::families::tiles
