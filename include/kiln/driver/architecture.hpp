#pragma once

// An architecture is 90 for compute capability 9.0.

namespace kiln::detail {

/// CUDA 13 dropped the GPUs before 7.5, from NVRTC and from its libraries.
constexpr int newest_toolkit_for(int architecture, int driver_major) {
    return architecture < 75 ? 12 : driver_major;
}

constexpr bool is_tegra(int architecture) {
    return architecture == 53 || architecture == 62 || architecture == 72 || architecture == 87 ||
           architecture == 88 || architecture == 101 || architecture == 110;
}

/// A cubin also runs on later GPUs of its major version, unless one of the two is a Tegra.
constexpr bool cubin_runs_on(int built_for, int architecture) {
    if (is_tegra(built_for) || is_tegra(architecture)) return built_for == architecture;
    return built_for <= architecture && built_for / 10 == architecture / 10;
}

} // namespace kiln::detail
