#pragma once

#include <kiln/core/dtype.hpp>

#include <library_types.h>

namespace kiln::detail {

/// NVIDIA's name for a floating or complex type.
constexpr cudaDataType cuda_type(dtype type) {
    switch (type) {
    case dtype::f16: return CUDA_R_16F;
    case dtype::bf16: return CUDA_R_16BF;
    case dtype::f32: return CUDA_R_32F;
    case dtype::f64: return CUDA_R_64F;
    case dtype::c64: return CUDA_C_32F;
    default: return CUDA_C_64F;
    }
}

} // namespace kiln::detail
