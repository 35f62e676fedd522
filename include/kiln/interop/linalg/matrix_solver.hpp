#pragma once

#include <kiln/interop/library/cuda_type.hpp>
#include <kiln/interop/library/lease.hpp>
#include <kiln/interop/linalg/cusolver.hpp>
#include <kiln/interop/linalg/matrix_stack.hpp>

#include <functional>

namespace kiln {

/// A matrix that is singular, not positive definite or not finite, or on which an iteration did not converge.
class linalg_error : public value_error {
public:
    using value_error::value_error;
};

namespace detail {

/// There is a status for each matrix of a stack, and 0 is success.
inline void require_success(std::string_view operation, const std::vector<int>& statuses,
                            std::string_view failure) {
    const auto failed = std::find_if(statuses.begin(), statuses.end(), [](int each) { return each != 0; });
    if (failed == statuses.end()) return;
    const std::string which =
        statuses.size() == 1 ? "the matrix"
                             : fmt::format("matrix {} of {}", failed - statuses.begin(), statuses.size());
    throw linalg_error(fmt::format("{}: {} {}", operation, which, failure));
}

enum class matrix_part : std::uint8_t { lower_triangle, whole };

/// A statement that throws if it finds fault with that part of any matrix.
using matrix_check = void (*)(std::string_view operation, const node_ptr& matrices, matrix_part read);

/// Runs cuSOLVER over stacks of matrices. The matrices that it returns are column-major views.
class matrix_solver {
public:
    matrix_solver(std::string_view operation, const node_ptr& matrices)
        : operation_(operation), given_(checked_matrices(operation, matrices)),
          stack_(stack_shape(matrices->extents)), gpu_(gpu_of(operation, "cuSOLVER", context_of(*matrices))),
          type_(cuda_type(matrices->type)), real_type_(cuda_type(real_part_of(matrices->type))), lent_(gpu_) {
        refuse_while_recording(operation);
    }

    node_ptr solve(const node_ptr& b) {
        const std::int64_t n = square_side();
        const node_ptr columns = b->extents.rank() == 1 ? make_expand_dims(b, 1) : b;
        if (b->extents.empty() || columns->extents[-2] != n) {
            throw shape_error(fmt::format("solve: shapes {} and {} do not align; the second must be ({},) or "
                                          "(..., {}, k)",
                                          to_string(given_->extents), to_string(b->extents), n, n));
        }
        common_context(operation_, &gpu_, b->context);
        const shape solutions = common_stack(operation_, *given_, *columns);
        const node_ptr x = column_major_copy(broadcast_stack(columns, solutions));
        const node_ptr factors = column_major_copy(given_);
        const node_ptr pivots = new_matrices(dtype::i64, n, 1);
        for_each_matrix("is singular, so there is no single solution", {factors, pivots},
                        sized_by(cusolver().lu_workspace, n, n, type_, first_element(*factors), n, type_),
                        [&](std::int64_t i, auto... workspace_and_status) {
                            return call(cusolver().lu, n, n, type_, matrix_at(*factors, i), n,
                                        matrix_at<std::int64_t>(*pivots, i), type_, workspace_and_status...);
                        });

        const node_ptr each_factors = broadcast_stack(factors, solutions);
        const node_ptr each_pivots = broadcast_stack(pivots, solutions);
        for_each_matrix(
            "was refused by cuSOLVER", {x, factors, pivots}, [](auto...) { return CUSOLVER_STATUS_SUCCESS; },
            [&](std::int64_t i, void*, std::size_t, void*, std::size_t, int* status) {
                return call(cusolver().lu_solve, CUBLAS_OP_N, n, x->extents[-1], type_,
                            matrix_at(*each_factors, i), n, matrix_at<std::int64_t>(*each_pivots, i), type_,
                            matrix_at(*x, i), n, status);
            });
        return b->extents.rank() == 1 ? without_last_axis(x) : x;
    }

