#pragma once

#include <kiln/exec/cuda/kernel_table.hpp>
#include <kiln/exec/dry_run.hpp>

#include <set>

namespace kiln::detail {

/// Plans statements without running them, to compile all their new kernels side by side.
class look_ahead final : memoryless_executor {
public:
    look_ahead(context_state& where, const schedule_limits& limits)
        : memoryless_executor(limits), context_(where) {}

    void add(std::span<const assignment> statement, bool are_new) {
        planner{}.run(statement, are_new, *this);
    }

    using memoryless_executor::rewrite_and_plan;

    void compile() const { kernel_cache::of(context_).compile_ahead(sources_); }

private:
    void note(const program& kernel, const schedule& plan) override {
        key_.restart(kernel, context_);
        add_form(key_, plan);
        if (seen_.emplace(key_.text()).second) sources_.push_back(plan.write(kernel));
    }

    context_state& context_;
    signature key_;
    std::set<std::string> seen_;
    std::vector<kernel_source> sources_;
};

} // namespace kiln::detail
