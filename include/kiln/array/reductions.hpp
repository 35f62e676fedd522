#pragma once

#include <kiln/array/operators.hpp>
#include <kiln/ops/reductions.hpp>

namespace kiln {

/// The type of kiln::keepdims.
struct keepdims_t {
    /// False leaves the reduced axes out.
    bool is_set = false;
};

/// Leaves each reduced axis in place with extent 1, so that the result broadcasts against the operand.
inline constexpr keepdims_t keepdims{true};

/// var and stddev divide by the count minus this.
struct ddof {
    /// From any number. @plain
    template <class Number>
    requires std::is_arithmetic_v<Number>
    constexpr explicit ddof(Number correction) : value(static_cast<double>(correction)) {}

    /// That number.
    double value;
};

namespace detail {

/// A reduction's second argument. Empty braces are no axes, as NumPy's `axis=()`.
class reduced_axes {
public:
    reduced_axes(all_t) : is_all_(true) {}
    reduced_axes(keepdims_t keep) : is_all_(true), keeps_(keep.is_set) {}
    reduced_axes(std::initializer_list<any_integer> list) : list_(list) {}
    template <class List>
    requires std::integral<List> || integer_range<List> reduced_axes(const List& list) : list_(list) {}

    reduction_request request(keepdims_t keep, double option) const {
        return {is_all_ ? nullptr : &list_, keeps_ || keep.is_set, option};
    }

private:
    axes list_;
    bool is_all_ = false;
    bool keeps_ = false;
};

/// A ddof as the parameter of one overload among several. From g++ 13 on, ddof's own explicit constructor
/// would make `{0}` match it, and so make axes in braces ambiguous.
struct named_ddof {
    template <std::convertible_to<ddof> Given>
    named_ddof(const Given& given) : correction(given) {}

