#pragma once

#include <kiln/runtime/transfer/foreign_memory.hpp>

namespace kiln::detail {

/// Where a raw pointer leads.
struct pointer_origin {
    context_state* context;
    memory_kind kind;
    /// The allocation around it; empty if that is unknown. Its owner is set if it is kiln's own.
    region allocation;
};

/// Pinned memory belongs to the current device, which can address it, and other host memory to the host.
inline pointer_origin ask_driver_about(const std::byte* address) {
    context_state& current = state_of(context::current());
    const pointer_origin on_host{&state_of(context{device::host()}), memory_kind::pageable, {}};
    const cuda_driver* driver = current.is_host() ? cuda_driver::if_in_use() : current.native.driver;
    if (!driver) return on_host;

    std::optional<active_context> entered;
    if (!current.is_host()) entered.emplace(current.native);
    unsigned type = 0;
    int ordinal = 0;
    CUdeviceptr start = 0;
    std::size_t bytes = 0;
    CUdeviceptr seen_by_gpu = 0;
    std::array questions{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                         CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                         CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
    std::array<void*, 5> answers{&type, &ordinal, &start, &bytes, &seen_by_gpu};
    // The last question needs a current context.
    driver->check(driver->pointer_attributes(entered ? 5U : 4U, questions.data(), answers.data(),
                                             device_address(address)),
                  "finding a pointer's device");

    const region allocation{nullptr, reinterpret_cast<std::byte*>(start), bytes};
    if (type == CU_MEMORYTYPE_DEVICE)
        return {&state_of(context{device::cuda(ordinal)}), memory_kind::device, allocation};
    const bool is_mapped = type == CU_MEMORYTYPE_HOST && seen_by_gpu == device_address(address);
    return is_mapped ? pointer_origin{&current, memory_kind::pinned, allocation} : on_host;
}

inline pointer_origin origin_of(std::byte* address) {
    for (context_state* each = newest_context; each; each = each->previous) {
        if (storage* pooled = each->memory.user_of(address)) return {each, pooled->kind(), whole(*pooled)};
    }
    pointer_origin found = ask_driver_about(address);
    if (storage* pinned = with_pinned_owner({nullptr, address, 1}).owner) found.allocation = whole(*pinned);
    return found;
}

} // namespace kiln::detail
