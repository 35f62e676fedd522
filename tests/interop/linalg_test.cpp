// linalg against NumPy's values, and its errors.

#include "numpy_values.hpp"

#include <kiln/linalg.hpp>

using kiln::all;
using kiln::newaxis;
using kiln::slice;
using namespace testing;
namespace linalg = kiln::linalg;

TEST_CASE("solve gives NumPy's solutions", "[linalg]") {
    const auto square = input<complex>("square"), sides = input<complex>("sides");
    check_as_numpy("solve", linalg::solve(square, sides));
    check_as_numpy("solve_vector", linalg::solve(square, sides(0, 0, all, 0)));
    check_as_numpy("solve_real", linalg::solve(input<float>("square")(0), input<float>("sides")(0, 0)));
    check_as_numpy("square", square);
    check_as_numpy("sides", sides);
    CHECK(linalg::solve(kiln::empty({0, 0}), kiln::empty({0})).shape() == kiln::shape{0});
    STATIC_REQUIRE(holds<double, decltype(linalg::solve(kiln::gpu_array<int>{}, kiln::gpu_array<float>{}))>);
}

TEST_CASE("cholesky gives NumPy's factor from the lower triangle", "[linalg]") {
    check_as_numpy("cholesky", linalg::cholesky(input<complex>("definite")));
    check_as_numpy("cholesky_real", linalg::cholesky(input<float>("definite")(0)));
}

TEST_CASE("eigh gives NumPy's values, and vectors that rebuild the matrix", "[linalg]") {
    const auto [values, vectors] = linalg::eigh(input<complex>("definite"));
    check_as_numpy("eigenvalues", values);
    const auto square = input<complex>("square");
    CHECK(distance(matmul(vectors * values(all, newaxis), adjoint(vectors)),
                   matmul(square, adjoint(square))) < 1e-11);
    check_as_numpy("eigenvalues_real", linalg::eigh(input<float>("definite")(0)).eigenvalues);
}

TEST_CASE("svd gives NumPy's values, and vectors that rebuild the matrix", "[linalg]") {
    const bool is_wide = GENERATE(false, true);
    const bool is_full = GENERATE(false, true);
    const auto tall = input<complex>("tall");
    const auto given = moveaxis(tall, -1, is_wide ? -2 : -1);
    const auto [u, s, vh] = linalg::svd(given, {.full_matrices = is_full});
    check_as_numpy("singular_values", s);
    CHECK(u.shape() == kiln::shape{2, is_wide ? 3 : 4, is_full && !is_wide ? 4 : 3});
    CHECK(vh.shape() == kiln::shape{2, is_full && is_wide ? 4 : 3, is_wide ? 4 : 3});
    CHECK(distance(matmul(u(all, all, slice{0, 3}) * s(all, newaxis), vh(all, slice{0, 3})), given) < 1e-12);
    CHECK(distance(matmul(adjoint(u), u)(1), kiln::eye(u.shape()[-1])) < 1e-12);
    CHECK(distance(matmul(vh, adjoint(vh))(1), kiln::eye(vh.shape()[-2])) < 1e-12);
}

TEST_CASE("svd takes real and empty matrices", "[linalg]") {
    check_as_numpy("singular_values_real", linalg::svd(input<float>("tall")(0)).s);
    const auto [u, s, vh] = linalg::svd(kiln::empty({2, 0}));
    CHECK_ELEMENTS(u, 1, 0, 0, 1);
    CHECK(s.shape() == kiln::shape{0});
    CHECK(vh.shape() == kiln::shape{0, 0});
}

