#pragma once

// The CUDA C++ that these tests run. One test also compiles all of it with the real NVRTC.

#include <string_view>

namespace sources {

inline constexpr std::string_view basics = R"(
struct affine { float factor; int shift; };

extern "C" __global__ void scale(float* out, const float* in, float factor, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = factor * in[i];
}

__global__ void apply(float* data, affine by) { data[threadIdx.x] = by.factor * data[threadIdx.x] + by.shift; }

__global__ void place(int* out) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[(blockIdx.z * 4 + y) * 6 + x] = 100 * blockIdx.z + 10 * y + x;
}

__global__ void reverse(int* data, int n) {
    extern __shared__ int held[];
    for (int i = threadIdx.x; i < n; i += blockDim.x) held[i] = data[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) data[i] = held[n - 1 - i];
}

template <class T, int amount>
__global__ void add(T* data) { data[threadIdx.x] += amount; }
)";

inline constexpr std::string_view variables = R"(
__constant__ float weights[3];
__device__ int calls = 10;

__global__ void weigh(float* data) {
    data[threadIdx.x] *= weights[threadIdx.x];
    if (threadIdx.x == 0) ++calls;
}

template <int value>
__global__ void set_calls() { calls = value; }
)";

inline constexpr std::string_view sampling = R"(
__global__ void fetch(float* out, cudaTextureObject_t line) { out[threadIdx.x] = tex1Dfetch<float>(line, threadIdx.x); }

__global__ void along_line(float* out, cudaTextureObject_t line, const float* x) {
    out[threadIdx.x] = tex1D<float>(line, x[threadIdx.x]);
}

__global__ void add_two(float* out, cudaTextureObject_t plane, cudaTextureObject_t volume, float x, float y, float z) {
    *out = tex2D<float>(plane, x, y) + tex3D<float>(volume, x, y, z);
}

__global__ void channels(float* out, cudaTextureObject_t pairs, cudaTextureObject_t colours, int x, int y) {
    const int2 pair = tex2D<int2>(pairs, x, y);
    const float4 colour = tex2D<float4>(colours, x, y);
    out[0] = pair.x, out[1] = pair.y, out[2] = colour.x, out[3] = colour.y, out[4] = colour.z, out[5] = colour.w;
}

__global__ void double_up(cudaSurfaceObject_t image) {
    surf2Dwrite(2 * surf2Dread<float>(image, 4 * threadIdx.x, threadIdx.y), image, 4 * threadIdx.x, threadIdx.y);
}

__global__ void paint(cudaSurfaceObject_t image) {
    surf2Dwrite(make_uchar4(threadIdx.x, threadIdx.y, 7, 255), image, 4 * threadIdx.x, threadIdx.y);
}
)";

inline constexpr std::string_view layers = R"(
__global__ void sample_layers(float* out, cudaTextureObject_t planes, cudaTextureObject_t lines, float x, float y) {
    out[2 * threadIdx.x] = tex2DLayered<float>(planes, x, y, threadIdx.x);
    out[2 * threadIdx.x + 1] = tex1DLayered<float>(lines, x, threadIdx.x);
}

__global__ void mark_layers(cudaSurfaceObject_t planes, cudaSurfaceObject_t lines) {
    const int x = threadIdx.x, y = threadIdx.y, layer = threadIdx.z;
    surf2DLayeredwrite(surf2DLayeredread<float>(planes, 4 * x, y, layer) + 100 * layer, planes, 4 * x, y, layer);
    if (y == 0) surf1DLayeredwrite(10.f * layer + x, lines, 4 * x, layer);
}

__global__ void fetch_double(double* out, cudaTextureObject_t halves, int x, int y, int layer) {
    const int2 bits = tex2DLayered<int2>(halves, x, y, layer);
    memcpy(out, &bits, 8);
}
)";

inline constexpr std::string_view c_library = R"(
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>

__global__ void use_c(double* out, float x, uint32_t bits) {
    assert(x > 0);
    const std::uint64_t wide = UINT64_C(1) << 40 | bits;
    if (wide == 0) printf("%u", bits);
    out[0] = M_PI, out[1] = sqrt(2), out[2] = std::pow(x, 0.5), out[3] = wide, out[4] = -INFINITY;
    out[5] = isnan(NAN) && !signbit(NAN), out[6] = std::fpclassify(FLT_MIN / x) == FP_SUBNORMAL, out[7] = INT_MIN;
}
)";

inline constexpr std::string_view caller = R"(
extern __device__ int uses;
__device__ float twice(float x);
__global__ void call(float* data) { data[threadIdx.x] = twice(data[threadIdx.x]) + uses; }
)";

inline constexpr std::string_view callee = R"(
__device__ int uses = 1;
__device__ float twice(float x) { return 2 * x; }
)";

/// The last child is slow, so work that failed to wait for it would show.
inline constexpr std::string_view nesting = R"(
__global__ void count_up(int* row, int first) { row[threadIdx.x] = first + threadIdx.x; }
__global__ void negate(int* data) {
    for (const long long start = clock64(); clock64() - start < 20000000;) {}
    data[threadIdx.x] *= -1;
}
template <int width>
__global__ void spawn(int* data) {
    count_up<<<1, width>>>(data + width * threadIdx.x, 10 * threadIdx.x);
    if (threadIdx.x == 0) negate<<<1, width * blockDim.x, 0, cudaStreamTailLaunch>>>(data);
}
)";

} // namespace sources
