#pragma once

#include <kiln/array/creation.hpp>
#include <kiln/interop/linalg/matrix_solver.hpp>

// Each takes a matrix or a stack of them, needs a GPU, and waits for it, to learn whether it succeeded.

namespace kiln {
namespace detail {

/// Row minus column, for each element of a matrix of that shape.
inline expr<std::int64_t> depth_below_diagonal(const shape& extents) {
    return positions("linalg", {extents[-2], 1}) - positions("linalg", {1, extents[-1]});
}

/// cuSOLVER may answer NaN with success, or with an error that does not name it.
template <class T>
void require_finite(std::string_view operation, const node_ptr& matrices, matrix_part read) {
    if (matrices->size == 0) return;
    const std::int64_t least_depth = read == matrix_part::whole ? -matrices->extents[-1] : 0;
    const auto is_bad =
        depth_below_diagonal(matrices->extents) >= least_depth && !kiln::isfinite(expr<T>{matrices});
    require_success(operation, astype<int>(kiln::any_of(is_bad, {-2, -1})).to_vector(),
                    "holds NaN or infinity; replace those first");
}

} // namespace detail

namespace linalg {

/// The x for which `matmul(a, x)` is b. A b of one axis is a vector, and any other a stack of matrices.
template <array_like A, array_like B>
auto solve(const A& a, const B& b) {
    using T = detail::type_of<detail::promote(detail::dtype_of<detail::precise_t<A>>,
                                              detail::dtype_of<detail::precise_t<B>>)>;
    detail::matrix_solver solver{"solve", detail::node_as<T>("solve", a)};
    return gpu_array<T>{detail::as_array(solver.solve(detail::node_as<T>("solve", b)))};
}

/// The lower triangular L for which a is L times its conjugate transpose. Only a's lower triangle is read.
template <array_like A, class T = detail::precise_t<A>>
gpu_array<T> cholesky(const A& a) {
    detail::matrix_solver solver{"cholesky", detail::node_as<T>("cholesky", a)};
    const expr<T> factors{solver.cholesky(detail::require_finite<T>)};
    return kiln::where(detail::depth_below_diagonal(a.shape()) >= 0, factors, 0);
}

template <element T>
struct eigh_result {
    /// In ascending order.
    gpu_array<detail::real_t<T>> eigenvalues;
    /// A column for each eigenvalue.
    gpu_array<T> eigenvectors;
};

/// For a symmetric or Hermitian matrix, of which only the lower triangle is read.
template <array_like A, class T = detail::precise_t<A>>
eigh_result<T> eigh(const A& a) {
    detail::matrix_solver solver{"eigh", detail::node_as<T>("eigh", a)};
    const auto [values, vectors] = solver.eigh(detail::require_finite<T>);
    return {gpu_array<detail::real_t<T>>{detail::as_array(values)}, gpu_array<T>{detail::as_array(vectors)}};
}

struct svd_options {
    /// If not, u has only as many columns, and vh as many rows, as there are singular values.
    bool full_matrices = true;
};

template <element T>
struct svd_result {
    gpu_array<T> u;
    /// In descending order.
    gpu_array<detail::real_t<T>> s;
    gpu_array<T> vh;
};

template <array_like A, class T = detail::precise_t<A>>
svd_result<T> svd(const A& a, const svd_options& options = {}) {
    detail::matrix_solver solver{"svd", detail::node_as<T>("svd", a)};
    const auto [u, s, vh] = solver.svd(options.full_matrices, detail::require_finite<T>);
    const auto basis = [&](const detail::node_ptr& vectors) {
        gpu_array<T> result{detail::as_array(vectors)};
        // Any basis serves an empty matrix.
        if (a.size() == 0) result.assign(detail::depth_below_diagonal(result.shape()) == 0);
        return result;
    };
    return {basis(u), gpu_array<detail::real_t<T>>{detail::as_array(s)}, basis(vh)};
}

} // namespace linalg
} // namespace kiln
