#pragma once

#include <kiln/core/shape.hpp>

#include <cstddef>
#include <string>

namespace kiln {

/// The figures that programs most often ask for. On the host, all but the last two are 0.
struct device_attributes {
    /// @{ A part of the compute capability: 9 and 0 for an H100.
    int compute_major = 0;
    int compute_minor = 0;
    /// @}
    /// @{ CUDA's attribute of that name.
    int warp_size = 0;
    int max_threads_per_block = 0;
    /// @}
    /// The most that a launch can ask for.
    std::size_t max_shared_bytes_per_block = 0;
    /// The size of the L2 cache.
    std::size_t l2_cache_bytes = 0;
    /// On the host, the cores that are online.
    int multiprocessors = 0;
    /// All that the device has, in use or not.
    std::size_t memory_bytes = 0;
};

/// Names a GPU or the host. It owns nothing.
class device {
public:
    /// The number of GPUs: 0 without an NVIDIA driver. @plain
    static int count();
    /// The GPU with CUDA's number.
    /// @throws index_error if there is no such GPU. @throws cuda_error if there is none at all. @nowait
    static device cuda(detail::any_integer ordinal);
    /// By what uuid() gives, which unlike an ordinal names the same GPU in every process.
    /// @throws value_error if this process sees no such GPU. @nowait
    static device from_uuid(std::string_view uuid);
    /// The CPU, which runs the same programs. @plain
    static device host() noexcept { return device{-1}; }

    /// Whether it is not a GPU. @plain
    bool is_host() const noexcept { return ordinal_ < 0; }
    /// CUDA's number for a GPU; -1 for the host. @plain
    int ordinal() const noexcept { return ordinal_; }
    /// The model, as the driver names a GPU. @plain
    std::string name() const;
    /// As nvidia-smi prints it, "GPU-...". The host's is "host". A MIG slice has one of its own, which
    /// nvidia-smi starts with "MIG-" instead; from_uuid takes both.
    /// @plain
    std::string uuid() const;
    /// Its sizes and limits. @plain
    device_attributes attributes() const;
    /// Any CUdevice_attribute of a GPU. @throws unsupported on the host. @nowait
    int attribute(int cuda_attribute) const;

    /// The bytes that no process holds now; what kiln's pool caches is not free. For the host, what Linux can
    /// provide without swapping. It opens the device's context.
    /// @plain
    std::size_t free_memory() const;

    /// Whether this GPU can address another's memory, so that copies between them skip the host. @plain
    bool can_access(device peer) const;

    /// Whether they name one device. @plain
    friend bool operator==(device, device) = default;

private:
    explicit device(int ordinal) noexcept : ordinal_(ordinal) {}

    int ordinal_;
};

/// As KILN_DEVICE spells it: "host" or "cuda:0". @plain
std::string to_string(device target);

namespace detail {

/// The device that a value of KILN_DEVICE asks for.
device choose_device(const std::string& setting);

/// 90 for compute capability 9.0.
inline int architecture_of(const device_attributes& gpu) {
    return 10 * gpu.compute_major + gpu.compute_minor;
}

} // namespace detail
} // namespace kiln
