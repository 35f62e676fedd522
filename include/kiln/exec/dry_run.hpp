#pragma once

#include <kiln/exec/cuda/scheduler.hpp>
#include <kiln/plan/planner.hpp>

namespace kiln::detail {

/// Plans an evaluation, and only notes the kernels.
class dry_run final : executor {
public:
    struct launch {
        kernel_source source;
        std::string summary;
        any_schedule plan;
    };

    static std::vector<launch> of(std::span<const node_ptr> values, const schedule_limits& limits) {
        dry_run notes{limits};
        std::vector<node_ptr> targets;
        std::vector<assignment> statement;
        for (const node_ptr& each : values) {
            targets.push_back(notes.temporary(each->type, each->extents));
            statement.push_back({targets.back().get(), each.get()});
        }
        planner{}.run(statement, true, notes);
        return std::move(notes.launches_);
    }

private:
    explicit dry_run(const schedule_limits& limits) : limits_(limits) {}

    node_ptr temporary(dtype type, const shape& extents) override {
        return make_leaf({{}, row_major(extents)}, type, extents, checked_size("explain", extents), nullptr);
    }

    void run(const program& kernel) override {
        const any_schedule chosen = choose_schedule(kernel, limits_);
        const schedule& plan = common_part(chosen);
        launches_.push_back({plan.write(kernel), plan.summary(kernel), chosen});
    }

    fold_policy folds() const override { return families::rows::policy_for(limits_); }

    schedule_limits limits_;
    std::vector<launch> launches_;
};

} // namespace kiln::detail
