#pragma once

#include <kiln/array/reductions.hpp>

#include <memory>

namespace kiln {
namespace detail {

/// `closure` is for `host`, which is null if the user gave no host function.
ref<definition_owner> make_user_function(std::string_view name, std::string_view source, dtype result,
                                         std::initializer_list<dtype> parameters,
                                         decltype(operation::host) host, std::shared_ptr<const void> closure);
const operation& operation_in(const definition_owner& function) noexcept;
const void* closure_of(const operation& function) noexcept;

/// `identity` has the function's type.
node_ptr make_user_reduction(const operation& combine, const void* identity, node_ptr operand,
                             const reduction_request& request);

template <class Host, class R, class... Parameters>
void run_users_on_host(const operation& self, const void* const* operands, void* results, std::size_t count) {
    const Host& function = *static_cast<const Host*>(closure_of(self));
    [&]<std::size_t... I>(std::index_sequence<I...>) {
        for (std::size_t i = 0; i < count; ++i)
            static_cast<R*>(results)[i] =
                static_cast<R>(function(static_cast<const Parameters*>(operands[I])[i]...));
    }
    (std::index_sequence_for<Parameters...>{});
}

template <class Signature>
inline constexpr bool is_elementwise_signature = false;
template <element R, element... Parameters>
inline constexpr bool is_elementwise_signature<R(Parameters...)> = sizeof...(Parameters) >= 1 &&
                                                                   sizeof...(Parameters) <= max_arity;

} // namespace detail

/// Like `float(float, int)`: element types, and one to eight parameters.
template <class Signature>
concept elementwise_signature = detail::is_elementwise_signature<Signature>;

/// What `elementwise` gives. The specialisation for `R(Parameters...)` has the members.
template <elementwise_signature Signature>
class elementwise_function;

/// A function of the user's own, which broadcasts and fuses like a built-in one. Copies share it, and
/// expressions keep it alive.
template <class R, class... Parameters>
class elementwise_function<R(Parameters...)> {
public:
    /// `source` is a parameter list and a body in CUDA C++. @plain
    elementwise_function(std::string_view name, std::string_view source)
        : function_(define(name, source, nullptr, nullptr)) {}

    /// The host device calls `host`, from several threads at once. @plain
    template <class Host>
    requires std::invocable<const Host&, Parameters...>
    elementwise_function(std::string_view name, std::string_view source, Host host)
        : function_(define(name, source, &detail::run_users_on_host<Host, R, Parameters...>,
                           std::make_shared<Host>(std::move(host)))) {}

    // Moving copies, so that no handle is ever empty.
    elementwise_function(const elementwise_function&) = default;
    elementwise_function& operator=(const elementwise_function&) = default;

    /// Each operand converts to its parameter's type as in an assignment. @broadcasts @nowait
    template <operand... X>
    expr<R> operator()(const X&... operands) const {
        constexpr bool has_each = sizeof...(X) == sizeof...(Parameters);
        static_assert(has_each, "kiln: this function needs one operand for each parameter of its signature");
        if constexpr (has_each) {
            std::array<detail::node_ptr, sizeof...(X)> nodes{detail::node_to_assign<Parameters>(operands)...};
            return expr<R>{make_call(operation_of(*this), nodes)};
        } else {
            return {};
        }
    }

    friend const detail::operation& operation_of(const elementwise_function& handle) noexcept {
        return operation_in(*handle.function_);
    }

private:
    static auto define(std::string_view name, std::string_view source, decltype(detail::operation::host) host,
                       // NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved.
                       std::shared_ptr<const void> closure) {
        return detail::make_user_function(name, source, detail::dtype_of<R>,
                                          {detail::dtype_of<Parameters>...}, host, std::move(closure));
    }

    detail::ref<detail::definition_owner> function_;
};

/// @{ A function from CUDA source, which its first use compiles. With no `host`, a use on the host device
/// throws `unsupported`. For example:
/// `elementwise<float(float, float)>("mix", "(float a, float b) { return a * 0.9f + b; }")`
/// @plain
template <elementwise_signature Signature>
elementwise_function<Signature> elementwise(std::string_view name, std::string_view source) {
    return {name, source};
}

template <elementwise_signature Signature, class Host>
requires std::constructible_from<elementwise_function<Signature>, std::string_view, std::string_view, Host>
    elementwise_function<Signature> elementwise(std::string_view name, std::string_view source, Host host) {
    return {name, source, std::move(host)};
}
/// @}

/// Combines elements in any order and grouping. Combining the identity with a value must give that value.
/// @bad_axes @nowait
template <array_like A, element T, scalar Identity>
expr<T> reduce(const A& x, const elementwise_function<T(T, T)>& combine, Identity identity,
               const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    static_assert(detail::converts_implicitly(detail::operand_type_of<Identity>, detail::dtype_of<T>),
                  "kiln: the identity does not have the function's type");
    const T start = detail::checked_scalar<T>("reduce", identity);
    return expr<T>{make_user_reduction(operation_of(combine), &start, detail::node_to_assign<T>(x),
                                       over.request(keep, 0))};
}

} // namespace kiln
