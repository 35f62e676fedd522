// A failing driver call or kernel is an exception, and leaves nothing behind. A slow call does no harm.

#include "stand_in/controls.hpp"
#include "support/scenario.hpp"

#include <kiln/kiln.hpp>
#include <kiln/runtime/order/submit.hpp>

#include <sys/wait.h>

#include <semaphore>
#include <thread>

using namespace kiln;
using namespace safety;

namespace {

void typical_program() {
    const timer clock;
    const gpu_array<int> uploaded = to_gpu(std::vector(100, 2));
    const stream second;
    pinned_vector<int> result(100);
    {
        const stream_scope on{second};
        device_ptr<double> scratch{3};
        scratch.fill(0.1);
        copy_async(uploaded + 1, result);
    }
    EXPECT(sum(broadcast_to(uploaded, {200, 100})).item() == 40'000);
    EXPECT(result[99] == 3);
    second.synchronize(wait::sleep);
    EXPECT(clock.elapsed().count() > 0);
    context::current().pool().trim();
}

/// On a thread of its own, so that its default stream goes away. Returns whether it threw.
bool throws_in_typical_program() {
    bool has_thrown = false;
    std::thread{[&] { has_thrown = !message_of<cuda_error>(typical_program).empty(); }}.join();
    return has_thrown;
}

/// False if the program makes fewer calls than that.
bool survives_failure_of_call(std::int64_t number) {
    stand_in::controls& driver = *stand_in::find_controls();
    driver.calls_until_failure = number;
    const bool has_thrown = throws_in_typical_program();
    if (std::exchange(driver.calls_until_failure, 0) > 0) return false;

    // A cached kernel that does not load is compiled again, and a destructor goes on without its context.
    const std::string_view call = driver.failed_call;
    if (!has_thrown && !call.starts_with("cuModule") && call != "cuCtxPushCurrent" &&
        call != "cuCtxGetCurrent")
        fail(fmt::format("an exception from call {}, {}", number, call), __FILE__, __LINE__);

    const auto expect_no_leak = [&] {
        context::current().pool().trim();
        EXPECT(context::current().pool().stats().in_use == 0);
        EXPECT(driver.live_allocations == 0 && driver.live_streams == 0);
        EXPECT(driver.live_timed_events == 0 && driver.live_events < 16);
    };
    expect_no_leak();
    EXPECT(!throws_in_typical_program());
    expect_no_leak();
    EXPECT(driver.live_modules == 2);
    return true;
}

/// The message of the error that a kernel's wild store leads to.
std::string message_of_fault(const gpu_array<int>& healthy) {
    gpu_array<int> broken = healthy + 1;
    std::byte*& address = region_of(*node_of(broken)).owner->address;
    address = reinterpret_cast<std::byte*>(std::uintptr_t{1} << 12U);
    return message_of<cuda_error>([&] {
        broken = healthy + 1;
        stream::current().synchronize();
    });
}

} // namespace

SCENARIO("failing_calls", "each driver call from the start of a process fails in turn") {
    constexpr int past_the_end = 3;
    std::int64_t number = 1;
    for (;; ++number) {
        const int status =
            status_of_fork([&] { std::_Exit(survives_failure_of_call(number) ? 0 : past_the_end); });
        if (WIFEXITED(status) && WEXITSTATUS(status) == past_the_end) break;
        if (status != 0) fail(fmt::format("to survive the failure of call {}", number), __FILE__, __LINE__);
    }
    EXPECT(number > 150);
}

SCENARIO("failing_warm_calls", "each driver call of a warm program fails in turn") {
    EXPECT(!throws_in_typical_program());
    std::int64_t number = 1;
    while (survives_failure_of_call(number)) ++number;
    EXPECT(number > 50);
}

SCENARIO("failing_warm_calls", "when a driver call fails in a batch, each array is right or says why not") {
    stand_in::controls& driver = *stand_in::find_controls();
    // False if the program makes fewer calls than that.
    const auto run = [&](std::int64_t failing_call) {
        const stream own;
        const stream_scope on{own};
        std::array arrays{zeros<int>({3}), zeros<int>({3})};
        own.synchronize();
        driver.calls_until_failure = failing_call;
        const auto loop = [&] {
            for (int turn = 0; turn < 5; ++turn) {
                const batch_scope batch;
                for (std::size_t i = 0; i < 4; ++i) arrays[1 - i % 2] = flip(arrays[i % 2]) + turn;
            }
        };
        const bool has_thrown = !message_of<cuda_error>(loop).empty();
        const bool has_failed = std::exchange(driver.calls_until_failure, 0) == 0;
        message_of<cuda_error>([&] { EXPECT(has_thrown || arrays[0].to_vector() == std::vector(3, 40)); });
        message_of<cuda_error>([&] { EXPECT(has_thrown || arrays[1].to_vector() == std::vector(3, 36)); });
        message_of<cuda_error>([&] { arrays[0] = 0; });
        arrays[0] = 7;
        EXPECT(arrays[0].to_vector() == std::vector(3, 7));
        return has_failed;
    };
    run(0);
    std::int64_t number = 1;
    while (run(number)) ++number;
    EXPECT(number > 20);
    EXPECT(driver.live_graphs == 0 && context::current().pool().stats().in_use == 0);
}

SCENARIO("failing_warm_calls", "a held launch that fails while the next is ordered is not forgotten") {
    const stream other;
    const auto a = ones<int>({3});
    auto x = zeros<int>({3}), z = zeros<int>({3});
    {
        const stream_scope on{other};
        z += 1;
    }
    batch_scope{}.flush();
    static bool is_armed = true;
    stand_in::find_controls()->before_call = [](std::string_view name) {
        if (name == "cuLaunchKernelEx" && std::exchange(is_armed, false))
            stand_in::find_controls()->calls_until_failure = 1;
    };
    {
        const batch_scope batch;
        x = a + 1;
        x(slice{0, 2}) += z(slice{0, 2});
    }
    EXPECT(contains(message_of<cuda_error>([&] { x.to_vector(); }), "launching kernel kiln_add"));
}

SCENARIO("fault", "a kernel fault is a cuda_error that points to KILN_SYNC, and destructors stay quiet") {
    const gpu_array<int> healthy = ones<int>({100});
    const stream other;
    const timer clock;
    pinned_vector<int> pinned(100);
    copy_async(healthy, pinned);

    const std::string message = message_of_fault(healthy);
    EXPECT(contains(message, "CUDA_ERROR_ILLEGAL_ADDRESS"));
    EXPECT(contains(message, "the context is lost") && contains(message, "KILN_SYNC=1"));
    EXPECT(contains(message_of<cuda_error>([&] { healthy.to_vector(); }), "the context is lost"));
}

SCENARIO("fault", "with KILN_SYNC=1 a fault names its kernel") {
    ::setenv("KILN_SYNC", "1", 1);
    EXPECT(contains(message_of_fault(ones<int>({100})), "running kernel kiln_add"));
}

SCENARIO("stalls", "a stream outlives another thread's recording of its fence") {
    // A batch would launch later, and so record other fences.
    ::unsetenv("KILN_BATCH");
    static std::binary_semaphore has_queued{0};
    static std::binary_semaphore is_recording{0};
    static std::binary_semaphore has_ended{0};
    static thread_local bool stalls = false;
    stand_in::find_controls()->before_call = [](std::string_view name) {
        if (name != "cuEventRecord" || !std::exchange(stalls, false)) return;
        is_recording.release();
        EXPECT(!has_ended.try_acquire_for(std::chrono::milliseconds{300}));
    };
    auto first = zeros<int>({8});
    auto second = zeros<int>({8});
    first += 1;
    context::current().synchronize();
    const std::jthread worker{[&] {
        {
            const stream own;
            const stream_scope on{own};
            second += 1;
            first += 1;
            has_queued.release();
            is_recording.acquire();
            second += 1;
        }
        has_ended.release();
    }};
    has_queued.acquire();
    // The first record would be of this thread's own run.
    stream::current().record().synchronize();
    stalls = true;
    EXPECT(first.to_vector() == std::vector(8, 2));
    EXPECT(!stalls);
}
