#pragma once

#include <kiln/array/gpu_array.hpp>

#include <string>
#include <tuple>

namespace kiln {

/// A new array of the values. @plain
template <array_like A>
gpu_array<typename A::value_type> eval(const A& source) {
    return gpu_array<typename A::value_type>{source};
}

/// Several new arrays from one statement, which shares work and passes over memory among them. @plain
template <array_like... A>
requires(sizeof...(A) > 1) std::tuple<gpu_array<typename A::value_type>...> eval(const A&... sources) {
    std::array<detail::node_ptr, sizeof...(A)> nodes{node_of(sources)...};
    detail::evaluate(nodes);
    return std::apply(
        [](auto&... results) { return std::tuple{gpu_array<typename A::value_type>{std::move(results)}...}; },
        nodes);
}

/// The kernels that `eval` would run on a GPU, and their source. It runs nothing and needs no GPU. @plain
template <array_like... A>
requires(sizeof...(A) > 0) std::string explain(const A&... sources) {
    const std::array<detail::node_ptr, sizeof...(A)> nodes{node_of(sources)...};
    return detail::explain(nodes);
}

/// The type of `brief`.
struct brief_t {};

/// Asks `explain` for its short form.
inline constexpr brief_t brief;

/// A line for each kernel, with its family, its bytes, and why it stores what is not a result. It runs
/// nothing.
/// @plain
template <array_like... A>
requires(sizeof...(A) > 0) std::string explain(brief_t, const A&... sources) {
    const std::array<detail::node_ptr, sizeof...(A)> nodes{node_of(sources)...};
    return detail::explain(nodes, true);
}

namespace detail {

template <element... T>
class tied {
public:
    explicit tied(std::array<node_ptr, sizeof...(T)> targets) : targets_(std::move(targets)) {}

    /// In place, broadcasting. Every source reads the values from before the statement.
    template <operand... X>
    void assign(const X&... sources) const {
        static_assert(sizeof...(X) == sizeof...(T), "kiln: tie(...).assign needs one value for each target");
        if constexpr (sizeof...(X) == sizeof...(T)) {
            const std::array<node_ptr, sizeof...(T)> values{node_to_assign<T>(sources)...};
            std::array<assignment, sizeof...(T)> statement{};
            for (std::size_t i = 0; i < statement.size(); ++i)
                statement[i] = {targets_[i].get(), values[i].get()};
            detail::assign(statement);
        }
    }
    KILN_REFUSE("to assign several targets, write kiln::tie(a, b).assign(x, y)",
                void operator=(anything) const volatile)

private:
    std::array<node_ptr, sizeof...(T)> targets_;
};

} // namespace detail

/// Arrays and views to assign in one statement: `tie(x, v).assign(x + dt * v, v - dt * x)`. Every source
/// reads the values from before the statement.
/// @throws shape_error from `assign`, if a source does not broadcast to its target. @nowait
template <array_like... A>
requires(sizeof...(A) > 0) [[nodiscard]] auto tie(A&&... targets) {
    (detail::require_writable<A>(), ...);
    return detail::tied<typename std::remove_cvref_t<A>::value_type...>{{node_of(targets)...}};
}

} // namespace kiln
