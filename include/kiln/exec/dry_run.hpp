#pragma once

#include <kiln/exec/cuda/scheduler.hpp>
#include <kiln/exec/cuda/source_writer.hpp>
#include <kiln/plan/planner.hpp>

namespace kiln::detail {

/// Plans an evaluation, and only notes the kernels.
class dry_run final : executor {
public:
    struct launch {
        kernel_source source;
        std::string summary;
        schedule plan;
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
        const schedule plan = choose_schedule(kernel, limits_);
        launches_.push_back({source_writer{kernel, plan.form}.write(), summarise(kernel, plan), plan});
    }

    int blocks_per_row() const override { return limits_.blocks_per_row(); }

    static std::string summarise(const program& kernel, const schedule& plan) {
        const kernel_form& form = plan.form;
        std::string text = fmt::format("over {}", to_string(kernel.extents));
        if (kernel.has_rows()) text += fmt::format(", holding rows of {}", kernel.row_length());
        if (form.blocks_per_row > 1) text += fmt::format(" in clusters of {} blocks", form.blocks_per_row);
        if (kernel.is_reduction()) text += fmt::format(", reducing {} to one", kernel.reduced_size());
        text += fmt::format(": {} block{} of {} threads, ", plan.blocks, plan.blocks == 1 ? "" : "s",
                            form.threads);
        if (form.family == kernel_family::tiles)
            text += fmt::format("tiles of {} by {}, ", form.tile_rows, form.tile_columns());
        return text + (form.width > 1 ? fmt::format("vectors of {}", form.width) : "strided");
    }

    schedule_limits limits_;
    std::vector<launch> launches_;
};

} // namespace kiln::detail
