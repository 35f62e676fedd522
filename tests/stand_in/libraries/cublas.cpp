// The part of cuBLAS that kiln calls, as NVIDIA documents it.

#include "matrix.hpp"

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

void swap_rows(matrix& a, int first, int second) {
    for (int j = 0; j < a.columns; ++j) std::swap(a(first, j), a(second, j));
}

void solve_upper(matrix& a, matrix& b) {
    for (int j = 0; j < b.columns; ++j) {
        for (int i = a.rows - 1; i >= 0; --i) {
            for (int k = i + 1; k < a.rows; ++k) b(i, j) -= a(i, k) * b(k, j);
            b(i, j) /= a(i, i);
        }
    }
    b.store();
}

void solve_unit_lower(matrix& a, matrix& b) {
    for (int j = 0; j < b.columns; ++j) {
        for (int i = 0; i < a.rows; ++i) {
            for (int k = 0; k < i; ++k) b(i, j) -= a(i, k) * b(k, j);
        }
    }
    b.store();
}

/// The batched routines, for one type.
struct batches {
    cublasHandle_t handle;
    cudaDataType type;
    int n;
    const void* addresses;
    int leading, count;

    matrix at(const void* batch, int index, int columns, int pitch) const {
        handle->require_current();
        return matrix_of_batch(batch, index, type, handle->stream, n, columns, pitch);
    }

    /// It divides by a pivot of 0, which the real one is not promised to avoid.
    cublasStatus_t factorise(int* pivots, int* statuses) const {
        for (int index = 0; index < count; ++index) {
            matrix a = at(addresses, index, n, leading);
            int status = 0;
            for (int k = 0; k < n; ++k) {
                int best = k;
                for (int i = k; i < n; ++i) best = std::abs(a(i, k)) > std::abs(a(best, k)) ? i : best;
                swap_rows(a, k, best++);
                write_bytes(pivots++, &best, sizeof best, handle->stream);
                if (status == 0 && a(k, k) == 0.0) status = k + 1;
                for (int i = k + 1; i < n; ++i) {
                    a(i, k) /= a(k, k);
                    for (int j = k + 1; j < n; ++j) a(i, j) -= a(i, k) * a(k, j);
                }
            }
            a.store();
            write_bytes(statuses + index, &status, sizeof status, handle->stream);
        }
        return CUBLAS_STATUS_SUCCESS;
    }

    /// No pivots mean an upper triangle.
    cublasStatus_t solve(const int* pivots, const void* sides, int columns, int pitch,
                         bool inverts = false) const {
        for (int index = 0; index < count; ++index) {
            matrix a = at(addresses, index, n, leading), b = at(sides, index, columns, pitch);
            for (int i = 0; inverts && i < n * n; ++i) b(i / n, i % n) = i / n == i % n;
            for (int k = 0, other = 0; pivots && k < n; ++k) {
                read_bytes(&other, pivots++, sizeof other, handle->stream);
                swap_rows(b, k, other - 1);
                for (int i = 0; i < k * columns; ++i) b(k, i / k) -= a(k, i % k) * b(i % k, i / k);
            }
            solve_upper(a, b);
        }
        return CUBLAS_STATUS_SUCCESS;
    }
};

void require_plain_upper(cublasSideMode_t side, cublasFillMode_t triangle, cublasOperation_t operation,
                         cublasDiagType_t diagonal, double alpha) {
    require(side == CUBLAS_SIDE_LEFT && triangle == CUBLAS_FILL_MODE_UPPER && operation == CUBLAS_OP_N &&
                diagonal == CUBLAS_DIAG_NON_UNIT && alpha == 1,
            "such a triangular solve is not implemented");
}

auto solver_for(cublasSideMode_t side, cublasFillMode_t triangle, cublasOperation_t operation,
                cublasDiagType_t diagonal, double alpha) {
    if (side == CUBLAS_SIDE_LEFT && triangle == CUBLAS_FILL_MODE_LOWER && operation == CUBLAS_OP_N &&
        diagonal == CUBLAS_DIAG_UNIT && alpha == 1)
        return &solve_unit_lower;
    require_plain_upper(side, triangle, operation, diagonal, alpha);
    return &solve_upper;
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

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define FOR_TYPE(letter, T, Real, type)                                                                      \
    cublasStatus_t cublas##letter##getrfBatched(cublasHandle_t handle, int n, T* const a[], int leading,     \
                                                int* pivots, int* statuses, int count) {                     \
        return batches{handle, type, n, a, leading, count}.factorise(pivots, statuses);                      \
    }                                                                                                        \
    cublasStatus_t cublas##letter##getrsBatched(                                                             \
        cublasHandle_t handle, cublasOperation_t operation, int n, int columns, const T* const a[],          \
        int leading, const int* pivots, T* const b[], int pitch, int* status_on_host, int count) {           \
        require(operation == CUBLAS_OP_N, "a transposed solve is not implemented");                          \
        *status_on_host = 0;                                                                                 \
        return batches{handle, type, n, a, leading, count}.solve(pivots, b, columns, pitch);                 \
    }                                                                                                        \
    cublasStatus_t cublas##letter##getriBatched(cublasHandle_t handle, int n, const T* const a[],            \
                                                int leading, const int* pivots, T* const b[], int pitch,     \
                                                int* statuses, int count) {                                  \
        spoil(statuses, sizeof(int) * static_cast<std::size_t>(count), handle->stream);                      \
        return batches{handle, type, n, a, leading, count}.solve(pivots, b, n, pitch, true);                 \
    }                                                                                                        \
    cublasStatus_t cublas##letter##trsmBatched(                                                              \
        cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t triangle,                             \
        cublasOperation_t operation, cublasDiagType_t diagonal, int n, int columns, const T* alpha,          \
        const T* const a[], int leading, T* const b[], int pitch, int count) {                               \
        require_plain_upper(side, triangle, operation, diagonal, *reinterpret_cast<const Real*>(alpha));     \
        return batches{handle, type, n, a, leading, count}.solve(nullptr, b, columns, pitch);                \
    }                                                                                                        \
    cublasStatus_t cublas##letter##trsm_v2(cublasHandle_t handle, cublasSideMode_t side,                     \
                                           cublasFillMode_t triangle, cublasOperation_t operation,           \
                                           cublasDiagType_t diagonal, int n, int columns, const T* alpha,    \
                                           const T* first, int leading, T* sides, int pitch) {               \
        const auto solve =                                                                                   \
            solver_for(side, triangle, operation, diagonal, *reinterpret_cast<const Real*>(alpha));          \
        matrix a{{first, type, handle->stream}, n, n, leading},                                              \
            b{{sides, type, handle->stream}, n, columns, pitch};                                             \
        solve(a, b);                                                                                         \
        return CUBLAS_STATUS_SUCCESS;                                                                        \
    }
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-non-const-parameter): the header fixes the types.
FOR_TYPE(S, float, float, CUDA_R_32F)
FOR_TYPE(D, double, double, CUDA_R_64F)
// NOLINTEND(readability-non-const-parameter)
FOR_TYPE(C, cuComplex, float, CUDA_C_32F)
FOR_TYPE(Z, cuDoubleComplex, double, CUDA_C_64F)

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
