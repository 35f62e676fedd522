// Other processes, OpenGL, profilers and diagnosis.

#include "headless_gl.hpp"
#include "support/check.hpp"
#include "support/raw_cuda.hpp"
#include "support/scratch_folder.hpp"
#include "support/sources.hpp"

#include <kiln/gl.hpp>
#include <kiln/ipc.hpp>
#ifdef KILN_HAS_NVTX
#include <kiln/profiler.hpp>
#endif

#include <sys/wait.h>

using namespace kiln;
using namespace testing;

namespace {

/// Runs this program's tests of that tag in a new process, and returns whether they passed.
bool passes_elsewhere(const std::string& tag) {
    std::FILE* output = ::popen(fmt::format("/proc/{}/exe '{}' 2>&1", ::getpid(), tag).c_str(), "re");
    REQUIRE(output);
    std::string text;
    for (int next = 0; (next = std::fgetc(output)) != EOF;) text += static_cast<char>(next);
    const bool has_passed = ::pclose(output) == 0 && contains(text, "All tests passed");
    if (!has_passed) std::fputs(text.c_str(), stderr);
    return has_passed;
}

/// The stand-in can check order only within one process.
std::string as_if_from_elsewhere(const ipc::shared& shared) {
    detail::ipc_token token = detail::ipc_token::parse(shared.token());
    ++token.process;
    return token.text();
}

} // namespace

TEST_CASE("a token is one word, and any damage to it is noticed", "[any]") {
    const detail::ipc_lease lease;
    const detail::ipc_token made{"float32", "GPU-1", 1, lease.id, {1, 255}, 64, 8, {2, 3}, {-3, 1}};
    const std::string text = made.text();
    CHECK(text.find_first_not_of("abcdefghijklmnopqrstuvwxyzGPU0123456789:,-") == std::string::npos);
    const detail::ipc_token read = detail::ipc_token::parse(text + "\n");
    CHECK((read.handle == made.handle && read.offset == 8 && read.extents == made.extents &&
           read.steps == made.steps));

    for (std::size_t i = 0; i < text.size(); ++i) {
        std::string altered = text;
        altered[i] ^= 1;
        CHECK_REFUSED(value_error, "the token is malformed", ipc::open<float>(altered));
        CHECK_REFUSED(value_error, "the token is malformed", ipc::open<float>(text.substr(0, i)));
    }
    CHECK_REFUSED(value_error, "the token is for float32, not int32", ipc::open<int>(text));
    CHECK_REFUSED(value_error, "the token is for float32, not event", ipc::open<event>(text));
}

TEST_CASE("a token goes stale when its maker drops it or dies", "[any]") {
    const auto token_of = [](std::uint64_t lease) {
        return detail::ipc_token{"int32", "GPU-1", 1, lease}.text();
    };
    const std::uint64_t dropped = detail::ipc_lease{}.id;
    CHECK_REFUSED(value_error, "the token is stale", ipc::open<int>(token_of(dropped)));

    std::array<int, 2> channel{};
    REQUIRE(::pipe(channel.data()) == 0);
    const pid_t child = ::fork();
    if (child == 0) {
        const detail::ipc_lease lease;
        if (::write(channel[1], &lease.id, sizeof lease.id) > 0) ::sleep(60);
        std::_Exit(1);
    }
    std::uint64_t id = 0;
    REQUIRE(::read(channel[0], &id, sizeof id) == sizeof id);
    CHECK(detail::ipc_lease::is_held(id));
    ::kill(child, SIGKILL);
    ::waitpid(child, nullptr, 0);
    CHECK_REFUSED(value_error, "the token is stale", ipc::open<int>(token_of(id)));
    for (const int end : channel) ::close(end);
}

TEST_CASE("the host device says why it shares nothing", "[any]") {
    const stream_scope on{stream{context{device::host()}}};
    CHECK_REFUSED(unsupported, "ipc::share: the host device", ipc::share(ones<int>({2})));
    CHECK_REFUSED(unsupported, "ipc::share: the host device", ipc::share(event{}));
    CHECK_REFUSED(unsupported, "gl::buffer: the host device", gl::buffer{1});
    CHECK_REFUSED(unsupported, "gl::image: the host device", gl::image{1, 0});
}

