#pragma once

#include <kiln/core/config.hpp>
#include <kiln/runtime/memory/memory_pool.hpp>
#include <kiln/runtime/memory/storage.ipp>

namespace kiln {

KILN_API device_ptr<std::byte> memory_pool::allocate(detail::any_integer bytes) {
    return device_ptr<std::byte>{bytes, context{context_}};
}

KILN_API std::optional<device_ptr<std::byte>> memory_pool::try_allocate(detail::any_integer bytes) {
    const std::size_t wanted = detail::checked_bytes("try_allocate", bytes, 1);
    detail::stream_state& stream = detail::stream_for(context_);
    detail::storage_ptr found =
        detail::make_storage(context_, context_.memory, wanted, [&](detail::storage* user) {
            return context_.memory.try_allocate(wanted, stream.id, user);
        });
    if (!found && wanted > 0) return std::nullopt;
    return device_ptr<std::byte>{detail::made_ready(std::move(found), stream)};
}

KILN_API void memory_pool::reserve(detail::any_integer bytes) {
    context_.memory.reserve(detail::checked_bytes("reserve", bytes, 1));
}

KILN_API void memory_pool::trim() {
    detail::flush_batch();
    detail::lingering_owners::release_finished();
    context_.memory.trim();
    context_.pinned_memory.trim();
}

KILN_API void memory_pool::replace_allocator(std::shared_ptr<detail::allocator_calls> calls,
                                             CUstream_st* ordered_on) {
    trim();
    context_.memory.set_allocator(
        calls ? std::make_shared<detail::user_allocator>(context_.native, context_.device.ordinal(),
                                                         std::move(calls), ordered_on)
              : nullptr);
}

KILN_API void memory_pool::reset_peak() { context_.memory.reset_peak(); }

KILN_API void memory_pool::set_limit(detail::any_integer bytes) {
    const std::int64_t limit = bytes;
    detail::flush_batch();
    if (limit < 0) throw value_error(fmt::format("set_limit: the limit {} is negative", limit));
    const bool is_unlimited = limit == std::numeric_limits<std::int64_t>::max();
    context_.memory.set_limit(is_unlimited ? pool_stats{}.limit : static_cast<std::size_t>(limit));
}

KILN_API pool_stats memory_pool::stats() const { return context_.memory.stats(); }

} // namespace kiln
