#pragma once

#include <kiln/algorithm/rearrange.hpp>
#include <kiln/array/creation.hpp>
#include <kiln/interop/fft/fft_request.hpp>

namespace kiln {
namespace detail {

inline double frequency_step(std::string_view operation, std::int64_t points, double spacing) {
    if (points < 1)
        throw value_error(fmt::format("{}: there are {} points; give at least 1", operation, points));
    if (spacing == 0)
        throw value_error(fmt::format("{}: the spacing is 0; give the distance between samples", operation));
    return 1 / (static_cast<double>(points) * spacing);
}

template <array_like A>
auto half_turned(std::string_view operation, const A& x, const axes& over, std::int64_t direction) {
    shape shifts;
    for (const std::int64_t axis : over)
        shifts.push_back(direction * (x.shape()[checked_axis(operation, axis, x.rank())] / 2));
    return over.empty() ? expr<element_of<A>>{x} : kiln::roll(x, shifts, over);
}

} // namespace detail

namespace fft {

/// @{ The frequency of each result of `fft` or `rfft`, for n samples that are d apart.
/// @throws value_error unless n is positive and d is not 0. @nowait
template <std::floating_point T = double>
gpu_array<T> fftfreq(detail::any_integer n, double d = 1) {
    const std::int64_t points = n;
    const double step = detail::frequency_step("fftfreq", points, d);
    const auto place = detail::positions("fftfreq", points);
    return astype<T>(kiln::where(place < (points + 1) / 2, place, place - points) * step);
}

template <std::floating_point T = double>
gpu_array<T> rfftfreq(detail::any_integer n, double d = 1) {
    const std::int64_t points = n;
    const double step = detail::frequency_step("rfftfreq", points, d);
    return astype<T>(detail::positions("rfftfreq", points / 2 + 1) * step);
}
/// @}

/// @{ An expression with the frequency 0 in the middle of the given axes, or else of all. @bad_axis @nowait
auto fftshift(const array_like auto& x, const axes& over) {
    return detail::half_turned("fftshift", x, over, 1);
}
auto fftshift(const array_like auto& x) { return fftshift(x, detail::consecutive_axes(0, x.rank())); }
/// @}

/// @{ Undoes fftshift, for odd extents too. @bad_axis @nowait
auto ifftshift(const array_like auto& x, const axes& over) {
    return detail::half_turned("ifftshift", x, over, -1);
}
auto ifftshift(const array_like auto& x) { return ifftshift(x, detail::consecutive_axes(0, x.rank())); }
/// @}

} // namespace fft
} // namespace kiln
