#pragma once

#include "device_memory.hpp"

#include <kiln/core/half.hpp>

#include <library_types.h>

#include <complex>

namespace stand_in {

/// The stand-ins compute in this, whatever the type in memory.
using number = std::complex<double>;

template <class Visit>
auto with_type(cudaDataType type, Visit visit) {
    switch (type) {
    case CUDA_R_16F: return visit(kiln::half{});
    case CUDA_R_16BF: return visit(kiln::bfloat16{});
    case CUDA_R_32F: return visit(float{});
    case CUDA_R_64F: return visit(double{});
    case CUDA_C_32F: return visit(std::complex<float>{});
    case CUDA_C_64F: return visit(std::complex<double>{});
    default: violation("a data type is not implemented");
    }
}

inline bool is_complex(cudaDataType type) { return type == CUDA_C_32F || type == CUDA_C_64F; }

inline std::size_t bytes_of(cudaDataType type) {
    return with_type(type, [](auto sample) { return sizeof sample; });
}

/// Numbers in device memory.
struct elements {
    const void* first;
    cudaDataType type;
    CUstream stream;

    number get(std::int64_t position) const {
        return with_type(type, [&](auto value) {
            read_bytes(&value, at(position), sizeof value, stream);
            return number(+value);
        });
    }

    void set(std::int64_t position, number value) const {
        with_type(type, [&]<class T>(T rounded) {
            if constexpr (requires { rounded.imag(); })
                rounded = T(value);
            else
                rounded = T(value.real());
            write_bytes(at(position), &rounded, sizeof rounded, stream);
        });
    }

    void* at(std::int64_t position) const {
        return static_cast<std::byte*>(const_cast<void*>(first)) +
               position * static_cast<std::int64_t>(bytes_of(type));
    }
};

} // namespace stand_in
