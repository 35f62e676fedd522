// Each solver, on awkward matrices of many shapes, must leave residuals as small as LAPACK's own tests
// demand. They are computed here by plain loops in double.

#include "support/tuned_forms.hpp"

#include <kiln/linalg.hpp>

#include <random>

namespace {

namespace linalg = kiln::linalg;
using complex = std::complex<double>;

struct dense {
    int rows, columns;
    std::vector<complex> values =
        std::vector<complex>(static_cast<std::size_t>(std::int64_t{rows} * columns));

    complex operator()(int i, int j) const {
        return values[static_cast<std::size_t>(std::int64_t{i} * columns + j)];
    }

    double norm() const {
        double total = 0;
        for (const complex each : values) total += std::norm(each);
        return std::sqrt(total);
    }
};

dense made(int rows, int columns, auto element) {
    dense result{rows, columns};
    for (int i = 0; i < rows * columns; ++i)
        result.values[static_cast<std::size_t>(i)] = element(i / columns, i % columns);
    return result;
}

dense operator*(const dense& a, const dense& b) {
    return made(a.rows, b.columns, [&](int i, int j) {
        complex total;
        for (int k = 0; k < a.columns; ++k) total += a(i, k) * b(k, j);
        return total;
    });
}

dense operator-(const dense& a, const dense& b) {
    return made(a.rows, a.columns, [&](int i, int j) { return a(i, j) - b(i, j); });
}

dense adjoint(const dense& a) {
    return made(a.columns, a.rows, [&](int i, int j) { return std::conj(a(j, i)); });
}

dense identity(int n) {
    return made(n, n, [](int i, int j) { return i == j; });
}

dense diagonal(const dense& values, int rows, int columns) {
    return made(rows, columns, [&](int i, int j) { return i == j ? values(i, 0) : 0; });
}

dense triangle(const dense& a, bool is_lower) {
    return made(a.rows, a.columns, [&](int i, int j) { return (is_lower ? i >= j : i <= j) ? a(i, j) : 0; });
}

using stack = std::vector<dense>;

template <class T>
class trial {
public:
    trial(int rows, int columns, int count) : m_(rows), n_(columns), count_(count) {}

    void check_all() {
        INFO(count_ << " of " << m_ << " by " << n_);
        check_qr();
        check_svd();
        if (m_ != n_) return;
        check_solvers();
        check_det();
        check_cholesky();
        check_eigh();
    }

private:
    static constexpr double epsilon = std::numeric_limits<kiln::detail::real_t<T>>::epsilon();

    dense random(int rows, int columns) {
        std::uniform_real_distribution<double> part{-1, 1};
        return made(rows, columns, [&](int, int) {
            const double re = part(source_);
            return complex{re, kiln::detail::complex_number<T> ? part(source_) : 0};
        });
    }

    /// The kinds take turns: random; with a condition number near 1 / (1000 epsilon); so large, or so small,
    /// that a float's squares are out of range; and then, if it may be singular, of rank 2, all ones and all
    /// zeros.
    dense awkward(int number, bool may_be_singular) {
        const int kind = number % (may_be_singular ? 7 : 4);
        const dense graded =
            made(n_, n_, [&](int i, int j) { return i == j ? std::pow(1000 * epsilon, 1.0 * i / n_) : 0; });
        const dense plain = kind == 1   ? random(m_, n_) * graded * random(n_, n_)
                            : kind == 4 ? random(m_, 2) * random(2, n_)
                                        : random(m_, n_);
        const double scale = kind == 2 ? 1e22 : kind == 3 ? 1e-24 : 1;
        return made(m_, n_,
                    [&](int i, int j) { return kind > 4 ? complex(kind == 5) : scale * plain(i, j); });
    }

    /// Transposed in memory, so that the solvers get a strided view.
    kiln::gpu_view<const T> upload(auto matrix_for) const {
        std::vector<T> values;
        kiln::shape extents;
        for (int number = 0; number < count_; ++number) {
            const dense turned = adjoint(matrix_for(number));
            for (const complex each : turned.values)
                values.push_back(kiln::detail::convert_value<T>(std::conj(each)));
            extents = {count_, turned.rows, turned.columns};
        }
        return moveaxis(kiln::to_gpu(values, extents), 1, 2);
    }

    static stack download(const auto& array) {
        const auto values = array.to_vector();
        const int rows = array.rank() > 1 ? static_cast<int>(array.shape()[1]) : 1,
                  columns = array.rank() > 2 ? static_cast<int>(array.shape()[2]) : 1;
        stack matrices;
        for (auto next = values.begin(); next != values.end();)
            matrices.push_back(made(rows, columns, [&](int, int) { return complex{*next++}; }));
        return matrices;
    }

    void check_small(const char* what, std::size_t matrix, const dense& residual, double scale) const {
        INFO(what << " of matrix " << matrix);
        CHECK(residual.norm() <= 8 * std::max({m_, n_, 4}) * epsilon * scale);
    }

