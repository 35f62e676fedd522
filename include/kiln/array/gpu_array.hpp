#pragma once

#include <kiln/array/expr.hpp>
#include <kiln/array/gpu_view.hpp>
#include <kiln/runtime/order/tracing.hpp>

// Released programs may write to a temporary array, so that can only be a warning.
#define KILN_WRITES_A_COPY                                                                                   \
    [[deprecated("kiln: this writes to a temporary copy, such as take and compress give; to change the "     \
                 "original, subscript it, or use put or putmask")]]

namespace kiln {

/// A contiguous row-major array on a device. It is a value: copies are deep. A default or moved-from array
/// has shape {0} and no device.
/// @extends kiln::array_base
template <element T>
class gpu_array : public detail::array_base<T> {
    using base = detail::array_base<T>;

public:
    gpu_array() = default;
    /// @private
    explicit gpu_array(detail::node_ptr elements) noexcept : base(std::move(elements)) {}

    /// @{ Evaluates an expression, or copies. Copying a view is explicit, since it looks like sharing. @plain
    template <array_like A>
    explicit(detail::is_view<A>) gpu_array(const A& source)
        : base(detail::evaluate(detail::node_to_assign<T>(source))) {}

    gpu_array(const gpu_array& other) : base(detail::evaluate(node_of(other))) {}
    /// @}
    gpu_array(gpu_array&&) noexcept = default;

    /// @{ Takes the source's shape. If that is the present one the storage stays, and views see the new
    /// elements. A scalar fills.
    /// @plain
    template <operand X>
    gpu_array& operator=(const X& source) & {
        if constexpr (scalar<X>)
            assign(source);
        else
            detail::assign_with_shape(this->node_, detail::node_to_assign<T>(source));
        return *this;
    }
    gpu_array& operator=(const gpu_array& other) & {
        if (this != &other) detail::assign_with_shape(this->node_, node_of(other));
        return *this;
    }
    /// @}
    /// Takes over the other's storage.
    /// @throws unsupported while a graph is recorded, if its launches could not repeat that. @nowait
    gpu_array& operator=(gpu_array&& other) & noexcept(false) {
        if (detail::active_recorder) detail::check_move(other.node_, this->node_);
        this->node_ = std::move(other.node_);
        return *this;
    }

    /// Always in place, broadcasting the source. @throws shape_error if it does not broadcast. @nowait
    template <operand X>
    void assign(const X& source) & {
        detail::assign(*node_of(*this), *detail::node_to_assign<T>(source));
    }

    /// @cond
    template <operand X>
    KILN_WRITES_A_COPY gpu_array& operator=(const X& source) && {
        return *this = source;
    }
    KILN_WRITES_A_COPY gpu_array& operator=(const gpu_array& other) && { return *this = other; }
    KILN_WRITES_A_COPY gpu_array& operator=(gpu_array&& other) && noexcept(false) {
        return *this = std::move(other);
    }
    template <operand X>
    KILN_WRITES_A_COPY void assign(const X& source) && {
        assign(source);
    }
    /// @endcond

    /// @{ Exchanges the storage, which views follow. @throws unsupported as a move does. @nowait
    void swap(gpu_array& other) noexcept(false) {
        if (detail::active_recorder) {
            detail::refuse_new_storage("swap", this->node_);
            detail::refuse_new_storage("swap", other.node_);
        }
        std::swap(this->node_, other.node_);
    }
    friend void swap(gpu_array& a, gpu_array& b) noexcept(false) { a.swap(b); }
    /// @}

    /// The steps between neighbours along each axis, in elements. @plain
    kiln::strides strides() const { return strides_of(*node_of(*this)); }

    /// @{ A raw pointer for other code's work on that stream, or on the one that statements go to.
    /// @throws value_error if the stream is another device's. @nowait
    borrowed<T> borrow(const stream& user) { return gpu_view<T>{*this}.borrow(user); }
    borrowed<T> borrow() { return gpu_view<T>{*this}.borrow(); }
    borrowed<const T> borrow(const stream& user) const { return gpu_view<const T>{*this}.borrow(user); }
    borrowed<const T> borrow() const { return gpu_view<const T>{*this}.borrow(); }
    /// @}

    /// @{ A view: `a(0, all, slice{1, -1})` is NumPy's `a[0, :, 1:-1]`. @bad_subscripts @nowait
    template <subscript... S>
    gpu_view<T> operator()(const S&... subscripts) {
        return this->template subscripted<gpu_view<T>>(subscripts...);
    }
    template <subscript... S>
    gpu_view<const T> operator()(const S&... subscripts) const {
        return this->template subscripted<gpu_view<const T>>(subscripts...);
    }
    /// @}

    /// @{ NumPy's advanced indexing. It gives a copy, or a `gpu_selection` to assign to. @bad_index_arrays
    template <class... S>
    requires detail::array_subscripts<S...>
    auto operator()(const S&... subscripts) {
        return detail::subscripted_by_arrays<T, true>(node_of(*this), subscripts...);
    }
    template <class... S>
    requires detail::array_subscripts<S...>
    auto operator()(const S&... subscripts) const {
        return detail::subscripted_by_arrays<T, false>(node_of(*this), subscripts...);
    }
    /// @}

    friend detail::kernel_argument as_kernel_argument(gpu_array& array) {
        return detail::kernel_argument::pointer_to(region_of(*node_of(array)), detail::use::write);
    }
    friend detail::kernel_argument as_kernel_argument(const gpu_array& array) {
        return detail::kernel_argument::pointer_to(region_of(*node_of(array)), detail::use::read);
    }

    KILN_REFUSE_OTHER_SUBSCRIPTS
    KILN_REFUSE_CONST_TARGET(void operator=(detail::any_operand) const volatile&)
    KILN_REFUSE_CONST_TARGET(void assign(detail::any_operand) const volatile&)
    KILN_REFUSE_HOST_VALUES(void operator=(detail::host_container) volatile&)
    KILN_REFUSE_HOST_VALUES(void assign(detail::host_container) volatile&)
};

/// @cond
template <array_like A>
gpu_array(const A&) -> gpu_array<typename A::value_type>;
/// @endcond

} // namespace kiln
