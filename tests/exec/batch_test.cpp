#include "support/check.hpp"
#include "support/raw_cuda.hpp"

#include <kiln/exec/batch/form_budget.hpp>

#include <functional>
#include <numeric>
#include <thread>

using namespace kiln;
using namespace testing;

namespace {

using ints = gpu_array<int>;

template <class Body>
std::uint64_t batched_launches(Body body) {
    context::current().synchronize();
    return launches_in([&] {
        const batch_scope batch;
        body();
    });
}

template <class Action>
std::uint64_t unflushed_launches_in(Action action) {
    const std::uint64_t before = stats().launches;
    action();
    return stats().launches - before;
}

bool is_on_gpu() { return !context::current().device().is_host(); }

/// For a scope, the pool may hold so much more than is in use.
class tight_pool {
public:
    explicit tight_pool(std::int64_t room) {
        pool_.trim();
        pool_.set_limit(static_cast<std::int64_t>(pool_.stats().in_use + pool_.stats().cached) + room);
    }
    tight_pool(const tight_pool&) = delete;
    tight_pool& operator=(const tight_pool&) = delete;
    ~tight_pool() { pool_.set_limit(std::numeric_limits<std::int64_t>::max()); }

private:
    memory_pool& pool_ = context::current().pool();
};

/// Counts the calls of one of the stand-in's functions, for a scope.
class driver_calls {
public:
    explicit driver_calls(std::string_view name) {
        watched_ = name;
        count_ = 0;
        controls_.before_call = [](std::string_view called) { count_ += called == watched_ ? 1 : 0; };
    }
    driver_calls(const driver_calls&) = delete;
    driver_calls& operator=(const driver_calls&) = delete;
    ~driver_calls() { controls_.before_call = nullptr; }

    static int count() { return count_; }

private:
    static inline std::string_view watched_;
    static inline int count_ = 0;
    stand_in::controls& controls_ = *stand_in::find_controls();
};

} // namespace

TEST_CASE("a scope queues statements until a flush, a wait or its end") {
    auto a = to_gpu({1, 2});
    const std::uint64_t before = stats().launches;
    const auto launched = [&] { return stats().launches - before; };
    {
        batch_scope batch;
        a += 1;
        CHECK(launched() == 0);
        batch.flush();
        CHECK(launched() == 1);
        a += 1;
        CHECK_ELEMENTS(a, 3, 4);
        {
            const batch_scope inner;
            a += 1;
        }
        CHECK(launched() == 3);
        a += 1;
        CHECK(launched() == 3);
    }
    CHECK(launched() == 4);
    CHECK_ELEMENTS(a, 5, 6);
}

TEST_CASE("whatever waits or hands something out flushes first") {
    auto a = to_gpu({0});
    const timer clock;
    const std::vector<std::function<void()>> ways{[] { stream::current().synchronize(); },
                                                  [] { context::current().synchronize(); },
                                                  [] { stream::current().record(); },
                                                  [] { stream::current().done(); },
                                                  [] { stream{}.native(); },
                                                  [] { context::current().native(); },
                                                  [] { context::current().pool().trim(); },
                                                  [&] { clock.elapsed(); },
                                                  [&] { static_cast<void>(a.borrow()); }};
    const batch_scope batch;
    for (const auto& way : ways) {
        a += 1;
        CHECK(unflushed_launches_in(way) == 1);
    }
    CHECK(a.item() == std::ssize(ways));
}

TEST_CASE("producers fuse into their consumers, and dead stores are dropped") {
    const auto a = to_gpu({1, 2, 3});
    auto b = empty_like(a);
    CHECK(batched_launches([&] {
              const ints t = a * 2, u = t + 1;
              b = u * t;
          }) == 1);
    CHECK_ELEMENTS(b, 6, 20, 42);

    CHECK(batched_launches([&] { const ints unread = a * 2; }) == 0);
    CHECK(batched_launches([&] {
              b = sum(a * a(all, newaxis), 0) > 0;
              b = a;
          }) == 1);
    CHECK_ELEMENTS(b, 1, 2, 3);
}

