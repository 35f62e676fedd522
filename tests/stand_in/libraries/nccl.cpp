// The part of NCCL that kiln calls, over MPI_COMM_WORLD. Like a communicator that does not block, it queues
// nothing on a stream until it has been polled.

#include "numbers.hpp"

#include <kiln/core/environment.hpp>

#include <mpi.h>
#include <nccl.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

using namespace stand_in;

struct ncclComm : bound_to_context {
    MPI_Comm ranks = MPI_COMM_NULL;
    int rank = 0;
    int size = 0;
    bool shares_gpu = false;
    std::vector<std::function<void()>> pending;
    /// Sends and receives of one group, and what completes them.
    std::vector<MPI_Request> requests;
    std::vector<std::function<void()>> on_arrival;
};

extern "C" {
/// For tests: no call settles, as when a rank has died in its midst.
bool stand_in_nccl_stalls = false;
int stand_in_nccl_aborts = 0;
}

namespace {

using bytes = std::vector<std::byte>;

constexpr char id_mark = 42;
bool is_in_group = false;

ncclResult_t defer(ncclComm_t comm, std::function<void()> work) {
    comm->require_current();
    require(is_in_group || comm->pending.empty(), "NCCL is called before its last call has settled");
    comm->pending.push_back(std::move(work));
    return is_in_group ? ncclSuccess : ncclInProgress;
}

bytes download(const void* source, std::size_t count, CUstream stream) {
    bytes copy(count);
    read_bytes(copy.data(), source, count, stream);
    return copy;
}

bytes gather(ncclComm_t comm, const void* source, std::size_t count, CUstream stream) {
    bytes all(count * static_cast<std::size_t>(comm->size));
    MPI_Allgather(download(source, count, stream).data(), static_cast<int>(count), MPI_BYTE, all.data(),
                  static_cast<int>(count), MPI_BYTE, comm->ranks);
    return all;
}

template <class Visit>
void with_nccl_type(ncclDataType_t type, Visit visit) {
    switch (type) {
    case ncclInt32: return visit(std::int32_t{});
    case ncclUint32: return visit(std::uint32_t{});
    case ncclInt64: return visit(std::int64_t{});
    case ncclUint64: return visit(std::uint64_t{});
    case ncclFloat16: return visit(kiln::half{});
    case ncclBfloat16: return visit(kiln::bfloat16{});
    case ncclFloat32: return visit(float{});
    case ncclFloat64: return visit(double{});
    default: violation("reducing this type is not implemented");
    }
}

/// Combines `total` elements from each rank, and stores `count` of them from `first` on.
ncclResult_t reduce(const void* source, void* target, std::size_t total, std::size_t first, std::size_t count,
                    ncclDataType_t type, ncclRedOp_t combine, ncclComm_t comm, CUstream stream) {
    return defer(comm, [=] {
        with_nccl_type(type, [&]<class T>(T) {
            const bytes gathered = gather(comm, source, total * sizeof(T), stream);
            const auto* all = reinterpret_cast<const T*>(gathered.data());
            std::vector<T> results(all + first, all + first + count);
            for (std::size_t i = total; i < gathered.size() / sizeof(T); ++i) {
                if (i % total < first || i % total >= first + count) continue;
                T& result = results[i % total - first];
                result = combine == ncclSum    ? T(result + all[i])
                         : combine == ncclProd ? T(result * all[i])
                         : combine == ncclMin  ? std::min(result, all[i])
                                               : std::max(result, all[i]);
            }
            write_bytes(target, results.data(), count * sizeof(T), stream);
        });
    });
}

/// Whether another rank has this one's GPU. NCCL_HOSTID names a rank's machine.
bool shares_gpu(const ncclComm& comm) {
    CUdeviceptr probe = 0;
    int gpu = 0;
    CUpointer_attribute question = CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
    void* answer = &gpu;
    driver_function<PFN_cuMemAlloc_v3020>("cuMemAlloc", 3020)(&probe, 1);
    driver_function<PFN_cuPointerGetAttributes_v7000>("cuPointerGetAttributes", 7000)(1, &question, &answer,
                                                                                      probe);
    driver_function<PFN_cuMemFree_v3020>("cuMemFree", 3020)(probe);
    const std::uint64_t own =
        std::hash<std::string>{}(kiln::detail::environment("NCCL_HOSTID") + ' ' + std::to_string(gpu));
    std::vector<std::uint64_t> all(static_cast<std::size_t>(comm.size));
    MPI_Allgather(&own, 1, MPI_UINT64_T, all.data(), 1, MPI_UINT64_T, comm.ranks);
    return std::count(all.begin(), all.end(), own) > 1;
}

void require_bytes(ncclDataType_t type) { require(type == ncclUint8, "moving this type is not implemented"); }

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

const char* ncclGetErrorString(ncclResult_t) { return "an error of the stand-in"; }
const char* ncclGetLastError(ncclComm_t comm) {
    return comm && comm->shares_gpu ? "Duplicate GPU detected" : "";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
    std::memset(id, id_mark, sizeof *id);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* made, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
    require(id.internal[NCCL_UNIQUE_ID_BYTES - 1] == id_mark, "a rank joins without the first rank's id");
    require(config->blocking == 0, "communicators that block are not implemented");
    ncclComm_t comm = *made = new ncclComm;
    comm->rank = rank;
    comm->size = size;
    return defer(comm, [=] {
        MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &comm->ranks);
        comm->shares_gpu = shares_gpu(*comm);
    });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
    *state = comm->pending.empty() ? ncclSuccess : ncclInProgress;
    if (comm->shares_gpu) *state = ncclInvalidUsage;
    if (stand_in_nccl_stalls) return ncclSuccess;
    for (const auto& work : std::exchange(comm->pending, {})) work();
    MPI_Waitall(static_cast<int>(comm->requests.size()), comm->requests.data(), MPI_STATUSES_IGNORE);
    comm->requests.clear();
    for (const auto& work : std::exchange(comm->on_arrival, {})) work();
    return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    return defer(comm, [=] { MPI_Comm_free(&comm->ranks); });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    require(comm->ranks == MPI_COMM_NULL, "a communicator is destroyed before it is finalised");
    delete comm;
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    ++stand_in_nccl_aborts;
    delete comm;
    return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
    is_in_group = true;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
    is_in_group = false;
    return ncclInProgress;
}

