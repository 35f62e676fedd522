#include "fixtures.hpp"

using namespace kiln;
using namespace testing;

namespace {

/// Each element is a map x -> high * x + low on 16-bit numbers. Composing them is associative and does not
/// commute.
std::uint32_t compose_on_host(std::uint32_t f, std::uint32_t g) {
    return (f >> 16U) * (g >> 16U) << 16U | (((g >> 16U) * f + g) & 0xffffU);
}

void check_scan(const shape& extents, int axis) {
    static const auto compose = elementwise<std::uint32_t(std::uint32_t, std::uint32_t)>(
        "compose",
        "(unsigned f, unsigned g) { return (f >> 16) * (g >> 16) << 16 | ((g >> 16) * f + g & 0xffff); }",
        compose_on_host);
    auto values = scrambled<std::uint32_t>(size_of(extents), 0, 1 << 30);
    // An even slope would soon wipe out all that came before.
    for (std::uint32_t& each : values) each |= 1U << 16U;
    const auto result = scan(to_gpu(values, extents), compose, axis);
    for_each_line(extents, axis, [&](const std::vector<std::size_t>& at) {
        for (std::size_t i = 1; i < at.size(); ++i)
            values[at[i]] = compose_on_host(values[at[i - 1]], values[at[i]]);
    });
    CAPTURE(to_string(extents), axis);
    CHECK_SAME(result, values);
}

} // namespace

