#pragma once

#include <kiln/core/config.hpp>
#include <kiln/core/environment.hpp>
#include <kiln/runtime/memory/lingering_owners.hpp>
#include <kiln/runtime/order/recording.hpp>
#include <kiln/runtime/order/stream_state.hpp>

namespace kiln {
namespace detail {

inline void finish_queued_work() {
    for (const context_state* each = newest_context; each; each = each->previous) {
        quietly(each->native, [](const cuda_driver& driver) { driver.context_synchronize(); });
    }
}

inline native_context retain_primary_context(device gpu) {
    const auto [driver, handle] = driver_device{gpu};
    native_context opened{.driver = &driver,
                          .is_integrated = gpu.attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0,
                          .has_batched_copies = driver.version() >= 12080};
    driver.check(driver.context_retain(&opened.handle, handle), fmt::format("opening {}", to_string(gpu)));
    // Registered after the driver's own exit handlers, and so run before them.
    std::atexit(finish_queued_work);
    return opened;
}

inline context_state& open_context(device target) {
    const auto find = [&] {
        context_state* each = newest_context;
        while (each && each->device != target) each = each->previous;
        return each;
    };
    if (context_state* known = find()) return *known;

    static std::mutex opening;
    const std::lock_guard lock{opening};
    if (context_state* known = find()) return *known;
    const native_context native = target.is_host() ? native_context{} : retain_primary_context(target);
    start_watching();
    auto* opened = new context_state{target, native};
    opened->previous = newest_context;
    newest_context = opened;
    return *opened;
}

} // namespace detail

KILN_API std::size_t device::free_memory() const { return detail::open_context(*this).memory.free_bytes(); }

KILN_API context::context(kiln::device target) : state_(&detail::open_context(target)) {}

KILN_API context context::current() {
    if (detail::scoped_stream) return detail::scoped_stream->context();
    static const context by_default{detail::choose_device(detail::environment("KILN_DEVICE"))};
    return by_default;
}

KILN_API device context::device() const noexcept { return state_->device; }

KILN_API memory_pool& context::pool() const noexcept { return state_->public_pool; }

KILN_API void context::synchronize(wait how) const {
    detail::refuse_while_recording("context::synchronize");
    detail::flush_batch_and_throw();
    if (state_->is_host()) return;
    detail::count_if_profiled(detail::counted::wait);
    if (how == wait::sleep) state_->fences.sleep_until_idle();
    const detail::active_context cuda{state_->native};
    std::unique_lock no_captures{state_->capture_mutex};
    cuda->check(cuda->context_synchronize(), "waiting for the device");
    no_captures.unlock();
    detail::lingering_owners::release_finished();
}

KILN_API CUctx_st* context::native() const noexcept {
    detail::flush_batch();
    return state_->native.handle;
}

} // namespace kiln
