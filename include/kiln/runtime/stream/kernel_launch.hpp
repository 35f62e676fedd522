#pragma once

#include <kiln/runtime/device/native_context.hpp>

#include <array>

namespace kiln::detail {

struct loaded_kernel {
    CUfunction function = nullptr;
    std::string name;
};

struct launch_shape {
    std::array<unsigned, 3> grid{1, 1, 1};
    std::array<unsigned, 3> block{1, 1, 1};
    unsigned shared_bytes = 0;

    bool operator==(const launch_shape&) const = default;
};

/// One call of a kernel, in the driver's two forms.
struct kernel_launch {
    const loaded_kernel& kernel;
    const launch_shape& size;
    void** parameters;

    CUDA_KERNEL_NODE_PARAMS_v2 as_node() const {
        return {kernel.function, size.grid[0],      size.grid[1], size.grid[2], size.block[0], size.block[1],
                size.block[2],   size.shared_bytes, parameters,   nullptr,      nullptr,       nullptr};
    }

    /// A kernel that `overlaps` may start while the one before it ends, so its first act must be to wait for
    /// that one. The context must be active.
    void start(const cuda_driver& driver, CUstream stream, bool overlaps) const {
        CUlaunchAttribute overlap{};
        overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        overlap.value.programmaticStreamSerializationAllowed = 1;
        const CUlaunchConfig config{size.grid[0],  size.grid[1],      size.grid[2],      size.block[0],
                                    size.block[1], size.block[2],     size.shared_bytes, stream,
                                    &overlap,      overlaps ? 1U : 0U};
        const CUresult result = driver.launch_with_attributes(&config, kernel.function, parameters, nullptr);
        if (result != CUDA_SUCCESS) driver.check(result, fmt::format("launching kernel {}", kernel.name));
    }
};

/// Of a generated kernel's parameters. Unlike std::uint64_t, it cannot alias counts and strides.
using argument_word = unsigned long long;

/// A launch whose one or two parameters wait in a list of words.
struct held_launch {
    const loaded_kernel* kernel;
    launch_shape size;
    bool overlaps;
    std::uint32_t first_words = 0;
    std::uint32_t words = 0;

    template <class Use>
    auto with_call(argument_word* arguments, Use use) const {
        argument_word* const second = arguments + first_words;
        std::array<void*, 2> parameters{arguments, second};
        return use(kernel_launch{*kernel, size, parameters.data()});
    }
};

} // namespace kiln::detail
