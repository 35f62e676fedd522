#pragma once

#include <kiln/core/config.hpp>
#include <kiln/driver/cuda_driver.hpp>
#include <kiln/runtime/device/device.hpp>

#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdio>

namespace kiln {
namespace detail {

struct driver_device {
    const cuda_driver& driver = *cuda_driver::instance();
    CUdevice handle = 0;

    explicit driver_device(device gpu) {
        driver.require_same_process();
        driver.check(driver.device_get(&handle, gpu.ordinal()), "opening the device");
    }
};

KILN_API device choose_device(const std::string& setting) {
    if (setting == "host") return device::host();
    if (setting == "cuda") return device::cuda(0);
    if (setting.starts_with("GPU-") || setting.starts_with("MIG-")) return device::from_uuid(setting);
    if (setting.empty()) {
        if (device::count() > 0) return device::cuda(0);
        std::fputs(
            "kiln: no NVIDIA driver or GPU found; running on the host (KILN_DEVICE=host hides this line)\n",
            stderr);
        return device::host();
    }
    constexpr std::string_view prefix = "cuda:";
    if (setting.starts_with(prefix)) {
        int ordinal = 0;
        const char* end = setting.data() + setting.size();
        const auto [stop, failure] = std::from_chars(setting.data() + prefix.size(), end, ordinal);
        if (failure == std::errc{} && stop == end) return device::cuda(ordinal);
    }
    throw value_error(fmt::format("KILN_DEVICE is '{}'; set it to cuda, cuda:N or host", setting));
}

} // namespace detail

KILN_API int device::count() {
    const detail::cuda_driver* driver = detail::cuda_driver::instance();
    if (!driver) return 0;
    driver->require_same_process();
    int gpus = 0;
    driver->check(driver->device_count(&gpus), "counting devices");
    return gpus;
}

KILN_API device device::cuda(detail::any_integer ordinal) {
    const std::int64_t wanted = ordinal;
    const int gpus = count();
    if (gpus == 0) {
        throw cuda_error(
            fmt::format("device cuda:{}: no NVIDIA driver or GPU was found; install the driver, or "
                        "use the host device (KILN_DEVICE=host)",
                        wanted),
            CUDA_ERROR_NO_DEVICE);
    }
    if (wanted < 0 || wanted >= gpus) {
        throw index_error(fmt::format("device cuda:{} does not exist; use 0 to {}", wanted, gpus - 1));
    }
    return device{static_cast<int>(wanted)};
}

KILN_API device device::from_uuid(std::string_view uuid) {
    if (uuid == "host") return host();
    std::string known;
    for (int ordinal = 0; ordinal < count(); ++ordinal) {
        const std::string each = device{ordinal}.uuid();
        if (each == uuid || (uuid.starts_with("MIG-") && uuid.substr(3) == each.substr(3)))
            return device{ordinal};
        known += fmt::format(" {}", each);
    }
    throw value_error(fmt::format("device {} is not among this process's GPUs:{}; check CUDA_VISIBLE_DEVICES",
                                  uuid, known.empty() ? " there are none" : known));
}

KILN_API bool device::can_access(device peer) const {
    if (is_host() || peer.is_host() || peer == *this) return false;
    const auto [driver, handle] = detail::driver_device{*this};
    int answer = 0;
    driver.check(driver.can_access_peer(&answer, handle, detail::driver_device{peer}.handle),
                 "asking about peer access");
    return answer != 0;
}

KILN_API std::string device::name() const {
    if (is_host()) return "host";
    const auto [driver, handle] = detail::driver_device{*this};
    std::array<char, 256> text{};
    driver.check(driver.device_name(text.data(), static_cast<int>(text.size()) - 1, handle),
                 "naming the device");
    return text.data();
}

KILN_API std::string device::uuid() const {
    if (is_host()) return "host";
    const auto [driver, handle] = detail::driver_device{*this};
    CUuuid id{};
    driver.check(driver.device_uuid(&id, handle), "reading the device's UUID");
    std::string text = "GPU";
    for (int i = 0; i < 16; ++i) {
        const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(id.bytes[i]));
    }
    return text;
}

KILN_API int device::attribute(int cuda_attribute) const {
    if (is_host()) throw unsupported("device attribute: the host has no CUDA attributes; use attributes()");
    const auto [driver, handle] = detail::driver_device{*this};
    int value = 0;
    driver.check(driver.device_attribute(&value, static_cast<CUdevice_attribute>(cuda_attribute), handle),
                 "reading a device attribute");
    return value;
}

KILN_API device_attributes device::attributes() const {
    if (is_host()) {
        return {.multiprocessors = static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN)),
                .memory_bytes =
                    static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE))};
    }
    const auto bytes = [&](CUdevice_attribute which) { return static_cast<std::size_t>(attribute(which)); };
    device_attributes result{.compute_major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                             .compute_minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                             .warp_size = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
                             .max_threads_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                             .max_shared_bytes_per_block =
                                 bytes(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
                             .l2_cache_bytes = bytes(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
                             .multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
    const auto [driver, handle] = detail::driver_device{*this};
    driver.check(driver.device_memory(&result.memory_bytes, handle), "reading the device's memory size");
    return result;
}

KILN_API std::string to_string(device target) {
    return target.is_host() ? "host" : fmt::format("cuda:{}", target.ordinal());
}

} // namespace kiln
