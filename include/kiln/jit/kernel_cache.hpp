#pragma once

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

struct loaded_kernel {
    CUfunction function = nullptr;
    std::string name;
};

/// One context's kernels. They stay loaded for good. Threads that ask for the same kernel share one compile,
/// and different kernels compile side by side.
class kernel_cache {
public:
    struct entry {
        std::mutex mutex;
        loaded_kernel kernel;
        /// For a user's module, which each kernel_module loads anew, to have variables of its own.
        std::string binary;
    };

    explicit kernel_cache(context_state& owner)
        : compiler(10 * owner.attributes.compute_major + owner.attributes.compute_minor,
                   owner.native.driver->major_version()),
          context_(owner) {}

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
        if (!slot.kernel.function) slot.kernel = {build(source, recipe), source.name};
        return slot.kernel;
    }

    entry& entry_for(const std::string& recipe) {
        const std::lock_guard lock{mutex_};
        return entries_[recipe];
    }

private:
    CUfunction build(const kernel_source& source, const std::string& recipe) {
        CUfunction function = nullptr;
        if (compiler.load_stored(recipe,
                                 [&](const std::string& image) { function = load(image, source.name); })) {
            compiler.log(source.name, "read from the disk cache", source.text);
            return function;
        }
        compiler.log(source.name, "compiling", source.text);
        const std::string image = compiler.nvrtc(source.name).compile(source.text, source.options);
        compiler.store(recipe, image);
        return load(image, source.name);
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
