// The part of cuSOLVER that kiln calls, over LAPACK, whose conventions it shares.

#include "matrix.hpp"

#include <cusolverDn.h>

using namespace stand_in;

// Fortran takes everything by address, and then the length of each string.
extern "C" {
void zgetrf_(const int* m, const int* n, number* a, const int* lda, int* pivots, int* info);
void zgetrs_(const char* form, const int* n, const int* columns, const number* a, const int* lda,
             const int* pivots, number* b, const int* ldb, int* info, std::size_t);
void zpotrf_(const char* triangle, const int* n, number* a, const int* lda, int* info, std::size_t);
void zgeqrf_(const int* m, const int* n, number* a, const int* lda, number* taus, number* work,
             const int* work_size, int* info);
void zungqr_(const int* m, const int* n, const int* k, number* a, const int* lda, const number* taus,
             number* work, const int* work_size, int* info);
void zheev_(const char* job, const char* triangle, const int* n, number* a, const int* lda, double* values,
            number* work, const int* work_size, double* real_work, int* info, std::size_t, std::size_t);
void zgesvd_(const char* u_job, const char* v_job, const int* m, const int* n, number* a, const int* lda,
             double* s, number* u, const int* ldu, number* vh, const int* ldvh, number* work,
             const int* work_size, double* real_work, int* info, std::size_t, std::size_t);
}

struct cusolverDnContext : bound_to_context {
    CUstream stream = nullptr;
};

struct cusolverDnParams {};

namespace {

constexpr std::size_t device_bytes_needed = 1000;
constexpr std::size_t host_bytes_needed = 100;

cusolverStatus_t report_sizes(std::size_t* on_device, std::size_t* on_host) {
    *on_device = device_bytes_needed;
    *on_host = host_bytes_needed;
    return CUSOLVER_STATUS_SUCCESS;
}

/// What all the routines have: a workspace, and a status that goes to device memory.
struct routine {
    static constexpr int work_size = 1000;

    routine(cusolverDnHandle_t handle, void* on_device, std::size_t device_bytes, void* on_host,
            std::size_t host_bytes)
        : stream(handle->stream) {
        handle->require_current();
        require(device_bytes >= device_bytes_needed && host_bytes >= host_bytes_needed,
                "a workspace is too small");
        spoil(on_device, device_bytes, stream);
        std::memset(on_host, 0xff, host_bytes);
    }

    /// One for each column of `source`.
    void store_reals(const elements& target, const matrix& source) const {
        const cudaDataType type = source.place.type;
        require(target.type == (type == CUDA_C_32F   ? CUDA_R_32F
                                : type == CUDA_C_64F ? CUDA_R_64F
                                                     : type),
                "values must have the real type of their matrix");
        for (int i = 0; i < source.columns; ++i) target.set(i, reals.at(static_cast<std::size_t>(i)));
    }

    cusolverStatus_t finish(int* info) const {
        write_bytes(info, &status, sizeof status, stream);
        return CUSOLVER_STATUS_SUCCESS;
    }

