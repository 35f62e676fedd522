#pragma once

#include <kiln/algorithm/passes.hpp>
#include <kiln/algorithm/select.hpp>
#include <kiln/algorithm/settle.hpp>
#include <kiln/algorithm/text/look_back.hpp>
#include <kiln/algorithm/text/select.hpp>
#include <kiln/core/config.hpp>
#include <kiln/ops/draws.hpp>

namespace kiln::detail {

inline void select_on_gpu(const program& code, const node& result, const region& count,
                          stream_state& stream) {
    kernel_form form = form_for(code, std::min(vector_of(result.type), 8), stream.context);
    fit_tile_to_shared_memory(form, bytes_of(result.type), 0, stream.context);
    const std::int64_t tiles = ceil_div(code.kept_size(), form.tile_size());
    const operation& add = form.has_wide_indices ? operation_for<ops::add, std::int64_t, std::int64_t>
                                                 : operation_for<ops::add, std::int32_t, std::int32_t>;
    const tile_chain chain{tiles, tiles, bytes_of(add.result), stream};
    launch({.name = "compress",
            .text = {kernel_text::warp_scans, kernel_text::tile_reading, kernel_text::tile_chain,
                     kernel_text::select},
            .constants = {{"rounds", false}},
            .types = {{"value_t", result.type}},
            .combine = &add,
            .job = {{"value_t* result", region_of(result), use::write},
                    {"capacity", result.size},
                    {"long long* count", count, use::write},
                    chain.claimed(),
                    chain.statuses(),
                    chain.group_statuses(),
                    prefetch_lead(2, stream)},
            .blocks = tiles},
           form, code, stream);
}

inline void select_on_host(const program& code, const node& result, const region& count) {
    const auto width = static_cast<std::int64_t>(bytes_of(result.type));
    std::byte* target = region_of(result).address;
    std::int64_t kept = 0;
    host_values values{code};
    values.for_each_block([&](std::int64_t, std::int64_t size) {
        const bool* holds = values.of<bool>(0);
        const std::byte* from = values.of(1);
        for (std::int64_t i = 0; i < size; ++i) {
            if (holds[i] && kept++ < result.size)
                copy_run(width, from + i * width, 0, target + (kept - 1) * width, 0, 1);
        }
    });
    std::memcpy(count.address, &kept, sizeof kept);
}

/// Room for the elements that a condition keeps, from a random sample: too little about once in a million
/// calls, and at most 1% of the input too much.
inline std::int64_t estimate_room(const node_ptr& condition) {
    constexpr std::int64_t samples = 1 << 18;
    constexpr double deviations = 5;
    const std::int64_t size = condition->size;
    const index_expr scattered = astype<std::int64_t>(
        call<ops::random_below<std::uint64_t>, void, std::int64_t, std::uint64_t, std::uint64_t,
             std::uint64_t, std::uint64_t, std::uint64_t>(positions("compress", samples), 0, 0, 0, size, 0));
    const auto hits =
        static_cast<double>(count_nonzero(expr<bool>{gather_flat(condition, scattered)}).item());
    const double most = hits + deviations * (std::sqrt(hits * (1 - hits / samples)) + deviations);
    return std::min(static_cast<std::int64_t>(most / samples * static_cast<double>(size)) + 1, size);
}

/// The result's size is known only after the one pass that fills it.
inline node_ptr select(std::string_view operation, const node_ptr& condition, const node_ptr& source) {
    context_state& where = device_of(operation, {condition, source});
    const reported_number count{operation, where};
    std::array fed{condition, source};
    const auto make_result = [&](std::int64_t size) {
        return make_array(operation, source->type, size, context{where});
    };
    const auto fill = [&](const node& result) {
        feed(fed, source->extents, {}, where, [&](const program& code, stream_state& stream) {
            if (!where.is_host()) return select_on_gpu(code, result, count.place(), stream);
            launch_on_host(code, {{region_of(result).owner, use::write}}, stream,
                           [&](const program& kept) { select_on_host(kept, result, count.place()); });
        });
        return count.read();
    };
    if (source->size == 0) return make_result(0);

    const bool is_large =
        source->size > limits_for(where).unsampled_bytes / static_cast<std::int64_t>(bytes_of(source->type));
    if (is_large) settle(fed);
    node_ptr room = make_result(is_large ? estimate_room(fed[0]) : source->size);
    const std::int64_t kept = fill(*room);
    if (kept > room->size) {
        room = {};
        fill(*(room = make_result(kept)));
    }
    const subscript used = slice{0, kept};
    const node_ptr result = make_subscript(room, {&used, 1});
    // A result must not hold on to much more memory than it needs.
    return kept >= room->size - room->size / 8 ? result : evaluate(result);
}

KILN_API gpu_array<std::int64_t> flatnonzero(const expr<bool>& condition) {
    return gpu_array<std::int64_t>{
        select("nonzero", node_of(condition), make_counter("nonzero", condition.shape()))};
}

KILN_API std::vector<gpu_array<std::int64_t>> nonzero(const expr<bool>& condition) {
    if (condition.rank() == 0)
        throw shape_error("nonzero: shape () has no axes to give indices for; use flatnonzero");
    std::vector<gpu_array<std::int64_t>> indices(condition.shape().size());
    indices[0] = flatnonzero(condition);
    for (std::size_t axis = indices.size() - 1; axis > 0; --axis) {
        indices[axis] = indices[0] % condition.shape()[axis];
        indices[0] = floor_divide(indices[0], condition.shape()[axis]);
    }
    return indices;
}

KILN_API node_ptr compress(const expr<bool>& condition, const node_ptr& source, axis_or_flat axis) {
    const stream_scope together = on_device_of("compress", {node_of(condition), source});
    if (axis.is_flat && condition.shape() == source->extents)
        return select("compress", node_of(condition), source);
    if (condition.rank() != 1) {
        throw shape_error(
            fmt::format("compress: a condition of shape {} does not suit shape {}; give it one axis{}",
                        to_string(condition.shape()), to_string(source->extents),
                        axis.is_flat ? ", or the same shape" : ""));
    }
    if (axis.is_flat && condition.size() == source->size)
        return select("compress", make_reshape(node_of(condition), source->extents), source);
    return take(source, flatnonzero(condition), {"compress", axis});
}

inline void require_some(std::string_view operation, const node& values) {
    if (values.size == 0)
        throw shape_error(fmt::format("{}: there are no values to write; give at least one", operation));
}

KILN_API node_ptr repeated_to(std::string_view operation, const node_ptr& values, const shape& extents) {
    require_some(operation, *values);
    if (values->size == 1) return without_axes(values);
    const index_expr each = positions(operation, extents);
    return values->size == each.size() ? make_reshape(values, extents)
                                       : gather_flat(values, in_range(each, values->size, wrap));
}

KILN_API node_ptr spread_over(const expr<bool>& mask, const node_ptr& values) {
    require_some("place", *values);
    if (values->size == 1) return without_axes(values);
    return gather_flat(values, in_range(reshape(cumsum(mask), mask.shape()) - 1, values->size, wrap));
}

KILN_API expr<bool> mask_for(std::string_view operation, const expr<bool>& mask, const shape& target) {
    if (mask.size() == checked_size(operation, target)) return reshape(mask, target);
    throw shape_error(
        fmt::format("{}: a mask of shape {} does not match shape {}; stretch it with broadcast_to", operation,
                    to_string(mask.shape()), to_string(target)));
}

} // namespace kiln::detail
