#pragma once

#include <kiln/interop/library/cuda_type.hpp>
#include <kiln/interop/library/lease.hpp>
#include <kiln/interop/linalg/cublas.hpp>
#include <kiln/interop/linalg/lapack.hpp>
#include <kiln/interop/linalg/matrix_stack.hpp>
#include <kiln/jit/launch.hpp>
#include <kiln/runtime/graph/library_call.hpp>

#include <optional>

namespace kiln::detail {

/// How a BLAS, which is column-major, gets the transpose of a matrix from the matrix's own memory.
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

/// 1 or 0 in the precision of a product's sums. A real scalar is read from the first half of a complex one.
inline const void* blas_scalar(dtype type, bool is_one) {
    alignas(16) static constexpr std::array<std::complex<float>, 2> floats{0.0F, 1.0F};
    alignas(16) static constexpr std::array<std::complex<double>, 2> doubles{0.0, 1.0};
    return real_part_of(type) == dtype::f64 ? static_cast<const void*>(&doubles[is_one]) : &floats[is_one];
}

inline bool has_host_blas(dtype type) {
    if (!is_inexact(type) || bytes_of(type) == 2) return false;
    static const bool is_found = is_installed(blas_library::opened);
    return is_found;
}

/// It counts in 32 bits.
inline bool suits_host_blas(const node& left, const node& right) {
    const auto fits = [](const node& matrices) {
        return std::in_range<int>(std::max({matrices.extents[-1], matrices.extents[-2],
                                            strides_of(matrices)[-1], strides_of(matrices)[-2]}));
    };
    return has_host_blas(left.type) && fits(left) && fits(right);
}

inline void run_host_blas(const node_ptr& left, const node_ptr& right, const node_ptr& result) {
    const blas_library& blas = blas_library::opened();
    const auto leading_of = [](const node& matrices) {
        return static_cast<int>(blas_layout_of(matrices)->leading);
    };
    const auto is_turned = [](const node& matrices) {
        return blas_layout_of(matrices)->operation == cublas_library::transposed;
    };
    const int m = static_cast<int>(result->extents[2]), n = static_cast<int>(result->extents[1]),
              k = static_cast<int>(left->extents[2]), of_left = leading_of(*left),
              of_right = leading_of(*right), of_result = leading_of(*result);
    const bool turns_left = is_turned(*left), turns_right = is_turned(*right);
    const dtype type = result->type;
    const void *one = blas_scalar(type, true), *zero = blas_scalar(type, false);
    // A product of matrices would first pack the large operand, and so read it twice.
    const auto by_vector = [&](const void* matrix, int length, bool turns, int leading, const void* x,
                               int x_step, void* y, int y_step) {
        blas.multiply_vector[type](turns ? "T" : "N", turns ? &k : &length, turns ? &length : &k, one, matrix,
                                   &leading, x, &x_step, zero, y, &y_step, 1);
    };
    for (std::int64_t i = 0; i < result->extents[0]; ++i) {
        void *a = item_at(*left, i), *b = item_at(*right, i), *c = item_at(*result, i);
        if (n == 1)
            by_vector(b, m, turns_right, of_right, a, turns_left ? of_left : 1, c, 1);
        else if (m == 1)
            by_vector(a, n, !turns_left, of_left, b, turns_right ? 1 : of_right, c, of_result);
        else
            blas.multiply[type](turns_right ? "T" : "N", turns_left ? "T" : "N", &m, &n, &k, one, b,
                                &of_right, a, &of_left, zero, c, &of_result, 1, 1);
    }
}

/// All three are arrays of three axes that have a blas_layout. To a BLAS a row-major result is its transpose,
/// so it is asked for the transposes' product in reverse.
inline void multiply_with_blas(const node_ptr& left, const node_ptr& right, const node_ptr& result,
                               bool allows_tf32 = false) {
    const blas_layout first = blas_layout_of(*right).value(), second = blas_layout_of(*left).value(),
                      product = blas_layout_of(*result).value();
    if (product.operation == cublas_library::transposed)
        return multiply_with_blas(transposed_matrices(right), transposed_matrices(left),
                                  transposed_matrices(result), allows_tf32);
    if (result->context->is_host()) {
        std::array<access, 3> accesses{{{storage_of(*left), use::read},
                                        {storage_of(*right), use::read},
                                        {storage_of(*result), use::write}}};
        return launch_on_host(stream_for(*result->context), accesses, run_host_blas, left, right, result);
    }

    const dtype precision = real_part_of(result->type);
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
    const int type = cuda_type(result->type);
    const auto bytes =
        static_cast<std::int64_t>(bytes_of(result->type)) * (left->size + right->size + result->size);
    submit_library_call(stream, accesses, {"cuBLAS", 1, bytes}, [&](CUstream on) {
        handle->cublas.check(handle->cublas.multiply(
            handle->prepared_for(on, whole(workspace)), first.operation, second.operation, result->extents[2],
            result->extents[1], left->extents[2], blas_scalar(result->type, true), first_element(*right),
            type, first.leading, strides_of(*right)[0], first_element(*left), type, second.leading,
            strides_of(*left)[0], blas_scalar(result->type, false), first_element(*result), type,
            product.leading, strides_of(*result)[0], result->extents[0], arithmetic,
            cublas_library::default_algorithm));
    });
}

} // namespace kiln::detail
