#pragma once

namespace kiln {

/// How the host waits for the device.
enum class wait {
    /// Returns soonest, and keeps a core busy.
    spin,
    /// Leaves the core free, and may return up to a millisecond late.
    sleep
};

} // namespace kiln
