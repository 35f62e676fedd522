#pragma once

#include <kiln/array/creation.hpp>
#include <kiln/interop/fft/fft_passes.hpp>
#include <kiln/interop/fft/fft_request.hpp>

namespace kiln {
namespace detail {

template <class A>
using signal_t = real_t<precise_t<A>>;

/// Scaling shares the pass that puts the axes back in order, if one is needed.
template <class T>
gpu_array<T> scaled_spectrum(const node_ptr& spectrum, double scale) {
    if (scale != 1 && !is_contiguous(*spectrum)) return expr<T>{spectrum} * scale;
    gpu_array<T> result{as_array(spectrum)};
    if (scale != 1) result *= scale;
    return result;
}

template <class A>
auto complex_fft(std::string_view operation, fft_kind kind, const A& x, const fft::options_nd& options) {
    using T = std::complex<signal_t<A>>;
    const fft_request request{operation, kind, x.shape(), options};
    const node_ptr signal = resized(operation, node_as<T>(operation, x), request.input_extents);
    return scaled_spectrum<T>(complex_passes(signal, request.complex_axes, kind), request.scale);
}

template <class A>
auto fft_from_real(std::string_view operation, const A& x, const fft::options_nd& options) {
    static_assert(!complex_number<element_of<A>>,
                  "kiln: rfft needs real numbers; use fft, or take real first");
    const fft_request request{operation, fft_kind::from_real, x.shape(), options};
    const node_ptr signal = resized(operation, node_as<signal_t<A>>(operation, x), request.input_extents);
    return scaled_spectrum<std::complex<signal_t<A>>>(
        real_passes(signal, request.complex_axes, request.last_axis), request.scale);
}

template <class A>
auto fft_to_real(std::string_view operation, const A& x, const fft::options_nd& options) {
    using T = std::complex<signal_t<A>>;
    const fft_request request{operation, fft_kind::to_real, x.shape(), options};
    const node_ptr given = resized(operation, node_as<T>(operation, x), request.input_extents);
    const expr<T> spectrum{complex_passes(given, request.complex_axes, fft_kind::inverse)};

    // NumPy ignores the imaginary parts that no real signal has, and cuFFT's answer to them is undefined.
    // Evaluating this expression also gives the library a copy to destroy.
    shape line = request.input_extents;
    for (int axis = 0; axis < line.rank(); ++axis) line[axis] = axis == request.last_axis ? line[axis] : 1;
    const auto frequency = positions(operation, line);
    const auto is_real = frequency == 0 || 2 * frequency == request.last_length;
    const expr<T> cleaned = kiln::where(is_real, kiln::real(spectrum), spectrum) * request.scale;
    return gpu_array<signal_t<A>>{as_array(fft_pass(
        node_of(cleaned), request.last_axis, dtype_of<signal_t<A>>, request.last_length, fft_kind::to_real))};
}

} // namespace detail

namespace fft {

/// @{ An array of the complex transform or its inverse, along one axis, two or several. @transforms
auto fft(const array_like auto& x, const options& how = {}) {
    return detail::complex_fft("fft", detail::fft_kind::forward, x, detail::along_one_axis(how));
}
auto fft2(const array_like auto& x, const options_nd& how = {}) {
    return detail::complex_fft("fft2", detail::fft_kind::forward, x, detail::along_two_axes(how));
}
auto fftn(const array_like auto& x, const options_nd& how = {}) {
    return detail::complex_fft("fftn", detail::fft_kind::forward, x, how);
}

auto ifft(const array_like auto& x, const options& how = {}) {
    return detail::complex_fft("ifft", detail::fft_kind::inverse, x, detail::along_one_axis(how));
}
auto ifft2(const array_like auto& x, const options_nd& how = {}) {
    return detail::complex_fft("ifft2", detail::fft_kind::inverse, x, detail::along_two_axes(how));
}
auto ifftn(const array_like auto& x, const options_nd& how = {}) {
    return detail::complex_fft("ifftn", detail::fft_kind::inverse, x, how);
}
/// @}

/// @{ The transform of real numbers. The last axis transformed keeps its first n / 2 + 1 frequencies.
/// @transforms
auto rfft(const array_like auto& x, const options& how = {}) {
    return detail::fft_from_real("rfft", x, detail::along_one_axis(how));
}
auto rfft2(const array_like auto& x, const options_nd& how = {}) {
    return detail::fft_from_real("rfft2", x, detail::along_two_axes(how));
}
auto rfftn(const array_like auto& x, const options_nd& how = {}) {
    return detail::fft_from_real("rfftn", x, how);
}
/// @}

/// @{ The inverse of rfft, rfft2 or rfftn. The result's last length is even unless one is given. @transforms
auto irfft(const array_like auto& x, const options& how = {}) {
    return detail::fft_to_real("irfft", x, detail::along_one_axis(how));
}
auto irfft2(const array_like auto& x, const options_nd& how = {}) {
    return detail::fft_to_real("irfft2", x, detail::along_two_axes(how));
}
auto irfftn(const array_like auto& x, const options_nd& how = {}) {
    return detail::fft_to_real("irfftn", x, how);
}
/// @}

/// For a signal that is Hermitian, of which x is the first half: its spectrum, which is real. @transforms
template <array_like A>
auto hfft(const A& x, const options& how = {}) {
    const expr<std::complex<detail::signal_t<A>>> signal{
        detail::node_as<std::complex<detail::signal_t<A>>>("hfft", x)};
    return detail::fft_to_real("hfft", kiln::conj(signal), detail::in_other_direction(how));
}

/// The inverse of hfft. @transforms
auto ihfft(const array_like auto& x, const options& how = {}) {
    auto spectrum = detail::fft_from_real("ihfft", x, detail::in_other_direction(how));
    spectrum.assign(kiln::conj(spectrum));
    return spectrum;
}

} // namespace fft
} // namespace kiln
