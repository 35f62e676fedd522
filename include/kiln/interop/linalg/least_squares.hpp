#pragma once

#include <kiln/interop/linalg/decompositions.hpp>
#include <kiln/interop/linalg/matmul.hpp>
#include <kiln/interop/linalg/solvers.hpp>

namespace kiln {
namespace linalg {

/// Singular values up to a cut-off count as 0.
struct cutoff_options {
    /// The cut-off itself.
    std::optional<double> tol = std::nullopt;
    /// Or as a share of the largest. The default is the longer side times the type's epsilon.
    std::optional<double> rtol = std::nullopt;
};

} // namespace linalg

namespace detail {

template <class Real>
expr<bool> is_above_cutoff(std::string_view operation, const gpu_array<Real>& s, const shape& extents,
                           const linalg::cutoff_options& options) {
    if (options.tol && options.rtol)
        throw value_error(fmt::format("{}: give tol or rtol, but not both", operation));
    const double given = options.tol.value_or(options.rtol.value_or(
        static_cast<double>(std::max(extents[-2], extents[-1])) * std::numeric_limits<Real>::epsilon()));
    if (!(given >= 0))
        throw value_error(fmt::format("{}: a cut-off of {} is impossible; give 0 or more", operation, given));
    if (options.tol || s.size() == 0) return s > given;
    return s > given * kiln::max(s, {-1}, keepdims);
}

} // namespace detail

namespace linalg {

/// The number of singular values above the cut-off. A vector counts as one row.
/// @throws error as pinv. @waits as svd does.
template <array_like A, class T = detail::precise_t<A>>
gpu_array<std::int64_t> matrix_rank(const A& a, const cutoff_options& options = {}) {
    detail::node_ptr matrices = detail::node_as<T>("matrix_rank", a);
    if (a.rank() < 2) matrices = detail::make_reshape(matrices, {1, a.size()});
    const auto s = detail::svd<T>("matrix_rank", matrices, detail::singular_vectors::none).s;
    return kiln::count_nonzero(detail::is_above_cutoff("matrix_rank", s, matrices->extents, options), -1);
}

/// The pseudo-inverse of Moore and Penrose.
/// @throws value_error for a negative cut-off or two, and else as svd. @waits as svd does.
template <array_like A, class T = detail::precise_t<A>>
gpu_array<T> pinv(const A& a, const cutoff_options& options = {}) {
    const auto [u, s, vh] =
        detail::svd<T>("pinv", detail::node_as<T>("pinv", a), detail::singular_vectors::thin);
    const auto weights = kiln::where(detail::is_above_cutoff("pinv", s, a.shape(), options), 1 / s, 0);
    return kiln::matmul(detail::adjoint<T>(vh) * kiln::expand_dims(weights, -2), detail::adjoint<T>(u));
}

/// What lstsq gives.
template <element T>
struct lstsq_result {
    /// The solution.
    gpu_array<T> x;
    /// The squared length of each column of `b - matmul(a, x)`. As in NumPy, its last extent is 0 unless a
    /// has more rows than columns, and full rank.
    gpu_array<detail::real_t<T>> residuals;
    /// The number of singular values above the cut-off.
    gpu_array<std::int64_t> rank;
    /// The singular values of a.
    gpu_array<detail::real_t<T>> s;
};

/// The shortest of the x that bring `matmul(a, x)` nearest to b, which is a vector or a stack as in `solve`.
/// @throws shape_error if b does not suit a, and else as pinv. @waits as svd does.
template <array_like A, array_like B, class T = detail::solution_t<A, B>>
lstsq_result<T> lstsq(const A& a, const B& b, const cutoff_options& options = {}) {
    detail::require_matrices("lstsq", a.shape());
    const expr<T> matrices{detail::node_as<T>("lstsq", a)};
    const expr<T> columns{
        detail::columns_to_solve_for("lstsq", *node_of(matrices), detail::node_as<T>("lstsq", b))};
    const shape stack = detail::common_stack("lstsq", *node_of(matrices), *node_of(columns));
    auto [u, s, vh] = detail::svd<T>("lstsq", node_of(matrices), detail::singular_vectors::thin);
    const expr<bool> is_kept = detail::is_above_cutoff("lstsq", s, a.shape(), options);
    const gpu_array<T> parts = kiln::matmul(detail::adjoint<T>(u), columns);
    const gpu_array<T> x =
        kiln::matmul(detail::adjoint<T>(vh),
                     kiln::where(kiln::expand_dims(is_kept, -1), parts / kiln::expand_dims(s, -1), 0));

    lstsq_result<T> found{
        detail::shaped_as_sides<T>(node_of(x), b.rank()), {}, kiln::count_nonzero(is_kept, -1), {}};
    if (a.shape()[-2] > a.shape()[-1] && kiln::all_of(is_kept).item())
        found.residuals = kiln::sum(kiln::square(kiln::abs(columns - kiln::matmul(matrices, x))), -2);
    else
        found.residuals = gpu_array<detail::real_t<T>>{detail::make_array(
            "lstsq", detail::dtype_of<detail::real_t<T>>, detail::followed_by(stack, {0}), x.context())};
    found.s = std::move(s);
    return found;
}

} // namespace linalg
} // namespace kiln
