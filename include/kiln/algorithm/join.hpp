#pragma once

#include <kiln/array/gpu_array.hpp>

// Each piece is computed straight into its place.

namespace kiln {
namespace detail {

node_ptr concatenate(const std::vector<node_ptr>& pieces, std::int64_t axis);
node_ptr stack(const std::vector<node_ptr>& pieces, std::int64_t axis);

template <class R>
using piece_of = std::remove_cvref_t<decltype(*std::begin(std::declval<R&>()))>;

template <class R>
concept array_range = array_like<piece_of<R>>;

template <class R>
std::vector<node_ptr> nodes_of(R&& pieces) {
    std::vector<node_ptr> nodes;
    // A range need not know its size.
    // NOLINTNEXTLINE(performance-inefficient-vector-operation)
    for (const auto& each : pieces) nodes.push_back(node_of(each));
    return nodes;
}

/// Takes the pieces that no other overload does, to say why.
struct mixed_piece {
    mixed_piece(const array_like auto&) {}
};

} // namespace detail

/// @{ Joins pieces of one element type, in braces or in a range, along an axis that they have.
/// @throws shape_error if they differ along another. @throws value_error if there are none. @bad_axis @nowait
template <element T>
gpu_array<T> concatenate(std::initializer_list<detail::array_base<T>> pieces, detail::any_integer axis = 0) {
    return gpu_array<T>{detail::concatenate(detail::nodes_of(pieces), axis)};
}

template <detail::array_range R>
auto concatenate(R&& pieces, detail::any_integer axis = 0) {
    return gpu_array<typename detail::piece_of<R>::value_type>{
        detail::concatenate(detail::nodes_of(pieces), axis)};
}
/// @}

/// @{ Joins pieces of one element type, in braces or in a range, along a new axis.
/// @throws shape_error if their shapes differ. @throws value_error if there are none. @bad_axis @nowait
template <element T>
gpu_array<T> stack(std::initializer_list<detail::array_base<T>> pieces, detail::any_integer axis = 0) {
    return gpu_array<T>{detail::stack(detail::nodes_of(pieces), axis)};
}

template <detail::array_range R>
auto stack(R&& pieces, detail::any_integer axis = 0) {
    return gpu_array<typename detail::piece_of<R>::value_type>{detail::stack(detail::nodes_of(pieces), axis)};
}
/// @}

/// @cond
template <class Never = void>
gpu_array<double> concatenate(std::initializer_list<detail::mixed_piece>, detail::any_integer = 0) {
    static_assert(!std::is_void_v<Never>,
                  "kiln: the pieces must have one element type; convert some, as in {astype<float>(a), b}");
    return {};
}

template <class Never = void>
gpu_array<double> stack(std::initializer_list<detail::mixed_piece> pieces, detail::any_integer = 0) {
    return concatenate<Never>(pieces);
}
/// @endcond

} // namespace kiln
