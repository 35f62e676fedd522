#pragma once

#include <kiln/plan/program.hpp>

namespace kiln::detail {

/// When a kernel should compute reductions itself, as folds.
struct fold_policy {
    /// Bounds on a row's length: for any kernel, for one block, and for rows that run across memory.
    std::int64_t longest_row;
    std::int64_t longest_in_block;
    std::int64_t longest_across;
    /// No program with this many points or fewer is taken for a contraction.
    std::int64_t small_points;
    /// `spans_rows` says that the outputs have an element for each point, not one for each row. `longest` is
    /// the bound that the program was lowered under.
    bool (*is_worth_fusing)(const program& code, bool spans_rows, std::int64_t longest);
    /// Whether a kernel should take the folds as a fold_then_map. Null on a device whose launches cost
    /// nothing.
    bool (*is_worth_streaming)(const program& code);
};

struct fed_pass;

/// What the planner hands its kernels to.
class executor {
public:
    /// An uninitialised row-major array. The reason is a literal that follows "because" in explain.
    virtual node_ptr temporary(dtype type, const shape& extents, std::string_view reason) = 0;
    /// Runs a program that is not collapsed, and may exceed a kernel's usual bounds, if it is a stencil.
    virtual bool run_if_stencil(const program& kernel) = 0;
    /// No program with this many points or fewer is taken for a stencil.
    virtual std::int64_t stencil_threshold() const = 0;
    /// The program is collapsed and within a kernel's bounds, and has at least one result. No output overlaps
    /// an input, except element for element.
    virtual void run(const program& kernel) = 0;
    virtual void run_routine(const node::routine& call, std::span<const node* const> operands,
                             const node& result) = 0;
    virtual void run_pass(const fed_pass& pass, const program& code,
                          std::span<const node* const> results) = 0;
    virtual fold_policy folds() const = 0;
    /// Whether a closer look at the device, for a program with such rows, has lowered the bound on their
    /// length.
    virtual bool narrows_folds_for(const program&, std::int64_t) { return false; }

protected:
    ~executor() = default;
};

} // namespace kiln::detail
