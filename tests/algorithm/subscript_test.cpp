// The expected values are NumPy's, from tests/numpy/write_subscripts.py.

#include "check_record.hpp"
#include "fixtures.hpp"

#include <kiln/numerics.hpp>
#include <kiln/partition.hpp>
#include <kiln/sets.hpp>
#include <kiln/shapes.hpp>

using namespace kiln;
using namespace testing;

namespace {

template <class T = double>
gpu_array<T> recorded(const std::string& key) {
    return gpu_array<T>{records("subscripts").at(key).upload()};
}

void expect_record(const std::string& key, const array_like auto& actual, double ulps = 0) {
    const gpu_array<typename std::remove_cvref_t<decltype(actual)>::value_type> stored{actual};
    check_record("subscripts", key, node_of(stored), {ulps, ulps > 0 ? 4.0 : 0.0, false});
}

void check_subscripts(const std::string& name, const auto&... subscripts) {
    const gpu_array<double> a = recorded("a"), read = a(subscripts...);
    expect_record(name + "/read", read);
    expect_record(name + "/read", (a + 0)(subscripts...));
    gpu_array filled = a, assigned = a, updated = a;
    filled(subscripts...) = 7;
    assigned(subscripts...) = reshape(iota(read.size()), read.shape());
    updated(subscripts...) *= 3;
    expect_record(name + "/fill", filled);
    expect_record(name + "/assign", assigned);
    expect_record(name + "/update", updated);
}

} // namespace

TEST_CASE("integer arrays in subscripts follow NumPy") {
    const auto i = recorded<std::int64_t>("i"), j = recorded<std::int64_t>("j");
    check_subscripts("pairs", i, astype<std::int8_t>(j));
    check_subscripts("middle", slice{1, {}}, j, slice{{}, {}, -2});
    check_subscripts("apart", i, all, j);
}

TEST_CASE("the axes of index arrays stand where NumPy puts them", "[broad]") {
    const auto i = recorded<std::int64_t>("i"), j = recorded<std::int64_t>("j");
    check_subscripts("rows", i);
    check_subscripts("last", ellipsis, j);
    check_subscripts("integer_apart", 2, all, j);
    check_subscripts("integer_beside", all, 2, j);
    check_subscripts("new_axis_between", all, j, newaxis, j);
    check_subscripts("new_axis_first", newaxis, i, j);
    check_subscripts("empty_ellipsis", all, j, ellipsis, j);
}

TEST_CASE("masks in subscripts follow NumPy", "[broad]") {
    const auto a = recorded("a");
    const gpu_array planes = to_gpu<int>({1, 0, 1, 1}) > 0;
    check_subscripts("whole_mask", a > 0);
    check_subscripts("first_mask", planes);
    check_subscripts("last_mask", slice{{}, {}, 2}, a(0) > 0);
    check_subscripts("mask_and_indices", planes, all, recorded<std::int64_t>("j")(slice{0, 3}));
    check_subscripts("mask_and_integer", planes, all, 3);
    check_subscripts("nothing", a > 5);
}

TEST_CASE("a subscript that reads its own target sees it as it was") {
    auto a = to_gpu<int>({3, -1, 0, 2, -5});
    const auto order = to_gpu<int>({4, 3, 2, 1, 0});
    auto negative = a(a < 0);
    a(a < 0) = 1;
    CHECK_ELEMENTS(negative, -1, -5);
    CHECK_ELEMENTS(a, 3, 1, 0, 2, 1);
    a(order) = a;
    CHECK_ELEMENTS(a, 1, 2, 0, 1, 3);
    a(a > 1) += a(a < 2)(slice{0, 2});
    CHECK_ELEMENTS(a, 1, 3, 0, 1, 3);
    a(a) = iota<int>(5) + 10;
    CHECK_ELEMENTS(a, 12, 13, 0, 14, 3);
    a(slice{{}, {}, -2})(to_gpu<int>({0, 0, 2})) += 1;
    CHECK_ELEMENTS(a, 13, 13, 0, 14, 4);
}

TEST_CASE("a selection is a piece like any other") {
    auto a = to_gpu({1, 2, 3, 4});
    CHECK_ELEMENTS(concatenate({a(a > 2), a}), 3, 4, 1, 2, 3, 4);
    CHECK_ELEMENTS(kiln::stack({a(a > 2), a(to_gpu({1, 0}))}), 3, 4, 2, 1);
}

