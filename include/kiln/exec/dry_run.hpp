#pragma once

#include <kiln/exec/cuda/scheduler.hpp>
#include <kiln/plan/planner.hpp>
#include <kiln/plan/traffic.hpp>
#include <kiln/rewrite/simplifier.hpp>
#include <kiln/rewrite/survey.hpp>

namespace kiln::detail {

/// For plans that are not run: its temporaries have a shape and no memory.
class memoryless_executor : public executor {
public:
    node_ptr temporary(dtype type, const shape& extents, std::string_view) override {
        // Distinct offsets keep two of them from being taken for parts of one array.
        const layout place = row_major(extents, ++temporaries_ % 4096 << 44U);
        return make_leaf({{}, place}, type, extents, checked_size("evaluate", extents), nullptr);
    }

    fold_policy folds() const override { return families::rows::policy_for(limits_); }
    std::int64_t stencil_threshold() const override { return limits_.small_points; }

    bool run_if_stencil(const program& kernel) override {
        const auto plan = families::stencil::schedule::choose(kernel, stencil_, limits_);
        if (plan) note(stencil_.code, *plan);
        return plan.has_value();
    }

    void run(const program& kernel) override { note(kernel, common_part(schedule_for(kernel))); }
    void run_routine(const node::routine&, std::span<const node* const>, const node&) override {}
    void run_pass(const fed_pass&, const program&, std::span<const node* const>) override {}

    /// Returns the rules that fired.
    std::vector<std::string_view> rewrite_and_plan(std::span<const assignment> statement, bool are_new) {
        simplifier rewriting;
        planner{}.run(survey::finds_chance(statement, *this) ? rewriting.rewrite(statement, folds())
                                                             : statement,
                      are_new, *this);
        return rewriting.fired();
    }

protected:
    explicit memoryless_executor(const schedule_limits& limits) : limits_(limits) {}
    ~memoryless_executor() = default;

    any_schedule schedule_for(const program& kernel) const { return choose_schedule(kernel, limits_); }
    virtual void note(const program& kernel, const schedule& plan) = 0;

private:
    schedule_limits limits_;
    std::int64_t temporaries_ = 0;
    families::stencil::neighbourhood stencil_;
};

/// Plans an evaluation, and only notes the kernels.
class dry_run final : memoryless_executor {
public:
    struct launch {
        kernel_source source;
        std::string summary;
        /// Nothing for a stencil, a routine or a fed pass.
        std::optional<any_schedule> plan;
        /// For the short form of explain.
        std::string brief;
    };

    std::vector<launch> launches;
    /// The rewrite rules that fired.
    std::vector<std::string_view> rules;

    dry_run(std::span<const node_ptr> values, const schedule_limits& limits) : memoryless_executor(limits) {
        std::vector<node_ptr> targets;
        std::vector<assignment> statement;
        for (const node_ptr& each : values) {
            targets.push_back(memoryless_executor::temporary(each->type, each->extents, {}));
            statement.push_back({targets.back().get(), each.get()});
        }
        rules = rewrite_and_plan(statement, true);
    }

    static std::vector<launch> of(std::span<const node_ptr> values, const schedule_limits& limits) {
        return dry_run{values, limits}.launches;
    }

private:
    /// A temporary is asked for just before the kernel that writes it.
    node_ptr temporary(dtype type, const shape& extents, std::string_view reason) override {
        stored_ += fmt::format("; stores {} {}, because {}", name_of(type), to_string(extents), reason);
        return memoryless_executor::temporary(type, extents, reason);
    }

    std::string brief_of(std::string_view family, const shape& extents, std::int64_t bytes) {
        return fmt::format("{} over {}, {} bytes{}", family, to_string(extents), bytes,
                           std::exchange(stored_, {}));
    }

    static std::int64_t total_bytes(std::span<const node* const> arrays) {
        std::int64_t total = 0;
        for (const node* each : arrays) total += each ? static_cast<std::int64_t>(bytes_in(*each)) : 0;
        return total;
    }

    void note(const program& kernel, const schedule& plan) override {
        launches.push_back({plan.write(kernel),
                            plan.summary(kernel),
                            {},
                            brief_of(plan.name, kernel.extents, traffic_of(kernel))});
    }

    void run(const program& kernel) override {
        memoryless_executor::run(kernel);
        launches.back().plan = schedule_for(kernel);
    }

    void run_routine(const node::routine& call, std::span<const node* const> operands,
                     const node& result) override {
        std::string shapes;
        for (const node* each : operands)
            shapes += (shapes.empty() ? "" : " and ") + to_string(each->extents);
        launches.push_back({{std::string{call.library}, {}, {}},
                            fmt::format("from {} to {}", shapes, to_string(result.extents)),
                            {},
                            brief_of(call.library, result.extents,
                                     total_bytes(operands) + total_bytes(std::array{&result}))});
    }

    void run_pass(const fed_pass& pass, const program& code, std::span<const node* const> results) override {
        const auto stored = std::ranges::count_if(results, [](const node* each) { return each != nullptr; });
        launches.push_back({{std::string{pass.name}, {}, {}},
                            fmt::format("over {}, in order along {} elements, storing {} of its results",
                                        to_string(code.extents), code.reduced_size(), stored),
                            {},
                            brief_of(pass.name, code.extents, traffic_of(code) + total_bytes(results))});
    }

    std::string stored_;
};

} // namespace kiln::detail