    /// What lies above the diagonal of the result is unspecified.
    node_ptr cholesky(matrix_check check) {
        const std::int64_t n = square_side();
        node_ptr factors = column_major_copy(given_);
        check(operation_, factors, matrix_part::lower_triangle);
        for_each_matrix(
            "is not positive definite; use solve or eigh, or add to its diagonal", {factors},
            sized_by(cusolver().cholesky_workspace, lower, n, type_, first_element(*factors), n, type_),
            [&](std::int64_t i, auto... workspace_and_status) {
                return call(cusolver().cholesky, lower, n, type_, matrix_at(*factors, i), n, type_,
                            workspace_and_status...);
            });
        return factors;
    }

    /// The values, and the vectors.
    std::array<node_ptr, 2> eigh(matrix_check check) {
        constexpr cusolverEigMode_t with_vectors = CUSOLVER_EIG_MODE_VECTOR;
        const std::int64_t n = square_side();
        const node_ptr vectors = column_major_copy(given_);
        check(operation_, vectors, matrix_part::lower_triangle);
        const node_ptr values = new_matrices(real_part_of(given_->type), n, 1);
        for_each_matrix(no_convergence, {vectors, values},
                        sized_by(cusolver().eigh_workspace, with_vectors, lower, n, type_,
                                 first_element(*vectors), n, real_type_, first_element(*values), type_),
                        [&](std::int64_t i, auto... workspace_and_status) {
                            return call(cusolver().eigh, with_vectors, lower, n, type_,
                                        matrix_at(*vectors, i), n, real_type_, matrix_at(*values, i), type_,
                                        workspace_and_status...);
                        });
        return {without_last_axis(values), vectors};
    }

    /// U, S and Vh. For matrices with no elements, those of U and Vh are unspecified.
    std::array<node_ptr, 3> svd(bool is_full, matrix_check check) {
        // cuSOLVER takes no wide matrix. If the transpose is U S Vh, the matrix is Vh' S U'.
        const bool is_wide = given_->extents[-2] < given_->extents[-1];
        const node_ptr tall = column_major_copy(is_wide ? transposed_matrices(given_) : given_);
        check(operation_, tall, matrix_part::whole);
        const std::int64_t m = tall->extents[-2];
        const std::int64_t n = tall->extents[-1];
        const node_ptr u = new_matrices(tall->type, m, is_full ? m : n);
        const node_ptr s = new_matrices(real_part_of(tall->type), n, 1);
        const node_ptr vh = new_matrices(tall->type, n, n);
        const auto job = static_cast<signed char>(is_full ? 'A' : 'S');
        for_each_matrix(no_convergence, {tall, u, s, vh},
                        sized_by(cusolver().svd_workspace, job, job, m, n, type_, first_element(*tall), m,
                                 real_type_, first_element(*s), type_, first_element(*u), m, type_,
                                 first_element(*vh), n, type_),
                        [&](std::int64_t i, auto... workspace_and_status) {
                            return call(cusolver().svd, job, job, m, n, type_, matrix_at(*tall, i), m,
                                        real_type_, matrix_at(*s, i), type_, matrix_at(*u, i), m, type_,
                                        matrix_at(*vh, i), n, type_, workspace_and_status...);
                        });
        if (is_wide) return {transposed_matrices(vh), without_last_axis(s), transposed_matrices(u)};
        return {u, without_last_axis(s), vh};
    }

private:
    static constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
    static constexpr std::string_view no_convergence = "did not converge; scale it, or use double";

    using workspace_query = std::function<cusolverStatus_t(std::size_t* on_device, std::size_t* on_host)>;
    using routine =
        std::function<cusolverStatus_t(std::int64_t matrix, void* on_device, std::size_t device_bytes,
                                       void* on_host, std::size_t host_bytes, int* status)>;

    static const node_ptr& checked_matrices(std::string_view operation, const node_ptr& given) {
        if (given->extents.rank() >= 2) return given;
        throw shape_error(fmt::format("{}: shape {} is not that of a matrix; give two axes or more",
                                      operation, to_string(given->extents)));
    }

