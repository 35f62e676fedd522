#pragma once

// CUDA kernels for the rows of lambda_workloads.cpp, as one would write them without kiln.

namespace benchmark {

inline constexpr const char* hand_written_kernels = R"(
__global__ void mandelbrot(int* counts, int side, int limit) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= side * side) return;
    const float re = i % side * (3.0f / side) - 2, im = i / side * (3.0f / side) - 1.5f;
    float x = 0, y = 0;
    int n = 0;
    for (; n < limit && x * x + y * y < 4; ++n) {
        const float next = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next;
    }
    counts[i] = n;
}

__global__ void implied_volatility(float* found, const float* price, const float* strike, const float* years, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    const float root = sqrtf(years[i]), moneyness = -logf(strike[i]);
    float sigma = 0.5f, step = 1;
    for (int turn = 0; turn < 30 && fabsf(step) > 1e-4f; ++turn) {
        const float spread = sigma * root, d = moneyness / spread + 0.5f * spread;
        const float value = 0.5f * (1 + erff(d * 0.70710678f)) - strike[i] * 0.5f * (1 + erff((d - spread) * 0.70710678f));
        step = (value - price[i]) / (root * 0.39894228f * expf(-0.5f * d * d));
        sigma -= step;
    }
    found[i] = sigma;
}

__global__ void oscillators(float* last, const float* damping, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    const float mu = damping[i];
    const auto force = [mu](float x, float v) { return mu * (1 - x * x) * v - x; };
    float t = 0, x = 2, v = 0, h = 0.01f;
    for (int turn = 0; turn < 10000 && t < 10; ++turn) {
        h = fminf(h, 10 - t);
        const float a1 = force(x, v);
        const float v2 = v + 0.5f * h * a1, a2 = force(x + 0.5f * h * v, v2);
        const float v3 = v + 0.75f * h * a2, a3 = force(x + 0.75f * h * v2, v3);
        const float xn = x + h * (2.0f / 9 * v + 1.0f / 3 * v2 + 4.0f / 9 * v3);
        const float vn = v + h * (2.0f / 9 * a1 + 1.0f / 3 * a2 + 4.0f / 9 * a3);
        const float ex = -5.0f / 72 * v + 1.0f / 12 * v2 + 1.0f / 9 * v3 - 0.125f * vn;
        const float ev = -5.0f / 72 * a1 + 1.0f / 12 * a2 + 1.0f / 9 * a3 - 0.125f * force(xn, vn);
        const float error = h * fmaxf(fabsf(ex), fabsf(ev)) * 1e5f;
        if (error <= 1) t += h, x = xn, v = vn;
        h *= fminf(fmaxf(0.9f * powf(error, -1.0f / 3), 0.2f), 5);
    }
    last[i] = x;
}

__global__ void horner(float* values, const float* x, const float* terms, int degree, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    const float at = x[i] - 0.5f;
    float p = 0;
    for (int k = 0; k < degree; ++k) p = p * at + terms[k];
    values[i] = p;
}

struct map {
    float gain, level;
};
__device__ map then(map l, map r) { return {l.gain * r.gain, l.level * r.gain + r.level}; }
__device__ map from_below(map m, int lanes) { return {__shfl_up_sync(~0u, m.gain, lanes), __shfl_up_sync(~0u, m.level, lanes)}; }
__device__ map scan_warp(map m) {
    for (int lanes = 1; lanes < 32; lanes *= 2) {
        const map before = from_below(m, lanes);
        if (threadIdx.x % 32 >= lanes) m = then(before, m);
    }
    return m;
}
__device__ map of_lane(map m, int lane) { return {__shfl_sync(~0u, m.gain, lane), __shfl_sync(~0u, m.level, lane)}; }

