#pragma once

// CUDA's built-ins, for kernels that g++ compiles. Like NVRTC it brings no standard header.

#include "kernel_interface.hpp"

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __builtin_assume(truth) ((truth) ? void() : __builtin_trap())
#define __align__(bytes) alignas(bytes)
// Blocks run one after another, so one copy serves them all.
#define __shared__ static

#define threadIdx (uint3{::stand_in::this_thread().thread, 0, 0})
#define blockIdx (uint3{::stand_in::this_thread().block, 0, 0})
#define blockDim (uint3{::stand_in::this_thread().threads, 1, 1})
#define gridDim (uint3{::stand_in::this_thread().blocks, 1, 1})

extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], __bss_start[], _end[];

namespace stand_in {

template <int index, class... Parameters, class... Unpacked>
__attribute__((no_sanitize_address)) void call(void (*kernel)(Parameters...), void** rest,
                                               Unpacked... known) {
    if constexpr (index == sizeof...(Parameters))
        kernel(*static_cast<Parameters*>(known)...);
    else
        call<index + 1>(kernel, rest + 1, known..., *rest);
}

} // namespace stand_in

#define STAND_IN_EXPORT(name, cluster_blocks)                                                                \
    extern "C" __attribute__((visibility("default"))) const ::stand_in::kernel_entry stand_in_kernel_##name{ \
        [](void** parameters) { ::stand_in::call<0>(name, parameters); }, __ehdr_start, _end, __bss_start,   \
        cluster_blocks};

// The kernel's source goes into this namespace too, away from the C library's names.
namespace device {

using size_t = unsigned long;
constexpr int warpSize = 32;

struct uint3 {
    unsigned x, y, z;
};

#define VECTOR_TYPES(name, T)                                                                                \
    struct alignas(2 * sizeof(T)) name##2 {                                                                  \
        T x, y;                                                                                              \
    };                                                                                                       \
    struct alignas(16) name##4 {                                                                             \
        T x, y, z, w;                                                                                        \
    };                                                                                                       \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                               \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTOR_TYPES(int, int)
VECTOR_TYPES(uint, unsigned)
VECTOR_TYPES(float, float)
VECTOR_TYPES(double, double)

inline void* memcpy(void* to, const void* from, size_t bytes) {
    stand_in::touch(from, bytes, false);
    stand_in::touch(to, bytes, true);
    return __builtin_memcpy(to, from, bytes);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
    const unsigned long long bytes = static_cast<unsigned long long>(high) << 32U | low;
    unsigned chosen = 0;
    for (unsigned i = 0; i < 4; ++i) chosen |= (bytes >> 8 * (choices >> 4 * i & 7U) & 255U) << 8 * i;
    return chosen;
}

// Barriers, shuffles and atomics. A thread runs undisturbed between barriers, so plain code is atomic.

inline void __syncthreads() { stand_in::wait_for_block(); }
inline int __syncthreads_or(int vote) {
    static int votes;
    votes = 0;
    __syncthreads();
    votes |= vote != 0;
    __syncthreads();
    const int any = votes;
    __syncthreads();
    return any;
}
inline void __syncwarp(unsigned mask = ~0U) { stand_in::wait_for_warp(mask, 0); }
inline void __threadfence_block() {}
inline void __threadfence() {}
inline void __threadfence_system() { stand_in::signal_host(); }

inline unsigned lane_in_warp() { return threadIdx.x % 32; }

template <class T>
T shuffle_from(unsigned mask, T value, unsigned lane) {
    static_assert(sizeof value <= 8 && !__is_class(T), "CUDA shuffles only numbers");
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    stand_in::wait_for_warp(mask, bits);
    bits = stand_in::offer_of(lane, 0x7fcdcdcd7fcdcdcd);
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

template <class T>
auto __shfl_sync(unsigned mask, T value, int source, int group = 32) {
    return shuffle_from(mask, +value, lane_in_warp() / group * group + (source & (group - 1)));
}
template <class T>
auto __shfl_xor_sync(unsigned mask, T value, int flipped, int group = 32) {
    const unsigned lane = lane_in_warp();
    return shuffle_from(mask, +value, (lane ^ flipped) / group > lane / group ? lane : lane ^ flipped);
}
template <class T>
auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int group = 32) {
    const unsigned lane = lane_in_warp();
    return shuffle_from(mask, +value, lane % group + delta < group ? lane + delta : lane);
}
template <class T>
auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int group = 32) {
    const unsigned lane = lane_in_warp();
    return shuffle_from(mask, +value, lane % group >= delta ? lane - delta : lane);
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
    stand_in::wait_for_warp(mask, vote != 0);
    unsigned votes = 0;
    for (unsigned lane = 0; lane < 32; ++lane) votes |= stand_in::offer_of(lane, 0) << lane;
    return votes;
}

template <class T, class U>
T atomicExch(T* place, U value) {
    stand_in::touch(place, sizeof *place, true);
    const T old = *place;
    *place = value;
    return old;
}
template <class T, class U>
T atomicAdd(T* place, U value) {
    return atomicExch(place, *place + value);
}
inline unsigned atomicOr(unsigned* place, unsigned bits) { return atomicExch(place, *place | bits); }
inline unsigned atomicCAS(unsigned* place, unsigned expected, unsigned value) {
    return atomicExch(place, *place == expected ? value : *place);
}
inline unsigned atomicInc(unsigned* place, unsigned last) {
    return atomicExch(place, *place >= last ? 0 : *place + 1);
}

// Loads and stores with cache hints.

#define HINTED_LOAD(name)                                                                                    \
    template <class T>                                                                                       \
    T name(const T* from) {                                                                                  \
        return *from;                                                                                        \
    }
