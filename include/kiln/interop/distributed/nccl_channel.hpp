#pragma once

#include <kiln/interop/distributed/mpi_channel.hpp>
#include <kiln/interop/library/nvidia_library.hpp>

#include <nccl.h>

namespace kiln::detail {

// NOLINTNEXTLINE(bugprone-macro-parentheses): both arguments are names.
#define KILN_LIBRARY_FUNCTION(member, name) const decltype(&::name) member = find<decltype(&::name)>(#name)

struct nccl_library : nvidia_library {
    explicit nccl_library(int driver_major)
        : nvidia_library({"NCCL", "libnccl2", "libnccl.so.2", "libnccl.so.2"}, driver_major) {}

    KILN_LIBRARY_FUNCTION(error_string, ncclGetErrorString);
    KILN_LIBRARY_FUNCTION(last_error, ncclGetLastError);
    KILN_LIBRARY_FUNCTION(make_id, ncclGetUniqueId);
    KILN_LIBRARY_FUNCTION(join, ncclCommInitRankConfig);
    KILN_LIBRARY_FUNCTION(state, ncclCommGetAsyncError);
    KILN_LIBRARY_FUNCTION(finalize, ncclCommFinalize);
    KILN_LIBRARY_FUNCTION(destroy, ncclCommDestroy);
    KILN_LIBRARY_FUNCTION(abort, ncclCommAbort);

    KILN_LIBRARY_FUNCTION(start_group, ncclGroupStart);
    KILN_LIBRARY_FUNCTION(end_group, ncclGroupEnd);
    KILN_LIBRARY_FUNCTION(all_reduce, ncclAllReduce);
    KILN_LIBRARY_FUNCTION(reduce_scatter, ncclReduceScatter);
    KILN_LIBRARY_FUNCTION(all_gather, ncclAllGather);
    KILN_LIBRARY_FUNCTION(broadcast, ncclBroadcast);
    KILN_LIBRARY_FUNCTION(send, ncclSend);
    KILN_LIBRARY_FUNCTION(receive, ncclRecv);
};

#undef KILN_LIBRARY_FUNCTION

/// The NCCL communicator of the ranks of an MPI channel, whose timeout and failure it shares.
class nccl_channel {
public:
    nccl_channel(mpi_channel& ranks, context_state& gpu)
        : nccl_(library_for<nccl_library>(gpu)), ranks_(ranks), gpu_(gpu) {
        const active_context cuda{gpu.native};
        ncclUniqueId id{};
        if (ranks.rank == 0) check("communicator", nccl_.make_id(&id));
        id = ranks.gather("communicator", id)[0];
        // A blocking communicator would wait for ever for a connection to a dead rank.
        ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
        config.blocking = 0;
        aborting_on_failure(
            [&] { settle("communicator", nccl_.join(&handle_, ranks.size, id, ranks.rank, &config)); });
    }
    nccl_channel(const nccl_channel&) = delete;
    nccl_channel& operator=(const nccl_channel&) = delete;
    ~nccl_channel() {
        quietly(gpu_.native, [&](const cuda_driver&) {
            // Finalising lets the last data leave, but may wait for ranks that an exception has left behind.
            if (ranks_.has_failed || std::uncaught_exceptions() > 0) return abort();
            try {
                settle("communicator", nccl_.finalize(handle_));
                nccl_.destroy(handle_);
            } catch (const error&) {
                abort();
            }
        });
    }

    void run(const rank_transfer& work) {
        const active_context cuda{gpu_.native};
        CUstream stream = stream_for(gpu_).handle();
        // The abort must come before submit sees a failure, since it then waits for the stream.
        const fence_ptr done = work.submit_with(
            [&] { aborting_on_failure([&] { settle(work.operation, start(work, stream)); }); });
        aborting_on_failure([&] {
            poll_ranks(work.operation, ranks_.timeout,
                       [&] { return is_settled(work.operation) && done->is_done(); });
        });
    }

private:
    static bool has_failed(ncclResult_t result) { return result != ncclSuccess && result != ncclInProgress; }

    void check(std::string_view operation, ncclResult_t result) const {
        if (!has_failed(result)) return;
        throw communication_error(
            fmt::format("{}: NCCL failed with '{}' ({}); NCCL_DEBUG=WARN shows more. End "
                        "the job with MPI_Abort",
                        operation, nccl_.error_string(result), nccl_.last_error(handle_)));
    }

    bool is_settled(std::string_view operation) const {
        ncclResult_t state = ncclSuccess;
        check(operation, nccl_.state(handle_, &state));
        check(operation, state);
        return state == ncclSuccess;
    }

    /// Until a call has settled, its kernels may not be in the stream yet.
    void settle(std::string_view operation, ncclResult_t result) const {
        check(operation, result);
        poll_ranks(operation, ranks_.timeout, [&] { return is_settled(operation); });
    }

    /// Only this ends the kernels that wait for a dead rank.
    void abort() noexcept {
        ranks_.has_failed = true;
        if (handle_) nccl_.abort(std::exchange(handle_, nullptr));
    }

    template <class Action>
    void aborting_on_failure(Action action) {
        try {
            action();
        } catch (...) {
            abort();
            throw;
        }
    }

    ncclResult_t start(const rank_transfer& work, CUstream stream) const {
        const region source = work.sent ? region_of(*work.sent) : region{};
        const region target = work.received ? region_of(*work.received) : region{};
        const dtype part = real_part_of(work.any_array().type);
        const ncclRedOp_t combine =
            std::array{ncclSum, ncclProd, ncclMin, ncclMax}[static_cast<std::size_t>(work.combine)];
        const auto reduce_with = [&](auto function) {
            return function(source.address, target.address, target.bytes / bytes_of(part), nccl_type(part),
                            combine, handle_, stream);
        };
        switch (work.is) {
        case rank_transfer::pattern::all_reduce: return reduce_with(nccl_.all_reduce);
        case rank_transfer::pattern::reduce_scatter: return reduce_with(nccl_.reduce_scatter);
        case rank_transfer::pattern::all_gather:
            return nccl_.all_gather(source.address, target.address, source.bytes, ncclUint8, handle_, stream);
        case rank_transfer::pattern::broadcast:
            return nccl_.broadcast(source.address, target.address, target.bytes, ncclUint8, work.from,
                                   handle_, stream);
        case rank_transfer::pattern::exchange: break;
        }
        // In a group, so that a ring of ranks does not wait for itself.
        ncclResult_t result = nccl_.start_group();
        if (has_failed(result)) return result;
        if (work.sent) result = nccl_.send(source.address, source.bytes, ncclUint8, work.to, handle_, stream);
        if (work.received && !has_failed(result))
            result = nccl_.receive(target.address, target.bytes, ncclUint8, work.from, handle_, stream);
        const ncclResult_t ended = nccl_.end_group();
        return has_failed(result) ? result : ended;
    }

    /// For the real types that are combined.
    static ncclDataType_t nccl_type(dtype type) {
        switch (type) {
        case dtype::u32: return ncclUint32;
        case dtype::u64: return ncclUint64;
        case dtype::i32: return ncclInt32;
        case dtype::i64: return ncclInt64;
        case dtype::f16: return ncclFloat16;
        case dtype::bf16: return ncclBfloat16;
        case dtype::f32: return ncclFloat32;
        default: return ncclFloat64;
        }
    }

    const nccl_library& nccl_;
    mpi_channel& ranks_;
    context_state& gpu_;
    ncclComm_t handle_ = nullptr;
};

} // namespace kiln::detail
