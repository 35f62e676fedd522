#include "support/check.hpp"

using namespace kiln;
using namespace testing;

TEST_CASE("axes are given as a number, a list or not at all") {
    const auto a = counting({2, 3, 2});
    CHECK(sum(a).shape() == shape{});
    CHECK(sum(a, keepdims).shape() == shape{1, 1, 1});
    CHECK(sum(a, {0, -1}, keepdims).shape() == shape{1, 3, 1});
    CHECK_ELEMENTS(sum(a, std::vector{2, 0}), 14, 22, 30);
    CHECK_ELEMENTS(sum(a, 1), 6, 9, 24, 27);
    CHECK_ELEMENTS(max(a, {0, 1}), 10, 11);
    CHECK_ELEMENTS(sum(a(0), {}), 0, 1, 2, 3, 4, 5);
    CHECK_REFUSED(index_error, "sum: axis 3 is out of range for rank 3; use -3 to 2", sum(a, 3));
    CHECK_REFUSED(value_error, "mean: axis 1 appears twice", mean(a, {1, -2}));
}

TEST_CASE("empty and rank-0 arrays reduce as in NumPy") {
    const auto none = zeros(0);
    CHECK(launches_in([&] { CHECK(eval(none + none).size() == 0); }) == 0);
    CHECK(sum(none + none).item() == 0);
    CHECK(prod(none).item() == 1);
    CHECK((all_of(none) && !any_of(none) && isnan(mean(none)) && isnan(var(none))).item());
    CHECK_REFUSED(shape_error, "max: axis 0 of shape (0,) is empty", max(none + none));
    CHECK_REFUSED(shape_error, "argmin", argmin(zeros({2, 0}), 1));
    CHECK_ELEMENTS(sum(zeros({0, 3}), 0), 0, 0, 0);
    CHECK(max(zeros({0, 3}), {1}).to_vector().empty());
    CHECK(sum(full({}, 3)).item() == 3);
    CHECK(argmax(full({}, 3)).item() == 0);
}

