#pragma once

// How the stand-in libraries use device memory. Each access is also queued as a copy on the call's stream, so
// the stand-in driver checks its context, its bounds and its order against all other work.

#include "stand_in/capture.hpp"
#include "stand_in/violation.hpp"

#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstddef>
#include <cstring>
#include <vector>

namespace stand_in {

inline void require(bool condition, const char* broken_rule) {
    if (!condition) violation(broken_rule);
}

template <class Function>
Function driver_function(const char* name, int version) {
    void* address = nullptr;
    cuGetProcAddress(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    return reinterpret_cast<Function>(address);
}

/// A library's handle belongs to the context that was current when it was made.
class bound_to_context {
public:
    bound_to_context() { require(owner_ != nullptr, "wrong context: a handle is made with none current"); }

    void require_current() const {
        require(current() == owner_, "wrong context: a handle is used in another");
    }

private:
    static CUcontext current() {
        CUcontext top = nullptr;
        driver_function<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent", 4000)(&top);
        return top;
    }

    CUcontext owner_ = current();
};

inline void write_bytes(void* target, const void* source, std::size_t bytes, CUstream stream) {
    driver_function<PFN_cuMemcpyAsync_v4000>("cuMemcpyAsync", 4000)(
        reinterpret_cast<CUdeviceptr>(target), reinterpret_cast<CUdeviceptr>(source), bytes, stream);
}

/// The driver has done all earlier work, so the values need no wait, which would hide a missing one.
inline void read_bytes(void* target, const void* source, std::size_t bytes, CUstream stream) {
    constexpr std::size_t most = std::size_t{1} << 24U;
    static auto* const discarded = new std::byte[most];
    require(bytes <= most, "reads of more than 16 MiB are not implemented");
    write_bytes(discarded, source, bytes, stream);
    if (bytes > 0) std::memcpy(target, source, bytes);
}

/// Spoils both ends of a workspace, or of an input that the real library may overwrite.
inline void spoil(void* memory, std::size_t bytes, CUstream stream) {
    const std::vector junk(std::min<std::size_t>(bytes, 256), std::byte{0xff});
    write_bytes(memory, junk.data(), junk.size(), stream);
    write_bytes(static_cast<std::byte*>(memory) + bytes - junk.size(), junk.data(), junk.size(), stream);
}

} // namespace stand_in
