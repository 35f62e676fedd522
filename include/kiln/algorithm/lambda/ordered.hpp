#pragma once

#include <kiln/algorithm/lambda/combining.hpp>
#include <kiln/algorithm/scan.hpp>

// Reductions and scans by a lambda, which is called once, on expressions, as a loop's is. `combine(earlier,
// later)` must be associative, and need not commute. It gets two states, and returns one: each is an
// expression, or a tuple of them if the values are a tuple. An array that it uses must have extent 1 along
// the axes.
//
// `std::tuple{a, b}` copies arrays, as it would vectors. `std::tie` and `std::forward_as_tuple` do not.

namespace kiln {
namespace detail {

template <class Function>
inline constexpr bool is_elementwise_function = false;
template <class Signature>
inline constexpr bool is_elementwise_function<elementwise_function<Signature>> = true;

/// Leaves the functions from kiln::elementwise to their own overloads.
template <class Function>
concept combining_lambda = !is_elementwise_function<Function> && !operand<Function>;

template <class Values, class Combine, class... Start>
auto ordered_scan(const Values& values, Combine& combine, axis_or_flat axis, const Start&... start) {
    using state = state_type_of<Values>;
    constexpr std::string_view name = "scan";
    return state::results(make_ordered_scan(state::nodes(name, values), combining<state>(name, combine), axis,
                                            node_list{starting_nodes<state>(name, start)...}));
}

} // namespace detail

/// `combine(start, total)` of each line's total, so `start` counts once, and is the result of an empty line.
/// The values broadcast. Several axes are taken in row-major order. `combine(earlier, later)` must be
/// associative, and need not commute.
/// @bad_axes @bad_lambda @nowait @header{loops}
template <operands Values, detail::combining_lambda Combine, operands Start>
auto reduce(const Values& values, Combine combine, const Start& start, const detail::reduced_axes& over = all,
            keepdims_t keep = {}) {
    using state = detail::state_type_of<Values>;
    constexpr std::string_view name = "reduce";
    return state::results(
        detail::make_ordered_reduction(state::nodes(name, values), detail::combining<state>(name, combine),
                                       detail::starting_nodes<state>(name, start), over.request(keep, 0)));
}

/// @{ The running totals by a lambda, as expressions. A statement stores only those that it uses. For a
/// tuple, `kiln::exclusive(std::tuple{1.f, 0.f})` gives the first state.
/// @bad_axis @bad_lambda @nowait @header{loops}
template <operands Values, detail::combining_lambda Combine>
auto scan(const Values& values, Combine combine, detail::axis_or_flat axis = {}) {
    return detail::ordered_scan(values, combine, axis);
}

template <operands Values, detail::combining_lambda Combine, operands Start>
auto scan(const Values& values, Combine combine, detail::axis_or_flat axis, exclusive_from<Start> start) {
    return detail::ordered_scan(values, combine, axis, start.initial);
}

template <operands Values, detail::combining_lambda Combine, operands Start>
auto scan(const Values& values, Combine combine, exclusive_from<Start> start) {
    return detail::ordered_scan(values, combine, {}, start.initial);
}
/// @}

} // namespace kiln
