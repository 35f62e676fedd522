#pragma once

#include <kiln/algorithm/lambda/traced_calls.hpp>

#include <tuple>

// Between what users' lambdas take and return, and lists of nodes. A state is one operand, or a tuple, pair
// or std::array of them.

namespace kiln {
namespace detail {

template <class S, std::size_t... I>
constexpr bool holds_operands(std::index_sequence<I...>) {
    return sizeof...(I) > 0 && (operand<std::remove_cvref_t<std::tuple_element_t<I, S>>> && ...);
}

template <class S>
concept operand_tuple = !operand<S> && requires {
    std::tuple_size<S>::value;
}
&&holds_operands<S>(std::make_index_sequence<std::tuple_size_v<S>>{});

} // namespace detail

/// An array, a view, an expression or a scalar, or a std::tuple, std::pair or std::array of them.
/// @header{loops}
template <class S>
concept operands = operand<S> || detail::operand_tuple<S>;

namespace detail {

/// A tuple of references to the parts.
template <operands S>
auto parts_of(const S& state) {
    if constexpr (operand<S>)
        return std::tie(state);
    else
        return std::apply([](const auto&... parts) { return std::tie(parts...); }, state);
}

template <class S>
using parts_t = decltype(parts_of(std::declval<const S&>()));

/// A state's element types, and whether it is spelled as a tuple.
template <bool IsTuple, class... T>
struct state_type {
    static_assert(sizeof...(T) <= 16, "kiln: a state has at most 16 values");

    /// What the user gets.
    using result =
        std::conditional_t<IsTuple, std::tuple<expr<T>...>, std::tuple_element_t<0, std::tuple<expr<T>...>>>;
    static constexpr std::size_t size = sizeof...(T);

    static std::tuple<expr<T>...> expressions(std::span<const node_ptr> nodes) {
        // Braces keep the order.
        auto next = nodes.begin();
        return std::tuple<expr<T>...>{expr<T>{*next++}...};
    }

    static result results(std::span<const node_ptr> nodes) {
        if constexpr (IsTuple)
            return expressions(nodes);
        else
            return result{nodes[0]};
    }

    /// For a state with as many parts.
    static node_list nodes(std::string_view operation, const operands auto& state) {
        return std::apply([&](const auto&... parts) { return node_list{node_as<T>(operation, parts)...}; },
                          parts_of(state));
    }

    /// The same, for what must have these types already. A scalar need only convert as in an assignment.
    template <class Given>
    static node_list nodes_of_next(std::string_view operation, const Given& state) {
        static_assert(operands<Given>,
                      "kiln: the lambda must return the next state: a value, or a tuple of values");
        if constexpr (operands<Given>) {
            constexpr bool has_each = std::tuple_size_v<parts_t<Given>> == size;
            static_assert(has_each,
                          "kiln: the state changes its number of values; give one for each that it has");
            if constexpr (has_each) {
                constexpr bool keeps_types = keeps_types_in(static_cast<parts_t<Given>*>(nullptr));
                static_assert(keeps_types,
                              "kiln: the state changes its type; convert with astype, or start from "
                              "a value of the wider type");
                if constexpr (keeps_types) return nodes(operation, state);
            }
        }
        return {};
    }

private:
    template <class... Parts>
    static constexpr bool keeps_types_in(std::tuple<Parts...>*) {
        return ((operand_type_of<Parts>.is_scalar ? converts_implicitly(operand_type_of<Parts>, dtype_of<T>)
                                                  : operand_type_of<Parts>.type == dtype_of<T>)&&...);
    }
};

template <bool IsTuple, class... Parts>
state_type<IsTuple, element_of<Parts>...> state_type_for(std::tuple<Parts...>);

template <operands S>
using state_type_of = decltype(state_type_for<!operand<S>>(std::declval<parts_t<S>>()));

} // namespace detail
} // namespace kiln
