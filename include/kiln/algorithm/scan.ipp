#pragma once

#include <kiln/algorithm/passes.hpp>
#include <kiln/algorithm/scan.hpp>
#include <kiln/algorithm/text/look_back.hpp>
#include <kiln/algorithm/text/scan.hpp>
#include <kiln/core/config.hpp>
#include <kiln/core/parallel.hpp>

#include <numeric>

namespace kiln::detail {

/// Scans the rows of a program, which follow one another in the result.
inline void scan_along(const program& code, const operation& combine, const node& result,
                       stream_state& stream) {
    const kernel_form form = form_for(code, vector_of(combine.result), stream.context);
    const std::int64_t tiles = ceil_div(result.size, form.tile_size());
    const tile_chain chain{tiles, tiles, bytes_of(combine.result), stream};
    launch({.name = "scan",
            .text = {kernel_text::warp_scans, kernel_text::tile_reading, kernel_text::tile_chain,
                     kernel_text::scan_along},
            .types = {{"value_t", combine.result}, {"result_t", result.type}},
            .combine = &combine,
            .job = {{"result_t* result", region_of(result), use::write},
                    chain.claimed(),
                    chain.statuses(),
                    prefetch_lead(stream)},
            .blocks = tiles},
           form, code, stream);
}

/// Scans lines that lie side by side in the result.
inline void scan_down(const program& code, const operation& combine, const node& result,
                      stream_state& stream) {
    const schedule_limits limits = limits_for(stream.context);
    const int last_kept = code.kept_rank() - 1;
    kernel_form form = form_for(code, std::min(vector_of(combine.result), 4), last_kept, last_kept, limits);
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
                       .text = {kernel_text::columns, kernel_text::scan_down},
                       .types = {{"value_t", combine.result}, {"result_t", result.type}},
                       .combine = &combine,
                       .job = {target},
                       .blocks = ceil_div(bundles, form.threads)},
                      form, code, stream);
    }
    const int across = power_of_two_above(bundles, form.threads / 32);
    const std::int64_t strips = ceil_div(bundles, across);
    const std::int64_t bands = ceil_div(length, form.threads / across * form.unroll);
    const tile_chain chain{strips * bands, strips * across * bands,
                           static_cast<std::size_t>(form.width) * bytes_of(combine.result), stream};
    launch({.name = "scan_down_in_bands",
            .text = {kernel_text::warp_scans, kernel_text::columns, kernel_text::tile_chain,
                     kernel_text::scan_down_in_bands},
            .constants = {{"across", across}},
            .types = {{"value_t", combine.result}, {"result_t", result.type}},
            .combine = &combine,
            .job = {target, chain.claimed(), chain.statuses(), {"strips", strips}, {"bands", bands}},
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
                static_cast<std::size_t>(ceil_div(2 * columns, vector_of(request.combine.result))));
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
            return (columns > 1 && length > 1 ? scan_down : scan_along)(code, request.combine, *result,
                                                                        stream);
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
