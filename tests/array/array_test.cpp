#include "support/check.hpp"

#include <list>
#include <numeric>

using namespace kiln;
using namespace testing;

static_assert(!std::is_constructible_v<gpu_array<int>, int>);
static_assert(!std::is_constructible_v<gpu_array<int>, std::initializer_list<int>>);
static_assert(!std::is_constructible_v<bool, gpu_array<bool>>);
static_assert(std::is_nothrow_move_constructible_v<gpu_array<int>>);
static_assert(std::is_constructible_v<gpu_array<int>, gpu_view<int>> &&
              !std::is_convertible_v<gpu_view<int>, gpu_array<int>>);
static_assert(std::is_convertible_v<gpu_array<int>&, gpu_view<int>> &&
              !std::is_constructible_v<gpu_view<int>, const gpu_array<int>&>);
static_assert(std::is_convertible_v<gpu_view<int>, gpu_view<const int>> &&
              !std::is_constructible_v<gpu_view<int>, gpu_view<const int>>);
static_assert(std::is_convertible_v<gpu_view<const int>, expr<int>> &&
              !std::is_constructible_v<gpu_view<const int>, expr<int>>);
static_assert(!std::is_assignable_v<gpu_view<int>&, gpu_view<int>> && !std::is_swappable_v<gpu_view<int>>);

TEST_CASE("constructors give NumPy's values") {
    CHECK_ELEMENTS(zeros<float>({2, 1}), 0, 0);
    CHECK_ELEMENTS(ones<std::complex<float>>(1), {1, 0});
    CHECK_ELEMENTS(full({3}, 2.5F), 2.5, 2.5, 2.5);
    CHECK(full<half>({}, 3).item() == 3);
    CHECK(empty<int>({4, 0}).shape() == shape{4, 0});
    CHECK_ELEMENTS(arange<float>(3), 0, 1, 2);
    CHECK_ELEMENTS(arange(5, -2, -3), 5, 2, -1);
    CHECK_ELEMENTS(arange(0.5, 1.6, 0.5), 0.5, 1, 1.5);
    CHECK(arange(3, 1).shape() == shape{0});
    CHECK_ELEMENTS(arange(INT64_MIN, INT64_MAX, INT64_MAX), INT64_MIN, -1, INT64_MAX - 1);
    CHECK_ELEMENTS(linspace(0, 1, 5), 0, 0.25, 0.5, 0.75, 1);
    CHECK_ELEMENTS(linspace(0.F, 1.F, 2, false), 0, 0.5);
    CHECK_ELEMENTS(linspace<int>(-1, 1, 4), -1, -1, 0, 1);
    CHECK_ELEMENTS(linspace(3, 9, 1), 3);
    CHECK(linspace(0.1, 0.7, 8)(-1).item() == 0.7);
    CHECK_ELEMENTS(eye<int>(2), 1, 0, 0, 1);
    CHECK_ELEMENTS(eye<int>(2, 3, 1), 0, 1, 0, 0, 0, 1);
    static_assert(holds<std::int64_t, decltype(arange(4))> && holds<double, decltype(zeros(0))>);

    const auto model = counting({1, 2});
    CHECK_ELEMENTS(zeros_like(model), 0, 0);
    CHECK_ELEMENTS(ones_like<bool>(model + 1), true, true);
    CHECK_ELEMENTS(full_like(model, 7), 7, 7);
    CHECK(empty_like(transpose(model)).shape() == shape{2, 1});
}

TEST_CASE("sizes and indices may have any integer type") {
    const std::size_t rows = 2;
    const std::int8_t columns = 3;
    const auto a = counting({rows, columns});
    CHECK(a.shape() == std::vector{2, 3});
    CHECK(a.strides() == strides{3, 1});
    CHECK(a.shape()[-1] == 3);
    CHECK((a.size() == 6 && a.rank() == 2));
    CHECK_ELEMENTS(a(rows - 1, slice{1U, columns}), 4, 5);
    CHECK_ELEMENTS(sum(a, {rows - 2}), 3, 5, 7);
    CHECK_REFUSED(index_error, "out of range", a(SIZE_MAX));
    std::vector<long long> sums(2);
    copy(to_gpu({1LL, 2LL}) + to_gpu({1L, 2L}), sums);
    CHECK(sums == std::vector{2LL, 4LL});
}

