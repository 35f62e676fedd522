#pragma once

#include <kiln/core/dtype.hpp>

// What lets a family's file give its operations their public names, the array API standard's and NumPy's.
// array/ defines what is only declared here.

namespace kiln {
namespace detail {

template <element T>
class array_base;

template <class Op, class... X>
auto apply(const X&... operands);

template <class Op, class A, class B>
auto compare(const A& a, const B& b);

} // namespace detail

/// A gpu_array, a gpu_view or an expr.
template <class A>
concept array_like = std::derived_from<std::remove_cvref_t<A>,
                                       detail::array_base<typename std::remove_cvref_t<A>::value_type>>;

/// An array, a view, an expression or a scalar.
template <class X>
concept operand = array_like<X> || scalar<X>;

/// The second operand of a function whose first is an A. At least one of the two is not a scalar.
template <class B, class A>
concept operand_beside = operand<B> &&(array_like<A> || array_like<B>);

} // namespace kiln