HINTED_LOAD(__ldg)
HINTED_LOAD(__ldcg)
HINTED_LOAD(__ldcs)

template <class T>
void __stcs(T* to, T value) {
    *to = value;
}

// Bits.

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return static_cast<unsigned>((static_cast<unsigned long long>(high) << 32 | low) >> shift % 32);
}
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned long long>(a) * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return static_cast<unsigned __int128>(a) * b >> 64;
}
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }

#define BIT_CAST(name, To, From)                                                                             \
    inline To name(From x) { return __builtin_bit_cast(To, x); }
BIT_CAST(__float_as_uint, unsigned, float)
BIT_CAST(__uint_as_float, float, unsigned)
BIT_CAST(__float_as_int, int, float)
BIT_CAST(__int_as_float, float, int)
BIT_CAST(__double_as_longlong, long long, double)
BIT_CAST(__longlong_as_double, double, long long)

inline float __double2float_rz(double x) {
    const float nearest = x;
    return __builtin_fabs(nearest) > __builtin_fabs(x) ? __builtin_nextafterf(nearest, 0) : nearest;
}

// Mathematics, from the host's library.

#define MATH(name, parameters, ...)                                                                          \
    inline float name##f parameters(float) { return __builtin_##name##f(__VA_ARGS__); }                      \
    inline float name parameters(float) { return __builtin_##name##f(__VA_ARGS__); }                         \
    inline double name parameters(double) { return __builtin_##name(__VA_ARGS__); }
#define ONE(T) (T a)
#define TWO(T) (T a, T b)
#define THREE(T) (T a, T b, T c)
#define WITH_INT(T) (T a, int b)
#define WITH_INT_RESULT(T) (T a, int* b)
#define WITH_RESULT(T) (T a, T * b)
#define UNARY(name) MATH(name, ONE, a)
#define BINARY(name) MATH(name, TWO, a, b)

// clang-format off
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
UNARY(sqrt) UNARY(cbrt) UNARY(erf) UNARY(erfc) UNARY(tgamma) UNARY(lgamma)
UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(round)
BINARY(pow) BINARY(atan2) BINARY(hypot) BINARY(fmod) BINARY(copysign) BINARY(nextafter)
MATH(fma, THREE, a, b, c) MATH(ldexp, WITH_INT, a, b) MATH(frexp, WITH_INT_RESULT, a, b)
MATH(modf, WITH_RESULT, a, b)

// Unlike the host's, CUDA's fmin and fmax order -0 below +0.
#define FOR_FLOATING(T)                                                                                      \
    inline bool isnan(T a) { return a != a; }                                                                \
    inline bool isinf(T a) { return __builtin_isinf(a); }                                                    \
    inline bool isfinite(T a) { return __builtin_isfinite(a); }                                              \
    inline bool signbit(T a) { return __builtin_signbit(a); }                                                \
    inline T abs(T a) { return fabs(a); }                                                                    \
    inline T rsqrt(T a) { return 1 / sqrt(a); }                                                              \
    inline T fmin(T a, T b) { return b != b || a < b || (a == b && signbit(a)) ? a : b; }                    \
    inline T fmax(T a, T b) { return b != b || a > b || (a == b && signbit(b)) ? a : b; }                    \
    inline T min(T a, T b) { return fmin(a, b); }                                                            \
    inline T max(T a, T b) { return fmax(a, b); }
FOR_FLOATING(float) FOR_FLOATING(double)

#define FOR_INTEGER(T)                                                                                       \
    inline T min(T a, T b) { return b < a ? b : a; }                                                         \
    inline T max(T a, T b) { return b > a ? b : a; }
FOR_INTEGER(int) FOR_INTEGER(unsigned) FOR_INTEGER(long long) FOR_INTEGER(unsigned long long)

inline float fminf(float a, float b) { return fmin(a, b); }
// clang-format on
inline float fmaxf(float a, float b) { return fmax(a, b); }
inline double sinpi(double a) { return sin(a * 3.14159265358979323846); }
inline double cospi(double a) { return cos(a * 3.14159265358979323846); }
inline double normcdfinv(double chance) {
    double x = 0;
    for (double step = 32; step > 1e-18; step /= 2) x += erfc(-x / sqrt(2.0)) / 2 < chance ? step : -step;
    return x;
}
inline float normcdfinvf(float chance) { return normcdfinv(chance); }
inline float rsqrtf(float a) { return rsqrt(a); }
inline float __sinf(float a) { return sin(a); }
inline float __cosf(float a) { return cos(a); }
inline int abs(int a) { return a < 0 ? -a : a; }
inline long long abs(long long a) { return a < 0 ? -a : a; }

// kiln's helpers that hold inline PTX. The stand-in NVRTC drops their lines from the source.

inline float half_to_float(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline unsigned short round_to_half(float x) { return __builtin_bit_cast(unsigned short, (_Float16)x); }
inline unsigned short round_to_half(double x) { return __builtin_bit_cast(unsigned short, (_Float16)x); }
inline unsigned lanes_that_agree(unsigned digit, unsigned bit) {
    return __ballot_sync(~0U, digit & bit) ^ (digit & bit ? 0 : ~0U);
}
inline float rough_exp2(float a) { return exp2(a); }
inline float rough_reciprocal(float a) { return 1 / a; }
inline const void* hidden(const void* place) { return place; }
inline void prefetch(const void* place) { stand_in::touch(place, 1, false); }
inline void wait_for_earlier_kernels() {}
inline void let_later_kernels_start() {}
inline void wait_until_cluster_runs() { stand_in::wait_for_cluster(); }
using stand_in::in_block;
using stand_in::wait_for_cluster;

} // namespace device
