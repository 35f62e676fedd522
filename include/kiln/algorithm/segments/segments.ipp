#pragma once

#include <kiln/algorithm/lambda/ordered_builder.hpp>
#include <kiln/algorithm/segments/segment_request.hpp>
#include <kiln/algorithm/segments/segments_on_gpu.hpp>
#include <kiln/algorithm/segments/segments_on_host.hpp>
#include <kiln/array/reductions.hpp>
#include <kiln/core/config.hpp>
#include <kiln/plan/splitter.hpp>

namespace kiln::detail {

inline expr<bool> bad_offsets(std::string_view operation, const index_expr& offsets, std::int64_t length) {
    const index_expr place = positions(operation, offsets.size());
    return offsets < 0 || offsets > length || offsets < kiln::take(offsets, place - 1, clamp);
}

KILN_API void check_offsets(std::string_view operation, const index_expr& offsets, std::int64_t length) {
    const expr<bool> is_bad = bad_offsets(operation, offsets, length);
    if (!any_of(is_bad).item()) return;
    const std::int64_t first = argmax(is_bad).item(), value = offsets(first).item();
    throw value_error(
        fmt::format("{}: offset {} is {}, which {}; the offsets must ascend from 0 to at most {}", operation,
                    first, value,
                    value > length ? "passes the end"
                    : value < 0    ? "is negative"
                                   : "falls",
                    length));
}

/// There are values, and at least one segment.
inline void run_segments(const node_list& fed, const segment_job& job, node_ptr* kept_bounds,
                         context_state& where) {
    const shape& extents = fed[0]->extents;
    const segment_tiling tiling{job.states, extents[0], fed[0]->size / extents[0]};
    node_ptr bounds = kept_bounds ? *kept_bounds : node_ptr{};
    if (!bounds && !where.is_host()) bounds = tiling.bounds(job.offsets, extents[0]);
    feed(fed, extents, axis_set::first(1), where, [&](const program& code, stream_state& stream) {
        require_room_in_arguments("reduce_segments", code);
        if (!where.is_host()) return segments_on_gpu{code, job, tiling, *bounds, stream}.run();
        std::vector<access> others{{storage_of(*job.offsets), use::read}, {job.alarm.owner, use::write}};
        for (const region& each : job.results) others.push_back({each.owner, use::write});
        launch_on_host(code, others, stream,
                       [job](const program& kept) { segments_on_host::run(kept, job); });
    });
    if (kept_bounds && !*kept_bounds) *kept_bounds = bounds;
}

KILN_API node_list reduce_segments(const node_list& values, lambda_call combine, const node_list& start,
                                   const segment_request& request) {
    const std::string_view name = request.operation;
    const node_list spread = broadcast_together(name, values);
    shape extents = spread[0]->extents;
    if (extents.empty() || request.offsets->extents.rank() != 1 || request.offsets->size == 0) {
        throw shape_error(
            fmt::format("{}: values of shape {} and offsets of shape {} make no segments; the values need an "
                        "axis, and n segments need a vector of n + 1 offsets",
                        name, to_string(extents), to_string(request.offsets->extents)));
    }
    ordered_builder builder{name, spread, axis_set::first(1), combine};
    builder.start_from(start);
    const stream_scope together = on_device_of(name, {make_bundle(name, builder.outputs), request.offsets});
    context_state& where = state_of(context::current());
    const std::optional<reported_number> alarm =
        request.is_checked ? std::nullopt : std::make_optional<reported_number>(name, where);
    segment_job job{
        builder.job, {}, as_contiguous(request.offsets), request.averages, alarm ? alarm->place() : region{}};

    const std::int64_t length = std::exchange(extents[0], job.segments());
    node_list results;
    for (const node_ptr& each : values)
        job.results.push_back(
            region_of(*results.emplace_back(make_array(name, each->type, extents, context{where}))));
    const bool has_work = spread[0]->size > 0 && job.segments() > 0;
    // A few offsets get a kernel of their own, so that the host waits only for that one.
    if (alarm && has_work && !where.is_host() && job.segments() <= spread[0]->size / 64 &&
        spread[0]->size >= 1 << 22) {
        assign(*alarm->as_array(),
               *node_of(astype<std::int64_t>(any_of(bad_offsets(name, as_int64(job.offsets), length)))));
        job.alarm = {};
    }
    if (has_work) run_segments(builder.outputs, job, request.kept_bounds, where);
    if (alarm && (!has_work || alarm->read() != 0)) check_offsets(name, as_int64(job.offsets), length);
    constexpr double no_mean = std::numeric_limits<double>::quiet_NaN();
    for (std::size_t i = 0; i < results.size() && !has_work; ++i) {
        assign(*results[i], !request.averages              ? *start[i]
                            : start[i]->type == dtype::f32 ? *node_as<float>(name, no_mean)
                                                           : *node_as<double>(name, no_mean));
    }
    return results;
}

} // namespace kiln::detail
