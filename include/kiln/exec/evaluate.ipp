#pragma once

#include <kiln/core/config.hpp>
#include <kiln/exec/batch/batch.hpp>
#include <kiln/exec/checks.hpp>
#include <kiln/exec/evaluate.hpp>

namespace kiln::detail {

inline void require_elements(std::string_view operation, const node& value) {
    if (value.traced_in != 0) refuse_traced_value(operation, value.traced_in);
}

inline void run_or_queue(statement_runner& runner, std::span<const assignment> statement, bool are_new,
                         context_state& where) {
    const auto run = [&] {
        batch* queued = open_batch();
        if (!queued || !queued->queue(statement, are_new, where)) runner.run(statement, are_new, where);
    };
    is_watching() ? run_checked(statement, are_new, run) : run();
}

KILN_API void check_for_stale(const node& value) { warn_of_stale_terms({&value}); }

KILN_API void check_for_nan(std::string_view maker, std::initializer_list<const node*> inputs,
                            const node& result) {
    const std::optional<std::int64_t> first =
        nan_search::is_wanted() ? nan_search::first_in(result) : std::nullopt;
    if (first && !nan_search::finds_any_beneath(inputs)) nan_search::report(maker, result.extents, *first);
}

KILN_API context_state& context_for(std::string_view operation, std::span<const node_ptr> values) {
    context_state* shared = nullptr;
    for (const node_ptr& each : values) shared = common_context(operation, shared, each->context);
    return shared ? *shared : state_of(context::current());
}

KILN_API void assign(std::span<const assignment> statement) {
    context_state* shared = nullptr;
    for (const auto [target, value] : statement) {
        require_elements("assign", *value);
        before_writing("assign", storage_of(*target));
        // As in NumPy, the value may have more axes than the target if the extra ones have extent 1.
        std::span extents{value->extents.begin(), value->extents.end()};
        while (extents.size() > target->extents.size() && extents.front() == 1) extents = extents.subspan(1);
        require_broadcasts_to("assign", extents, target->extents);
        shared = common_context("assign", shared, common_context("assign", target->context, value->context));
    }
    // Only default arrays have no device, and there is nothing to write in them.
    if (!shared) return;
    const per_thread_level<statement_runner> runner;
    run_or_queue(*runner, statement, false, *shared);
}

KILN_API void assign(const node& target, const node& value) {
    const assignment only{&target, &value};
    assign({&only, 1});
}

KILN_API void assign_new(std::span<const assignment> statement, context_state& where) {
    for (const assignment& each : statement) require_elements("eval", *each.value);
    const per_thread_level<statement_runner> runner;
    run_or_queue(*runner, statement, true, where);
}

KILN_API void evaluate(std::span<node_ptr> values) {
    for (const node_ptr& each : values) require_elements("eval", *each);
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
    run_or_queue(*runner, statement, true, where);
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
        active_recorder->object(
            std::make_exception_ptr(unsupported{new_storage_message("moving or swapping an array")}));
}

KILN_API void assign_with_shape(node_ptr& array, const node_ptr& value) {
    if (array && array->context && array->extents == value->extents) {
        if (array.get() != value.get()) assign(*array, *value);
        return;
    }
    if (array) before_writing("assign", storage_of(*array));
    if (active_recorder) refuse_new_storage("assigning another shape", array);
    if (array) common_context("assign", array->context, value->context);
    array = evaluate(value);
}

KILN_API void feed(std::span<const node_ptr> values, const shape& extents, axis_set walked,
                   context_state& where, program_consumer consume) {
    for (const node_ptr& each : values) require_elements("eval", *each);
    const watched_call call;
    for (std::size_t i = 0; is_watching(nan_check | stale_check) && i < values.size(); ++i) {
        if (is_watching(stale_check)) check_for_stale(*values[i]);
        // The algorithm would not store these values, so a NaN among them could pass unseen.
        if (nan_search::is_wanted() && values[i]->arity > 0 && is_inexact(values[i]->type))
            evaluate(values[i]);
    }
    if (batch* queued = open_batch()) queued->make_way(where);
    const per_thread_level<statement_runner> runner;
    runner->feed(values, extents, walked, where, consume);
}

KILN_API std::string explain(std::span<const node_ptr> values, bool is_brief) {
    for (const node_ptr& each : values) require_elements("explain", *each);
    const context_state& where = context_for("explain", values);
    const dry_run notes{values,
                        where.is_host() ? schedule_limits{} : per_thread<launcher>::get().limits_for(where)};
    const std::vector<dry_run::launch>& launches = notes.launches;
    if (is_brief) {
        std::string lines;
        for (std::size_t i = 0; i < launches.size(); ++i)
            lines += fmt::format("{}. {}\n", i + 1, launches[i].brief);
        return lines;
    }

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
