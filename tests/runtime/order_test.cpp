// Work runs in program order whatever the streams and threads, and only related work waits.

#include "support/own_kernels.hpp"

#include <kiln/kiln.hpp>

#include <numeric>
#include <random>
#include <shared_mutex>
#include <thread>

using namespace kiln;
using namespace safety;

namespace {

using values = std::vector<unsigned>;
using array = gpu_array<unsigned>;
constexpr std::size_t length = 512;

array filled(unsigned value) { return full({length}, value); }
bool is_all(const array& actual, unsigned value) { return actual.to_vector() == values(length, value); }
bool is_all(const pinned_vector<unsigned>& actual, unsigned value) {
    return values(actual.begin(), actual.end()) == values(length, value);
}

template <class Action>
void on(const stream& target, Action action) {
    const stream_scope scope{target};
    action();
}

template <class Action>
void on_threads(unsigned count, Action action) {
    std::vector<std::jthread> threads;
    for (unsigned i = 0; i < count; ++i) threads.emplace_back(action, i);
}

/// Threads that apply random statements to shared arrays, and the same to a vector beside each.
class random_program {
public:
    random_program() {
        for (slot& each : slots_) each.real = to_gpu(each.plain);
    }

    void run_thread(unsigned seed) {
        std::mt19937 random{seed};
        for (int step = 0; step < 200; ++step) {
            const std::size_t choice = random() % (streams_.size() + 1);
            const stream_scope scope{choice < streams_.size() ? streams_[choice] : stream::current()};
            if (random() % 16 == 0) occupy(stream::current(), std::chrono::milliseconds{1});

            // These locks only say what the program's order is. Readers share theirs, and so meet inside
            // kiln.
            const std::size_t from = random() % slots_.size();
            const std::size_t to = (from + 1 + random() % (slots_.size() - 1)) % slots_.size();
            std::shared_lock reading{slots_[from].mutex, std::defer_lock};
            std::unique_lock writing{slots_[to].mutex, std::defer_lock};
            std::lock(reading, writing);
            change(slots_[to], slots_[from], random);
        }
    }

    void check() const {
        for (const slot& each : slots_) EXPECT(each.real.to_vector() == each.plain);
    }

private:
    struct slot {
        std::shared_mutex mutex;
        array real;
        values plain = values(length, 1);
        /// Left for whichever thread comes next, and perhaps the last owner of its storage by then.
        expr<unsigned> parcel = filled(0);
        values parcel_plain = values(length, 0);
    };

    void change(slot& target, const slot& source, std::mt19937& random) const {
        const auto each_element = [&](auto value_at) {
            for (std::size_t i = 0; i < length; ++i) target.plain[i] = value_at(i);
        };
        switch (random() % 12) {
        case 0:
            each_element([&](std::size_t) { return static_cast<unsigned>(random()); });
            target.real = to_gpu(target.plain);
            return;
        case 1:
        case 2:
            target.real = 3 * target.real + source.real;
            return each_element([&](std::size_t i) { return 3 * target.plain[i] + source.plain[i]; });
        case 3:
        case 4:
            target.real = eval(source.real + 1);
            return each_element([&](std::size_t i) { return source.plain[i] + 1; });
        case 5: {
            const std::size_t first = random() % (length - 100);
            target.real(slice{first, first + 100}) = flip(source.real)(slice{0, 100});
            for (std::size_t i = 0; i < 100; ++i) target.plain[first + i] = source.plain[length - 1 - i];
            return;
        }
        case 6:
            target.real ^= max(source.real);
            return each_element([&, most = *std::max_element(source.plain.begin(), source.plain.end())](
                                    std::size_t i) { return target.plain[i] ^ most; });
        case 7: return copy_through(pinned_vector<unsigned>(length), target, source);
        case 8: return copy_through(device_ptr<unsigned>{length, elsewhere_}, target, source);
        case 9:
            target.parcel = eval(source.real + 1) + 1;
            for (std::size_t i = 0; i < length; ++i) target.parcel_plain[i] = source.plain[i] + 2;
            return;
        case 10:
            target.real = source.parcel;
            target.plain = source.parcel_plain;
            return;
        default: EXPECT(source.real.to_vector() == source.plain);
        }
    }