TEST_CASE("a shape that cannot exist is refused with nothing allocated") {
    const std::uint64_t allocations = stats().driver_allocations;
    CHECK_REFUSED(shape_error, "too large", empty<std::int8_t>({(1LL << 62) + 1, 4}));
    CHECK_REFUSED(shape_error, "too large", zeros<float>({0, 1LL << 40, 1LL << 40}));
    CHECK_REFUSED(shape_error, "zeros: shape (2, -1) has a negative extent", zeros<float>({2, -1}));
    CHECK_REFUSED(shape_error, "more than 8 axes", zeros<float>({1, 1, 1, 1, 1, 1, 1, 1, 1}));
    CHECK_REFUSED(value_error, "the step must not be 0", arange(0, 5, 0));
    CHECK_REFUSED(value_error, "arange", arange(0.0, NAN));
    CHECK_REFUSED(value_error, "2^58", arange(INT64_MAX));
    CHECK(stats().driver_allocations == allocations);

    const auto huge = broadcast_to(zeros<float>({}), {1LL << 40});
    CHECK_REFUSED(shape_error, "too large", huge + huge(all, newaxis));
}

TEST_CASE("an array is a value") {
    auto a = to_gpu({1, 2});
    gpu_array<int> b = a;
    gpu_array<int> c;
    c = a;
    a = 9;
    CHECK_ELEMENTS(a, 9, 9);
    CHECK_ELEMENTS(b, 1, 2);
    CHECK_ELEMENTS(c, 1, 2);
    const gpu_array<double> converted = b;
    CHECK_ELEMENTS(converted, 1, 2);
}

TEST_CASE("assignment stays in place while the shape does") {
    auto a = to_gpu({1, 2});
    const gpu_view<int> window = a;
    a = a * 2;
    a.assign(a + to_gpu({1}, {1, 1}));
    CHECK_ELEMENTS(window, 3, 5);
    a = a(slice{0, 1}) * 10;
    CHECK_ELEMENTS(a, 30);
    CHECK_ELEMENTS(window, 3, 5);
}

TEST_CASE("views and expressions follow the storage through moves and swaps") {
    auto a = to_gpu({1});
    auto b = to_gpu({2});
    const auto doubled = a * 2;
    const auto view = a(all);
    swap(a, b);
    gpu_array<int> c = std::move(b);
    c = 5;
    CHECK(doubled.item() == 10);
    CHECK(view.item() == 5);
    CHECK(a.item() == 2);
    CHECK(b.shape() == shape{0}); // NOLINT(bugprone-use-after-move): the moved-from state is promised.
}

TEST_CASE("a default array is empty and usable") {
    gpu_array<float> a;
    CHECK(launches_in([&] {
              const gpu_array<float> copied = a;
              a = copied + 1;
              a += 2;
          }) == 0);
    CHECK(a.shape() == shape{0});
    CHECK(a.to_vector().empty());
    CHECK(sum(a).item() == 0);
}

TEST_CASE("an expression owns its operands, and reads them each time") {
    const auto from_local = [] {
        const auto local = to_gpu({1.F, 2.F});
        return local(slice{1, {}}) * 3;
    }();
    const auto scribble = full({2}, -1.F);
    CHECK_ELEMENTS(from_local, 6);

    auto a = to_gpu({1, 2});
    expr<int> e;
    CHECK(launches_in([&] { e = a + 1; }) == 0);
    a = 10;
    CHECK_ELEMENTS(e, 11, 11);
    e = a;
    e *= 3;
    CHECK_ELEMENTS(e, 30, 30);
    CHECK_ELEMENTS(a, 10, 10);
}

TEST_CASE("operators are NumPy's, and so are their compound forms") {
    const auto a = to_gpu({7, -7});
    const auto check = [&](const auto& plain, auto compound, const std::vector<int>& expected) {
        CHECK(plain.to_vector() == expected);
        auto target = a;
        compound(target);
        CHECK(target.to_vector() == expected);
    };
    check(a + 2, [](auto& x) { x += 2; }, {9, -5});
    check(a - 2, [](auto& x) { x -= 2; }, {5, -9});
    check(a * 2, [](auto& x) { x *= 2; }, {14, -14});
    check(a % 2, [](auto& x) { x %= 2; }, {1, 1});
    check(a & 3, [](auto& x) { x &= 3; }, {3, 1});
    check(a | 8, [](auto& x) { x |= 8; }, {15, -7});
    check(a ^ 1, [](auto& x) { x ^= 1; }, {6, -8});
    check(a << 1, [](auto& x) { x(all) <<= 1; }, {14, -14});
    check(a >> 1, [](auto& x) { x >>= 1; }, {3, -4});
    auto halves = eval(a / 2);
    CHECK_ELEMENTS(halves /= 2, 1.75, -1.75);
    CHECK_ELEMENTS(10 - -a + +a, 24, -4);
    CHECK_ELEMENTS(~a, -8, 6);
    CHECK_ELEMENTS(a > 0 && a >= 7 && a != 1, true, false);
    CHECK_ELEMENTS(a == 7 || !(a < 0) || a <= -8, true, false);
}

