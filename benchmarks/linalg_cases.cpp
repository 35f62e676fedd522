// Each row is named for a function, a type, a number of matrices and their side.

#include "inputs.hpp"
#include "measure.hpp"

#include <kiln/fft.hpp>
#include <kiln/linalg.hpp>

#include <numbers>

namespace benchmark {
namespace linalg_cases {

namespace linalg = kiln::linalg;
using kiln::all;
using kiln::gpu_array;

template <class T>
class problem {
public:
    problem(std::string_view function, index count, index side) : function_(function) {
        using real = kiln::detail::real_t<T>;
        kiln::random::generator source{1};
        const auto part = [&] { return source.uniform<real>(-1, 1, {count, side, side}); };
        a_ = astype<T>(part());
        if constexpr (kiln::detail::complex_number<T>) a_ += T{0, 1} * part();
        if (function == "cholesky" || function == "eigh") a_ = a_ + adjoint(a_);
        if (function == "cholesky") a_ += 3 * side * kiln::eye<T>(side);
        // So that the product of the pivots stays in range.
        if (function == "det") a_ *= std::sqrt(3 * std::numbers::e / static_cast<double>(side));
        b_ = a_(all, all, kiln::slice{0, 1}) + 1;
    }

    /// Of several results, the first basis.
    gpu_array<T> call() const {
        if (function_ == "solve") return linalg::solve(a_, b_);
        if (function_ == "inv") return linalg::inv(a_);
        if (function_ == "det") return linalg::det(a_);
        if (function_ == "cholesky") return linalg::cholesky(a_);
        if (function_ == "eigh") return linalg::eigh(a_).eigenvectors;
        if (function_ == "svd") return linalg::svd(a_).u;
        if (function_ == "qr") return linalg::qr(a_).q;
        if constexpr (kiln::detail::complex_number<T>) {
            if (function_ == "fft2") return kiln::fft::fft2(a_);
        }
        return matmul(a_, a_);
    }

    /// The largest relative residual of any matrix.
    double error() const {
        const gpu_array<T> x = call();
        const auto identity = kiln::eye<T>(a_.shape()[1]);
        const auto size = [](const auto& matrices) { return linalg::matrix_norm(matrices); };
        const auto worst = [&](const auto& residual, const auto& scale) {
            return max(size(residual) / scale).item();
        };
        if (function_ == "solve") return worst(matmul(a_, x) - b_, size(a_) * size(x));
        if (function_ == "inv") return worst(matmul(a_, x) - identity, size(a_) * size(x));
        if (function_ == "cholesky") return worst(matmul(x, adjoint(x)) - a_, size(a_));
        if (function_ == "matmul")
            return worst(matmul(x, b_) - matmul(a_, matmul(a_, b_)), square(size(a_)) * size(b_));
        if (function_ == "fft2")
            return std::abs(size(x).item() / size(a_).item() / static_cast<double>(a_.shape()[1]) - 1);
        // The determinant is that of the transpose too.
        if (function_ == "det")
            return max(abs(x - linalg::det(moveaxis(a_, 1, 2)))).item() / max(abs(x)).item() / 16;
        const gpu_array<T> turned = matmul(adjoint(x), a_);
        if (function_ == "qr")
            return worst(matmul(x, turned * (kiln::detail::depth_below_diagonal(x.shape()) <= 0)) - a_,
                         size(a_));
        if (function_ == "eigh") return worst(matmul(turned, x) * (1 - identity), size(a_));
        return worst(matmul(turned, adjoint(turned)) * (1 - identity), square(size(a_)));
    }

private:
    static kiln::expr<T> adjoint(const gpu_array<T>& matrices) { return kiln::detail::adjoint<T>(matrices); }

    std::string_view function_;
    gpu_array<T> a_, b_;
};

template <class T>
void add(report& results, const settings& run, std::string_view filter, std::string_view function,
         std::initializer_list<std::pair<index, index>> stacks) {
    for (const auto& [count, side] : stacks) {
        const std::string name =
            fmt::format("linalg {} {} {} {}", function, name_of(kiln::detail::dtype_of<T>), count, side);
        if (name.find(filter) == std::string::npos) continue;
        const problem<T> work{function, std::max<index>(count / run.shrink, 1),
                              count == 1 ? std::max<index>(side / run.shrink, 9) : side};
        const auto call = [&] { work.call(); };
        const double first = microseconds_of(call), error = work.error();
        const double time =
            microseconds_per_call(call, microseconds_of(call) > 1000 ? 1 : std::min(run.calls, 5));
        constexpr double epsilon = std::numeric_limits<kiln::detail::real_t<T>>::epsilon();
        results.push_back({name,
                           {{"us", time}, {"first_call_ms", first / 1e3}, {"epsilons", error / epsilon}},
                           error < 8 * static_cast<double>(side) * epsilon});
    }
}

template <class T>
void add_real(report& results, const settings& run, std::string_view filter) {
    constexpr index million = 1'000'000;
    for (const std::string_view function : {"solve", "inv", "det", "cholesky", "eigh", "svd"}) {
        // The peers make a call for each of these, of milliseconds.
        const index of_large = function == "svd" ? 50 : function == "eigh" ? 200 : 4000;
        add<T>(results, run, filter, function,
               {{4000, 2},
                {4000, 3},
                {4000, 8},
                {million, 2},
                {million, 3},
                {million, 5},
                {million, 8},
                {4000, 16},
                {4000, 32},
                {of_large, 64},
                {of_large, 128},
                {1, 2048}});
    }
    add<T>(results, run, filter, "svd", {{1, 100}, {1, 300}});
    add<T>(results, run, filter, "qr", {{200, 3}, {200, 32}, {1, 2048}});
    add<T>(results, run, filter, "matmul", {{million, 3}, {million, 8}, {100'000, 16}, {1, 2048}});
}

} // namespace linalg_cases

report measure_linalg(const settings& run, std::string_view filter) {
    report results;
    linalg_cases::add_real<float>(results, run, filter);
    linalg_cases::add_real<double>(results, run, filter);
    for (const std::string_view function : {"solve", "inv", "det", "cholesky", "eigh", "svd"})
        linalg_cases::add<std::complex<float>>(results, run, filter, function, {{100'000, 6}, {500, 24}});
    linalg_cases::add<std::complex<float>>(results, run, filter, "fft2", {{1, 4096}});
    return results;
}

} // namespace benchmark
