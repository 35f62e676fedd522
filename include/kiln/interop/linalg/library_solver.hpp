#pragma once

#include <kiln/array/evaluation.hpp>
#include <kiln/interop/linalg/statuses.hpp>

namespace kiln::detail {

/// Hands copies of flat stacks to routines that work in place, as LAPACK's do. No stack is empty, and the
/// results are views or expressions.
template <class T, template <class> class Routines>
class library_solver {
public:
    template <class... Settings>
    explicit library_solver(const stack_statuses& statuses, Settings... settings)
        : statuses_(statuses), routines_(statuses, settings...) {}

    /// A null b is the identity.
    node_ptr solve(const node_ptr& a, const node_ptr& b) const {
        const factored made = lu(a);
        node_ptr x = column_major_copy(b ? b : node_of(identity_matrices<T>(a->extents)));
        if (x->size > 0) routines_.lu_solve(made.factors, made.pivots, x, !b);
        if constexpr (is_scaled) return node_of(expr<T>{x} * made.scales);
        return x;
    }

    node_ptr upper_solve(const node_ptr& a, const node_ptr& b) const {
        node_ptr x = column_major_copy(b);
        routines_.upper_solve(column_major_copy(a), x);
        return x;
    }

    /// The numbers whose product is the determinant.
    node_ptr signed_pivots(const node_ptr& a) const {
        const auto [factors, pivots, scales] = lu(a);
        const expr<std::int64_t> row =
            pivots->type == dtype::i64 ? expr<std::int64_t>{pivots} : astype<std::int64_t>(expr<int>{pivots});
        const expr<T> diagonal{unscaled<T>(make_diagonal(factors, 0, 1, 2), scales)};
        return evaluate(
            node_of(kiln::where(row == positions("det", a->extents[1]) + 1, diagonal, -diagonal)));
    }

    node_ptr cholesky(const node_ptr& a) const {
        const node_ptr factors = finite_copy(a, 0);
        routines_.cholesky(factors);
        if constexpr (Routines<T>::is_on_gpu) {
            // At some sizes cuSOLVER reports success after a negative pivot.
            const gpu_view<int> codes{statuses_.codes};
            const auto diagonal = kiln::real(expr<T>{make_diagonal(factors, 0, 1, 2)});
            codes.assign(kiln::where(kiln::all_of(diagonal > 0, 1), codes, 1));
        }
        return node_of(kiln::where(depth_below_diagonal(a->extents) >= 0, expr<T>{factors}, 0));
    }

    std::array<node_ptr, 2> eigh(const node_ptr& a, bool has_vectors) const {
        const node_ptr vectors = finite_copy(a, 0),
                       values = new_vectors(real_part_of(a->type), a->extents[1]);
        const scale_expr scales = normalise(vectors, 0);
        routines_.eigh(vectors, values, has_vectors);
        return {unscaled<real_t<T>>(values, scales), vectors};
    }

    /// The matrices are not wide. If u is to have no columns, neither it nor vh is computed.
    std::array<node_ptr, 3> svd(const node_ptr& a, std::int64_t u_columns) const {
        const std::int64_t n = a->extents[2];
        const node_ptr work = finite_copy(a, -n);
        const scale_expr scales = normalise(work, -n);
        if constexpr (Routines<T>::is_on_gpu) {
            // In float it would give up on most large matrices.
            using wide = type_of<promote(dtype_of<T>, dtype::f64)>;
            const library_solver<wide, Routines> in_double{statuses_, false};
            if (const auto found =
                    u_columns > 0 ? in_double.polar_svd(converted<wide, T>(work), u_columns) : std::nullopt)
                return {converted<T, wide>((*found)[0]),
                        unscaled<real_t<T>>(converted<real_t<T>, double>((*found)[1]), scales),
                        converted<T, wide>((*found)[2])};
        }
        const node_ptr u = new_matrices(a->extents[1], u_columns), s = new_vectors(real_part_of(a->type), n),
                       vh = new_matrices(n, u_columns > 0 ? n : 0);
        routines_.svd(work, u, s, vh);
        return {u, unscaled<real_t<T>>(s, scales), vh};
    }

