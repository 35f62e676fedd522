#pragma once

#include <kiln/runtime/memory/device_ptr.hpp>

#include <cstddef>
#include <limits>
#include <optional>

namespace kiln {

struct pool_stats {
    /// Bytes of live blocks, each rounded up to 512.
    std::size_t in_use = 0;
    /// Bytes that the pool holds for reuse.
    std::size_t cached = 0;
    std::size_t peak_in_use = 0;
    std::size_t limit = std::numeric_limits<std::size_t>::max();
};

/// A context's caching allocator, from `context::pool()`. Arrays and device_ptr draw from it.
class memory_pool {
public:
    explicit memory_pool(detail::context_state& owner) noexcept : context_(owner) {}
    memory_pool(const memory_pool&) = delete;
    memory_pool& operator=(const memory_pool&) = delete;

    device_ptr<std::byte> allocate(detail::any_integer bytes);

    /// A cached block or nothing. It never allocates from the driver, so it never stalls.
    std::optional<device_ptr<std::byte>> try_allocate(detail::any_integer bytes);

    /// Takes that many bytes from the driver now, to serve requests of any size until the next trim().
    void reserve(detail::any_integer bytes);

    /// Returns unused memory to the driver, once the work that last used it is done.
    void trim();

    /// Caps the bytes in use plus those cached. Live blocks stay, even above the cap.
    void set_limit(detail::any_integer bytes);

    pool_stats stats() const;

    /// Lowers `peak_in_use` to what is in use now.
    void reset_peak();

private:
    detail::context_state& context_;
};

} // namespace kiln
