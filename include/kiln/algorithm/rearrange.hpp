#pragma once

#include <kiln/algorithm/take.hpp>

// These give expressions, which fuse: `u = (roll(u, 1, 0) + roll(u, -1, 0)) / 2` reads the old `u`
// throughout.

namespace kiln {

namespace detail {

/// How much to pad before and after: one number for all, or `{before, after}` for each axis, or once for all.
class pad_widths {
public:
    struct both_ends {
        any_integer before;
        any_integer after;
    };

    pad_widths(std::integral auto each) : pad_widths(each, each) {}
    pad_widths(any_integer before, any_integer after) : before_{before}, after_{after} {}
    pad_widths(std::initializer_list<both_ends> axes) {
        for (const both_ends& each : axes) {
            before_.push_back(each.before);
            after_.push_back(each.after);
        }
    }

    static pad_widths each_axis(const shape& before, const shape& after) {
        pad_widths made = 0;
        made.before_ = before;
        made.after_ = after;
        return made;
    }

    /// Refuses widths that are negative or do not suit the rank.
    std::array<std::int64_t, 2> along(int axis, int rank) const;

private:
    shape before_;
    shape after_;
};

/// Null axes mean the elements in row-major order.
node_ptr roll(const node_ptr& source, const shape& shifts, const axes* along);
node_ptr tile(const node_ptr& source, const shape& repeats);
node_ptr repeat(const node_ptr& source, std::int64_t count, axis_or_flat axis);
node_ptr repeat(const node_ptr& source, const index_expr& counts, axis_or_flat axis);
node_ptr pad(const node_ptr& source, const pad_widths& widths, index_mode mode);

/// The source padded with anything, and where the padded array holds the source.
struct padding {
    node_ptr padded;
    expr<bool> is_inside;
};
padding pad_for_constant(const node_ptr& source, const pad_widths& widths);

/// The source without its first element along an axis, and without its last.
std::array<node_ptr, 2> neighbours(const node_ptr& source, std::int64_t axis);
/// How many differences change anything.
std::int64_t checked_differences(const shape& extents, std::int64_t order, std::int64_t axis);

} // namespace detail

/// Moves elements to higher indices, and those that fall off the end to the start. Shifts and axes may be
/// lists.
/// @throws shape_error unless there is one shift, or one for each axis. @bad_axis @nowait @lazy
template <array_like A>
auto roll(const A& x, const shape& shifts, const axes& along) {
    return detail::expr_of<A>{detail::roll(node_of(x), shifts, &along)};
}

/// Rolls through the elements in row-major order. @plain @lazy
template <array_like A>
auto roll(const A& x, detail::any_integer shift) {
    return detail::expr_of<A>{detail::roll(node_of(x), {shift}, nullptr)};
}

/// The whole array so many times along each of the last axes.
/// @throws value_error for a negative count. @nowait @lazy
template <array_like A>
auto tile(const A& x, const shape& repeats) {
    return detail::expr_of<A>{detail::tile(node_of(x), repeats)};
}

/// Each element so many times along an axis, or with none, in row-major order.
/// @throws value_error for a negative count. @bad_axis @nowait @lazy
template <array_like A>
auto repeat(const A& x, detail::any_integer count, detail::axis_or_flat axis = {}) {
    return detail::expr_of<A>{detail::repeat(node_of(x), count, axis)};
}

/// With a count for each element. It gives an array.
/// @throws value_error for a negative count. @throws shape_error if the counts do not suit the axis.
/// @bad_axis @waits to learn its size.
template <array_like A, array_like I>
auto repeat(const A& x, const I& counts, detail::axis_or_flat axis = {}) {
    return detail::array_of<A>{detail::repeat(node_of(x), detail::as_indices(counts), axis)};
}

/// @{ An expression with a border: `pad(a, 1)`, `pad(a, {{0, 0}, {2, 1}}, -1.0)`, `pad(a, 2, kiln::wrap)`.
/// @throws shape_error if the widths do not suit the rank, or a mode has no elements to copy.
/// @throws value_error for a negative width. @nowait
template <array_like A, scalar Constant = bool>
auto pad(const A& x, const detail::pad_widths& widths, Constant constant = {}) {
    const detail::expr_of<A> outside = constant;
    const detail::padding parts = detail::pad_for_constant(node_of(x), widths);
    // Unlike the function `where`, this does not widen half, so a stencil sees the array itself.
    return detail::expr_of<A>{detail::chosen_where(node_of(parts.is_inside), parts.padded, node_of(outside))};
}

template <array_like A>
auto pad(const A& x, const detail::pad_widths& widths, index_mode mode) {
    return detail::expr_of<A>{detail::pad(node_of(x), widths, mode)};
}
/// @}

/// Each element less the one before it, `order` times over. For bool, whether the two differ.
/// @throws value_error for a negative order. @bad_axis @nowait @lazy
template <array_like A>
auto diff(const A& x, detail::any_integer order = 1, detail::any_integer axis = -1) {
    using result = detail::expr_of<A>;
    result differences = x;
    for (std::int64_t left = detail::checked_differences(x.shape(), order, axis); left > 0; --left) {
        const auto [later, earlier] = detail::neighbours(node_of(differences), axis);
        if constexpr (std::same_as<detail::element_of<A>, bool>)
            differences = result{later} != result{earlier};
        else
            differences = result{later} - result{earlier};
    }
    return differences;
}

} // namespace kiln
