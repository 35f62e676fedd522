#pragma once

#include <kiln/exec/batch/blame.hpp>
#include <kiln/exec/batch/grouping.hpp>
#include <kiln/exec/batch/plan_cache.hpp>
#include <kiln/exec/statement_runner.hpp>

namespace kiln::detail {

/// Runs a batch's groups. A failure stops only the statements that depend on it, and stays with the arrays
/// that those leave unwritten.
class group_runner {
public:
    /// For a flush to throw, oldest first.
    std::vector<error_ptr> errors;

    void note(error_ptr failure) {
        constexpr std::size_t most_errors = 16;
        if (failure && errors.size() < most_errors) errors.push_back(std::move(failure));
    }

    void set_limits(const std::optional<schedule_limits>& limits) {
        kernels_.set_limits(limits);
        plans_.clear();
    }

    /// Divides the statements among groups until no more than `staying` are left. The groups last until the
    /// next call. With `builds_all`, even those with a known plan get their values.
    std::span<fused_group> divide(std::span<const queued_statement> queued, std::size_t staying,
                                  context_state& where, bool builds_all) {
        groups_.clear();
        if (plans_.is_full()) plans_.clear();
        const bool keeps_plans = !builds_all && !active_recorder && !where.is_host() && !is_watching();
        const schedule_limits limits = where.is_host() ? schedule_limits{} : kernels_.limits_for(where);
        while (queued.size() > staying) {
            fused_group& group = groups_.emplace_back(grouping_.first_group(queued, limits));
            queued = queued.subspan(group.members.size());
            if (group.stored == 0) continue;
            if (keeps_plans) group.cached = plans_.find(group, where);
            if (!group.cached || !group.cached->plan) grouping_.fusing.build(group);
        }
        return groups_;
    }

    /// Runs the first group. If it needs a new kernel, those of the others are compiled beside it.
    void run_first(std::span<const fused_group> groups, stream_state& stream) {
        if (try_running(groups.front(), stream, [&] { compile_ahead(groups, stream.context); })) return;
        for (const queued_statement& each : groups.front().members) {
            fused_group alone{{&each, 1}, 1};
            grouping_.fusing.build_alone(alone);
            try_running(alone, stream, [] {});
        }
    }

private:
    void repeat(known_plan& plan, const fused_group& group, stream_state& stream) {
        struct clean_up {
            std::vector<storage_ptr>& held;
            ~clean_up() { held.clear(); }
        } const at_exit{workspace_.temporaries};
        workspace_.has_launched = false;
        stream.refuse_if_captured();
        plan_cache::list_arrays(group, workspace_.slots);
        workspace_.scalars.clear();
        for (const queued_statement& each : group.members) {
            for (const scalar_value& constant : each.scalars) workspace_.scalars.push_back(&constant);
        }
        plan.run(workspace_, stream);
    }

    void plan_and_learn(const fused_group& group, context_state& where, const callback<>& before_compiling) {
        // Beyond its plain forms, a family may look at alignments, and a stencil at scalars.
        const auto is_large = [&](const queued_statement& each) {
            return each.points > kernels_.limits_for(where).small_points / 4;
        };
        transcript notes{.has_looked_closely = std::ranges::any_of(group.members, is_large)};
        struct clean_up {
            launcher& noting;
            ~clean_up() { noting.notes = nullptr; }
        } const at_exit{kernels_};
        kernels_.notes = &notes;
        runner_.run(group.statement(), group.are_new, where, &before_compiling);
        plans_.learn(*group.cached, group, notes);
    }

    /// False if it did nothing, and its members should be tried one by one.
    bool try_running(const fused_group& group, stream_state& stream, callback<> before_compiling) {
        const bool is_fused = group.members.size() > 1;
        if (const error_ptr cause = active_recorder ? nullptr : failure_read_by(group)) {
            if (!is_fused) leave_unwritten(group, cause);
            return !is_fused;
        }
        const watched_call call{group.members.back().site};
        known_plan* known = group.cached && group.cached->plan ? &*group.cached->plan : nullptr;
        try {
            if (known)
                repeat(*known, group, stream);
            else if (group.cached && !group.cached->needs_details)
                plan_and_learn(group, stream.context, before_compiling);
            else if (group.stored != 0)
                runner_.run(group.statement(), group.are_new, stream.context, &before_compiling);
        } catch (...) {
            if (is_fused && !(known ? workspace_.has_launched : runner_.has_launched())) return false;
            const std::exception_ptr named = blamed_on(group.members, active_recorder ? "graph" : "batch");
            if (active_recorder) {
                active_recorder->object(named);
            } else {
                const auto cause = std::make_shared<deferred_error>(named);
                note(cause);
                leave_unwritten(group, cause);
            }
        }
        return true;
    }

    /// Of the failures that are known by now. `locked_accesses` passes on those that come to light later.
    static error_ptr failure_read_by(const fused_group& group) {
        for (const queued_statement& each : group.members) {
            for (const queued_statement::read& read : each.reads) {
                storage& memory = *storage_of(*read.array);
                if (!memory.may_be_unwritten()) continue;
                const std::lock_guard lock{memory.mutex};
                if (error_ptr cause = memory.why_unwritten()) return cause;
            }
        }
        return nullptr;
    }

    static void leave_unwritten(const fused_group& group, const error_ptr& cause) {
        for (std::size_t i = 0; i < group.members.size(); ++i) {
            if (!group.is_stored(i)) continue;
            storage& memory = *storage_of(*group.members[i].target);
            const std::lock_guard lock{memory.mutex};
            memory.leave_unwritten(cause);
        }
    }

    [[gnu::cold]] void compile_ahead(std::span<const fused_group> groups, context_state& where) const {
        look_ahead notes{where, kernels_.limits_for(where)};
        for (const fused_group& each : groups) {
            try {
                if (each.store_count > 0) notes.rewrite_and_plan(each.statement(), each.are_new);
            } catch (const error&) {
                // It comes again when that group runs.
            }
        }
        notes.compile();
    }

    /// Its own, since a batch may have to run while the thread's is in the midst of a launch.
    launcher kernels_;
    statement_runner runner_{&kernels_};
    grouping grouping_;
    plan_cache plans_;
    known_plan::workspace workspace_;
    std::vector<fused_group> groups_;
};

} // namespace kiln::detail