TEST_CASE("the solvers say which matrix they cannot take, and why", "[linalg]") {
    const auto pair = kiln::to_gpu({2.F, 0.F, 0.F, 2.F, 1.F, 2.F, 2.F, 4.F}, {2, 2, 2});
    const auto b = kiln::to_gpu({2.F, 4.F});
    CHECK_REFUSED(kiln::linalg_error, "solve: the matrix is singular", linalg::solve(pair(1), b));
    CHECK_REFUSED(kiln::linalg_error, "solve: matrix 1 of 2 is singular", linalg::solve(pair, b));
    CHECK_REFUSED(kiln::linalg_error, "cholesky: matrix 1 of 2 is not positive definite",
                  linalg::cholesky(pair));
    CHECK_ELEMENTS(linalg::solve(pair(0), b), 1, 2);
    CHECK_REFUSED(kiln::shape_error, "eigh: shape (3, 4) is not square", linalg::eigh(input("a")));
    CHECK_REFUSED(kiln::shape_error, "svd: shape (2,) is not that of a matrix", linalg::svd(b));
    CHECK_REFUSED(kiln::shape_error, "the second must be (2,) or (..., 2, k)",
                  linalg::solve(pair, input<float>("v")));
}

TEST_CASE("the decompositions refuse NaN and infinity in the part that they read", "[linalg]") {
    const auto pair = kiln::to_gpu({4.F, NAN, 0.F, 9.F, 4.F, 0.F, NAN, 9.F}, {2, 2, 2});
    CHECK_REFUSED(kiln::linalg_error, "cholesky: matrix 1 of 2 holds NaN", linalg::cholesky(pair));
    CHECK_REFUSED(kiln::linalg_error, "eigh: matrix 1 of 2 holds NaN", linalg::eigh(pair));
    CHECK_REFUSED(kiln::linalg_error, "svd: matrix 0 of 2 holds NaN", linalg::svd(pair));
    CHECK_REFUSED(kiln::linalg_error, "svd: the matrix holds NaN or infinity",
                  linalg::svd(kiln::to_gpu({1.F, 0.F, 0.F, INFINITY}, {2, 2})));
    CHECK_ELEMENTS(linalg::cholesky(pair(0)), 2, 0, 0, 3);
}

TEST_CASE("a graph refuses the solvers, which wait for their status", "[linalg]") {
    const auto a = kiln::eye(2);
    CHECK_REFUSED(kiln::unsupported, "a graph is being recorded",
                  kiln::graph::record([&] { linalg::cholesky(a); }));
}

TEST_CASE("inv, det, slogdet and solve_triangular give NumPy's values", "[linalg]") {
    const auto square = input<complex>("square"), sides = input<complex>("sides");
    check_as_numpy("inv", linalg::inv(square));
    check_as_numpy("det", linalg::det(square));
    const auto [sign, logabsdet] = linalg::slogdet(square);
    check_as_numpy("det_sign", sign);
    check_as_numpy("det_logarithm", logabsdet);
    check_as_numpy("solve_upper", linalg::solve_triangular(square, sides));
    check_as_numpy("solve_lower_unit", linalg::solve_triangular(square, sides(0, 0, all, 0),
                                                                {.lower = true, .unit_diagonal = true}));
    check_as_numpy("solve_shared", linalg::solve(input("nine"), input("nine_sides")));
    CHECK(linalg::det(kiln::to_gpu({0, 2, 3, 5}, {2, 2})).item() == -6);
}

TEST_CASE("qr, eigvalsh and svdvals give NumPy's values", "[linalg]") {
    const auto tall = input<complex>("tall");
    const auto [q, r] = linalg::qr(tall);
    check_as_numpy("q", q);
    check_as_numpy("r", r);
    check_as_numpy("complete_q", linalg::qr(tall, {.mode = linalg::qr_mode::complete}).q);
    check_as_numpy("eigenvalues", linalg::eigvalsh(input<complex>("definite")));
    check_as_numpy("singular_values", linalg::svdvals(tall));
}

