#pragma once

#include <kiln/interop/linalg/gpu_routines.hpp>
#include <kiln/interop/linalg/host_routines.hpp>
#include <kiln/interop/linalg/kernel_solver.hpp>
#include <kiln/interop/linalg/library_solver.hpp>

namespace kiln::detail {

enum class solver_kind : std::uint8_t { own_kernel, batched_call, call_for_each };

/// The quickest on a GPU.
inline solver_kind choose_solver(matrix_task task, const matrix_sizes& sizes, std::size_t element_bytes,
                                 const stack_statuses& stack, const team_layout& layout,
                                 const schedule_limits& limits) {
    const std::int64_t area = sizes.rows * std::max(sizes.columns, sizes.sides);
    // A block to each would leave most of the GPU idle, while a call for one such matrix uses it all.
    if (area / stack.count > limits.small_points / 32 || layout.room > 1 << 28)
        return solver_kind::call_for_each;
    // The polar method works in double whatever the type, so it overtakes a block later in float.
    const std::int64_t polar_area = limits.small_points / (element_bytes > 4 ? 80 : 48);
    if (task == matrix_task::svd && sizes.sides > 0 && area / stack.count > polar_area)
        return solver_kind::call_for_each;
    if (task == matrix_task::svd || task == matrix_task::qr) return solver_kind::own_kernel;
    // Rotations take several times the arithmetic of cuSOLVER's way, and a lone matrix gets only one block.
    const std::int64_t most_rows = task == matrix_task::eigh || stack.count == 1 ? 32 : 128;
    if (layout.is_shared && sizes.rows <= most_rows) return solver_kind::own_kernel;
    if (stack.count == 1) return solver_kind::call_for_each;
    const bool is_missing =
        task == matrix_task::eigh && !library_for<cusolver_library>(stack.where).batched_eigh;
    return is_missing ? solver_kind::own_kernel : solver_kind::batched_call;
}

/// One of linalg's functions at work on a stack.
template <class T>
class stack_problem {
public:
    static constexpr std::string_view no_convergence = "did not converge; scale it, or use double";

    /// `stack` is what the matrices' own is broadcast to.
    stack_problem(std::string_view operation, const node_ptr& given, const shape& stack, context_state& where)
        : statuses(operation, stack_shape(given->extents), stack, where),
          matrices(flat_stack(broadcast_stack(given, stack))), stack_(stack) {
        refuse_while_recording(operation);
    }
    stack_problem(std::string_view operation, const node_ptr& given)
        : stack_problem(operation, given,
                        (require_matrices(operation, given->extents), stack_shape(given->extents)),
                        state_of(context_of(*given))) {}

    bool is_empty() const { return matrices->size == 0; }

    /// Calls `use` with the solver that suits. The stack is not empty.
    auto run(matrix_task task, std::int64_t sides, auto use) const {
        if (statuses.where.is_host()) return use(library_solver<T, host_routines>{statuses});
        const matrix_sizes sizes{matrices->extents[1], matrices->extents[2], sides};
        const schedule_limits limits = limits_for(statuses.where);
        const team_layout layout{task, sizes, sizeof(T), limits};
        const solver_kind chosen = choose_solver(task, sizes, sizeof(T), statuses, layout, limits);
        if (chosen == solver_kind::own_kernel)
            return use(kernel_solver{statuses, dtype_of<T>, sizes, layout});
        return use(library_solver<T, gpu_routines>{statuses, chosen == solver_kind::batched_call});
    }

    /// A solver's result, with the user's stack in place of its first axis.
    template <class Element = T>
    gpu_array<Element> result(const node_ptr& flat) const {
        const shape each = std::span{flat->extents.begin() + 1, flat->extents.end()};
        return gpu_array<Element>{make_reshape(as_contiguous(flat), followed_by(stack_, each))};
    }

    /// The result for empty matrices: identities, which any basis may be, or vectors with no elements.
    template <class Element = T>
    gpu_array<Element> trivial(const shape& each) const {
        gpu_array<Element> made{make_array(statuses.operation, dtype_of<Element>, followed_by(stack_, each),
                                           context{statuses.where})};
        if (made.size() > 0) made.assign(identity_matrices<Element>(each));
        return made;
    }

    stack_statuses statuses;
    node_ptr matrices;

private:
    shape stack_;
};

} // namespace kiln::detail
