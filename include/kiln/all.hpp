#pragma once

// Every header that needs no further package. It gains names with each release, and one of those may take the
// place of a function of yours with the same name. The other headers gain none.

// Of linalg.hpp and fft.hpp it leaves out NVIDIA's headers, whose global `half` would clash with kiln's.

#include <kiln/einsum.hpp>
#include <kiln/filter.hpp>
#include <kiln/gl.hpp>
#include <kiln/interop/fft/fourier_transforms.hpp>
#include <kiln/interop/fft/frequencies.hpp>
#include <kiln/interop/linalg/functions.hpp>
#include <kiln/ipc.hpp>
#include <kiln/kiln.hpp>
#include <kiln/loops.hpp>
#include <kiln/mdspan.hpp>
#include <kiln/numerics.hpp>
#include <kiln/partition.hpp>
#include <kiln/products.hpp>
#include <kiln/runtime.hpp>
#include <kiln/segments.hpp>
#include <kiln/sets.hpp>
#include <kiln/shapes.hpp>
#include <kiln/sobol.hpp>
#include <kiln/sparse.hpp>
#include <kiln/windows.hpp>