TEST_CASE("NaN wins, and so does the first of equals") {
    const auto a = to_gpu({NAN, 1.F});
    CHECK(std::isnan(max(a).item()));
    CHECK(std::isnan(min(a).item()));
    CHECK(argmax(to_gpu({1.F, NAN, NAN})).item() == 1);
    CHECK(argmax(to_gpu({1, 4, 4})).item() == 1);
    CHECK(argmax(full({100'000}, -INFINITY)).item() == 0);
    CHECK(argmin(transpose(to_gpu({5, 0, 0, 5, 5, 5}, {3, 2}))).item() == 1);
}

TEMPLATE_TEST_CASE("narrow integers' first extremes are found on both sides of the longest packed position",
                   "", std::int16_t, std::uint16_t) {
    using limits = std::numeric_limits<TestType>;
    for (const int length : {65536, 65537}) {
        auto a = full({2, length}, TestType{5});
        a(0, -1) = limits::max();
        a(0, slice{length - 3, length - 1}) = limits::min();
        CHECK_ELEMENTS(argmax(a, 1), length - 1, 0);
        CHECK_ELEMENTS(argmin(a, 1), length - 3, 0);
        a = limits::min();
        CHECK_ELEMENTS(argmax(a, 1), 0, 0);
    }
}

TEST_CASE("a sum's bits do not depend on the other kernels of its statement") {
    const auto x = eval(sin(arange<float>(300'000)));
    const auto none = zeros<float>({70'000});
    const float alone = sum(x).item();
    CHECK((sum(none) + sum(x)).item() == alone);
    CHECK((sum(x) + sum(none)).item() == alone);
}

TEST_CASE("sums are trees along every axis") {
    CHECK_ELEMENTS(sum(ones<float>({20'000'000, 2}), 0), 2e7F, 2e7F);
    const auto tenths = broadcast_to(full({}, 0.1F), {3'000'000});
    CHECK(std::abs(sum(tenths).item() / 3e5F - 1) < 1e-6F);
}

TEST_CASE("half and bfloat16 accumulate in float") {
    CHECK(mean(full<half>({3}, 40000)).item() == 40000);
    CHECK(sum(ones<bfloat16>({4096})).item() == 4096);
    CHECK(norm(full<half>({4}, 300)).item() == 600);
}

TEST_CASE("var takes one pass and loses nothing far from zero") {
    const auto far = eval(astype<float>(arange(100'002) % 3) + 1e7F);
    float variance = 0;
    CHECK(launches_in([&] { variance = var(far).item(); }) == 1);
    CHECK(std::abs(variance - 2.F / 3) < 1e-6F);

    const auto a = to_gpu({1, 3, 2, 6}, {2, 2});
    CHECK_ELEMENTS(var(a, 1, ddof{1}), 2, 8);
    CHECK_ELEMENTS(var(a(0), ddof{1}), 2);
    CHECK(stddev(a, {1}, keepdims, ddof{1}).shape() == shape{2, 1});
    CHECK_ELEMENTS(stddev(a, 1, ddof{1}, keepdims), std::sqrt(2.0), std::sqrt(8.0));
    CHECK(std::isinf(stddev(a(0), ddof{2}).item()));
}

TEST_CASE("dot pairs axes as NumPy's does") {
    const auto matrix = counting({2, 3});
    const auto vector = to_gpu({1, 2, 3});
    CHECK(dot(vector, vector).item() == 14);
    CHECK_ELEMENTS(dot(matrix, vector), 8, 26);
    CHECK_ELEMENTS(dot(vector, transpose(matrix)), 8, 26);
    CHECK_ELEMENTS(dot(matrix, transpose(matrix)), 5, 14, 14, 50);
    CHECK_ELEMENTS(dot(full({}, 2), vector), 2, 4, 6);
    CHECK(dot(matrix, counting({4, 3, 5})).shape() == shape{2, 4, 5});
    CHECK_REFUSED(shape_error, "dot: shapes (2, 3) and (2, 3) do not align", dot(matrix, matrix));
}

TEST_CASE("a reduction gives the same bits every time") {
    const auto a = eval(sin(arange<float>(1'000'003)));
    const float first = sum(a).item();
    for (int i = 0; i < 10; ++i) CHECK(sum(a).item() == first);
}

TEST_CASE("a product survives partial products that would overflow") {
    CHECK(prod(arange<float>(60)).item() == 0);
    CHECK(prod(to_gpu({0.F, 1e20F, 1e20F, 1e20F})).item() == 0);
    CHECK(prod(tile(to_gpu({4.F, 0.25F}), {5120})).item() == 1);
    CHECK_ELEMENTS(prod(repeat(to_gpu({0x1p900, -3.0, 0x1p-900, 1.0}, {2, 2}), 5, 0), 0), 1, -243);
    CHECK(prod(full({200}, 2.F)).item() == std::numeric_limits<float>::infinity());
    CHECK(std::isnan(prod(to_gpu({0.F, std::numeric_limits<float>::infinity()})).item()));
    using number = std::complex<float>;
    CHECK(prod(repeat(to_gpu({number{0, 0x1p100F}, number{0x1p-100F}}), 6)).item() == number{-1});
}

TEST_CASE("a norm neither overflows nor underflows on the way") {
    const auto is_near = [](auto found, double wanted) {
        return std::abs(static_cast<double>(found.item()) / wanted - 1) < 1e-6;
    };
    for (const float scale : {1e-36F, 1e-25F, 7e-18F, 1.F, 3e11F, 1e20F, 5e37F}) {
        CHECK(is_near(norm(to_gpu({3 * scale, -4 * scale})), 5.0 * scale));
        CHECK(is_near(norm(full({4}, std::complex{3 * scale / 2, 2 * scale})), 5.0 * scale));
    }
    for (const double scale : {1e-310, 1e-200, 9e-146, 9e140, 1e300})
        CHECK(is_near(norm(to_gpu({3 * scale, 4 * scale})), 5 * scale));
    CHECK(std::isnan(norm(to_gpu({1e30F, std::nanf("")})).item()));
}

TEMPLATE_TEST_CASE("a norm is accurate at every power of two", "", float, double) {
    using limits = std::numeric_limits<TestType>;
    std::vector<TestType> rows;
    std::vector<long double> expected;
    for (int power = limits::min_exponent - limits::digits; power < limits::max_exponent - 1; ++power) {
        long double squares = 0;
        for (const int below : {0, 1, 5, 11, 70}) {
            rows.push_back(std::ldexp(static_cast<TestType>(1.3), power - below));
            squares += static_cast<long double>(rows.back()) * rows.back();
        }
        expected.push_back(std::sqrt(squares));
    }
    const auto found = norm(to_gpu(rows, {std::ssize(expected), 5}), 1).to_vector();
    int wrong = 0;
    for (std::size_t i = 0; i < expected.size(); ++i)
        wrong +=
            !(std::abs(found[i] - expected[i]) <= 2 * limits::epsilon() * expected[i] + limits::denorm_min());
    CHECK(wrong == 0);
}
