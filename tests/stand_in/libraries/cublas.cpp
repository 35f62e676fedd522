// The part of cuBLAS that kiln calls, as NVIDIA documents it.

#include "numbers.hpp"

#include <cublas_v2.h>

#include <bit>

using namespace stand_in;

struct cublasContext : bound_to_context {
    CUstream stream = nullptr;
    void* workspace = nullptr;
    std::size_t workspace_bytes = 0;
};

namespace {

/// Keeps 10 bits of the fraction.
double as_tf32(double value) {
    return std::bit_cast<float>((std::bit_cast<std::uint32_t>(static_cast<float>(value)) + 0x1000U) &
                                ~0x1fffU);
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

const char* cublasGetStatusName(cublasStatus_t) { return "a status of the stand-in"; }

cublasStatus_t cublasCreate_v2(cublasHandle_t* made) {
    *made = new cublasContext;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    handle->workspace = nullptr;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, size_t bytes) {
    if (reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0) return CUBLAS_STATUS_INVALID_VALUE;
    handle->workspace = workspace;
    handle->workspace_bytes = bytes;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t mode) {
    require(mode == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, "a math mode is not implemented");
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx_64(cublasHandle_t handle, cublasOperation_t a_operation,
                                             cublasOperation_t b_operation, int64_t m, int64_t n, int64_t k,
                                             const void* alpha, const void* a, cudaDataType a_type,
                                             int64_t a_leading, long long a_stride, const void* b,
                                             cudaDataType b_type, int64_t b_leading, long long b_stride,
                                             const void* beta, void* c, cudaDataType type, int64_t c_leading,
                                             long long c_stride, int64_t count,
                                             cublasComputeType_t arithmetic, cublasGemmAlgo_t algorithm) {
    handle->require_current();
    const auto again = [=, settings = *handle](CUstream on) mutable {
        settings.stream = on;
        cublasGemmStridedBatchedEx_64(&settings, a_operation, b_operation, m, n, k, alpha, a, a_type,
                                      a_leading, a_stride, b, b_type, b_leading, b_stride, beta, c, type,
                                      c_leading, c_stride, count, arithmetic, algorithm);
    };
    if (capture(handle->stream, again)) return CUBLAS_STATUS_SUCCESS;
    require(handle->workspace != nullptr, "cuBLAS is left to allocate its own workspace");
    spoil(handle->workspace, handle->workspace_bytes, handle->stream);

    const bool is_a_plain = a_operation == CUBLAS_OP_N;
    const bool is_b_plain = b_operation == CUBLAS_OP_N;
    if (a_leading < (is_a_plain ? m : k) || b_leading < (is_b_plain ? k : n) || c_leading < m)
        return CUBLAS_STATUS_INVALID_VALUE;
    const bool is_double = type == CUDA_R_64F || type == CUDA_C_64F;
    const bool is_tf32 =
        arithmetic == CUBLAS_COMPUTE_32F_FAST_TF32 && (type == CUDA_R_32F || type == CUDA_C_32F);
    if (a_type != type || b_type != type ||
        (!is_tf32 && arithmetic != (is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F)))
        return CUBLAS_STATUS_NOT_SUPPORTED;

    const auto scalar = [&](const void* on_host) {
        return with_type(is_double || is_complex(type) ? type : CUDA_R_32F,
                         [&]<class T>(T) { return number(+*static_cast<const T*>(on_host)); });
    };
    require(scalar(beta) == 0.0, "adding to the result is not implemented");
    const auto operand = [&](const void* first, std::int64_t position) {
        const number value = elements{first, type, handle->stream}.get(position);
        return is_tf32 ? number{as_tf32(value.real()), as_tf32(value.imag())} : value;
    };
    for (std::int64_t matrix = 0; matrix < count; ++matrix) {
        for (std::int64_t row = 0; row < m; ++row) {
            for (std::int64_t column = 0; column < n; ++column) {
                number sum;
                for (std::int64_t i = 0; i < k; ++i) {
                    sum += operand(a, matrix * a_stride +
                                          (is_a_plain ? row + i * a_leading : i + row * a_leading)) *
                           operand(b, matrix * b_stride +
                                          (is_b_plain ? i + column * b_leading : column + i * b_leading));
                }
                elements{c, type, handle->stream}.set(matrix * c_stride + row + column * c_leading,
                                                      scalar(alpha) * sum);
            }
        }
    }
    return CUBLAS_STATUS_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