    std::int64_t square_side() const {
        if (given_->extents[-2] == given_->extents[-1]) return given_->extents[-1];
        throw shape_error(fmt::format("{}: shape {} is not square; its last two extents must be equal",
                                      operation_, to_string(given_->extents)));
    }

    static node_ptr without_last_axis(const node_ptr& columns) {
        const axes last{-1};
        return make_squeeze(columns, &last);
    }

    node_ptr new_matrices(dtype type, const shape& extents) const {
        return transposed_matrices(make_array(
            operation_, type, followed_by(stack_shape(extents), {extents[-1], extents[-2]}), context{gpu_}));
    }

    node_ptr new_matrices(dtype type, std::int64_t rows, std::int64_t columns) const {
        return new_matrices(type, followed_by(stack_, {rows, columns}));
    }

    node_ptr column_major_copy(const node_ptr& matrices) const {
        node_ptr copied = new_matrices(matrices->type, matrices->extents);
        assign(*copied, *matrices);
        return copied;
    }

    /// `index` counts through the stack in row-major order.
    template <class T = void>
    static T* matrix_at(const node& matrices, std::int64_t index) {
        const strides steps = strides_of(matrices);
        std::int64_t offset = 0;
        for (int axis = steps.rank() - 3; axis >= 0; index /= matrices.extents[axis--])
            offset += index % matrices.extents[axis] * steps[axis];
        return reinterpret_cast<T*>(first_element(matrices) +
                                    static_cast<std::size_t>(offset) * bytes_of(matrices.type));
    }

    const cusolver_library& cusolver() { return lent_->cusolver; }

    template <class Function, class... Arguments>
    cusolverStatus_t call(Function function, Arguments... arguments) {
        return function(lent_->handle, lent_->parameters, arguments...);
    }

    template <class Function, class... Arguments>
    workspace_query sized_by(Function function, Arguments... arguments) {
        return [=, this](std::size_t* on_device, std::size_t* on_host) {
            return call(function, arguments..., on_device, on_host);
        };
    }

    /// Runs a routine for each matrix of the first of `written`, and waits to learn whether any failed.
    void for_each_matrix(std::string_view failure, const std::vector<node_ptr>& written,
                         const workspace_query& measure, const routine& run) {
        if (written[0]->size == 0) return;
        const active_context cuda{gpu_.native};
        stream_state& stream = stream_for(gpu_);
        cusolver().check(cusolver().set_stream(lent_->handle, stream.handle()), operation_);
        std::size_t device_bytes = 0;
        std::size_t host_bytes = 0;
        cusolver().check(measure(&device_bytes, &host_bytes), operation_);
        const storage_ptr on_device = allocate_storage(gpu_, device_bytes, stream);
        std::vector<std::byte> on_host(host_bytes);

        const node_ptr statuses =
            make_array(operation_, dtype::i32, stack_shape(written[0]->extents), context{gpu_});
        const int success = 0;
        fill_memory(region_of(*statuses), &success, sizeof success);
        std::vector<access> accesses{{on_device.get(), use::write}, {storage_of(*statuses), use::write}};
        for (const node_ptr& each : written) accesses.push_back({storage_of(*each), use::write});
        submit(stream, accesses, [&] {
            int* status = reinterpret_cast<int*>(first_element(*statuses));
            for (std::int64_t i = 0; i < statuses->size; ++i) {
                cusolver().check(
                    run(i, address_of(on_device.get()), device_bytes, on_host.data(), host_bytes, status + i),
                    operation_);
            }
        });
        require_success(operation_, gpu_array<int>{statuses}.to_vector(), failure);
    }

    std::string_view operation_;
    node_ptr given_;
    shape stack_;
    context_state& gpu_;
    cudaDataType type_;
    cudaDataType real_type_;
    lease<cusolver_handle> lent_;
};

} // namespace detail
} // namespace kiln
