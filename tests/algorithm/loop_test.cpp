#include "fixtures.hpp"
#include "support/tuned_forms.hpp"

#include <kiln/loops.hpp>

#include <atomic>

using namespace kiln;
using namespace testing;

namespace {

/// The steps to 1 of Collatz's sequence, and its highest number.
auto collatz(const array_like auto& start, int limit = 1000) {
    const auto [n, steps, highest] = while_loop(
        limit, std::tuple{start + 0, 0, start + 0}, [](auto now, auto, auto) { return now != 1; },
        [](auto now, auto count, auto peak) {
            auto next = where(now % 2 == 0, floor_divide(now, 2), 3 * now + 1);
            return std::tuple{next, count + 1, maximum(peak, next)};
        });
    return std::pair{steps, highest};
}

std::pair<int, int> collatz_on_host(int n, int limit = 1000) {
    int steps = 0, highest = n;
    for (; steps < limit && n != 1; ++steps) highest = std::max(highest, n = n % 2 == 0 ? n / 2 : 3 * n + 1);
    return {steps, highest};
}

template <class Function>
auto tabulated(int count, Function function) {
    std::vector<decltype(function(0))> values;
    values.reserve(static_cast<std::size_t>(count));
    for (int i = 0; i < count; ++i) values.push_back(function(i));
    return values;
}

int steps_from(int i) { return collatz_on_host(i + 1).first; }

/// The identity, which counts the elements that the host device calls it on.
auto counter_of(std::atomic<long>& calls) {
    return elementwise<int(int)>("counted", "(int a) { return a; }", [&calls](int a) {
        ++calls;
        return a;
    });
}

/// How many of the kernels in an explanation hold a loop.
std::size_t kernels_with_loop(const std::string& explanation) {
    std::size_t count = 0;
    for (auto at = explanation.find("struct results_of_op_while_loop"); at != std::string::npos;
         at = explanation.find("struct results_of_op_while_loop", at + 1))
        ++count;
    return count;
}

bool is_on_host() { return context::current().device().is_host(); }

} // namespace

TEST_CASE("iota counts in row-major order, and stores nothing") {
    CHECK_ELEMENTS(iota(3), 0, 1, 2);
    CHECK_ELEMENTS(iota<float>({2, 2})(all, 1), 1, 3);
    CHECK(iota(std::int64_t{1} << 50)(-1).item() == (std::int64_t{1} << 50) - 1);
    CHECK(iota<std::uint8_t>(256).size() == 256);
    CHECK(iota<int>(0).to_vector().empty());
    CHECK_REFUSED(value_error, "iota: the scalar 256 does not fit uint8", iota<std::uint8_t>(257));
    CHECK_REFUSED(shape_error, "iota: shape", iota(-1));
}

TEST_CASE("each element runs its own while_loop, and results assigned together share it") {
    IN_BOTH_FORMS();
    constexpr int size = 2500;
    const gpu_array start = iota<int>(size) + 1;
    auto steps = empty<int>({size}), highest = empty<int>({size});
    for (const int limit : {1000, 0, 1, 7}) {
        const auto [counted, peak] = collatz(start, limit);
        CHECK(launches_in([&, a = counted, b = peak] { kiln::tie(steps, highest).assign(a, b); }) == 1);
        CHECK_SAME(steps, tabulated(size, [&](int i) { return collatz_on_host(i + 1, limit).first; }));
        CHECK_SAME(highest, tabulated(size, [&](int i) { return collatz_on_host(i + 1, limit).second; }));
    }
}

