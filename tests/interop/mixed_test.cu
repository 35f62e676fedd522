// One file that nvcc builds, with kiln beside cudaMalloc, a cudaStream_t, a <<<>>> kernel and Thrust.

#include <kiln/kiln.hpp>

#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/reverse.h>
#include <thrust/sequence.h>

namespace {

__global__ void count_down(int* out, int count) {
    const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (i < count) out[i] = count - i;
}

void require(bool holds, const char* what) {
    if (!holds) throw std::runtime_error(what);
}

void mix() {
    constexpr int count = 1 << 20;
    cudaStream_t native = nullptr;
    cudaEvent_t written = nullptr;
    int* raw = nullptr;
    require(cudaStreamCreateWithFlags(&native, cudaStreamNonBlocking) == cudaSuccess, "cudaStreamCreate");
    require(cudaEventCreate(&written) == cudaSuccess, "cudaEventCreate");
    require(cudaMalloc(&raw, count * sizeof(int)) == cudaSuccess, "cudaMalloc");
    {
        count_down<<<count / 256, 256, 0, native>>>(raw, count);
        require(cudaEventRecord(written, native) == cudaSuccess, "cudaEventRecord");
        kiln::stream::current().wait(kiln::event::from_native(written));
        kiln::gpu_array<int> doubled =
            2 * kiln::view_of(raw, {count}, {}, std::shared_ptr<int>{raw, cudaFree});

        const kiln::stream theirs = kiln::stream::from_native(native);
        {
            const auto keys = doubled.borrow(theirs);
            thrust::reverse(thrust::cuda::par_nosync.on(native), keys.get(), keys.get() + count);
        }
        thrust::device_vector<int> positions(count);
        thrust::sequence(positions.begin(), positions.end(), 1);
        const auto expected = 2 * kiln::view_of(thrust::raw_pointer_cast(positions.data()), {count});
        require(kiln::all_of(doubled == expected).item(), "the reversed values");
        kiln::context::current().synchronize();
    }
    require(cudaEventDestroy(written) == cudaSuccess && cudaStreamDestroy(native) == cudaSuccess,
            "cleaning up");
}

} // namespace

int main() {
    if (kiln::context::current().device().is_host()) {
        std::puts("skipped: this test needs a GPU");
        return 77;
    }
    mix();
}
