#pragma once

#include <kiln/exec/cuda/kernel/vector_access.hpp>

namespace kiln::detail {

/// Fits a form to a kernel whose threads read a program's values, `width` at a time, and hold about 128
/// bytes. Chunks run through the axes from `first` to `last`.
inline kernel_form form_for(const program& code, int width, int first, int last,
                            const schedule_limits& limits) {
    kernel_form form;
    // With three blocks to a multiprocessor, wide values and many inputs would spill registers.
    form.resident_blocks = width < 4 || code.inputs.size() > 4 ? 2 : 3;
    const int copies = std::min(copies_allowed(code), 32);
    vector_access{code, first, last}.impose(form, std::min(width, copies));

    std::int64_t read = 0;
    for (const array_operand& input : code.inputs) read += input.is_counter ? 0 : input.element_bytes();
    const std::int64_t held = std::max(read * form.width, vector_bytes * form.width / width);
    form.unroll =
        power_of_two_below(128 / held, std::min<std::int64_t>(copies / form.width, limits.most_held));

    // The last tile may reach far beyond the end.
    std::int64_t largest = code.kept_size() * code.reduced_size();
    for (const array_operand& input : code.inputs) {
        const auto [lowest, highest] = reach_of(code.extents, input.place.strides);
        largest = std::max(largest, highest - lowest);
    }
    form.has_wide_indices = largest > limits.max_narrow_index;
    return form;
}

} // namespace kiln::detail