TEST_CASE("NumPy's own names are the same functions") {
    const auto x = to_gpu({0.5, -0.25});
    const auto n = to_gpu({5, -3});
    CHECK(all_of(arcsin(x) == asin(x) && arccos(x) == acos(x) && arctan(x) == atan(x) &&
                 arctan2(x, 2) == atan2(x, 2))
              .item());
    CHECK(all_of(arcsinh(x) == asinh(x) && arccosh(x + 2) == acosh(x + 2) && arctanh(x) == atanh(x)).item());
    CHECK_ELEMENTS(power(absolute(n), 2) + mod(n, 4) + invert(n) + left_shift(n, 1) + right_shift(n, 1), 32,
                   4);
    CHECK_ELEMENTS(conjugate(x * std::complex{0.0, 2.0}), {0, -1}, {0, 0.5});
}

TEST_CASE("scalars are weak") {
    const auto bytes = to_gpu<std::uint8_t>({200, 51});
    const auto floats = to_gpu({1.F});
    static_assert(holds<float, decltype(2.0 * floats + 1LL)>);
    static_assert(holds<float, decltype(bytes / 255.0F)> && holds<double, decltype(bytes * 0.5)>);
    static_assert(holds<std::uint8_t, decltype(bytes + 1)> && holds<std::int64_t, decltype((bytes > 0) + 1)>);
    static_assert(holds<half, decltype(astype<half>(floats) * 2.0)> &&
                  holds<float, decltype(astype<half>(floats) * astype<bfloat16>(floats))>);
    static_assert(holds<std::complex<float>, decltype(floats * std::complex<double>{})>);
    static_assert(holds<std::int64_t, decltype(where(floats, 1, 0))> &&
                  holds<float, decltype(where(floats, 1, 0.F))>);
    static_assert(holds<half, decltype(atan2(bytes, astype<std::int8_t>(bytes)))>);
    CHECK_ELEMENTS(bytes + 100, 44, 151);
    CHECK_ELEMENTS(bytes / 400, 0.5, 0.1275);
    CHECK_ELEMENTS(bytes / 255.0F, 200 / 255.0F, 0.2F);
    CHECK_REFUSED(value_error, "add: the scalar 300 does not fit uint8", bytes + 300);
    CHECK_REFUSED(value_error, "the scalar -1 does not fit uint8", full_like(bytes, -1));
}

TEST_CASE("integers compare exactly across types") {
    const auto bytes = to_gpu<std::uint8_t>({0, 255});
    CHECK_ELEMENTS(bytes < 300 && -1 < bytes, true, true);
    const auto large = to_gpu<std::uint64_t>({UINT64_MAX, (1ULL << 62U) + 1});
    const auto with_sign = to_gpu<std::int64_t>({-1, 1LL << 62});
    CHECK_ELEMENTS(large > with_sign && with_sign < large && large != -1, true, true);
}

TEST_CASE("integer arithmetic is exact and never traps") {
    CHECK(pow(to_gpu<std::int64_t>({123456789}), 2).item() == 15241578750190521);
    CHECK_ELEMENTS(floor_divide(to_gpu({1, INT32_MIN}), to_gpu({0, -1})), 0, INT32_MIN);
    CHECK((to_gpu({1}) % -2).item() == -1);
    const auto quotient = to_gpu({1}) / to_gpu({2});
    static_assert(holds<double, decltype(quotient)>);
    CHECK(quotient.item() == 0.5);
}

