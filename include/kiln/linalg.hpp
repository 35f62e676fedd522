#pragma once

// Matrix products through cuBLAS, and solvers through cuSOLVER. It needs their headers; nothing is linked.

#include <kiln/interop/linalg/decompositions.hpp>
#include <kiln/interop/linalg/matmul.hpp>
#include <kiln/kiln.hpp>

// Released programs may rely on this being included.
#include <cublas_v2.h>
