#pragma once

#include <kiln/array/slips.hpp>

// The calls that no other overload of these functions takes; array/slips.hpp has the rules. Each name must be
// one that <kiln/kiln.hpp> has anyway.

namespace kiln {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators.
#define KILN_REFUSE_CALL(name, sentence)                                                                     \
    KILN_REFUSE(sentence, void name(detail::any_array, KILN_MORE_ARGUMENTS))

#define KILN_REFUSE_REDUCTION(name)                                                                          \
    KILN_REFUSE_CALL(name, "axes are integers in braces, and keepdims is a name; write " #name               \
                           "(a, {0, 1}) or " #name "(a, {0}, kiln::keepdims)")

#define KILN_REFUSE_SPREAD(name)                                                                             \
    KILN_REFUSE_CALL(name, "axes are integers in braces, and options have names; write " #name               \
                           "(a, {0, 1}, kiln::keepdims, kiln::ddof{1})")

#define KILN_REFUSE_AXES(name)                                                                               \
    KILN_REFUSE_CALL(name, "axes are integers in one pair of braces; write " #name "(a, {1, 0})")

#define KILN_REFUSE_SCAN(name)                                                                               \
    KILN_REFUSE_CALL(name, "a scan takes one integer axis, or none; write " #name "(a, 1) or " #name "(a)")

#define KILN_REFUSE_SORT(name)                                                                               \
    KILN_REFUSE_CALL(name, "a sort takes one integer axis, and an order by name; write " #name               \
                           "(a, 1) or " #name "(a, 1, kiln::descending)")

#define KILN_REFUSE_JOIN(name)                                                                               \
    KILN_REFUSE("the pieces are arrays in braces, and the axis is one integer; write kiln::" #name           \
                "({a, b}, 1)",                                                                               \
                void name(detail::anything, KILN_MORE_ARGUMENTS))

#define KILN_REFUSE_HOST_OPERAND(sign)                                                                       \
    KILN_REFUSE_HOST_VALUES(void operator sign(detail::any_array, detail::host_container))                   \
    KILN_REFUSE_HOST_VALUES(void operator sign(detail::host_container, detail::any_array))                   \
    KILN_REFUSE_HOST_VALUES(void operator sign##=(detail::any_array, detail::host_container))
// NOLINTEND(bugprone-macro-parentheses)

KILN_REFUSE_REDUCTION(sum)
KILN_REFUSE_REDUCTION(prod)
KILN_REFUSE_REDUCTION(mean)
KILN_REFUSE_REDUCTION(min)
KILN_REFUSE_REDUCTION(max)
KILN_REFUSE_REDUCTION(argmin)
KILN_REFUSE_REDUCTION(argmax)
KILN_REFUSE_REDUCTION(any_of)
KILN_REFUSE_REDUCTION(all_of)
KILN_REFUSE_REDUCTION(count_nonzero)
KILN_REFUSE_REDUCTION(nansum)
KILN_REFUSE_REDUCTION(nanmean)
KILN_REFUSE_REDUCTION(nanmin)
KILN_REFUSE_REDUCTION(nanmax)
KILN_REFUSE_REDUCTION(median)
KILN_REFUSE_SPREAD(var)
KILN_REFUSE_SPREAD(stddev)
KILN_REFUSE_AXES(transpose)
KILN_REFUSE_AXES(flip)
KILN_REFUSE_AXES(squeeze)
KILN_REFUSE_AXES(expand_dims)
KILN_REFUSE_SCAN(cumsum)
KILN_REFUSE_SCAN(cumprod)
KILN_REFUSE_SORT(sort)
KILN_REFUSE_SORT(argsort)
KILN_REFUSE_JOIN(concatenate)
KILN_REFUSE_JOIN(stack)

KILN_REFUSE_CALL(norm, "norm is Euclidean, and takes axes in braces; write norm(a, {0, 1}) or "
                       "norm(a, {0}, kiln::keepdims)")
KILN_REFUSE_CALL(reshape, "a shape is integers in one pair of braces; write reshape(a, {2, 3})")
KILN_REFUSE_CALL(broadcast_to, "a shape is integers in one pair of braces; write broadcast_to(a, {2, 3})")
KILN_REFUSE_CALL(astype, "the type goes in angle brackets; write astype<float>(a)")
KILN_REFUSE_CALL(where, "where takes a condition and two arrays or scalars; write where(a > 0, a, 0), or "
                        "nonzero(a > 0) for the indices")
KILN_REFUSE_CALL(clip, "clip takes two bounds; write clip(a, 0, 1), or for one bound maximum(a, 0) or "
                       "minimum(a, 1)")
KILN_REFUSE_CALL(take, "take needs an array of indices, and one integer axis or none; write "
                       "take(a, to_gpu({0, 2}), 1)")

#define KILN_FLAT_VALUES                                                                                     \
    "to_gpu takes a flat list or range of one element type, and then a shape; write "                        \
    "to_gpu<float>({1, 2.5, 3, 4}, {2, 2})"
KILN_REFUSE(KILN_FLAT_VALUES, void to_gpu(detail::anything, KILN_MORE_ARGUMENTS))
KILN_REFUSE_FOR(class T, KILN_FLAT_VALUES, void to_gpu(detail::anything, KILN_MORE_ARGUMENTS))

KILN_REFUSE_HOST_OPERAND(+)
KILN_REFUSE_HOST_OPERAND(-)
KILN_REFUSE_HOST_OPERAND(*)
KILN_REFUSE_HOST_OPERAND(/)
KILN_REFUSE("C++ has no **; write pow(a, b)", void operator*(detail::any_array))

#undef KILN_FLAT_VALUES
#undef KILN_REFUSE_HOST_OPERAND
#undef KILN_REFUSE_JOIN
#undef KILN_REFUSE_SORT
#undef KILN_REFUSE_SCAN
#undef KILN_REFUSE_AXES
#undef KILN_REFUSE_SPREAD
#undef KILN_REFUSE_REDUCTION
#undef KILN_REFUSE_CALL

} // namespace kiln
