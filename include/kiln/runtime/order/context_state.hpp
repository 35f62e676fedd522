#pragma once

#include <kiln/runtime/device/context.hpp>
#include <kiln/runtime/memory/block_pool.hpp>
#include <kiln/runtime/order/queued_work.hpp>

namespace kiln::detail {

/// All that kiln holds for one device. It is never destroyed, so objects may die in any order and on any
/// thread. Two shared libraries may each have one for the same device: compare `device`, not addresses.
struct context_state {
    context_state(kiln::device target, const native_context& opened)
        : device(target), attributes(target.attributes()), native(opened) {}

    const kiln::device device;
    const device_attributes attributes;
    const native_context native;
    const int threads_per_multiprocessor = attribute_or_0(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    const int shared_bytes_per_multiprocessor =
        attribute_or_0(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    /// How many instructions its threads can start while its memory moves a byte.
    const double instructions_per_byte =
        128.0 * attributes.multiprocessors * attribute_or_0(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) /
        std::max(attribute_or_0(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) / 4.0 *
                     attribute_or_0(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
                 1.0);
    /// The most blocks of a cluster. Until the driver has confirmed it, it is what a whole card allows.
    std::atomic<int> largest_cluster{attribute_or_0(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0 ? 8 : 1};
    std::atomic<bool> is_cluster_confirmed{largest_cluster == 1};
    fence_pool fences{native};
    block_pool memory{native, memory_kind::device};
    block_pool pinned_memory{native, memory_kind::pinned};
    memory_pool public_pool{*this};
    batch_list batches;
    /// A wait for the whole context fails, and spoils the capture, while any of its streams is captured.
    mutable std::mutex capture_mutex;
    std::atomic<std::uint64_t> streams_made{0};
    /// A bit for each GPU that this one has tried to address.
    std::atomic<std::uint64_t> peers_tried{0};
    /// The context that was opened before this one.
    context_state* previous = nullptr;

    bool is_host() const noexcept { return native.is_host(); }
    int attribute_or_0(CUdevice_attribute which) const { return is_host() ? 0 : device.attribute(which); }
};

/// The current context, for what only a GPU can do. `lack` completes "the host device ...".
inline context_state& current_gpu(std::string_view operation, std::string_view lack) {
    context_state& where = state_of(context::current());
    if (where.is_host()) throw unsupported(fmt::format("{}: the host device {}", operation, lack));
    return where;
}

/// For a driver call that takes device memory, which the pool may be holding.
template <class Attempt>
CUresult with_room(context_state& where, Attempt attempt) {
    const CUresult result = attempt();
    if (result != CUDA_ERROR_OUT_OF_MEMORY) return result;
    where.memory.trim();
    return attempt();
}

/// The head of the list of open contexts. Reading it needs no lock.
inline std::atomic<context_state*> newest_context{nullptr};

} // namespace kiln::detail