TEST_CASE("a masked assignment of a scalar does not wait") {
    auto a = to_gpu<float>({1, -2, 3, -4}, {2, 2});
    const auto first_row = to_gpu<int>({1, 0});
    // A recording refuses whatever waits.
    const auto steps = graph::record([&] {
        a(a < 0) = 0;
        a(first_row > 0) += 5;
    });
    steps.launch();
    CHECK_ELEMENTS(a, 6, 5, 3, 0);
}

TEST_CASE("bad subscripts are refused, and change nothing") {
    auto a = to_gpu<int>({1, 2, 3, 4, 5, 6}, {2, 3});
    const auto i = to_gpu<int>({0, 1}), outside = to_gpu<int>({0, 3});
    CHECK_REFUSED(index_error, "3", a(i, outside) = 0);
    CHECK_REFUSED(index_error, "-4", a(all, -outside - 1) += 1);
    CHECK_REFUSED(index_error, "3", gpu_array<int>{a(outside)});
    CHECK_THROWS_AS(a(i, i, i) = 0, index_error);
    CHECK_REFUSED(shape_error, "(2,)", a(all, i > 0) = 0);
    CHECK_REFUSED(shape_error, "(3,)", a(i, iota(3)) = 0);
    CHECK_REFUSED(shape_error, "(3,)", a(i, i) = iota<int>(3));
    CHECK_REFUSED(shape_error, "(3,)", a(a > 2) = iota<int>(3));
    CHECK_REFUSED(shape_error, "(3,)", a(a > 2) += iota<int>(3));
    CHECK_ELEMENTS(a, 1, 2, 3, 4, 5, 6);
}

TEST_CASE("the functions of shapes are NumPy's", "[broad]") {
    auto a = recorded("a");
    const auto i = recorded<std::int64_t>("i"), j = recorded<std::int64_t>("j");
    expect_record("tril", tril(a, 1));
    expect_record("triu", triu(a, -2));
    expect_record("tril_vector", tril(j));
    expect_record("view_bytes", view_as<std::uint8_t>(a));
    expect_record("view_complex", view_as<std::complex<double>>(a));
    expect_record("view_bits", view_as<std::int64_t>(a * 2));
    expect_record("matrix_transpose", matrix_transpose(a));
    expect_record("matrix_transpose", permute_dims(a, {0, 2, 1}));
    expect_record("unstack", unstack(a, 1).at(3));
    expect_record("broadcast", std::get<1>(broadcast_arrays(i, j)));
    for (const auto& [name, order] :
         {std::pair{"meshgrid/xy", indexing::xy}, {"meshgrid/ij", indexing::ij}}) {
        const auto [x, y, z] = meshgrid(order, a(0, 0), j, i);
        expect_record(fmt::format("{}0", name), x);
        expect_record(fmt::format("{}1", name), y);
        expect_record(fmt::format("{}2", name), z);
    }
    CHECK_THROWS_AS(view_as<float>(transpose(a)), shape_error);
    CHECK_THROWS_AS(matrix_transpose(j), error);
    view_as<std::uint64_t>(a) = 0x4000'0000'0000'0000U;
    CHECK(all_of(a == 2).item());
}

TEST_CASE("sets and partitions are NumPy's", "[broad]") {
    const auto tied = recorded("tied");
    const auto found = unique_all(tied);
    expect_record("unique/values", found.values);
    expect_record("unique/indices", found.indices);
    expect_record("unique/inverse_indices", found.inverse);
    expect_record("unique/counts", found.counts);
    expect_record("unique/inverse_indices", unique_inverse(tied).inverse);
    expect_record("isin", isin(tied, recorded<std::int64_t>("j")));
    CHECK_ELEMENTS(isin(to_gpu<int>({-1, 255, 511}), to_gpu<std::uint8_t>({255})), false, true, false);
    CHECK_FALSE(any_of(isin(tied, empty<double>({0}))).item());

    const gpu_array parted = partition(tied, 2);
    CHECK(all_of(max(parted(all, slice{0, 2}), {1}) <= parted(all, 2)).item());
    CHECK(all_of(min(parted(all, slice{2, {}}), {1}) == parted(all, 2)).item());
    CHECK(all_of(take_along_axis(tied, argpartition(tied, -4), 1)(all, 2) == parted(all, 2)).item());
    CHECK_REFUSED(index_error, "place 6", partition(tied, 6));
}

