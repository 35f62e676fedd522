#pragma once

#include <kiln/core/config.hpp>
#include <kiln/core/parallel.hpp>
#include <kiln/runtime/graph/recorded_copy.hpp>
#include <kiln/runtime/transfer/copy.hpp>
#include <kiln/runtime/transfer/foreign_memory.hpp>
#include <kiln/runtime/transfer/peer_access.hpp>

#include <array>
#include <cstring>

namespace kiln::detail {

inline memory_kind kind_of(const region& memory) {
    return memory.owner ? memory.owner->kind() : memory_kind::pageable;
}

inline fence_ptr queue_copy(stream_state& stream, const region& source, const region& target,
                            duration takes = duration::any) {
    std::array<access, 2> accesses{{{source.owner, use::read}, {target.owner, use::write}}};
    return submit(
        stream, accesses,
        [&] {
            if (stream.context.is_host())
                return static_cast<void>(std::memmove(target.address, source.address, source.bytes));
            const cuda_driver& driver = *stream.context.native.driver;
            driver.check(driver.copy(device_address(target.address), device_address(source.address),
                                     source.bytes, stream.handle()),
                         "copying memory");
        },
        moving("copy", 2 * source.bytes), takes);
}

/// Moves data between pageable memory and a GPU, all but the smallest uploads through pinned chunks. One core
/// cannot copy as fast as the bus, so a large transfer is shared among threads. An upload leaves its source
/// free without a wait for the stream; only one that outgrows the chunks waits, for its own earlier parts.
class staged_copy {
public:
    static constexpr std::size_t chunk_bytes = std::size_t{2} << 20U;

    staged_copy(stream_state& stream, const region& source, const region& target)
        : stream_(stream), source_(source), target_(target),
          chunks_((source.bytes + chunk_bytes - 1) / chunk_bytes),
          threads_(chunks_ < 8 ? 1 : std::min({chunks_ / 4, usable_cores(), most_threads})) {}

    /// An upload of what `fill` makes. That takes longer than a copy, so less of it is worth a thread.
    staged_copy(stream_state& stream, piece_order order, const piece_filler& fill, const region& target)
        : stream_(stream), source_{.bytes = target.bytes}, target_(target), fill_(&fill),
          chunks_((target.bytes + chunk_bytes - 1) / chunk_bytes),
          threads_(order == piece_order::any ? std::min({chunks_, usable_cores(), most_threads}) : 1) {}

    void run() const {
        if (!fill_ && can_upload_directly()) return upload_directly();
        // All of it is allocated first, so that a failure leaves the target as it was.
        const std::size_t ring =
            std::min((chunks_ + threads_ - 1) / threads_, fill_ ? 2 : most_buffers / threads_);
        std::array<storage_ptr, most_buffers> buffers;
        for (std::size_t i = 0; i < ring * threads_; ++i)
            buffers[i] = allocate_pinned_storage(stream_.context, std::min(chunk_bytes, source_.bytes));
        run_shares(threads_, [&](std::size_t thread) {
            move_share(thread, {&buffers[thread * ring], ring});
        });
    }

private:
    static constexpr std::size_t most_threads = 12;
    static constexpr std::size_t most_buffers = 24;
    static constexpr std::size_t brief_bytes = 64 << 10;

    static constexpr std::size_t direct_bytes = 16 << 10;

    bool can_upload_directly() const {
        return kind_of(target_) == memory_kind::device && source_.bytes <= direct_bytes &&
               stream_.context.native.has_batched_copies && stream_.handle() != CU_STREAM_LEGACY;
    }

    /// The driver takes so little along with the command, which is quicker than any way through pinned memory
    /// or a kernel's argument. Only this call promises to be done with the source when it returns.
    void upload_directly() const {
        const auto enqueue = [&] {
            const cuda_driver& driver = *stream_.context.native.driver;
            CUdeviceptr to = device_address(target_.address), from = device_address(source_.address);
            cuda_driver::copy_attributes how{cuda_driver::copy_attributes::read_during_call};
            std::size_t bytes = source_.bytes, first = 0, failed = 0;
            driver.check(driver.copy_batch(&to, &from, &bytes, 1, &how, &first, 1, &failed, stream_.handle()),
                         "copying memory");
        };
        access written{target_.owner, use::write};
        submit(stream_, {&written, 1}, enqueue, moving("copy", 2 * source_.bytes), duration::brief);
    }

    static region part_of(const region& all, std::size_t chunk) {
        return {all.owner, all.address + chunk * chunk_bytes,
                std::min(chunk_bytes, all.bytes - chunk * chunk_bytes)};
    }

    void move_share(std::size_t thread, std::span<const storage_ptr> ring) const {
        const std::size_t first = chunks_ * thread / threads_;
        const std::size_t end = chunks_ * (thread + 1) / threads_;
        const auto buffer = [&](std::size_t chunk) {
            const storage_ptr& held = ring[chunk % ring.size()];
            return region{held.get(), held->address, part_of(target_, chunk).bytes};
        };
        const bool is_upload = kind_of(target_) == memory_kind::device;
        // A download keeps the ring full of chunks on their way.
        const std::size_t lead = is_upload ? 0 : ring.size() - 1;
        for (std::size_t next = first; next < end + lead; ++next) {
            if (fill_)
                make(next, buffer(next));
            else if (next < end)
                move(!is_upload, part_of(source_, next), buffer(next));
            if (next >= first + lead) move(is_upload, buffer(next - lead), part_of(target_, next - lead));
        }
    }

