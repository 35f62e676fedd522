#pragma once

#include <kiln/array/creation.hpp>

// Reading elements at computed indices, which every caller has brought into range. The reads sink down to the
// arrays beneath the source, so that only the wanted elements of an expression are computed.

namespace kiln {

/// What an index beyond the ends of the elements 1 2 3 stands for.
enum class index_mode : std::uint8_t { wrap, clamp, reflect, symmetric };

/// 2 3 | 1 2 3 | 1 2
inline constexpr index_mode wrap = index_mode::wrap;
/// 1 1 | 1 2 3 | 3 3, which is NumPy's "clip" and "edge"
inline constexpr index_mode clamp = index_mode::clamp;
/// 3 2 | 1 2 3 | 2 1
inline constexpr index_mode reflect = index_mode::reflect;
/// 2 1 | 1 2 3 | 3 2
inline constexpr index_mode symmetric = index_mode::symmetric;

namespace detail {

using index_expr = expr<std::int64_t>;

/// An axis, or none for the elements in row-major order.
struct axis_or_flat {
    axis_or_flat() = default;
    axis_or_flat(std::integral auto axis) : is_flat(false), given(any_integer(axis)) {}

    bool is_flat = true;
    std::int64_t given = 0;
};

/// The result has the indices' shape.
node_ptr gather_flat(const node_ptr& source, const index_expr& indices);
/// The indices' axes take the place of that one.
node_ptr gather(const node_ptr& source, const index_expr& indices, int axis);
/// The indices have the source's rank, and broadcast against it along the other axes.
node_ptr gather_along(std::string_view operation, const node_ptr& source, const index_expr& indices,
                      int axis);

/// The elements at offsets from an array's first, or at row-major positions in anything else.
node_ptr elements_at(const node_ptr& source, const index_expr& offsets);

/// `where`, for two values of one type.
node_ptr chosen_where(const node_ptr& condition, const node_ptr& a, const node_ptr& b);

/// The value itself if it has the shape, and else broadcast.
node_ptr with_shape(const node_ptr& value, const shape& extents);
/// For a value of one element.
node_ptr without_axes(const node_ptr& single);

/// For an array of this rank, each element's index along an axis of that extent.
index_expr indices_along(std::string_view operation, int rank, int axis, std::int64_t extent);

/// Brings indices into [0, extent), which is not empty.
index_expr in_range(const index_expr& indices, std::int64_t extent, index_mode mode);

template <array_like I>
index_expr as_indices(const I& indices) {
    constexpr bool are_integers = integer_number<element_of<I>>;
    static_assert(are_integers,
                  "kiln: indices must be integers; write astype<int>(i), or select by a mask with compress");
    if constexpr (std::same_as<element_of<I>, std::uint64_t>)
        // A huge index must not turn into a negative one, which counts from the end.
        return astype<std::int64_t>(minimum(indices, std::numeric_limits<std::int64_t>::max()));
    else
        return astype<std::int64_t>(indices);
}

} // namespace detail
} // namespace kiln
