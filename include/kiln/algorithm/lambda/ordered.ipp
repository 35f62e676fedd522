#pragma once

#include <kiln/algorithm/lambda/compound_builder.hpp>
#include <kiln/algorithm/lambda/ordered_on_gpu.hpp>
#include <kiln/algorithm/lambda/ordered_on_host.hpp>
#include <kiln/algorithm/lambda/traced_calls.hpp>
#include <kiln/algorithm/scan.hpp>
#include <kiln/core/config.hpp>
#include <kiln/plan/fed_pass.hpp>
#include <kiln/plan/splitter.hpp>

namespace kiln::detail {

struct ordered_pass final : fed_pass {
    ordered_job job;

    void run(const program& code, std::span<const node* const> results, stream_state& stream) const override {
        require_room_in_arguments(name, code);
        result_regions memory;
        std::vector<access> writes;
        for (const node* each : results.first(job.values()))
            writes.push_back({memory.emplace_back(each ? region_of(*each) : region{}).owner, use::write});

        if (stream.context.is_host()) {
            launch_on_host(code, writes, stream, [kept_job = job, memory](const program& kept) {
                ordered_on_host{kept, kept_job, memory}.run();
            });
        } else if (job.is_scan()) {
            scan_on_gpu(code, tuple_values{job, memory}, job.columns, stream);
        } else {
            ordered_reduction{code, job, memory, stream}.run();
        }
    }
};

/// Traces the lambda, and makes the nodes of a pass over the values, which all have one shape.
class ordered_builder {
public:
    ordered_builder(std::string_view operation, const node_list& values, axis_set walked, lambda_call combine)
        : outputs_(values) {
        pass_.name = operation;
        pass_.walked = walked;
        const tracing trace{operation, true};
        compound_builder builder{trace, compound::form::function};
        node_list variables, results;
        for (std::size_t i = 0; i < 2 * values.size(); ++i)
            variables.push_back(builder.add_variable(values[i % values.size()]->type, {}, {}));
        combine(variables, results);
        builder.add_block(results, [&](const node& term) { return term.traced_in == trace.number; });
        job().function = builder.finish();
        job().is_uniform.resize(values.size());
        for (const node_ptr& each : std::span{builder.arguments}.subspan(variables.size())) add_capture(each);
        if (outputs_.size() > program::max_outputs ||
            tuple_values::state_bytes(job()) > scanned_values::most_bytes) {
            trace.refuse(operation,
                         fmt::format("has too large a state; the limits are {} bytes, and {} values with "
                                     "the scalars and arrays that it uses",
                                     scanned_values::most_bytes, program::max_outputs));
        }
    }

    ordered_job& job() { return pass_.job; }

    node_list results(const shape& extents) {
        const node_ptr bundle = make_bundle(pass_.name, outputs_);
        const std::int64_t size = checked_size(pass_.name, extents);
        node_list made;
        for (std::size_t i = 0; i < job().values(); ++i) {
            if (bundle->size == 0) {
                made.push_back(without_elements(i, extents, *bundle));
                continue;
            }
            made.push_back(make_node(node::fed{owner_, i}, outputs_[i]->type, extents, size));
            attach(pass_.name, *made.back(), bundle);
        }
        return made;
    }

private:
    node_ptr without_elements(std::size_t result, const shape& extents, const node& bundle) {
        if (job().is_scan()) return make_reshape(outputs_[result], extents);
        const node_ptr start = make_node(job().start[result], outputs_[result]->type, {}, 1);
        start->context = bundle.context;
        return make_broadcast(start, extents);
    }

    void add_capture(const node_ptr& capture) {
        shape across = outputs_[0]->extents;
        for (int axis = 0; axis < across.rank(); ++axis)
            across[axis] = pass_.walked.contains(axis) ? 1 : across[axis];
        bool fits = capture->extents.rank() <= across.rank();
        for (int back = 1; fits && back <= capture->extents.rank(); ++back)
            fits = capture->extents[-back] == 1 || capture->extents[-back] == across[-back];
        if (!fits) {
            throw shape_error(
                fmt::format("{}: the lambda uses an array of shape {}, which does not broadcast to {}; "
                            "it must be the same all along a line, or a part of the state",
                            pass_.name, to_string(capture->extents), to_string(across)));
        }
        outputs_.push_back(capture);
        job().is_uniform.push_back(capture->size == 1);
    }

    ref<definition_owner> owner_ = ref<definition_owner>::adopt(new ordered_pass);
    ordered_pass& pass_ = static_cast<ordered_pass&>(*owner_);
    node_list outputs_;
};

inline node_list broadcast_together(std::string_view operation, node_list values) {
    const shape extents = broadcast_of(operation, {}, values);
    for (node_ptr& each : values) each = with_shape(each, extents);
    return values;
}

KILN_API node_list make_ordered_reduction(const node_list& values, lambda_call combine,
                                          const node_list& start, const reduction_request& request) {
    constexpr std::string_view name = "reduce";
    const node_list spread = broadcast_together(name, values);
    const auto [over, extents] = reduced_shape(name, spread[0]->extents, request);
    ordered_builder builder{name, spread, over, combine};
    for (const node_ptr& each : start) builder.job().start.push_back(*each->as<scalar_value>());
    return builder.results(extents);
}

/// Each value's predecessor, or its start where it has none.
inline node_list shifted_along(std::string_view operation, node_list values, axis_or_flat axis,
                               const node_list& start) {
    static constexpr auto choices = []<class... T>(const std::tuple<T...>*) {
        return std::array{&operation_for<ops::where, bool, T, T>...};
    }(static_cast<element_types*>(nullptr));

    for (std::size_t i = 0; i < start.size(); ++i) {
        const predecessors earlier = predecessors_in(operation, values[i], axis);
        std::array operands{node_of(earlier.is_first), start[i], earlier.values};
        values[i] = make_call(*choices[static_cast<std::size_t>(start[i]->type)], operands);
    }
    return values;
}

KILN_API node_list make_ordered_scan(const node_list& values, lambda_call combine, axis_or_flat axis,
                                     const node_list& start) {
    constexpr std::string_view name = "scan";
    const node_list spread = shifted_along(name, broadcast_together(name, values), axis, start);
    const shape& extents = spread[0]->extents;
    if (axis.is_flat)
        return ordered_builder{name, spread, axis_set::first(extents.rank()), combine}.results(
            {spread[0]->size});

    const int along = checked_axis(name, axis.given, extents.rank());
    ordered_builder builder{name, spread, axis_set::of(name, along, extents.rank()), combine};
    builder.job().columns = row_major(extents).strides[along];
    return builder.results(extents);
}

} // namespace kiln::detail