    template <class Buffer>
    static void copy_through(Buffer between, slot& target, const slot& source) {
        copy_async(source.real, between);
        copy_async(between, target.real);
        target.plain = source.plain;
    }

    std::array<stream, 4> streams_;
    std::array<slot, 12> slots_;
    context elsewhere_{device::count() > 1 ? device::cuda(1) : device::host()};
};

} // namespace

SCENARIO("threads", "random programs over 4 streams and 8 threads give the values of program order") {
    for (unsigned seed = 0; seed < 4; ++seed) {
        random_program program;
        on_threads(8, [&](unsigned thread) { program.run_thread(8 * seed + thread); });
        program.check();
    }
}

SCENARIO("threads", "x = y + 1 against y = x + 1 neither deadlocks nor tears") {
    constexpr unsigned rounds = 1000;
    std::array pair{filled(0), filled(0)};
    on_threads(2, [&](unsigned thread) {
        for (unsigned i = 0; i < rounds; ++i) pair[thread].assign(pair[1 - thread] + 1);
    });
    const unsigned x = pair[0](0).item();
    const unsigned y = pair[1](0).item();
    EXPECT(is_all(pair[0], x) && is_all(pair[1], y));
    EXPECT((x == y + 1 || y == x + 1) && std::max(x, y) <= 2 * rounds);
}

SCENARIO("threads", "threads that update one array lose no update") {
    array total = filled(0);
    on_threads(8, [&](unsigned) {
        for (int i = 0; i < 100; ++i) total.assign(total + 1);
    });
    EXPECT(is_all(total, 800));
}

SCENARIO("threads", "batches that share arrays and a stream lose no update") {
    const stream shared;
    const array one = filled(1);
    array total = filled(0);
    on_threads(6, [&](unsigned thread) {
        const stream_scope scope{thread % 2 == 0 ? shared : stream::current()};
        std::optional<batch_scope> batch;
        if (thread > 0) batch.emplace();
        array own = filled(0);
        for (int i = 1; i <= 300; ++i) {
            own = eval(flip(own) + one);
            if (i % 100 == 0) total += own;
        }
    });
    EXPECT(is_all(total, 6 * 600));
}

