#pragma once

#include <kiln/algorithm/filter/windowing.hpp>
#include <kiln/algorithm/join.hpp>

namespace kiln {
namespace detail {

/// Linear interpolation between an array's elements, in the real type C.
template <class T, class C, class E>
class interpolation {
public:
    using number = type_of<promote(dtype_of<widened<fractional_t<expr<T>>>>, dtype_of<C>)>;

    interpolation(const expr<T>& x, const std::vector<expr<C>>& coordinates, E edges) : x_(x), edges_(edges) {
        if (std::ssize(coordinates) != x.rank() || coordinates.empty()) {
            throw shape_error(fmt::format("map_coordinates: {} coordinates do not suit shape {}; give one "
                                          "for each axis, and at least one",
                                          coordinates.size(), to_string(x.shape())));
        }
        require_elements("map_coordinates", "the input has", x.shape());
        for (const expr<C>& each : coordinates) {
            extents_ = broadcast("map_coordinates", extents_, each.shape());
            const expr<C> below = floor(each);
            lower_.push_back(astype<std::int64_t>(below));
            shares_.push_back(each - below);
        }
    }

    expr<number> result() const { return broadcast_to(from_axis(0, 0, true), extents_); }

private:
    /// `position` is the row-major one among the axes before.
    expr<number> from_axis(int axis, const index_expr& position, const expr<bool>& is_inside) const {
        if (axis == x_.rank()) {
            auto element = astype<number>(expr<T>{gather_flat(node_of(x_), position)});
            if constexpr (scalar<E>)
                return where(is_inside, element, expr<number>{edges_});
            else
                return element;
        }
        const auto slot = static_cast<std::size_t>(axis);
        const std::int64_t extent = x_.shape()[axis];
        const auto at = [&](const index_expr& index) {
            const auto moved = [&](index_mode mode) {
                return position * extent + in_range(index, extent, mode);
            };
            if constexpr (scalar<E>)
                return from_axis(axis + 1, moved(clamp), is_inside && index >= 0 && index < extent);
            else
                return from_axis(axis + 1, moved(edges_), is_inside);
        };
        return (1 - shares_[slot]) * at(lower_[slot]) + shares_[slot] * at(lower_[slot] + 1);
    }

    expr<T> x_;
    E edges_;
    shape extents_;
    std::vector<index_expr> lower_;
    std::vector<expr<C>> shares_;
};

template <class A, class Range, class E>
expr<fractional_t<A>> interpolated(const A& x, const Range& coordinates, E edges) {
    using given = typename piece_of<Range>::value_type;
    static_assert(!complex_number<given>, "kiln: coordinates must be real");
    using C = std::conditional_t<sizeof(given) < 4 || std::same_as<given, float>, float, double>;
    std::vector<expr<C>> converted;
    for (const node_ptr& each : nodes_of(coordinates)) converted.push_back(astype<C>(expr<given>{each}));
    return astype<fractional_t<A>>(interpolation<element_of<A>, C, E>{x, converted, edges}.result());
}

} // namespace detail

namespace ndimage {

/// @{ The input at fractional indices, interpolated linearly, as an expression. There is an array of
/// coordinates for each axis, and they broadcast together.
/// @throws shape_error if they do not, or the input is empty. @nowait
template <array_like A, element C, edges_like E = index_mode>
auto map_coordinates(const A& x, std::initializer_list<detail::array_base<C>> coordinates,
                     E edges = symmetric) {
    return detail::interpolated(x, coordinates, edges);
}

template <array_like A, detail::array_range R, edges_like E = index_mode>
auto map_coordinates(const A& x, const R& coordinates, E edges = symmetric) {
    return detail::interpolated(x, coordinates, edges);
}
/// @}

/// With the coordinates stacked along the first axis.
/// @throws shape_error unless that has an entry for each axis, or if the input is empty. @nowait
template <array_like A, array_like C, edges_like E = index_mode>
auto map_coordinates(const A& x, const C& coordinates, E edges = symmetric) {
    if (coordinates.rank() == 0 || coordinates.shape()[0] != x.rank()) {
        throw shape_error(fmt::format("map_coordinates: coordinates of shape {} do not suit shape {}; their "
                                      "first axis needs an entry for each axis",
                                      to_string(coordinates.shape()), to_string(x.shape())));
    }
    std::vector<detail::expr_of<C>> each(x.shape().size());
    for (std::size_t axis = 0; axis < each.size(); ++axis) each[axis] = coordinates(axis);
    return detail::interpolated(x, each, edges);
}

} // namespace ndimage
} // namespace kiln
