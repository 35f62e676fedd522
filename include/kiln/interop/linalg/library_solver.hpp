#pragma once

#include <kiln/interop/linalg/statuses.hpp>

namespace kiln::detail {

/// Hands copies of flat stacks to routines that work in place, as LAPACK's do. No stack is empty, and the
/// results are views or expressions.
template <class T, class Routines>
class library_solver {
public:
    template <class... Settings>
    explicit library_solver(const stack_statuses& statuses, Settings... settings)
        : statuses_(statuses), routines_(statuses, settings...) {}

    /// A null b is the identity.
    node_ptr solve(const node_ptr& a, const node_ptr& b) const {
        const auto [factors, pivots] = lu(a);
        node_ptr x = column_major_copy(b ? b : node_of(identity_matrices<T>(a->extents)));
        if (x->size > 0) routines_.lu_solve(factors, pivots, x, !b);
        return x;
    }

    node_ptr upper_solve(const node_ptr& a, const node_ptr& b) const {
        node_ptr x = column_major_copy(b);
        routines_.upper_solve(column_major_copy(a), x);
        return x;
    }

    /// The numbers whose product is the determinant.
    node_ptr signed_pivots(const node_ptr& a) const {
        const auto [factors, pivots] = lu(a);
        const expr<std::int64_t> row =
            pivots->type == dtype::i64 ? expr<std::int64_t>{pivots} : astype<std::int64_t>(expr<int>{pivots});
        const expr<T> diagonal{make_diagonal(factors, 0, 1, 2)};
        return evaluate(
            node_of(kiln::where(row == positions("det", a->extents[1]) + 1, diagonal, -diagonal)));
    }

    node_ptr cholesky(const node_ptr& a) const {
        const node_ptr factors = finite_copy(a, 0);
        routines_.cholesky(factors);
        return node_of(kiln::where(depth_below_diagonal(a->extents) >= 0, expr<T>{factors}, 0));
    }

    std::array<node_ptr, 2> eigh(const node_ptr& a, bool has_vectors) const {
        const node_ptr vectors = finite_copy(a, 0),
                       values = new_vectors(real_part_of(a->type), a->extents[1]);
        routines_.eigh(vectors, values, has_vectors);
        return {values, vectors};
    }

    /// The matrices are not wide. If u is to have no columns, neither it nor vh is computed.
    std::array<node_ptr, 3> svd(const node_ptr& a, std::int64_t u_columns) const {
        const std::int64_t n = a->extents[2];
        const node_ptr work = finite_copy(a, -n), u = new_matrices(a->extents[1], u_columns),
                       s = new_vectors(real_part_of(a->type), n), vh = new_matrices(n, u_columns > 0 ? n : 0);
        if constexpr (requires { routines_.polar_svd(work, u, s, vh); }) {
            if (u_columns > 0) {
                if (routines_.polar_svd(work, u, s, vh) && has_full_rank(expr<real_t<T>>{s}))
                    return {u, s, node_of(adjoint(expr<T>{vh}))};
                assign(*work, *a);
            }
        }
        routines_.svd(work, u, s, vh);
        return {u, s, vh};
    }

    std::array<node_ptr, 2> qr(const node_ptr& a, std::int64_t q_columns) const {
        const std::int64_t reflections = std::min(a->extents[1], a->extents[2]);
        const node_ptr work = column_major_copy(a), taus = new_vectors(a->type, reflections);
        routines_.qr(work, taus);
        const expr<T> top = expr<T>{work}(all, slice{0, q_columns});
        const node_ptr r = evaluate(node_of(kiln::where(depth_below_diagonal(top.shape()) <= 0, top, 0)));
        const node_ptr q = q_columns == a->extents[2] ? work : new_matrices(a->extents[1], q_columns);
        if (q_columns != a->extents[2]) {
            const slice first{0, reflections};
            gpu_view<T>{q}(all, all, slice{reflections, {}}).assign(0);
            gpu_view<T>{q}(all, all, first).assign(expr<T>{work}(all, all, first));
        }
        routines_.form_q(q, taus);
        return {q, r};
    }

private:
    node_ptr new_vectors(dtype type, std::int64_t length) const {
        return make_array(statuses_.operation, type, {statuses_.count, length}, context{statuses_.where});
    }

    node_ptr new_matrices(std::int64_t rows, std::int64_t columns) const {
        return transposed_matrices(make_array(statuses_.operation, dtype_of<T>,
                                              {statuses_.count, columns, rows}, context{statuses_.where}));
    }

    node_ptr column_major_copy(const node_ptr& matrices) const {
        node_ptr copied = new_matrices(matrices->extents[1], matrices->extents[2]);
        assign(*copied, *matrices);
        return copied;
    }

    /// Looks from a depth below the diagonal on. A library may answer NaN with success, with an error that
    /// does not name it, or not at all.
    node_ptr finite_copy(const node_ptr& matrices, std::int64_t least_depth) const {
        node_ptr copied = column_major_copy(matrices);
        const auto is_bad =
            depth_below_diagonal(copied->extents) >= least_depth && !kiln::isfinite(expr<T>{copied});
        statuses_.refuse(kiln::any_of(is_bad, {1, 2}), stack_statuses::not_finite);
        return copied;
    }

    std::array<node_ptr, 2> lu(const node_ptr& a) const {
        const node_ptr factors = column_major_copy(a),
                       pivots = new_vectors(routines_.pivot_type(), a->extents[1]);
        routines_.lu(factors, pivots);
        return {factors, pivots};
    }

    /// Otherwise a polar factor is not unique, and the vectors made from it need not be orthogonal.
    bool has_full_rank(const expr<real_t<T>>& s) const {
        constexpr auto least_ratio = 8 * std::numeric_limits<real_t<T>>::epsilon();
        return kiln::all_of(s(all, -1) > least_ratio * s(all, 0) && expr<int>{statuses_.codes} == 0).item();
    }

    const stack_statuses& statuses_;
    Routines routines_;
};

} // namespace kiln::detail
