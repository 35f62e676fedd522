#pragma once

#include <kiln/array/foreign.hpp>

namespace kiln {
namespace detail {

struct ipc_export;

std::shared_ptr<const ipc_export> export_array(const node_ptr& array);
node_ptr import_array(std::string_view token_text, dtype type, use intent);
event import_event(std::string_view token);

} // namespace detail

namespace ipc {

/// Keeps an array or an event open to other processes while it, or a copy of it, lives. Keep it until they
/// have dropped what they opened.
class [[nodiscard]] shared {
public:
    explicit shared(std::shared_ptr<const detail::ipc_export> made) noexcept : export_(std::move(made)) {}

    // Moving copies, so that no handle is ever empty.
    shared(const shared&) = default;
    shared& operator=(const shared&) = default;

    /// One printable word, for `open` in another process on this machine.
    const std::string& token() const noexcept;

protected:
    std::shared_ptr<const detail::ipc_export> export_;
};

class [[nodiscard]] shared_event : public shared {
public:
    using shared::shared;

    /// Moves the event to the end of the work queued so far. Tell the others before they wait for it.
    void record(const stream& on = stream::current()) const;
};

/// Exposes the memory of an array, or of the whole array beneath a view, and no other. It waits for the work
/// queued on it. The first time, the elements move to an allocation of their own, and views follow.
template <array_like A>
requires(!detail::expression<A>) shared share(const A& array) {
    return shared{detail::export_array(node_of(array))};
}

shared_event share(const event& point);

/// A view of another process's array, on the same GPU. Program order stops at the process boundary: share
/// an event to order the work of the two.
template <view_element T>
gpu_view<T> open(std::string_view token) {
    return gpu_view<T>{detail::import_array(token, detail::dtype_of<T>, detail::use_of<T>)};
}

/// Stands for whatever the other process last recorded in it.
template <std::same_as<event> T>
event open(std::string_view token) {
    return detail::import_event(token);
}

} // namespace ipc
} // namespace kiln
