#pragma once

#include <kiln/exec/cuda/kernel/chunks.hpp>

// The points of a chunk can take the turns of a short for_loop together. The compiler then does once what
// depends on the turn alone, such as reading a table.

namespace kiln::detail::families::elementwise {

inline constexpr int most_points_in_lockstep = 4;

/// Whether the program has loops, and all of them suit.
inline bool may_run_in_lockstep(const program& code) {
    const auto suits = [](const step& each) {
        if (each.kind() != operation_kind::loop) return true;
        const compound& whole = *each.part_of();
        return whole.is == compound::form::loop && !whole.has_condition() && !whole.has_inner_loop &&
               copies_of_body(whole) > 1;
    };
    return code.has_loop() && std::ranges::all_of(code.steps, suits) && instructions_in(code) <= 160;
}

/// Leaves the loop over the points, and enters another.
inline constexpr std::string_view turns_in_lockstep = R"(    $all[i] = {$start};
}
#pragma unroll $copies
for (int turn = 0; turn < $limit; ++turn) {
#pragma unroll
    for (int i = 0; i < count; ++i) $all[i] = $body($now);
}
#pragma unroll
for (int i = 0; i < count; ++i) {
)";

/// In place of `write_steps`. Each step's values are an array.
inline void write_steps_in_lockstep(kernel_writer& out) {
    const std::vector<step>& steps = out.code.steps;
    const auto spell = [](value used) {
        return used.from == value::list::steps ? fmt::format("v{}[i]", used.index) : spelled_in_chunk(used);
    };
    std::string all;
    for (std::size_t i = 0; i < steps.size(); ++i) {
        const step& each = steps[i];
        out.line("output_packs", "[[maybe_unused]] {} v{}[count];", out.definitions.type(each.type()), i);
        if (each.kind() != operation_kind::loop) {
            out.line("steps", "v{}[i] = {};", i, out.call(each, spell));
            continue;
        }
        if (!continues_call(steps, i)) {
            const std::string name = out.definitions.function(*each.function);
            const std::size_t states = each.part_of()->results.size();
            all = fmt::format("all{}", i);
            std::string now;
            for (std::size_t k = 0; k < states; ++k) now += fmt::format("{}[i].r{}, ", all, k);
            now += "turn";
            for (const value captured : each.used().subspan(states + 1)) now += ", " + spell(captured);
            out.line("output_packs", "results_of_{} {}[count];", name, all);
            out.line("steps", "{}",
                     fill_in(turns_in_lockstep, {{"all", all},
                                                 {"start", listed(each.used().first(states), spell)},
                                                 {"copies", std::to_string(copies_of_body(*each.part_of()))},
                                                 {"limit", spell(each.used()[states])},
                                                 {"body", name_of_block(name, 0)},
                                                 {"now", now}}));
        }
        out.line("steps", "v{}[i] = {}[i].r{};", i, all, result_number(*each.function));
    }
    write_outputs(out, spell);
}

} // namespace kiln::detail::families::elementwise
