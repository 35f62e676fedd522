#include "fixtures.hpp"

#include <kiln/loops.hpp>

using namespace kiln;
using namespace testing;

namespace {

/// Maps x -> slope * x + shift, with a count beside them. Composing them does not commute.
constexpr auto then = [](auto earlier, auto later) {
    const auto [a, b, m] = earlier;
    const auto [c, d, n] = later;
    return std::tuple{a * c, b * c + d, m + n};
};

struct maps {
    shape extents;
    std::vector<std::uint32_t> slopes = scrambled<std::uint32_t>(size_of(extents), 0, 1 << 30);
    std::vector<std::uint64_t> shifts = scrambled<std::uint64_t>(size_of(extents), 0, 1 << 20);

    explicit maps(const shape& given) : extents(given) {
        // An even slope would soon wipe out all that came before.
        for (std::uint32_t& each : slopes) each |= 1U;
    }

    auto on_device() const { return std::tuple{to_gpu(slopes, extents), to_gpu(shifts, extents), 1}; }
};

/// Sums of 32 bits stay associative although the shifts have 64.
constexpr auto then_wrapping = [](auto earlier, auto later) {
    const auto [slope, shift, count] = then(earlier, later);
    return std::tuple{slope, shift & 0xffffffffU, count};
};

void check_tuple_scan(const shape& extents, int axis) {
    maps given{extents};
    const auto [slope, shift, count] = scan(given.on_device(), then_wrapping, axis);
    const auto [slopes, shifts, counts] = eval(slope, shift, count);
    std::vector<int> places(given.slopes.size(), 1);
    for_each_line(extents, axis, [&](const std::vector<std::size_t>& at) {
        for (std::size_t i = 1; i < at.size(); ++i) {
            given.shifts[at[i]] =
                (given.shifts[at[i - 1]] * given.slopes[at[i]] + given.shifts[at[i]]) & 0xffffffffU;
            given.slopes[at[i]] *= given.slopes[at[i - 1]];
            places[at[i]] += places[at[i - 1]];
        }
    });
    CAPTURE(to_string(extents), axis);
    CHECK_SAME(slopes, given.slopes);
    CHECK_SAME(shifts, given.shifts);
    CHECK_SAME(counts, places);
}

void check_reduction(const shape& extents, int axis) {
    const maps given{extents};
    const auto [slope, shift, count] = reduce(given.on_device(), then_wrapping, std::tuple{1, 77, 100}, axis);
    const auto [shifts, counts] = eval(shift, count);
    std::vector<std::uint64_t> expected;
    for_each_line(extents, axis, [&](const std::vector<std::size_t>& at) {
        std::uint32_t x = 77;
        for (const std::size_t i : at) x = x * given.slopes[i] + static_cast<std::uint32_t>(given.shifts[i]);
        expected.push_back(x);
    });
    CAPTURE(to_string(extents), axis);
    CHECK_SAME(shifts, expected);
    CHECK_SAME(counts, std::vector(expected.size(), 100 + static_cast<int>(extents[axis])));
}

constexpr auto plus = [](auto a, auto b) { return a + b; };

} // namespace

