#pragma once

// SciPy's convolutions, and the filters of its ndimage.

#include <kiln/algorithm/filter/convolve.hpp>
#include <kiln/algorithm/filter/interpolate.hpp>
#include <kiln/algorithm/filter/linear.hpp>
#include <kiln/algorithm/filter/order.hpp>
#include <kiln/windows.hpp>
