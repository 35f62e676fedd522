#pragma once

#include <kiln/algorithm/sort_on_gpu.hpp>
#include <kiln/algorithm/sort_on_host.hpp>
#include <kiln/core/config.hpp>

namespace kiln::detail {

/// Along the last axis, or through all elements.
inline sorted sort_rows(const node_ptr& keys, const sort_request& request) {
    const std::array fed{keys, request.items ? request.items : keys};
    context_state& where = device_of(request.operation, {fed[0], fed[1]});
    const shape& extents = keys->extents;
    const auto make_result = [&](bool is_wanted, dtype type) {
        return is_wanted ? make_array(request.operation, type,
                                      request.axis.is_flat ? shape{keys->size} : extents, context{where})
                         : node_ptr{};
    };
    sorted result{make_result(request.wants_keys, keys->type),
                  make_result(request.wants_positions || request.items,
                              request.wants_positions ? dtype::i64 : fed[1]->type)};
    if (keys->size == 0) return result;

    const auto memory_of = [](const node_ptr& array) {
        return array && is_contiguous(*array) ? region_of(*array) : region{};
    };
    sort_job job{keys->type, fed[1]->type, request.order == descending,
                 std::min(request.key_bytes, bytes_of(keys->type))};
    job.keys = memory_of(result.keys);
    (request.wants_positions ? job.positions : job.items) = memory_of(result.items);
    job.given_keys = memory_of(keys);
    job.given_items = memory_of(request.items);

    const axis_set walked = request.axis.is_flat ? axis_set::first(extents.rank())
                                                 : axis_set::of(request.operation, -1, extents.rank());
    feed(fed, extents, walked, where, [&](const program& code, stream_state& stream) {
        if (!where.is_host()) return gpu_sorter{code, job, stream}.run();
        launch_on_host(
            code,
            {{job.keys.owner, use::write}, {job.items.owner, use::write}, {job.positions.owner, use::write}},
            stream, [job](const program& kept) { host_sorter::run(kept, job); });
    });
    return result;
}

KILN_API sorted sort(const node_ptr& keys, const sort_request& request) {
    if (request.items && request.items->extents != keys->extents) {
        throw shape_error(fmt::format(
            "{}: values of shape {} do not match keys of shape {}; for rows of values, use take and argsort",
            request.operation, to_string(request.items->extents), to_string(keys->extents)));
    }
    const int rank = keys->extents.rank();
    const int axis =
        request.axis.is_flat ? rank - 1 : checked_axis(request.operation, request.axis.given, rank);
    if (axis == rank - 1) return sort_rows(keys, request);

    const stream_scope together =
        on_device_of(request.operation, {keys, request.items ? request.items : keys});
    // Transposing in tiles, there and back, costs less than sorting across memory.
    const auto moved = [](const node_ptr& array, int from, int to) {
        return array ? as_contiguous(make_moveaxis(array, from, to)) : array;
    };
    sort_request along_rows = request;
    along_rows.items = moved(request.items, axis, -1);
    sorted result = sort_rows(moved(keys, axis, -1), along_rows);
    along_rows.items = {};
    result.keys = moved(result.keys, -1, axis);
    result.items = moved(result.items, -1, axis);
    return result;
}

} // namespace kiln::detail