TEST_CASE("a store that a view or a named expression can still read is kept") {
    const auto a = to_gpu({1, 2, 3});
    expr<int> named = a;
    std::optional<gpu_view<int>> part;
    {
        const batch_scope batch;
        ints t = a * 2, u = a * 3;
        named = t + 1;
        part.emplace(u(slice{1, 3}));
        const ints used = named * u;
    }
    CHECK_ELEMENTS(named, 3, 5, 7);
    CHECK_ELEMENTS(part.value(), 6, 9);
}

TEST_CASE("siblings share a kernel, and each sees the stores before it") {
    auto x = to_gpu({1, 2}), v = to_gpu({10, 20});
    CHECK(batched_launches([&] {
              x += v;
              v -= x;
          }) == 1);
    CHECK_ELEMENTS(x, 11, 22);
    CHECK_ELEMENTS(v, -1, -2);

    ints lowest, highest;
    CHECK(batched_launches([&] {
              lowest = min(x);
              highest = max(x);
          }) == 1);
    CHECK((lowest.item() == 11 && highest.item() == 22));
}

TEST_CASE("a softmax of four arrays is one kernel") {
    const auto x = log(to_gpu({1.0, 3.0, 2.0, 2.0}, {2, 2}));
    gpu_array<double> p;
    CHECK(batched_launches([&] {
              const gpu_array<double> top = max(x, {1}), e = exp(x - top(all, newaxis)), total = sum(e, 1);
              p = e / total(all, newaxis);
          }) == 1);
    CHECK(allclose(p, to_gpu({0.25, 0.75, 0.5, 0.5}, {2, 2})));
}

TEST_CASE("statements stay apart where fusing would add launches or work") {
    const auto m = full({7, 7}, 2.0);
    auto v = ones({7});
    CHECK(batched_launches([&] {
              for (int i = 0; i < 8; ++i) {
                  const gpu_array<double> w = sum(m * v, 1);
                  v = w / max(w);
              }
          }) <= 16);
    CHECK(all_of(v == 1).item());

    auto outer = ones<float>({1024, 1024});
    const auto angles = zeros<float>({1024});
    CHECK(batched_launches([&] {
              const gpu_array<float> costly = cos(sin(sin(sin(sin(sin(angles))))));
              outer += costly;
          }) == 2);
    CHECK(all_of(outer == 2).item());
}

TEST_CASE("views of a dead temporary look at its formula") {
    const auto a = counting({2, 3});
    ints result;
    const auto through = [&](auto view) {
        CHECK(batched_launches([&] {
                  const ints t = a + 10;
                  result = view(t) * 2;
              }) == 1);
        return result.to_vector();
    };
    CHECK(through([](const ints& t) { return transpose(t); }) == std::vector{20, 26, 22, 28, 24, 30});
    CHECK(through([](const ints& t) { return t(1, slice{{}, {}, -2}); }) == std::vector{30, 26});
    CHECK(through([](const ints& t) { return reshape(t, {3, 2}); }) == std::vector{20, 22, 24, 26, 28, 30});
    CHECK(through([](const ints& t) { return t(0) - t(1); }) == std::vector{-6, -6, -6});
}

TEST_CASE("statements whose views overlap keep their order") {
    auto a = counting({6});
    {
        const batch_scope batch;
        const ints before = a;
        a(slice{1, 6}) = before(slice{0, 5});
        a(0) = a(5);
        a(slice{0, 2}) += flip(a(slice{0, 2}));
        a = take(a, 5 - counting({6}), clamp) + before;
    }
    CHECK_ELEMENTS(a, 4, 4, 4, 4, 8, 9);
}