TEST_CASE("pinv, lstsq and matrix_rank give NumPy's values, at any rank", "[linalg]") {
    const auto tall = input<complex>("tall"), deficient = input<complex>("deficient"),
               sides = input<complex>("sides");
    check_as_numpy("pinv", linalg::pinv(tall));
    check_as_numpy("pinv_deficient", linalg::pinv(deficient));
    const auto fit = linalg::lstsq(tall(0), sides(0, 0));
    check_as_numpy("lstsq", fit.x);
    check_as_numpy("lstsq_residuals", fit.residuals);
    CHECK(fit.rank.item() == 3);
    CHECK(distance(fit.s, input("singular_values")(0)) < 1e-13);
    const auto shortest = linalg::lstsq(deficient, sides(0, 0, all, 0));
    check_as_numpy("lstsq_deficient", shortest.x);
    CHECK(shortest.residuals.shape() == kiln::shape{0});
    CHECK(shortest.rank.item() == 2);
    CHECK(distance(linalg::lstsq(tall, sides).x(0, 0), fit.x) < 1e-13);

    const auto graded = kiln::to_gpu({8.0, 0.0, 0.0, 1e-3}, {2, 2});
    CHECK(linalg::matrix_rank(graded).item() == 2);
    CHECK(linalg::matrix_rank(graded, {.tol = 9}).item() == 0);
    CHECK(linalg::matrix_rank(graded, {.rtol = 5e-4}).item() == 1);
    CHECK(linalg::matrix_rank(graded(0)).item() == 1);
    CHECK_ELEMENTS(linalg::pinv(graded, {.rtol = 0.5}), 0.125, 0, 0, 0);
    CHECK_ELEMENTS(linalg::pinv(kiln::zeros({2, 2})), 0, 0, 0, 0);
    CHECK_REFUSED(kiln::value_error, "pinv: give tol or rtol", linalg::pinv(graded, {.tol = 1, .rtol = 1}));
    CHECK_REFUSED(kiln::value_error, "a cut-off of -1", linalg::matrix_rank(graded, {.rtol = -1}));
    CHECK_REFUSED(kiln::shape_error, "lstsq: shapes (2, 2) and (4,) do not align",
                  linalg::lstsq(graded, input("v")));
}

TEST_CASE("norms of every order are NumPy's", "[linalg][broad]") {
    const auto tall = input<complex>("tall");
    const auto orders = std::array<double, 8>{1, -1, 2, -2, HUGE_VAL, -HUGE_VAL, 0, 2.5};
    for (std::size_t i = 0; i < orders.size(); ++i) {
        INFO(orders[i]);
        CHECK(distance(linalg::vector_norm(tall, {.axis = {0, 2}, .ord = orders[i]}),
                       input("vector_norms")(i)) < 1e-13);
        if (i < 6)
            CHECK(distance(linalg::matrix_norm(tall, {.ord = orders[i]}), input("matrix_norms")(i)) < 1e-13);
    }
    CHECK(distance(linalg::matrix_norm(tall), input("matrix_norms")(6)) < 1e-13);
    check_as_numpy("nuclear", linalg::matrix_norm(tall, {.keepdims = true, .ord = "nuc"}));
    CHECK(linalg::vector_norm(kiln::to_gpu({3, -4})).item() == 5);
    CHECK(linalg::vector_norm(tall, {.axis = 1, .keepdims = true}).shape() == kiln::shape{2, 1, 3});
    CHECK(linalg::vector_norm(kiln::empty({0}), {.ord = HUGE_VAL}).item() == 0);
    CHECK(linalg::matrix_norm(kiln::empty({0, 2}), {.ord = 2}).item() == 0);
    CHECK_REFUSED(kiln::value_error, "matrix_norm: there is no order 3",
                  linalg::matrix_norm(tall, {.ord = 3}));
    CHECK_REFUSED(kiln::value_error, "no order \"max\"", linalg::matrix_norm(tall, {.ord = "max"}));
    CHECK_REFUSED(kiln::value_error, "the order is NaN", linalg::vector_norm(tall, {.ord = std::nan("")}));
}

