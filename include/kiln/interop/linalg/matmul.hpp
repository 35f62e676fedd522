#pragma once

#include <kiln/interop/linalg/blas_product.hpp>
#include <kiln/interop/linalg/matrix_stack.hpp>

namespace kiln {

/// How exact matmul must be. @header{linalg}
struct matmul_options {
    /// Lets a GPU round float and complex<float> operands to 10 fraction bits, to use its tensor cores.
    bool allow_tf32 = false;
};

namespace detail {

/// A matmul's shapes, checked, with a vector on the left seen as one row and one on the right as one column.
class matrix_product {
public:
    matrix_product(const node_ptr& a, const node_ptr& b) {
        const auto refuse = [&](std::string_view mend) {
            throw shape_error(fmt::format("matmul: shapes {} and {} do not align; {}", to_string(a->extents),
                                          to_string(b->extents), mend));
        };
        if (a->extents.empty() || b->extents.empty()) refuse("use * to multiply by a single number");
        left_ = a->extents.rank() == 1 ? make_expand_dims(a, 0) : a;
        right_ = b->extents.rank() == 1 ? make_expand_dims(b, 1) : b;
        if (left_->extents[-1] != right_->extents[-2])
            refuse("the first must have as many columns as the second has rows");

        stack_ = common_stack("matmul", *left_, *right_);
        shape extents = stack_;
        if (a->extents.rank() > 1) extents.push_back(a->extents[-2]);
        if (b->extents.rank() > 1) extents.push_back(b->extents[-1]);
        context_state* shared = common_context("matmul", a->context, b->context);
        result_ = make_array("matmul", a->type, extents, shared ? context{*shared} : context::current());
    }

    /// Stores the products of two stacks in a third.
    using fallback = void (*)(const node_ptr& left, const node_ptr& right, const node_ptr& result);

    node_ptr compute(const matmul_options& options, fallback own_kernel) const {
        if (result_->size == 0 || left_->extents[-1] == 0) {
            const std::byte zero{};
            fill_memory(region_of(*result_), &zero, 1);
            return result_;
        }
        if ((is_worth_queueing() || has_tiny_matrices() || is_worth_fusing(*left_, right_->extents[-1]) ||
             is_worth_fusing(*right_, left_->extents[-2])) &&
            stack_.rank() + 3 <= max_rank) {
            const auto ready = [&](const node_ptr& own, std::int64_t uses) {
                return is_in_memory(*own) || is_worth_fusing(*own, uses) ? own : evaluate(own);
            };
            own_kernel(ready(left_, right_->extents[-1]), ready(right_, left_->extents[-2]),
                       make_reshape(result_, followed_by(stack_, {left_->extents[-2], right_->extents[-1]})));
            return result_;
        }
        node_ptr left = as_one_stack(left_);
        node_ptr right = as_one_stack(right_);
        // Many matrices times the same one are a single tall product, which runs faster.
        if (const node_ptr tall =
                strides_of(*right)[0] == 0 ? with_leading_axes_merged(*left, 2) : node_ptr{};
            tall && blas_layout_of(*tall)) {
            left = make_expand_dims(tall, 0);
            right = make_subscript(right, std::array{subscript{slice{0, 1}}});
        }
        const node_ptr result = make_reshape(result_, {-1, left->extents[1], right->extents[2]});
        if (is_on_host() ? !suits_host_blas(*left, *right) : !is_inexact(result->type))
            own_kernel(left, right, result);
        else
            multiply_with_blas(left, right, result, options.allow_tf32);
        return result_;
    }

private:
    bool is_on_host() const { return result_->context->is_host(); }

    /// cuBLAS gives each product of a stack a tile of its own, of a thousand results.
    bool has_tiny_matrices() const {
        const std::int64_t results = left_->extents[-2] * right_->extents[-1];
        return !is_on_host() && results <= 256 && left_->extents[-1] <= 32 && result_->size >= 256 * results;
    }

    /// A batch would have to flush for cuBLAS, which takes longer than so small a product.
    bool is_worth_queueing() const {
        constexpr std::int64_t most_multiplications = 1 << 23;
        return is_batching() && !active_recorder && !is_on_host() &&
               result_->size <= most_multiplications / left_->extents[-1];
    }

    /// Whether an operand would have to be stored for cuBLAS, and that takes longer than cuBLAS could gain,
    /// given how often one product uses each of its elements.
    bool is_worth_fusing(const node& operand, std::int64_t uses) const {
        if (is_in_memory(operand) && blas_layout_of(operand)) return false;
        const std::int64_t repeats =
            checked_size("matmul", stack_) / checked_size("matmul", stack_shape(operand.extents));
        const bool is_real = operand.type == dtype::f32 || operand.type == dtype::f64;
        return uses <= (is_on_host() ? 8 : is_real ? 32 : 16) / repeats;
    }

    /// Three axes that cuBLAS can walk. Only an operand that has no such layout is copied.
    node_ptr as_one_stack(node_ptr matrices) const {
        if (!is_in_memory(*matrices) || !blas_layout_of(*matrices)) matrices = evaluate(matrices);
        const node_ptr repeated = broadcast_stack(matrices, stack_);
        const node_ptr merged = with_leading_axes_merged(*repeated, stack_.rank());
        return merged ? merged : with_leading_axes_merged(*evaluate(repeated), stack_.rank());
    }

    node_ptr left_;
    node_ptr right_;
    shape stack_;
    node_ptr result_;
};

template <class T>
void multiply_as_statement(const node_ptr& left, const node_ptr& right, const node_ptr& result) {
    gpu_view<T>{result}.assign(
        kiln::dot(expr<T>{make_expand_dims(left, -1)}, expr<T>{make_expand_dims(right, -3)}, -2));
}

} // namespace detail

/// NumPy's matmul: the last two axes are matrices, the others broadcast, and a vector is a row on the left or
/// a column on the right. half and bfloat16 add up in float.
/// @throws shape_error if the shapes do not align.
/// @throws unsupported if it needs cuBLAS, and that is missing. @nowait @header{linalg}
template <array_like A, array_like B>
auto matmul(const A& a, const B& b, const matmul_options& options = {}) {
    using T = detail::working_type_t<detail::ops::multiply, A, B>;
    if constexpr (detail::narrow<T>) {
        // The host's BLAS has no 16-bit numbers.
        if (a.context().device().is_host() && b.context().device().is_host())
            return gpu_array<T>{
                astype<T>(kiln::matmul(astype<float>(astype<T>(a)), astype<float>(astype<T>(b))))};
    }
    const detail::matrix_product product{detail::node_as<T>("matmul", a), detail::node_as<T>("matmul", b)};
    gpu_array<T> result{product.compute(options, detail::multiply_as_statement<T>)};
    if (detail::is_watching(detail::nan_check))
        detail::check_for_nan("matmul", {node_of(a).get(), node_of(b).get()}, *node_of(result));
    return result;
}

namespace linalg {
using kiln::matmul;
} // namespace linalg

} // namespace kiln
