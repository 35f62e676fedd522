#pragma once

#include <kiln/array/transfer.hpp>
#include <kiln/core/config.hpp>
#include <kiln/core/strided_walk.hpp>
#include <kiln/exec/evaluate.hpp>
#include <kiln/plan/node_data.hpp>
#include <kiln/plan/views.hpp>
#include <kiln/runtime/order/submit.hpp>

namespace kiln::detail {

inline axis_values checked_strides(std::string_view operation, const void* first, const shape& extents,
                                   const strides& steps) {
    if (steps.rank() != extents.rank()) {
        throw shape_error(fmt::format("{}: strides {} do not suit shape {}; give one stride for each axis",
                                      operation, to_string(steps), to_string(extents)));
    }
    if (!first && checked_size(operation, extents) > 0)
        throw value_error(fmt::format("{}: the pointer is null", operation));
    axis_values result{};
    for (int axis = 0; axis < extents.rank(); ++axis) {
        if (extents[axis] <= 1) continue;
        const std::int64_t most = max_elements / max_rank / extents[axis];
        if (steps[axis] < -most || steps[axis] > most) {
            throw shape_error(fmt::format("{}: strides {} reach beyond any memory; strides count elements",
                                          operation, to_string(steps)));
        }
        result[axis] = steps[axis];
    }
    return result;
}

/// Calls `move(first element, count, region of the array, host buffer)` for each piece of a contiguous array.
template <class Move>
void in_buffered_pieces(const node& array, Move move) {
    constexpr std::int64_t piece = 1 << 19;
    const std::size_t width = bytes_of(array.type);
    const region all = region_of(array);
    std::vector<std::byte> buffer(static_cast<std::size_t>(std::min(piece, array.size)) * width);
    for (std::int64_t first = 0; first < array.size; first += piece) {
        const std::int64_t count = std::min(piece, array.size - first);
        const std::size_t bytes = static_cast<std::size_t>(count) * width;
        move(first, count, region{all.owner, all.address + static_cast<std::size_t>(first) * width, bytes},
             host_region(buffer.data(), bytes));
    }
}

KILN_API node_ptr upload(dtype type, const region& source, const shape& extents, element_order order) {
    const auto given = static_cast<std::int64_t>(source.bytes / bytes_of(type));
    if (const std::int64_t needed = checked_size("to_gpu", extents); needed != given) {
        throw shape_error(fmt::format("to_gpu: shape {} needs {} elements, and the range has {}",
                                      to_string(extents), needed, given));
    }
    const bool is_transposed = order == element_order::column_major && extents.rank() > 1;
    node_ptr array =
        make_array("to_gpu", type, is_transposed ? reversed(extents) : extents, context::current());
    copy_memory(source, region_of(*array), bytes_of(type), host_side::any_and_finished);
    return is_transposed ? evaluate(make_transpose(array, nullptr)) : array;
}

KILN_API node_ptr upload_strided(dtype type, const void* first, const shape& extents, const strides& steps) {
    const axis_values checked = checked_strides("to_gpu", first, extents, steps);
    node_ptr array = make_array("to_gpu", type, extents, context::current());
    const strided_memory source{extents, checked, static_cast<std::int64_t>(bytes_of(type))};
    in_buffered_pieces(
        *array, [&](std::int64_t start, std::int64_t count, const region& piece, const region& buffer) {
            source.gather(static_cast<const std::byte*>(first), start, count, buffer.address);
            copy_memory(buffer, piece, 1, host_side::any_and_finished);
        });
    return array;
}

KILN_API node_ptr in_order(const node_ptr& source, element_order order) {
    return as_contiguous(order == element_order::row_major ? source : make_transpose(source, nullptr));
}

KILN_API void download(const node_ptr& source, void* target) {
    refuse_unless_host_may_read("reading an array on the host");
    copy_elements(source, host_region(target, bytes_in(*source)), host_side::any_and_finished);
}

KILN_API void download_item(const node_ptr& source, void* target) {
    refuse_unless_host_may_read("item");
    if (source->size != 1) {
        throw shape_error(
            fmt::format("item: shape {} has {} elements, not one; index or reduce it, or use to_vector",
                        to_string(source->extents), source->size));
    }
    const watched_call call;
    if (is_in_memory(*source)) return download(source, target);

    // The kernel writes straight to pinned memory, which saves a copy's latency.
    context_state& where = state_of(context_of(*source));
    const storage_ptr landing = allocate_pinned_storage(where, bytes_in(*source));
    assign(*make_leaf({landing, row_major(source->extents)}, source->type, source->extents, 1, &where),
           *source);
    if (scoped_stream) {
        await_on_host(landing.get(), use::read);
    } else {
        // This is quicker than an event. Other threads may share a scope's stream, though: their work need
        // not be waited for, and compute-sanitizer's racecheck hangs when two wait for one stream.
        working_stream(where).synchronize();
        landing->note({}, use::write);
    }
    std::memcpy(target, address_of(landing.get()), bytes_in(*source));
}

KILN_API void download_strided(const node_ptr& source, void* first, const strides& steps) {
    refuse_unless_host_may_read("to_host");
    const axis_values checked = checked_strides("to_host", first, source->extents, steps);
    const strided_memory target{source->extents, checked, static_cast<std::int64_t>(bytes_of(source->type))};
    in_buffered_pieces(*as_contiguous(source), [&](std::int64_t start, std::int64_t count,
                                                   const region& piece, const region& buffer) {
        copy_memory(piece, buffer, 1, host_side::any_and_finished);
        target.scatter(buffer.address, start, count, static_cast<std::byte*>(first));
    });
}

KILN_API event copy_elements(const node_ptr& source, const region& target, host_side mode) {
    check_copy({.bytes = bytes_in(*source)}, target, bytes_of(source->type), mode);
    return copy_memory(region_of(*as_contiguous(source)), target, bytes_of(source->type), mode);
}

inline event assign_flattened(const node_ptr& source, const node& target, host_side mode) {
    assign(target, *make_reshape(source, target.extents));
    return mode == host_side::pinned_and_queued ? working_stream(*target.context).record() : event{};
}

KILN_API event copy_elements(const region& source, const node_ptr& target, host_side mode) {
    if (is_contiguous(*target)) return copy_memory(source, region_of(*target), bytes_of(target->type), mode);
    check_copy(source, {.bytes = bytes_in(*target)}, bytes_of(target->type), mode);
    const node_ptr arrived = make_array("copy", target->type, target->extents, context_of(*target));
    copy_elements(source, arrived, mode);
    return assign_flattened(arrived, *target, mode);
}

KILN_API event copy_elements(const node_ptr& source, const node_ptr& target, host_side mode) {
    check_copy({.bytes = bytes_in(*source)}, {.bytes = bytes_in(*target)}, bytes_of(source->type), mode);
    if (source->size == 0) return {};
    if (!source->context || source->context->device == target->context->device)
        return assign_flattened(source, *target, mode);
    return copy_elements(region_of(*as_contiguous(source)), target, mode);
}

} // namespace kiln::detail
