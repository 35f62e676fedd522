#pragma once

#include <kiln/core/dtype.hpp>

#include <dlpack/dlpack.h>

#ifndef DLPACK_MAJOR_VERSION
#error "kiln: this dlpack.h is older than 1.0; the Python package apache-tvm-ffi has a newer one"
#endif

namespace kiln {

/// DLPack's tensor, or the legacy form from before version 1.0. @header{dlpack}
template <class M>
concept managed_tensor = detail::one_of<M, DLManagedTensorVersioned, DLManagedTensor>;

namespace detail {

constexpr DLDataType dlpack_type(dtype type) {
    constexpr std::array by_kind{kDLBool, kDLUInt, kDLInt, kDLFloat, kDLComplex};
    const DLDataTypeCode code =
        type == dtype::bf16 ? kDLBfloat : by_kind[static_cast<std::size_t>(kind_of(type))];
    return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * bytes_of(type)), 1};
}

} // namespace detail
} // namespace kiln
