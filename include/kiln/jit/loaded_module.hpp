#pragma once

#include <kiln/jit/included_files.hpp>
#include <kiln/jit/kernel_cache.hpp>
#include <kiln/jit/module_binary.hpp>
#include <kiln/runtime/transfer/foreign_memory.hpp>

namespace kiln::detail {

/// A user's module in a context.
class loaded_module {
public:
    loaded_module(context_state& where, std::string_view binary)
        : program(unpack_module(binary)), symbols(program.image) {
        const active_context cuda{where.native};
        const CUresult result =
            with_room(where, [&] { return cuda->module_load(&handle, program.image.c_str()); });
        if (result == CUDA_ERROR_NO_BINARY_FOR_GPU) {
            throw cuda_error(
                fmt::format("kernel_module: the binary is not for {}, of compute capability {}.{}; "
                            "compile it on such a GPU, or as PTX with --gpu-architecture=compute_75",
                            to_string(where.device), where.attributes.compute_major,
                            where.attributes.compute_minor),
                result);
        }
        cuda->check(result, "loading a kernel_module");
        const auto unload = [loaded = handle](const cuda_driver& driver) { driver.module_unload(loaded); };
        anchor =
            make_foreign_storage(where, memory_kind::device, nullptr, 0, owner_that(where.native, unload));
    }

    /// From memory, the disk or NVRTC.
    static loaded_module build(context_state& where, const program_source& source) {
        kernel_cache& cache = kernel_cache::of(where);
        const auto compile = [&] {
            cache.compiler.log(source.file_name, "compiling", source.text);
            return pack_module(cache.compiler.nvrtc(source.file_name).compile_with_toolkit(source));
        };
        const std::optional<std::string> files = included_files::digest(source);
        if (!files) return {where, compile()};

        const std::string recipe = recipe_of(source, *files);
        kernel_cache::entry& slot = cache.entry_for(recipe);
        const std::lock_guard lock{slot.mutex};
        if (!slot.binary.empty()) return {where, slot.binary};
        std::optional<loaded_module> loaded;
        const auto load = [&](const std::string& binary) {
            loaded.emplace(where, binary);
            slot.binary = binary;
        };
        if (cache.compiler.load_stored(recipe, load)) {
            cache.compiler.log(source.file_name, "read from the disk cache", source.text);
            return std::move(*loaded);
        }
        const std::string binary = compile();
        // A header that was saved meanwhile may or may not be in the result.
        if (included_files::digest(source) != files) return {where, binary};
        cache.compiler.store(recipe, binary);
        load(binary);
        return std::move(*loaded);
    }

    compiled_program program;
    image_symbols symbols;
    CUmodule handle = nullptr;
    /// Stands for the code and the variables in stream order, and unloads them after their last use.
    storage_ptr anchor;

private:
    static std::string recipe_of(const program_source& source, const std::string& files) {
        std::string recipe = "module 1\n" + recipe_of_options(source.options) + files;
        for (const auto& [name, text] : source.headers)
            recipe += fmt::format("header {} {} {}\n{}\n", name.size(), text.size(), name, text);
        for (const std::string& name : source.templates) recipe += fmt::format("template {}\n", name);
        return recipe + "source\n" + source.text;
    }
};

} // namespace kiln::detail