    void move(bool is_over_bus, const region& from, const region& to) const {
        const duration takes = from.bytes <= brief_bytes ? duration::brief : duration::any;
        if (is_over_bus) return static_cast<void>(queue_copy(stream_, from, to, takes));
        await_on_host(from.owner, use::read);
        await_on_host(to.owner, use::write);
        std::memcpy(to.address, from.address, from.bytes);
    }

    void make(std::size_t chunk, const region& to) const {
        await_on_host(to.owner, use::write);
        (*fill_)(chunk * chunk_bytes, {to.address, to.bytes});
    }

    stream_state& stream_;
    region source_;
    region target_;
    const piece_filler* fill_ = nullptr;
    std::size_t chunks_;
    std::size_t threads_;
};

/// Pageable memory is frozen like a scalar, since its owner may reuse it on return.
inline void copy_while_recording(context_state& where, region source, const region& target) {
    if (!source.owner) {
        const storage_ptr frozen = allocate_pinned_storage(where, source.bytes);
        std::memcpy(frozen->address, source.address, source.bytes);
        return record_copy(*active_recorder, where, whole(frozen), target);
    }
    for (const storage* side : {source.owner, target.owner}) {
        if (side->kind() != memory_kind::pinned && side->context->device != where.device)
            recorder::refuse_devices(source.owner->context->device, target.owner->context->device);
    }
    record_copy(*active_recorder, where, source, target);
}

KILN_API void check_copy(const region& source, const region& target, std::size_t element_bytes,
                         host_side mode) {
    const bool is_async = mode == host_side::pinned_and_queued;
    if (source.bytes != target.bytes) {
        throw shape_error(fmt::format(
            "{}: the source has {} elements and the target {}; the counts must be equal",
            is_async ? "copy_async" : "copy", source.bytes / element_bytes, target.bytes / element_bytes));
    }
    const auto is_pageable = [](const region& side) {
        return side.address && !with_pinned_owner(side).owner;
    };
    if (is_async && source.bytes > 0 && (is_pageable(source) || is_pageable(target))) {
        throw value_error(
            "copy_async: the host memory is not in a pinned_vector or a pinned_range; use one, or use copy");
    }
}

KILN_API event copy_memory(region source, region target, std::size_t element_bytes, host_side mode) {
    const watched_call call;
    // A pinned_vector's accessors guard it against a running copy, but a plain range inside one has no guard.
    const bool is_source_guarded = source.owner != nullptr;
    source = with_pinned_owner(source);
    target = with_pinned_owner(target);
    check_copy(source, target, element_bytes, mode);
    before_writing("copy", target.owner);
    if (source.bytes == 0 || source.address == target.address) return {};

    const bool is_from_gpu = kind_of(source) == memory_kind::device;
    const bool is_to_gpu = kind_of(target) == memory_kind::device;
    context_state& where = is_to_gpu     ? *target.owner->context
                           : is_from_gpu ? *source.owner->context
                                         : state_of(context{device::host()});
    if (active_recorder) {
        const bool is_to_host = !target.owner || target.owner->is_host_buffer();
        if (mode == host_side::any_and_finished && (is_to_host || (source.owner && !is_source_guarded)))
            refuse_while_recording("copy, which waits for its host side (copy_async does not)");
        copy_while_recording(where, source, target);
        return {};
    }
    if (is_to_gpu && is_from_gpu && source.owner->context->device != where.device) {
        try_peer_access(where, *source.owner->context);
        try_peer_access(*source.owner->context, where);
    }
    stream_state& stream = stream_for(where);

    if ((is_to_gpu || is_from_gpu) &&
        (kind_of(source) == memory_kind::pageable || kind_of(target) == memory_kind::pageable)) {
        staged_copy{stream, source, target}.run();
        return mode == host_side::pinned_and_queued ? working_stream(where).record() : event{};
    }
    event done{queue_copy(stream, source, target)};
    if (mode == host_side::any_and_finished && !(is_to_gpu && is_source_guarded)) done.synchronize();
    return done;
}

KILN_API void upload_pieces(const region& target, piece_order order, piece_filler fill) {
    if (target.bytes == 0) return;
    if (kind_of(target) == memory_kind::device && !active_recorder) {
        before_writing("copy", target.owner);
        return staged_copy{stream_for(*target.owner->context), order, fill, target}.run();
    }
    std::vector<std::byte> piece;
    for (std::size_t start = 0; start < target.bytes; start += piece.size()) {
        piece.resize(std::min(staged_copy::chunk_bytes, target.bytes - start));
        fill(start, piece);
        copy_memory(host_region(piece.data(), piece.size()),
                    {target.owner, target.address + start, piece.size()}, 1, host_side::any_and_finished);
    }
}

} // namespace kiln::detail
