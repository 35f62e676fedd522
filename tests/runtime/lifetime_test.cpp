// Objects may die in any order, on any thread, in any shared library, and after a fork.

#include "plugin.hpp"
#include "support/own_kernels.hpp"

#include <fstream>
#include <future>

using namespace kiln;
using namespace safety;

namespace {

using array = gpu_array<int>;

array filled(int value) { return full({100}, value); }
bool is_all(const array& actual, int value) { return actual.to_vector() == std::vector(100, value); }

constexpr std::string_view globals_scenario = "globals are made before main or in it, and die after it";

// The first two are older than the driver, and so die after it has shut down.
array assigned_in_main;
std::optional<std::tuple<stream, event, timer, pinned_vector<int>>> runtime_objects;
const array made_before_main = own_scenario() == globals_scenario ? filled(1) : array{};

std::int64_t resident_bytes() {
    std::int64_t pages = 0;
    std::ifstream{"/proc/self/statm"} >> pages >> pages;
    return pages * ::sysconf(_SC_PAGESIZE);
}

const plugin_functions& load_plugin(const char* path) {
    void* library = ::dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) fail(::dlerror(), __FILE__, __LINE__);
    return *static_cast<const plugin_functions*>(::dlsym(library, "plugin"));
}

} // namespace

SCENARIO("lifetime", globals_scenario) {
    assigned_in_main = made_before_main + 1;
    EXPECT(is_all(assigned_in_main, 2));
    runtime_objects.emplace(stream{}, stream::current().record(), timer{}, pinned_vector<int>(100));
    copy_async(assigned_in_main, std::get<pinned_vector<int>>(*runtime_objects));
}

SCENARIO("lifetime", "the destructors of statics and thread_locals may still compute") {
    struct last_user {
        array held = filled(1);
        ~last_user() { EXPECT(is_all(held + 1, 2)); }
    };
    // A first compile during exit would find NVRTC shut down.
    EXPECT(is_all(filled(1) + 1, 2));
    static const last_user at_exit;
    std::thread{[] { thread_local const last_user at_thread_exit; }}.join();
}

SCENARIO("lifetime", "a thread_local that is older than the thread's first statement leaks no stream") {
    struct late_user {
        ~late_user() { EXPECT(is_all(filled(1) + 1, 2)); }
    };
    std::thread{[] {
        thread_local const late_user at_thread_exit;
        EXPECT(is_all(filled(1) + 1, 2));
    }}.join();
    if (const stand_in::controls* controls = stand_in::find_controls()) EXPECT(controls->live_streams == 0);
}

SCENARIO("lifetime", "a function may return an expression over its own local array") {
    const auto returned = [] {
        const array local = filled(1);
        return local + 1;
    }();
    const array scribble = filled(9);
    context::current().pool().trim();
    EXPECT(is_all(returned, 2));
}

SCENARIO("lifetime", "an array outlives its context handle, stream and thread, and dies on another") {
    array survivor = std::async(std::launch::async, [] {
                         const context owner = context::current();
                         const stream brief{owner};
                         const stream_scope on{brief};
                         const array first = filled(1);
                         occupy(brief, std::chrono::milliseconds{100});
                         return eval(first + 1);
                     }).get();
    EXPECT(is_all(survivor + 1, 3));
    survivor = survivor + 1;
    std::thread{[last_owner = std::move(survivor)] { EXPECT(is_all(last_owner, 3)); }}.join();
}

SCENARIO("exit", "the last kernel before exit runs") {
    // This handler must run after kiln's and before the driver's, so the driver is started first.
    CUcontext primary = nullptr;
    CALL_DRIVER(cuInit, 2000, 0);
    CALL_DRIVER(cuDevicePrimaryCtxRetain, 7000, &primary, 0);
    static const volatile int* result = nullptr;
    std::atexit([] { EXPECT(result[99] == 2); });

    static auto& target = *new pinned_vector<int>(100);
    result = target.data();
    array last = filled(0);
    last = last + 1;
    occupy(stream::current(), std::chrono::milliseconds{300});
    last = last + 1;
    copy_async(last, target);
}

