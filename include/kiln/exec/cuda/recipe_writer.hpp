#pragma once

#include <kiln/exec/cuda/definition_writer.hpp>
#include <kiln/exec/cuda/recipe.hpp>
#include <kiln/jit/kernel_cache.hpp>

namespace kiln::detail {

inline kernel_source generated_source(const std::string& name, std::string_view settings,
                                      const definition_writer& definitions, const std::string& body) {
    // Without contraction each operation rounds as it does alone, so fusing never changes a value.
    kernel_source source{name,
                         fmt::format("{}{}{}", settings, definitions.text(), body),
                         {"--std=c++17", "--device-as-default-execution-space", "--fmad=false"}};
    // This hides textures and the runtime's types, which only the user's functions could want.
    if (!definitions.has_users_code()) source.options.emplace_back("--minimal");
    return source;
}

/// A recipe's constants, types, job and text. `threads` and `resident_blocks` must be defined before it.
inline std::string recipe_text(const recipe& algorithm, std::string_view kernel_name, bool is_fed,
                               definition_writer& definitions) {
    std::string text;
    for (const auto [name, value] : algorithm.constants)
        text += fmt::format("constexpr auto {} = {};\n", name, value);
    for (const auto [name, type] : algorithm.types)
        text += fmt::format("using {} = {};\n", name, definitions.type(type));
    if (const operation* combine = algorithm.combine) {
        text += fmt::format("__forceinline__ {0} combine({0} a, {0} b) {{ return {1}(a, b); }}\n",
                            definitions.type(combine->result), definitions.function(*combine));
    }
    text += "\nstruct job_t {\n";
    for (const job_member& each : algorithm.job) {
        const bool is_pointer = each.declaration.find('*') != std::string_view::npos;
        text += fmt::format("    {}{};\n", is_pointer ? "" : "long long ", each.declaration);
    }
    text += "};\n\n";

    const placeholders head{
        {"kernel_head",
         fmt::format(
             R"(extern "C" __global__ void __launch_bounds__(threads, resident_blocks) {}(const job_t job{}) {{)",
             kernel_name, is_fed ? ", const arguments args" : "")}};
    for (const std::string_view piece : algorithm.text) text += fill_in(piece, head);
    return text;
}

/// For a kernel that no program feeds.
inline kernel_source write_alone(const recipe& algorithm, const kernel_form& form) {
    definition_writer definitions;
    const std::string name = fmt::format("kiln_{}", algorithm.name);
    const std::string body = recipe_text(algorithm, name, false, definitions);
    return generated_source(
        name,
        fmt::format("constexpr int threads = {};\nconstexpr int resident_blocks = {};\n\n", form.threads,
                    form.resident_blocks),
        definitions, body);
}

} // namespace kiln::detail
