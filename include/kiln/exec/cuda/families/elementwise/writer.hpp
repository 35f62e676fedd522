#pragma once

#include <kiln/exec/cuda/families/elementwise/schedule.hpp>
#include <kiln/exec/cuda/families/elementwise/text.hpp>
#include <kiln/exec/cuda/kernel/chunks.hpp>

namespace kiln::detail::families::elementwise {

inline kernel_source schedule::write(const program& code) const {
    kernel_writer out{code, *this};
    for (std::size_t i = 0; i < code.inputs.size(); ++i) write_input(out, i);
    write_steps(out);
    return out.finish({kernel_text::store, kernel_text::arguments, kernel_text::reading,
                       kernel_text::computing, kernel_text::elementwise});
}

} // namespace kiln::detail::families::elementwise
