#pragma once

#include <kiln/interop/library/nvidia_library.hpp>

#include <cublas_v2.h>

namespace kiln::detail {

struct cublas_library : nvidia_library {
    explicit cublas_library(int driver_major)
        : nvidia_library({"cuBLAS", "libcublas", "libcublas.so.12", "libcublas.so.13"}, driver_major) {}

    KILN_LIBRARY_FUNCTION(status_name, cublasGetStatusName);
    KILN_LIBRARY_FUNCTION(create, cublasCreate_v2);
    KILN_LIBRARY_FUNCTION(destroy, cublasDestroy_v2);
    KILN_LIBRARY_FUNCTION(set_stream, cublasSetStream_v2);
    KILN_LIBRARY_FUNCTION(set_workspace, cublasSetWorkspace_v2);
    KILN_LIBRARY_FUNCTION(set_math_mode, cublasSetMathMode);
    KILN_LIBRARY_FUNCTION(multiply, cublasGemmStridedBatchedEx_64);

    void check(cublasStatus_t status) const {
        if (status != CUBLAS_STATUS_SUCCESS)
            fail("matmul", status_name(status), status == CUBLAS_STATUS_ALLOC_FAILED);
    }
};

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
    cublasHandle_t prepared_for(CUstream stream, const region& workspace) const {
        // In this order: setting the stream forgets the workspace.
        cublas.check(cublas.set_stream(handle_, stream));
        cublas.check(cublas.set_workspace(handle_, workspace.address, workspace.bytes));
        // Otherwise partial sums of 16-bit products may be rounded to 16 bits.
        cublas.check(cublas.set_math_mode(handle_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
        return handle_;
    }

private:
    const context_state& gpu_;
    cublasHandle_t handle_ = nullptr;
};

} // namespace kiln::detail