TEST_CASE("a Mandelbrot set has the counts of a plain loop") {
    const auto c = (iota<float>({60, 1}) / 30 - 1) * std::complex<float>{0, 1} + (iota<float>(90) / 30 - 2);
    const auto [last, turns] = while_loop(
        100, std::tuple{c * 0, 0}, [](auto z, auto) { return abs(z) < 2; },
        [&](auto z, auto n) {
            return std::tuple{z * z + c, n + 1};
        });
    STATIC_REQUIRE(holds<std::complex<float>, decltype(last)>);
    CHECK(turns.shape() == shape{60, 90});
    const auto points = c.to_vector();
    CHECK_SAME(turns, tabulated(60 * 90, [&](int i) {
                   const std::complex<float> point = points[static_cast<std::size_t>(i)];
                   volatile float x = 0, y = 0;
                   int n = 0;
                   for (; n < 100 && std::hypot(+x, +y) < 2; ++n) {
                       // Volatile keeps the products from being contracted.
                       const volatile float xx = x * x, yy = y * y, xy = x * y;
                       x = xx - yy + point.real();
                       y = xy + xy + point.imag();
                   }
                   return n;
               }));
}

TEMPLATE_TEST_CASE("comparing abs(z) in a body gives what it gives outside", "[broad]", float, double) {
    using limits = std::numeric_limits<TestType>;
    const auto parts = to_gpu(std::vector<TestType>{0, limits::denorm_min(), 1e-25F, 1.2F, 1.6F, 2, -2, 3, -4,
                                                    5, std::nextafter(TestType{2}, TestType{0}), 1e25F,
                                                    limits::max(), limits::infinity(), limits::quiet_NaN()});
    const auto values = parts.to_vector();
    std::vector<std::complex<TestType>> pairs;
    for (const TestType re : values) {
        for (const TestType im : values) pairs.emplace_back(re, im);
    }
    const auto z = to_gpu(pairs);
    const auto bound = parts(all, newaxis);
    const auto orders = [&](auto w) {
        return (abs(w) < bound) + 2 * (abs(w) <= bound) + 4 * (abs(w) > bound) + 8 * (abs(w) >= bound);
    };
    const auto inside = std::get<1>(for_loop(1, std::tuple{z(all), std::int64_t{0}}, [&](auto, auto w, auto) {
        return std::tuple{w, orders(w)};
    }));
    CHECK(contains(explain(inside), "abs_less_equal"));
    CHECK_SAME(inside, orders(z).to_vector());
}

TEST_CASE("a condition on abs(z) is exact at its bound, and under a negation") {
    const auto z = to_gpu(std::vector<std::complex<double>>{{0, 4}, {3, 0}, {0.5, 0}});
    const auto turns_while = [&](auto condition) {
        return std::get<1>(while_loop(20, std::tuple{z(all), 0}, condition, [](auto w, auto n) {
            return std::tuple{w + 1, n + 1};
        }));
    };
    CHECK_ELEMENTS(turns_while([](auto w, auto) { return abs(w) < 5; }), 3, 2, 5);
    CHECK_ELEMENTS(turns_while([](auto w, auto n) { return abs(w) <= 5 && n != 1000; }), 4, 3, 5);
    CHECK_ELEMENTS(turns_while([](auto w, auto) { return !(abs(w) >= 5); }), 3, 2, 5);
    CHECK_ELEMENTS(turns_while([](auto w, auto) { return abs(w) >= 3; }), 20, 20, 0);
}

TEST_CASE("for_loop gives its index, and takes from tables") {
    IN_BOTH_FORMS();
    const auto x = to_gpu(std::vector{0, 1, 2, -3});
    const auto k = to_gpu(std::vector{2, 0, -1, 5});
    const auto [p] = for_loop(k.size(), std::tuple{x * 0}, [&](auto i, auto sum) {
        return std::tuple{sum * x + take(k, i, kiln::clamp)};
    });
    CHECK_ELEMENTS(p, 5, 6, 19, -46);
    CHECK_ELEMENTS(for_loop(3, 0, [&](auto i, auto n) { return n + take(k * k + 1, i, kiln::wrap); }), 8);

    const auto rows = counting({3, 4});
    CHECK_ELEMENTS(for_loop(3, 0, [&](auto i, auto n) { return n * 10 + take(rows, i, 0, kiln::clamp); }), 48,
                   159, 270, 381);
    const auto next = to_gpu(std::vector{1, 2, 3, 0});
    CHECK_ELEMENTS(for_loop(6, iota<int>(4), [&](auto, auto at) { return take(next, at, kiln::wrap); }), 2, 3,
                   0, 1);
}

