#pragma once

// Matrix products, solvers and decompositions. cuBLAS and cuSOLVER, or the host's BLAS and LAPACK, are opened
// on first use; nothing is linked, and none of their headers is needed.

#include <kiln/interop/linalg/functions.hpp>
#include <kiln/kiln.hpp>

// Released programs may rely on these being included.
#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
#if __has_include(<cusolverDn.h>)
#include <cusolverDn.h>
#endif
#endif
