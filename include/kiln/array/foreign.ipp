#pragma once

#include <kiln/array/foreign.hpp>
#include <kiln/array/transfer.ipp>
#include <kiln/runtime/transfer/pointer_origin.hpp>

namespace kiln::detail {

inline axis_values foreign_strides(std::string_view operation, const void* first, use intent,
                                   const shape& extents, const strides& steps) {
    const axis_values packed = row_major(extents).strides;
    const axis_values checked =
        checked_strides(operation, first, extents,
                        steps.empty() ? strides{std::span{packed.values.data(), extents.size()}} : steps);
    for (int axis = 0; axis < extents.rank(); ++axis) {
        if (intent == use::write && extents[axis] > 1 && checked[axis] == 0) {
            throw value_error(fmt::format("{}: strides {} repeat elements along axis {}, so the view "
                                          "cannot be written; make its element type const",
                                          operation, to_string(steps), axis));
        }
    }
    return steps.empty() ? packed : checked;
}

KILN_API node_ptr make_foreign_view(std::string_view operation, const region& memory, dtype type, use intent,
                                    const shape& extents, const strides& steps,
                                    std::shared_ptr<const void> owner) {
    const std::int64_t size = checked_size(operation, extents);
    if (size == 0) {
        if (!steps.empty()) checked_strides(operation, memory.address, extents, steps);
        return make_array(operation, type, extents, context::current());
    }
    const axis_values checked = foreign_strides(operation, memory.address, intent, extents, steps);
    const auto first = reinterpret_cast<std::intptr_t>(memory.address);
    const auto width = static_cast<std::intptr_t>(bytes_of(type));
    if (first % width != 0) {
        throw value_error(fmt::format("{}: the address {:#x} is not aligned for {}; it must be a "
                                      "multiple of {}",
                                      operation, first, name_of(type), width));
    }

    const pointer_origin origin =
        memory.owner ? pointer_origin{memory.owner->context, memory.owner->kind(), whole(*memory.owner)}
                     : origin_of(memory.address);
    const reach touched = reach_of(extents, checked);
    const std::intptr_t lowest = first + touched.lowest * width;
    const std::intptr_t end = first + (touched.highest + 1) * width;
    const auto allocated = reinterpret_cast<std::intptr_t>(origin.allocation.address);
    const auto room = static_cast<std::intptr_t>(origin.allocation.bytes);
    if (room > 0 && (lowest < allocated || end > allocated + room)) {
        throw shape_error(fmt::format("{}: shape {} reaches bytes {} to {} of an allocation of {}; check "
                                      "the shape and the strides, which count elements",
                                      operation, to_string(extents), lowest - allocated, end - allocated,
                                      room));
    }

    // Schedules judge alignment by offsets alone, so a storage must start as aligned as a pool's block.
    const std::intptr_t start = lowest & -static_cast<std::intptr_t>(memory_source::alignment);
    storage_ptr foreign =
        make_foreign_storage(*origin.context, origin.kind, reinterpret_cast<std::byte*>(start),
                             static_cast<std::size_t>(end - start), std::move(owner));
    if (origin.allocation.owner)
        share_history(*foreign, *origin.allocation.owner);
    else if (origin.kind != memory_kind::pageable)
        foreign_allocations::track(*foreign, origin.allocation.address);
    return make_leaf({std::move(foreign), {(first - start) / width, checked}}, type, extents, size,
                     origin.context);
}

} // namespace kiln::detail