    void check_orthonormal(const char* what, std::size_t matrix, const dense& q) const {
        check_small(what, matrix, adjoint(q) * q - identity(q.columns), 1);
    }

    void check_solvers() {
        const auto given = upload([&](int i) { return awkward(i, false); }),
                   sides = upload([&](int) { return random(n_, 2); });
        const auto heavy = upload(
            [&](int) { return random(n_, n_) - made(n_, n_, [&](int i, int j) { return (i == j) * n_; }); });
        const bool is_lower = n_ % 2 == 0;
        const stack a = download(given), b = download(sides), t = download(heavy),
                    x = download(linalg::solve(given, sides)), inverse = download(linalg::inv(given)),
                    y = download(linalg::solve_triangular(heavy, sides, {.lower = is_lower}));
        for (std::size_t i = 0; i < a.size(); ++i) {
            check_small("solve", i, a[i] * x[i] - b[i], a[i].norm() * x[i].norm());
            check_small("inv", i, a[i] * inverse[i] - identity(n_), a[i].norm() * inverse[i].norm());
            check_small("solve_triangular", i, triangle(t[i], is_lower) * y[i] - b[i],
                        t[i].norm() * y[i].norm());
        }
    }

    /// Of a triangle with 1, 2, 1/2, 1, 2 and so on along its diagonal, whose rows are then rotated by one.
    /// The third has a column of zeros.
    void check_det() {
        const auto entry = [](int i) { return std::array{1.0, 2.0, 0.5}[static_cast<std::size_t>(i % 3)]; };
        const auto given = upload([&](int number) {
            const dense upper = triangle(random(n_, n_), false);
            return made(n_, n_, [&](int i, int j) {
                return number == 2 && j == n_ / 2 ? 0 : (i + 1) % n_ == j ? entry(j) : upper((i + 1) % n_, j);
            });
        });
        double wanted = n_ % 2 == 0 ? -1 : 1;
        for (int i = 0; i < n_; ++i) wanted *= entry(i);
        const stack found = download(linalg::det(given));
        for (std::size_t i = 0; i < found.size(); ++i) CHECK(found[i](0, 0) == (i == 2 ? 0 : wanted));
        if (count_ > 2) CHECK_REFUSED(kiln::linalg_error, "inv: matrix 2 of", linalg::inv(given));
    }

    /// What lies above the diagonal is junk.
    dense lower_half(const dense& a) const {
        return made(n_, n_, [&](int i, int j) { return i >= j ? a(i, j) : NAN; });
    }
    static dense mirrored(const dense& a) {
        return made(a.rows, a.rows, [&](int i, int j) {
            return i > j ? a(i, j) : i == j ? a(i, i).real() : std::conj(a(j, i));
        });
    }

    void check_cholesky() {
        const auto given = upload([&](int number) {
            const dense root = random(n_, number % 2 == 0 ? n_ : 1), square = root * adjoint(root);
            return lower_half(
                made(n_, n_, [&](int i, int j) { return square(i, j) + (i == j) * 1000 * n_ * epsilon; }));
        });
        const stack a = download(given), l = download(linalg::cholesky(given));
        for (std::size_t i = 0; i < a.size(); ++i) {
            check_small("cholesky", i, l[i] * adjoint(l[i]) - mirrored(a[i]), mirrored(a[i]).norm());
            CHECK(triangle(l[i], true).values == l[i].values);
        }
        const auto spoilt = upload([&](int number) {
            return made(n_, n_,
                        [&](int i, int j) { return (i == j) * (number + i == count_ + n_ - 2 ? -1 : 1); });
        });
        CHECK_REFUSED(kiln::linalg_error,
                      count_ == 1 ? "the matrix is not"
                                  : fmt::format("matrix {} of {} is not", count_ - 1, count_),
                      linalg::cholesky(spoilt));
    }

    void check_eigh() {
        const auto given = upload([&](int number) {
            const dense a = awkward(number, true);
            return lower_half(number % 7 == 1 || number % 7 == 4 ? a * adjoint(a) : mirrored(a));
        });
        const auto found = linalg::eigh(given);
        const stack a = download(given), w = download(found.eigenvalues), v = download(found.eigenvectors),
                    alone = download(linalg::eigvalsh(given));
        for (std::size_t i = 0; i < a.size(); ++i) {
            check_small("eigh", i, mirrored(a[i]) * v[i] - v[i] * diagonal(w[i], n_, n_),
                        mirrored(a[i]).norm());
            check_orthonormal("eigenvectors", i, v[i]);
            check_small("eigvalsh", i, alone[i] - w[i], w[i].norm());
            CHECK(std::ranges::is_sorted(w[i].values, {}, [](complex each) { return each.real(); }));
        }
    }

