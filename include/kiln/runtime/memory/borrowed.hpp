#pragma once

#include <kiln/runtime/memory/storage.hpp>
#include <kiln/runtime/stream/stream.hpp>

namespace kiln {
namespace detail {

/// One use of a storage by work that kiln does not see.
class loan {
public:
    loan(storage* memory, use intent, const stream& user);
    loan(loan&&) noexcept = default;
    ~loan();

private:
    fixed_storage memory_;
    use intent_;
    stream stream_;
};

} // namespace detail

/// A raw pointer that takes part in stream order, from `borrow(stream)`. Work that is queued on that stream
/// while it lives comes after kiln's earlier uses of the memory, and before those that follow its death.
template <class T>
class [[nodiscard]] borrowed {
public:
    /// @private
    borrowed(const detail::region& memory, const stream& user)
        : loan_(memory.owner, detail::use_of<T>, user), first_(reinterpret_cast<T*>(memory.address)) {}

    /// The first element, or null if there is none. @plain
    T* get() const noexcept { return first_; }

private:
    detail::loan loan_;
    T* first_;
};

} // namespace kiln
