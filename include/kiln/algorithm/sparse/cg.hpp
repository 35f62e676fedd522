#pragma once

#include <kiln/algorithm/sparse/csr_matrix.hpp>
#include <kiln/array/evaluation.hpp>
#include <kiln/runtime/order/batch_scope.hpp>

namespace kiln::sparse {

/// What cg does to the residual at each step.
enum class preconditioner : std::uint8_t {
    none,
    /// Divides by the matrix's diagonal.
    diagonal
};

/// When cg stops, and how it is preconditioned.
struct cg_options {
    /// @{ It stops once the residual's norm is at most `rtol` times that of b, or `atol`.
    double rtol = 1e-5;
    double atol = 0;
    /// @}
    /// A negative number stands for 10 times the rows.
    std::int64_t max_iterations = -1;
    /// SciPy's M.
    sparse::preconditioner preconditioner = preconditioner::none;
};

/// What cg gives.
template <element T>
struct cg_result {
    /// The solution.
    gpu_array<T> x;
    /// False after `max_iterations`, and where the iteration breaks down: the matrix is not positive
    /// definite, or a number is not finite. x is then the last iterate.
    bool converged;
    /// The steps that changed x.
    std::int64_t iterations;
};

} // namespace kiln::sparse

namespace kiln::detail {

/// All its scalars stay on the device. Once it has stopped, further iterations change nothing, so the host
/// need only look now and then.
template <class T>
class conjugate_gradients {
public:
    template <class Matrix>
    static sparse::cg_result<T> solve(const Matrix& m, const expr<T>& b, gpu_array<T> start,
                                      const sparse::cg_options& options) {
        conjugate_gradients state;
        const bool is_scaled = options.preconditioner == sparse::preconditioner::diagonal;
        // The squares of a tiny or a huge b would leave the type's range. A power of two changes no digit.
        const gpu_array<real> length = kiln::norm(b);
        const expr<real> unit = kiln::ldexp(expr<real>{0.5}, kiln::frexp(length).second);
        state.x_ = std::move(start);
        // With no length there is no relative tolerance to meet, and the solution is known.
        state.x_ = where(length == 0, 0, state.x_ / unit);
        state.residual_ = b / unit - matmul(m, state.x_);
        if (is_scaled) state.scale_ = 1 / astype<real>(kiln::real(m.diagonal()));
        state.bound_ = kiln::square(maximum(options.rtol * (length / unit), options.atol / unit));
        state.direction_ = state.scaled_residual();
        std::tie(state.weight_, state.squares_) = state.totals();

        const std::int64_t limit = options.max_iterations < 0 ? 10 * b.size() : options.max_iterations;
        batch_scope batch;
        for (std::int64_t done = 0; done < limit && state.goes_on().item();) {
            // At most a tenth of the iterations, and a few, are wasted.
            for (const std::int64_t end = std::min(done + 4 + done / 10, limit); done < end; ++done)
                state.iterate(m);
        }
        const bool has_converged = (state.squares_ <= state.bound_ && kiln::isfinite(state.squares_)).item();
        state.x_ *= unit;
        return {std::move(state.x_), has_converged, state.iterations_.item()};
    }

private:
    using real = type_of<real_part_of(dtype_of<T>)>;

    static expr<real> inner(const expr<T>& a, const expr<T>& b) {
        return kiln::sum(kiln::real(kiln::conj(a) * b));
    }

    expr<T> scaled_residual() const { return scale_.size() > 0 ? residual_ * scale_ : expr<T>{residual_}; }
    auto totals() const {
        return kiln::eval(inner(residual_, scaled_residual()), inner(residual_, residual_));
    }
    expr<bool> goes_on() const { return squares_ > bound_ && is_sound_; }

    void iterate(const auto& m) {
        const gpu_array<T> image = matmul(m, direction_);
        const gpu_array<real> curvature = inner(direction_, image);
        const expr<bool> moves = goes_on() && curvature > 0 && kiln::isfinite(weight_ / curvature);
        const expr<real> length = weight_ / curvature;
        residual_ = where(moves, residual_ - length * image, residual_);
        auto [weight, squares] = totals();
        // After an exact solution this would be 0 / 0, at which KILN_CHECK=nan stops.
        const expr<real> kept = where(moves, weight / weight_, 0);
        kiln::tie(x_, direction_)
            .assign(where(moves, x_ + length * direction_, x_), scaled_residual() + kept * direction_);
        kiln::tie(iterations_, is_sound_).assign(iterations_ + moves, moves);
        weight_ = std::move(weight);
        squares_ = std::move(squares);
    }

    gpu_array<T> x_, residual_, direction_;
    /// Empty without a preconditioner.
    gpu_array<real> scale_;
    /// The residual's product with its scaled self, and with itself.
    gpu_array<real> weight_, squares_, bound_;
    gpu_array<bool> is_sound_ = full({}, true);
    gpu_array<std::int64_t> iterations_ = zeros<std::int64_t>({});
};

} // namespace kiln::detail

namespace kiln::sparse {

/// @{ Solves `m x = b` by conjugate gradients from a first guess, or else zeros, for a Hermitian, positive
/// definite matrix.
/// @throws shape_error unless m is square, and b and the guess suit it.
/// @throws value_error for a negative tolerance. @waits now and then, to learn whether it has converged.
template <element T, array_like B, operand Guess>
auto cg(const csr_matrix<T>& m, const B& b, const Guess& guess, const cg_options& options = {}) {
    using U = detail::widened<detail::working_type_t<detail::ops::divide, expr<T>, B>>;
    if (m.shape()[0] != m.shape()[1] || b.shape() != shape{m.shape()[0]}) {
        throw shape_error(
            fmt::format("cg: shapes {} and {} are not a square matrix and a vector for its rows",
                        to_string(m.shape()), to_string(b.shape())));
    }
    if (!(options.rtol >= 0 && options.atol >= 0))
        throw value_error(
            fmt::format("cg: rtol is {} and atol {}; both must be 0 or more", options.rtol, options.atol));
    detail::refuse_unless_host_may_read("cg");
    const stream_scope on_its_device{detail::stream_of(*node_of(m.offsets()))};
    gpu_array<U> start = kiln::empty<U>(b.shape());
    start.assign(guess);
    return detail::conjugate_gradients<U>::solve(m, b, std::move(start), options);
}

template <element T, array_like B>
auto cg(const csr_matrix<T>& m, const B& b, const cg_options& options = {}) {
    return sparse::cg(m, b, false, options);
}
/// @}

} // namespace kiln::sparse
