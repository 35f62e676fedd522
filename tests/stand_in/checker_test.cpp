// The stand-in notices each kind of mistake. Without this, its silence elsewhere would prove nothing.

#include "support/own_kernels.hpp"

using namespace kiln;
using namespace safety;

namespace {

/// A kernel's source up to its body.
const std::string kernel_head = R"(extern "C" __global__ void run(int* data) )";
const std::string writer = kernel_head + "{ data[threadIdx.x] = 1; }";
const std::string reader = kernel_head + "{ if (data[threadIdx.x] == 5) __syncthreads(); }";

void expect_report(std::string_view mistake, std::string_view report) {
    const outcome ended = subprocess{mistake}.finish();
    if (ended.status == 0 || !contains(ended.output, report))
        fail(fmt::format("'{}' for {}, not '{}'", report, mistake, ended.output), __FILE__, __LINE__);
}

void race(const std::string& first, const std::string& second, std::ptrdiff_t second_offset = 31) {
    const device_ptr<int> memory{64};
    launch(stream{}, first, 32, memory.get());
    launch(stream{}, second, 32, memory.get() + second_offset);
}

std::string fault_of(const std::string& body, int* data) {
    launch(stream::current(), kernel_head + body, 1, data);
    return message_of<cuda_error>([] { stream::current().synchronize(); });
}

std::vector<int> results_of(const std::string& body, unsigned threads) {
    const device_ptr<int> memory{threads};
    launch(stream::current(), kernel_head + body, threads, memory.get());
    std::vector<int> results(threads);
    copy(memory, results);
    return results;
}

} // namespace

SCENARIO("part", "read after write") { race(writer, reader); }
SCENARIO("part", "write after read") { race(reader, writer); }
SCENARIO("part", "update after read") { race(reader, kernel_head + "{ data[threadIdx.x] += 1; }"); }
SCENARIO("part", "write after write") { race(writer, writer); }

SCENARIO("part", "write during an upload") {
    pinned_vector<int> source(32);
    int* unguarded = source.data();
    device_ptr<int> target{32};
    copy_async(source, target);
    *unguarded = 1;
}

SCENARIO("part", "free during a kernel") {
    launch(stream::current(), writer, 32, device_ptr<int>{32}.get());
    context::current().pool().trim();
}

SCENARIO("part", "use a destroyed stream") {
    CUstream stale = stream{}.native();
    stream::from_native(stale).synchronize();
}

SCENARIO("part", "use a stream in another context") {
    const stream of_first{context{device::cuda(0)}};
    stream::from_native(of_first.native(), context{device::cuda(1)}).record();
}

SCENARIO("part", "overrun a shared array") {
    results_of("{ __shared__ int slots[32]; slots[threadIdx.x + 1] = 1; data[0] = slots[threadIdx.x]; }", 32);
}

SCENARIO("checker", "the stand-in reports a missing wait, a use after free and a wrong context") {
    expect_report("read after write", "missing wait: run on stream 5 reads memory that run on stream 4");
    expect_report("write after read", "missing wait");
    expect_report("update after read", "missing wait");
    expect_report("write after write", "missing wait");
    expect_report("write during an upload", "the host wrote memory");
    expect_report("free during a kernel", "use after free");
    expect_report("use a destroyed stream", "no such stream");
    expect_report("use a stream in another context", "wrong context");
    if (::dlsym(RTLD_DEFAULT, "__asan_init"))
        expect_report("overrun a shared array", "global-buffer-overflow");
}

SCENARIO("checker", "the stand-in lets readers, and writers of neighbouring bytes, run side by side") {
    race(writer, writer, 32);
    context::current().synchronize();
    race(reader, reader);
    EXPECT(stats().compiles + stats().disk_hits == 2);
}

SCENARIO("checker", "the stand-in holds back writes to pinned memory until the host has waited") {
    device_ptr<int> source{1};
    source.fill(1);
    pinned_vector<int> target{0};
    const int* unguarded = target.data();
    const event arrived = copy_async(source, target);
    EXPECT(*unguarded == 0);
    arrived.synchronize();
    EXPECT(*unguarded == 1);

    launch(stream::current(), kernel_head + "{ *data += 1; }", 1, unguarded);
    EXPECT(*unguarded == 1);
    stream::current().synchronize();
    EXPECT(*unguarded == 2);
}

SCENARIO("checker", "a misaligned vector is a kernel fault") {
    EXPECT(contains(fault_of("{ *(uint4*)(data + 2) = {}; }", device_ptr<int>{32}.get()), "MISALIGNED"));
}

SCENARIO("checker", "another device's memory is a kernel fault") {
    const device_ptr<int> foreign{32, context{device::cuda(1)}};
    EXPECT(contains(fault_of("{ *data = 1; }", foreign.get()), "ILLEGAL_ADDRESS"));
}

SCENARIO("checker", "a missing barrier gives wrong values") {
    const auto rotated = [](const std::string& barrier) {
        return results_of("{ __shared__ int slots[64]; slots[threadIdx.x] = 1;" + barrier +
                              "data[threadIdx.x] = slots[(threadIdx.x + 32) % 64]; }",
                          64);
    };
    EXPECT(rotated("__syncthreads();") == std::vector(64, 1));
    EXPECT(rotated("__syncwarp();") != std::vector(64, 1));
}

// These two also run on a GPU, which shows that the stand-in's built-ins mean the same.

SCENARIO("built_ins", "shuffles and barriers work in a block of 1024 whose last warp returns early") {
    const std::vector<int> results = results_of(R"({
        __shared__ int totals[32];
        const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
        data[threadIdx.x] = -1;
        if (warp == 31) return;
        int total = threadIdx.x;
        for (int step = 16; step > 0; step /= 2) total += __shfl_xor_sync(~0u, total, step);
        if (lane == 0) totals[warp] = total;
        __syncthreads();
        data[threadIdx.x] = totals[30 - warp] + 100000 * __shfl_down_sync(~0u, lane, 3, 8) +
                            10000000 * __shfl_sync(~0u, lane, 5, 16);
    })",
                                                1024);
    for (int thread = 0; const int result : results) {
        const int lane = thread % 32;
        const int warp = thread++ / 32;
        const int expected = 1024 * (30 - warp) + 496 + 100'000 * (lane % 8 < 5 ? lane + 3 : lane) +
                             10'000'000 * (lane < 16 ? 5 : 21);
        EXPECT(result == (warp == 31 ? -1 : expected));
    }
}

SCENARIO("built_ins", "a polling host sees what a kernel writes to pinned memory") {
    pinned_vector<int> mailbox{0, 20};
    int* words = mailbox.data();
    launch(stream::current(), kernel_head + "{ data[1] += 1; __threadfence_system(); data[0] = 1; }", 1,
           words);
    while (std::atomic_ref{words[0]}.load() == 0) std::this_thread::yield();
    EXPECT(words[1] == 21);
    stream::current().synchronize();
}
