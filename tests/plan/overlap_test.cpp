#include "support/check.hpp"

#include <kiln/exec/dry_run.hpp>

#include <random>
#include <set>

using namespace kiln;
using namespace testing;

namespace {

/// `tie(target(0), target(1), ...).assign(value(0), value(1), ...)`.
template <int Count>
void assign_each(auto target, auto value) {
    [&]<int... I>(std::integer_sequence<int, I...>) { tie(target(I)...).assign(value(I)...); }
    (std::make_integer_sequence<int, Count>{});
}

using sizes = std::vector<std::int64_t>;

/// What the planner would allocate and run.
struct plan_of final : detail::memoryless_executor {
    sizes temporaries;
    std::vector<detail::program> kernels;

    explicit plan_of(const std::vector<detail::assignment>& statement) : memoryless_executor({}) {
        detail::planner{}.run(statement, false, *this);
    }
    detail::node_ptr temporary(detail::dtype type, const shape& extents, std::string_view reason) override {
        temporaries.push_back(detail::checked_size("temporary", extents));
        return memoryless_executor::temporary(type, extents, reason);
    }
    void note(const detail::program& code, const detail::schedule&) override { kernels.push_back(code); }
};

detail::assignment assigning(const array_like auto& target, const array_like auto& value) {
    return {node_of(target).get(), node_of(value).get()};
}

sizes temporaries_of(const array_like auto& target, const array_like auto& value) {
    return plan_of{{assigning(target, value)}}.temporaries;
}

} // namespace

TEST_CASE("two views overlap exactly when they share an element") {
    const auto numbered = counting({3, 10, 12});
    std::mt19937 random{1};
    const auto below = [&](int bound) { return static_cast<int>(random() % static_cast<unsigned>(bound)); };
    const auto draw = [&] {
        const auto range = [&](int extent) {
            return slice{below(extent), {}, (1 + below(5)) * (below(2) * 2 - 1)};
        };
        if (below(4) == 0) return node_of(reshape(numbered, {18, 20})(range(18), range(20)));
        if (below(4) == 0) return node_of(diagonal(numbered(below(3)), below(9) - 4));
        return node_of(numbered(range(3), range(10), range(12)));
    };
    const auto elements = [](const detail::node& view) {
        const detail::layout& place = view.as<detail::node::leaf>()->place;
        std::set offsets{place.offset};
        for (int axis = 0; axis < view.extents.rank(); ++axis) {
            for (const std::int64_t start : std::set{offsets}) {
                for (std::int64_t i = 1; i < view.extents[axis]; ++i)
                    offsets.insert(start + i * place.strides[axis]);
            }
        }
        return offsets;
    };
    std::array<int, 2> outcomes{};
    for (int trial = 0; trial < 5000; ++trial) {
        const detail::node_ptr a = draw(), b = draw();
        auto both = elements(*a);
        both.merge(elements(*b));
        const bool share = std::ssize(both) < a->size + b->size;
        REQUIRE(may_overlap(*a, *b) == share);
        ++outcomes[share ? 1 : 0];
    }
    CHECK(std::min(outcomes[0], outcomes[1]) > 500);
}

