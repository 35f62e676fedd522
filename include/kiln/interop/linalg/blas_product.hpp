#pragma once

#include <kiln/interop/library/lease.hpp>
#include <kiln/interop/library/library_operands.hpp>
#include <kiln/interop/linalg/cublas.hpp>
#include <kiln/runtime/graph/library_call.hpp>

#include <optional>

namespace kiln::detail {

/// How cuBLAS, which is column-major, gets the transpose of a matrix from the matrix's own memory.
struct blas_layout {
    cublas_library::operation operation;
    std::int64_t leading;
};

inline std::optional<blas_layout> blas_layout_of(const node& matrices) {
    const strides steps = strides_of(matrices);
    for (const auto& [inner, outer, operation] :
         {std::tuple{-1, -2, cublas_library::as_is}, {-2, -1, cublas_library::transposed}}) {
        const std::int64_t length = matrices.extents[inner];
        const std::int64_t leading = matrices.extents[outer] == 1 ? length : steps[outer];
        if ((length == 1 || steps[inner] == 1) && leading >= length) return blas_layout{operation, leading};
    }
    return std::nullopt;
}

/// All three are arrays of three axes that have a blas_layout. To cuBLAS a row-major result is its transpose,
/// so it is asked for the transposes' product in reverse.
inline void multiply_with_cublas(const node_ptr& left, const node_ptr& right, const node_ptr& result,
                                 bool allows_tf32 = false) {
    const blas_layout first = blas_layout_of(*right).value(), second = blas_layout_of(*left).value(),
                      product = blas_layout_of(*result).value();
    if (product.operation == cublas_library::transposed)
        return multiply_with_cublas(make_moveaxis(right, 1, 2), make_moveaxis(left, 1, 2),
                                    make_moveaxis(result, 1, 2), allows_tf32);

    // A real scalar is read from the first half of a complex one.
    alignas(16) static constexpr std::array<std::complex<float>, 2> float_one_and_zero{1.0F, 0.0F};
    alignas(16) static constexpr std::array<std::complex<double>, 2> double_one_and_zero{1.0, 0.0};
    const dtype precision = real_part_of(result->type);
    const auto scalar_at = [&](std::size_t i) {
        return precision == dtype::f64 ? static_cast<const void*>(&double_one_and_zero[i])
                                       : &float_one_and_zero[i];
    };
    auto arithmetic = precision == dtype::f64 ? cublas_library::in_double : cublas_library::in_float;
    if (precision == dtype::f32 && allows_tf32) arithmetic = cublas_library::in_tf32;

    context_state& gpu = *result->context;
    stream_state& stream = stream_for(gpu);
    lease<cublas_handle> handle{gpu};
    const storage_ptr workspace = allocate_storage(gpu, handle->workspace_bytes(), stream);
    std::array<access, 4> accesses{{{storage_of(*left), use::read},
                                    {storage_of(*right), use::read},
                                    {storage_of(*result), use::write},
                                    {workspace.get(), use::write}}};
    const int type = cublas_library::number_of(result->type);
    submit_library_call(stream, accesses, [&](CUstream on) {
        handle->cublas.check(handle->cublas.multiply(
            handle->prepared_for(on, whole(workspace)), first.operation, second.operation, result->extents[2],
            result->extents[1], left->extents[2], scalar_at(0), first_element(*right), type, first.leading,
            strides_of(*right)[0], first_element(*left), type, second.leading, strides_of(*left)[0],
            scalar_at(1), first_element(*result), type, product.leading, strides_of(*result)[0],
            result->extents[0], arithmetic, cublas_library::default_algorithm));
    });
}

} // namespace kiln::detail
