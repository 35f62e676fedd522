#pragma once

#include <kiln/array/slips.hpp>
#include <kiln/array/transfer.hpp>
#include <kiln/core/promotion.hpp>
#include <kiln/ops/conversion.hpp>
#include <kiln/ops/operand.hpp>
#include <kiln/plan/views.hpp>
#include <kiln/runtime/memory/borrowed.hpp>

#include <memory>
#include <vector>

namespace kiln {

/// An element type, const or not.
template <class T>
concept view_element = element<std::remove_const_t<T>>;

template <element T>
class gpu_array;
template <view_element T>
class gpu_view;
template <element T>
class expr;
template <element T>
class gpu_selection;

// The reference shows array_base alone of this namespace.
/// @cond
namespace detail {

/// Subscripts of which at least one is an array of indices or a mask.
template <class... S>
concept array_subscripts = ((kiln::subscript<S> || array_like<S>)&&...) && (array_like<S> || ...);

/// algorithm/subscript.hpp defines it.
template <class T, bool IsWritable, class... S>
auto subscripted_by_arrays(const node_ptr& source, const S&... subscripts);

/// The stream that this thread's statements on the node's device go to.
const stream& stream_of(const node& array);

/// @endcond

/// What arrays, views and expressions share. Its members are public; its name, in kiln::detail, is not.
template <element T>
class array_base : public slips::refuses_slips {
public:
    /// The type of an element.
    using value_type = T;

    /// For pieces in braces. A selection keeps its elements elsewhere, so slicing it would give none.
    /// @private
    template <std::same_as<gpu_selection<T>> Selection>
    array_base(const Selection& chosen) : node_(node_of(chosen)) {}

    /// The extents, by value, so that `shape()` of a temporary cannot dangle. @plain
    kiln::shape shape() const { return shape_of(*node_of(*this)); }
    /// The number of elements. @plain
    std::int64_t size() const { return size_of(*node_of(*this)); }
    /// The number of axes. @plain
    int rank() const { return shape_of(*node_of(*this)).rank(); }
    /// Where the elements are, or will be computed. @plain
    kiln::context context() const { return context_of(*node_of(*this)); }

    /// The only element, on the host. @throws shape_error unless there is exactly one. @waits for it.
    T item() const {
        T value{};
        download_item(node_of(*this), &value);
        return value;
    }

    /// All elements, on the host. @nothrow @waits for them.
    std::vector<T> to_vector(element_order order = element_order::row_major) const {
        // Evaluating comes first, so that a result too large for the device is refused before the host is
        // filled.
        const node_ptr source = in_order(node_of(*this), order);
        const auto count = static_cast<std::size_t>(size());
        if constexpr (std::same_as<T, bool>) {
            std::vector<unsigned char> bytes(count);
            download(source, bytes.data());
            return {bytes.begin(), bytes.end()};
        } else {
            std::vector<T> values(count);
            download(source, values.data());
            return values;
        }
    }

    friend const node_ptr& node_of(const array_base& array) {
        return array.node_ ? array.node_ : empty_node(dtype_of<T>);
    }

protected:
    /// @privatesection
    array_base() = default;
    explicit array_base(node_ptr value) noexcept : node_(std::move(value)) {}

    template <class Result, class... Subscripts>
    Result subscripted(const Subscripts&... subscripts) const {
        const std::array<detail::subscript, sizeof...(Subscripts)> list{subscripts...};
        return Result{make_subscript(node_of(*this), list)};
    }

    node_ptr node_;
};

/// @cond

template <class X>
constexpr operand_type find_operand_type() {
    if constexpr (scalar<X>)
        return {dtype_of<X>, true};
    else
        return {dtype_of<typename X::value_type>, false};
}

template <class X>
inline constexpr operand_type operand_type_of = find_operand_type<std::remove_cvref_t<X>>();

/// The element type, under its fixed-width name: `long long` and `long` share one.
template <class X>
using element_of = type_of<operand_type_of<X>.type>;

template <class A>
inline constexpr bool is_view = false;
template <class T>
inline constexpr bool is_view<gpu_view<T>> = true;

template <class A>
concept expression = std::same_as<std::remove_cvref_t<A>, expr<typename std::remove_cvref_t<A>::value_type>>;

/// Whether elements can be written through a reference of type A.
template <class A>
concept writable =
    std::same_as<std::remove_reference_t<A>, gpu_array<typename std::remove_cvref_t<A>::value_type>> ||
    std::same_as<std::remove_cvref_t<A>, gpu_view<typename std::remove_cvref_t<A>::value_type>>;

/// What looking at part of an A gives. It can be written if the A can.
template <class A, class T = typename std::remove_cvref_t<A>::value_type>
using view_of_t = std::conditional_t<expression<A>, expr<T>,
                                     std::conditional_t<writable<A>, gpu_view<T>, gpu_view<const T>>>;

[[noreturn]] void throw_scalar_out_of_range(std::string_view operation, const std::string& value, dtype type);

template <class To, scalar From>
To checked_scalar(std::string_view operation, From value) {
    if constexpr (integer_number<From> && integer_number<To>) {
        if (!std::in_range<To>(value))
            throw_scalar_out_of_range(operation, std::to_string(value), dtype_of<To>);
    }
    return convert_value<To>(value);
}

template <class To, class From>
node_ptr converted(node_ptr value) {
    if constexpr (dtype_of<To> == dtype_of<From>)
        return value;
    else
        return make_call(operation_for<ops::convert<type_of<dtype_of<To>>>, From>, {&value, 1});
}

template <class To, class From>
node_ptr with_same_bits(node_ptr value) {
    return make_call(operation_for<ops::bit_cast<To>, From>, {&value, 1});
}

/// An operand with its elements converted to To. An integer scalar that does not fit is an error.
template <class To, operand X>
node_ptr node_as(std::string_view operation, const X& source) {
    if constexpr (scalar<X>) {
        const To value = checked_scalar<To>(operation, source);
        return make_scalar(dtype_of<To>, &value);
    } else {
        return converted<To, element_of<X>>(node_of(source));
    }
}

/// The same, for the right side of an assignment.
template <class To, operand X>
node_ptr node_to_assign(const X& source) {
    static_assert(converts_implicitly(operand_type_of<X>, dtype_of<To>),
                  "kiln: this assignment would lose a sign, a fraction or an imaginary part; convert with "
                  "astype, as in a = astype<int>(a / 2)");
    return node_as<To>("assign", source);
}

template <class T>
constexpr void require_ordered() {
    static_assert(!complex_number<T>, "kiln: complex numbers have no order; take real, imag or abs first");
}

template <class Target>
constexpr void require_writable() {
    static_assert(writable<Target>, "kiln: the target is read-only, being const, a broadcast or an "
                                    "expression; write to a copy, as in auto b = eval(a)");
}

} // namespace detail
/// @endcond
} // namespace kiln
