#pragma once

#include <kiln/array/array_base.hpp>
#include <kiln/exec/evaluate.hpp>
#include <kiln/jit/kernel_argument.hpp>

namespace kiln {

/// A strided window on an array's storage, which it keeps alive. `gpu_view<const T>` cannot be written
/// through.
/// @extends kiln::array_base
template <view_element T>
class gpu_view : public detail::array_base<std::remove_const_t<T>> {
    using base = detail::array_base<std::remove_const_t<T>>;

public:
    gpu_view() = default;
    /// @private
    explicit gpu_view(detail::node_ptr elements) noexcept : base(std::move(elements)) {}

    /// All of an array or of another view. @plain
    template <array_like A>
    requires(!detail::expression<A> &&
             std::same_as<typename std::remove_cvref_t<A>::value_type, std::remove_const_t<T>> &&
             !std::same_as<std::remove_cvref_t<A>, gpu_view> && (std::is_const_v<T> || detail::writable<A>))
        gpu_view(A&& whole)
        : base(node_of(whole)) {}

    gpu_view(const gpu_view&) = default;
    gpu_view(gpu_view&&) noexcept = default;

    /// @{ Writes the elements, broadcasting the source. @throws shape_error if it does not broadcast. @nowait
    template <operand X>
    void assign(const X& source) const {
        detail::require_writable<gpu_view>();
        detail::assign(*node_of(*this), *detail::node_to_assign<std::remove_const_t<T>>(source));
    }

    template <operand X>
    requires(!detail::is_view<X>) const gpu_view& operator=(const X& source) const& {
        assign(source);
        return *this;
    }
    template <class U>
    const gpu_view& operator=(const gpu_view<U>& source) const&& {
        assign(source);
        return *this;
    }
    /// @}

    // std::swap and erase would take this for rebinding, and destroy data.
    KILN_REFUSE("to copy into a named view, write v.assign(w)",
                void operator=(detail::any_array) const volatile&)
    // It keeps the compiler from declaring a copy assignment, which would match better and say nothing.
    void operator=(const volatile gpu_view&) const volatile&& = delete;

    /// The steps between neighbours along each axis, in elements. @plain
    kiln::strides strides() const { return strides_of(*node_of(*this)); }

    /// @{ A raw pointer to element (0, ..., 0), for other code's work on that stream, or on the one that
    /// statements go to. The other elements lie where strides() says.
    /// @throws value_error if the stream is another device's. @nowait
    borrowed<T> borrow(const stream& user) const { return {region_of(*node_of(*this)), user}; }
    borrowed<T> borrow() const { return borrow(detail::stream_of(*node_of(*this))); }
    /// @}

    /// A view of some of the elements, as of an array's. @bad_subscripts @nowait
    template <subscript... S>
    gpu_view operator()(const S&... subscripts) const {
        return this->template subscripted<gpu_view>(subscripts...);
    }
    /// NumPy's advanced indexing. It gives a copy, or a `gpu_selection` to assign to. @bad_index_arrays
    template <class... S>
    requires detail::array_subscripts<S...>
    auto operator()(const S&... subscripts) const {
        return detail::subscripted_by_arrays<std::remove_const_t<T>, !std::is_const_v<T>>(node_of(*this),
                                                                                          subscripts...);
    }

    /// A const view can still be written through, so only `gpu_view<const T>` counts as read-only.
    friend detail::kernel_argument as_kernel_argument(const gpu_view& view) {
        const detail::node& elements = *node_of(view);
        return detail::kernel_argument::pointer_to(region_of(elements), detail::use_of<T>,
                                                   !is_contiguous(elements));
    }

    KILN_REFUSE_OTHER_SUBSCRIPTS
    KILN_REFUSE_HOST_VALUES(void operator=(detail::host_container) const&)
    KILN_REFUSE_HOST_VALUES(void assign(detail::host_container) const volatile)
};

/// @cond
template <class T>
gpu_view(gpu_array<T>&) -> gpu_view<T>;
template <class T>
gpu_view(const gpu_array<T>&) -> gpu_view<const T>;
/// @endcond

} // namespace kiln
