#pragma once

#include <kiln/algorithm/einsum/grammar.hpp>
#include <kiln/interop/linalg/library_product.hpp>

namespace kiln {
namespace detail::einstein {

template <class T>
inline constexpr arithmetic arithmetic_of{total<T>, sum_of_products<T>, product_by_blas<T>};

inline node_ptr einsum(std::string_view text, std::span<const node_ptr> operands,
                       const arithmetic& functions) {
    subscripts given{text, operands};
    return contractor{"einsum", given.extents, functions}.result_of(std::move(given.terms), given.result);
}

inline node_ptr tensordot(const node_ptr& a, const node_ptr& b, const axes& of_a, const axes& of_b,
                          const arithmetic& functions) {
    constexpr std::string_view name = "tensordot";
    const axis_set summed_in_a = axis_set::of(name, of_a, a->extents.rank()),
                   summed_in_b = axis_set::of(name, of_b, b->extents.rank());
    if (of_a.rank() != of_b.rank())
        throw shape_error(
            fmt::format("tensordot: axes {} and {} do not pair up; give as many for each operand",
                        to_string(of_a), to_string(of_b)));
    if (const int rank = a->extents.rank() + b->extents.rank() - 2 * of_a.rank(); rank > max_rank)
        throw shape_error(
            fmt::format("tensordot: the result would have {} axes; the limit is {}", rank, max_rank));

    std::vector<term> terms{{a, {}}, {b, {}}};
    label_extents extents;
    label_list result;
    for (const int first : {0, max_rank}) {
        term& own = terms[first == 0 ? 0 : 1];
        for (int axis = 0; axis < own.value->extents.rank(); ++axis) {
            own.labels.push_back(first + axis);
            extents[first + axis] = own.value->extents[axis];
            if (!(first == 0 ? summed_in_a : summed_in_b).contains(axis)) result.push_back(first + axis);
        }
    }
    for (int i = 0; i < of_a.rank(); ++i) {
        if (a->extents[of_a[i]] != b->extents[of_b[i]]) {
            throw shape_error(fmt::format("tensordot: axis {} of shape {} and axis {} of shape {} differ in "
                                          "extent, and cannot be summed together",
                                          of_a[i], to_string(a->extents), of_b[i], to_string(b->extents)));
        }
        terms[1].labels[of_b[i]] = terms[0].labels[of_a[i]];
    }
    return contractor{name, extents, functions}.result_of(std::move(terms), result);
}

/// The last `count` axes of a, and the first of b.
inline std::array<axes, 2> meeting_axes(const shape& a, const shape& b, std::int64_t count) {
    if (count < 0 || count > std::min(a.rank(), b.rank())) {
        throw shape_error(
            fmt::format("tensordot: cannot sum over {} axes of shapes {} and {}; give from 0 to {}", count,
                        to_string(a), to_string(b), std::min(a.rank(), b.rank())));
    }
    std::array<axes, 2> both;
    for (std::int64_t i = 0; i < count; ++i) {
        both[0].push_back(a.rank() - count + i);
        both[1].push_back(i);
    }
    return both;
}

} // namespace detail::einstein

/// NumPy's einsum: `einsum("bij,bjk->bik", a, b)`. It sums in the operands' common type; half and bfloat16 in
/// float.
/// @throws value_error for malformed subscripts. @throws shape_error for extents that do not suit them.
/// @nowait @header{einsum} @lazy
template <operand First, operand... Rest>
auto einsum(std::string_view subscripts, const First& first, const Rest&... rest) {
    using T = detail::working_type_t<detail::ops::multiply, First, Rest...>;
    const std::array operands{detail::node_as<T>("einsum", first), detail::node_as<T>("einsum", rest)...};
    return expr<T>{detail::einstein::einsum(subscripts, operands, detail::einstein::arithmetic_of<T>)};
}

/// @{ Sums the products over pairs of axes: two lists, as in `tensordot(a, b, {{1, 0}, {0, 1}})`, or the last
/// `count` of `a` and the first of `b`. The result has the other axes of `a`, and then those of `b`.
/// @throws shape_error if the axes do not pair up, or differ in extent. @bad_axes @nowait @header{einsum}
/// @lazy
template <array_like A, array_like B>
auto tensordot(const A& a, const B& b, const axes& of_a, const axes& of_b) {
    using T = detail::working_type_t<detail::ops::multiply, A, B>;
    return expr<T>{detail::einstein::tensordot(detail::node_as<T>("tensordot", a),
                                               detail::node_as<T>("tensordot", b), of_a, of_b,
                                               detail::einstein::arithmetic_of<T>)};
}

template <array_like A, array_like B>
auto tensordot(const A& a, const B& b, const std::pair<axes, axes>& both) {
    return kiln::tensordot(a, b, both.first, both.second);
}

template <array_like A, array_like B>
auto tensordot(const A& a, const B& b, detail::any_integer count = 2) {
    const auto [of_a, of_b] = detail::einstein::meeting_axes(a.shape(), b.shape(), count);
    return kiln::tensordot(a, b, of_a, of_b);
}
/// @}

namespace linalg {
using kiln::tensordot;
} // namespace linalg

} // namespace kiln
