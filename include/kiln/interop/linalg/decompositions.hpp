#pragma once

#include <kiln/interop/linalg/matmul.hpp>
#include <kiln/interop/linalg/stack_problem.hpp>

namespace kiln {
/// NumPy's linear algebra, for a matrix or a stack of them. kiln::matmul, kiln::outer, kiln::vecdot,
/// kiln::tensordot and kiln::matrix_transpose are here too, once their headers are included.
/// @header{linalg}
namespace linalg {

/// What eigh gives.
template <element T>
struct eigh_result {
    /// In ascending order.
    gpu_array<detail::real_t<T>> eigenvalues;
    /// A column for each eigenvalue.
    gpu_array<T> eigenvectors;
};

/// The keywords of svd.
struct svd_options {
    /// If not, u has only as many columns, and vh as many rows, as there are singular values.
    bool full_matrices = true;
};

/// What svd gives.
template <element T>
struct svd_result {
    /// A column for each left singular vector.
    gpu_array<T> u;
    /// In descending order.
    gpu_array<detail::real_t<T>> s;
    /// A row for each right singular vector, conjugated.
    gpu_array<T> vh;
};

/// A `complete` q is square. A `reduced` one has no more columns than the matrix.
enum class qr_mode : std::uint8_t { reduced, complete };

/// The keywords of qr.
struct qr_options {
    /// The shape of q.
    qr_mode mode = qr_mode::reduced;
};

/// What qr gives.
template <element T>
struct qr_result {
    /// Its columns are orthonormal.
    gpu_array<T> q;
    /// Upper triangular.
    gpu_array<T> r;
};

} // namespace linalg

namespace detail {

template <class T>
linalg::eigh_result<T> eigh(std::string_view operation, const node_ptr& a, bool has_vectors) {
    const std::int64_t n = square_side(operation, a->extents);
    const stack_problem<T> problem{operation, a};
    if (problem.is_empty()) return {problem.template trivial<real_t<T>>({n}), problem.trivial({n, n})};
    const auto [values, vectors] =
        problem.run(matrix_task::eigh, has_vectors ? n : 0,
                    [&](const auto& solver) { return solver.eigh(problem.matrices, has_vectors); });
    linalg::eigh_result<T> found{problem.template result<real_t<T>>(values), {}};
    if (has_vectors) found.eigenvectors = problem.result(vectors);
    problem.statuses.require_success(problem.no_convergence);
    return found;
}

/// U, S and Vh, as flat stacks. The caller looks at the statuses.
template <class T>
std::array<node_ptr, 3> svd_of(const stack_problem<T>& problem, std::int64_t u_columns) {
    return problem.run(matrix_task::svd, u_columns,
                       [&](const auto& solver) { return solver.svd(problem.matrices, u_columns); });
}

/// The thin form, from that of the small R of a QR factorisation.
template <class T>
std::array<node_ptr, 3> svd_of_tall(const stack_problem<T>& problem) {
    const stack_statuses& statuses = problem.statuses;
    const std::int64_t n = problem.matrices->extents[2];
    const expr<T> matrices{problem.matrices};
    statuses.refuse(kiln::any_of(!kiln::isfinite(matrices), {1, 2}), stack_statuses::not_finite);
    const auto [q, r] =
        problem.run(matrix_task::qr, n, [&](const auto& solver) { return solver.qr(problem.matrices, n); });
    const stack_problem<T> small{statuses.operation, r};
    const auto [u, s, vh] = svd_of(small, n);
    small.statuses.require_success(small.no_convergence);
    return {node_of(kiln::matmul(expr<T>{q}, expr<T>{u})), s, vh};
}

enum class singular_vectors : std::uint8_t { none, thin, full };

template <class T>
linalg::svd_result<T> svd(std::string_view operation, const node_ptr& a, singular_vectors wanted) {
    require_matrices(operation, a->extents);
    // No solver takes a wide matrix. If the transpose is U S Vh, the matrix is Vh' S U'.
    const bool is_wide = a->extents[-2] < a->extents[-1];
    const stack_problem<T> problem{operation, is_wide ? transposed_matrices(a) : a};
    const std::int64_t m = problem.matrices->extents[1], n = problem.matrices->extents[2];
    const std::int64_t u_columns = wanted == singular_vectors::none   ? 0
                                   : wanted == singular_vectors::thin ? n
                                                                      : m;
    if (problem.is_empty()) {
        return {problem.trivial(is_wide ? shape{n, n} : shape{m, u_columns}),
                problem.template trivial<real_t<T>>({n}),
                problem.trivial(is_wide ? shape{u_columns, m} : shape{n, n})};
    }
    context_state& where = problem.statuses.where;
    // On the host, LAPACK does this itself.
    const bool starts_with_qr =
        u_columns == n && m >= 16 * n && !where.is_host() && m * n >= 2 * limits_for(where).small_points;
    const auto [u, s, vh] = starts_with_qr ? svd_of_tall(problem) : svd_of(problem, u_columns);
    linalg::svd_result<T> found{problem.result(is_wide ? transposed_matrices(vh) : u),
                                problem.template result<real_t<T>>(s),
                                problem.result(is_wide ? transposed_matrices(u) : vh)};
    problem.statuses.require_success(problem.no_convergence);
    return found;
}

} // namespace detail

namespace linalg {

/// The lower triangular L for which a is L times its conjugate transpose. Only a's lower triangle is read.
/// @not_square @throws linalg_error if a is not finite, or not positive definite. @solves
template <array_like A, class T = detail::precise_t<A>>
gpu_array<T> cholesky(const A& a) {
    const std::int64_t n = detail::square_side("cholesky", a.shape());
    const detail::stack_problem<T> problem{"cholesky", detail::node_as<T>("cholesky", a)};
    if (problem.is_empty()) return problem.trivial({n, n});
    gpu_array<T> factors =
        problem.result(problem.run(detail::matrix_task::cholesky, 0,
                                   [&](const auto& solver) { return solver.cholesky(problem.matrices); }));
    problem.statuses.require_success("is not positive definite; use solve or eigh, or add to its diagonal");
    return factors;
}

/// @{ The eigenvalues of a symmetric or Hermitian matrix, with its eigenvectors or without. Only the lower
/// triangle is read.
/// @not_square @throws linalg_error if a is not finite, or the iteration does not converge. @solves
template <array_like A, class T = detail::precise_t<A>>
eigh_result<T> eigh(const A& a) {
    return detail::eigh<T>("eigh", detail::node_as<T>("eigh", a), true);
}

template <array_like A, class T = detail::precise_t<A>>
gpu_array<detail::real_t<T>> eigvalsh(const A& a) {
    return detail::eigh<T>("eigvalsh", detail::node_as<T>("eigvalsh", a), false).eigenvalues;
}
/// @}

/// @{ The singular values, with their vectors or without.
/// @not_matrix @throws linalg_error if a is not finite, or the iteration does not converge. @solves
template <array_like A, class T = detail::precise_t<A>>
svd_result<T> svd(const A& a, const svd_options& options = {}) {
    return detail::svd<T>("svd", detail::node_as<T>("svd", a),
                          options.full_matrices ? detail::singular_vectors::full
                                                : detail::singular_vectors::thin);
}

template <array_like A, class T = detail::precise_t<A>>
gpu_array<detail::real_t<T>> svdvals(const A& a) {
    return detail::svd<T>("svdvals", detail::node_as<T>("svdvals", a), detail::singular_vectors::none).s;
}
/// @}

/// By Householder's reflections, with LAPACK's signs. @not_matrix @factorises
template <array_like A, class T = detail::precise_t<A>>
qr_result<T> qr(const A& a, const qr_options& options = {}) {
    const detail::stack_problem<T> problem{"qr", detail::node_as<T>("qr", a)};
    const std::int64_t m = a.shape()[-2], n = a.shape()[-1];
    const std::int64_t q_columns = options.mode == qr_mode::complete ? m : std::min(m, n);
    if (problem.is_empty()) return {problem.trivial({m, q_columns}), problem.trivial({q_columns, n})};
    const auto [q, r] = problem.run(detail::matrix_task::qr, q_columns, [&](const auto& solver) {
        return solver.qr(problem.matrices, q_columns);
    });
    return {problem.result(q), problem.result(r)};
}

} // namespace linalg
} // namespace kiln