TEST_CASE("a scan of tuples keeps its order along any axis") {
    for (const int size : {1, 2, 3, 1023, 1025, 2048, 70'001}) check_tuple_scan({size}, 0);
    for (const int length : {1, 3, 128, 3001}) check_tuple_scan({7000 / length + 2, length}, 1);
    for (const shape& extents : {shape{1, 5, 3}, shape{2, 9, 8}, shape{1, 5000, 2}, shape{3, 700, 13}})
        check_tuple_scan(extents, 1);
}

TEST_CASE("a reduction of tuples keeps its order along any axis, and counts its start once") {
    for (const int size : {1, 2, 3, 7, 100, 1024, 1025, 4099, 300'001}) check_reduction({size}, 0);
    for (const int length : {1, 3, 16, 50, 512, 3001}) check_reduction({7000 / length + 2, length}, 1);
    for (const shape& extents : {shape{1, 5, 3}, shape{2, 9, 300}, shape{1, 9000, 2}, shape{3, 700, 13}})
        check_reduction(extents, 1);
    const small_tiles fitted;
    check_reduction({3, 40'000}, 1);
    check_reduction({3000, 40}, 0);
}

TEST_CASE("several axes are reduced, or scanned flat, in row-major order") {
    const auto digits = transpose(counting<std::int64_t>({3, 2, 2})) % 10;
    const auto append = [](auto l, auto r) {
        return std::pair{std::get<0>(l) * std::get<1>(r) + std::get<0>(r), std::get<1>(l) * std::get<1>(r)};
    };
    const auto numbers = std::tuple{digits, std::int64_t{10}};
    const std::tuple none{0, 1};
    CHECK(std::get<0>(reduce(numbers, append, none)).item() == 48'260'159'371);
    CHECK_ELEMENTS(std::get<0>(reduce(numbers, append, none, {0, 2})), 48'159, 260'371);
    CHECK(std::get<1>(reduce(numbers, append, none, {1}, keepdims)).shape() == shape{2, 1, 3});
    CHECK_ELEMENTS(std::get<0>(scan(numbers, append))(slice{0, 5}), 0, 4, 48, 482, 4826);
    CHECK_ELEMENTS(std::get<0>(scan(numbers, append, -1, exclusive(std::tuple{7, 1})))(0), 7, 70, 704, 7, 72,
                   726);
}

TEST_CASE("a minimum comes with its first index and its count, in one launch") {
    const auto values = scrambled<float>(50'000, 3, 2000);
    const auto x = to_gpu(values);
    const auto [least, index, count] = reduce(
        std::forward_as_tuple(x, iota(x.size()), 1),
        [](auto l, auto r) {
            const auto [a, i, m] = l;
            const auto [b, j, n] = r;
            return std::tuple{minimum(a, b), where(b < a, j, i), where(a == b, m + n, where(b < a, n, m))};
        },
        std::tuple{INFINITY, -1, 0});
    auto a = empty<float>({});
    auto i = empty<std::int64_t>({});
    auto n = empty<int>({});
    CHECK(launches_in([&, all = std::tuple{least, index, count}] {
              std::apply([&](auto... found) { kiln::tie(a, i, n).assign(found...); }, all);
          }) == 1);
    const auto first = std::min_element(values.begin(), values.end());
    CHECK(a.item() == *first);
    CHECK(i.item() == first - values.begin());
    CHECK(n.item() == std::count(values.begin(), values.end(), *first));
}

TEST_CASE("one array needs no tuple, and the results are expressions") {
    const auto x = to_gpu(std::vector{3.F, 5.F, -4.F, 12.F}, {2, 2});
    const auto lengths = reduce(x, [](auto a, auto b) { return hypot(a, b); }, 0.F, {0});
    CHECK(allclose(lengths, to_gpu(std::vector{5.F, 13.F})));
    CHECK_ELEMENTS(x - reduce(x - min(x), plus, 0, 1, keepdims), -13, -11, -20, -4);
    CHECK_ELEMENTS(sum(scan(scan(x, plus, 0), plus, 1), 0), 2, 24);
    CHECK_ELEMENTS(scan(x, plus, exclusive(1)), 1, 4, 9, 5);
    CHECK_ELEMENTS(reduce(x, plus, 1, {}), 4, 6, -3, 13);
}

TEST_CASE("a scan stores only the results that are used, straight into their targets") {
    const auto b = ones<float>({5000});
    auto y = zeros<float>({5001});
    const auto [gain, level] = scan(std::forward_as_tuple(0.5F, b), [](auto l, auto r) {
        return std::tuple{std::get<0>(l) * std::get<0>(r), std::get<1>(l) * std::get<0>(r) + std::get<1>(r)};
    });
    CHECK(contains(explain(level), "storing 1 of"));
    CHECK(launches_in([&, found = level] { y(slice{0, 5000}) = found; }) == 1);
    CHECK_ELEMENTS(y(slice{0, 3}), 1, 1.5, 1.75);
    y(slice{1, {}}) = level;
    CHECK_ELEMENTS(y(slice{0, 3}), 1, 1, 1.5);

    auto x = ones<int>({20'000});
    x = scan(flip(x), plus);
    CHECK_SAME(x, (iota<int>(20'000) + 1).to_vector());
}

TEST_CASE("the lambda may use scalars, tables and an array with an element for each line") {
    const auto x = counting({3, 400}) % 5;
    const auto sum_modulo = [&](const auto& modulus) {
        return reduce(
            x, [&](auto a, auto b) { return (a + b) % modulus; }, 0, 1);
    };
    CHECK_ELEMENTS(sum_modulo(7), 2, 2, 2);
    const std::uint64_t before = stats().compiles + stats().disk_hits;
    CHECK_ELEMENTS(sum_modulo(11), 8, 8, 8);
    CHECK(stats().compiles + stats().disk_hits == before);
    CHECK_ELEMENTS(sum_modulo(to_gpu(std::vector{7, 11, 13}, {3, 1})), 2, 8, 7);
    CHECK_REFUSED(shape_error, "does not broadcast to (3, 1)", sum_modulo(iota<int>(400)));

    const gpu_array products = iota<int>({5, 1}) * iota<int>(5) % 5;
    const auto times = [&](auto a, auto b) { return take(products, a * 5 + b, kiln::clamp); };
    CHECK_ELEMENTS(scan(x(slice{0, 1}, slice{1, 6}), times, 1), 1, 2, 1, 4, 0);
}

TEST_CASE("a state of 4×4 matrices is within the limits") {
    constexpr std::size_t cells = 16;
    const auto by_cells = []<std::size_t... I>(std::index_sequence<I...>, auto cell) {
        return std::array{cell(I)...};
    };
    const auto make = [&](auto cell) { return by_cells(std::make_index_sequence<cells>{}, cell); };
    const auto product = [&](const auto& a, const auto& b) {
        return make([&](std::size_t i) {
            auto total = a[i / 4 * 4] * b[i % 4];
            for (std::size_t k = 1; k < 4; ++k) total = total + a[i / 4 * 4 + k] * b[k * 4 + i % 4];
            return total;
        });
    };
    const auto as_array = [](auto state) {
        return std::apply([](auto... parts) { return std::array{parts...}; }, state);
    };
    const auto combine = [&](auto l, auto r) { return product(as_array(l), as_array(r)); };

    constexpr std::int64_t length = 700;
    auto values = scrambled<std::uint64_t>(length * 16, 0, 1000);
    // Odd on the diagonal and even beside it, so that no product vanishes.
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = 2 * values[i] + (i % 16 % 5 == 0 ? 1 : 0);
    const auto identity = make([](std::size_t i) { return std::uint64_t{i % 5 == 0 ? 1U : 0U}; });
    auto expected = identity;
    for (std::size_t i = 0; i < values.size(); i += cells) expected = product(expected, &values[i]);

    const auto x = to_gpu(values, {length, 16});
    const auto state = make([&](std::size_t i) { return x(all, i); });
    CHECK(std::get<6>(reduce(state, combine, identity)).item() == expected[6]);
    CHECK(std::get<9>(scan(state, combine))(-1).item() == expected[9]);
    const auto wide = make([&](std::size_t i) { return astype<std::complex<double>>(x(all, i)); });
    CHECK_REFUSED(unsupported, "128 bytes", scan(wide, combine));
}

TEST_CASE("reductions and scans by lambdas work in batches and graphs") {
    auto x = ones<int>({9000});
    const auto advance = [&] {
        const gpu_array doubled = x * 2;
        x = (scan(doubled, plus) + reduce(doubled, plus, 0)) % 1000;
    };
    std::vector<int> expected(9000, 1);
    const auto recorded = graph::record(advance);
    for (int turn = 0; turn < 4; ++turn) {
        const batch_scope batch;
        turn % 2 == 0 ? advance() : recorded.launch();
        std::partial_sum(expected.begin(), expected.end(), expected.begin());
        for (const int total = expected.back(); int& each : expected) each = 2 * (each + total) % 1000;
    }
    CHECK_SAME(x, expected);
}

TEST_CASE("a long floating reduction by a lambda does not lose its small terms", "[broad]") {
    constexpr std::int64_t size = 1 << 22;
    const auto tenths = broadcast_to(full({}, 0.1F), {size});
    CHECK(std::abs(reduce(tenths, plus, 0).item() / (0.1 * size) - 1) < 1e-5);
    CHECK(std::abs(scan(tenths, plus)(-1).item() / (0.1 * size) - 1) < 1e-3);
}

TEST_CASE("empty lines give the start, and misuse is refused", "[broad]") {
    CHECK_ELEMENTS(reduce(zeros<int>({2, 0}), plus, 5, 1), 5, 5);
    CHECK(eval(reduce(zeros<int>({0, 3}), plus, 5, 1)).shape() == shape{0});
    CHECK(eval(scan(zeros<int>({2, 0, 3}), plus, 1)).shape() == shape{2, 0, 3});
    CHECK(eval(scan(zeros<int>({2, 0}), plus, exclusive(0))).shape() == shape{0});
    CHECK_ELEMENTS(scan(full({}, 7), plus), 7);

    const auto x = counting({2, 2});
    CHECK_REFUSED(index_error, "scan: axis 2", scan(x, plus, 2));
    CHECK_REFUSED(index_error, "reduce: axis -3", reduce(x, plus, 0, -3));
    CHECK_REFUSED(shape_error, "scan", scan(std::tuple{iota(2), iota(3)}, [](auto l, auto) { return l; }));
    CHECK_REFUSED(unsupported, "a lambda of scan waits",
                  scan(x, [](auto a, auto b) { return a + b.item(); }));
    CHECK_REFUSED(unsupported, "reduces over its state",
                  for_loop(2, x, [](auto, auto v) { return scan(v, plus, 0); }));
}
