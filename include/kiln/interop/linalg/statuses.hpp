#pragma once

#include <kiln/interop/linalg/matrix_stack.hpp>

namespace kiln {

/// A matrix that is singular, not positive definite or not finite, or on which an iteration did not converge.
/// @header{linalg}
class linalg_error : public value_error {
public:
    using value_error::value_error;
};

namespace detail {

/// How a routine fared on each matrix of a stack. As in LAPACK, 0 is success.
class stack_statuses {
public:
    static constexpr int not_finite = -1000;

    /// `worked` is what the user's stack is broadcast to.
    stack_statuses(std::string_view name, const shape& given, const shape& worked, context_state& device)
        : operation(name), where(device), count(checked_size(name, worked)),
          codes(make_array(name, dtype::i32, {count}, context{device})), given_(given), worked_(worked) {}

    /// An array with an item of that shape for each matrix.
    node_ptr new_stack(dtype type, const shape& each) const {
        return make_array(operation, type, followed_by({count}, each), context{where});
    }

    int* at(std::int64_t matrix) const { return static_cast<int*>(item_at(*codes, matrix)); }

    /// Waits. `failure` describes any status but `not_finite`, which is named first.
    void require_success(std::string_view failure) const {
        if (!kiln::any_of(expr<int>{codes}).item()) return;
        const std::vector<int> all = gpu_array<int>{codes}.to_vector();
        auto failed = std::ranges::find(all, not_finite);
        if (failed != all.end())
            failure = "holds NaN or infinity; replace those first";
        else
            failed = std::ranges::find_if(all, [](int each) { return each != 0; });
        throw linalg_error(
            fmt::format("{}: {} {}", operation, name_of_matrix(failed - all.begin()), failure));
    }

    /// Waits, and throws for the first matrix of which a condition holds.
    void refuse(const expr<bool>& is_at_fault, int code, std::string_view failure = {}) const {
        gpu_view<int>{codes}.assign(kiln::where(is_at_fault, code, 0));
        require_success(failure);
    }

    std::string_view operation;
    context_state& where;
    std::int64_t count;
    node_ptr codes;

private:
    std::string name_of_matrix(std::int64_t index) const {
        std::int64_t place = 0, size = 1;
        for (int axis = -1; axis >= -given_.rank(); index /= worked_[axis--]) {
            place += index % worked_[axis] % given_[axis] * size;
            size *= given_[axis];
        }
        return size == 1 ? "the matrix" : fmt::format("matrix {} of {}", place, size);
    }

    shape given_;
    shape worked_;
};

} // namespace detail
} // namespace kiln
