#pragma once

// einsum and tensordot. On a GPU they use cuBLAS if it is installed; its headers are not needed.

#include <kiln/interop/linalg/einsum.hpp>
#include <kiln/products.hpp>
