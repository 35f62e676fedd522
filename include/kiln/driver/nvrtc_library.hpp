#pragma once

#include <kiln/core/environment.hpp>
#include <kiln/core/file.hpp>
#include <kiln/core/format.hpp>
#include <kiln/core/hash.hpp>

#include <nvrtc.h>

#include <dlfcn.h>

#include <string>
#include <vector>

namespace kiln::detail {

/// Where a CUDA Toolkit may be, the likeliest first.
[[gnu::cold]] inline std::vector<std::string> toolkit_roots() {
    std::vector<std::string> roots{environment("CUDA_HOME"), environment("CUDA_PATH"), "/usr/local/cuda",
                                   environment("CONDA_PREFIX")};
    std::erase(roots, "");
    return roots;
}

/// Where NVIDIA's libraries are looked for, as prefixes of a file name. The first is the loader's own path.
[[gnu::cold]] inline std::vector<std::string> library_folders() {
    std::vector<std::string> folders{""};
    for (const std::string& root : toolkit_roots())
        folders.insert(folders.end(), {root + "/lib64/", root + "/lib/"});
#ifdef KILN_NVRTC_DIR
    folders.emplace_back(KILN_NVRTC_DIR "/");
#endif
    return folders;
}

/// The functions of NVRTC that kiln calls. The library stays loaded for good.
class nvrtc_library {
    // First, because the table below is initialised through it.
    void* handle_;

    template <class Function>
    Function find(const char* name) const {
        void* address = ::dlsym(handle_, name);
        if (!address) throw compile_error(fmt::format("it lacks {}, so it is not NVRTC 12 or newer", name));
        return reinterpret_cast<Function>(address);
    }

public:
// NOLINTNEXTLINE(bugprone-macro-parentheses): both arguments are names.
#define KILN_NVRTC_FUNCTION(member, name) const decltype(&::name) member = find<decltype(&::name)>(#name)

    KILN_NVRTC_FUNCTION(read_version, nvrtcVersion);
    KILN_NVRTC_FUNCTION(error_string, nvrtcGetErrorString);
    KILN_NVRTC_FUNCTION(architecture_count, nvrtcGetNumSupportedArchs);
    KILN_NVRTC_FUNCTION(architectures, nvrtcGetSupportedArchs);
    KILN_NVRTC_FUNCTION(create_program, nvrtcCreateProgram);
    KILN_NVRTC_FUNCTION(destroy_program, nvrtcDestroyProgram);
    KILN_NVRTC_FUNCTION(compile_program, nvrtcCompileProgram);
    KILN_NVRTC_FUNCTION(add_name, nvrtcAddNameExpression);
    KILN_NVRTC_FUNCTION(lowered_name, nvrtcGetLoweredName);
    KILN_NVRTC_FUNCTION(log_size, nvrtcGetProgramLogSize);
    KILN_NVRTC_FUNCTION(log, nvrtcGetProgramLog);
    KILN_NVRTC_FUNCTION(cubin_size, nvrtcGetCUBINSize);
    KILN_NVRTC_FUNCTION(cubin, nvrtcGetCUBIN);
    KILN_NVRTC_FUNCTION(ptx_size, nvrtcGetPTXSize);
    KILN_NVRTC_FUNCTION(ptx, nvrtcGetPTX);

#undef KILN_NVRTC_FUNCTION

    /// Loads the newest NVRTC whose major version is at most `newest_major`, or the one KILN_NVRTC names.
    [[gnu::cold]] static nvrtc_library open(int newest_major) {
        std::string attempts;
        for (const std::string& path : candidates(newest_major)) {
            void* handle = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
            if (!handle) {
                attempts += fmt::format("\n  {}", ::dlerror());
                continue;
            }
            try {
                return nvrtc_library{handle};
            } catch (const error& unusable) {
                attempts += fmt::format("\n  {}: {}", path, unusable.what());
            }
        }
        throw compile_error(
            fmt::format("NVRTC, which compiles kiln's kernels, was not found. Install the CUDA Toolkit {0} "
                        "or its package cuda-nvrtc, or set KILN_NVRTC to the path of libnvrtc.so.{0}. "
                        "Tried:{1}",
                        newest_major, attempts));
    }

    /// 1209 for 12.9.
    int version() const { return major_ * 100 + minor_; }

    /// Tells builds apart, which the two-part version does not.
    const std::string& build() const { return build_; }

    const std::string& path() const { return path_; }

    void check(nvrtcResult result) const {
        if (result != NVRTC_SUCCESS)
            throw compile_error(fmt::format("NVRTC failed: {}", error_string(result)));
    }

private:
    [[gnu::cold]] explicit nvrtc_library(void* handle) : handle_(handle) {
        check(read_version(&major_, &minor_));
        Dl_info origin{};
        ::dladdr(reinterpret_cast<void*>(read_version), &origin);
        path_ = origin.dli_fname ? origin.dli_fname : "";

        // NVRTC opens its builtins by bare name, which fails for a folder that is off the loader's path.
        const std::string folder = path_.substr(0, path_.rfind('/') + 1);
        ::dlopen(fmt::format("{}libnvrtc-builtins.so.{}.{}", folder, major_, minor_).c_str(),
                 RTLD_NOW | RTLD_LOCAL);

        // The first page holds the ELF headers and the linker's build id.
        input_file image{"identifying NVRTC", path_};
        const std::size_t bytes = image.remaining();
        build_ = fmt::format("{}.{}-{}-{:016x}", major_, minor_, bytes, stable_hash(image.read_up_to(4096)));
    }

    [[gnu::cold]] static std::vector<std::string> candidates(int newest_major) {
        if (const std::string chosen = environment("KILN_NVRTC"); !chosen.empty()) return {chosen};

        std::vector<std::string> paths;
        for (int major = newest_major; major >= 12; --major) {
            for (const std::string& folder : library_folders())
                paths.push_back(fmt::format("{}libnvrtc.so.{}", folder, major));
        }
        return paths;
    }

    int major_ = 0;
    int minor_ = 0;
    std::string path_;
    std::string build_;
};

} // namespace kiln::detail
