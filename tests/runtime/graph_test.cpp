#include "support/check.hpp"
#include "support/raw_cuda.hpp"

#include <random>
#include <thread>

using namespace kiln;
using namespace testing;

namespace {

template <class Body>
std::string refusal_of(Body body) {
    return message_of<unsupported>([&] { static_cast<void>(graph::record(body)); });
}

} // namespace

TEST_CASE("recording runs nothing, and each launch runs it all") {
    auto x = to_gpu({1, 2, 3});
    auto total = zeros<std::int64_t>({});
    graph g;
    g.launch();
    CHECK(launches_in([&] {
              g = graph::record([&] {
                  x += 1;
                  total += sum(x);
              });
          }) == 0);
    CHECK_ELEMENTS(x, 1, 2, 3);

    CHECK(launches_in([&] { g.launch(); }) == static_cast<std::uint64_t>(g.size()));
    g.launch();
    CHECK_ELEMENTS(x, 3, 4, 5);
    CHECK(total.item() == 9 + 12);
    CHECK(graph::record([] {}).size() == 0);
}

TEST_CASE("scalars and pageable memory are frozen, and rank-0 arrays are not") {
    int frozen = 1;
    std::vector<int> table{10, 20};
    auto changing = full({}, 100);
    gpu_array<int> result;
    const graph g = graph::record([&] { result = to_gpu(table) + changing + frozen; });
    frozen = 2;
    table = {0, 0};
    changing = 200;
    g.launch();
    CHECK_ELEMENTS(result, 211, 221);
}

TEST_CASE("a graph owns what it touches, and follows the storage") {
    auto target = zeros<int>({100});
    const graph g = [&] {
        const auto source = full({100}, 4);
        return graph::record([&] { target = eval(source + 1) + 1; });
    }();
    const std::array scribbles{full({100}, 9), full({100}, 9)};
    const gpu_array<int> moved = std::move(target);
    g.launch();
    CHECK(moved.to_vector() == std::vector(100, 6));
    CHECK(scribbles[0].to_vector() == scribbles[1].to_vector());

    const std::uint64_t allocations = stats().driver_allocations;
    const std::size_t in_use = context::current().pool().stats().in_use;
    g.launch();
    CHECK((stats().driver_allocations == allocations && context::current().pool().stats().in_use == in_use));
}