    void check_svd() {
        const auto given = upload([&](int number) { return awkward(number, true); });
        const auto found = linalg::svd(given, {.full_matrices = m_ % 2 == 1});
        const stack a = download(given), u = download(found.u), s = download(found.s),
                    vh = download(found.vh), alone = download(linalg::svdvals(given));
        for (std::size_t i = 0; i < a.size(); ++i) {
            check_small("svd", i, u[i] * diagonal(s[i], u[i].columns, vh[i].rows) * vh[i] - a[i],
                        a[i].norm());
            check_orthonormal("u", i, u[i]);
            check_orthonormal("vh", i, adjoint(vh[i]));
            check_small("svdvals", i, alone[i] - s[i], s[i].norm());
            CHECK(std::ranges::is_sorted(s[i].values, {}, [](complex each) { return -each.real(); }));
        }
    }

    void check_qr() {
        const auto given = upload([&](int number) { return awkward(number, true); });
        const auto found =
            linalg::qr(given, {.mode = m_ % 2 == 1 ? linalg::qr_mode::complete : linalg::qr_mode::reduced});
        const stack a = download(given), q = download(found.q), r = download(found.r);
        for (std::size_t i = 0; i < a.size(); ++i) {
            check_small("qr", i, q[i] * r[i] - a[i], a[i].norm());
            check_orthonormal("q", i, q[i]);
            CHECK(triangle(r[i], false).values == r[i].values);
        }
    }

    int m_, n_, count_;
    std::mt19937 source_{static_cast<unsigned>(m_ * 1000 + n_)};
};

/// While it lives, small matrices go the ways of large ones.
class shrunk_limits : testing::tuned_forms {
public:
    explicit shrunk_limits(bool is_batched) : tuned_forms(!is_batched) {
        kiln::detail::schedule_limits limits = testing::device_limits();
        if (is_batched) limits.shared_bytes_per_multiprocessor = 1;
        kiln::detail::set_limits(limits);
    }
};

template <class T>
void check_many_shapes() {
    for (const auto [rows, columns, count] : std::initializer_list<std::array<int, 3>>{{1, 1, 7},
                                                                                       {2, 2, 300},
                                                                                       {3, 3, 150},
                                                                                       {5, 5, 40},
                                                                                       {8, 8, 40},
                                                                                       {4, 7, 9},
                                                                                       {13, 13, 9},
                                                                                       {32, 32, 7},
                                                                                       {25, 9, 7},
                                                                                       {200, 3, 7},
                                                                                       {50, 50, 5}})
        trial<T>{rows, columns, count}.check_all();
    if (kiln::context::current().device().is_host()) return;
    trial<T>{116, 116, 2}.check_all();
    trial<T>{90, 90, 1}.check_all();
    trial<T>{106, 106, 1}.check_all();
    trial<T>{127, 127, 1}.check_all();
    for (const bool is_batched : {true, false}) {
        const shrunk_limits limits{is_batched};
        trial<T>{41, 41, 7}.check_all();
        trial<T>{21, 40, 7}.check_all();
        trial<T>{66, 66, 4}.check_all();
        trial<T>{100, 6, 7}.check_all();
    }
}

} // namespace

TEST_CASE("a thread, a few lanes and a block each solve a matrix", "[linalg]") {
    trial<float>{3, 3, 135}.check_all();
    trial<complex>{7, 7, 7}.check_all();
    trial<float>{33, 10, 7}.check_all();
}

TEST_CASE("the libraries take a stack at once, or large matrices in turn", "[linalg]") {
    if (kiln::context::current().device().is_host()) return;
    const shrunk_limits limits{GENERATE(true, false)};
    trial<complex>{4, 4, 5}.check_all();
    trial<complex>{3, 5, 5}.check_all();
}

TEST_CASE("many sides are put in order at once, and a tall svd starts with qr", "[linalg]") {
    if (kiln::context::current().device().is_host()) return;
    const shrunk_limits limits{false};
    trial<complex>{64, 64, 3}.check_all();
    trial<complex>{48, 3, 7}.check_all();
    trial<complex>{2, 33, 7}.check_all();
    auto spoilt = kiln::ones<double>({2, 48, 3});
    spoilt(1, 40, 2) = INFINITY;
    CHECK_REFUSED(kiln::linalg_error, "svd: matrix 1 of 2 holds NaN",
                  linalg::svd(spoilt, {.full_matrices = false}));
}

TEST_CASE("residuals of floats are small", "[linalg][broad][residuals][float]") {
    check_many_shapes<float>();
}
TEST_CASE("residuals of doubles are small", "[linalg][broad][residuals][double]") {
    check_many_shapes<double>();
}
TEST_CASE("residuals of complex floats are small", "[linalg][broad][residuals][complex_float]") {
    check_many_shapes<std::complex<float>>();
}
TEST_CASE("residuals of complex doubles are small", "[linalg][broad][residuals][complex_double]") {
    check_many_shapes<complex>();
}
