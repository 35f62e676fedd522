#pragma once

#include <kiln/runtime/device/native_context.hpp>

#include <memory>

namespace kiln::detail {

/// Unlike a fence's, it notes the time when it is reached. The context is active.
inline std::shared_ptr<CUevent_st> new_timed_event(const native_context& context) {
    CUevent handle = nullptr;
    context.driver->check(context.driver->event_create(&handle, CU_EVENT_DEFAULT), "creating a timer");
    return {handle, [&context](CUevent unused) {
                quietly(context, [&](const cuda_driver& driver) { driver.event_destroy(unused); });
            }};
}

} // namespace kiln::detail