// One pass with a decoupled look-back, 4,096 samples to a block. A tile's status is 0 and then its map, plus 1. A map
// that starts at the first sample has no gain.
__global__ void recursive_filter(float* y, const float* a, const float* b, unsigned long long* statuses) {
    __shared__ unsigned claimed;
    __shared__ map totals[8], entry;
    if (threadIdx.x == 0) claimed = atomicAdd((unsigned*)(statuses + gridDim.x), 1u);
    __syncthreads();
    const int tile = claimed, lane = threadIdx.x % 32, warp = threadIdx.x / 32, first = tile * 1024 + warp * 128 + lane;
    float4 gains[4], inputs[4];
    for (int k = 0; k < 4; ++k) gains[k] = ((const float4*)a)[first + 32 * k], inputs[k] = ((const float4*)b)[first + 32 * k];
    map before[4], total{1, 0};
    for (int k = 0; k < 4; ++k) {
        const float4 g = gains[k], x = inputs[k];
        const map own = then(total, scan_warp(then(then({g.x, x.x}, {g.y, x.y}), then({g.z, x.z}, {g.w, x.w}))));
        const map below = from_below(own, 1);
        before[k] = lane > 0 ? below : total;
        total = of_lane(own, 31);
    }
    if (lane == 0) totals[warp] = total;
    __syncthreads();
    if (warp == 0) {
        volatile unsigned long long* status = statuses;
        const auto publish = [&](map m) {
            if (lane == 0) status[tile] = ((unsigned long long)__float_as_uint(m.gain) << 32 | __float_as_uint(m.level)) + 1;
        };
        for (int other = 1; other < 8; ++other) total = then(total, totals[other]);
        publish(total);
        map prefix{1, 0};
        for (int end = tile;; end -= 32) {
            const int other = end - 32 + lane;
            unsigned long long word = 1;
            while (other >= 0 && (word = status[other]) == 0) {}
            const map seen{__uint_as_float((word - 1) >> 32), __uint_as_float(word - 1)};
            prefix = then(of_lane(scan_warp(seen), 31), prefix);
            if (prefix.gain == 0) break;
        }
        publish(then(prefix, total));
        if (lane == 0) entry = prefix;
    }
    __syncthreads();
    map so_far = entry;
    for (int other = 0; other < warp; ++other) so_far = then(so_far, totals[other]);
    for (int k = 0; k < 4; ++k) {
        const float4 g = gains[k];
        float4 x = inputs[k];
        x.x += g.x * then(so_far, before[k]).level, x.y += g.y * x.x, x.z += g.z * x.y, x.w += g.w * x.z;
        ((float4*)y)[first + 32 * k] = x;
    }
}

struct least {
    float value;
    int index, count;
};
__device__ least lesser(least l, least r) {
    return l.value == r.value ? least{l.value, min(l.index, r.index), l.count + r.count} : r.value < l.value ? r : l;
}
__device__ least of_block(least mine) {
    __shared__ least all[256];
    all[threadIdx.x] = mine;
    for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) all[threadIdx.x] = mine = lesser(mine, all[threadIdx.x + half]);
    }
    return mine;
}

__global__ void least_of_blocks(int* partials, const float* x, int count) {
    least mine{__uint_as_float(0x7f800000), -1, 0};
#pragma unroll 4
    for (int i = blockIdx.x * 256 + threadIdx.x; i < count / 4; i += gridDim.x * 256) {
        const float4 four = ((const float4*)x)[i];
        mine = lesser(lesser(mine, {four.x, 4 * i, 1}), {four.y, 4 * i + 1, 1});
        mine = lesser(lesser(mine, {four.z, 4 * i + 2, 1}), {four.w, 4 * i + 3, 1});
    }
    mine = of_block(mine);
    if (threadIdx.x == 0) ((least*)partials)[blockIdx.x] = mine;
}

__global__ void least_of_all(int* found, const int* partials, int count) {
    least mine{__uint_as_float(0x7f800000), -1, 0};
    for (int i = threadIdx.x; i < count; i += 256) mine = lesser(mine, ((const least*)partials)[i]);
    mine = of_block(mine);
    if (threadIdx.x == 0) found[0] = mine.index, found[1] = mine.count;
}
)";

} // namespace benchmark
