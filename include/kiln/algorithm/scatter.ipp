#pragma once

#include <kiln/algorithm/index_range.hpp>
#include <kiln/algorithm/scatter.hpp>
#include <kiln/algorithm/select.hpp>
#include <kiln/algorithm/sort.hpp>
#include <kiln/algorithm/text/scatter.hpp>
#include <kiln/core/config.hpp>
#include <kiln/plan/overlap.hpp>

namespace kiln::detail {

/// From an array's lowest element to its highest.
struct array_span {
    explicit array_span(const node& array) : type(array.type) {
        const auto [lowest, highest] = reach_of(array.extents, array.as<node::leaf>()->place.strides);
        const region first = region_of(array);
        const auto width = static_cast<std::int64_t>(bytes_of(type));
        first_offset = -lowest;
        count = highest - lowest + 1;
        memory = {first.owner, first.address + lowest * width, static_cast<std::size_t>(count * width)};
    }

    dtype type;
    std::int64_t first_offset;
    std::int64_t count;
    region memory;
};

inline void scatter_on_host(const program& code, const array_span& target, const operation* add,
                            bool counts) {
    const auto width = static_cast<std::int64_t>(bytes_of(target.type));
    host_values values{code};
    values.for_each_block([&](std::int64_t, std::int64_t count) {
        const auto* offsets = values.of<std::int64_t>(0);
        for (std::int64_t i = 0; i < count; ++i) {
            if (offsets[i] < 0) continue;
            std::byte* place = target.memory.address + offsets[i] * width;
            const std::byte* value = values.of(1) + i * width;
            if (counts) {
                ++*reinterpret_cast<std::int64_t*>(place);
                continue;
            }
            alignas(16) std::array<std::byte, 16> sum{};
            if (add) add->host(*add, std::array<const void*, 2>{place, value}.data(), sum.data(), 1);
            copy_run(width, add ? sum.data() : value, 0, place, 0, 1);
        }
    });
}

inline void scatter_on_gpu(const program& code, const array_span& target, bool adds, bool counts,
                           stream_state& stream) {
    const schedule_limits limits = limits_for(stream.context);
    const std::int64_t shared_bytes =
        std::min<std::int64_t>(32 << 10, limits.shared_bytes_per_multiprocessor / 3 - 1024);
    const std::int64_t size = code.kept_size();
    // Updates wait for each other, so a few of them get a thread each.
    const bool are_few = size <= limits.small_points / 4;
    kernel_form form =
        form_for(code, are_few ? 1 : std::min(vector_of(target.type), 4) * (counts ? 2 : 1), stream.context);
    form.unroll = std::min(form.unroll, are_few ? 1 : 4);
    const std::int64_t tiles = ceil_div(size, form.tile_size());
    if (!adds) {
        return launch({.name = "put",
                       .text = {kernel_text::scattering, kernel_text::put},
                       .types = {{"value_t", target.type}},
                       .job = {{"value_t* target", target.memory, use::write}},
                       .blocks = tiles},
                      form, code, stream);
    }

    // Atomic addition knows no signs, and nothing narrower than 4 bytes.
    const kind family = is_inexact(target.type) ? kind_of(target.type) : kind::unsigned_integer;
    const dtype added = is_integer(target.type) ? dtype_with(family, bytes_of(target.type)) : target.type;
    const dtype partial = dtype_with(family, counts ? 4 : std::max<std::size_t>(bytes_of(added), 4));
    const std::int64_t capacity = shared_bytes / static_cast<std::int64_t>(bytes_of(partial));
    // Few enough blocks that each has more to add than to clear and flush, and enough that no count
    // overflows.
    const std::int64_t wave = limits.multiprocessors * form.resident_blocks;
    const std::int64_t sharing_blocks =
        std::max(std::min({tiles, 2 * wave, size / (4 * target.count)}), size >> 31U);
    const bool is_whole = target.count <= capacity && sharing_blocks > 0;
    constexpr std::int64_t cached_places = 1024;
    launch({.name = counts ? "count" : "add_at",
            .text = {kernel_text::scattering, kernel_text::add_at},
            .constants = {{"counts", counts},
                          {"is_whole", is_whole},
                          {"slots", is_whole ? capacity : cached_places},
                          {"is_complex", family == kind::complex}},
            .types = {{"value_t", added}, {"partial_t", partial}},
            .job = {{"value_t* target", target.memory, use::write}, {"span", target.count}},
            .blocks = is_whole ? sharing_blocks : std::max(std::min(tiles, 4 * wave), size >> 31U)},
           form, code, stream);
}

KILN_API void scatter(const node_ptr& target, const index_expr& offsets, const node_ptr& values,
                      const operation* add) {
    const bool counts = !values;
    std::array fed{node_of(offsets), counts ? node_of(offsets) : values};
    context_state& where = device_of(add ? "add_at" : "put", {target, fed[0], fed[1]});
    before_writing(add ? "add_at" : "put", storage_of(*target));
    if (target->size == 0 || offsets.size() == 0) return;
    const array_span span{*target};

    bool is_done = false;
    bool are_copies = false;
    const auto run = [&](const program& code, stream_state& stream) {
        if (!are_copies && may_read(code, span.memory.owner)) return;
        is_done = true;
        if (!where.is_host()) return scatter_on_gpu(code, span, add, counts, stream);
        launch_on_host(code, {{span.memory.owner, use::write}}, stream,
                       [=](const program& kept) { scatter_on_host(kept, span, add, counts); });
    };
    feed(fed, offsets.shape(), {}, where, run);
    if (is_done) return;
    evaluate(fed);
    are_copies = true;
    feed(fed, offsets.shape(), {}, where, run);
}

KILN_API layout layout_to_write(const node& target) {
    return {target.size > 0 ? array_span{target}.first_offset : 0, target.as<node::leaf>()->place.strides};
}

/// The offsets that `scatter` wants, of the elements that some indices pick.
inline index_expr offsets_to_write(const node_ptr& target, const index_expr& indices, const picking& how) {
    const index_range range{target, how};
    return index_expr{range.pick(make_counter(how.operation, target->extents, layout_to_write(*target)),
                                 range.fit(indices))};
}

KILN_API void write_in_order(std::string_view operation, const node_ptr& target, const index_expr& offsets,
                             const node_ptr& values) {
    if (offsets.size() == 0 || values->size == 1 || target->context->is_host())
        return scatter(target, offsets, values, nullptr);

    // Threads write in any order, so equal offsets are brought together, and all but the last of them
    // dropped.
    const std::int64_t highest = array_span{*target}.count - 1;
    const bool is_narrow = highest <= std::numeric_limits<std::uint32_t>::max();
    const sorted in_order =
        sort(is_narrow ? converted<std::uint32_t, std::int64_t>(node_of(offsets)) : node_of(offsets),
             {.operation = operation,
              .items = with_shape(values, offsets.shape()),
              .key_bytes = bytes_to_hold(highest)});
    const index_expr own{is_narrow ? converted<std::int64_t, std::uint32_t>(in_order.keys) : in_order.keys};
    const index_expr next = positions(operation, own.size()) + 1;
    const index_expr following{gather_flat(node_of(own), in_range(next, own.size(), clamp))};
    scatter(target, kiln::where(own == following && next < own.size(), -1, own), in_order.items, nullptr);
}

KILN_API void put(const node_ptr& target, const index_expr& indices, const node_ptr& values,
                  const picking& how) {
    const stream_scope together = on_device_of(how.operation, {target, node_of(indices), values});
    const index_expr offsets = offsets_to_write(target, indices, how);
    if (how.is_along) require_broadcasts_to(how.operation, values->extents, offsets.shape());
    if (offsets.size() == 0) return;
    write_in_order(how.operation, target, offsets,
                   how.is_along ? values : repeated_to(how.operation, values, offsets.shape()));
}

KILN_API void add_at(const node_ptr& target, const index_expr& indices, const node_ptr& values,
                     const index_mode* mode, const operation& add) {
    const stream_scope together = on_device_of("add_at", {target, node_of(indices), values});
    const index_expr offsets = offsets_to_write(target, indices, {"add_at", 0, false, mode});
    require_broadcasts_to("add_at", values->extents, offsets.shape());
    scatter(target, offsets, values, &add);
}

KILN_API row_totals total_by_row(const expr<float>& target, const index_expr& indices,
                                 const expr<float>& values, const index_mode* mode) {
    const stream_scope together =
        on_device_of("add_at", {node_of(target), node_of(indices), node_of(values)});
    const index_range range{node_of(target), {"add_at", 0, false, mode}};
    const index_expr rows = range.fit(indices);
    const auto add_up = [&](const shape& extents, const index_expr& places) {
        const gpu_array<float> totals = zeros<float>(extents);
        add_at(node_of(totals), places, node_of(values), &clamp, operation_for<ops::add, float, float>);
        return expr<float>{totals};
    };
    if (range.extent() <= 16 * rows.size()) return {{}, target, add_up(target.shape(), rows)};
    // Few rows are touched, so each gets a place among the sorted ones, and the rest cost nothing.
    const gpu_array<std::int64_t> touched = kiln::sort(ravel(rows));
    shape extents = target.shape();
    extents[0] = touched.size();
    const expr<float> totals = add_up(extents, searchsorted(touched, rows));
    return {node_of(touched), kiln::take(target, touched, 0, clamp),
            kiln::take(totals, searchsorted(touched, touched), 0, clamp)};
}

KILN_API void put_rows(const node_ptr& target, const node_ptr& rows, const node_ptr& values) {
    if (!rows) return assign(*target, *values);
    const stream_scope together = on_device_of("add_at", {target});
    scatter(target, offsets_to_write(target, index_expr{rows}, {"add_at", 0, false, &clamp}), values,
            nullptr);
}

} // namespace kiln::detail
