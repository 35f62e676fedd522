#pragma once

namespace kiln {

/// How the host waits for the device.
enum class wait {
    /// Returns soonest, and keeps a core busy.
    spin,
    /// Leaves the core free, and may return a millisecond late, or after a long wait up to 5 ms.
    sleep
};

} // namespace kiln
