#pragma once

#include <kiln/core/shape.hpp>

namespace kiln {
namespace detail {

/// A slice's start or stop, which `{}` leaves open.
struct slice_bound {
    constexpr slice_bound() = default;
    template <std::integral I>
    constexpr slice_bound(I position) : value(any_integer(position)), is_given(true) {}

    std::int64_t value = 0;
    bool is_given = false;
};

} // namespace detail

/// Python's `start:stop:step`. `slice{1, -1}` drops both ends and `slice{{}, {}, -1}` reverses.
struct slice {
    constexpr slice() = default;
    /// A bound is an integer, or `{}` to leave that end open. @plain
    constexpr slice(detail::slice_bound from, detail::slice_bound to, detail::any_integer by = 1)
        : start(from), stop(to), step(by) {}

    /// @{ As given to the constructor.
    detail::slice_bound start;
    detail::slice_bound stop;
    std::int64_t step = 1;
    /// @}
};

/// The type of kiln::all.
struct all_t {};
/// The type of kiln::newaxis.
struct newaxis_t {};
/// The type of kiln::ellipsis.
struct ellipsis_t {};

/// A whole axis in a subscript; every axis in a reduction.
inline constexpr all_t all;
/// Inserts an axis of extent 1.
inline constexpr newaxis_t newaxis;
/// As many whole axes as the other subscripts leave.
inline constexpr ellipsis_t ellipsis;

namespace detail {

/// One argument of `a(...)`.
struct subscript {
    enum class role : std::uint8_t { position, range, new_axis, remaining_axes };

    template <std::integral I>
    constexpr subscript(I index) : is(role::position), position(any_integer(index)) {}
    constexpr subscript(const slice& selected) : is(role::range), range(selected) {}
    constexpr subscript(all_t) : is(role::range) {}
    constexpr subscript(newaxis_t) : is(role::new_axis) {}
    constexpr subscript(ellipsis_t) : is(role::remaining_axes) {}

    role is;
    std::int64_t position = 0;
    slice range;
};

} // namespace detail

/// What can stand between the parentheses of `a(...)`.
template <class S>
concept subscript = std::convertible_to<S, detail::subscript> && !std::same_as<S, bool>;

} // namespace kiln