TEST_CASE("the edges are the data dependences") {
    std::array<gpu_array<int>, 4> a;
    // Their shapes differ, so that they do not fuse.
    a = {ones<int>({4}), ones<int>({1, 4}), ones<int>({1, 1, 4}), ones<int>({1, 1, 1, 4})};
    const graph fan = graph::record([&] {
        for (std::size_t i = 1; i < 4; ++i) a[i].assign(a[0] + 1);
    });
    CHECK((fan.size() == 3 && fan.depth() == 1));

    const graph diamond = graph::record([&] {
        fan.launch();
        a[0].assign(a[1] + a[2]);
        a[3] = a[3] + 1;
    });
    CHECK((diamond.size() == 5 && diamond.depth() == 2));
    diamond.launch();
    CHECK_ELEMENTS(a[0], 4, 4, 4, 4);
    CHECK_ELEMENTS(a[3], 3, 3, 3, 3);

    // Each is split among blocks, which needs scratch memory.
    const auto large = ones<int>({100'000});
    std::array sums{zeros<std::int64_t>({}), zeros<std::int64_t>({})};
    const graph reductions = graph::record([&] {
        for (auto& each : sums) each = sum(large);
    });
    CHECK(reductions.depth() == 1);
    reductions.launch();
    reductions.launch();
    CHECK(sums[0].item() + sums[1].item() + sum(large).item() == 300'000);
}

TEST_CASE("random dataflows give what a plain loop gives") {
    const never_finishing_unasked slow_device;
    for (unsigned seed = 0; seed < 5; ++seed) {
        std::vector<gpu_array<unsigned>> arrays;
        std::vector<unsigned> expected;
        // Stores of different ranks do not share a kernel, so the graph keeps branches.
        for (unsigned i = 0; i < 8; ++i) {
            std::vector<std::int64_t> extents(i, 1);
            extents.push_back(2);
            arrays.push_back(to_gpu(std::vector(2, expected.emplace_back(i)), shape{extents}));
        }
        std::mt19937 next{seed};
        std::vector<std::array<std::size_t, 3>> steps(40);
        for (auto& each : steps) each = {next() % 8, next() % 8, next() % 8};

        const graph g = graph::record([&] {
            for (const auto [to, a, b] : steps) arrays[to].assign(arrays[a] * 3U + arrays[b]);
        });
        CHECK(g.depth() < g.size());
        CHECK(g.size() < std::ssize(steps));
        for (int round = 0; round < 2; ++round) {
            const stream_scope on{stream{}};
            g.launch();
            for (const auto [to, a, b] : steps) expected[to] = expected[a] * 3 + expected[b];
        }
        for (std::size_t i = 0; i < 8; ++i) CHECK_ELEMENTS(arrays[i], expected[i], expected[i]);
    }
}

TEST_CASE("copies and fills are recorded, and a launch is ordered like a statement") {
    const never_finishing_unasked slow_device;
    pinned_vector<double> in{1, 2, 3};
    pinned_vector<double> out(3);
    auto data = zeros<double>({3});
    device_ptr<double> wide{3};
    device_ptr<short> narrow{2};
    const graph g = graph::record([&] {
        copy_async(in, data);
        wide.fill(0.1);
        narrow.fill(258);
        data += view_of(wide) * view_of(narrow)(1);
        copy_async(data, out);
    });
    CHECK(out == pinned_vector<double>(3));
    for (const double first : {1.0, 5.0}) {
        in[0] = first;
        {
            const stream_scope on{stream{}};
            g.launch();
        }
        data = 0;
        CHECK(out == pinned_vector<double>{first + 0.1 * 258, 2 + 0.1 * 258, 3 + 0.1 * 258});
    }
}

TEST_CASE("scans, sorts and users' functions replay, and the graph keeps the functions alive") {
    auto in = to_gpu({3, 1, 2});
    auto out = zeros<std::int64_t>({3});
    const graph g = graph::record([&] {
        const auto twice = elementwise<int(int)>("twice", "(int x) { return 2 * x; }",
                                                 [factor = std::vector{2}](int x) { return factor[0] * x; });
        out.assign(cumsum(sort(twice(in)), 0));
    });
    g.launch();
    CHECK_ELEMENTS(out, 2, 6, 12);
    in.assign(to_gpu({5, -4, 0}));
    g.launch();
    CHECK_ELEMENTS(out, -8, -8, 2);
}

TEST_CASE("a graph fuses its statements, and keeps the stores that its next launch reads") {
    auto out = zeros<int>({2});
    auto state = std::make_unique<gpu_array<int>>(to_gpu({1, 2}));
    const graph g = graph::record([&] {
        const gpu_array<int> doubled = *state * 2;
        out += doubled;
        *state += 1;
        state.reset();
    });
    CHECK(g.size() == 1);
    g.launch();
    g.launch();
    CHECK_ELEMENTS(out, 2 + 4, 4 + 6);
}

TEST_CASE("an empty array of the body carries its elements from launch to launch") {
    auto x = full({2}, 5), out = zeros<int>({2});
    auto is_first = full({}, true);
    const graph g = graph::record([&] {
        auto before = empty<int>({2});
        out = where(is_first, 0, before);
        before = x;
        is_first = false;
        x += 1;
    });
    for (const int expected : {0, 5, 6}) {
        g.launch();
        CHECK_ELEMENTS(out, expected, expected);
    }
}

TEST_CASE("a body can catch a mistake in a function's source") {
    if (context::current().device().is_host()) return;
    const auto broken = elementwise<int(int)>("broken", "(int x) { return x +; }");
    auto a = to_gpu({1});
    graph::record([&] {
        CHECK_THROWS_AS(a = broken(a), compile_error);
        a += 1;
    }).launch();
    CHECK(a.item() == 2);
}

TEST_CASE("a graph holds only the temporaries that are live together") {
    constexpr std::int64_t size = 1 << 17;
    auto x = zeros<double>({size});
    gpu_array<double> filled_later;
    memory_pool& pool = context::current().pool();
    const std::size_t before = pool.stats().in_use;
    const graph g = graph::record([&] {
        for (int i = 0; i < 40; ++i) x = flip(eval(roll(eval(x + 1), 1)));
        filled_later = empty_like(x);
        x += filled_later;
    });
    CHECK(pool.stats().in_use - before <= 12 * 8 * size);
    filled_later = 100;
    g.launch();
    CHECK((min(x).item() == 140 && max(x).item() == 140));
}

TEST_CASE("each launch draws what the unrecorded program would") {
    using kiln::random::generator;
    generator plain{7}, recorded{7};
    const auto earlier = generator{8}.integers(0, 1000, {5});
    auto expected = zeros<std::int64_t>({5}), actual = zeros<std::int64_t>({5});
    const auto body = [&](generator& source, gpu_array<std::int64_t>& total) {
        total = total * 3 + source.integers(0, 1000, {5}) + earlier;
        source.advance(2);
        total += generator{9}.integers(0, 1000, {5}) * source.integers(0, 1000, {5});
    };
    const graph once = graph::record([&] { body(recorded, actual); });
    CHECK(recorded.position() == 0);
    const graph twice = graph::record([&] { once.launch(), once.launch(); });

    const auto check_launch = [&](const graph& g, int turns) {
        g.launch();
        for (int i = 0; i < turns; ++i) body(plain, expected);
        CHECK(actual.to_vector() == expected.to_vector());
        CHECK(plain == recorded);
    };
    check_launch(once, 1);
    CHECK(plain.integers(0, 1000, {5}).to_vector() == recorded.integers(0, 1000, {5}).to_vector());
    check_launch(twice, 2);
    plain = recorded = generator{11, 3};
    check_launch(once, 1);

    const generator copied = recorded;
    check_launch(once, 1);
    CHECK(copied != recorded);
    CHECK(contains(refusal_of([&] { generator{recorded}.uniform({2}); }), "by reference"));
}

TEST_CASE("a graph goes on drawing after its generator has died") {
    auto drawn = zeros<std::int64_t>({3});
    const graph g = graph::record(
        [&, source = kiln::random::generator{5}]() mutable { drawn = source.integers(0, 1000, {3}); });
    kiln::random::generator plain{5};
    for (int launch = 0; launch < 2; ++launch) {
        g.launch();
        CHECK(drawn.to_vector() == plain.integers(0, 1000, {3}).to_vector());
    }
}

TEST_CASE("a graph follows a generator that is moved, and refuses one that the body rewinds") {
    using kiln::random::generator;
    generator first{5}, second{6}, plain{5};
    auto drawn = zeros<std::int64_t>({3});
    const graph g = graph::record([&] { drawn = first.integers(0, 1000, {3}); });
    std::swap(first, second);
    g.launch();
    CHECK(drawn.to_vector() == plain.integers(0, 1000, {3}).to_vector());
    CHECK((second == plain && first == generator{6}));

    CHECK(contains(refusal_of([&] { drawn = first.integers(0, 9, {3}), first = generator{7}; }),
                   "assign between launches"));
    generator skipped{8};
    const graph skipping = graph::record([&] { skipped.advance(5), drawn += 1; });
    skipping.launch();
    CHECK(skipped.position() == 5);

    const graph outer = graph::record([&] {
        generator local{9};
        graph::record([&] { drawn = local.integers(0, 1000, {3}); }).launch();
    });
    outer.launch();
    outer.launch();
    CHECK(drawn.to_vector() == generator{9}.integers(0, 1000, {3}).to_vector());
}

TEST_CASE("a statement that cannot be recorded is named") {
    auto large = zeros<int>({1 << 20});
    memory_pool& pool = context::current().pool();
    pool.set_limit(0);
    CHECK_REFUSED(out_of_memory, "statement 1 of the graph", graph::record([&] { large = flip(large); }));
    pool.set_limit(std::numeric_limits<std::int64_t>::max());
    CHECK(large(0).item() == 0);
}

TEST_CASE("whatever waits is refused while recording") {
    auto a = ones<int>({2});
    pinned_vector<int> pinned(2);
    const timer clock;
    CHECK(contains(refusal_of([&] { sum(a).item(); }), "item: a graph is being recorded"));
    CHECK(contains(refusal_of([&] { a.to_vector(); }), "reading an array on the host"));
    CHECK(contains(refusal_of([&] { static_cast<void>(fmt::format("{}", a)); }), "on the host"));
    CHECK(contains(refusal_of([&] { copy(a, pinned); }), "copy_async does not"));
    CHECK(contains(refusal_of([&] { copy_async(a, pinned).synchronize(); }), "event::synchronize"));
    CHECK(contains(refusal_of([&] { copy_async(a, pinned), pinned.front(); }), "a recorded copy"));
    CHECK(contains(refusal_of([] { stream::current().synchronize(); }), "stream::synchronize"));
    CHECK(contains(refusal_of([] { context::current().synchronize(); }), "context::synchronize"));
    CHECK(contains(refusal_of([&] { clock.elapsed(); }), "timer::elapsed"));
    CHECK(contains(refusal_of([&] { static_cast<void>(a.borrow()); }), "borrow"));
    CHECK_ELEMENTS(a + 1, 2, 2);
}

TEST_CASE("an array from outside keeps its storage while recording") {
    auto a = to_gpu({1, 2});
    auto b = to_gpu({3, 4});
    CHECK(contains(refusal_of([&] { a = eval(b + 1); }), "moving into an array"));
    CHECK(contains(refusal_of([&] { a = b(0); }), "assigning another shape"));
    CHECK(contains(refusal_of([&] { swap(a, b); }), "tie(a, b).assign(b, a)"));
    CHECK_ELEMENTS(a, 1, 2);
    // This one is refused only at the end, so that neither array is lost.
    CHECK(contains(refusal_of([&] { std::swap(a, b); }), "moving or swapping"));
    CHECK_ELEMENTS(a - b, 2, 2);

    graph::record([&] {
        auto first = eval(a + 1);
        auto second = eval(b + 1);
        std::swap(first, second);
        first = first(0);
        a = first + second;
    }).launch();
    CHECK_ELEMENTS(a, 6, 7);
}

TEST_CASE("a recording takes only its own thread's work, on one device") {
    auto mine = zeros<int>({1});
    auto theirs = zeros<int>({1});
    const graph g = graph::record([&] {
        mine += 1;
        std::thread{[&] { theirs += 1; }}.join();
    });
    CHECK((mine.item() == 0 && theirs.item() == 1 && g.size() == 1));

    if (context::current().device().is_host()) return;
    device_ptr<int> on_host{1, context{device::host()}};
    CHECK(contains(refusal_of([&] { mine += 1, on_host.fill(1); }), "on both cuda:0 and host"));
    CHECK(contains(refusal_of([&] { copy(on_host, mine); }), "on both host and cuda:0"));
}

TEST_CASE("a dropped or failed graph leaves nothing behind") {
    context::current().synchronize();
    const std::size_t in_use = context::current().pool().stats().in_use;
    {
        auto a = ones<int>({100});
        graph::record([&] { a = eval(a + 1) + 1; }).launch();
        CHECK(contains(refusal_of([&] { eval(a + 1).to_vector(); }), "on the host"));
    }
    CHECK(context::current().pool().stats().in_use == in_use);
    if (const stand_in::controls* controls = stand_in::find_controls()) CHECK(controls->live_graphs == 0);
}
