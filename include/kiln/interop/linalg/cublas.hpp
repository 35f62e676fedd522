#pragma once

#include <kiln/interop/library/nvidia_library.hpp>

namespace kiln::detail {

/// Declared here, so that no header of cuBLAS is needed. Its enums are ints.
struct cublas_library : nvidia_library {
    using handle = void*;
    enum status : int { success = 0, allocation_failed = 3 };
    enum operation : int { as_is = 0, transposed = 1 };
    enum compute_type : int { in_float = 68, in_double = 70, in_tf32 = 77 };
    static constexpr int default_algorithm = -1;
    static constexpr int no_narrow_partial_sums = 16;

    explicit cublas_library(int driver_major)
        : nvidia_library({"cuBLAS", "libcublas", "libcublas.so.12", "libcublas.so.13"}, driver_major) {}

    using multiply_type = int(handle, operation, operation, std::int64_t m, std::int64_t n, std::int64_t k,
                              const void* alpha, const void* a, int a_type, std::int64_t a_leading,
                              long long a_stride, const void* b, int b_type, std::int64_t b_leading,
                              long long b_stride, const void* beta, void* c, int c_type,
                              std::int64_t c_leading, long long c_stride, std::int64_t count, compute_type,
                              int algorithm);

    const char* (*status_name)(int) = find<decltype(status_name)>("cublasGetStatusName");
    int (*create)(handle*) = find<decltype(create)>("cublasCreate_v2");
    int (*destroy)(handle) = find<decltype(destroy)>("cublasDestroy_v2");
    int (*set_stream)(handle, CUstream) = find<decltype(set_stream)>("cublasSetStream_v2");
    int (*set_workspace)(handle, void*, std::size_t) = find<decltype(set_workspace)>("cublasSetWorkspace_v2");
    int (*set_math_mode)(handle, int) = find<decltype(set_math_mode)>("cublasSetMathMode");
    multiply_type* multiply = find<decltype(multiply)>("cublasGemmStridedBatchedEx_64");

    // A batch is an array of its matrices' addresses.
    routine_by_type<int(handle, int n, void* a, int, void* pivots, int* statuses, int count)> batched_lu =
        find_by_type<decltype(batched_lu)>("cublas", "SDCZ", "getrfBatched");
    routine_by_type<int(handle, operation, int n, int sides, void* a, int, void* pivots, void* b, int,
                        int* status_on_host, int count)>
        batched_lu_solve = find_by_type<decltype(batched_lu_solve)>("cublas", "SDCZ", "getrsBatched");
    routine_by_type<int(handle, int n, void* a, int, void* pivots, void* inverses, int, int* statuses,
                        int count)>
        batched_inverse = find_by_type<decltype(batched_inverse)>("cublas", "SDCZ", "getriBatched");
    routine_by_type<int(handle, int side, int triangle, operation, int diagonal, int m, int n,
                        const void* alpha, void* a, int, void* b, int)>
        triangular_solve = find_by_type<decltype(triangular_solve)>("cublas", "SDCZ", "trsm_v2");
    routine_by_type<int(handle, int side, int triangle, operation, int diagonal, int m, int n,
                        const void* alpha, void* a, int, void* b, int, int count)>
        batched_triangular_solve =
            find_by_type<decltype(batched_triangular_solve)>("cublas", "SDCZ", "trsmBatched");

    void check(int result, std::string_view action = "a matrix product") const {
        if (result != success) fail(action, status_name(result), result == allocation_failed);
    }
};

inline bool has_cublas(const context_state& gpu) {
    static const bool is_found = is_installed([&] { library_for<cublas_library>(gpu); });
    return is_found;
}

class cublas_handle {
public:
    explicit cublas_handle(const context_state& gpu) : cublas(library_for<cublas_library>(gpu)), gpu_(gpu) {
        cublas.check(cublas.create(&handle_));
    }
    cublas_handle(const cublas_handle&) = delete;
    cublas_handle& operator=(const cublas_handle&) = delete;
    ~cublas_handle() {
        quietly(gpu_.native, [&](const cuda_driver&) { cublas.destroy(handle_); });
    }

    const cublas_library& cublas;

    bool serves(const context_state& gpu) const { return gpu.device == gpu_.device; }

    /// What NVIDIA recommends. With less, cuBLAS passes over its fastest kernels.
    std::size_t workspace_bytes() const {
        return std::size_t{gpu_.attributes.compute_major >= 9 ? 32U : 4U} << 20U;
    }

    /// The context must be active.
    cublas_library::handle prepared_for(CUstream stream, const region& workspace) const {
        // In this order: setting the stream forgets the workspace.
        cublas.check(cublas.set_stream(handle_, stream));
        cublas.check(cublas.set_workspace(handle_, workspace.address, workspace.bytes));
        // Otherwise partial sums of 16-bit products may be rounded to 16 bits.
        cublas.check(cublas.set_math_mode(handle_, cublas_library::no_narrow_partial_sums));
        return handle_;
    }

private:
    const context_state& gpu_;
    cublas_library::handle handle_ = nullptr;
};

} // namespace kiln::detail