TEST_CASE("a state may be a pair or an array, swap its parts, and mix types") {
    const auto [a, b] = for_loop(10, std::pair{0, 1}, [](auto, auto x, auto y) {
        return std::pair{y, x + y};
    });
    CHECK(a.item() == 55);
    CHECK(b.item() == 89);
    const std::array<expr<int>, 3> three{iota<int>(2), 5, 7};
    CHECK_ELEMENTS(std::get<1>(for_loop(2, three,
                                        [](auto, auto x, auto y, auto z) {
                                            return std::array{y, z, x};
                                        })),
                   0, 1);

    const auto [small, wide, goes_on, constant] = while_loop(
        9, std::tuple{half{1}, iota<double>(3), true, 0.5F}, [](auto, auto, auto on, auto) { return on; },
        [](auto h, auto d, auto, auto) {
            return std::tuple{h * 2, d + 1, d < 2, 3};
        });
    CHECK_ELEMENTS(astype<int>(small), 8, 4, 2);
    CHECK_ELEMENTS(wide + constant, 6, 6, 6);
    CHECK_ELEMENTS(goes_on, false, false, false);
}

TEST_CASE("loops and branches nest") {
    const auto n = iota<int>(40);
    // The sum of the Collatz steps of the odd numbers below n.
    const auto total = for_loop(40, 0, [&](auto i, auto sum) {
        return sum + branch(
                         i < n && i % 2 == 1, [&] { return collatz(i).first; }, [] { return 0; });
    });
    CHECK_SAME(total, tabulated(40, [](int end) {
                   int sum = 0;
                   for (int i = 1; i < end; i += 2) sum += collatz_on_host(i).first;
                   return sum;
               }));
}

TEST_CASE("a branch promotes as where does, and may give tuples") {
    IN_BOTH_FORMS();
    const auto x = counting({2, 3});
    const auto [a, b] = branch(
        x % 2,
        [&] {
            return std::tuple{x * 10, 0.5F};
        },
        [&] {
            return std::tuple{-1, astype<float>(x(0))};
        });
    CHECK_ELEMENTS(a, -1, 10, -1, 30, -1, 50);
    CHECK_ELEMENTS(b, 0, 0.5, 2, 0.5, 1, 0.5);
    CHECK_ELEMENTS(sum(b - max(a, {1}, keepdims), 1), -27.5, -148);
}

TEST_CASE("the host computes only the chosen side, the live elements, and invariants once") {
    if (!is_on_host()) return;
    std::atomic<long> calls = 0;
    const auto counted = counter_of(calls);
    const auto x = counting({3000});
    const auto calls_in = [&](const auto&... values) {
        calls = 0;
        eval(values...);
        return calls.load();
    };
    CHECK(calls_in(branch(
              x % 100 == 0, [&] { return counted(x + 1); }, [&] { return x * 0; })) == 30);

    const auto countdown = while_loop(
        5000, std::tuple{where(x == 7, 1000, x % 2), 0}, [](auto n, auto) { return n > 0; },
        [&](auto n, auto turns) {
            return std::tuple{counted(n) - 1, turns + 1};
        });
    const auto [left, turns] = countdown;
    CHECK(calls_in(left, turns) == 2499);
    CHECK(calls_in(turns - max(left + turns), left(slice{0, 5}), roll(turns, 1)) <= 2 * 2499);
    CHECK(calls_in(turns + x(slice{0, 9}, newaxis)) == 2499);
    CHECK(calls_in(for_loop(50, 0, [&](auto, auto n) { return n + counted(x); })) == 3000);
}

