#pragma once

#include <kiln/array/foreign.hpp>

namespace kiln {
namespace detail {

struct ipc_export;

std::shared_ptr<const ipc_export> export_array(const node_ptr& array);
node_ptr import_array(std::string_view token_text, dtype type, use intent);
event import_event(std::string_view token);

} // namespace detail

/// Arrays and events that other processes can open. @header{ipc}
namespace ipc {

/// Keeps an array or an event open to other processes while it, or a copy of it, lives. Keep it until they
/// have dropped what they opened.
class [[nodiscard]] shared {
public:
    /// @private
    explicit shared(std::shared_ptr<const detail::ipc_export> made) noexcept : export_(std::move(made)) {}

    // Moving copies, so that no handle is ever empty.
    shared(const shared&) = default;
    shared& operator=(const shared&) = default;

    /// One printable word, for `open` in another process on this machine. @plain
    const std::string& token() const noexcept;

protected:
    /// @privatesection
    std::shared_ptr<const detail::ipc_export> export_;
};

/// A shared event, which can be recorded again.
class [[nodiscard]] shared_event : public shared {
public:
    using shared::shared;

    /// Moves the event to the end of the work queued so far. Tell the others before they wait for it.
    /// @throws value_error if the stream is another device's. @nowait
    void record(const stream& on = stream::current()) const;
};

/// Exposes the memory of an array, or of the whole array beneath a view, and no other. The first time, the
/// elements move to an allocation of their own, and views follow.
/// @throws unsupported on the host, for memory that is not kiln's own, or if something holds its address.
/// @throws io_error if its lease file cannot be made. @waits for the work queued on the array.
template <array_like A>
requires(!detail::expression<A>) shared share(const A& array) {
    return shared{detail::export_array(node_of(array))};
}

/// An event for other processes, which is done when `point` is.
/// @throws unsupported on the host. @throws io_error if its lease file cannot be made. @nowait
shared_event share(const event& point);

/// @{ A view of another process's array on the same GPU, or an event that stands for whatever it last
/// recorded. Program order stops at the process boundary: share an event to order the work of the two.
/// @throws value_error if the token is malformed, stale, of another type, or this process's own.
/// @throws io_error if its lease file cannot be read. @throws unsupported on the host. @nowait
template <view_element T>
gpu_view<T> open(std::string_view token) {
    return gpu_view<T>{detail::import_array(token, detail::dtype_of<T>, detail::use_of<T>)};
}

template <std::same_as<event> T>
event open(std::string_view token) {
    return detail::import_event(token);
}
/// @}

} // namespace ipc
} // namespace kiln
