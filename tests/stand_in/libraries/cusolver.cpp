// The part of cuSOLVER that kiln calls, over LAPACK, whose conventions it shares.

#include "numbers.hpp"

#include <cusolverDn.h>

using namespace stand_in;

// Fortran takes everything by address, and then the length of each string.
extern "C" {
void zgetrf_(const int* m, const int* n, number* a, const int* lda, int* pivots, int* info);
void zgetrs_(const char* form, const int* n, const int* columns, const number* a, const int* lda,
             const int* pivots, number* b, const int* ldb, int* info, std::size_t);
void zpotrf_(const char* triangle, const int* n, number* a, const int* lda, int* info, std::size_t);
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

/// A packed copy, on the host, of a column-major matrix in device memory.
struct matrix {
    matrix(const elements& memory, std::int64_t m, std::int64_t n, std::int64_t leading_dimension)
        : rows(static_cast<int>(m)), columns(static_cast<int>(n)), values(static_cast<std::size_t>(m * n)),
          place(memory), leading(leading_dimension) {
        require(m > 0 && leading >= m, "a leading dimension is too small");
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = place.get(position(i));
    }

    void store() const {
        for (std::size_t i = 0; i < values.size(); ++i) place.set(position(i), values[i]);
    }

    std::int64_t position(std::size_t i) const {
        return static_cast<int>(i) % rows + static_cast<int>(i) / rows * leading;
    }

    int rows;
    int columns;
    std::vector<number> values;
    elements place;
    std::int64_t leading;
};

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
    matrix u{{u_first, u_type, call.stream}, m, u_job == 'A' ? m : n, u_leading};
    matrix vh{{vh_first, vh_type, call.stream}, n, n, vh_leading};
    zgesvd_(reinterpret_cast<char*>(&u_job), reinterpret_cast<char*>(&v_job), &a.rows, &a.columns,
            a.values.data(), &a.rows, call.reals.data(), u.values.data(), &u.rows, vh.values.data(), &vh.rows,
            call.work.data(), &routine::work_size, call.real_work.data(), &call.status, 1, 1);
    for (const matrix* each : {&a, &u, &vh}) each->store();
    call.store_reals({s, s_type, call.stream}, a);
    return call.finish(info);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
