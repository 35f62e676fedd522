#pragma once

// Arrays to and from other libraries, without a copy. It needs dlpack.h 1.0 or newer.

#include <kiln/interop/dlpack/dlpack_export.hpp>
#include <kiln/interop/dlpack/dlpack_import.hpp>
#include <kiln/kiln.hpp>
