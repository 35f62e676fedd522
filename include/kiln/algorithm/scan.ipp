#pragma once

#include <kiln/algorithm/passes.hpp>
#include <kiln/algorithm/scan.hpp>
#include <kiln/algorithm/text/look_back.hpp>
#include <kiln/algorithm/text/scan.hpp>
#include <kiln/core/config.hpp>
#include <kiln/core/parallel.hpp>

#include <numeric>

namespace kiln::detail {

/// Of what a scan combines.
inline std::size_t value_bytes(const scan_request& request) {
    return request.fold ? request.fold->state_bytes : bytes_of(request.combine.result);
}

inline std::string_view values_text(const scan_request& request) {
    return request.fold ? kernel_text::folded_values : kernel_text::plain_values;
}

inline const operation* plain_combine(const scan_request& request) {
    return request.fold ? nullptr : &request.combine;
}

/// Scans the rows of a program, which follow one another in the result.
inline void scan_along(const program& code, const scan_request& request, const node& result,
                       stream_state& stream) {
    kernel_form form = form_for(code, vector_of(request.combine.result), stream.context);
    // A tile that waits needs few registers.
    form.resident_blocks = code.inputs.size() > 4 || value_bytes(request) > 8 ? 3 : 4;
    fit_tile_to_shared_memory(form, request.combine.result, 0, stream.context);
    const std::int64_t tiles = ceil_div(result.size, form.tile_size());
    const tile_chain chain{tiles, tiles, value_bytes(request), stream};
    launch(
        {.name = "scan",
         .text = {values_text(request), kernel_text::warp_scans, kernel_text::tile_reading,
                  kernel_text::tile_chain, kernel_text::parking, kernel_text::row_ends,
                  request.is_rounded_sum ? kernel_text::nested_warp_scan : kernel_text::plain_warp_scan,
                  kernel_text::scan_along},
         .constants = {{"rounds", request.is_rounded_sum},
                       {"rows_end_in_chunks", code.kept_rank() > 0 && code.reduced_size() % form.width != 0}},
         .types = {{"element_t", request.combine.result}, {"result_t", result.type}},
         .combine = plain_combine(request),
         .fold = request.fold,
         .job = {{"result_t* result", region_of(result), use::write},
                 chain.claimed(),
                 chain.statuses(),
                 chain.group_statuses(),
                 prefetch_lead(code.reduced_size() > form.tile_size() ? 1.5 : 1, stream)},
         .blocks = tiles},
        form, code, stream);
}

/// Scans lines that lie side by side in the result.
inline void scan_down(const program& code, const scan_request& request, const node& result,
                      stream_state& stream) {
    const schedule_limits limits = limits_for(stream.context);
    const int last_kept = code.kept_rank() - 1;
    kernel_form form =
        form_for(code, std::min(vector_of(request.combine.result), 4), last_kept, last_kept, limits);
    form.unroll = std::min(form.unroll, 8);
    form.chunks_stay_in_rows = code.extents[last_kept] % form.width == 0;
    if (!form.chunks_stay_in_rows) {
        // Each column then needs registers for an address of its own.
        form.patterns = {};
        form.resident_blocks = 2;
    }

    const std::int64_t bundles = ceil_div(code.kept_size(), form.width);
    const std::int64_t length = code.reduced_size();
    const job_member target{"result_t* result", region_of(result), use::write};
    // One thread takes whole columns if they are short, or enough to keep the device busy.
    if (length <= 8 * form.unroll || bundles >= limits.multiprocessors * form.threads * 2) {
        return launch({.name = "scan_down",
                       .text = {values_text(request), kernel_text::parking, kernel_text::columns,
                                kernel_text::scan_down},
                       .types = {{"element_t", request.combine.result}, {"result_t", result.type}},
                       .combine = plain_combine(request),
                       .fold = request.fold,
                       .job = {target},
                       .blocks = ceil_div(bundles, form.threads)},
                      form, code, stream);
    }
    const std::size_t bundle_bytes = static_cast<std::size_t>(form.width) * value_bytes(request);
    form.resident_blocks += form.chunks_stay_in_rows ? 1 : 0;
    fit_tile_to_shared_memory(form, request.combine.result,
                              static_cast<std::size_t>(form.threads) * bundle_bytes, stream.context);
    const int across = power_of_two_above(bundles, form.threads / 32);
    const std::int64_t strips = ceil_div(bundles, across);
    const std::int64_t bands = ceil_div(length, form.threads / across * form.unroll);
    const tile_chain chain{strips * bands, strips * across * bands, bundle_bytes, stream};
    launch({.name = "scan_down_in_bands",
            .text = {values_text(request), kernel_text::warp_scans, kernel_text::parking,
                     kernel_text::columns, kernel_text::tile_chain, kernel_text::scan_down_in_bands},
            .constants = {{"across", across}, {"rounds", request.is_rounded_sum}},
            .types = {{"element_t", request.combine.result}, {"result_t", result.type}},
            .combine = plain_combine(request),
            .fold = request.fold,
            .job = {target,
                    chain.claimed(),
                    chain.statuses(),
                    chain.group_statuses(),
                    {"strips", strips},
                    {"bands", bands}},
            .blocks = strips * bands},
           form, code, stream);
}

/// The program runs in row-major order. Threads share out the slabs of `length * columns` elements.
inline void scan_on_host(const program& code, const scan_request& request, std::int64_t length,
                         std::int64_t columns, std::byte* results) {
    const std::int64_t slab = length * columns;
    const auto width = static_cast<std::int64_t>(bytes_of(request.result));
    share_among_cores(
        code.kept_size() / slab, code.kept_size(), [&](std::int64_t first_slab, std::int64_t slabs) {
            std::vector<std::complex<double>> totals(
                2 * static_cast<std::size_t>(columns) * value_bytes(request) / 16 + 1);
            scan_cursor cursor{.length = length, .columns = columns, .totals = totals.data()};
            host_values values{code};
            values.for_each_block(
                first_slab * slab, slabs * slab, [&](std::int64_t first, std::int64_t count) {
                    request.host(request.combine, values.of(0), count, cursor, results + first * width);
                });
        });
}

KILN_API node_ptr scan(const node_ptr& values, const scan_request& request) {
    const shape& extents = values->extents;
    const bool is_flat = request.axis.is_flat;
    const int axis =
        is_flat ? extents.rank() - 1 : checked_axis(request.name, request.axis.given, extents.rank());
    context_state& where = device_of(request.name, {values});
    node_ptr result =
        make_array(request.name, request.result, is_flat ? shape{values->size} : extents, context{where});
    if (result->size == 0) return result;

    const std::int64_t length = is_flat ? values->size : extents[axis];
    const std::int64_t columns =
        std::accumulate(extents.begin() + axis + 1, extents.end(), std::int64_t{1}, std::multiplies{});
    const axis_set walked = where.is_host() ? axis_set{}
                            : is_flat       ? axis_set::first(extents.rank())
                                            : axis_set::of(request.name, axis, extents.rank());
    feed({&values, 1}, extents, walked, where, [&](const program& code, stream_state& stream) {
        if (!where.is_host())
            return (columns > 1 && length > 1 ? scan_down : scan_along)(code, request, *result, stream);
        const region target = region_of(*result);
        launch_on_host(
            code, {{target.owner, use::write}}, stream,
            [=, function = ref<definition_owner>::share(request.combine.owner)](const program& kept) {
                scan_on_host(kept, request, length, columns, target.address);
            });
    });
    return result;
}

KILN_API predecessors predecessors_in(std::string_view operation, const node_ptr& source, axis_or_flat axis) {
    const int rank = source->extents.rank();
    const int along = axis.is_flat ? 0 : checked_axis(operation, axis.given, rank);
    const index_expr index = axis.is_flat ? positions(operation, source->size)
                                          : indices_along(operation, rank, along, source->extents[along]);
    const index_expr before = maximum(index - 1, 0);
    return {axis.is_flat ? gather_flat(source, before) : gather_along(operation, source, before, along),
            index == 0};
}

} // namespace kiln::detail
