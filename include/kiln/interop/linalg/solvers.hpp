#pragma once

#include <kiln/array/evaluation.hpp>
#include <kiln/interop/linalg/stack_problem.hpp>

namespace kiln {
namespace detail {

template <class A, class B>
using solution_t = type_of<promote(dtype_of<precise_t<A>>, dtype_of<precise_t<B>>)>;

inline constexpr std::string_view singular = "is singular, so there is no single solution";

/// The right-hand sides as a stack of matrices.
inline node_ptr columns_to_solve_for(std::string_view operation, const node& a, const node_ptr& b) {
    node_ptr columns = b->extents.rank() == 1 ? make_expand_dims(b, 1) : b;
    if (!b->extents.empty() && columns->extents[-2] == a.extents[-2]) return columns;
    throw shape_error(
        fmt::format("{0}: shapes {1} and {2} do not align; the second must be ({3},) or (..., {3}, k)",
                    operation, to_string(a.extents), to_string(b->extents), a.extents[-2]));
}

/// For `upper_solve`, a has zeros below its diagonal.
template <class T>
node_ptr solutions_of(std::string_view operation, matrix_task task, const node_ptr& a,
                      const node_ptr& columns) {
    context_state* shared = common_context(operation, a->context, columns->context);
    context_state& where = shared ? *shared : state_of(context::current());
    const std::int64_t n = a->extents[-1], sides = columns->extents[-1];
    const shape own_stack = stack_shape(a->extents), stack = common_stack(operation, *a, *columns),
                extents = followed_by(stack, {n, sides});
    const std::int64_t count = checked_size(operation, stack);
    // A large matrix that serves a whole stack is factorised once.
    const bool is_shared = a->size == n * n && count > 1 && (n > team_layout::most_fixed || where.is_host());
    const bool has_sides = count > 0 && sides > 0;

    const stack_problem<T> problem{operation, a, is_shared || !has_sides ? own_stack : stack, where};
    const node_ptr each = flat_stack(broadcast_stack(columns, stack));
    const node_ptr b = !has_sides  ? problem.statuses.new_stack(a->type, {n, 0})
                       : is_shared ? make_reshape(make_moveaxis(each, 0, 1), {1, n, count * sides})
                                   : each;
    node_ptr x;
    if (task == matrix_task::upper_solve && !problem.is_empty())
        problem.statuses.refuse(kiln::any_of(expr<T>{make_diagonal(problem.matrices, 0, 1, 2)} == 0, 1), 1,
                                singular);
    if (!problem.is_empty() && (has_sides || task == matrix_task::solve)) {
        x = problem.run(task, b->extents[2], [&](const auto& solver) {
            return task == matrix_task::solve ? solver.solve(problem.matrices, b)
                                              : solver.upper_solve(problem.matrices, b);
        });
        if (task == matrix_task::solve) problem.statuses.require_success(singular);
    }
    if (!x || !has_sides) return make_array(operation, a->type, extents, context{where});
    return make_reshape(
        as_contiguous(is_shared ? make_moveaxis(make_reshape(x, {n, count, sides}), 0, 1) : x), extents);
}

template <class T>
gpu_array<T> shaped_as_sides(const node_ptr& x, int rank_of_sides) {
    const axes last{-1};
    return gpu_array<T>{as_array(rank_of_sides == 1 ? make_squeeze(x, &last) : x)};
}

template <class T>
expr<T> signed_pivots(std::string_view operation, const node_ptr& a) {
    const std::int64_t n = square_side(operation, a->extents);
    const stack_problem<T> problem{operation, a};
    if (problem.is_empty()) return problem.trivial({n});
    return problem.result(problem.run(
        matrix_task::pivots, 0, [&](const auto& solver) { return solver.signed_pivots(problem.matrices); }));
}

} // namespace detail

namespace linalg {

/// The x for which `matmul(a, x)` is b. A b of one axis is a vector, and any other a stack of matrices.
/// @throws shape_error unless a is square and b suits it. @throws linalg_error if a pivot is exactly 0.
/// @solves
template <array_like A, array_like B>
auto solve(const A& a, const B& b) {
    using T = detail::solution_t<A, B>;
    const detail::node_ptr matrices = detail::node_as<T>("solve", a);
    detail::square_side("solve", a.shape());
    const detail::node_ptr columns =
        detail::columns_to_solve_for("solve", *matrices, detail::node_as<T>("solve", b));
    return detail::shaped_as_sides<T>(
        detail::solutions_of<T>("solve", detail::matrix_task::solve, matrices, columns), b.rank());
}

/// The keywords of solve_triangular.
struct triangular_options {
    /// Which triangle is read.
    bool lower = false;
    /// The diagonal is taken to be ones, and is not read.
    bool unit_diagonal = false;
};

/// `solve` for one triangle of a, as in SciPy.
/// @throws shape_error as solve. @throws linalg_error for a 0 on the diagonal. @solves
template <array_like A, array_like B>
auto solve_triangular(const A& a, const B& b, const triangular_options& options = {}) {
    using T = detail::solution_t<A, B>;
    constexpr std::string_view name = "solve_triangular";
    detail::square_side(name, a.shape());
    expr<T> triangle{detail::node_as<T>(name, a)};
    expr<T> columns{detail::columns_to_solve_for(name, *node_of(triangle), detail::node_as<T>(name, b))};
    // Read backwards, a lower triangle is an upper one.
    if (options.lower) {
        triangle = kiln::flip(triangle, {-2, -1});
        columns = kiln::flip(columns, -2);
    }
    const auto depth = detail::depth_below_diagonal(a.shape());
    triangle = kiln::where(depth <= (options.unit_diagonal ? -1 : 0), triangle, astype<T>(depth == 0));
    const expr<T> x{
        detail::solutions_of<T>(name, detail::matrix_task::upper_solve, node_of(triangle), node_of(columns))};
    return detail::shaped_as_sides<T>(node_of(options.lower ? kiln::flip(x, -2) : x), b.rank());
}

/// The inverse. @not_square @throws linalg_error if a pivot is exactly 0. @solves
template <array_like A, class T = detail::precise_t<A>>
gpu_array<T> inv(const A& a) {
    const std::int64_t n = detail::square_side("inv", a.shape());
    const detail::stack_problem<T> problem{"inv", detail::node_as<T>("inv", a)};
    if (problem.is_empty()) return problem.trivial({n, n});
    gpu_array<T> inverse =
        problem.result(problem.run(detail::matrix_task::invert, n,
                                   [&](const auto& solver) { return solver.solve(problem.matrices, {}); }));
    problem.statuses.require_success("is singular, so it has no inverse; use pinv");
    return inverse;
}

/// The determinant, which is 0 for a singular matrix. @not_square @factorises
template <array_like A, class T = detail::precise_t<A>>
gpu_array<T> det(const A& a) {
    const expr<T> pivots = detail::signed_pivots<T>("det", detail::node_as<T>("det", a));
    // A library may leave NaN after a pivot of 0.
    return kiln::where(kiln::any_of(pivots == 0, -1), 0, kiln::prod(pivots, -1));
}

/// What slogdet gives.
template <element T>
struct slogdet_result {
    /// Of magnitude 1, or 0 for a singular matrix.
    gpu_array<T> sign;
    /// The natural logarithm of the determinant's magnitude.
    gpu_array<detail::real_t<T>> logabsdet;
};

/// The determinant in a form that does not overflow. @not_square @factorises
template <array_like A, class T = detail::precise_t<A>>
slogdet_result<T> slogdet(const A& a) {
    const expr<T> pivots = detail::signed_pivots<T>("slogdet", detail::node_as<T>("slogdet", a));
    const expr<bool> is_singular = kiln::any_of(pivots == 0, -1);
    constexpr auto infinity = std::numeric_limits<detail::real_t<T>>::infinity();
    auto [sign, logarithm] =
        kiln::eval(kiln::where(is_singular, 0, kiln::prod(kiln::sign(pivots), -1)),
                   kiln::where(is_singular, -infinity, kiln::sum(kiln::log(kiln::abs(pivots)), -1)));
    return {std::move(sign), std::move(logarithm)};
}

} // namespace linalg
} // namespace kiln