SCENARIO("exit", "nothing queued is lost when a thread or the process ends") {
    CUcontext primary = nullptr;
    CALL_DRIVER(cuInit, 2000, 0);
    CALL_DRIVER(cuDevicePrimaryCtxRetain, 7000, &primary, 0);
    static std::uint64_t launches_due = 0;
    std::atexit([] { EXPECT(stats().launches == launches_due); });

    static auto& total = *new array{filled(1)};
    std::thread{[] {
        // It never ends, as with KILN_BATCH=1.
        static const batch_scope* const endless = new batch_scope;
        EXPECT(endless);
        total += 1;
    }}.join();
    EXPECT(is_all(total, 2));

    launches_due = stats().launches + 1;
    const batch_scope batch;
    total *= 3;
    std::exit(0);
}

SCENARIO("exit", "a child that is forked in a batch leaves the parent's work alone") {
    array numbers = filled(1);
    const batch_scope batch;
    numbers += 1;
    EXPECT(status_of_fork([&] {
               EXPECT(contains(message_of<cuda_error>([&] { numbers += 1; }), "after fork"));
               std::exit(0);
           }) == 0);
    EXPECT(is_all(numbers, 2));
}

SCENARIO("exit",
         "after fork a call throws an error that names fork, and destructors leave the driver alone") {
    std::optional<std::tuple<array, stream, pinned_vector<int>, timer>> inherited;
    auto& [numbers, queue, pinned, clock] =
        inherited.emplace(filled(1), stream{}, pinned_vector<int>(100), timer{});
    const auto refuses = [](auto call) { return contains(message_of<cuda_error>(call), "after fork"); };
    const auto in_child = [&, &a = numbers, &s = queue] {
        EXPECT(refuses([&] { a = a + 1; }));
        EXPECT(refuses([&] { a.to_vector(); }));
        EXPECT(refuses([&] { s.synchronize(); }));
        EXPECT(refuses([] { filled(1); }));
        EXPECT(refuses([] { empty<int>({100}); }));
        EXPECT(refuses([] { pinned_vector<int>(100); }));
        EXPECT(refuses([] { context::current().pool().trim(); }));
        EXPECT(refuses([] { stream{}; }));
        EXPECT(refuses([] { device::count(); }));
        inherited.reset();
        std::exit(0);
    };
    copy_async(numbers, pinned);
    EXPECT(status_of_fork(in_child) == 0);
    EXPECT(is_all(numbers + 1, 2) && pinned[99] == 1);
}

SCENARIO("exit", "a child does not hang on a lock that another thread held during the fork") {
    array inherited = filled(1);
    const std::jthread rival{[&](const std::stop_token& stop) {
        while (!stop.stop_requested()) context::current().pool().allocate(100);
    }};
    for (int i = 0; i < 30; ++i) {
        EXPECT(status_of_fork([&] {
                   EXPECT(contains(message_of<cuda_error>([] { filled(1); }), "after fork"));
                   inherited = {};
               }) == 0);
    }
}

SCENARIO("exit", "10,000 short-lived threads leave memory flat") {
    const array shared = filled(1);
    array total = filled(0);
    const auto run_threads = [&](int count) {
        for (int i = 0; i < count; ++i) std::thread{[&] { total += eval(shared + 1); }}.join();
        context::current().synchronize();
    };
    run_threads(2000);
    const std::int64_t before = resident_bytes();
    run_threads(8000);
    EXPECT(resident_bytes() - before < 8000 * 1024);
    EXPECT(is_all(total, 20'000));
    const pool_stats held = context::current().pool().stats();
    EXPECT(held.in_use == 1024 && held.cached < 64 << 20);
    if (const stand_in::controls* controls = stand_in::find_controls())
        EXPECT(controls->live_streams == 1 && controls->live_events < 100);
}

SCENARIO("plugins", "an executable and two plugins with a copy of kiln each pass arrays among themselves") {
    const plugin_functions& first = load_plugin(FIRST_PLUGIN);
    const plugin_functions& second = load_plugin(SECOND_PLUGIN);
    array from_first = first.make(1);
    EXPECT(from_first.to_vector() == std::vector(100, 1));
    EXPECT(first.stats().launches == 1 && second.stats().launches == 0 && stats().launches == 0);

    array own = filled(10);
    second.add_to(from_first, second.make(100) + own);
    first.add_to(own, second.twice(from_first));
    from_first = first.twice(own) + from_first;
    EXPECT(own.context() == from_first.context());
    pinned_vector<int> result(100);
    second.download(std::move(from_first), result);
    EXPECT(result == pinned_vector<int>(100, 2 * (10 + 2 * 111) + 111));
    EXPECT(is_all(first.make(5), 5));
    EXPECT(contains(message_of<shape_error>(second.refuse), "negative"));
    assigned_in_main = second.make(0);
}
