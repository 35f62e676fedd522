#pragma once

#include <kiln/runtime/device/device.hpp>
#include <kiln/runtime/device/wait.hpp>

struct CUctx_st;

namespace kiln {

class memory_pool;

namespace detail {
struct context_state;
}

/// A shared handle to a device's primary context, the one that the CUDA runtime API uses too. Once opened, it
/// stays until the process ends.
class context {
public:
    /// Opens it, the first time. @plain
    explicit context(kiln::device target);
    /// @private
    explicit context(detail::context_state& state) noexcept : state_(&state) {}

    /// That of the current stream: the default device's, unless a stream_scope says otherwise. @plain
    static context current();

    /// The device that it belongs to. @plain
    kiln::device device() const noexcept;
    /// The allocator of its arrays and device_ptrs. @plain
    memory_pool& pool() const noexcept;

    /// Returns once the device is idle. @nothrow @waits for all work on the device.
    void synchronize(wait how = wait::spin) const;

    /// The CUcontext; null on the host. @plain
    CUctx_st* native() const noexcept;

    /// Whether they are of one device. @plain
    friend bool operator==(const context& a, const context& b) noexcept { return a.device() == b.device(); }
    friend detail::context_state& state_of(const context& handle) noexcept { return *handle.state_; }

private:
    detail::context_state* state_;
};

} // namespace kiln