TEST_CASE("a scan keeps its order across lanes, warps and tiles") {
    for (const bool is_small : {false, true}) {
        const small_tiles fitted{is_small};
        for (const int size : {1, 2, 127, 129, 1023, 1024, 1025, 8191, 8192, 8193, 70'001})
            check_scan({size}, 0);
    }
}

TEST_CASE("rows of any length start afresh wherever they meet a tile") {
    const small_tiles fitted;
    for (const int length : {1, 2, 3, 4, 31, 128, 129, 512, 1023, 1024, 1025, 2048, 3001})
        check_scan({7000 / length + 2, length}, 1);
    // These span several groups of tiles, and end in the tile that would close one.
    for (const int length : {32'000, 32'768, 67'001}) check_scan({3, length}, 1);
}

TEST_CASE("columns are scanned by one thread each, or in bands") {
    for (const shape& extents :
         {shape{1, 5, 3}, shape{2, 9, 8}, shape{1, 5000, 2}, shape{1, 2100, 8}, shape{3, 700, 13}})
        check_scan(extents, 1);
    const small_tiles fitted;
    check_scan({300, 40}, 0);
    check_scan({20, 2052}, 0);
    check_scan({2300, 40}, 0);
}

TEST_CASE("cumsum fuses its input, whatever its layout") {
    const auto a = counting<std::int8_t>({3, 4});
    gpu_array<std::int64_t> totals;
    CHECK(launches_in([&] { totals = cumsum(transpose(a)(slice{1, {}}) * 2 + a(0, slice{0, 3})); }) == 1);
    CHECK_ELEMENTS(totals, 2, 13, 33, 37, 50, 72, 78, 93, 117);
    CHECK_ELEMENTS(cumsum(a - max(a, {0}), 0)(all, 1), -8, -12, -12);
}

TEST_CASE("an exclusive scan leaves each element out", "[broad]") {
    const auto a = to_gpu(std::vector{1, 2, 3, 4, 5, 6}, {2, 3});
    CHECK_ELEMENTS(cumsum(a, exclusive), 0, 1, 3, 6, 10, 15);
    CHECK_ELEMENTS(cumsum(a, 1, exclusive(100)), 100, 101, 103, 100, 104, 109);
    CHECK_ELEMENTS(cumprod(a, 0, exclusive), 1, 1, 1, 1, 2, 3);
    const auto higher = elementwise<int(int, int)>("higher", "(int a, int b) { return a > b ? a : b; }",
                                                   [](int x, int y) { return std::max(x, y); });
    CHECK_ELEMENTS(scan(a, higher, exclusive(3)), 3, 3, 3, 3, 4, 5);
}

TEST_CASE("a long floating cumsum does not lose its small terms", "[broad]") {
    // A running float total of these would be 4% too high.
    constexpr std::int64_t size = 1 << 22;
    CHECK(std::abs(cumsum(broadcast_to(full({}, 0.1F), {size}))(-1).item() / (0.1 * size) - 1) < 1e-3);
    CHECK(cumsum(ones<half>({4000}))(-1).item() == 4000);
}

TEST_CASE("scans take empty and 0-d inputs, and refuse a missing axis", "[broad]") {
    CHECK(cumsum(zeros<float>({2, 0, 3}), 1).shape() == shape{2, 0, 3});
    CHECK(cumsum(zeros<float>({2, 0, 3}), exclusive).shape() == shape{0});
    CHECK(cumprod(zeros<int>({0, 3}), 0, exclusive).shape() == shape{0, 3});
    CHECK_ELEMENTS(cumsum(full({}, 7)), 7);
    CHECK_REFUSED(index_error, "cumsum: axis 2", cumsum(zeros<int>({2, 2}), 2));
}

TEMPLATE_TEST_CASE("a cumsum never falls at a positive term, never moves at 0, and repeats its bits", "",
                   float, double) {
    const small_tiles fitted;
    const std::array<std::pair<shape, int>, 5> cases{
        {{{70'001}, 0}, {{3, 34'001}, 1}, {{300, 37}, 1}, {{2300, 40}, 0}, {{9000, 2}, 0}}};
    for (const auto& [extents, axis] : cases) {
        // Most terms are 0, and the rest span many powers of two.
        auto terms = scrambled<TestType>(size_of(extents), -90, 40);
        for (TestType& each : terms)
            each = each < 0 ? 0 : static_cast<TestType>(0.1 * std::pow(1.7, each - 20));
        const auto x = to_gpu(terms, extents);
        const std::vector<TestType> totals = cumsum(x, axis).to_vector();
        int wrong = 0;
        for_each_line(extents, axis, [&](const std::vector<std::size_t>& at) {
            long double exact = terms[at[0]];
            for (std::size_t i = 1; i < at.size(); ++i) {
                const TestType now = totals[at[i]], before = totals[at[i - 1]];
                exact += terms[at[i]];
                wrong += (terms[at[i]] == 0 ? now != before : now < before) ||
                         std::abs(now - exact) > 1e-5 * exact;
            }
        });
        CAPTURE(to_string(extents), axis);
        CHECK(wrong == 0);
        CHECK_SAME(cumsum(x, axis), totals);
    }
}

TEST_CASE("a cumprod survives partial products that would overflow") {
    std::vector<float> factors(9000, 100);
    factors[0] = 0;
    CHECK(!any_of(cumprod(to_gpu(factors))).item());
    CHECK(!any_of(cumprod(broadcast_to(to_gpu(factors, {9000, 1}), {9000, 3}), 0)).item());
    CHECK_ELEMENTS(cumprod(to_gpu({0x1p-100F, 1.F, 1.F, 1.F, 0x1p100F, 0x1p100F, -3.F})), 0x1p-100F,
                   0x1p-100F, 0x1p-100F, 0x1p-100F, 1, 0x1p100F, -0x3p100F);
    using number = std::complex<double>;
    std::vector<number> turns(3000, {0, 1e200});
    turns[0] = 0;
    CHECK(!any_of(cumprod(to_gpu(turns))).item());
    CHECK_ELEMENTS(cumprod(to_gpu({number{0, 2}, number{0, 3}, number{1, 1}})), number{0, 2}, number{-6},
                   number{-6, -6});
}

TEST_CASE("a cumprod comes back from beyond the range of float, along any axis") {
    const small_tiles fitted;
    const std::array<std::pair<shape, int>, 5> cases{
        {{{40'001}, 0}, {{3, 3001}, 1}, {{2300, 40}, 0}, {{9000, 2}, 0}, {{12, 8}, 0}}};
    for (const auto& [extents, axis] : cases) {
        // Powers of two keep every product exact. The exponents swing between 0 and 300.
        std::vector<float> factors(static_cast<std::size_t>(size_of(extents))), expected(factors.size());
        for_each_line(extents, axis, [&](const std::vector<std::size_t>& at) {
            double product = 1;
            for (std::size_t i = 0; i < at.size(); ++i) {
                factors[at[i]] = (i % 10 < 5 ? 0x1p60F : 0x1p-60F) * (at[i] % 7 == 0 ? -1.F : 1.F);
                product *= factors[at[i]];
                expected[at[i]] = static_cast<float>(product);
            }
        });
        CAPTURE(to_string(extents), axis);
        CHECK_SAME(cumprod(to_gpu(factors, extents), axis), expected);
    }
}
