#pragma once

#include <kiln/runtime/memory/memory_pool.hpp>
#include <kiln/runtime/memory/memory_source.hpp>

#include <array>

namespace kiln::detail {

/// A pool's source of segments, from memory_pool::set_allocator.
class user_allocator {
public:
    /// Points at a segment, and gives it back when it dies.
    using segment = std::shared_ptr<std::byte>;

    user_allocator(const native_context& context, int ordinal, std::shared_ptr<allocator_calls> calls,
                   CUstream ordered_on)
        : context_(context), ordinal_(ordinal), calls_(std::move(calls)), stream_(ordered_on) {}

    /// Null when there is not that much.
    [[gnu::cold]] segment allocate(std::size_t wanted) const {
        // Most allocators align to less than the pool does.
        const std::size_t bytes = wanted + memory_source::alignment;
        std::optional<active_context> cuda;
        if (!context_.is_host()) cuda.emplace(context_);
        void* address = nullptr;
        try {
            address = calls_->allocate(bytes);
        } catch (const std::bad_alloc&) {
            return {};
        }
        if (!address) return {};

        const std::shared_ptr<void> whole{
            address, [&context = context_, calls = calls_, bytes](void* unused) {
                const auto give = [&](auto&&...) { calls->deallocate(unused, bytes); };
                context.is_host() ? give() : quietly(context, give);
            }};
        if (cuda) make_usable(*cuda, address);
        ++counters.driver_allocations;
        const std::size_t past = reinterpret_cast<std::uintptr_t>(address) % memory_source::alignment;
        return {whole, static_cast<std::byte*>(address) + (past == 0 ? 0 : memory_source::alignment - past)};
    }

private:
    void make_usable(const active_context& cuda, const void* address) const {
        unsigned type = 0;
        int ordinal = -1;
        std::array questions{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
        std::array<void*, 2> answers{&type, &ordinal};
        // An allocator that works in stream order hands out memory that its last user may still be using.
        cuda->check(cuda->stream_synchronize(stream_), "waiting for the allocator's stream");
        cuda->check(cuda->pointer_attributes(2, questions.data(), answers.data(), device_address(address)),
                    "finding the device of the allocator's memory");
        if (type == CU_MEMORYTYPE_DEVICE && ordinal == ordinal_) return;
        throw value_error(fmt::format("set_allocator: the allocator gave {}, which is not memory of cuda:{}",
                                      address, ordinal_));
    }

    const native_context& context_;
    int ordinal_;
    std::shared_ptr<allocator_calls> calls_;
    CUstream stream_;
};

} // namespace kiln::detail
