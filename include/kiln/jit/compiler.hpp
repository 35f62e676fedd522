#pragma once

#include <kiln/driver/architecture.hpp>
#include <kiln/driver/nvrtc_library.hpp>
#include <kiln/jit/module_header.hpp>
#include <kiln/runtime/device/stats.hpp>
#include <kiln/runtime/device/watching.hpp>

#include <algorithm>
#include <memory>
#include <span>

namespace kiln::detail {

struct program_source {
    /// For the log, and for includes beside it.
    std::string file_name;
    std::string text;
    std::vector<std::string> options{};
    std::vector<module_header> headers{};
    std::vector<std::string> templates{};
};

struct compiled_program {
    std::string image;
    /// Each template's name and symbol.
    std::vector<std::pair<std::string, std::string>> symbols;
};

inline std::string folder_of(const std::string& path) {
    const std::size_t slash = path.rfind('/');
    return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

inline bool is_toolkit_folder(const std::string& folder) {
    return ::access((folder + "/cuda_fp16.h").c_str(), R_OK) == 0;
}

inline std::string toolkit_headers_beside(const std::string& nvrtc_path) {
    std::vector<std::string> roots = toolkit_roots();
    // The second is where pip puts them for CUDA 12.
    const std::string beside = folder_of(nvrtc_path);
    roots.insert(roots.begin(), {beside + "..", beside + "../../cuda_runtime"});
    // Debian's packages put them among the system's own.
    roots.emplace_back("/usr");
    for (const std::string& root : roots) {
        for (const char* inside : {"/include", "/targets/x86_64-linux/include", "/targets/sbsa-linux/include",
                                   "/targets/aarch64-linux/include"}) {
            if (is_toolkit_folder(root + inside)) return root + inside;
        }
    }
    return {};
}

/// Turns CUDA source into an image that one kind of GPU can load.
class compiler {
public:
    /// `architecture` is 90 for compute capability 9.0.
    compiler(int architecture, int driver_major)
        : nvrtc_(nvrtc_library::open(newest_toolkit_for(architecture, driver_major))) {
        choose_target(architecture);
    }

    /// "sm_90" for a cubin, "compute_90" for PTX.
    const std::string& target() const { return target_; }
    const std::string& build() const { return nvrtc_.build(); }
    const nvrtc_library& library() const { return nvrtc_; }

    /// The folder of the toolkit's headers; empty if there is none.
    std::string toolkit_headers() const { return toolkit_headers_beside(nvrtc_.path()); }

    std::string compile(const std::string& source, std::span<const std::string> options) const {
        return compile_alone({"kernel.cu", source, {options.begin(), options.end()}}).image;
    }

    /// Looks for includes beside the source and in the toolkit too.
    compiled_program compile_with_toolkit(program_source source) const {
        source.options.push_back("-I" + folder_of(source.file_name));
        if (const std::string folder = toolkit_headers(); !folder.empty())
            source.options.insert(source.options.end(), {"-I" + folder, "-I" + folder + "/cccl"});
        return compile_alone(source);
    }

private:
    [[gnu::cold]] compiled_program compile_alone(const program_source& source) const {
        const auto names_target = [](const std::string& option) {
            return option.starts_with("-arch") || option.starts_with("--gpu-architecture");
        };
        const bool has_own_target = std::any_of(source.options.begin(), source.options.end(), names_target);
        const std::string target_option = "--gpu-architecture=" + target_;
        std::vector<const char*> arguments;
        if (!has_own_target) arguments.push_back(target_option.c_str());
        for (const std::string& option : source.options) {
            // It only saves time, and older versions refuse it.
            if (option != "--minimal" || nvrtc_.version() >= 1209) arguments.push_back(option.c_str());
        }
        // Neither changes the result. NVRTC's own cache would duplicate ours, and it starts the driver.
        if (nvrtc_.version() >= 1209)
            arguments.insert(arguments.end(), {"--no-cache", "--modify-stack-limit=false"});

        nvrtcProgram program = create(source);
        const auto destroy = [&](nvrtcProgram* finished) { nvrtc_.destroy_program(finished); };
        const std::unique_ptr<nvrtcProgram, decltype(destroy)> owner{&program, destroy};
        const auto fetch = [&](auto get_size, auto get_bytes) {
            std::size_t size = 0;
            nvrtc_.check(get_size(program, &size));
            std::string bytes(size, '\0');
            if (size > 0) nvrtc_.check(get_bytes(program, bytes.data()));
            return bytes;
        };
        for (const std::string& name : source.templates) nvrtc_.check(nvrtc_.add_name(program, name.c_str()));

        const nvrtcResult result =
            nvrtc_.compile_program(program, static_cast<int>(arguments.size()), arguments.data());
        if (result != NVRTC_SUCCESS) {
            throw compile_error(fmt::format("NVRTC could not compile a kernel for {} ({}):\n{}",
                                            has_own_target ? "its own target" : target_,
                                            nvrtc_.error_string(result),
                                            fetch(nvrtc_.log_size, nvrtc_.log).c_str()));
        }
        ++counters.compiles;
        count_if_profiled(counted::compile);
        // A virtual architecture gives no cubin.
        compiled_program compiled{fetch(nvrtc_.cubin_size, nvrtc_.cubin), {}};
        if (compiled.image.empty()) compiled.image = fetch(nvrtc_.ptx_size, nvrtc_.ptx);
        for (const std::string& name : source.templates) {
            const char* symbol = nullptr;
            nvrtc_.check(nvrtc_.lowered_name(program, name.c_str(), &symbol));
            compiled.symbols.emplace_back(name, symbol);
        }
        return compiled;
    }

    [[gnu::cold]] nvrtcProgram create(const program_source& source) const {
        std::vector<const char*> names;
        std::vector<const char*> texts;
        for (const module_header& header : source.headers) {
            names.push_back(header.name.c_str());
            texts.push_back(header.text.c_str());
        }
        nvrtcProgram program = nullptr;
        nvrtc_.check(nvrtc_.create_program(&program, source.text.c_str(), source.file_name.c_str(),
                                           static_cast<int>(names.size()), texts.data(), names.data()));
        return program;
    }

    // Where no cubin would run, the driver has to compile PTX.
    [[gnu::cold]] void choose_target(int architecture) {
        int count = 0;
        nvrtc_.check(nvrtc_.architecture_count(&count));
        std::vector<int> known(static_cast<std::size_t>(count));
        nvrtc_.check(nvrtc_.architectures(known.data()));
        std::erase_if(
            known, [&](int each) { return each > architecture || (is_tegra(each) && each != architecture); });
        if (known.empty()) {
            throw unsupported(
                fmt::format("NVRTC {} cannot compile for compute capability {}.{}; NVRTC 12 serves "
                            "5.0 and newer, and KILN_NVRTC selects it",
                            nvrtc_.version() / 100, architecture / 10, architecture % 10));
        }
        const int best = *std::max_element(known.begin(), known.end());
        target_ = fmt::format("{}_{}", cubin_runs_on(best, architecture) ? "sm" : "compute", best);
    }

    nvrtc_library nvrtc_;
    std::string target_;
};

} // namespace kiln::detail