ncclResult_t ncclAllReduce(const void* source, void* target, size_t count, ncclDataType_t type,
                           ncclRedOp_t combine, ncclComm_t comm, cudaStream_t stream) {
    return reduce(source, target, count, 0, count, type, combine, comm, stream);
}

ncclResult_t ncclReduceScatter(const void* source, void* target, size_t share, ncclDataType_t type,
                               ncclRedOp_t combine, ncclComm_t comm, cudaStream_t stream) {
    return reduce(source, target, share * static_cast<std::size_t>(comm->size),
                  share * static_cast<std::size_t>(comm->rank), share, type, combine, comm, stream);
}

ncclResult_t ncclAllGather(const void* source, void* target, size_t share, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
    require_bytes(type);
    return defer(comm, [=] {
        const bytes all = gather(comm, source, share, stream);
        write_bytes(target, all.data(), all.size(), stream);
    });
}

ncclResult_t ncclBroadcast(const void* source, void* target, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
    require_bytes(type);
    return defer(comm, [=] {
        write_bytes(target, &gather(comm, source, count, stream)[count * static_cast<std::size_t>(root)],
                    count, stream);
    });
}

ncclResult_t ncclSend(const void* source, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
    require_bytes(type);
    return defer(comm, [=] {
        const auto buffer = std::make_shared<bytes>(download(source, count, stream));
        MPI_Isend(buffer->data(), static_cast<int>(count), MPI_BYTE, peer, 0, comm->ranks,
                  &comm->requests.emplace_back());
        comm->on_arrival.emplace_back([buffer] {});
    });
}

ncclResult_t ncclRecv(void* target, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
    require_bytes(type);
    // The real one may write before a send of the same group has read.
    spoil(target, count, stream);
    return defer(comm, [=] {
        const auto buffer = std::make_shared<bytes>(count);
        MPI_Irecv(buffer->data(), static_cast<int>(count), MPI_BYTE, peer, 0, comm->ranks,
                  &comm->requests.emplace_back());
        comm->on_arrival.emplace_back([=] { write_bytes(target, buffer->data(), count, stream); });
    });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