TEST_CASE("fusing never changes a value") {
    const auto x = to_gpu({1e18F, 1 + 0x1p-12F});
    const auto product = eval(x * x);
    CHECK_ELEMENTS(x * x - product, 0, 0);
    CHECK(fma(x, x, -product)(1).item() == 0x1p-24F);
    const auto small = to_gpu<half>({2048});
    CHECK((small + 1 + 1).item() == 2048);
}

TEST_CASE("allclose takes NumPy's tolerances") {
    const auto a = to_gpu({1.0, double{NAN}});
    CHECK(!allclose(a, a));
    CHECK(allclose(a, a + 1e-6, 1e-5, 1e-8, true));
    CHECK(!allclose(a(0), 1.1));
    CHECK(allclose(a(0), 1.1, 0, 0.2));
}

TEST_CASE("a refused statement leaves its operands unchanged") {
    auto a = counting({2, 3});
    const auto b = counting({4});
    CHECK_REFUSED(shape_error, "add: shapes (2, 3) and (4,) do not broadcast", a += b);
    CHECK_REFUSED(shape_error, "assign: shape (2, 3) does not broadcast to (3,)", a(0) = a);
    CHECK_REFUSED(shape_error, "does not broadcast", tie(a, a(0)).assign(1, b));
    CHECK_REFUSED(value_error, "does not fit int32", a = 1LL << 40);
    CHECK_REFUSED(shape_error, "item: shape (2, 3) has 6 elements", a.item());
    CHECK_ELEMENTS(a, 0, 1, 2, 3, 4, 5);
}

TEST_CASE("uploads and downloads take any range, order and strides") {
    const std::array<int, 6> values{0, 1, 2, 3, 4, 5};
    CHECK_ELEMENTS(to_gpu(std::list{1, 2}), 1, 2);
    CHECK_ELEMENTS(to_gpu(std::vector{true, false}), true, false);
    CHECK_ELEMENTS(to_gpu(pinned_vector<int>{1, 2}), 1, 2);
    CHECK_ELEMENTS(to_gpu(values, {2, 3}, column_major), 0, 2, 4, 1, 3, 5);
    CHECK_ELEMENTS(to_gpu(&values[5], {2, 2}, {-3, -2}), 5, 3, 2, 0);
    CHECK_ELEMENTS(to_gpu(values.data(), {2, 2}, {0, 1}), 0, 1, 0, 1);
    CHECK(counting({2, 3}).to_vector(column_major) == std::vector{0, 3, 1, 4, 2, 5});

    std::vector<int> target(6, -1);
    to_host(counting({2, 2}), &target[3], {-3, 2});
    CHECK(target == std::vector{2, -1, 3, 0, -1, 1});

    std::vector<std::int16_t> many(1'400'000);
    std::iota(many.begin(), many.end(), std::int16_t{0});
    std::vector<std::int16_t> returned(many.size());
    to_host(to_gpu(&many.back(), {700, 2000}, {-1, -700}), &returned.back(), {-1, -700});
    CHECK((returned == many));

    CHECK_REFUSED(shape_error, "shape (4,) needs 4 elements, and the range has 6", to_gpu(values, {4}));
    CHECK_REFUSED(shape_error, "one stride for each axis", to_gpu(values.data(), {2, 3}, {1}));
    CHECK_REFUSED(shape_error, "beyond any memory", to_gpu(values.data(), {2}, {INT64_MAX}));
    CHECK_REFUSED(value_error, "null", to_gpu(static_cast<int*>(nullptr), {2}, {1}));
}

TEST_CASE("copy takes arrays, views and expressions on either side") {
    auto a = zeros<int>({2, 2});
    copy(std::vector{1, 2, 3, 4}, transpose(a));
    CHECK_ELEMENTS(a, 1, 3, 2, 4);
    pinned_vector<int> pinned(2);
    copy_async(a(all, 1) * 2, pinned).synchronize();
    CHECK(pinned == pinned_vector<int>{6, 8});
    copy_async(pinned, a(all, 0));
    copy(flip(ravel(a)), a);
    CHECK_ELEMENTS(a, 4, 8, 3, 6);
    device_ptr<int> memory{2};
    copy(a(0), memory);
    copy(memory, a(1));
    CHECK_ELEMENTS(a, 4, 8, 4, 8);
    CHECK_REFUSED(shape_error, "the counts must be equal", copy(a, a(0)));
    CHECK_REFUSED(value_error, "not in a pinned_vector", copy_async(std::vector{1, 2}, a(all, 0)));
}
