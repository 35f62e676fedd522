#pragma once

#include <kiln/runtime/transfer/copy.hpp>

namespace kiln {

/// Page-locks host memory of the user's own while it lives, so that it copies at full speed and suits
/// copy_async. The memory must outlive it and stay where it is. Pinning is slow: do it once.
class pinned_range {
public:
    /// @{ Locks a contiguous range, or `count` elements.
    /// @throws value_error if the pointer is null, or some of the memory is pinned already. @nowait
    template <detail::host_range R>
    requires(!detail::tracked_buffer<R>) [[nodiscard]] explicit pinned_range(R& range)
        : pinned_range(detail::bytes_of_buffer(range)) {}
    template <class T>
    [[nodiscard]] pinned_range(T* first, detail::any_integer count)
        : pinned_range(detail::host_region(first, detail::checked_bytes("pinned_range", count, sizeof(T)))) {}
    /// @}
    pinned_range(pinned_range&&) noexcept = default;
    /// Unlocks the memory. @nothrow @waits for the copies that use it.
    ~pinned_range();

    /// Call it before the host reads or writes the memory, which unlike a pinned_vector has no guard of its
    /// own.
    /// @nothrow @waits for the copies that use it.
    void synchronize() const;

private:
    explicit pinned_range(const detail::region& memory);

    detail::storage_ptr memory_;
};

} // namespace kiln