TEST_CASE("diagnose runs a kernel, and says how to mend what is missing", "[any]") {
    const diagnosis healthy = diagnose();
    INFO(healthy.report);
    CHECK(healthy.is_working);
    CHECK(contains(healthy.report, "kernel: ran on " + to_string(context::current().device())));
    CHECK(contains(healthy.report, "compiles for sm_"));

    const scoped_variable nvrtc{"KILN_NVRTC", "/no/libnvrtc.so"};
    const scoped_variable cache{"KILN_CACHE_DIR", "/proc/no/cache"};
    const std::string report = diagnose().report;
    CHECK(contains(report, "NVRTC: FAILED"));
    CHECK(contains(report, "Install the CUDA Toolkit"));
    CHECK(contains(report, "/proc/no/cache cannot be used"));
}

TEST_CASE("sharing moves an array to memory of its own, and views follow", "[gpu]") {
    const never_finishing_unasked slow_device;
    gpu_array<int> a = counting({2, 3}) + 1;
    const gpu_view<int> row = a(1);
    const std::size_t in_use = context::current().pool().stats().in_use;
    const ipc::shared shared = ipc::share(row);
    CHECK_UNBATCHED(context::current().pool().stats().in_use == in_use - 512);
    const int* const first = a.borrow().get();
    CHECK(ipc::share(a).token() != shared.token());
    CHECK(a.borrow().get() == first);
    row *= 10;
    CHECK_ELEMENTS(a, 1, 2, 3, 40, 50, 60);
    CHECK(!any_of(view_of(first + 6, {1000}) != 0).item());
    CHECK_REFUSED(value_error, "this process made the token", ipc::open<int>(shared.token()));

    auto recorded = ones<int>({2});
    const graph g = graph::record([&] { recorded += 1; });
    CHECK_REFUSED(unsupported, "share it before", ipc::share(recorded));
    CHECK_REFUSED(unsupported, "not kiln's own", ipc::share(view_of(allocate_elsewhere<int>(2).get(), {2})));
}

TEST_CASE("an opened view has the shared one's place, and closes after its work", "[stand-in]") {
    const never_finishing_unasked slow_device;
    gpu_array<int> a = counting({2, 3});
    const ipc::shared column = ipc::share(a(slice{{}, {}, -1}, 1));
    {
        const stream_scope on{stream{}};
        ipc::open<int>(as_if_from_elsewhere(column)) = to_gpu({7, 8});
    }
    CHECK(stand_in::find_controls()->live_ipc_mappings == 1);
    CHECK_ELEMENTS(a, 0, 8, 2, 3, 7, 5);
    a += 1;
    const ipc::shared_event ready = ipc::share(stream::current().record());
    const event opened = ipc::open<event>(as_if_from_elsewhere(ready));
    CHECK(!opened.done());
    opened.synchronize();
    CHECK(stream::current().done());
    CHECK(stand_in::find_controls()->live_ipc_mappings == 0);
    CHECK(ipc::open<int>(as_if_from_elsewhere(ipc::share(zeros<int>({0, 2})))).shape() == shape{0, 2});
}

TEST_CASE("another process reads and writes a view, behind a shared event", "[gpu]") {
    auto a = zeros<int>({3, 1000});
    const ipc::shared row = ipc::share(a(1));
    a += counting({3, 1000});
    const ipc::shared_event ready = ipc::share(stream::current().record());
    const scoped_variable row_token{"ROW_TOKEN", row.token()};
    const scoped_variable event_token{"EVENT_TOKEN", ready.token()};
    const scoped_variable stale_token{"STALE_TOKEN", ipc::share(a).token()};
    REQUIRE(passes_elsewhere("[importer]"));
    CHECK_ELEMENTS(a(all, 1), 1, -1001, 2001);
}

TEST_CASE("the importer's part", "[.][importer]") {
    const gpu_view<int> row = ipc::open<int>(detail::environment("ROW_TOKEN"));
    stream::current().wait(ipc::open<event>(detail::environment("EVENT_TOKEN")));
    CHECK_ELEMENTS(row(slice{0, 2}), 1000, 1001);
    row *= -1;
    context::current().synchronize();
    CHECK_REFUSED(value_error, "the token is stale", ipc::open<int>(detail::environment("STALE_TOKEN")));
}

TEST_CASE("a cache that was filled elsewhere serves a machine with no NVRTC", "[gpu]") {
    const scratch_folder folder;
    const scoped_variable cache{"KILN_CACHE_DIR", folder.path()};
    REQUIRE(passes_elsewhere("[shipped]"));
    std::filesystem::permissions(folder.path(), std::filesystem::perms{0555});
    const scoped_variable none{"KILN_NVRTC", "/no/libnvrtc.so"};
    CHECK(passes_elsewhere("[shipped]"));
    std::filesystem::permissions(folder.path(), std::filesystem::perms{0700});
}

