#include "measure.hpp"

#include <kiln/jit/kernel_cache.hpp>
#include <kiln/kiln.hpp>

#include <numeric>

namespace benchmark {
namespace {

/// The driver's own calls, for comparison, on a stream that kiln does not know.
class raw_driver {
public:
    raw_driver() { call(cuda_.stream_create, &stream_, unsigned{CU_STREAM_NON_BLOCKING}); }
    raw_driver(const raw_driver&) = delete;
    raw_driver& operator=(const raw_driver&) = delete;
    ~raw_driver() {
        quietly(context_.native, [&](const auto& driver) { driver.stream_destroy(stream_); });
    }

    /// small_fma's statement, and a kernel that does its work.
    measurement launch(int calls) {
        const kiln::detail::kernel_source source{"raw_fma",
                                                 R"(
            extern "C" __global__ void raw_fma(const float* a, const float* b, const float* c, float* out) {
                const int i = blockIdx.x * blockDim.x + threadIdx.x;
                out[i] = a[i] * b[i] + c[i];
            })",
                                                 {}};
        CUfunction function = kiln::detail::kernel_cache::of(context_).get(source).function;
        kiln::device_ptr<float> memory{4 * 1024};
        memory.fill(1.5F);
        std::array addresses{memory.get(), memory.get() + 1024, memory.get() + 2048, memory.get() + 3072};
        std::array<void*, 4> parameters{};
        std::transform(addresses.begin(), addresses.end(), parameters.begin(),
                       [](float*& each) { return &each; });
        const auto a = kiln::full({1024}, 1.5F);
        const auto b = kiln::full_like(a, 1.5F);
        const auto c = kiln::full_like(a, 1.5F);
        return in_turn(
            "small_launch", calls, [&] { kiln::eval(a * b + c); },
            [&] {
                check(cuda_.launch(function, 4, 1, 1, 256, 1, 1, 0, stream_, parameters.data(), nullptr));
            });
    }

    measurement allocate_and_free(std::size_t bytes, int calls) {
        void* library = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
        const auto allocate =
            reinterpret_cast<PFN_cuMemAllocAsync_v11020>(::dlsym(library, "cuMemAllocAsync"));
        const auto free = reinterpret_cast<PFN_cuMemFreeAsync_v11020>(::dlsym(library, "cuMemFreeAsync"));
        // A live block keeps the driver's pool from handing its memory back at each wait.
        CUdeviceptr anchor = 0;
        call(allocate, &anchor, std::size_t{512}, stream_);
        measurement result = in_turn(
            "allocate_and_free", calls, [&] { context_.public_pool.allocate(bytes); },
            [&] {
                CUdeviceptr address = 0;
                check(allocate(&address, bytes, stream_));
                check(free(address, stream_));
            });
        call(free, anchor, stream_);
        return result;
    }

    report small_copies(std::size_t bytes, int calls) {
        std::vector<std::byte> host(bytes);
        kiln::device_ptr<std::byte> memory{bytes};
        const CUdeviceptr on_host = kiln::detail::device_address(host.data());
        const CUdeviceptr on_device = kiln::detail::device_address(memory.get());
        return {in_turn(
                    "small_upload", calls, [&] { kiln::copy(host, memory); },
                    [&] { check(cuda_.copy(on_device, on_host, bytes, stream_)); }),
                in_turn(
                    "small_download", calls, [&] { kiln::copy(memory, host); },
                    [&] { check(cuda_.copy(on_host, on_device, bytes, stream_)); })};
    }

private:
    void check(CUresult result) const { cuda_.check(result, "a raw driver call"); }

    void call(auto function, auto... arguments) const {
        const kiln::detail::active_context entered{context_.native};
        check(function(arguments...));
    }

    /// The host's speed drifts by more than the two differ, so their batches alternate. Only the driver's
    /// start with the context current.
    measurement in_turn(const char* name, int calls, auto by_kiln, auto by_driver) {
        std::array<double, 15> own{};
        std::array<double, 15> drivers{};
        for (std::size_t batch = 0; batch < own.size(); ++batch) {
            own[batch] = microseconds_of([&] {
                for (int i = 0; i < calls; ++i) by_kiln();
            });
            const kiln::detail::active_context entered{context_.native};
            drivers[batch] = microseconds_of([&] {
                for (int i = 0; i < calls; ++i) by_driver();
                check(cuda_.stream_synchronize(stream_));
            });
        }
        return {name, {{"us", median_of(own) / calls}, {"driver_us", median_of(drivers) / calls}}};
    }

    kiln::detail::context_state& context_ = state_of(kiln::context::current());
    const kiln::detail::cuda_driver& cuda_ = *context_.native.driver;
    CUstream stream_ = nullptr;
};

report measure_transfers(const settings& run) {
    std::vector<int> host(static_cast<std::size_t>((1 << 27) / run.shrink));
    std::iota(host.begin(), host.end(), 0);
    std::vector<int> returned(host.size());
    kiln::device_ptr<int> memory{host.size()};
    const double kilobytes = 4e-3 * static_cast<double>(host.size());
    const double up = kilobytes / microseconds_per_call([&] { kiln::copy(host, memory); }, 1);
    const double down = kilobytes / microseconds_per_call([&] { kiln::copy(memory, returned); }, 1);
    return {{"upload", {{"GBps", up}}, returned == host}, {"download", {{"GBps", down}}, returned == host}};
}

/// A loop whose statements each read what the one before wrote: as a graph, in a batch, and plainly. Each has
/// a new scalar. They fuse unless they read through another view.
measurement measure_loop(const char* name, bool is_mirrored, const settings& run) {
    constexpr int statements = 1000;
    std::array counts{kiln::zeros<unsigned>({1024}), kiln::zeros<unsigned>({1024})};
    unsigned step = 0;
    const auto loop = [&] {
        for (std::size_t i = 0; i < statements; ++i) {
            const kiln::gpu_array<unsigned>& before = counts[i % 2];
            is_mirrored ? counts[1 - i % 2] += flip(before) ^ ++step : counts[1 - i % 2] += before ^ ++step;
        }
    };
    const auto batched = [&] {
        const kiln::batch_scope batch;
        loop();
    };
    const kiln::graph recorded = kiln::graph::record(loop);
    recorded.launch();
    batched();
    std::array<unsigned, 2> expected{};
    for (unsigned i = 0; i < 2 * statements; ++i) expected[1 - i % 2] += expected[i % 2] ^ (i + 1);
    const bool is_right = counts[0].to_vector() == std::vector(1024, expected[0]);
    const int calls = (run.calls + 3) / 4;
    return {name,
            {{"us", microseconds_per_call([&] { recorded.launch(); }, calls) / statements},
             {"batched_us", microseconds_per_call(batched, calls) / statements},
             {"unrecorded_us", microseconds_per_call(loop, calls) / statements}},
            is_right};
}

} // namespace

report measure_overheads(const settings& run) {
    report results = measure_transfers(run);
    results.push_back(measure_loop("graph_replay", true, run));
    results.push_back(measure_loop("fused_replay", false, run));
    if (kiln::context::current().device().is_host()) return results;

    raw_driver driver;
    const int calls = 100 * run.calls;
    results.push_back(driver.launch(calls));
    results.push_back(driver.allocate_and_free(4 << 20, calls));
    for (const measurement& each : driver.small_copies(4096, calls)) results.push_back(each);
    return results;
}

} // namespace benchmark
