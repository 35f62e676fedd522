#pragma once

// Matrix products through cuBLAS, and solvers through cuSOLVER. It needs their headers; nothing is linked.

#include <kiln/interop/linalg/decompositions.hpp>
#include <kiln/interop/linalg/matmul.hpp>
#include <kiln/kiln.hpp>
