#pragma once

#include "scenario.hpp"

#include <cuda.h>
#include <cudaTypedefs.h>

#include <dlfcn.h>

namespace safety {

template <class Function>
Function driver_function(const char* name, int version) {
    void* driver = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    EXPECT(driver);
    const auto look_up =
        reinterpret_cast<PFN_cuGetProcAddress_v12000>(::dlsym(driver, "cuGetProcAddress_v2"));
    void* address = nullptr;
    EXPECT(look_up(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr) == CUDA_SUCCESS);
    return reinterpret_cast<Function>(address);
}

} // namespace safety

/// Calls the driver behind kiln's back. The call must succeed.
#define CALL_DRIVER(name, version, ...)                                                                      \
    EXPECT(safety::driver_function<PFN_##name##_v##version>(#name, version)(__VA_ARGS__) == CUDA_SUCCESS)
