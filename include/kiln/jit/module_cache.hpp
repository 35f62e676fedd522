#pragma once

#include <kiln/jit/included_files.hpp>
#include <kiln/jit/kernel_cache.hpp>
#include <kiln/jit/module_binary.hpp>

namespace kiln::detail {

inline std::string recipe_of(const program_source& source, const std::string& files) {
    std::string recipe = "module 1\n" + recipe_of_options(source.options) + files;
    for (const auto& [name, text] : source.headers)
        recipe += fmt::format("header {} {} {}\n{}\n", name.size(), text.size(), name, text);
    for (const std::string& name : source.templates) recipe += fmt::format("template {}\n", name);
    return recipe + "source\n" + source.text;
}

/// What `open` makes of the binary of a user's source, which comes from memory, the disk or NVRTC.
template <class Open>
auto from_caches(context_state& where, const program_source& source, Open open) {
    kernel_cache& cache = kernel_cache::of(where);
    const auto compile = [&] {
        cache.compiler.log(source.file_name, "compiling", source.text);
        return pack_module(cache.compiler.nvrtc(source.file_name)
                               .compile_with_toolkit(included_files::with_standard_headers(source)));
    };
    const std::optional<std::string> files = included_files::digest(source);
    if (!files) return open(compile());

    const std::string recipe = recipe_of(source, *files);
    kernel_cache::entry& slot = cache.entry_for(recipe);
    const std::lock_guard lock{slot.mutex};
    if (!slot.binary.empty()) return open(slot.binary);
    std::optional<decltype(open(recipe))> opened;
    const auto load = [&](const std::string& binary) {
        opened.emplace(open(binary));
        slot.binary = binary;
    };
    if (cache.compiler.load_stored(recipe, load)) {
        cache.compiler.log(source.file_name, "read from the disk cache", source.text);
        return std::move(*opened);
    }
    const std::string binary = compile();
    // A header that was saved meanwhile may or may not be in the result.
    if (included_files::digest(source) != files) return open(binary);
    cache.compiler.store(recipe, binary);
    load(binary);
    return std::move(*opened);
}

} // namespace kiln::detail
