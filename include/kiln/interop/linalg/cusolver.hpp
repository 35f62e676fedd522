#pragma once

#include <kiln/interop/library/nvidia_library.hpp>

#include <cusolverDn.h>

namespace kiln::detail {

struct cusolver_library : nvidia_library {
    explicit cusolver_library(int driver_major)
        : nvidia_library({"cuSOLVER", "libcusolver", "libcusolver.so.11", "libcusolver.so.12"},
                         driver_major) {}

    KILN_LIBRARY_FUNCTION(create, cusolverDnCreate);
    KILN_LIBRARY_FUNCTION(destroy, cusolverDnDestroy);
    KILN_LIBRARY_FUNCTION(create_parameters, cusolverDnCreateParams);
    KILN_LIBRARY_FUNCTION(destroy_parameters, cusolverDnDestroyParams);
    KILN_LIBRARY_FUNCTION(set_stream, cusolverDnSetStream);

    KILN_LIBRARY_FUNCTION(lu_workspace, cusolverDnXgetrf_bufferSize);
    KILN_LIBRARY_FUNCTION(lu, cusolverDnXgetrf);
    KILN_LIBRARY_FUNCTION(lu_solve, cusolverDnXgetrs);
    KILN_LIBRARY_FUNCTION(cholesky_workspace, cusolverDnXpotrf_bufferSize);
    KILN_LIBRARY_FUNCTION(cholesky, cusolverDnXpotrf);
    KILN_LIBRARY_FUNCTION(eigh_workspace, cusolverDnXsyevd_bufferSize);
    KILN_LIBRARY_FUNCTION(eigh, cusolverDnXsyevd);
    KILN_LIBRARY_FUNCTION(svd_workspace, cusolverDnXgesvd_bufferSize);
    KILN_LIBRARY_FUNCTION(svd, cusolverDnXgesvd);

    void check(cusolverStatus_t status, std::string_view action) const {
        if (status == CUSOLVER_STATUS_SUCCESS) return;
        static constexpr auto names =
            std::to_array<std::string_view>({"", "not initialised", "allocation failed", "invalid value",
                                             "architecture mismatch", "mapping error", "execution failed",
                                             "internal error", "matrix type not supported", "not supported"});
        fail(action, status_text(names, status), status == CUSOLVER_STATUS_ALLOC_FAILED);
    }
};

class cusolver_handle {
public:
    explicit cusolver_handle(const context_state& gpu)
        : cusolver(library_for<cusolver_library>(gpu)), gpu_(gpu) {
        cusolver.check(cusolver.create(&handle), "linalg");
        const cusolverStatus_t status = cusolver.create_parameters(&parameters);
        if (status != CUSOLVER_STATUS_SUCCESS) cusolver.destroy(handle);
        cusolver.check(status, "linalg");
    }
    cusolver_handle(const cusolver_handle&) = delete;
    cusolver_handle& operator=(const cusolver_handle&) = delete;
    ~cusolver_handle() {
        quietly(gpu_.native, [&](const cuda_driver&) {
            cusolver.destroy_parameters(parameters);
            cusolver.destroy(handle);
        });
    }

    const cusolver_library& cusolver;
    cusolverDnHandle_t handle = nullptr;
    cusolverDnParams_t parameters = nullptr;

    bool serves(const context_state& gpu) const { return gpu.device == gpu_.device; }

private:
    const context_state& gpu_;
};

} // namespace kiln::detail
