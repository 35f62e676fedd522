#pragma once

#include <kiln/core/format.hpp>
#include <kiln/exec/cuda/kernel/text_template.hpp>
#include <kiln/plan/compound.hpp>

// The source of steps, and of the compounds that are made of them. `definitions` is a definition_writer.

namespace kiln::detail {

/// "a, b, c", with each value as `spell` gives it.
std::string listed(std::span<const value> values, auto spell) {
    std::string joined;
    for (const value each : values) joined += (joined.empty() ? "" : ", ") + spell(each);
    return joined;
}

/// A line for each step, which defines v0, v1 and so on. None is a fold.
std::string text_of_steps(std::span<const step> steps, auto& definitions, auto spell) {
    std::string text;
    for (std::size_t i = 0, first = 0; i < steps.size(); ++i) {
        const step& each = steps[i];
        const std::string type = definitions.type(each.type());
        const std::string call =
            fmt::format("{}({})", definitions.function(*each.function), listed(each.used(), spell));
        if (!each.part_of()) {
            text += fmt::format("const {} v{} = {};\n", type, i, call);
            continue;
        }
        if (!continues_call(steps, i)) text += fmt::format("const auto all{} = {};\n", first = i, call);
        text += fmt::format("[[maybe_unused]] const {} v{} = all{}.r{};\n", type, i, first,
                            result_number(*each.function));
    }
    return text;
}

namespace kernel_text {

inline constexpr std::string_view compound_block = R"(__forceinline__ $type $name($parameters) {
    $steps
    return {$results};
}

)";

inline constexpr std::string_view compound_function = R"(__forceinline__ $type $name($parameters) {
    $body
}

)";

inline constexpr std::string_view counted_loop = R"($type now{$start};
#pragma unroll $copies
for (int turn = 0; turn < $limit; ++turn) now = $last($now);
return now;)";

inline constexpr std::string_view tested_loop = R"($type now{$start};
int turn = 0;
$quick_turns
#pragma unroll 1
for (; turn < $limit && $first($now); ++turn) now = $last($now);
return now;)";

inline constexpr std::string_view quick_turns = R"(const auto nears_limit = [&] {
#pragma unroll 1
    for (; turn <= $limit - $copies; turn += $copies) {
#pragma unroll
        for (int k = 0; k < $copies; ++k) {
            if (!$sufficient($now)) return false;
            now = $last($now);
        }
    }
    return true;
};
if (!nears_limit()) {
    if (!$first($now)) return now;
    // The quick test could not tell, which is rare, and the turns were not counted one by one.
    now = {$start};
    turn = 0;
})";

inline constexpr std::string_view branch = "return a0 ? $first($given) : $last($given);";

} // namespace kernel_text

/// The function of one block, which has the compound's parameters.
inline std::string name_of_block(const std::string& compound_name, std::size_t block) {
    return fmt::format("{}_{}", compound_name, block);
}

/// How often a loop's body stands in the source. Counting the turns would be a large part of a short one.
inline int copies_of_body(const compound& loop) {
    return loop.instructions <= 24 ? 8 : loop.instructions <= 48 ? 4 : 1;
}

/// The compiler would read each scalar of a long loop from the kernel's arguments on every turn. It cannot
/// know that threadIdx.z is 0, and so keeps these copies in registers. For a few scalars that costs more than
/// it saves.
inline std::string scalars_in_registers(const compound& loop) {
    constexpr std::size_t fewest = 20, most_registers = 40;
    std::string text;
    std::size_t count = 0;
    for (std::size_t i = loop.results.size(); i < loop.parameters.size(); ++i) {
        if (loop.parameters[i].type != dtype::f32 || ++count + loop.results.size() > most_registers) continue;
        text += fmt::format(
            "a{0} = __uint_as_float(__byte_perm(__float_as_uint(a{0}), 0, 0x3210 + threadIdx.z));\n", i);
    }
    return count >= fewest ? text : "";
}

/// Defines a function of that name, whose results are the members r0, r1 and so on of a struct.
std::string text_of_compound(const compound& whole, const std::string& name, auto& definitions) {
    const auto spell = [](value used) {
        return fmt::format("{}{}", used.from == value::list::inputs ? 'a' : 'v', used.index);
    };
    const std::size_t states = whole.results.size();
    const std::string type = "results_of_" + name;
    placeholders parts{{"name", name},
                       {"type", type},
                       {"first", name_of_block(name, 0)},
                       {"last", name_of_block(name, whole.blocks.size() - 1)},
                       {"sufficient", name_of_block(name, whole.blocks.size() > 2 ? 1 : 0)},
                       {"limit", fmt::format("a{}", states)},
                       {"copies", std::to_string(copies_of_body(whole))}};
    const auto append = [&](std::string_view list, const std::string& item) {
        parts[list] += (parts[list].empty() ? "" : ", ") + item;
    };
    for (std::size_t i = 0; i < whole.parameters.size(); ++i) {
        const std::string own = fmt::format("a{}", i);
        append("parameters", fmt::format("{} {}", definitions.type(whole.parameters[i].type), own));
        append("given", own);
        append("now", i < states ? fmt::format("now.r{}", i) : i == states ? "turn" : own);
        if (i < states) append("start", own);
    }

    std::string text = fmt::format("struct {} {{\n", type);
    for (std::size_t i = 0; i < states; ++i)
        text += fmt::format("    {} r{};\n", definitions.type(whole.results[i].result), i);
    text += "};\n\n";
    for (std::size_t i = 0; i < whole.blocks.size(); ++i) {
        const bool is_test = whole.is == compound::form::loop && i + 1 < whole.blocks.size();
        text += fill_in(kernel_text::compound_block,
                        {{"type", is_test ? "bool" : type},
                         {"name", whole.is == compound::form::function ? name : name_of_block(name, i)},
                         {"parameters", parts["parameters"]},
                         {"steps", text_of_steps(whole.blocks[i].steps, definitions, spell)},
                         {"results", listed(whole.blocks[i].results, spell)}});
    }
    if (whole.is == compound::form::function) return text;

    parts["quick_turns"] = copies_of_body(whole) > 1 ? fill_in(kernel_text::quick_turns, parts) : "";
    parts["body"] = fill_in(whole.is == compound::form::branch ? kernel_text::branch
                            : whole.has_condition()            ? kernel_text::tested_loop
                                                               : kernel_text::counted_loop,
                            parts);
    if (whole.is == compound::form::loop && copies_of_body(whole) == 1)
        parts["body"].insert(0, scalars_in_registers(whole));
    return text + fill_in(kernel_text::compound_function, parts);
}

} // namespace kiln::detail
