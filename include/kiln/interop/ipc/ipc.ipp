#pragma once

// These are inline even with kiln::compiled, which does not build interop.

#include <kiln/interop/ipc/ipc.hpp>
#include <kiln/interop/ipc/ipc_lease.hpp>
#include <kiln/interop/ipc/ipc_memory.hpp>
#include <kiln/interop/ipc/ipc_token.hpp>

#include <bit>

namespace kiln {
namespace detail {

inline constexpr std::string_view no_ipc_on_host =
    "has no memory or events to share; use shm_open or MPI there";

struct ipc_export {
    context_state* context = nullptr;
    std::string token;
    storage_ptr memory;
    CUevent event = nullptr;
    std::shared_ptr<const void> event_owner;
    /// Last, so that it ends before what it vouches for.
    ipc_lease lease;
};

/// Unlike a process id, it differs between containers too.
inline std::uint64_t this_process() {
    static const std::uint64_t number = random_number();
    return number + static_cast<std::uint64_t>(::getpid());
}

inline ipc_token token_for(const ipc_export& made, std::string_view holds) {
    return {std::string{holds}, made.context->device.uuid(), this_process(), made.lease.id};
}

inline ipc_token checked_token(std::string_view text, std::string_view wanted) {
    ipc_token token = ipc_token::parse(text);
    if (token.holds != wanted) {
        throw value_error(
            fmt::format("ipc::open: the token is for {}, not {}; open it as that type", token.holds, wanted));
    }
    if (!ipc_lease::is_held(token.lease)) {
        throw value_error("ipc::open: the token is stale, or from another machine; the result of ipc::share "
                          "must live, in a process that sees the same /dev/shm");
    }
    if (token.process == this_process())
        throw value_error("ipc::open: this process made the token; use the original here");
    current_gpu("ipc::open", no_ipc_on_host);
    return token;
}

inline std::shared_ptr<const ipc_export> export_array(const node_ptr& array) {
    refuse_while_recording("ipc::share");
    context_state& where = state_of(context_of(*array));
    if (where.is_host()) throw unsupported(fmt::format("ipc::share: the host device {}", no_ipc_on_host));
    auto made = std::make_shared<ipc_export>();
    made->context = &where;
    ipc_token token = token_for(*made, name_of(type_in(*array)));
    token.extents = shape_of(*array);
    token.steps = strides_of(*array);

    if (storage* memory = region_of(*array).owner) {
        isolate(*memory);
        await_on_host(memory, use::write);
        const active_context cuda{where.native};
        CUipcMemHandle handle{};
        cuda->check(cuda->ipc_share_memory(&handle, device_address(memory->address)), "ipc::share");
        token.handle = std::bit_cast<decltype(token.handle)>(handle);
        token.bytes = memory->bytes;
        token.offset = static_cast<std::uint64_t>(region_of(*array).address - memory->address);
        made->memory = storage_ptr::share(memory);
    }
    made->token = token.text();
    return made;
}

inline node_ptr import_array(std::string_view token_text, dtype type, use intent) {
    const ipc_token token = checked_token(token_text, name_of(type));
    const context owner{device::from_uuid(token.device_uuid)};
    if (token.bytes == 0) return make_array("ipc::open", type, token.extents, owner);

    context_state& where = state_of(owner);
    const active_context cuda{where.native};
    CUdeviceptr address = 0;
    cuda->check(cuda->ipc_open_memory(&address, std::bit_cast<CUipcMemHandle>(token.handle),
                                      CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS),
                "ipc::open");
    const storage_ptr memory = make_foreign_storage(
        where, memory_kind::device, reinterpret_cast<std::byte*>(address), token.bytes,
        owner_that(where.native, [address](const cuda_driver& driver) { driver.ipc_close_memory(address); }));
    foreign_allocations::track(*memory, memory->address);
    return make_foreign_view("ipc::open", {memory.get(), memory->address + token.offset}, type, intent,
                             token.extents, token.steps, {});
}

inline event import_event(std::string_view token) {
    const ipc_token parsed = checked_token(token, "event");
    const context owner{device::from_uuid(parsed.device_uuid)};
    const native_context& native = state_of(owner).native;
    const active_context cuda{native};
    CUevent handle = nullptr;
    cuda->check(cuda->ipc_open_event(&handle, std::bit_cast<CUipcEventHandle>(parsed.handle)), "ipc::open");
    auto closer = owner_that(native, [handle](const cuda_driver& driver) { driver.event_destroy(handle); });
    event opened = event::from_native(handle, owner);
    fence_of(opened)->foreign_owner = std::move(closer);
    return opened;
}

} // namespace detail

inline const std::string& ipc::shared::token() const noexcept { return export_->token; }

inline void ipc::shared_event::record(const stream& on) const {
    detail::refuse_while_recording("shared_event::record");
    const device home = export_->context->device;
    if (on.context().device() != home) {
        throw value_error(fmt::format("shared_event::record: the event is on {} and the stream on {}; pass a "
                                      "stream of the event's device",
                                      to_string(home), to_string(on.context().device())));
    }
    detail::flush_batch();
    const detail::active_context cuda{export_->context->native};
    cuda->check(cuda->event_record(export_->event, state_of(on).handle()), "recording a shared event");
}

inline ipc::shared_event ipc::share(const event& point) {
    using namespace detail;
    refuse_while_recording("ipc::share");
    context_state& where = current_gpu("ipc::share", no_ipc_on_host);
    auto made = std::make_shared<ipc_export>();
    made->context = &where;

    // An ordinary event cannot be exported, so one that can is recorded right behind it.
    const active_context cuda{where.native};
    cuda->check(cuda->event_create(&made->event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING),
                "ipc::share");
    made->event_owner = owner_that(
        where.native, [own = made->event](const cuda_driver& driver) { driver.event_destroy(own); });
    CUipcEventHandle handle{};
    cuda->check(cuda->ipc_share_event(&handle, made->event), "ipc::share");
    ipc_token token = token_for(*made, "event");
    token.handle = std::bit_cast<decltype(token.handle)>(handle);
    made->token = token.text();

    shared_event result{std::move(made)};
    const stream follower{context{where}};
    follower.wait(point);
    result.record(follower);
    return result;
}

} // namespace kiln
