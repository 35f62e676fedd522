#pragma once

#include <kiln/interop/library/nvidia_library.hpp>

namespace kiln::detail {

/// Declared here, so that no header of cuSOLVER is needed. Its enums are ints.
struct cusolver_library : nvidia_library {
    using handle = void*;
    using parameters = void*;
    using extent = std::int64_t;
    using type = int;
    enum status : int { success = 0, allocation_failed = 2 };

    /// Most routines have a twin that takes the same arguments, and measures the two workspaces.
    template <class... Arguments>
    struct routine {
        int (*measure)(handle, parameters, Arguments..., std::size_t* on_device, std::size_t* on_host);
        int (*run)(handle, parameters, Arguments..., void* on_device, std::size_t, void* on_host, std::size_t,
                   int* status);
    };

    explicit cusolver_library(int driver_major)
        : nvidia_library({"cuSOLVER", "libcusolver", "libcusolver.so.11", "libcusolver.so.12"},
                         driver_major) {}

    int (*create)(handle*) = find<decltype(create)>("cusolverDnCreate");
    int (*destroy)(handle) = find<decltype(destroy)>("cusolverDnDestroy");
    int (*create_parameters)(parameters*) = find<decltype(create_parameters)>("cusolverDnCreateParams");
    int (*destroy_parameters)(parameters) = find<decltype(destroy_parameters)>("cusolverDnDestroyParams");
    int (*set_stream)(handle, CUstream) = find<decltype(set_stream)>("cusolverDnSetStream");

    int (*measure_lu)(handle, parameters, extent, extent, type, void* a, extent, type, std::size_t*,
                      std::size_t*) = find<decltype(measure_lu)>("cusolverDnXgetrf_bufferSize");
    int (*lu)(handle, parameters, extent, extent, type, void* a, extent, void* pivots, type, void*,
              std::size_t, void*, std::size_t, int* status) = find<decltype(lu)>("cusolverDnXgetrf");
    int (*lu_solve)(handle, parameters, int operation, extent, extent, type, void* a, extent, void* pivots,
                    type, void* b, extent, int* status) = find<decltype(lu_solve)>("cusolverDnXgetrs");

    routine<int, extent, type, void*, extent, type> cholesky = twins<decltype(cholesky)>("cusolverDnXpotrf");
    routine<int, int, extent, type, void*, extent, type, void*, type> eigh =
        twins<decltype(eigh)>("cusolverDnXsyevd");
    routine<extent, extent, type, void*, extent, type, void*, type> qr =
        twins<decltype(qr)>("cusolverDnXgeqrf");
    routine<signed char, signed char, extent, extent, type, void*, extent, type, void*, type, void*, extent,
            type, void*, extent, type>
        svd = twins<decltype(svd)>("cusolverDnXgesvd");

    int (*measure_polar_svd)(handle, parameters, int job, int is_thin, extent, extent, type, void* a, extent,
                             type, void* s, type, void* u, extent, type, void* v, extent, type, std::size_t*,
                             std::size_t*) =
        find<decltype(measure_polar_svd)>("cusolverDnXgesvdp_bufferSize");
    int (*polar_svd)(handle, parameters, int job, int is_thin, extent, extent, type, void* a, extent, type,
                     void* s, type, void* u, extent, type, void* v, extent, type, void*, std::size_t, void*,
                     std::size_t, int* status,
                     double* perturbation) = find<decltype(polar_svd)>("cusolverDnXgesvdp");

    /// These two are null before CUDA 12.6.2.
    int (*measure_batched_eigh)(handle, parameters, int job, int triangle, extent, type, void* a, extent,
                                type, void* values, type, std::size_t*, std::size_t*, extent count) =
        find_if_present<decltype(measure_batched_eigh)>("cusolverDnXsyevBatched_bufferSize");
    int (*batched_eigh)(handle, parameters, int job, int triangle, extent, type, void* a, extent, type,
                        void* values, type, void*, std::size_t, void*, std::size_t, int* statuses,
                        extent count) = find_if_present<decltype(batched_eigh)>("cusolverDnXsyevBatched");

    routine_by_type<int(handle, int triangle, int, void* addresses, int, int* statuses, int count)>
        batched_cholesky = find_by_type<decltype(batched_cholesky)>("cusolverDn", "SDCZ", "potrfBatched");
    routine_by_type<int(handle, int, int, int, void* a, int, void* taus, int* elements)> measure_form_q =
        find_by_type<decltype(measure_form_q)>("cusolverDn", "SDCZ", "orgqr_bufferSize", "ungqr_bufferSize");
    routine_by_type<int(handle, int, int, int, void* a, int, void* taus, void*, int, int* status)> form_q =
        find_by_type<decltype(form_q)>("cusolverDn", "SDCZ", "orgqr", "ungqr");

    void check(int result, std::string_view action) const {
        if (result == success) return;
        static constexpr auto names =
            std::to_array<std::string_view>({"", "not initialised", "allocation failed", "invalid value",
                                             "architecture mismatch", "mapping error", "execution failed",
                                             "internal error", "matrix type not supported", "not supported"});
        fail(action, status_text(names, result), result == allocation_failed);
    }

private:
    template <class Routine>
    Routine twins(const std::string& name) const {
        return {find<decltype(Routine::measure)>((name + "_bufferSize").c_str()),
                find<decltype(Routine::run)>(name.c_str())};
    }
};

class cusolver_handle {
public:
    explicit cusolver_handle(const context_state& gpu)
        : cusolver(library_for<cusolver_library>(gpu)), gpu_(gpu) {
        cusolver.check(cusolver.create(&handle), "linalg");
        const int status = cusolver.create_parameters(&parameters);
        if (status != cusolver_library::success) cusolver.destroy(handle);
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
    cusolver_library::handle handle = nullptr;
    cusolver_library::parameters parameters = nullptr;

    bool serves(const context_state& gpu) const { return gpu.device == gpu_.device; }

private:
    const context_state& gpu_;
};

} // namespace kiln::detail