TEST_CASE("interpolation, differences and covariances are NumPy's", "[broad]") {
    const auto a = recorded("a");
    constexpr double infinity = std::numeric_limits<double>::infinity(), ulps = 8;
    const auto spoiled = to_gpu<double>({std::nan(""), infinity, -infinity, 1.5});
    expect_record("interp", interp(a, sort(a(1, 1)), a(2, 2)), ulps);
    expect_record("nan_to_num", nan_to_num(spoiled));
    expect_record("nan_to_num_given", nan_to_num(spoiled, 2, 3, 4));
    expect_record("gradient", gradient(recorded<std::int64_t>("j")), ulps);
    expect_record("gradient_spaced", gradient(a, 0.5, 1), ulps);
    expect_record("gradient_uneven", gradient(a, to_gpu<double>({0, 1, 1.5, 3, 3.5, 6}), 2), ulps);
    expect_record("cov", cov(a(0)), ulps);
    expect_record("cov_vector", cov(a(0, 0), ddof{0}), ulps);
    expect_record("cov_pair", cov(a(0), a(1, 0)), ulps);
    expect_record("cov_complex", cov(a(0) + a(1) * std::complex<double>{0, 1}), ulps);
    expect_record("corrcoef", corrcoef(a(0)), ulps);
    expect_record("corrcoef_pair", corrcoef(a(0, 0), a(1, 0)), ulps);
    CHECK_REFUSED(shape_error, "name the axis", gradient(a));
    CHECK_REFUSED(shape_error, "more than 2 axes", cov(a));
    CHECK_REFUSED(shape_error, "one length", interp(a, a(0, 0), spoiled));
}

TEST_CASE("an infinity stays in its own part of a number, and spreads along a line as in NumPy") {
    using number = std::complex<double>;
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const double nan = std::nan("");
    CHECK_ELEMENTS(
        interp(iota<double>(3) + 0.5, iota<double>(4), to_gpu<double>({infinity, 1, -infinity, -infinity})),
        infinity, -infinity, -infinity);
    CHECK_ELEMENTS(interp(iota<double>(2) + 0.5, iota<double>(3),
                          to_gpu<number>({{infinity, 1}, {3, 3}, {5, -infinity}})),
                   number{infinity, 2}, number{4, -infinity});

    const gpu_array mended =
        nan_to_num(to_gpu<number>({{1, infinity}, {-0.0, nan}, {nan, -0.0}}), 2, infinity);
    CHECK_ELEMENTS(mended, number{1, infinity}, number{0, 2}, number{2, 0});
    CHECK_ELEMENTS(signbit(real(mended)), false, true, false);
    CHECK_ELEMENTS(signbit(imag(mended)), false, false, true);
}

TEST_CASE("choice draws in proportion to the weights", "[broad]") {
    constexpr int draws = 40'000;
    const std::vector<double> weights{0, 1, 5, 0, 2, 0};
    random::generator source{7};
    const auto counts = bincount(source.choice(6, {draws}, to_gpu(weights)), 6).to_vector();
    for (std::size_t i = 0; i < weights.size(); ++i) {
        const double share = weights[i] / 8;
        CHECK(std::abs(static_cast<double>(counts[i]) - share * draws) <=
              5 * std::sqrt(draws * share * (1 - share)));
    }
    CHECK_ELEMENTS(source.choice(to_gpu<int>({4, 9}), {3}, to_gpu<float>({0, 2})), 9, 9, 9);
    CHECK_THROWS_AS(source.choice(2, {3}, to_gpu<float>({-1, 2})), value_error);
    CHECK_THROWS_AS(source.choice(2, {3}, to_gpu<float>({0, 0})), value_error);
    CHECK_THROWS_AS(source.choice(3, {3}, to_gpu<float>({1, 2})), shape_error);
}

TEST_CASE("half and bfloat16 have the limits of their formats") {
    using of_half = std::numeric_limits<half>;
    using of_bfloat16 = std::numeric_limits<bfloat16>;
    CHECK(+of_half::max() == 65504.F);
    CHECK(+of_half::lowest() == -65504.F);
    CHECK(+of_half::min() == 0x1p-14F);
    CHECK(+of_half::denorm_min() == 0x1p-24F);
    CHECK(+of_half::epsilon() == 0x1p-10F);
    CHECK(+of_bfloat16::max() == 0x1.fep127F);
    CHECK(+of_bfloat16::epsilon() == 0x1p-7F);
    CHECK(std::isinf(+of_bfloat16::infinity()));
    CHECK(std::isnan(+of_half::quiet_NaN()));
}
