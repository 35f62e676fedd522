#pragma once

#include <kiln/algorithm/lambda/ordered_builder.hpp>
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

/// The nodes of a pass's results, which have these extents.
inline node_list results_of(std::string_view operation, const ordered_builder& builder,
                            const shape& extents) {
    auto* pass = new ordered_pass;
    const auto owner = ref<definition_owner>::adopt(pass);
    pass->name = operation;
    pass->walked = builder.walked;
    pass->job = builder.job;
    const node_ptr bundle = make_bundle(operation, builder.outputs);
    node_list made;
    for (std::size_t i = 0; i < builder.job.values(); ++i) {
        const dtype type = builder.outputs[i]->type;
        if (bundle->size > 0) {
            made.push_back(make_node(node::fed{owner, i}, type, extents, checked_size(operation, extents)));
            attach(operation, *made.back(), bundle);
        } else if (builder.job.is_scan()) {
            made.push_back(make_reshape(builder.outputs[i], extents));
        } else {
            const node_ptr start = make_node(builder.job.start[i], type, {}, 1);
            start->context = bundle->context;
            made.push_back(make_broadcast(start, extents));
        }
    }
    return made;
}

KILN_API node_list make_ordered_reduction(const node_list& values, lambda_call combine,
                                          const node_list& start, const reduction_request& request) {
    constexpr std::string_view name = "reduce";
    const node_list spread = broadcast_together(name, values);
    const auto [over, extents] = reduced_shape(name, spread[0]->extents, request);
    ordered_builder builder{name, spread, over, combine};
    builder.start_from(start);
    return results_of(name, builder, extents);
}

/// Each value's predecessor, or its start where it has none.
inline node_list shifted_along(std::string_view operation, node_list values, axis_or_flat axis,
                               const node_list& start) {
    for (std::size_t i = 0; i < start.size(); ++i) {
        const predecessors earlier = predecessors_in(operation, values[i], axis);
        values[i] = chosen_where(node_of(earlier.is_first), start[i], earlier.values);
    }
    return values;
}

KILN_API node_list make_ordered_scan(const node_list& values, lambda_call combine, axis_or_flat axis,
                                     const node_list& start) {
    constexpr std::string_view name = "scan";
    const node_list spread = shifted_along(name, broadcast_together(name, values), axis, start);
    const shape& extents = spread[0]->extents;
    if (axis.is_flat)
        return results_of(name, {name, spread, axis_set::first(extents.rank()), combine}, {spread[0]->size});

    const int along = checked_axis(name, axis.given, extents.rank());
    ordered_builder builder{name, spread, axis_set::of(name, along, extents.rank()), combine};
    builder.job.columns = row_major(extents).strides[along];
    return results_of(name, builder, extents);
}

} // namespace kiln::detail
