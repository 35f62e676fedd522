#pragma once

#include <kiln/jit/module_binary.hpp>
#include <kiln/runtime/order/context_state.hpp>

#include <cstring>

namespace kiln::detail {

/// Relocatable device code.
struct link_input {
    /// For the linker's log.
    std::string name;
    compiled_program program;
    CUjitInputType kind;

    /// Takes what pack_module gives, or what NVIDIA's tools write.
    link_input(std::string origin, std::string_view binary)
        : name(std::move(origin)), program(unpack_module(binary)), kind(checked_kind(program.image)) {}

    /// Host objects, archives and fatbins may be compressed, so they might.
    bool may_call_device_runtime() const {
        return (kind != CU_JIT_INPUT_CUBIN && kind != CU_JIT_INPUT_PTX) ||
               program.image.find("__cudaCDP") != std::string::npos;
    }

private:
    CUjitInputType checked_kind(std::string_view image) const {
        if (image.starts_with("!<arch>\n")) return CU_JIT_INPUT_LIBRARY;
        Elf64_Ehdr header{};
        const bool is_elf = image.starts_with(ELFMAG) && image.size() >= sizeof header;
        if (is_elf) std::memcpy(&header, image.data(), sizeof header);
        if (is_elf && header.e_type != ET_REL) {
            throw value_error(
                fmt::format("kernel_module::part: {} is linked already; compile it as a part, or "
                            "with nvcc's -rdc=true",
                            name));
        }
        if (is_elf && header.e_machine != EM_CUDA) return CU_JIT_INPUT_OBJECT;
        const image_symbols whole{image};
        return is_elf ? CU_JIT_INPUT_CUBIN : whole.are_listed ? CU_JIT_INPUT_PTX : CU_JIT_INPUT_FATBINARY;
    }
};

/// The last such option counts, as it does for NVRTC.
inline bool is_relocatable(const program_source& source) {
    bool found = false;
    for (const std::string& option : source.options) {
        if (option == "-dc" || option == "--device-c") found = true;
        if (option.starts_with("-rdc") || option.starts_with("--relocatable-device-code"))
            found = option.ends_with("true");
    }
    return found;
}

/// The library through which kernels launch kernels; empty if there is none.
[[gnu::cold]] inline std::string device_runtime_beside(const std::string& nvrtc_path) {
    std::vector<std::string> folders = library_folders();
    std::erase(folders, "");
    // The second is where pip puts it for CUDA 12.
    if (const std::string beside = folder_of(nvrtc_path); !nvrtc_path.empty())
        folders.insert(folders.begin(), {beside, beside + "../../cuda_runtime/lib/"});
    for (const std::string& folder : folders) {
        if (std::string path = folder + "libcudadevrt.a"; ::access(path.c_str(), R_OK) == 0) return path;
    }
    return {};
}

/// One run of the driver's linker.
class linker {
public:
    /// Gives the bytes of a module's binary(). `nvrtc_path` may be empty.
    [[gnu::cold]] static std::string link(context_state& where, std::span<const link_input* const> inputs,
                                          const std::string& nvrtc_path) {
        linker run{where};
        compiled_program linked;
        for (const link_input* each : inputs) {
            run.add(*each);
            linked.symbols.insert(linked.symbols.end(), each->program.symbols.begin(),
                                  each->program.symbols.end());
        }
        if (std::ranges::any_of(inputs, &link_input::may_call_device_runtime))
            run.add_device_runtime(device_runtime_beside(nvrtc_path));
        linked.image = run.complete();
        return pack_module(linked);
    }

    linker(const linker&) = delete;
    linker& operator=(const linker&) = delete;
    ~linker() { cuda_->link_destroy(state_); }

private:
    explicit linker(context_state& where) : cuda_(where.native) {
        cuda_->check(cuda_->link_create(2, options_.data(), values_.data(), &state_), "starting the linker");
    }

    void add(const link_input& input) {
        // PTX must come with its NUL.
        const std::string& image = input.program.image;
        check(cuda_->link_add(state_, input.kind, const_cast<char*>(image.c_str()),
                              image.size() + (input.kind == CU_JIT_INPUT_PTX ? 1 : 0), input.name.c_str(), 0,
                              nullptr, nullptr),
              input.name);
    }

    void add_device_runtime(const std::string& path) {
        lacks_device_runtime_ = path.empty();
        if (path.empty()) return;
        input_file library{"kernel_module", path};
        add(device_runtime_.emplace(path, library.read_rest()));
    }

    std::string complete() {
        void* image = nullptr;
        std::size_t bytes = 0;
        check(cuda_->link_complete(state_, &image, &bytes), "the module");
        return {static_cast<const char*>(image), bytes};
    }

    void check(CUresult result, std::string_view what) const {
        if (result == CUDA_SUCCESS) return;
        if (result == CUDA_ERROR_OUT_OF_MEMORY || cuda_driver::ruins_context(result))
            cuda_->check(result, "linking a kernel_module");
        throw compile_error(
            fmt::format("the driver could not link {}: {}\n{}{}", what, cuda_->describe(result), log_.c_str(),
                        lacks_device_runtime_
                            ? "\nKernels that launch kernels need the toolkit's libcudadevrt.a, which was "
                              "not found; set CUDA_HOME, or pass that file as a part"
                            : ""));
    }

    const active_context cuda_;
    // The driver writes to these three until the state is destroyed.
    std::string log_ = std::string(16 << 10, '\0');
    std::array<CUjit_option, 2> options_{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    std::array<void*, 2> values_{log_.data(), reinterpret_cast<void*>(log_.size())};
    CUlinkState state_ = nullptr;
    std::optional<link_input> device_runtime_;
    bool lacks_device_runtime_ = false;
};

} // namespace kiln::detail