TEST_CASE("a fused store rounds and wraps as the array would") {
    const auto x = to_gpu({1.0004F, 300.0F});
    gpu_array<float> y;
    CHECK(batched_launches([&] {
              const gpu_array<half> narrow = astype<half>(x);
              const gpu_array<std::uint8_t> byte = astype<std::uint8_t>(astype<int>(x));
              y = astype<float>(narrow) + byte;
          }) == 1);
    CHECK_ELEMENTS(y, 2.0F, 344.0F);
}

TEST_CASE("a loop settles on a few kernels, whatever its scalars, slices and flushes") {
    auto x = zeros<unsigned>({8}), y = ones<unsigned>({8});
    std::vector<unsigned> expected_x(8, 0), expected_y(8, 1);
    const std::uint64_t compiles = stats().compiles;
    const std::uint64_t launches = batched_launches([&] {
        for (unsigned k = 0; k < 400; ++k) {
            const slice part{0, 2 + k % 7};
            x(part) += y(part) * k;
            y(part) ^= x(part);
            if (k % 37 == 0) context::current().synchronize();
            for (std::size_t i = 0; i < 2 + k % 7; ++i) expected_y[i] ^= expected_x[i] += expected_y[i] * k;
        }
    });
    CHECK(launches <= 400);
    CHECK(stats().compiles - compiles <= 3);
    CHECK((x.to_vector() == expected_x && y.to_vector() == expected_y));
}

TEST_CASE("few kinds of statement in many orders make few kernels") {
    detail::form_budget budget;
    for (std::uint64_t form = 0; form < 5; ++form) budget.note_statement(form);
    int allowed = 0;
    for (std::uint64_t order = 0; order < 1000; ++order) allowed += budget.allows(order) ? 1 : 0;
    CHECK(allowed == 42);
    CHECK(budget.allows(0));

    int sightings = 1;
    while (!budget.allows(5000)) ++sightings;
    CHECK(sightings == 200);
}

TEST_CASE("launches that repeat go as kept graphs, with new arguments") {
    if (!stand_in::find_controls()) return;
    const stream own;
    const stream_scope on{own};
    auto a = zeros<int>({40});
    std::vector<int> expected(40);
    const std::int64_t graphs = stand_in::find_controls()->live_graphs;
    {
        const driver_calls single{"cuLaunchKernelEx"};
        const batch_scope batch;
        for (int k = 0; k < 3000; ++k) {
            // Each reads the element that the one before wrote, through another view.
            const auto i = static_cast<std::size_t>(k % 38);
            a(slice{k % 38 + 1, k % 38 + 2}) = (a(k % 38) + k) % 1000;
            expected[i + 1] = (expected[i] + k) % 1000;
        }
        CHECK(driver_calls::count() < 600);
    }
    CHECK(a.to_vector() == expected);
    CHECK(stand_in::find_controls()->live_graphs - graphs <= 2 * 8);
}

TEST_CASE("a kept plan follows other arrays, offsets, scalars and overlaps") {
    auto a = counting({64}), b = counting({64});
    std::vector<int> x(64), y(64);
    std::iota(x.begin(), x.end(), 0);
    y = x;
    const batch_scope batch;
    for (std::size_t k = 0; k < 240; ++k) {
        // The two slices are now apart, now the same, and now overlap.
        const std::size_t to = k % 5, from = k / 30 % 4 * 4;
        const int shift = static_cast<int>(k % 3), factor = static_cast<int>(k);
        const ints t = roll(b(slice{0, 8}), shift) * factor;
        a(slice{to, to + 8}) = (a(slice{from, from + 8}) + t + max(b)) % 101;

        const std::vector before = x;
        for (std::size_t i = 0; i < 8; ++i)
            x[to + i] = (before[from + i] + y[(i + 8 - k % 3) % 8] * factor + std::ranges::max(y)) % 101;
        std::swap(a, b);
        std::swap(x, y);
    }
    CHECK((a.to_vector() == x && b.to_vector() == y));
}

