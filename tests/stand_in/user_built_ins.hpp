#pragma once

// The built-ins that only users' modules need: three dimensions, variables, dynamic shared memory, textures,
// surfaces and the rest of NVRTC's C library.

#include "cuda_on_cpu.hpp"

#define __constant__
#define __INTADDR__(address) (address)
#define __assertfail(text, file, line, function, width) __assert_fail(text, file, line, function)

#undef threadIdx
#undef blockIdx
#undef blockDim
#undef gridDim
#define threadIdx (::device::unravel(::stand_in::this_thread().thread, blockDim))
#define blockIdx (::device::unravel(::stand_in::this_thread().block, gridDim))
#define blockDim (::device::as_uint3(::stand_in::this_launch().block))
#define gridDim (::device::as_uint3(::stand_in::this_launch().grid))

namespace device {

inline uint3 as_uint3(::stand_in::extents size) { return {size.x, size.y, size.z}; }
inline uint3 unravel(unsigned position, uint3 size) {
    return {position % size.x, position / size.x % size.y, position / size.x / size.y};
}

alignas(16) static char dynamic_shared_memory[227 << 10];

using ptrdiff_t = long;

extern "C" {
int printf(const char*, ...);
void* malloc(size_t);
void free(void*);
long labs(long);
long long llabs(long long);
double nan(const char*);
float nanf(const char*);
void __assert_fail(const char*, const char*, unsigned, const char*);
}

inline void* memset(void* to, int byte, size_t bytes) {
    stand_in::touch(to, bytes, true);
    return __builtin_memset(to, byte, bytes);
}

#define TWO_WITH_INT_RESULT(T) (T a, T b, int* c)
// clang-format off
UNARY(logb) UNARY(nearbyint) BINARY(fdim) BINARY(remainder)
MATH(scalbn, WITH_INT, a, b) MATH(scalbln, WITH_INT, a, b) MATH(remquo, TWO_WITH_INT_RESULT, a, b, c)
#define TO_INTEGER(name)                                                                                     \
    inline auto name##f(float a) { return __builtin_##name##f(a); }                                          \
    inline auto name(double a) { return __builtin_##name(a); }
TO_INTEGER(ilogb) TO_INTEGER(lrint) TO_INTEGER(lround) TO_INTEGER(llrint) TO_INTEGER(llround)

struct alignas(4) uchar4 {
    unsigned char x, y, z, w;
};
// clang-format on
inline uchar4 make_uchar4(unsigned char x, unsigned char y, unsigned char z, unsigned char w) {
    return {x, y, z, w};
}

using cudaTextureObject_t = unsigned long long;
using cudaSurfaceObject_t = unsigned long long;

template <class T>
T texel_as(const double* channels) {
    if constexpr (!__is_class(T))
        return channels[0];
    else if constexpr (sizeof(T) == 2 * sizeof(T::x))
        return {channels[0], channels[1]};
    else
        return {channels[0], channels[1], channels[2], channels[3]};
}

template <class T>
T tex3D(cudaTextureObject_t texture, float x, float y, float z) {
    double channels[4];
    stand_in::sample(texture, x, y, z, channels);
    return texel_as<T>(channels);
}
template <class T>
T tex2D(cudaTextureObject_t texture, float x, float y) {
    return tex3D<T>(texture, x, y, 0);
}
template <class T>
T tex1D(cudaTextureObject_t texture, float x) {
    return tex3D<T>(texture, x, 0, 0);
}
template <class T>
T tex1Dfetch(cudaTextureObject_t texture, int x) {
    return tex3D<T>(texture, x, 0, 0);
}

template <class T>
T tex2DLayered(cudaTextureObject_t texture, float x, float y, int layer) {
    return tex3D<T>(texture, x, y, layer);
}
template <class T>
T tex1DLayered(cudaTextureObject_t texture, float x, int layer) {
    return tex3D<T>(texture, x, 0, layer);
}

template <class T>
T surf2DLayeredread(cudaSurfaceObject_t surface, int x_bytes, int y, int layer) {
    return *static_cast<T*>(stand_in::surface_element(surface, x_bytes, y, layer));
}
template <class T>
void surf2DLayeredwrite(T value, cudaSurfaceObject_t surface, int x_bytes, int y, int layer) {
    *static_cast<T*>(stand_in::surface_element(surface, x_bytes, y, layer)) = value;
}
template <class T>
void surf1DLayeredwrite(T value, cudaSurfaceObject_t surface, int x_bytes, int layer) {
    surf2DLayeredwrite(value, surface, x_bytes, 0, layer);
}
template <class T>
T surf2Dread(cudaSurfaceObject_t surface, int x_bytes, int y) {
    return *static_cast<T*>(stand_in::surface_element(surface, x_bytes, y, 0));
}
template <class T>
void surf2Dwrite(T value, cudaSurfaceObject_t surface, int x_bytes, int y) {
    *static_cast<T*>(stand_in::surface_element(surface, x_bytes, y, 0)) = value;
}

} // namespace device
