#pragma once

#include <kiln/array/array_base.hpp>

namespace kiln {

/// Elements of type T that are still to be computed. It owns its operands, and reads them anew each time it
/// is evaluated. Copies share the work: an expression used twice in a statement is computed once.
template <element T>
class expr : public detail::array_base<T> {
public:
    expr() = default;
    explicit expr(detail::node_ptr value) noexcept : detail::array_base<T>(std::move(value)) {}

    /// From an array, a view, another expression, or a scalar, which has rank 0.
    template <operand X>
    expr(const X& source) : expr(detail::node_to_assign<T>(source)) {}

    expr(const expr&) = default;
    expr(expr&&) noexcept = default;

    /// Rebinds this variable. No element is written.
    expr& operator=(expr other) & noexcept {
        this->node_ = std::move(other.node_);
        return *this;
    }
    template <class X>
    void operator=(const X&) && {
        detail::require_writable<std::conditional_t<true, expr, X>>();
    }

    /// The same expression, marked as meant to see later writes to its arrays, so that `KILN_CHECK=stale`
    /// passes over it. It does not throw or wait.
    expr live() const { return expr{marked_live(node_of(*this))}; }

    template <subscript... S>
    expr operator()(const S&... subscripts) const {
        return this->template subscripted<expr>(subscripts...);
    }
    template <class... S>
    requires detail::array_subscripts<S...>
    auto operator()(const S&... subscripts) const {
        return detail::subscripted_by_arrays<T, false>(node_of(*this), subscripts...);
    }

    KILN_REFUSE_OTHER_SUBSCRIPTS
    KILN_REFUSE_CONST_TARGET(void operator=(detail::any_operand) const volatile&)
};

template <array_like A>
expr(const A&) -> expr<typename A::value_type>;

} // namespace kiln
