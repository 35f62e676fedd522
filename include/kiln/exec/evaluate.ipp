#pragma once

#include <kiln/core/config.hpp>
#include <kiln/exec/cuda/cluster_probe.hpp>
#include <kiln/exec/cuda/launcher.hpp>
#include <kiln/exec/dry_run.hpp>
#include <kiln/exec/evaluate.hpp>
#include <kiln/exec/feed.hpp>
#include <kiln/exec/host/accesses.hpp>
#include <kiln/exec/host/contraction_pieces.hpp>
#include <kiln/exec/host/interpreter.hpp>
#include <kiln/exec/look_ahead.hpp>
#include <kiln/rewrite/simplifier.hpp>
#include <kiln/rewrite/survey.hpp>

namespace kiln::detail {

/// Runs one thread's statements.
class statement_runner final : executor {
public:
    void run(std::span<const assignment> statement, bool are_new, context_state& where) {
        begin(where);
        const bool is_small = statement.size() == 1 && statement[0].value->size < survey::large_size;
        if (!is_small || !run_if_flat(statement, are_new)) rewrite_and_run(statement, are_new);
    }

    void feed(std::span<const node_ptr> values, const shape& extents, axis_set walked, context_state& where,
              program_consumer consume) {
        begin(where);
        const clean_up at_exit{simplifier_};
        if (survey::finds_chance(values, *this)) values = simplifier_.rewrite(values, folds());
        planner_.feed(values, extents, walked, *this, [&](const program& code) { consume(code, *stream_); });
    }

    /// For callers to build a statement in without allocating.
    std::vector<assignment> statement_buffer;

private:
    struct clean_up {
        simplifier& held;
        ~clean_up() { held.clear(); }
    };

    void begin(context_state& where) {
        stream_ = &stream_for(where);
        has_launched_ = false;
        to_look_ahead_in_ = {};
    }

    bool run_if_flat(std::span<const assignment> statement, bool are_new) {
        if (stream_->context.is_host() || statement.size() != 1 || !flat_.read(statement[0], are_new))
            return false;
        per_thread<launcher>::get().run(flat_, *stream_);
        return true;
    }

    [[gnu::noinline]] void rewrite_and_run(std::span<const assignment> statement, bool are_new) {
        if (!survey::finds_chance(statement, *this)) return plan(statement, are_new);
        const clean_up at_exit{simplifier_};
        statement = simplifier_.rewrite(statement, folds());
        if (!run_if_flat(statement, are_new)) plan(statement, are_new);
    }

    void plan(std::span<const assignment> statement, bool are_new) {
        to_look_ahead_in_ = statement;
        are_new_ = are_new;
        planner_.run(statement, are_new, *this);
    }

    /// At a statement's first new kernel.
    [[gnu::cold]] void compile_the_rest() {
        if (to_look_ahead_in_.empty()) return;
        context_state& where = stream_->context;
        look_ahead::compile(std::exchange(to_look_ahead_in_, {}), are_new_, where,
                            per_thread<launcher>::get().limits_for(where));
    }

    node_ptr temporary(dtype type, const shape& extents) override {
        return make_array("evaluate", type, extents, context{stream_->context});
    }

    void run(const program& kernel) override {
        if (stream_->context.is_host()) {
            run_on_host(kernel);
        } else {
            per_thread<launcher>::get().run(kernel, *stream_, std::exchange(has_launched_, true),
                                            [this] { compile_the_rest(); });
        }
    }

    void run_routine(const node::routine& call, std::span<const node* const> operands,
                     const node& result) override {
        call.run(call, operands, result);
    }

    void run_on_host(const program& kernel) {
        const auto launch = [this](const program& piece) {
            list_accesses(piece, accesses_);
            launch_on_host(
                *stream_, accesses_, [](const program& code) { interpreter{code}.run(); }, piece);
        };
        const std::optional<contraction> found = contraction::in(kernel, schedule_limits{}.small_points);
        found && !kernel.spans_rows() ? contraction_pieces{kernel, *found, *this, launch}.run()
                                      : launch(kernel);
    }

    bool run_if_stencil(const program& kernel) override {
        const bool has_run = per_thread<launcher>::get().run_if_stencil(kernel, *stream_, has_launched_,
                                                                        [this] { compile_the_rest(); });
        has_launched_ = has_launched_ || has_run;
        return has_run;
    }

    std::int64_t stencil_threshold() const override {
        const context_state& where = stream_->context;
        return where.is_host() ? std::numeric_limits<std::int64_t>::max()
                               : per_thread<launcher>::get().limits_for(where).small_points;
    }

    fold_policy folds() const override {
        const context_state& where = stream_->context;
        return families::rows::policy_for(where.is_host() ? schedule_limits{.largest_cluster = 1}
                                                          : per_thread<launcher>::get().limits_for(where));
    }

    bool narrows_folds_for(const program& code, std::int64_t longest_row) override {
        context_state& where = stream_->context;
        if (!where.is_cluster_confirmed && families::rows::may_need_cluster(code)) ask_largest_cluster(where);
        return folds().longest_row < longest_row;
    }