TEST_CASE("a kept plan that merged equal terms is not used when their scalars differ") {
    const auto x = counting({40'000});
    std::vector<gpu_array<std::int64_t>> gaps;
    const batch_scope batch;
    for (int k = 0; k < 12; ++k) {
        gaps.emplace_back(sum(x % (k < 8 ? 2 : 4)) - sum(x % 2));
        stream::current().synchronize();
    }
    CHECK((gaps[7].item() == 0 && gaps[8].item() == 40'000 && gaps[11].item() == 40'000));
}

TEST_CASE("a window holds at most 64 MiB more than the program does") {
    memory_pool& pool = context::current().pool();
    constexpr std::int64_t bytes = 4 << 20;
    auto x = zeros<double>({bytes / 8});
    context::current().synchronize();
    pool.reset_peak();
    const std::size_t before = pool.stats().in_use;
    {
        const batch_scope batch;
        for (int i = 0; i < 40; ++i) x = eval(x + 1);
    }
    CHECK(pool.stats().peak_in_use - before <= bytes + (64 << 20));
    CHECK(pool.stats().in_use == before);
    CHECK(x(7).item() == 40);

    const tight_pool room_for_one{bytes};
    const batch_scope batch;
    for (int i = 0; i < 4; ++i) x = eval(x + 1);
    CHECK(x(7).item() == 44);
}

TEST_CASE("a chain of large temporaries stays one kernel, and lets go of them as it grows") {
    const auto a = ones<double>({7 << 20});
    auto total = zeros<double>({});
    const auto next = [](const gpu_array<double>& x) { return eval(x * 2); };
    memory_pool& pool = context::current().pool();
    pool.reset_peak();
    const std::size_t before = pool.stats().in_use;
    CHECK(batched_launches([&] {
              gpu_array<double> x = next(a);
              for (int i = 0; i < 5; ++i) x = next(x);
              total = x(5) + x(9);
          }) == 1);
    CHECK(pool.stats().peak_in_use - before == 2 * (std::size_t{56} << 20U));
    CHECK(total.item() == 128);
}

TEST_CASE("another thread that touches an array comes after the work queued for it") {
    const never_finishing_unasked slow_device;
    auto written = to_gpu({1}), read = to_gpu({10}), result = to_gpu({0});
    for (const bool is_other_batched : {false, true}) {
        const batch_scope batch;
        written = 2;
        result = read + 1;
        int seen = 0;
        std::thread{[&] {
            std::optional<batch_scope> other;
            if (is_other_batched) other.emplace();
            read += 10;
            seen = eval(written * 3).item();
        }}.join();
        CHECK(seen == 6);
        CHECK(result.item() == (is_other_batched ? 21 : 11));
    }
}

TEST_CASE("threads that only read an array leave each other's batches alone") {
    const auto shared = to_gpu({1});
    auto mine = to_gpu({0}), theirs = to_gpu({0});
    const batch_scope batch;
    mine += shared;
    CHECK(unflushed_launches_in([&] { std::thread{[&] { theirs += shared; }}.join(); }) == 1);
    CHECK(mine.item() + theirs.item() == 2);
}

TEST_CASE("memory that others can see is never queued") {
    auto a = to_gpu({1, 2});
    const auto elsewhere = allocate_elsewhere<int>(2);
    const auto foreign = view_of(elsewhere.get(), {2});
    const batch_scope batch;
    CHECK(unflushed_launches_in([&] { foreign = a + 1; }) == 1);
    const auto lent = a.borrow();
    CHECK(unflushed_launches_in([&] { a *= 5; }) == 1);
    copy_elsewhere(lent.get(), elsewhere.get(), 1, stream::current());
    CHECK_ELEMENTS(foreign, 5, 3);
}

TEST_CASE("errors of shape come from their statement, and the batch goes on") {
    auto a = to_gpu({1, 2});
    const batch_scope batch;
    a += 1;
    CHECK_REFUSED(shape_error, "(3,)", a += zeros<int>({3}));
    CHECK_REFUSED(index_error, "5", a = take(a, to_gpu({0, 5})));
    a += 1;
    CHECK_ELEMENTS(a, 3, 4);
}

TEST_CASE("a deferred error names its statement, and spares those that do not depend on it") {
    constexpr std::int64_t size = 1 << 20;
    auto large = zeros<int>({size});
    auto other = to_gpu({1}), dependent = to_gpu({1});
    const tight_pool no_room{0};
    const auto queue = [&] {
        other += 1;
        large = flip(large) + 1;
        dependent = large(slice{0, 1});
        other += 1;
    };
    {
        batch_scope batch;
        queue();
        CHECK_REFUSED(out_of_memory,
                      "statement 2 of the batch, int32(1048576,) = add(int32(1048576,), scalar): out of",
                      batch.flush());
        batch.flush();
    }
    CHECK((other.item() == 3 && large(0).item() == 0));

    {
        const batch_scope batch;
        queue();
    }
    CHECK(other.item() == 5);
    CHECK_REFUSED(out_of_memory, "statement 2 of the batch", dependent.item());
    CHECK_REFUSED(out_of_memory, "statement 2 of the batch", large += 1);
    large += 1;
    CHECK(large(0).item() == 1);
}

TEST_CASE("a deferred error does not reach later reductions through the stream's scratch") {
    constexpr std::int64_t size = 1 << 20;
    auto large = zeros<float>({size}), total = zeros<float>({});
    const auto terms = ones<float>({size});
    total = sum(terms);
    {
        const tight_pool no_room{0};
        const batch_scope batch;
        large = flip(large) + 1;
        large(0) = sum(terms);
    }
    CHECK_REFUSED(out_of_memory, "statement 1 of the batch", large(0).item());
    {
        const batch_scope batch;
        total = sum(terms);
    }
    CHECK(total.item() == float{size});
    CHECK(sum(terms).item() == float{size});
}

TEST_CASE("a fused group that does not compile is run apart, and only the culprit fails") {
    if (!is_on_gpu()) return;
    const auto broken = elementwise<int(int)>("broken", "(int x) { return x +; }");
    auto a = to_gpu({1}), b = to_gpu({1}), c = to_gpu({1});
    batch_scope batch;
    a += 1;
    b = broken(a);
    c += a;
    CHECK_REFUSED(compile_error, "statement 2 of the batch, int32(1,) = broken(int32(1,))", batch.flush());
    CHECK((a.item() == 2 && c.item() == 3));
}

TEST_CASE("a host function runs with its statement") {
    if (is_on_gpu()) return;
    auto a = to_gpu({1});
    const batch_scope batch;
    a += 1;
    for (int step = 1; step <= 2; ++step)
        a = elementwise<int(int)>("stepped", "(int x) { return x; }",
                                  [&step](int x) { return x * 10 + step; })(a);
    CHECK(a.item() == 212);
}

TEST_CASE("layers that share a growing length keep their own arrays, scalars and launches") {
    constexpr int layers = 6, width = 64, steps = 12;
    const auto history = counting({layers, steps, width});
    const auto weights = ones<int>({width, width});
    auto totals = zeros<int>({layers, width});
    const auto run = [&] {
        for (int length = 2; length <= steps; ++length) {
            for (int layer = 0; layer < layers; ++layer) {
                const gpu_array<int> mixed = sum(history(layer, slice{0, length}) % (layer + 2), 0);
                totals(layer) += dot(mixed, weights) + length;
            }
        }
    };
    const std::uint64_t apart = launches_in(run);
    CHECK(launches_in([&] {
              const batch_scope batch;
              run();
          }) <= apart);

    std::vector<int> expected;
    for (int layer = 0; layer < layers; ++layer) {
        int total = 0;
        for (int length = 2; length <= steps; ++length) {
            for (int i = 0; i < length * width; ++i) total += (layer * steps * width + i) % (layer + 2);
            total += length;
        }
        expected.insert(expected.end(), width, 2 * total);
    }
    CHECK(totals.to_vector() == expected);
}
