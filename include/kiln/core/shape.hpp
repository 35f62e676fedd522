#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <string>

namespace kiln {

/// The most axes that a shape or an array can have.
inline constexpr int max_rank = 8;

namespace detail {

/// Takes a size or an index of any integer type, inside braces too. An unsigned value beyond int64 becomes
/// the largest int64, which every later check refuses, rather than a negative index.
class any_integer {
public:
    template <std::integral I>
    constexpr any_integer(I value) noexcept : value_(static_cast<std::int64_t>(value)) {
        if (std::is_unsigned_v<I> && value_ < 0) value_ = std::numeric_limits<std::int64_t>::max();
    }
    constexpr operator std::int64_t() const noexcept { return value_; }

private:
    std::int64_t value_;
};

template <class R>
concept integer_range = requires(const R& range) {
    std::end(range);
    requires std::integral<std::remove_cvref_t<decltype(*std::begin(range))>>;
};

/// One value for each axis, unchecked.
template <class T>
struct per_axis {
    std::array<T, max_rank> values;

    constexpr T& operator[](int axis) { return values[static_cast<std::size_t>(axis)]; }
    constexpr const T& operator[](int axis) const { return values[static_cast<std::size_t>(axis)]; }
};

[[noreturn]] void throw_rank_too_high();
[[noreturn]] void throw_bad_axis(std::string_view operation, std::int64_t axis, int rank);

/// Resolves an axis that may count from the end.
[[gnu::always_inline]] inline int checked_axis(std::string_view operation, std::int64_t axis, int rank) {
    if (axis < -rank || axis >= rank) throw_bad_axis(operation, axis, rank);
    return static_cast<int>(axis < 0 ? axis + rank : axis);
}

} // namespace detail

/// Up to eight extents: `shape{2, 3}`, a lone integer, or a range of integers. `shape{}` has rank 0.
class shape {
public:
    /// @{ As in a container of the standard library.
    using value_type = std::int64_t;
    using const_iterator = const std::int64_t*;
    /// @}

    shape() = default;
    /// @{ From the extents. @throws shape_error for more than eight. @nowait
    shape(std::initializer_list<detail::any_integer> extents) {
        for (const auto extent : extents) push_back(extent);
    }
    template <std::integral I>
    shape(I extent) {
        push_back(extent);
    }
    template <detail::integer_range R>
    shape(const R& extents) {
        for (const auto extent : extents) push_back(extent);
    }
    /// @}

    /// @{ The number of axes. @plain
    int rank() const noexcept { return rank_; }
    std::size_t size() const noexcept { return static_cast<std::size_t>(rank_); }
    /// @}
    /// @{ As for any container. @plain
    bool empty() const noexcept { return rank_ == 0; }
    const_iterator begin() const noexcept { return extents_.values.data(); }
    const_iterator end() const noexcept { return begin() + rank_; }
    /// @}

    /// @{ A negative axis counts from the end. @bad_axis @nowait
    [[gnu::always_inline]] std::int64_t operator[](detail::any_integer axis) const {
        return extents_[detail::checked_axis("shape", axis, rank_)];
    }
    [[gnu::always_inline]] std::int64_t& operator[](detail::any_integer axis) {
        return extents_[detail::checked_axis("shape", axis, rank_)];
    }
    /// @}

    /// Adds a last axis. @throws shape_error for a ninth. @nowait
    void push_back(detail::any_integer extent) {
        if (rank_ == max_rank) detail::throw_rank_too_high();
        extents_[rank_++] = extent;
    }

    /// Whether the ranks and all extents are equal. @plain
    friend bool operator==(const shape& a, const shape& b) noexcept {
        bool is_equal = a.rank_ == b.rank_;
        for (int axis = 0; is_equal && axis < a.rank_; ++axis)
            is_equal = a.extents_[axis] == b.extents_[axis];
        return is_equal;
    }

private:
    detail::per_axis<std::int64_t> extents_{};
    int rank_ = 0;
};

/// Steps between neighbours along each axis, in elements.
using strides = shape;

/// A list of axis numbers.
using axes = shape;

/// As Python writes a tuple: "(2, 3)", "(4,)" or "()". @plain
std::string to_string(const shape& extents);

} // namespace kiln