TEST_CASE("interleaved views need no temporary") {
    auto a = counting({2, 4});
    const slice even{0, {}, 2}, odd{1, {}, 2};
    CHECK(launches_in([&] { a(all, 0) = a(all, 1) + a(all, 3); }) == 1);
    CHECK(launches_in([&] { a(all, odd) = 10 * a(all, even); }) == 1);
    CHECK(launches_in([&] { tie(a(all, 0), a(all, 2)).assign(a(all, 2), a(all, 0)); }) == 1);
    CHECK_ELEMENTS(a, 2, 40, 4, 20, 6, 120, 12, 60);

    auto large = empty<std::uint8_t>({2, 40'000});
    CHECK(!may_overlap(*node_of(large(all, slice{0, {}, 6})(0)), *node_of(large(all, slice{1, {}, 4}))));
}

TEST_CASE("a small input that the target overlaps is copied instead of the result") {
    constexpr std::size_t n = 24;
    gpu_array<int> path = counting({n, n}) * 7919 % 101 - 3;
    std::vector<int> expected = path.to_vector();
    for (std::size_t k = 0; k < 4; ++k) {
        CHECK(launches_in([&] { path = minimum(path, path(all, k, newaxis) + path(k)); }) == 2);
        const std::vector<int> old = expected;
        for (std::size_t i = 0; i < n * n; ++i)
            expected[i] = std::min(old[i], old[i / n * n + k] + old[k * n + i % n]);
    }
    CHECK(path.to_vector() == expected);

    const auto large = empty<float>({2000, 3000});
    CHECK(temporaries_of(large, large - large(0)) == sizes{3000});
    CHECK(temporaries_of(large, large(all, 0, newaxis) * large(1)) == sizes{3000, 2000});
    CHECK(temporaries_of(large, large + flip(large)) == sizes{6'000'000});
    CHECK(temporaries_of(large(0), sum(large, 0)) == sizes{3000});
}

TEST_CASE("the copy of an input keeps the order of its axes in memory") {
    auto bytes = counting<std::uint8_t>({8, 8192});
    const auto source = transpose(bytes(slice{0, 4}));
    const auto other = empty<std::uint8_t>({8192, 4});
    const auto target = transpose(bytes(slice{1, 5}));
    const expr<std::uint8_t> gap = source - min(source, {0}, keepdims), twice = gap + gap;
    const detail::program last = plan_of{{assigning(target, gap), assigning(other, twice)}}.kernels.back();
    REQUIRE(last.largest_input()->memory == nullptr);
    CHECK(last.roles[last.fastest_axis(*last.largest_input())] == detail::axis_role::in_row);

    auto cube = counting({3, 2, 2});
    cube += transpose(cube(0));
    CHECK_ELEMENTS(cube, 0, 3, 3, 6, 4, 7, 7, 10, 8, 11, 11, 14);
}

TEST_CASE("results with no axes share a kernel only if its arguments hold them") {
    using number = std::complex<double>;
    const auto z = empty<number>({28});
    std::vector<expr<number>> targets, values;
    std::vector<detail::assignment> statement;
    for (int i = 0; i < 28; ++i) {
        expr<number> value = targets.emplace_back(z(i));
        for (int k = 0; k < 6; ++k) value = value + number(i, k);
        statement.push_back(assigning(targets.back(), values.emplace_back(value)));
    }
    const plan_of plan{statement};
    CHECK(plan.temporaries.empty());
    CHECK(plan.kernels.size() == 4);
}

TEST_CASE("nine targets that all read each other are one kernel") {
    auto f = counting({9, 2});
    const auto density = [&] {
        expr<int> total = f(0);
        for (int i = 1; i < 9; ++i) total = total + f(i);
        return total;
    };
    const auto relaxed = [&](int i) {
        expr<int> value = density() - f(8 - i);
        for (int k = 0; k < 10; ++k) value = value + (i + k);
        return value;
    };
    CHECK(launches_in([&] { assign_each<9>([&](int i) { return f(i); }, relaxed); }) == 1);
    std::vector<int> expected;
    expected.reserve(18);
    for (int k = 0; k < 18; ++k)
        expected.push_back(72 + 9 * (k % 2) - (16 - k / 2 * 2 + k % 2) + k / 2 * 10 + 45);
    CHECK(f.to_vector() == expected);
}

TEST_CASE("nineteen targets with long formulas are one kernel") {
    auto f = counting({19, 2});
    expr<int> density = f(0);
    for (int i = 1; i < 19; ++i) density = density + f(i);
    const auto relaxed = [&](int i) {
        expr<int> value = f(18 - i);
        for (int k = 0; k < 10; ++k) value = value + density - i;
        return value;
    };
    CHECK(launches_in([&] { assign_each<19>([&](int i) { return f(i); }, relaxed); }) == 1);
    std::vector<int> expected;
    expected.reserve(38);
    for (int k = 0; k < 38; ++k)
        expected.push_back(36 - k / 2 * 2 + k % 2 + 10 * (342 + 19 * (k % 2) - k / 2));
    CHECK(f.to_vector() == expected);
}

TEST_CASE("targets that no other value reads are written with no copy") {
    const auto source = counting({30});
    auto target = zeros<int>({30, 2});
    const auto row = [&](int i) { return target(i); };
    CHECK(launches_in([&] { assign_each<30>(row, [&](int i) { return target(i) + source(i); }); }) <= 4);
    CHECK(all_of(target == source(all, newaxis)).item());

    auto weights = counting({2, 2});
    auto bias = counting({2});
    CHECK(launches_in([&] { tie(weights, bias).assign(weights * 2, bias - 1); }) == 2);
    CHECK(launches_in([&] { tie(bias, weights).assign(bias + 5, weights + bias); }) == 3);
    CHECK_ELEMENTS(weights, -1, 2, 3, 6);
    CHECK_ELEMENTS(bias, 4, 5);
}

TEST_CASE("a tie that is too much for one kernel still reads the old values") {
    auto rows = counting({30, 1});
    const auto row = [&](int i) { return rows(i); };
    assign_each<30>(row, [&](int i) { return rows((i + 1) % 30); });
    CHECK(all_of(rows == (counting({30, 1}) + 1) % 30).item());

    assign_each<9>(row, [&](int i) {
        expr<int> value = rows(8 - i);
        for (int k = 0; k < 30; ++k) value = value + 1;
        return value;
    });
    CHECK_ELEMENTS(rows(slice{{}, 10}), 39, 38, 37, 36, 35, 34, 33, 32, 31, 10);
}