TEST_CASE("a loop runs in one kernel, however its results are used") {
    const auto start = counting({20, 30}) + 1;
    const auto [steps, highest] = collatz(start);
    CHECK(kernels_with_loop(explain(steps * 2 + highest)) == 1);
    CHECK(kernels_with_loop(explain(highest / max(steps))) == 1);
    CHECK(kernels_with_loop(explain(sum(steps, 0), max(highest, {1}))) == 1);
    CHECK(kernels_with_loop(explain(transpose(steps), highest)) == 1);

    const auto expected = tabulated(600, steps_from);
    CHECK(sum(steps).item() == std::accumulate(expected.begin(), expected.end(), 0));
    CHECK(cumsum(steps)(-1).item() == std::accumulate(expected.begin(), expected.end(), 0));
    CHECK((steps - min(steps + highest))(19, 29).item() == expected.back() - 1);
    CHECK_ELEMENTS(take(steps, to_gpu(std::vector{26, 5})), expected[26], expected[5]);
    CHECK(roll(steps, 1)(0, 0).item() == expected.back());
}

TEST_CASE("other scalars and limits compile nothing") {
    const auto x = counting<float>({100});
    const auto run = [&](int limit, float gain, float bound) {
        return while_loop(
                   limit, x + 1, [&](auto v) { return v < bound; }, [&](auto v) { return v * gain; })(0)
            .item();
    };
    CHECK(run(3, 2, 100) == 8);
    const std::uint64_t before = stats().compiles + stats().disk_hits;
    CHECK(run(50, 3, 3) == 3);
    CHECK(run(0, 1, 1) == 1);
    CHECK(stats().compiles + stats().disk_hits == before);
}

