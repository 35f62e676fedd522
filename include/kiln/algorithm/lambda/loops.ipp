#pragma once

#include <kiln/algorithm/lambda/compound_builder.hpp>
#include <kiln/algorithm/lambda/traced_calls.hpp>
#include <kiln/core/config.hpp>

#include <queue>
#include <unordered_set>

namespace kiln::detail {

/// `extents` has taken in the shapes of what the lambdas returned, which a view inside may have widened.
inline node_list call_results(std::string_view name, compound_builder& builder, shape extents) {
    const ref<definition_owner> made = builder.finish();
    const node_ptr arguments = make_bundle(name, std::move(builder.arguments));
    extents = broadcast(name, extents, arguments->extents);
    node_list results;
    for (const operation& each : static_cast<const compound&>(*made).results) {
        std::array operands{arguments};
        results.push_back(with_shape(make_call(each, operands), extents));
    }
    return results;
}

KILN_API node_list make_loop(std::string_view operation, std::int64_t limit, const node_list& state,
                             const lambda_call* condition, lambda_call body) {
    if (limit < 0 || !std::in_range<std::int32_t>(limit)) {
        throw value_error(
            fmt::format("{}: the limit is {}, and must be from 0 to 2^31 - 1", operation, limit));
    }
    const tracing trace{operation, true};
    compound_builder builder{trace, compound::form::loop};
    shape extents = broadcast_of(operation, {}, state);
    node_list variables;
    for (const node_ptr& each : state) variables.push_back(builder.add_variable(each->type, extents, each));
    const node_ptr turn = builder.add_variable(dtype::i32, {}, node_as<std::int32_t>(operation, limit));
    if (!condition) variables.insert(variables.begin(), turn);

    for (const lambda_call* lambda : {condition, &std::as_const(body)}) {
        if (!lambda) continue;
        node_list results;
        (*lambda)(variables, results);
        extents = broadcast_of(operation, extents, results);
        builder.add_block(results, [&](const node& term) { return term.traced_in == trace.number; });
    }
    return call_results(operation, builder, extents);
}

/// The calls beneath some values that nothing else refers to. Those are the ones that a lambda has made,
/// since whatever it found is held by a variable. Taller nodes come first, so each has heard from all its
/// users.
inline std::unordered_set<const node*> calls_only_for(const node_list& values) {
    std::unordered_set<const node*> own;
    std::unordered_map<const node*, std::size_t> uses;
    std::priority_queue<std::pair<std::int64_t, const node*>> work;
    const auto note_use = [&](const node& term) {
        if (term.as<node::call>() && uses[&term]++ == 0) work.emplace(term.height, &term);
    };
    for (const node_ptr& each : values) note_use(*each);
    while (!work.empty()) {
        const node& next = *work.top().second;
        work.pop();
        if (uses[&next] != next.references.count() && !next.is_bundle()) continue;
        own.insert(&next);
        for (const node* operand : next.inputs()) note_use(*operand);
    }
    return own;
}

KILN_API node_list make_branch(const node_ptr& condition, lambda_call first, lambda_call second) {
    constexpr std::string_view name = "branch";
    const tracing trace{name, false};
    compound_builder builder{trace, compound::form::branch};
    builder.add_parameter(condition);
    shape extents;
    for (const lambda_call& side : {first, second}) {
        node_list results;
        side({}, results);
        extents = broadcast_of(name, extents, results);
        const std::unordered_set<const node*> own = calls_only_for(results);
        builder.add_block(results, [&](const node& term) { return own.contains(&term); });
    }
    return call_results(name, builder, extents);
}

} // namespace kiln::detail