TEST_CASE("the shipped program", "[.][shipped]") {
    gpu_array<float> a = counting<float>({2}) + 1;
    kernel_module{sources::basics}.kernel("scale").launch({.block = 2}, a, a, 3.0F, 2);
    CHECK_ELEMENTS(a, 3, 6);
    if (detail::environment("KILN_NVRTC") != "/no/libnvrtc.so") return;
    CHECK((stats().compiles == 0 && stats().disk_hits == 2));
    CHECK_REFUSED(compile_error, "kiln_sqrt is not in the kernel cache, and NVRTC", sqrt(a).to_vector());
}

TEST_CASE("OpenGL reads back what kiln wrote to its buffer and its image", "[gl]") {
    CHECK_REFUSED(cuda_error, "an OpenGL context of an NVIDIA GPU must be current", gl::buffer{1});
    const headless_gl opengl;
    if (!opengl.is_current() || (!opengl.is_nvidia() && !stand_in::find_controls()))
        return static_cast<void>(std::puts("skipped: there is no headless OpenGL for this GPU"));
    const never_finishing_unasked slow_device;
    CHECK(gl::current_device() == context::current().device());

    std::array values{1.F, 2.F, 3.F, 4.F};
    const unsigned buffer_name = opengl.make_buffer(values.data(), sizeof values);
    const gl::buffer buffer{buffer_name};
    const gpu_view<float> expired = [&] {
        const auto mapped = buffer.map<float>({2, 2});
        const stream_scope on{stream{}};
        mapped.view() *= 10;
        CHECK_REFUSED(value_error, "mapped already", buffer.map<float>());
        return mapped.view();
    }();
    opengl.read_buffer(buffer_name, values.data(), sizeof values);
    CHECK(values == std::array{10.F, 20.F, 30.F, 40.F});
    CHECK_REFUSED(value_error, "after its mapping has ended", expired.to_vector());
    CHECK_REFUSED(shape_error, "does not fit a buffer", buffer.map<float>({1 << 28}));
    CHECK_ELEMENTS(buffer.map<const float>().view()(slice{0, 4}), 10, 20, 30, 40);

    const unsigned texture_name = opengl.make_rgba_texture(3, 2);
    const gl::image image{texture_name, headless_gl::texture_2d};
    CHECK_REFUSED(value_error, "does not hold 1 of float32", image.map<float>());
    {
        const auto mapped = image.map<std::uint8_t, 4>();
        CHECK(mapped.surface().shape() == shape{2, 3, 4});
        kernel_module{sources::sampling}.kernel("paint").launch({.block = {3, 2}}, mapped.surface());
    }
    const std::vector<std::uint8_t> pixels = opengl.read_rgba_texture(texture_name, 3, 2);
    CHECK(std::vector(pixels.end() - 8, pixels.end()) ==
          std::vector<std::uint8_t>{1, 1, 7, 255, 2, 1, 7, 255});
}

#ifdef KILN_HAS_NVTX
namespace {

std::string profiler_log;

int inject_profiler(NvtxGetExportTableFunc_t get_table) {
    NvtxFunctionTable slots = nullptr;
    unsigned count = 0;
    static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS))
        ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &slots, &count);
    const auto set = [&](int slot, auto* function) {
        *slots[slot] = reinterpret_cast<NvtxFunctionPointer>(function);
    };
    set(
        NVTX_CBID_CORE_MarkA, +[](const char* name) { profiler_log += name; });
    set(
        NVTX_CBID_CORE_RangePushA,
        +[](const char* name) { return profiler_log += name + std::string{"("}, 0; });
    set(
        NVTX_CBID_CORE_RangePop, +[] { return profiler_log += ")", 0; });
    return 1;
}

} // namespace

TEST_CASE("a profiler sees ranges and marks, and where to start and stop", "[profiler]") {
    InitializeInjectionNvtx2_fnptr = inject_profiler;
    const stand_in::controls* controls =
        context::current().device().is_host() ? nullptr : stand_in::find_controls();
    profiler::start();
    CHECK((!controls || controls->is_profiling));
    {
        const profiler::range outer{"solve"};
        const profiler::range inner{std::string{"step"}};
        profiler::mark("now");
    }
    profiler::stop();
    CHECK((!controls || !controls->is_profiling));
    CHECK(profiler_log == "solve(step(now))");
}
#endif