TEST_CASE("a body may have many scalars and arrays, inside a formula too long for a kernel") {
    std::vector<gpu_array<std::uint32_t>> arrays;
    for (unsigned k = 0; k < 25; ++k) arrays.emplace_back(iota<std::uint32_t>(5) + k);
    const auto churn = [](auto value, auto part) {
        for (unsigned k = 0; k < 300; ++k) value = value * (k % 90 + 3) + part(k % 25);
        return value;
    };
    const auto on_device = [&](auto value) {
        return churn(value, [&](unsigned k) { return arrays[k](all); });
    };
    const auto [a, b] = for_loop(2, std::tuple{on_device(expr{arrays[0]}), 1U}, [&](auto, auto x, auto y) {
        return std::tuple{on_device(x + y), x};
    });
    CHECK_SAME(on_device(a) ^ b, tabulated(5, [&](int place) {
                   const auto i = static_cast<unsigned>(place);
                   const auto on_host = [&](unsigned value) {
                       return churn(value, [&](unsigned k) { return i + k; });
                   };
                   const unsigned first = on_host(i), second = on_host(first + 1);
                   return on_host(on_host(second + first)) ^ second;
               }));

    CHECK_REFUSED(unsupported, "more than 200 different scalars", for_loop(1, 0, [](auto, auto n) {
                      for (int k = 0; k < 100'000; ++k) n = n + k;
                      return n;
                  }));
    CHECK_REFUSED(unsupported, "more than 32 arrays", for_loop(1, 0U, [&](auto, auto n) {
                      for (unsigned k = 0; k < 40; ++k) n = n + arrays[k % 25](k / 25);
                      return n;
                  }));
}

TEST_CASE("loops work in batches and graphs") {
    auto x = counting({50}), y = zeros<int>({50});
    const auto advance = [&](int turns) {
        const auto [a, b] = for_loop(turns, std::tie(x, y), [](auto i, auto u, auto v) {
            return std::tuple{u + i, v + u};
        });
        gpu_array sum = b;
        x = a;
        y = sum;
    };
    int u = 49, v = 0;
    const auto follow = [&](int turns) {
        for (int i = 0; i < turns; ++i) v += std::exchange(u, u + i);
    };
    {
        const batch_scope batch;
        for (int turns = 0; turns < 40; ++turns) advance(turns), follow(turns);
    }
    const auto recorded = graph::record([&] { advance(5); });
    for (int launch = 0; launch < 2; ++launch) recorded.launch(), follow(5);
    CHECK(x(-1).item() == u);
    CHECK(y(-1).item() == v);
}

TEST_CASE("loops take empty arrays, and may overwrite what they read") {
    CHECK(eval(collatz(zeros<int>({0, 3})).first).shape() == shape{0, 3});
    auto x = counting({2000});
    x = for_loop(2, 0, [&](auto i, auto n) { return n + take(x, iota<int>(2000) + i + 1, kiln::wrap); });
    CHECK_SAME(x, tabulated(2000, [](int i) { return (i + 1) % 2000 + (i + 2) % 2000; }));
}

TEST_CASE("a lambda that waits, assigns, reduces its state or leaks it is refused", "[broad]") {
    auto x = counting<float>({4}), y = zeros<float>({4});
    const auto index = to_gpu(std::vector{1});
    const auto with = [&](auto body) { return eval(for_loop(2, x, [&](auto, auto v) { return body(v); })); };
    const auto doing = [&](auto action) { return with([&](auto v) { return action(v), v; }); };

    CHECK_REFUSED(unsupported, "item: a lambda of for_loop waits",
                  with([](auto v) { return v * sum(v).item(); }));
    CHECK_REFUSED(unsupported, "waits", with([&](auto v) { return v * x(0).item(); }));
    CHECK_REFUSED(unsupported, "take: a lambda of for_loop waits",
                  with([&](auto v) { return v + take(x, index); }));
    CHECK_REFUSED(unsupported, "assigns", doing([&](auto v) { y = v; }));
    CHECK_REFUSED(unsupported, "assigns to an array", doing([&](auto) { y += 1; }));
    CHECK_REFUSED(unsupported, "assigns to an array",
                  doing([&](auto) { add_at(y, index, 1.F, kiln::wrap); }));
    CHECK_REFUSED(unsupported, "assigns to an array",
                  doing([&](auto) { kiln::copy(std::vector<float>(4, 1), y); }));
    const graph step = graph::record([&] { y += 1; });
    CHECK_REFUSED(unsupported, "graph::launch: a lambda of for_loop launches",
                  doing([&](auto) { step.launch(); }));
    CHECK_REFUSED(unsupported, "stores", doing([](auto v) { cumsum(v); }));
    CHECK_REFUSED(unsupported, "reduces over its state", with([](auto v) { return v - mean(v); }));
    CHECK_REFUSED(unsupported, "slices", with([](auto v) { return flip(v); }));
    CHECK_REFUSED(unsupported, "takes from its state", with([](auto v) { return roll(v, 1); }));
    random::generator dice{1};
    CHECK_REFUSED(unsupported, "draws random numbers",
                  with([&](auto v) { return v + dice.uniform<float>({4}); }));
    CHECK(dice.position() == 0);

    expr<float> leaked;
    doing([&](auto v) { leaked = v + 1; });
    CHECK_REFUSED(value_error, "escaped", eval(leaked));
    CHECK_REFUSED(value_error, "escaped", y = sum(leaked) + x);
    CHECK_REFUSED(value_error, "escaped", with([&](auto v) { return v + leaked; }));
    CHECK_REFUSED(value_error, "escaped", with([&](auto v) {
                      for_loop(1, v, [&](auto, auto inner) { return leaked = inner; });
                      return leaked;
                  }));
    CHECK_REFUSED(value_error, "limit is -1", for_loop(-1, x, [](auto, auto v) { return v; }));
    CHECK_REFUSED(value_error, "2^31 - 1", for_loop(1LL << 31, x, [](auto, auto v) { return v; }));
    CHECK_REFUSED(shape_error, "for_loop",
                  for_loop(1, std::tuple{iota(3), iota(4)}, [](auto, auto a, auto b) {
                      return std::tuple{a, b};
                  }));

    CHECK_ELEMENTS(y, 0, 0, 0, 0);
    CHECK_ELEMENTS(with([&](auto v) { return v + ones_like(v) + to_gpu(std::vector{1.F}) + mean(x); }), 7, 8,
                   9, 10);
}

TEST_CASE("a loop may take its turn's row of earlier draws") {
    random::generator dice{5};
    const auto draws = dice.integers<int>(0, 100, {30, 70});
    CHECK_SAME(
        for_loop(30, std::int64_t{0}, [&](auto i, auto n) { return n + take(draws, i, 0, kiln::clamp); }),
        sum(eval(draws), 0).to_vector());
}
