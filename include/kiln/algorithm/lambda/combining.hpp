#pragma once

#include <kiln/algorithm/lambda/state.hpp>

// What reductions, scans and segments share in calling a lambda of two states.

namespace kiln::detail {

template <class State, class Combine>
auto combining(std::string_view operation, Combine& combine) {
    return [operation, &combine](std::span<const node_ptr> both, node_list& results) {
        using given = typename State::result;
        constexpr bool takes_two = std::invocable<Combine&, given, given>;
        static_assert(takes_two,
                      "kiln: the lambda needs two parameters, for the earlier state and the later");
        if constexpr (takes_two) {
            results = State::nodes_of_next(operation, combine(State::results(both.first(State::size)),
                                                              State::results(both.last(State::size))));
        }
    };
}

template <class State, class Start>
node_list starting_nodes(std::string_view operation, const Start& start) {
    constexpr bool are_scalars = []<class... Parts>(std::tuple<Parts...>*) {
        return (scalar<std::remove_cvref_t<Parts>> && ...);
    }(static_cast<parts_t<Start>*>(nullptr));
    static_assert(are_scalars, "kiln: the starting state of a reduction or a scan must be made of scalars");
    if constexpr (are_scalars)
        return State::nodes_of_next(operation, start);
    else
        return {};
}

} // namespace kiln::detail
