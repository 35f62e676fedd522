#pragma once

#include <kiln/exec/cuda/families/recipes/schedule.hpp>
#include <kiln/exec/cuda/families/recipes/text.hpp>
#include <kiln/exec/cuda/kernel/chunks.hpp>

namespace kiln::detail::families::recipes {

/// The recipe's constants, types, job and text. `threads` and `resident_blocks` must be defined before it.
inline std::string schedule::own_text(std::string_view kernel_name, bool is_fed,
                                      definition_writer& definitions) const {
    std::string text;
    for (const auto [constant, given] : algorithm_.constants)
        text += fmt::format("constexpr auto {} = {};\n", constant, given);
    for (const auto [alias, type] : algorithm_.types)
        text += fmt::format("using {} = {};\n", alias, definitions.type(type));
    if (const operation* combine = algorithm_.combine) {
        text += fmt::format("__forceinline__ {0} combine({0} a, {0} b) {{ return {1}(a, b); }}\n",
                            definitions.type(combine->result), definitions.function(*combine));
    }
    argument_writer members{form, definitions};
    list_job(members);
    text += fill_in("\nstruct job_t {\n    $members\n};\n\n", {{"members", members.text()}});
    if (algorithm_.part) text += algorithm_.part->text(definitions);

    const placeholders head{
        {"kernel_head",
         fmt::format(
             R"(extern "C" __global__ void __launch_bounds__(threads, resident_blocks) {}(const job_t job{}) {{)",
             kernel_name, is_fed ? ", const arguments args" : "")}};
    for (const std::string_view piece : algorithm_.text) text += fill_in(piece, head);
    return text;
}

inline kernel_source schedule::write(const program& code) const {
    if (code.outputs.empty()) {
        definition_writer definitions;
        const std::string kernel_name = fmt::format("kiln_{}", name);
        const std::string body = own_text(kernel_name, false, definitions);
        const std::string settings =
            fmt::format("constexpr int threads = {};\nconstexpr int resident_blocks = {};\n\n", form.threads,
                        form.resident_blocks);
        return generated_source(kernel_name, settings, definitions, body);
    }
    kernel_writer out{code, *this};
    out.set("prefetches", "");
    for (std::size_t i = 0; i < code.inputs.size(); ++i) {
        write_input(out, i);
        if (form.patterns[i] == access_pattern::packed && !code.inputs[i].is_counter)
            out.line("prefetches", "prefetch_from(args, args.x{}, start);", i);
    }
    write_steps(out);
    const std::string kernel_name = out.kernel_name(name);
    const std::string feeding = out.body(
        {kernel_text::arguments, kernel_text::prefetch, kernel_text::prefetching, kernel_text::feeding});
    return out.source(kernel_name, feeding + own_text(kernel_name, true, out.definitions));
}

} // namespace kiln::detail::families::recipes