    CUstream stream;
    int status = 0;
    std::vector<number> work = std::vector<number>(work_size);
    std::vector<double> real_work = std::vector<double>(work_size);
    std::vector<double> reals = std::vector<double>(work_size);
};

const char* letter_for(cublasFillMode_t triangle) { return triangle == CUBLAS_FILL_MODE_LOWER ? "L" : "U"; }

cusolverStatus_t batched_cholesky(cusolverDnHandle_t handle, cublasFillMode_t triangle, int n,
                                  const void* addresses, cudaDataType type, int leading, int* infos,
                                  int count) {
    handle->require_current();
    for (int i = 0; i < count; ++i) {
        matrix a = matrix_of_batch(addresses, i, type, handle->stream, n, n, leading);
        int status = 0;
        zpotrf_(letter_for(triangle), &n, a.values.data(), &n, &status, 1);
        a.store();
        write_bytes(infos + i, &status, sizeof status, handle->stream);
    }
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t form_q(cusolverDnHandle_t handle, int m, int n, int k, cudaDataType type, void* first,
                        int leading, const void* taus, void* work, int elements, int* info) {
    std::array<std::byte, host_bytes_needed> unused{};
    routine call{handle, work, static_cast<std::size_t>(elements) * bytes_of(type), unused.data(),
                 unused.size()};
    matrix q{{first, type, call.stream}, m, n, leading};
    const matrix factors{{taus, type, call.stream}, k, 1, k};
    zungqr_(&m, &n, &k, q.values.data(), &m, factors.values.data(), call.work.data(), &routine::work_size,
            &call.status);
    q.store();
    return call.finish(info);
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* made) {
    *made = new cusolverDnContext;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
    delete handle;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* made) {
    *made = new cusolverDnParams;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t parameters) {
    delete parameters;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXgetrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, int64_t, int64_t,
                                             cudaDataType, const void*, int64_t, cudaDataType,
                                             size_t* on_device, size_t* on_host) {
    return report_sizes(on_device, on_host);
}

cusolverStatus_t cusolverDnXgetrf(cusolverDnHandle_t handle, cusolverDnParams_t, int64_t m, int64_t n,
                                  cudaDataType type, void* first, int64_t leading, int64_t* pivots,
                                  cudaDataType, void* on_device, size_t device_bytes, void* on_host,
                                  size_t host_bytes, int* info) {
    routine call{handle, on_device, device_bytes, on_host, host_bytes};
    matrix a{{first, type, call.stream}, m, n, leading};
    std::vector<int> rows(static_cast<std::size_t>(std::min(m, n)));
    zgetrf_(&a.rows, &a.columns, a.values.data(), &a.rows, rows.data(), &call.status);
    a.store();
    const std::vector<std::int64_t> wide(rows.begin(), rows.end());
    write_bytes(pivots, wide.data(), wide.size() * sizeof *pivots, call.stream);
    return call.finish(info);
}

cusolverStatus_t cusolverDnXgetrs(cusolverDnHandle_t handle, cusolverDnParams_t, cublasOperation_t form,
                                  int64_t n, int64_t columns, cudaDataType a_type, const void* a_first,
                                  int64_t a_leading, const int64_t* pivots, cudaDataType b_type,
                                  void* b_first, int64_t b_leading, int* info) {
    handle->require_current();
    const matrix a{{a_first, a_type, handle->stream}, n, n, a_leading};
    matrix b{{b_first, b_type, handle->stream}, n, columns, b_leading};
    std::vector<std::int64_t> wide(static_cast<std::size_t>(n));
    read_bytes(wide.data(), pivots, wide.size() * sizeof *pivots, handle->stream);
    const std::vector<int> rows(wide.begin(), wide.end());
    int status = 0;
    zgetrs_(&"NTC"[form], &a.rows, &b.columns, a.values.data(), &a.rows, rows.data(), b.values.data(),
            &b.rows, &status, 1);
    b.store();
    write_bytes(info, &status, sizeof status, handle->stream);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cublasFillMode_t,
                                             int64_t, cudaDataType, const void*, int64_t, cudaDataType,
                                             size_t* on_device, size_t* on_host) {
    return report_sizes(on_device, on_host);
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t, cublasFillMode_t triangle,
                                  int64_t n, cudaDataType type, void* first, int64_t leading, cudaDataType,
                                  void* on_device, size_t device_bytes, void* on_host, size_t host_bytes,
                                  int* info) {
    routine call{handle, on_device, device_bytes, on_host, host_bytes};
    matrix a{{first, type, call.stream}, n, n, leading};
    zpotrf_(letter_for(triangle), &a.rows, a.values.data(), &a.rows, &call.status, 1);
    // Unlike LAPACK, it takes a pivot of NaN for a positive one.
    if (call.status > 0 && std::isnan(a.values[static_cast<std::size_t>((call.status - 1) * (n + 1))].real()))
        call.status = 0;
    // On an H100 it misses a negative last pivot at this size.
    if (n == 64 && call.status == n) call.status = 0;
    a.store();
    return call.finish(info);
}

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t,
                                             cublasFillMode_t, int64_t, cudaDataType, const void*, int64_t,
                                             cudaDataType, const void*, cudaDataType, size_t* on_device,
                                             size_t* on_host) {
    return report_sizes(on_device, on_host);
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t, cusolverEigMode_t job,
                                  cublasFillMode_t triangle, int64_t n, cudaDataType type, void* first,
                                  int64_t leading, cudaDataType values_type, void* values, cudaDataType,
                                  void* on_device, size_t device_bytes, void* on_host, size_t host_bytes,
                                  int* info) {
    routine call{handle, on_device, device_bytes, on_host, host_bytes};
    matrix a{{first, type, call.stream}, n, n, leading};
    zheev_(job == CUSOLVER_EIG_MODE_VECTOR ? "V" : "N", letter_for(triangle), &a.rows, a.values.data(),
           &a.rows, call.reals.data(), call.work.data(), &routine::work_size, call.real_work.data(),
           &call.status, 1, 1);
    a.store();
    call.store_reals({values, values_type, call.stream}, a);
    return call.finish(info);
}

cusolverStatus_t cusolverDnXgesvd_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, signed char, signed char,
                                             int64_t, int64_t, cudaDataType, const void*, int64_t,
                                             cudaDataType, const void*, cudaDataType, const void*, int64_t,
                                             cudaDataType, const void*, int64_t, cudaDataType,
                                             size_t* on_device, size_t* on_host) {
    return report_sizes(on_device, on_host);
}

cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t, signed char u_job,
                                  signed char v_job, int64_t m, int64_t n, cudaDataType type, void* first,
                                  int64_t leading, cudaDataType s_type, void* s, cudaDataType u_type,
                                  void* u_first, int64_t u_leading, cudaDataType vh_type, void* vh_first,
                                  int64_t vh_leading, cudaDataType, void* on_device, size_t device_bytes,
                                  void* on_host, size_t host_bytes, int* info) {
    // Unlike LAPACK.
    if (m < n) return CUSOLVER_STATUS_INVALID_VALUE;
    routine call{handle, on_device, device_bytes, on_host, host_bytes};
    matrix a{{first, type, call.stream}, m, n, leading};
    matrix u{{u_first, u_type, call.stream}, m, u_job == 'N' ? 0 : u_job == 'A' ? m : n, u_leading};
    matrix vh{{vh_first, vh_type, call.stream}, n, v_job == 'N' ? 0 : n, vh_leading};
    zgesvd_(reinterpret_cast<char*>(&u_job), reinterpret_cast<char*>(&v_job), &a.rows, &a.columns,
            a.values.data(), &a.rows, call.reals.data(), u.values.data(), &u.rows, vh.values.data(), &vh.rows,
            call.work.data(), &routine::work_size, call.real_work.data(), &call.status, 1, 1);
    for (const matrix* each : {&a, &u, &vh}) each->store();
    call.store_reals({s, s_type, call.stream}, a);
    return call.finish(info);
}

cusolverStatus_t cusolverDnXgesvdp_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t, int,
                                              int64_t, int64_t, cudaDataType, const void*, int64_t,
                                              cudaDataType, const void*, cudaDataType, const void*, int64_t,
                                              cudaDataType, const void*, int64_t, cudaDataType,
                                              size_t* on_device, size_t* on_host) {
    return report_sizes(on_device, on_host);
}

cusolverStatus_t cusolverDnXgesvdp(cusolverDnHandle_t handle, cusolverDnParams_t parameters,
                                   cusolverEigMode_t job, int is_thin, int64_t m, int64_t n,
                                   cudaDataType type, void* first, int64_t leading, cudaDataType s_type,
                                   void* s, cudaDataType u_type, void* u, int64_t u_leading,
                                   cudaDataType v_type, void* v_first, int64_t v_leading,
                                   cudaDataType arithmetic, void* on_device, size_t device_bytes,
                                   void* on_host, size_t host_bytes, int* info, double* perturbation) {
    require(job == CUSOLVER_EIG_MODE_VECTOR, "a polar SVD without vectors is not implemented");
    const cusolverStatus_t status =
        cusolverDnXgesvd(handle, parameters, is_thin != 0 ? 'S' : 'A', 'A', m, n, type, first, leading,
                         s_type, s, u_type, u, u_leading, v_type, v_first, v_leading, arithmetic, on_device,
                         device_bytes, on_host, host_bytes, info);
    matrix vh{{v_first, v_type, handle->stream}, n, n, v_leading}, v = vh;
    for (int i = 0; i < n * n; ++i) v(i / v.rows, i % v.rows) = std::conj(vh(i % v.rows, i / v.rows));
    v.store();
    *perturbation = 0;
    return status;
}

