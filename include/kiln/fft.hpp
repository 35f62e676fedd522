#pragma once

// Fourier transforms through cuFFT. It needs cuFFT's headers; nothing is linked.

#include <kiln/interop/fft/fourier_transforms.hpp>
#include <kiln/kiln.hpp>
