#pragma once

// einsum and tensordot. They use cuBLAS, or the host's BLAS, if it is installed; no header of theirs is
// needed.

#include <kiln/interop/linalg/einsum.hpp>
#include <kiln/products.hpp>
