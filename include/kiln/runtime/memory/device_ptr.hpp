#pragma once

#include <kiln/runtime/memory/borrowed.hpp>

#include <type_traits>

namespace kiln {

/// A type whose bytes can be copied between the host and a device.
template <class T>
concept plain_data = std::is_trivially_copyable_v<T> && std::same_as<T, std::remove_cv_t<T>>;

/// Uninitialised device memory from the pool, with one owner.
template <plain_data T>
class device_ptr {
public:
    /// The type of an element.
    using value_type = T;

    device_ptr() = default;
    /// Room for so many elements. @throws shape_error if the count is negative or too large. @nowait
    explicit device_ptr(detail::any_integer count, const context& owner = context::current())
        : memory_(detail::allocate_ready_storage(state_of(owner),
                                                 detail::checked_bytes("device_ptr", count, sizeof(T)))) {}
    /// @private
    explicit device_ptr(detail::storage_ptr memory) noexcept : memory_(std::move(memory)) {}
    device_ptr(device_ptr&&) noexcept = default;
    device_ptr& operator=(device_ptr&&) noexcept = default;

    /// The number of elements. @plain
    std::int64_t size() const noexcept { return static_cast<std::int64_t>(whole(memory_).bytes / sizeof(T)); }

    /// The device address, or null when empty. kiln cannot order work that goes through it. @plain
    T* get() const noexcept { return reinterpret_cast<T*>(whole(memory_).address); }

    /// @{ A raw pointer for other code's work on that stream.
    /// @throws value_error if the stream is another device's. @nowait
    borrowed<T> borrow(const stream& user = stream::current()) { return {whole(memory_), user}; }
    borrowed<const T> borrow(const stream& user = stream::current()) const { return {whole(memory_), user}; }
    /// @}

    /// Sets every element. @plain
    void fill(const T& value) { detail::fill_memory(whole(memory_), &value, sizeof(T)); }

    friend detail::region region_of(const device_ptr& pointer) noexcept { return whole(pointer.memory_); }

private:
    detail::storage_ptr memory_;
};

} // namespace kiln