    /// Nothing if a matrix is nearly singular. Its polar factor is then not unique, and the vectors made from
    /// that need not be orthogonal.
    std::optional<std::array<node_ptr, 3>> polar_svd(const node_ptr& a, std::int64_t u_columns) const {
        const std::int64_t n = a->extents[2];
        const node_ptr u = new_matrices(a->extents[1], u_columns), v = new_matrices(n, n);
        const expr<real_t<T>> s{new_vectors(real_part_of(a->type), n)};
        constexpr auto least_ratio = 8 * std::numeric_limits<real_t<T>>::epsilon();
        if (routines_.polar_svd(column_major_copy(a), u, node_of(s), v) &&
            kiln::all_of(s(all, -1) > least_ratio * s(all, 0) && expr<int>{statuses_.codes} == 0).item())
            return std::array{u, node_of(s), node_of(adjoint(expr<T>{v}))};
        return std::nullopt;
    }

    std::array<node_ptr, 2> qr(const node_ptr& a, std::int64_t q_columns) const {
        const std::int64_t reflections = std::min(a->extents[1], a->extents[2]);
        const node_ptr work = column_major_copy(a), taus = new_vectors(a->type, reflections);
        const scale_expr scales = normalise(work, -a->extents[2]);
        routines_.qr(work, taus);
        const expr<T> top = expr<T>{unscaled<T>(work, scales)}(all, slice{0, q_columns});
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
    /// NVIDIA's routines may square complex numbers, and then take a matrix of tiny ones for singular.
    static constexpr bool is_scaled = complex_number<T> && Routines<T>::is_on_gpu;

    using scale_expr = expr<real_t<T>>;

    struct factored {
        node_ptr factors, pivots;
        /// The powers of two that the matrices were multiplied by first.
        scale_expr scales;
    };

    node_ptr new_vectors(dtype type, std::int64_t length) const {
        return statuses_.new_stack(type, {length});
    }

    node_ptr new_matrices(std::int64_t rows, std::int64_t columns) const {
        return transposed_matrices(statuses_.new_stack(dtype_of<T>, {columns, rows}));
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

    /// Brings each matrix's largest element, from that depth on, near 1. Gives the factors, with three axes.
    scale_expr normalise(const node_ptr& matrices, std::int64_t least_depth) const {
        scale_expr scales;
        if constexpr (is_scaled) {
            constexpr int most = std::numeric_limits<real_t<T>>::max_exponent - 2;
            const gpu_view<T> own{matrices};
            const auto sizes =
                kiln::where(depth_below_diagonal(own.shape()) >= least_depth, kiln::abs(own), 0);
            const auto exponents = kiln::frexp(kiln::max(sizes, {1, 2}, keepdims)).second;
            scales = kiln::eval(kiln::ldexp(scale_expr{1}, kiln::clip(-exponents, -most, most)));
            own.assign(own * scales);
        }
        return scales;
    }

    /// For a result that is proportional to its matrix, and has two axes or three.
    template <class Element>
    static node_ptr unscaled(const node_ptr& result, const scale_expr& scales) {
        if constexpr (is_scaled)
            return node_of(expr<Element>{result} *
                           (1 / (result->extents.rank() == 2 ? scales(all, 0) : scales)));
        return result;
    }

    factored lu(const node_ptr& a) const {
        const node_ptr factors = column_major_copy(a),
                       pivots = new_vectors(routines_.pivot_type(), a->extents[1]);
        const scale_expr scales = normalise(factors, -a->extents[2]);
        routines_.lu(factors, pivots);
        return {factors, pivots, scales};
    }

    const stack_statuses& statuses_;
    Routines<T> routines_;
};

} // namespace kiln::detail