    ddof correction;
};

/// Reduces `x` converted to T, or to float if T is narrower. The result is not rounded back.
template <template <class> class Reduction, class T, class A>
auto reduce_wide(const A& x, const reduced_axes& over, keepdims_t keep, double option = 0) {
    using chosen = Reduction<widened<T>>;
    return expr<result_of_reduction<chosen>>{make_reduction(
        reduction_for<chosen>, node_as<widened<T>>(chosen::name, x), over.request(keep, option))};
}

template <template <class> class Reduction, class T, class A>
expr<T> reduce_as(const A& x, const reduced_axes& over, keepdims_t keep) {
    return astype<T>(reduce_wide<Reduction, T>(x, over, keep));
}

template <template <class> class Reduction, class Result, class A>
expr<Result> reduce_ordered(const A& x, const reduced_axes& over, keepdims_t keep) {
    require_ordered<element_of<A>>();
    if constexpr (!complex_number<element_of<A>>)
        return astype<Result>(reduce_wide<Reduction, element_of<A>>(x, over, keep));
    else
        return {};
}

template <bool SeeksLeast, class A>
expr<std::int64_t> find_extreme(const A& x, const reduced_axes& over, keepdims_t keep) {
    // The general reduction comes first in any case: it checks the axes, and its errors have the right name.
    expr<std::int64_t> found;
    if constexpr (SeeksLeast)
        found = reduce_ordered<reductions::argmin, std::int64_t>(x, over, keep);
    else
        found = reduce_ordered<reductions::argmax, std::int64_t>(x, over, keep);
    if constexpr (std::integral<element_of<A>> && sizeof(element_of<A>) <= 2) {
        using ranked = reductions::ranked_position<SeeksLeast, element_of<A>>;
        if (found.size() > 0 && x.size() / found.size() - 1 <= ranked::last_position)
            found =
                expr<std::int64_t>{make_reduction(reduction_for<ranked>, node_of(x), over.request(keep, 0))};
    }
    return found;
}

constexpr dtype total_type(dtype type) {
    if (is_inexact(type)) return type;
    return kind_of(type) == kind::unsigned_integer ? dtype::u64 : dtype::i64;
}

template <class A>
using total_t = type_of<total_type(operand_type_of<A>.type)>;
template <class A>
using mean_t = working_type_t<ops::divide, A>;
template <class A>
using spread_t = type_of<real_part_of(dtype_of<mean_t<A>>)>;

template <class A>
auto wide_variance(const A& x, const reduced_axes& over, keepdims_t keep, ddof correction) {
    const auto of = [&](const auto& part) {
        return reduce_wide<reductions::var, spread_t<A>>(part, over, keep, correction.value);
    };
    if constexpr (complex_number<element_of<A>>)
        return of(kiln::real(x)) + of(kiln::imag(x));
    else
        return of(x);
}

template <class A>
expr<element_of<A>> nan_to_zero(const A& x) {
    if constexpr (std::integral<element_of<A>>)
        return x;
    else
        return where(isnan(x), 0, x);
}

} // namespace detail

/// @{ An expression of the sum or the product over all axes, an axis, or axes in braces: `sum(a)`,
/// `sum(a, 1)`, `sum(a, {0, 2}, keepdims)`. Integers and bool add up in 64 bits; half and bfloat16 in float.
/// @bad_axes @nowait
template <array_like A>
auto sum(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return detail::reduce_as<detail::reductions::sum, detail::total_t<A>>(x, over, keep);
}

template <array_like A>
auto prod(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return detail::reduce_as<detail::reductions::prod, detail::total_t<A>>(x, over, keep);
}
/// @}

/// The mean over axes as for `sum`. Integers give double. @lazy @bad_axes @nowait
template <array_like A>
auto mean(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return detail::reduce_as<detail::reductions::mean, detail::mean_t<A>>(x, over, keep);
}

/// @{ The least or the greatest element. NaN wins. Axes go in braces: `min(a, {0})`.
/// @lazy @bad_axes @throws shape_error for an empty axis. @nowait
template <array_like A>
auto min(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return detail::reduce_ordered<detail::reductions::min, detail::element_of<A>>(x, over, keep);
}

template <array_like A>
auto max(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return detail::reduce_ordered<detail::reductions::max, detail::element_of<A>>(x, over, keep);
}
/// @}

/// @cond
// A bare second argument could mean an axis or a bound, and guessing wrong would go unnoticed.
template <operand A, operand_beside<A> B>
auto min(const A&, const B&, keepdims_t = {}) {
    static_assert(!operand<B>,
                  "kiln: write minimum(a, b) for the elementwise minimum, or min(a, {axis}) to reduce");
    return expr<detail::element_of<A>>{};
}

template <operand A, operand_beside<A> B>
auto max(const A&, const B&, keepdims_t = {}) {
    static_assert(!operand<B>,
                  "kiln: write maximum(a, b) for the elementwise maximum, or max(a, {axis}) to reduce");
    return expr<detail::element_of<A>>{};
}

// These outrank std::min and std::max, which argument-dependent lookup finds for complex arrays. Not for
// expressions, one of which could be made from the braces in `min(a, {1})`.
template <array_like A>
requires(!detail::expression<A>) auto min(const A& a, const A& b) { return kiln::min(a, b, keepdims); }

template <array_like A>
requires(!detail::expression<A>) auto max(const A& a, const A& b) { return kiln::max(a, b, keepdims); }

// Empty braces could make an array for those two, and these outrank them.
auto min(const array_like auto& x, std::initializer_list<detail::any_integer> over) {
    return kiln::min(x, over, {});
}
auto max(const array_like auto& x, std::initializer_list<detail::any_integer> over) {
    return kiln::max(x, over, {});
}
/// @endcond

/// @{ The first position of the least or the greatest element, or of a NaN, counted in row-major order over
/// the reduced axes.
/// @bad_axes @throws shape_error for an empty axis. @nowait
template <array_like A>
expr<std::int64_t> argmin(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return detail::find_extreme<true>(x, over, keep);
}

template <array_like A>
expr<std::int64_t> argmax(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return detail::find_extreme<false>(x, over, keep);
}
/// @}

/// @{ Whether any, whether all, or how many elements are not zero, over axes as for `sum`. @bad_axes @nowait
template <array_like A>
expr<bool> any_of(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return detail::reduce_as<detail::reductions::any_of, bool>(x, over, keep);
}

template <array_like A>
expr<bool> all_of(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return detail::reduce_as<detail::reductions::all_of, bool>(x, over, keep);
}

template <array_like A>
expr<std::int64_t> count_nonzero(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return kiln::sum(astype<bool>(x), over, keep);
}
/// @}

/// @{ The variance or its root, over axes as for `sum`. A ddof may follow the operand, the axes or keepdims.
/// @bad_axes @nowait @lazy
template <array_like A>
auto var(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {},
         ddof correction = ddof{0}) {
    return astype<detail::spread_t<A>>(detail::wide_variance(x, over, keep, correction));
}
auto var(const array_like auto& x, const detail::reduced_axes& over, detail::named_ddof given,
         keepdims_t keep = {}) {
    return kiln::var(x, over, keep, given.correction);
}
auto var(const array_like auto& x, detail::named_ddof given, keepdims_t keep = {}) {
    return kiln::var(x, all, keep, given.correction);
}

template <array_like A>
auto stddev(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {},
            ddof correction = ddof{0}) {
    return astype<detail::spread_t<A>>(kiln::sqrt(detail::wide_variance(x, over, keep, correction)));
}
auto stddev(const array_like auto& x, const detail::reduced_axes& over, detail::named_ddof given,
            keepdims_t keep = {}) {
    return kiln::stddev(x, over, keep, given.correction);
}
auto stddev(const array_like auto& x, detail::named_ddof given, keepdims_t keep = {}) {
    return kiln::stddev(x, all, keep, given.correction);
}
/// @}

/// @{ As sum and mean, without the NaNs. With nothing left, the sum is 0 and the mean NaN.
/// @lazy @bad_axes @nowait
template <array_like A>
auto nansum(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return kiln::sum(detail::nan_to_zero(x), over, keep);
}

template <array_like A>
auto nanmean(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    using T = detail::mean_t<A>;
    const auto total = detail::reduce_wide<detail::reductions::sum, T>(detail::nan_to_zero(x), over, keep);
    return astype<T>(total / kiln::count_nonzero(!kiln::isnan(x), over, keep));
}
/// @}

/// @{ As min and max, without the NaNs. With nothing left, it is NaN.
/// @lazy @bad_axes @throws shape_error for an empty axis. @nowait
template <array_like A>
auto nanmin(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return detail::reduce_ordered<detail::reductions::nanmin, detail::element_of<A>>(x, over, keep);
}

template <array_like A>
auto nanmax(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    return detail::reduce_ordered<detail::reductions::nanmax, detail::element_of<A>>(x, over, keep);
}
/// @}

/// The sum of `a * b` over the given axes, in the operands' own type. Nothing is conjugated.
/// @broadcasts @bad_axes @nowait @lazy
template <array_like A, array_like B>
auto dot(const A& a, const B& b, const detail::reduced_axes& over, keepdims_t keep = {}) {
    using T = detail::working_type_t<detail::ops::multiply, A, B>;
    // Narrow integers wrap to the same result, and a GPU computes in whole words anyway.
    constexpr bool is_narrow_integer = detail::is_integer(detail::dtype_of<T>) && sizeof(T) < 4;
    using wide = std::conditional_t<is_narrow_integer, std::int32_t, detail::widened<T>>;
    return astype<T>(
        detail::reduce_wide<detail::reductions::sum, wide>(astype<wide>(a) * astype<wide>(b), over, keep));
}

/// NumPy's dot: over the last axis of `a`, and the only or the second to last axis of `b`.
/// @throws shape_error if those differ in extent. @nowait @lazy
template <array_like A, array_like B>
auto dot(const A& a, const B& b) {
    auto [left, right] = detail::align_for_dot(node_of(a), node_of(b));
    return kiln::dot(expr<detail::element_of<A>>{std::move(left)},
                     expr<detail::element_of<B>>{std::move(right)}, -1);
}

/// The Euclidean norm; of a matrix, Frobenius's. @bad_axes @nowait @lazy
template <array_like A>
auto norm(const A& x, const detail::reduced_axes& over = all, keepdims_t keep = {}) {
    // A float holds the square of any half.
    if constexpr (std::same_as<detail::element_of<A>, half>)
        return astype<half>(kiln::sqrt(kiln::sum(kiln::square(astype<float>(x)), over, keep)));
    else
        return astype<detail::spread_t<A>>(
            detail::reduce_wide<detail::reductions::norm, detail::mean_t<A>>(x, over, keep));
}

} // namespace kiln
