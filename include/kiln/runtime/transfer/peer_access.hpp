#pragma once

#include <kiln/runtime/order/context_state.hpp>

namespace kiln::detail {

/// Lets one GPU address another's memory if the hardware can, so that copies between them skip the host.
/// Where that fails, the driver still copies.
inline void try_peer_access(context_state& from, const context_state& to) {
    const std::uint64_t bit = std::uint64_t{1} << (static_cast<unsigned>(to.device.ordinal()) % 64);
    if ((from.peers_tried.fetch_or(bit) & bit) != 0 || !from.device.can_access(to.device)) return;
    const active_context cuda{from.native};
    const CUresult result = cuda->enable_peer_access(to.native.handle, 0);
    if (cuda_driver::ruins_context(result)) cuda->check(result, "enabling peer access");
}

} // namespace kiln::detail