TEST_CASE("trace, cross and matrix_power give NumPy's values", "[linalg]") {
    const auto tall = input<complex>("tall");
    check_as_numpy("trace", linalg::trace(tall, -1));
    check_as_numpy("cross", linalg::cross(tall, tall(1, 2)));
    check_as_numpy("cross_down", linalg::cross(input("a"), input("b")(slice{0, 3}, slice{0, 1}), 0));
    check_as_numpy("power", linalg::matrix_power(input<complex>("square"), -3));
    const auto step = kiln::to_gpu({1, 1, 1, 0}, {2, 2});
    CHECK_ELEMENTS(linalg::matrix_power(step, 10), 89, 55, 55, 34);
    CHECK_ELEMENTS(linalg::matrix_power(step, 0), 1, 0, 0, 1);
    auto copy = linalg::matrix_power(step, 1);
    copy += 1;
    CHECK_ELEMENTS(step, 1, 1, 1, 0);
    CHECK_REFUSED(kiln::value_error, "integers have no negative powers", linalg::matrix_power(step, -1));
    CHECK_REFUSED(kiln::shape_error, "cross: axis -1 of shape (2, 2) does not have 3",
                  linalg::cross(step, step));
    CHECK_REFUSED(kiln::shape_error, "trace: shape (2,) is not that of a matrix", linalg::trace(step(0)));
}

TEST_CASE("empty matrices and stacks give NumPy's shapes", "[linalg]") {
    using kiln::shape;
    const auto none = kiln::empty({2, 0, 0}), no_stack = kiln::empty({0, 3, 3}), flat = kiln::empty({2, 0});
    CHECK_ELEMENTS(linalg::det(none), 1, 1);
    CHECK_ELEMENTS(linalg::slogdet(none).logabsdet, 0, 0);
    CHECK(linalg::det(no_stack).shape() == shape{0});
    CHECK(linalg::inv(no_stack).shape() == shape{0, 3, 3});
    CHECK(linalg::cholesky(none).shape() == shape{2, 0, 0});
    CHECK(linalg::eigh(no_stack).eigenvalues.shape() == shape{0, 3});
    CHECK(linalg::solve(kiln::eye(3), no_stack).shape() == shape{0, 3, 3});
    CHECK(linalg::solve_triangular(kiln::eye(2), flat).shape() == shape{2, 0});
    CHECK(linalg::qr(flat).r.shape() == shape{0, 0});
    CHECK_ELEMENTS(linalg::qr(flat, {.mode = linalg::qr_mode::complete}).q, 1, 0, 0, 1);
    CHECK_ELEMENTS(linalg::svd(transpose(flat)).vh, 1, 0, 0, 1);
    CHECK(linalg::pinv(flat).shape() == shape{0, 2});
    CHECK(linalg::matrix_rank(flat).item() == 0);
    CHECK_ELEMENTS(linalg::lstsq(transpose(flat), kiln::empty({0})).x, 0, 0);
    CHECK_REFUSED(kiln::linalg_error, "is singular", linalg::solve(kiln::zeros({2, 2}), flat));
}

TEST_CASE("a failure is named by its place in the user's own stack", "[linalg]") {
    const auto three =
        kiln::to_gpu({1.0, 0.0, 0.0, 1.0, 1.0, 2.0, 2.0, 4.0, 1.0, 1.0, 0.0, 0.0}, {3, 1, 2, 2});
    const auto sides = kiln::ones({2, 1, 5, 2, 1});
    CHECK_REFUSED(kiln::linalg_error, "solve: matrix 1 of 3 is singular", linalg::solve(three, sides));
    CHECK_REFUSED(kiln::linalg_error, "inv: matrix 1 of 3 is singular", linalg::inv(three));
    CHECK_REFUSED(kiln::linalg_error, "solve_triangular: matrix 2 of 3 is singular",
                  linalg::solve_triangular(three, sides));
    CHECK_ELEMENTS(linalg::det(three), 1, 0, 0);
    CHECK_ELEMENTS(linalg::slogdet(three).sign, 1, 0, 0);
    CHECK_ELEMENTS(linalg::slogdet(three).logabsdet, 0, -INFINITY, -INFINITY);
}
