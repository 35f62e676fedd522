#pragma once

#include <kiln/core/parallel.hpp>
#include <kiln/jit/kernel_source.hpp>
#include <kiln/jit/stored_compiler.hpp>
#include <kiln/runtime/order/context_state.hpp>

#include <map>
#include <unordered_map>

namespace kiln::detail {

inline std::string recipe_of_options(const std::vector<std::string>& options) {
    std::string recipe;
    for (const std::string& option : options) recipe += fmt::format("option {} {}\n", option.size(), option);
    return recipe;
}

inline std::string recipe_of(const kernel_source& source) {
    return recipe_of_options(source.options) + "source\n" + source.text;
}

/// All that decides what image a compile gives.
inline std::string cache_key(const compiler& nvrtc, const kernel_source& source) {
    return key_head(nvrtc) + recipe_of(source);
}

/// One context's kernels. They stay loaded for good. Threads that ask for the same kernel share one compile,
/// and different kernels compile side by side.
class kernel_cache {
public:
    struct entry {
        std::mutex mutex;
        loaded_kernel kernel;
        /// Compiled ahead, and not yet loaded.
        std::string image;
        /// For a user's module, which each kernel_module loads anew, to have variables of its own.
        std::string binary;
    };

    explicit kernel_cache(context_state& owner)
        : compiler(architecture_of(owner.attributes), owner.native.driver->major_version()), context_(owner) {
    }

    stored_compiler compiler;

    static kernel_cache& of(context_state& owner) {
        owner.native.driver->require_same_process();
        static std::mutex mutex;
        static auto& caches = *new std::map<context_state*, kernel_cache>;
        const std::lock_guard lock{mutex};
        return caches.try_emplace(&owner, owner).first->second;
    }

    const loaded_kernel& get(const kernel_source& source) {
        const std::string recipe = recipe_of(source);
        entry& slot = entry_for(recipe);
        const std::lock_guard lock{slot.mutex};
        if (!load_if_compiled(slot, source, recipe))
            slot.kernel = {load(compile(source, recipe), source.name), source.name};
        return slot.kernel;
    }

    /// Null if the kernel has yet to be compiled.
    const loaded_kernel* find(const kernel_source& source) {
        const std::string recipe = recipe_of(source);
        entry& slot = entry_for(recipe);
        const std::lock_guard lock{slot.mutex};
        return load_if_compiled(slot, source, recipe) ? &slot.kernel : nullptr;
    }

    /// Compiles those that are new, on threads that end before this returns and never call the driver. A
    /// failure is left for `get` to meet, since the kernel may turn out not to be needed.
    [[gnu::cold]] void compile_ahead(std::span<const kernel_source> sources) {
        constexpr std::size_t most_threads = 8;
        const std::size_t threads = std::min({sources.size(), usable_cores(), most_threads});
        if (threads < 2) return;
        std::atomic<std::size_t> next = 0;
        run_shares(threads, [&](std::size_t) {
            for (std::size_t i = next++; i < sources.size(); i = next++) {
                const std::string recipe = recipe_of(sources[i]);
                entry& slot = entry_for(recipe);
                const std::lock_guard lock{slot.mutex};
                if (slot.kernel.function || !slot.image.empty() || compiler.has_stored(recipe)) continue;
                try {
                    slot.image = compile(sources[i], recipe);
                } catch (const compile_error&) {
                    return;
                }
            }
        });
    }

    entry& entry_for(const std::string& recipe) {
        const std::lock_guard lock{mutex_};
        return entries_[recipe];
    }

private:
    bool load_if_compiled(entry& slot, const kernel_source& source, const std::string& recipe) {
        const auto take = [&](const std::string& image) {
            slot.kernel = {load(image, source.name), source.name};
        };
        if (slot.kernel.function) return true;
        if (!slot.image.empty())
            take(std::exchange(slot.image, {}));
        else if (compiler.load_stored(recipe, take))
            compiler.log(source.name, "read from the disk cache", source.text);
        return slot.kernel.function != nullptr;
    }

    std::string compile(const kernel_source& source, const std::string& recipe) {
        compiler.log(source.name, "compiling", source.text);
        std::string image = compiler.nvrtc(source.name).compile(source.text, source.options);
        compiler.store(recipe, image);
        return image;
    }

    CUfunction load(const std::string& image, const std::string& name) const {
        const active_context cuda{context_.native};
        CUfunction function = nullptr;
        const auto attempt = [&] {
            CUmodule module = nullptr;
            CUresult result = cuda->module_load(&module, image.data());
            if (result != CUDA_SUCCESS) return result;
            result = cuda->module_function(&function, module, name.c_str());
            if (result != CUDA_SUCCESS) cuda->module_unload(module);
            return result;
        };
        cuda->check(with_room(context_, attempt), fmt::format("loading kernel {}", name));
        return function;
    }

    context_state& context_;
    std::mutex mutex_;
    std::unordered_map<std::string, entry> entries_;
};

} // namespace kiln::detail
