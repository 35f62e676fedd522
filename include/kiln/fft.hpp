#pragma once

// Fourier transforms. cuFFT, or FFTW on the host, is opened on first use; nothing is linked, and none of
// their headers is needed.

#include <kiln/interop/fft/fourier_transforms.hpp>
#include <kiln/interop/fft/frequencies.hpp>
#include <kiln/kiln.hpp>

// Released programs may rely on this being included.
#if __has_include(<cufftXt.h>)
#include <cufftXt.h>
#endif
