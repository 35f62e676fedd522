#pragma once

#include <kiln/array/creation.hpp>

#include <tuple>

// None of these stores anything.

namespace kiln {

/// Which axes the first two vectors of a meshgrid run along. @header{shapes}
enum class indexing : std::uint8_t {
    /// The first along columns and the second along rows, as x and y in a picture.
    xy,
    /// Each along the axis of its own number.
    ij
};

namespace detail {

inline expr<std::int64_t> diagonal_numbers(std::string_view operation, const shape& extents) {
    if (extents.empty()) throw shape_error(std::string{operation} + ": shape () has no rows or columns");
    return positions(operation, extents[-1]) -
           positions(operation, {extents[extents.rank() > 1 ? -2 : -1], 1});
}

} // namespace detail

/// @{ A tuple with each vector stretched over the grid of them all. Other shapes are flattened.
/// @plain @header{shapes}
template <array_like... A>
auto meshgrid(indexing order, const A&... vectors) {
    shape extents{vectors.size()...};
    const bool swaps = order == indexing::xy && sizeof...(A) > 1;
    if (swaps) std::swap(extents[0], extents[1]);
    int next = 0;
    const auto stretched = [&](const auto& vector) {
        shape own;
        const int axis = swaps && next < 2 ? 1 - next : next;
        for (++next; own.rank() < extents.rank();) own.push_back(own.rank() == axis ? extents[axis] : 1);
        return kiln::broadcast_to(kiln::reshape(expr{vector}, own), extents);
    };
    return std::tuple{stretched(vectors)...};
}

template <array_like... A>
auto meshgrid(const A&... vectors) {
    return kiln::meshgrid(indexing::xy, vectors...);
}
/// @}

/// @{ The last two axes' elements on and below a diagonal (`triu`: above), and zeros elsewhere. A positive
/// offset is above the main one.
/// @throws shape_error for rank 0. @nowait @header{shapes} @lazy
template <array_like A>
auto tril(const A& x, detail::any_integer offset = 0) {
    return kiln::where(detail::diagonal_numbers("tril", x.shape()) <= std::int64_t{offset}, x, false);
}

template <array_like A>
auto triu(const A& x, detail::any_integer offset = 0) {
    return kiln::where(detail::diagonal_numbers("triu", x.shape()) >= std::int64_t{offset}, x, false);
}
/// @}

/// The same bytes as another type. An array or a view gives a view; if the sizes differ, its last axis must
/// be contiguous and aligned, and changes its extent. An expression keeps its size.
/// @throws shape_error if the last axis does not suit. @nowait @header{shapes}
template <element To, array_like A>
auto view_as(A&& x) {
    using From = detail::element_of<A>;
    static_assert(!std::same_as<To, bool>, "kiln: not every byte is a bool; compare with 0 instead");
    if constexpr (detail::expression<A>) {
        static_assert(sizeof(To) == sizeof(From),
                      "kiln: view_as of an expression keeps the size; eval it first");
        if constexpr (sizeof(To) == sizeof(From))
            return expr<To>{detail::with_same_bits<detail::type_of<detail::dtype_of<To>>, From>(node_of(x))};
    } else {
        return gpu_view<std::conditional_t<detail::writable<A>, To, const To>>{
            detail::make_retyped(node_of(x), detail::dtype_of<To>)};
    }
}

/// A tuple of each with the shape to which they all broadcast. @broadcasts @nowait @header{shapes}
template <array_like... A>
auto broadcast_arrays(const A&... arrays) {
    const std::array<detail::node_ptr, sizeof...(A)> nodes{node_of(arrays)...};
    const shape extents = detail::broadcast_of("broadcast_arrays", {}, nodes);
    return std::tuple{kiln::broadcast_to(arrays, extents)...};
}

/// Swaps the last two axes. @throws index_error if there are fewer. @nowait @header{shapes} @views
template <array_like A>
auto matrix_transpose(A&& x) {
    detail::checked_axis("matrix_transpose", -2, x.rank());
    return kiln::moveaxis(x, -1, -2);
}

/// A vector of the pieces along an axis, which `stack` would join again. @bad_axis @nowait @header{shapes}
template <array_like A>
auto unstack(A&& x, detail::any_integer axis = 0) {
    const auto pieces = kiln::moveaxis(x, detail::checked_axis("unstack", axis, x.rank()), 0);
    std::vector<std::remove_const_t<decltype(pieces)>> each;
    for (std::int64_t i = 0; i < pieces.shape()[0]; ++i) each.push_back(pieces(i));
    return each;
}

/// The array API standard's name for `transpose`. @throws error as transpose. @nowait @header{shapes} @views
template <array_like A>
auto permute_dims(A&& x, const axes& order) {
    return kiln::transpose(x, order);
}

namespace linalg {
using kiln::matrix_transpose;
} // namespace linalg

} // namespace kiln
