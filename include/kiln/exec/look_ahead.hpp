#pragma once

#include <kiln/exec/cuda/kernel_table.hpp>
#include <kiln/exec/dry_run.hpp>

#include <set>

namespace kiln::detail {

/// Plans a statement without running it, to compile all its new kernels side by side.
class look_ahead final : memoryless_executor {
public:
    static void compile(std::span<const assignment> statement, bool are_new, context_state& where,
                        const schedule_limits& limits) {
        look_ahead notes{where, limits};
        planner{}.run(statement, are_new, notes);
        kernel_cache::of(where).compile_ahead(notes.sources_);
    }

private:
    look_ahead(const context_state& where, const schedule_limits& limits)
        : memoryless_executor(limits), context_(where) {}

    void note(const program& kernel, const schedule& plan) override {
        key_.restart(kernel, context_);
        add_form(key_, plan);
        if (seen_.emplace(key_.text()).second) sources_.push_back(plan.write(kernel));
    }

    const context_state& context_;
    signature key_;
    std::set<std::string> seen_;
    std::vector<kernel_source> sources_;
};

} // namespace kiln::detail
