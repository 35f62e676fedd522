#pragma once

#include <kiln/array/operators.hpp>
#include <kiln/array/shaping.hpp>

namespace kiln {
namespace detail {

/// The type that the caller named, or else the default.
template <class Named, class Default>
using named_or = std::conditional_t<std::is_void_v<Named>, Default, Named>;

template <class T>
concept element_or_deduced = element<T> || std::is_void_v<T>;

template <class T>
concept real_scalar = scalar<T> && !complex_number<T>;

std::int64_t arange_length(std::int64_t start, std::int64_t stop, std::int64_t step);
std::int64_t arange_length(double start, double stop, double step);

inline expr<std::int64_t> positions(std::string_view operation, const shape& extents) {
    return expr<std::int64_t>{make_counter(operation, extents)};
}

// The integers' types are parameters of these two, or every file would compile their operations, used or not.
template <class T, std::integral Count>
expr<T> evenly_spaced(double first, double last, Count count, bool includes_last) {
    const auto position = positions("linspace", count);
    const std::int64_t gaps = std::max<std::int64_t>(count - (includes_last ? 1 : 0), 1);
    return astype<T>(
        where(position == gaps, last, position * ((last - first) / static_cast<double>(gaps)) + first));
}

template <class T, std::integral Offset>
expr<T> ones_on_diagonal(std::int64_t rows, std::int64_t columns, Offset offset) {
    const expr<Offset> row = positions("eye", {rows, 1});
    return astype<T>(positions("eye", {1, columns}) - row == offset);
}

template <class T, class Value>
gpu_array<T> filled(std::string_view operation, const shape& extents, Value value, const context& owner) {
    const expr<T> checked = value;
    gpu_array<T> array{make_array(operation, dtype_of<T>, extents, owner)};
    array.assign(checked);
    return array;
}

} // namespace detail

/// An array on the current device, whose elements are not initialised. @plain
template <element T = double>
gpu_array<T> empty(const shape& extents) {
    return gpu_array<T>{detail::make_empty("empty", detail::dtype_of<T>, extents, context::current())};
}

/// @{ An array of zeros or ones on the current device. @plain
template <element T = double>
gpu_array<T> zeros(const shape& extents) {
    return detail::filled<T>("zeros", extents, false, context::current());
}

template <element T = double>
gpu_array<T> ones(const shape& extents) {
    return detail::filled<T>("ones", extents, true, context::current());
}
/// @}

/// An array of one value on the current device. It has the value's own C++ type, unless one is named. @plain
template <detail::element_or_deduced T = void, scalar Value>
auto full(const shape& extents, Value value) {
    return detail::filled<detail::named_or<T, Value>>("full", extents, value, context::current());
}

/// @{ An array with the model's shape and device, and its type unless one is named. @plain
template <detail::element_or_deduced T = void, array_like A>
auto empty_like(const A& model) {
    using chosen = detail::named_or<T, typename A::value_type>;
    return gpu_array<chosen>{
        detail::make_empty("empty_like", detail::dtype_of<chosen>, model.shape(), model.context())};
}

template <detail::element_or_deduced T = void, array_like A, scalar Value>
auto full_like(const A& model, Value value) {
    return detail::filled<detail::named_or<T, typename A::value_type>>("full_like", model.shape(), value,
                                                                       model.context());
}

template <detail::element_or_deduced T = void, array_like A>
auto zeros_like(const A& model) {
    return full_like<T>(model, false);
}

template <detail::element_or_deduced T = void, array_like A>
auto ones_like(const A& model) {
    return full_like<T>(model, true);
}
/// @}

/// @{ `start + i * step`, up to but not including `stop`. Integer arguments give int64 unless a type is
/// named.
/// @throws value_error for a step of 0, or more than 2^58 elements. @nowait
template <detail::element_or_deduced T = void, detail::real_scalar Start, detail::real_scalar Stop,
          detail::real_scalar Step = int>
auto arange(Start start, Stop stop, Step step = 1) {
    using natural = detail::working_type_t<detail::ops::add, Start, Stop, Step>;
    using exact = std::conditional_t<std::integral<natural>, std::int64_t, double>;
    const auto first = detail::checked_scalar<exact>("arange", start);
    const auto spacing = detail::checked_scalar<exact>("arange", step);
    const std::int64_t length =
        detail::arange_length(first, detail::checked_scalar<exact>("arange", stop), spacing);
    return gpu_array{
        astype<detail::named_or<T, natural>>(first + detail::positions("arange", length) * spacing)};
}

template <detail::element_or_deduced T = void, detail::real_scalar Stop>
auto arange(Stop stop) {
    return arange<T>(0, stop);
}
/// @}

/// `count` evenly spaced values, computed in double. Floating arguments give their own type, and integers
/// double.
/// @throws shape_error for a negative count. @nowait
template <detail::element_or_deduced T = void, detail::real_scalar Start, detail::real_scalar Stop>
auto linspace(Start start, Stop stop, detail::any_integer count = 50, bool includes_stop = true) {
    using chosen = detail::named_or<T, detail::working_type_t<detail::ops::divide, Start, Stop>>;
    auto values = detail::evenly_spaced<double>(static_cast<double>(start), static_cast<double>(stop),
                                                std::int64_t{count}, includes_stop);
    if constexpr (std::integral<chosen>) values = kiln::floor(values);
    return gpu_array{astype<chosen>(values)};
}

/// @{ Ones where column - row equals `offset`, and zeros elsewhere. @plain
template <element T = double>
gpu_array<T> eye(detail::any_integer rows, detail::any_integer columns, detail::any_integer offset = 0) {
    return detail::ones_on_diagonal<T>(rows, columns, std::int64_t{offset});
}

template <element T = double>
gpu_array<T> eye(detail::any_integer rows) {
    return eye<T>(rows, rows);
}
/// @}

} // namespace kiln
