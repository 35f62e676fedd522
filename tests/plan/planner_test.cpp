#include "support/check.hpp"

#include <kiln/exec/dry_run.hpp>

#include <set>

using namespace kiln;
using namespace testing;

namespace {

std::set<std::string> kernels_of(const array_like auto&... values) {
    std::set<std::string> sources;
    for (const auto& launch : detail::dry_run::of(std::array{node_of(values)...}, {}))
        sources.insert(launch.source.text);
    return sources;
}

} // namespace

TEST_CASE("a statement is one kernel") {
    auto a = counting<float>({4, 6});
    auto b = counting<float>({6});
    CHECK(launches_in([&] { a = where(a > 0, sqrt(a), 2 * b); }) == 1);
    CHECK_UNBATCHED(launches_in([&] { eval(transpose(a * b)(slice{1, 3}) + 1); }) == 1);
    CHECK_UNBATCHED(launches_in([&] { eval(reshape(a * a + 1, {3, 8})); }) == 1);
    CHECK(launches_in([&] { b = sum(square(a - a(0, 0)), 0); }) == 1);
    CHECK(launches_in([&] { a(0) = a(1) + a(2); }) == 1);
}

TEST_CASE("a reduction is computed once for a statement") {
    const auto a = counting<double>({100'001});
    const auto centred = a - mean(a);
    CHECK(launches_in([&] { CHECK(eval(centred * centred + flip(centred))(0).item() == 25e8 + 5e4); }) == 2);
}

TEST_CASE("several results share a pass") {
    const auto a = to_gpu({3, 1, 2});
    CHECK(launches_in([&] {
              const auto [lowest, highest, where_highest] = eval(min(a), max(a), argmax(a));
              CHECK((lowest.item() == 1 && highest.item() == 3 && where_highest.item() == 0));
          }) == 1);
    CHECK(launches_in([&] {
              const auto [doubled, is_odd] = eval(2 * a, a % 2 == 1);
              CHECK_ELEMENTS(doubled, 6, 2, 4);
              CHECK_ELEMENTS(is_odd, true, true, false);
          }) == 1);

    const auto total = sum(a);
    const auto [once, again, shares, part] = eval(total, total, a * total, a(slice{0, 1}));
    CHECK((once.item() == 6 && again.item() == 6 && part.item() == 3));
    CHECK_ELEMENTS(shares, 18, 6, 12);
}

TEST_CASE("a stack of formulas is one statement") {
    const auto p = to_gpu({1, 2, 3, 1, 0, 0}, {2, 3}), q = to_gpu({4, 5, 6, 0, 1, 0}, {2, 3});
    const auto part = [&](int i, int j) { return p(all, i) * q(all, j) - p(all, j) * q(all, i); };
    CHECK(launches_in([&] {
              CHECK_ELEMENTS(stack({part(1, 2), part(2, 0), part(0, 1)}, 1), -3, 6, -3, 0, 0, 1);
          }) == 1);
    CHECK(launches_in([&] { CHECK_ELEMENTS(stack({min(p), max(p), max(q)}), 0, 3, 6); }) == 1);
    CHECK_ELEMENTS(concatenate({p(0) + 1, p(0, slice{0, 0}) + 1, max(q, {1}), q(1) * 2}), 2, 3, 4, 6, 1, 0, 2,
                   0);
}

TEST_CASE("an assignment reads its whole right side first") {
    auto small = counting({2, 2});
    small += transpose(small);
    CHECK_ELEMENTS(small, 0, 3, 3, 6);

    auto large = counting<unsigned>({100, 100});
    large += transpose(large);
    std::vector<unsigned> expected(10'000);
    for (unsigned i = 0; i < 10'000; ++i) expected[i] = 101 * (i / 100 + i % 100);
    CHECK((large.to_vector() == expected));

    auto x = to_gpu({1, 2, 4});
    x -= x(0);
    CHECK_ELEMENTS(x, 0, 1, 3);
    x(slice{1, {}}) = x(slice{{}, -1});
    CHECK_ELEMENTS(x, 0, 0, 1);

    auto table = counting({2, 2});
    table(1) = max(table + 1, {1});
    CHECK_ELEMENTS(table, 0, 1, 2, 4);
}

TEST_CASE("every right side of a tie reads the old values") {
    auto x = to_gpu({1, 2});
    auto v = to_gpu({10, 20});
    CHECK(launches_in([&] { tie(x, v).assign(x + v, v - x); }) == 1);
    tie(x, v).assign(v, x);
    CHECK_ELEMENTS(x, 9, 18);
    CHECK_ELEMENTS(v, 11, 22);
    tie(x, v).assign(flip(v), max(x));
    CHECK_ELEMENTS(x, 22, 11);
    CHECK_ELEMENTS(v, 18, 18);

    auto total = full({}, 1);
    tie(total, x).assign(max(x), x + total);
    CHECK(total.item() == 22);
    CHECK_ELEMENTS(x, 23, 12);

    tie(x, v).assign(2 * sum(ones<int>({2, 4}), 1), x);
    CHECK_ELEMENTS(x, 8, 8);
    CHECK_ELEMENTS(v, 23, 12);

    auto pairs = counting({2, 2});
    tie(pairs(all, 0), pairs(all, 1)).assign(pairs(all, 1), pairs(all, 0));
    CHECK_ELEMENTS(pairs, 1, 0, 3, 2);
    tie(x, x(0)).assign(1, 2);
    CHECK_ELEMENTS(x, 2, 1);
}

TEST_CASE("a column too long to hold does not keep short rows from being fused") {
    const auto x = empty<float>({100'000, 16});
    CHECK(explain((x - mean(x, 1, keepdims)) / sqrt(mean(x * x, 0, keepdims))).starts_with("2 kernels"));
}

TEST_CASE("sizes and scalars are not part of a kernel") {
    std::set<std::string> sources;
    for (int n = 2; n < 200; n += 7) {
        const auto a = empty<float>({n, n + 200});
        sources.merge(kernels_of(sum(a * n + n)));
    }
    CHECK(sources.size() == 1);
}

TEST_CASE("an expression built by 100,000 steps takes a handful of kernels") {
    const auto c = to_gpu({1U, 2U, 3U});
    expr<unsigned> e = c;
    expr<unsigned> with_scalars = c;
    std::vector<unsigned> expected{1, 2, 3};
    std::vector<unsigned> expected_with_scalars = expected;
    for (unsigned step = 0; step < 100'000; ++step) {
        e = e * e + c;
        for (unsigned i = 0; i < 3; ++i) expected[i] = expected[i] * expected[i] + i + 1;
        if (step >= 10'000) continue;
        with_scalars = (with_scalars ^ step) * 3 + (with_scalars >> 1);
        for (unsigned& value : expected_with_scalars) value = (value ^ step) * 3 + (value >> 1U);
    }
    CHECK(e.to_vector() == expected);
    CHECK(kernels_of(e).size() <= 4);
    CHECK(with_scalars.to_vector() == expected_with_scalars);
    CHECK(kernels_of(with_scalars).size() <= 4);
}

TEST_CASE("a long loop of two variables is split between its steps") {
    expr<unsigned> x = to_gpu({1U});
    expr<unsigned> v = to_gpu({2U});
    std::pair<unsigned, unsigned> expected{1, 2};
    for (int step = 0; step < 3000; ++step) {
        v = std::exchange(x, x + 3 * v) * 5 - v;
        expected = {expected.first + 3 * expected.second, expected.first * 5 - expected.second};
    }
    const auto [last_x, last_v] = eval(x, v);
    CHECK(std::pair{last_x.item(), last_v.item()} == expected);
    CHECK(kernels_of(x, v).size() <= 5);
}

TEST_CASE("loops through reductions and views take linear time and little memory") {
    const std::array<std::int64_t, 4> start{1, 5, 2, 7};
    expr<std::int64_t> e = to_gpu(start);
    std::vector expected(start.begin(), start.end());
    constexpr int steps = 2000;
    const bool reduces = GENERATE(true, false);
    for (int step = 0; step < steps; ++step) {
        const auto old = expected;
        e = ((reduces ? max(e) : flip(e)) * 3 + e) % 1009;
        for (std::size_t i = 0; i < 4; ++i)
            expected[i] =
                ((reduces ? *std::max_element(old.begin(), old.end()) : old[3 - i]) * 3 + old[i]) % 1009;
    }
    memory_pool& pool = context::current().pool();
    pool.trim();
    pool.set_limit(pool.stats().in_use + pool.stats().cached);
    std::vector<device_ptr<std::byte>> filler;
    while (pool.stats().cached > 32 * 512) filler.push_back(pool.allocate(512));
    CHECK(launches_in([&] { CHECK(e.to_vector() == expected); }) <= 2 * steps);
    pool.set_limit(pool_stats{}.limit);
    CHECK(kernels_of(e).size() <= 8);
}

TEST_CASE("a long value may be a result and be reduced in the same statement") {
    expr<int> e = to_gpu({1, 2});
    for (int i = 0; i < 60; ++i) e = e + 1;
    const auto [lowest, highest, values] = eval(min(e), max(e), e);
    CHECK((lowest.item() == 61 && highest.item() == 62));
    CHECK_ELEMENTS(values, 61, 62);
    CHECK_ELEMENTS(sum(e + zeros<int>({0, 2}), 0), 0, 0);
}

TEST_CASE("a repeated stencil takes linear time, even on a value larger than its inputs") {
    constexpr int steps = 16;
    const auto x = ones<std::int64_t>({2 * steps + 1});
    const slice inner{1, -1}, before{{}, -2}, after{2, {}};
    auto u = x(all, newaxis) * x;
    for (int i = 0; i < steps; ++i)
        u = u(before, inner) + u(after, inner) + u(inner, before) + u(inner, after);
    CHECK(launches_in([&] { CHECK(u.item() == 1LL << (2 * steps)); }) <= steps);
}

TEST_CASE("a shared value is stored sooner if its operations are costly") {
    const auto a = counting<std::int64_t>({64});
    expr<std::int64_t> cheap = a, costly = a;
    for (int i = 0; i < 16; ++i) {
        cheap = maximum(cheap, a);
        costly = searchsorted(a, costly);
    }
    CHECK(launches_in([&] {
              CHECK(eval(cheap + flip(cheap)).to_vector() == std::vector<std::int64_t>(64, 63));
          }) == 1);
    CHECK(launches_in([&] {
              CHECK(eval(costly + flip(costly)).to_vector() == std::vector<std::int64_t>(64, 63));
          }) == 2);
}

TEST_CASE("600 different arrays add up in one expression") {
    expr<int> from_left = 0;
    expr<int> from_right = 0;
    for (int i = 1; i <= 600; ++i) {
        const auto term = to_gpu({i, 1});
        from_left += term;
        from_right = term * term + from_right;
    }
    CHECK_ELEMENTS(from_left, 600 * 601 / 2, 600);
    CHECK_ELEMENTS(from_right, 600 * 601 * 1201 / 6, 600);
    CHECK(argmin(from_left).item() == 1);
    CHECK(kernels_of(from_right).size() <= 3);
}

TEST_CASE("explain lists the kernels and their source, and runs nothing") {
    const auto a = empty<float>({1000, 400});
    const std::size_t in_use = a.context().pool().stats().in_use;
    std::string text;
    CHECK(launches_in([&] { text = explain(a * a - sum(a)); }) == 0);
    INFO(text);
    CHECK(text.starts_with("2 kernels\n1. kiln_sum over (400000,), reducing 400000 to one: "));
    CHECK(contains(text, "float op_multiply(float a, float b) { return a * b; }"));
    CHECK(!contains(text, "struct half"));
    CHECK(a.context().pool().stats().in_use == in_use);
}
