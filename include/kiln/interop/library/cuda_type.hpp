#pragma once

#include <kiln/core/dtype.hpp>

namespace kiln::detail {

/// NVIDIA's cudaDataType for a floating or complex type.
constexpr int cuda_type(dtype type) {
    switch (type) {
    case dtype::f32: return 0;
    case dtype::f64: return 1;
    case dtype::f16: return 2;
    case dtype::bf16: return 14;
    case dtype::c64: return 4;
    default: return 5;
    }
}

} // namespace kiln::detail
