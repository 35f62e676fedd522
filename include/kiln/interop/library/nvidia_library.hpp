#pragma once

#include <kiln/driver/architecture.hpp>
#include <kiln/driver/nvrtc_library.hpp>
#include <kiln/interop/library/opened_library.hpp>
#include <kiln/runtime/order/context_state.hpp>

namespace kiln::detail {

struct library_names {
    std::string_view title;
    std::string_view package;
    std::string_view file_for_cuda_12;
    std::string_view file_for_cuda_13;
};

class nvidia_library : public opened_library {
public:
    /// Takes the newest build that a driver of that CUDA version can run.
    nvidia_library(const library_names& names, int driver_major)
        : opened_library(names.title, fmt::format("NVIDIA's package {}", names.package),
                         paths_of(names, driver_major)) {}

protected:
    [[noreturn]] void fail(std::string_view action, std::string_view cause, bool is_out_of_memory) const {
        const std::string message = fmt::format("{}: {} failed with {}", action, title(), cause);
        if (is_out_of_memory) throw out_of_memory(message + "; free arrays and trim the pool");
        throw cuda_error(message, CUDA_ERROR_UNKNOWN);
    }

private:
    static std::vector<std::string> paths_of(const library_names& names, int driver_major) {
        std::vector files{names.file_for_cuda_12};
        if (driver_major >= 13 && names.file_for_cuda_13 != files[0])
            files.insert(files.begin(), names.file_for_cuda_13);
        std::vector<std::string> paths;
        for (const std::string_view file : files) {
            for (const std::string& folder : library_folders())
                paths.push_back(fmt::format("{}{}", folder, file));
        }
        return paths;
    }
};

/// For a library that cannot name its own statuses. `names` is indexed by their numbers.
inline std::string status_text(std::span<const std::string_view> names, int status) {
    const auto index = static_cast<std::size_t>(status);
    if (index >= names.size() || names[index].empty()) return fmt::format("status {}", status);
    return fmt::format("status {} ({})", status, names[index]);
}

/// The table of a library's functions that serves a GPU. `gpu` is not the host.
template <class Library>
const Library& library_for(const context_state& gpu) {
    static const int driver_major = gpu.native.driver->major_version();
    if (newest_toolkit_for(architecture_of(gpu.attributes), driver_major) < driver_major) {
        static const Library for_old_gpus{12};
        return for_old_gpus;
    }
    static const Library newest{driver_major};
    return newest;
}

} // namespace kiln::detail
