#pragma once

#include <kiln/runtime/memory/device_ptr.hpp>

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>

namespace kiln {
namespace detail {

/// The user's two functions, without the cost of including <functional>.
struct allocator_calls {
    virtual ~allocator_calls() = default;
    virtual void* allocate(std::size_t bytes) = 0;
    virtual void deallocate(void* address, std::size_t bytes) noexcept = 0;
};

template <class Allocate, class Deallocate>
struct allocator_calls_to final : allocator_calls {
    allocator_calls_to(Allocate first, Deallocate second) : take(std::move(first)), give(std::move(second)) {}

    void* allocate(std::size_t bytes) override { return take(bytes); }
    void deallocate(void* address, std::size_t bytes) noexcept override { give(address, bytes); }

    Allocate take;
    Deallocate give;
};

} // namespace detail

/// What memory_pool::stats reports.
struct pool_stats {
    /// Bytes of live blocks, each rounded up to 512.
    std::size_t in_use = 0;
    /// Bytes that the pool holds for reuse.
    std::size_t cached = 0;
    /// The most that `in_use` has been since memory_pool::reset_peak.
    std::size_t peak_in_use = 0;
    /// From memory_pool::set_limit.
    std::size_t limit = std::numeric_limits<std::size_t>::max();
};

/// A context's caching allocator, from `context::pool()`. Arrays and device_ptr draw from it.
class memory_pool {
public:
    /// @private
    explicit memory_pool(detail::context_state& owner) noexcept : context_(owner) {}
    memory_pool(const memory_pool&) = delete;
    memory_pool& operator=(const memory_pool&) = delete;

    /// Uninitialised bytes. @throws shape_error for a negative size. @nowait
    device_ptr<std::byte> allocate(detail::any_integer bytes);

    /// A cached block or nothing. It never allocates from the driver, so it never stalls.
    /// @throws shape_error for a negative size. @nowait
    std::optional<device_ptr<std::byte>> try_allocate(detail::any_integer bytes);

    /// Takes that many bytes from the driver now, to serve requests of any size until the next trim().
    /// @throws shape_error for a negative size. @nowait
    void reserve(detail::any_integer bytes);

    /// Returns unused memory to the driver. @nothrow @waits for the work that last used that memory.
    void trim();

    /// Caps the bytes in use plus those cached. Live blocks stay, even above the cap.
    /// @throws value_error for a negative cap. @waits as trim() does, if the pool holds more.
    void set_limit(detail::any_integer bytes);

    /// Trims the pool, and from now on grows it by `allocate(bytes)` in place of the driver. That gives
    /// memory of this device, or null or std::bad_alloc if it has none. The pool then waits for `ordered_on`,
    /// the stream on which the allocator reuses memory. Where the pool would free a segment, it waits for its
    /// last use and calls `deallocate(address, bytes)`, which must not throw. Both may run on several threads
    /// at once, and may drop arrays but start no work of kiln's.
    /// @nothrow @waits as trim() does.
    template <std::invocable<std::size_t> Allocate, std::invocable<void*, std::size_t> Deallocate>
    requires std::convertible_to < std::invoke_result_t<Allocate, std::size_t>,
    void* > void set_allocator(Allocate allocate, Deallocate deallocate, CUstream_st* ordered_on = nullptr) {
        replace_allocator(std::make_shared<detail::allocator_calls_to<Allocate, Deallocate>>(
                              std::move(allocate), std::move(deallocate)),
                          ordered_on);
    }

    /// Trims the pool, and grows it from the driver again. A segment with live blocks stays with its
    /// allocator until a later trim().
    /// @nothrow @waits as trim() does.
    void reset_allocator() { replace_allocator(nullptr, nullptr); }

    /// Its bytes at this moment. @plain
    pool_stats stats() const;

    /// Lowers `peak_in_use` to what is in use now. @plain
    void reset_peak();

private:
    void replace_allocator(std::shared_ptr<detail::allocator_calls> calls, CUstream_st* ordered_on);

    detail::context_state& context_;
};

} // namespace kiln