    flat_statement flat_;
    simplifier simplifier_;
    planner planner_;
    stream_state* stream_ = nullptr;
    bool has_launched_ = false;
    std::span<const assignment> to_look_ahead_in_;
    bool are_new_ = false;
    std::vector<access> accesses_;
};

KILN_API context_state& context_for(std::string_view operation, std::span<const node_ptr> values) {
    context_state* shared = nullptr;
    for (const node_ptr& each : values) shared = common_context(operation, shared, each->context);
    return shared ? *shared : state_of(context::current());
}

KILN_API void assign(std::span<const assignment> statement) {
    context_state* shared = nullptr;
    for (const auto [target, value] : statement) {
        // As in NumPy, the value may have more axes than the target if the extra ones have extent 1.
        std::span extents{value->extents.begin(), value->extents.end()};
        while (extents.size() > target->extents.size() && extents.front() == 1) extents = extents.subspan(1);
        require_broadcasts_to("assign", extents, target->extents);
        shared = common_context("assign", shared, common_context("assign", target->context, value->context));
    }
    // Only default arrays have no device, and there is nothing to write in them.
    if (!shared) return;
    const per_thread_level<statement_runner> runner;
    runner->run(statement, false, *shared);
}

KILN_API void assign(const node& target, const node& value) {
    const assignment only{&target, &value};
    assign({&only, 1});
}

KILN_API void assign_new(std::span<const assignment> statement, context_state& where) {
    const per_thread_level<statement_runner> runner;
    runner->run(statement, true, where);
}

KILN_API void evaluate(std::span<node_ptr> values) {
    context_state& where = context_for("eval", values);
    const per_thread_level<statement_runner> runner;
    std::vector<assignment>& statement = runner->statement_buffer;
    statement.clear();
    statement.reserve(values.size());

    // The statement takes over the values' references, so that their slots are free for the results.
    struct release_values {
        const std::vector<assignment>& held;
        ~release_values() {
            for (const assignment& each : held) release(const_cast<node*>(each.value));
        }
    } const at_exit{statement};
    for (node_ptr& each : values) {
        node_ptr result = make_array("eval", each->type, each->extents, context{where});
        statement.push_back({result.get(), each.detach()});
        each = std::move(result);
    }
    runner->run(statement, true, where);
}

KILN_API node_ptr evaluate(node_ptr value) {
    if (!value->context && value->size == 0 && value->extents.rank() == 1) return empty_node(value->type);
    evaluate({&value, 1});
    return value;
}

KILN_API node_ptr as_contiguous(const node_ptr& value) {
    return is_contiguous(*value) ? value : evaluate(value);
}

inline bool predates_recording(const node_ptr& array) {
    return array && active_recorder->is_older(region_of(*array).owner);
}

inline std::string new_storage_message(std::string_view operation) {
    return fmt::format(
        "{}: a graph is being recorded, and its launches would not give other storage to an "
        "array made before; write the elements in place, as a.assign(x) and tie(a, b).assign(b, "
        "a) do",
        operation);
}

KILN_API void refuse_new_storage(std::string_view operation, const node_ptr& array) {
    if (predates_recording(array)) throw unsupported(new_storage_message(operation));
}

KILN_API void check_move(const node_ptr& source, const node_ptr& target) {
    refuse_new_storage("moving into an array", target);
    // This may be the middle of std::swap, whose temporary would take an array's elements with it on a throw.
    if (predates_recording(source))
        active_recorder->objection = new_storage_message("moving or swapping an array");
}

KILN_API void assign_with_shape(node_ptr& array, const node_ptr& value) {
    if (array && array->context && array->extents == value->extents) {
        if (array.get() != value.get()) assign(*array, *value);
        return;
    }
    if (active_recorder) refuse_new_storage("assigning another shape", array);
    if (array) common_context("assign", array->context, value->context);
    array = evaluate(value);
}

KILN_API void feed(std::span<const node_ptr> values, const shape& extents, axis_set walked,
                   context_state& where, program_consumer consume) {
    const per_thread_level<statement_runner> runner;
    runner->feed(values, extents, walked, where, consume);
}

KILN_API std::string explain(std::span<const node_ptr> values) {
    const context_state& where = context_for("explain", values);
    const dry_run notes{values,
                        where.is_host() ? schedule_limits{} : per_thread<launcher>::get().limits_for(where)};
    const std::vector<dry_run::launch>& launches = notes.launches;

    std::string summary = fmt::format("{} kernel{}\n", launches.size(), launches.size() == 1 ? "" : "s");
    std::string sources;
    std::set<std::string_view> shown;
    for (std::size_t i = 0; i < launches.size(); ++i) {
        const kernel_source& source = launches[i].source;
        summary += fmt::format("{}. {} {}\n", i + 1, source.name, launches[i].summary);
        if (!source.text.empty() && shown.insert(source.text).second)
            sources += fmt::format("\n// Kernel {}\n\n{}", i + 1, source.text);
    }
    for (const std::string_view rule : notes.rules)
        summary += fmt::format("Rewritten by the rule: {}\n", rule);
    return summary + sources;
}

} // namespace kiln::detail
