#pragma once

// Arrays to and from std::mdspan and libcu++'s cuda::std::mdspan. It includes neither.

#include <kiln/interop/mdspan/mdspan.hpp>
#include <kiln/kiln.hpp>
