#pragma once

#include <string>

namespace kiln {

/// What diagnose() found.
struct diagnosis {
    /// A few lines on the driver, the GPUs, NVRTC and the cache, with the mend for whatever is missing.
    std::string report;
    /// Whether a kernel ran on the current device, and gave the right answer.
    bool is_working = false;
};

/// Tries each part that kiln depends on. A part that fails is reported, not thrown.
/// @nothrow @waits for the kernel that it tries.
diagnosis diagnose();

} // namespace kiln
