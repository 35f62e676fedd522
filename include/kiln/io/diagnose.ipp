#pragma once

#include <kiln/array/transfer.hpp>
#include <kiln/core/config.hpp>
#include <kiln/exec/evaluate.hpp>
#include <kiln/io/diagnose.hpp>
#include <kiln/jit/stored_compiler.hpp>
#include <kiln/runtime/order/tracing.hpp>

namespace kiln {
namespace detail {

inline std::string describe_driver() {
    const cuda_driver* driver = cuda_driver::instance();
    if (!driver)
        return "no NVIDIA driver or GPU; to use one, install driver 525 or newer, and try nvidia-smi";
    driver->require_same_process();
    const int version = driver->version();
    std::string text = fmt::format("for CUDA {}.{}", version / 1000, version % 1000 / 10);
    for (int ordinal = 0; ordinal < device::count(); ++ordinal) {
        const device gpu = device::cuda(ordinal);
        const device_attributes has = gpu.attributes();
        text += fmt::format("\n  {}: {}, compute capability {}.{}, {} MiB, {}", to_string(gpu), gpu.name(),
                            has.compute_major, has.compute_minor, has.memory_bytes >> 20U, gpu.uuid());
    }
    return text;
}

inline std::string describe_nvrtc() {
    const device chosen = context::current().device();
    const compiler nvrtc = chosen.is_host() ? compiler{90, CUDA_VERSION / 1000}
                                            : compiler{architecture_of(chosen.attributes()),
                                                       cuda_driver::instance()->major_version()};
    // Loading it does not prove that it finds its builtins.
    nvrtc.compile(R"(extern "C" __global__ void nothing() {})", {});
    const std::string headers = nvrtc.toolkit_headers();
    return fmt::format("{}.{} at {}, compiles for {}\n  {}", nvrtc.library().version() / 100,
                       nvrtc.library().version() % 100, nvrtc.library().path(), nvrtc.target(),
                       headers.empty() ? "no toolkit headers; set CUDA_HOME if your own kernels include any"
                                       : "headers at " + headers);
}

inline std::string describe_cache() {
    const std::string folder = disk_cache::folder_from_environment();
    const std::uint64_t most = disk_cache::max_bytes_from_environment();
    if (most == 0) return "off, because KILN_CACHE_MAX_MB is 0";
    if (folder.empty()) return "off, so every run compiles; set KILN_CACHE_DIR or HOME";
    const disk_cache cache{folder, most};
    cache.make_folder();
    if (!cache.is_usable()) {
        return folder + " cannot be used, so every run compiles; set KILN_CACHE_DIR to a folder that you or "
                        "root own, and that not everyone may write";
    }
    return ::access(folder.c_str(), W_OK) == 0 ? fmt::format("{}, up to {} MiB", folder, most >> 20U)
                                               : folder + ", read-only";
}

inline std::string try_kernel() {
    std::array<std::int64_t, 1000> numbers{};
    download(evaluate(make_counter("diagnose", {numbers.size()})), numbers.data());
    for (std::int64_t expected = 0; const std::int64_t each : numbers) {
        if (each != expected++) throw error("a kernel ran and gave a wrong answer; please report this");
    }
    return fmt::format("ran on {}", to_string(context::current().device()));
}

} // namespace detail

KILN_API diagnosis diagnose() {
    detail::refuse_unless_host_may_read("diagnose");
    diagnosis found;
    const auto examine = [&](std::string_view part, std::string (*describe)()) {
        try {
            found.report += fmt::format("{}: {}\n", part, describe());
            return true;
        } catch (const error& failure) {
            found.report += fmt::format("{}: FAILED: {}\n", part, failure.what());
            return false;
        }
    };
    examine("driver", detail::describe_driver);
    examine("NVRTC", detail::describe_nvrtc);
    examine("cache", detail::describe_cache);
    found.is_working = examine("kernel", detail::try_kernel);
    return found;
}

} // namespace kiln
