#pragma once

#include <kiln/algorithm/lambda/state.hpp>

// Each lambda is called once, on expressions. What it builds runs for each element, on either device. It may
// use arrays, scalars and `take` with a mode. It is `unsupported` for it to wait, to assign, or to reduce
// over or slice its state.

namespace kiln {
namespace detail {

/// `leading` arguments come before the state.
template <class State, class Lambda, class... Leading>
auto call_on_state(Lambda& lambda, std::span<const node_ptr> state, const Leading&... leading) {
    return std::apply(
        [&](auto... parts) {
            constexpr bool takes_state = std::invocable<Lambda&, Leading..., decltype(parts)...>;
            static_assert(takes_state,
                          "kiln: the lambda needs a parameter for each value of the state, and in a "
                          "for_loop one for the index before them");
            if constexpr (!takes_state) {
                return State::results(state);
            } else if constexpr (std::is_void_v<
                                     std::invoke_result_t<Lambda&, Leading..., decltype(parts)...>>) {
                // The caller says what it wants instead.
                return nullptr;
            } else {
                return lambda(Leading{leading}..., std::move(parts)...);
            }
        },
        State::expressions(state));
}

/// The types that `where` would give the two sides' results.
template <bool IsTuple, class... A, class... B>
state_type<IsTuple, working_type_t<ops::where, A, B>...> branch_type_for(std::tuple<A...>, std::tuple<B...>);

} // namespace detail

/// Replaces each element's state by `body(state...)` while `condition(state...)` holds, at most `limit`
/// times. Gives the last state, as expressions with the shape to which all that the lambdas use broadcasts.
/// @bad_lambda @throws value_error unless the limit is from 0 to 2^31 - 1. @nowait @header{loops}
template <operands State, class Condition, class Body>
auto while_loop(detail::any_integer limit, const State& start, Condition condition, Body body) {
    using state = detail::state_type_of<State>;
    constexpr std::string_view name = "while_loop";
    const auto test = [&](std::span<const detail::node_ptr> now, detail::node_list& results) {
        const auto goes_on = detail::call_on_state<state>(condition, now);
        constexpr bool is_value = operand<std::remove_const_t<decltype(goes_on)>>;
        static_assert(is_value, "kiln: a loop's condition must return one value");
        if constexpr (is_value) results = {detail::node_as<bool>(name, goes_on)};
    };
    const auto advance = [&](std::span<const detail::node_ptr> now, detail::node_list& results) {
        results = state::nodes_of_next(name, detail::call_on_state<state>(body, now));
    };
    const detail::lambda_call tested{test};
    return state::results(detail::make_loop(name, limit, state::nodes(name, start), &tested, advance));
}

/// Replaces each element's state by `body(i, state...)` for i from 0 to `count` - 1, which is an int32.
/// @bad_lambda @throws value_error unless the count is from 0 to 2^31 - 1. @nowait @header{loops}
template <operands State, class Body>
auto for_loop(detail::any_integer count, const State& start, Body body) {
    using state = detail::state_type_of<State>;
    constexpr std::string_view name = "for_loop";
    const auto advance = [&](std::span<const detail::node_ptr> now, detail::node_list& results) {
        results = state::nodes_of_next(
            name, detail::call_on_state<state>(body, now.subspan(1), expr<std::int32_t>{now[0]}));
    };
    return state::results(detail::make_loop(name, count, state::nodes(name, start), nullptr, advance));
}

/// Like `where(condition, if_true(), if_false())`, but an element computes only what its own side's lambda
/// builds. Both may return tuples.
/// @bad_lambda @nowait @header{loops}
template <operand Condition, std::invocable IfTrue, std::invocable IfFalse>
auto branch(const Condition& condition, IfTrue if_true, IfFalse if_false) {
    using A = std::remove_cvref_t<std::invoke_result_t<IfTrue&>>;
    using B = std::remove_cvref_t<std::invoke_result_t<IfFalse&>>;
    constexpr std::string_view name = "branch";
    constexpr bool are_alike = [] {
        if constexpr (operands<A> && operands<B>)
            return std::tuple_size_v<detail::parts_t<A>> == std::tuple_size_v<detail::parts_t<B>>;
        return false;
    }();
    static_assert(are_alike, "kiln: both sides of a branch must return a value, or tuples of as many values");
    if constexpr (are_alike) {
        using state = decltype(detail::branch_type_for<!operand<A>>(std::declval<detail::parts_t<A>>(),
                                                                    std::declval<detail::parts_t<B>>()));
        const auto calling = [name](auto& side) {
            return [&side, name](std::span<const detail::node_ptr>, detail::node_list& results) {
                results = state::nodes(name, side());
            };
        };
        return state::results(
            detail::make_branch(detail::node_as<bool>(name, condition), calling(if_true), calling(if_false)));
    } else {
        return expr<bool>{};
    }
}

} // namespace kiln