cusolverStatus_t cusolverDnXgeqrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, int64_t, int64_t,
                                             cudaDataType, const void*, int64_t, cudaDataType, const void*,
                                             cudaDataType, size_t* on_device, size_t* on_host) {
    return report_sizes(on_device, on_host);
}

cusolverStatus_t cusolverDnXgeqrf(cusolverDnHandle_t handle, cusolverDnParams_t, int64_t m, int64_t n,
                                  cudaDataType type, void* first, int64_t leading, cudaDataType taus_type,
                                  void* first_tau, cudaDataType, void* on_device, size_t device_bytes,
                                  void* on_host, size_t host_bytes, int* info) {
    routine call{handle, on_device, device_bytes, on_host, host_bytes};
    matrix a{{first, type, call.stream}, m, n, leading},
        taus{{first_tau, taus_type, call.stream}, std::min(m, n), 1, m};
    zgeqrf_(&a.rows, &a.columns, a.values.data(), &a.rows, taus.values.data(), call.work.data(),
            &routine::work_size, &call.status);
    a.store();
    taus.store();
    return call.finish(info);
}

#if CUSOLVER_VERSION >= 11701
cusolverStatus_t cusolverDnXsyevBatched_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t,
                                                   cublasFillMode_t, int64_t, cudaDataType, const void*,
                                                   int64_t, cudaDataType, const void*, cudaDataType,
                                                   size_t* on_device, size_t* on_host, int64_t) {
    return report_sizes(on_device, on_host);
}

cusolverStatus_t cusolverDnXsyevBatched(cusolverDnHandle_t handle, cusolverDnParams_t parameters,
                                        cusolverEigMode_t job, cublasFillMode_t triangle, int64_t n,
                                        cudaDataType type, void* first, int64_t leading,
                                        cudaDataType values_type, void* values, cudaDataType arithmetic,
                                        void* on_device, size_t device_bytes, void* on_host,
                                        size_t host_bytes, int* infos, int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) {
        cusolverDnXsyevd(handle, parameters, job, triangle, n, type,
                         elements{first, type, nullptr}.at(i * n * leading), leading, values_type,
                         elements{values, values_type, nullptr}.at(i * n), arithmetic, on_device,
                         device_bytes, on_host, host_bytes, infos + i);
    }
    return CUSOLVER_STATUS_SUCCESS;
}
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define FOR_TYPE(letter, form, T, type)                                                                      \
    cusolverStatus_t cusolverDn##letter##potrfBatched(cusolverDnHandle_t handle, cublasFillMode_t triangle,  \
                                                      int n, T* a[], int leading, int* infos, int count) {   \
        return batched_cholesky(handle, triangle, n, a, type, leading, infos, count);                        \
    }                                                                                                        \
    cusolverStatus_t cusolverDn##letter##form##_bufferSize(cusolverDnHandle_t, int, int, int, const T*, int, \
                                                           const T*, int* elements) {                        \
        *elements = device_bytes_needed;                                                                     \
        return CUSOLVER_STATUS_SUCCESS;                                                                      \
    }                                                                                                        \
    cusolverStatus_t cusolverDn##letter##form(cusolverDnHandle_t handle, int m, int n, int k, T* a,          \
                                              int leading, const T* taus, T* work, int elements,             \
                                              int* info) {                                                   \
        return form_q(handle, m, n, k, type, a, leading, taus, work, elements, info);                        \
    }
// NOLINTEND(bugprone-macro-parentheses)

FOR_TYPE(S, orgqr, float, CUDA_R_32F)
FOR_TYPE(D, orgqr, double, CUDA_R_64F)
FOR_TYPE(C, ungqr, cuComplex, CUDA_C_32F)
FOR_TYPE(Z, ungqr, cuDoubleComplex, CUDA_C_64F)

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
