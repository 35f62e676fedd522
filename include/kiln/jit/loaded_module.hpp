#pragma once

#include <kiln/jit/linker.hpp>
#include <kiln/jit/module_cache.hpp>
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

    /// Relocatable source is linked by itself.
    static loaded_module build(context_state& where, const program_source& source) {
        return from_caches(where, source, [&](const std::string& binary) {
            if (!is_relocatable(source)) return loaded_module{where, binary};
            const link_input alone{source.file_name, binary};
            return loaded_module{where, linked(where, std::array{&alone})};
        });
    }

    static std::string linked(context_state& where, std::span<const link_input* const> inputs) {
        return linker::link(where, inputs, kernel_cache::of(where).compiler.nvrtc_path());
    }

    compiled_program program;
    image_symbols symbols;
    CUmodule handle = nullptr;
    /// Stands for the code and the variables in stream order, and unloads them after their last use.
    storage_ptr anchor;
};

} // namespace kiln::detail