SCENARIO("threads", "threads share a stream for reductions that span blocks") {
    const stream shared;
    on_threads(4, [&](unsigned thread) {
        const stream_scope scope{thread % 2 == 0 ? shared : stream::current()};
        const array same = full({100'000}, thread);
        for (int i = 0; i < 4; ++i) EXPECT(sum(same).item() == 100'000 * thread);
    });
}

SCENARIO("order", "a read waits for a slow write, and a write for a slow read or write") {
    const stream slow;
    with_long_delay([&](auto delay) {
        array written = filled(1);
        array read = filled(2);
        array overwritten = filled(3);
        array seen = filled(0);
        const auto slowly = [&](auto statement) {
            occupy(slow, delay);
            on(slow, statement);
        };
        slowly([&] { written = 5; });
        EXPECT(is_all(written + 1, 6));
        slowly([&] { seen = read + 1; });
        read = 7;
        EXPECT(is_all(seen, 3));
        slowly([&] { overwritten = 8; });
        overwritten = 9;
        slow.synchronize();
        EXPECT(is_all(overwritten, 9));
    });
}

SCENARIO("order", "a slow reader sees the old values of an array that was dropped") {
    const stream slow;
    with_long_delay([&](auto delay) {
        array seen = filled(0);
        array dropped = filled(1);
        occupy(slow, delay);
        on(slow, [&] { seen = dropped + 1; });
        dropped = {};
        const array next = filled(7);
        EXPECT(is_all(seen, 2) && is_all(next, 7));
    });
}

SCENARIO("order", "memory that a full pool hands on waits for its last user, also through a raw pointer") {
    const stream slow;
    memory_pool& pool = context::current().pool();
    with_long_delay([&](auto delay) {
        pool.set_limit(pool_stats{}.limit);
        pool.trim();
        array seen = filled(0);
        array dropped = full({2 * length}, 1U);
        pool.set_limit(pool.stats().in_use + pool.stats().cached);
        const auto rest = pool.allocate(pool.stats().cached);
        occupy(slow, delay);
        on(slow, [&] { seen = dropped(slice{length, {}}) + dropped(slice{0, length}); });
        dropped = {};

        // The block is split, and each half goes to another stream.
        const stream other;
        const device_ptr<unsigned> raw{length};
        launch(stream::current(),
               R"(extern "C" __global__ void run(unsigned* out) { out[threadIdx.x] = 7; })", length,
               raw.get());
        on(other, [&] { EXPECT(is_all(filled(8), 8)); });
        EXPECT(is_all(seen, 2));
        context::current().synchronize();
    });
}

SCENARIO("order", "trimming waits for the work on a dropped array") {
    const stream slow;
    with_long_delay([&](auto delay) {
        pinned_vector<unsigned> seen(length);
        occupy(slow, delay);
        on(slow, [&] { copy_async(filled(4), seen); });
        context::current().pool().trim();
        EXPECT(context::current().pool().stats().cached == 0);
        EXPECT(is_all(seen, 4));
    });
}

SCENARIO("order", "an upload sends the old values of a pinned_vector that is dropped, grown or written") {
    using change = void (*)(pinned_vector<unsigned>&);
    const std::array<change, 4> changes{
        [](auto& sent) { sent = {}; }, [](auto& sent) { sent.resize(9 * length); },
        [](auto& sent) { sent[3] = 9; }, [](auto& sent) { copy(values(length, 9), sent); }};
    const stream slow;
    with_long_delay([&](auto delay) {
        for (const change& alter : changes) {
            array arrived = filled(0);
            pinned_vector<unsigned> sent(length, 1);
            occupy(slow, delay);
            on(slow, [&] { copy_async(sent, arrived); });
            alter(sent);
            const pinned_vector<unsigned> next(length, 7);
            EXPECT(is_all(arrived, 1));
        }
    });
}

SCENARIO("order", "a download reaches a pinned_vector that is read or grown, and spares its successor") {
    const stream slow;
    with_long_delay([&](auto delay) {
        const array source = filled(1);
        const auto downloading = [&] {
            pinned_vector<unsigned> target(length);
            occupy(slow, delay);
            on(slow, [&] { copy_async(source, target); });
            return target;
        };
        EXPECT(is_all(downloading(), 1));
        pinned_vector<unsigned> grown = downloading();
        grown.reserve(9 * length);
        EXPECT(is_all(grown, 1));

        downloading();
        const pinned_vector<unsigned> next(length, 7);
        slow.synchronize();
        EXPECT(is_all(next, 7));
    });
}

SCENARIO("order", "with no pinned memory left, a vector grows into a busy block only after its copy") {
    detail::block_pool& pinned_pool = state_of(context::current()).pinned_memory;
    with_long_delay([&](auto delay) {
        pinned_pool.set_limit(pool_stats{}.limit);
        pinned_pool.trim();
        array arrived = filled(0);
        pinned_vector<unsigned> growing(1, 7);
        pinned_vector<unsigned> sent(length, 1);
        const pinned_vector<std::byte> rest(pinned_pool.stats().cached);
        pinned_pool.set_limit(pinned_pool.stats().in_use);
        occupy(stream::current(), delay);
        copy_async(sent, arrived);
        sent = {};
        growing.reserve(length);
        pinned_pool.set_limit(pool_stats{}.limit);
        EXPECT(is_all(arrived, 1));
    });
}

SCENARIO("order", "a large upload behind slow work does not overwrite its own staging buffers") {
    values sent(10'000'000);
    std::iota(sent.begin(), sent.end(), 0U);
    device_ptr<unsigned> arrived{sent.size()};
    with_long_delay([&](auto delay) {
        values returned(sent.size());
        occupy(stream::current(), delay);
        copy(sent, arrived);
        copy(arrived, returned);
        EXPECT(returned == sent);
    });
}

SCENARIO("order", "uploads do not wait for slow work, and leave their source free") {
    with_long_delay([&](auto delay) {
        std::vector<array> arrived;
        for (const int size : {1, 4096, 4097}) arrived.push_back(full({size}, 0U));
        occupy(stream::current(), delay);
        for (array& each : arrived) {
            values sent(static_cast<std::size_t>(each.size()), 3);
            copy(sent, each);
            std::fill(sent.begin(), sent.end(), 4);
        }
        EXPECT(delay.count() == 0 || !stream::current().done());
        for (const array& each : arrived)
            EXPECT(sum(each).item() == 3 * static_cast<std::uint64_t>(each.size()));
    });
}

SCENARIO("order", "a small upload is done with memory that others have pinned, on the legacy stream too") {
    void* theirs = nullptr;
    array arrived = filled(0);
    const detail::active_context entered{state_of(context::current()).native};
    CALL_DRIVER(cuMemHostAlloc, 2020, &theirs, length * sizeof(unsigned), 0U);
    const std::span sent{static_cast<unsigned*>(theirs), length};
    for (const stream& queue : {stream{}, stream::from_native(nullptr)}) {
        with_long_delay([&](auto delay) {
            const stream_scope scope{queue};
            arrived = 0U;
            std::fill(sent.begin(), sent.end(), 3);
            occupy(queue, delay);
            copy(sent, arrived);
            std::fill(sent.begin(), sent.end(), 4);
            EXPECT(is_all(arrived, 3));
        });
    }
    CALL_DRIVER(cuMemFreeHost, 2000, theirs);
}

SCENARIO("order", "a timer waits for the work that it measures") {
    with_long_delay([&](auto delay) {
        const timer clock;
        occupy(stream::current(), delay);
        EXPECT(clock.elapsed().count() > 0 && stream::current().done());
    });
}

SCENARIO("order", "copy is done with a host range when it returns") {
    with_long_delay([&](auto delay) {
        array first = filled(0);
        array second = filled(0);
        pinned_vector<unsigned> pinned(length, 1);
        const std::span inside{pinned};
        values plain(length, 2);
        occupy(stream::current(), delay);
        copy(plain, second);
        plain[0] = 9;
        copy(inside, first);
        inside[0] = 9;
        EXPECT(is_all(first, 1) && is_all(second, 2));

        occupy(stream::current(), delay);
        copy(second, inside);
        EXPECT(inside[0] == 2);
    });
}

SCENARIO("order", "an array of the host device is complete when a copy from the GPU returns") {
    with_long_delay([&](auto delay) {
        const array source = filled(3);
        const stream on_gpu = stream::current();
        on(stream{context{device::host()}}, [&] {
            array on_host = filled(0);
            occupy(on_gpu, delay);
            copy_async(source, on_host);
            EXPECT(is_all(on_host + 1, 4));
        });
    });
}

SCENARIO("order", "an event orders work that kiln cannot see") {
    const stream slow;
    with_long_delay([&](auto delay) {
        device_ptr<unsigned> raw{length};
        context::current().synchronize();
        occupy(slow, delay);
        launch(slow, R"(extern "C" __global__ void run(unsigned* out) { out[threadIdx.x] = 7; })", length,
               raw.get());
        stream::current().wait(slow.record());
        values seen(length);
        copy(raw, seen);
        EXPECT(seen == values(length, 7));
    });
}

SCENARIO("order", "a new array on another stream does not wait for the writer of a dropped one") {
    const stream slow;
    with_long_delay([&](auto delay) {
        // A block between two live ones stays apart when it is freed, so the new array gets other memory.
        const array before = filled(0);
        array dropped = filled(0);
        array result = filled(0);
        const stream quick;
        context::current().synchronize();
        occupy(slow, delay);
        const event freed = slow.record();
        on(slow, [&] {
            dropped = 1;
            result = dropped + 1;
        });
        dropped = array{};

        on(quick, [&] { EXPECT(is_all(filled(4), 4)); });
        EXPECT(delay.count() == 0 || !freed.done());
        EXPECT(is_all(result, 2));
    });
}

SCENARIO("order", "independent work and fellow readers do not wait for a slow stream") {
    const stream slow;
    with_long_delay([&](auto delay) {
        const array shared = filled(1);
        array result = filled(0);
        pinned_vector<unsigned> seen(length);
        occupy(slow, delay);
        const event freed = slow.record();
        on(slow, [&] { result = eval(shared + 1) + 1; });

        copy_async(eval(shared + 4), seen);
        EXPECT(is_all(seen, 5));
        EXPECT(delay.count() == 0 || !freed.done());
        EXPECT(is_all(result, 3));
    });
}

SCENARIO("order", "kiln leaves the thread's current context as it found it") {
    const auto current_after_work = [] {
        EXPECT(is_all(filled(1) + 1, 2));
        CUcontext current = nullptr;
        CALL_DRIVER(cuCtxGetCurrent, 4000, &current);
        return current;
    };
    EXPECT(current_after_work() == nullptr);
    for (int ordinal = 0; ordinal < device::count(); ++ordinal) {
        CUcontext chosen = context{device::cuda(ordinal)}.native();
        CALL_DRIVER(cuCtxPushCurrent, 4000, chosen);
        EXPECT(current_after_work() == chosen);
    }
}

SCENARIO("order", "a stream that other code is capturing is refused, and the capture stays whole") {
    const stream owner;
    const stream theirs = stream::from_native(owner.native());
    array a = filled(1);
    const event filled_a = stream::current().record();
    CALL_DRIVER(cuStreamBeginCapture, 10010, owner.native(), CU_STREAM_CAPTURE_MODE_GLOBAL);
    for (const stream& captured : {theirs, owner}) {
        const stream_scope scope{captured};
        const auto is_refused = [](auto action) {
            return contains(message_of<unsupported>(action), "graph::record");
        };
        EXPECT(is_refused([&] { a = a * 7 + 5; }));
        EXPECT(is_refused([&] { eval(sum(a)); }));
        EXPECT(is_refused([&] { a.to_vector(); }));
        EXPECT(is_refused([&] { const auto lent = a.borrow(); }));
        EXPECT(is_refused([&] { captured.wait(filled_a); }));
        EXPECT(is_refused([&] { captured.record(); }));
        EXPECT(is_refused([&] { captured.synchronize(); }));
        EXPECT(is_refused([&] { return timer{}; }));
    }
    CUgraph made = nullptr;
    CALL_DRIVER(cuStreamEndCapture, 10000, owner.native(), &made);
    CALL_DRIVER(cuGraphDestroy, 10000, made);
    const stream_scope scope{theirs};
    a += 1;
    EXPECT(is_all(a, 2));
}

SCENARIO("two_gpus", "a statement runs on its operands' device, and only copy crosses") {
    const array first = filled(1);
    array second;
    on(stream{context{device::cuda(1)}}, [&] { second = filled(2); });
    EXPECT(contains(message_of<value_error>([&] { eval(first + second); }), "cuda:0 and cuda:1"));

    const array result = second + 1;
    EXPECT(result.context().device() == device::cuda(1));
    copy(first, second);
    EXPECT(is_all(result, 3) && is_all(second + 1, 2));
}

SCENARIO("sleep", "wait::sleep takes under 5% of a core through a one-second kernel") {
    const stream busy;
    occupy(busy, {});
    const auto share_of_core = [&](auto await) {
        const auto start = std::chrono::steady_clock::now();
        occupy(busy, std::chrono::seconds{1});
        const std::clock_t before = std::clock();
        await();
        const double used = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
        const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
        EXPECT(busy.done() && waited.count() > 0.9);
        return used / waited.count();
    };
    for (const double share : {share_of_core([&] { busy.synchronize(wait::sleep); }),
                               share_of_core([&] { busy.record().synchronize(wait::sleep); }),
                               share_of_core([&] { busy.context().synchronize(wait::sleep); })}) {
        if (share >= 0.05)
            fail(fmt::format("under 5% of a core, not {:.1f}%", 100 * share), __FILE__, __LINE__);
    }
}
