#pragma once

#include <kiln/algorithm/lambda/compound_builder.hpp>
#include <kiln/algorithm/lambda/ordered_on_gpu.hpp>
#include <kiln/algorithm/lambda/traced_calls.hpp>

namespace kiln::detail {

inline node_list broadcast_together(std::string_view operation, node_list values) {
    const shape extents = broadcast_of(operation, {}, values);
    for (node_ptr& each : values) each = with_shape(each, extents);
    return values;
}

/// Traces a lambda that combines values of one shape along some axes.
class ordered_builder {
public:
    ordered_job job;
    /// What the job's program is to compute.
    node_list outputs;
    const axis_set walked;

    ordered_builder(std::string_view operation, const node_list& values, axis_set along, lambda_call combine)
        : outputs(values), walked(along) {
        const tracing trace{operation, true};
        compound_builder builder{trace, compound::form::function};
        node_list variables, results;
        for (std::size_t i = 0; i < 2 * values.size(); ++i)
            variables.push_back(builder.add_variable(values[i % values.size()]->type, {}, {}));
        combine(variables, results);
        builder.add_block(results, [&](const node& term) { return term.traced_in == trace.number; });
        job.function = builder.finish();
        job.is_uniform.resize(values.size());
        for (const node_ptr& each : std::span{builder.arguments}.subspan(variables.size()))
            add_capture(operation, each);
        if (outputs.size() > program::max_outputs ||
            tuple_values::state_bytes(job) > scanned_values::most_bytes) {
            trace.refuse(operation,
                         fmt::format("has too large a state; the limits are {} bytes, and {} values with "
                                     "the scalars and arrays that it uses",
                                     scanned_values::most_bytes, program::max_outputs));
        }
    }

    void start_from(const node_list& scalars) {
        for (const node_ptr& each : scalars) job.start.push_back(*each->as<scalar_value>());
    }

private:
    void add_capture(std::string_view operation, const node_ptr& capture) {
        shape across = outputs[0]->extents;
        for (int axis = 0; axis < across.rank(); ++axis)
            across[axis] = walked.contains(axis) ? 1 : across[axis];
        bool fits = capture->extents.rank() <= across.rank();
        for (int back = 1; fits && back <= capture->extents.rank(); ++back)
            fits = capture->extents[-back] == 1 || capture->extents[-back] == across[-back];
        if (!fits) {
            throw shape_error(
                fmt::format("{}: the lambda uses an array of shape {}, which does not broadcast to {}; "
                            "it must be the same all along a line, or a part of the state",
                            operation, to_string(capture->extents), to_string(across)));
        }
        outputs.push_back(capture);
        job.is_uniform.push_back(capture->size == 1);
    }
};

} // namespace kiln::detail
