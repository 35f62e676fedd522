#pragma once

#include <kiln/plan/operation.hpp>

// tanh and erf for the device. In float they take 2 and 6 instructions fewer than CUDA's, which lets a
// formula around them keep up with the memory. The coefficients are minimax fits.

namespace kiln::detail::helpers {

inline constexpr device_helper special_units{R"(
inline float rough_exp2(float a) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a)); return a; }
inline float rough_reciprocal(float a) { asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(a)); return a; }
)"};

inline constexpr device_helper saturating_tanh{R"(
inline double saturating_tanh(double a) { return tanh(a); }
inline float saturating_tanh(float a) {
    const float square = a * a;
    const float series = fma(square, fma(square, fma(square, 0.0156826843f, -0.0522587001f), 0.133141294f), -0.333326727f);
    // Adding +0 keeps the sign of a zero.
    const float near = fma(a, fma(square, series, 0.f), a);
    const float far = 1 - rough_reciprocal(rough_exp2(fma(fabs(a), 2.88539004f, -1.f)) + 0.5f);
    return fabs(a) < 0.6f ? near : copysign(far, a);
}
)",
                                               {&special_units}};

inline constexpr device_helper saturating_erf{R"(
inline double saturating_erf(double a) { return erf(a); }
inline float saturating_erf(float a) {
    const float square = a * a, size = fabs(a);
    float series = fma(square, fma(square, -0.000600379426f, 0.00499585317f), -0.0267685801f);
    series = fma(square, fma(square, fma(square, series, 0.11281877f), -0.376125008f), 0.128379151f);
    float decay = fma(size, fma(size, fma(size, 1.6619304e-5f, -0.000469783496f), 0.00527114468f), -0.0343147703f);
    decay = fma(size, fma(size, fma(size, decay, 0.153305069f), 0.916307569f), 0.628300846f);
    const float near = fma(a, series, a), far = 1 - rough_exp2(fma(-size, decay, -size));
    return size < 0.92f ? near : copysign(far, a);
}
)",
                                              {&special_units}};

} // namespace kiln::detail::helpers
