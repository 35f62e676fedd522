#pragma once

#include <kiln/array/array_base.hpp>

namespace kiln {

/// Elements of type T that are still to be computed. It owns its operands, and reads them anew each time it
/// is evaluated. Copies share the work: an expression used twice in a statement is computed once.
/// @extends kiln::array_base
template <element T>
class expr : public detail::array_base<T> {
public:
    expr() = default;
    /// @private
    explicit expr(detail::node_ptr value) noexcept : detail::array_base<T>(std::move(value)) {}

    /// From an array, a view, another expression, or a scalar, which has rank 0. @plain
    template <operand X>
    expr(const X& source) : expr(detail::node_to_assign<T>(source)) {}

    expr(const expr&) = default;
    expr(expr&&) noexcept = default;

    /// Rebinds this variable. No element is written. @plain
    expr& operator=(expr other) & noexcept {
        this->node_ = std::move(other.node_);
        return *this;
    }
    /// @private
    template <class X>
    void operator=(const X&) && {
        detail::require_writable<std::conditional_t<true, expr, X>>();
    }

    /// The same expression, marked as meant to see later writes to its arrays, so that `KILN_CHECK=stale`
    /// passes over it. @plain
    expr live() const { return expr{marked_live(node_of(*this))}; }

    /// An expression of some of the elements, chosen as an array's are. @bad_subscripts @nowait
    template <subscript... S>
    expr operator()(const S&... subscripts) const {
        return this->template subscripted<expr>(subscripts...);
    }
    /// NumPy's advanced indexing. It gives an array. @bad_index_arrays
    template <class... S>
    requires detail::array_subscripts<S...>
    auto operator()(const S&... subscripts) const {
        return detail::subscripted_by_arrays<T, false>(node_of(*this), subscripts...);
    }

    KILN_REFUSE_OTHER_SUBSCRIPTS
    KILN_REFUSE_CONST_TARGET(void operator=(detail::any_operand) const volatile&)
};

/// @cond
template <array_like A>
expr(const A&) -> expr<typename A::value_type>;
/// @endcond

} // namespace kiln
