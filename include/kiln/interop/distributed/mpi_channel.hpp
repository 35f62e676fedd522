#pragma once

#include <kiln/interop/distributed/rank_transfer.hpp>

#include <mpi.h>

namespace kiln::detail {

/// A private copy of an MPI communicator, on which no call waits longer than the timeout.
class mpi_channel {
public:
    mpi_channel(MPI_Comm parent, seconds limit) : timeout(checked_timeout(limit)) {
        if (!is_mpi_running())
            throw value_error("communicator: MPI is not running; make it between MPI_Init and MPI_Finalize");
        if (parent == MPI_COMM_NULL)
            throw value_error(
                "communicator: MPI_COMM_NULL has no ranks; pass one that this process belongs to");

        const auto copy = std::make_shared<MPI_Comm>();
        complete("communicator", copy,
                 [&](requests& started) { started.add(MPI_Comm_idup, parent, copy.get()); });
        handle_ = *copy;
        MPI_Comm_set_errhandler(handle_, MPI_ERRORS_RETURN);
        MPI_Comm_rank(handle_, &rank);
        MPI_Comm_size(handle_, &size);
    }
    mpi_channel(const mpi_channel&) = delete;
    mpi_channel& operator=(const mpi_channel&) = delete;
    ~mpi_channel() {
        if (!has_failed && is_mpi_running()) MPI_Comm_free(&handle_);
    }

    seconds timeout;
    int rank = 0;
    int size = 0;
    /// The ranks no longer agree on which message is next.
    bool has_failed = false;

    /// Every rank's value.
    template <plain_data T>
    std::vector<T> gather(std::string_view operation, const T& own) {
        const auto values = std::make_shared<std::vector<T>>(static_cast<std::size_t>(size), own);
        complete(operation, values, [&](requests& started) {
            started.add(MPI_Iallgather, MPI_IN_PLACE, 0, MPI_BYTE, values->data(), int{sizeof(T)}, MPI_BYTE,
                        handle_);
        });
        return *values;
    }

    bool is_same_everywhere(std::string_view operation, std::uint64_t own) {
        const auto bits = std::make_shared<std::array<std::uint64_t, 2>>(std::array{own, ~own});
        complete(operation, bits, [&](requests& started) {
            started.add(MPI_Iallreduce, MPI_IN_PLACE, bits->data(), 2, MPI_UINT64_T, MPI_BOR, handle_);
        });
        return ((*bits)[0] & (*bits)[1]) == 0;
    }

    /// Swaps the first value with the rank `to` and the second with the rank `from`. That of MPI_PROC_NULL
    /// comes back as it was.
    template <plain_data T>
    std::array<T, 2> swap(std::string_view operation, const std::array<T, 2>& own, int to, int from) {
        const auto values = std::make_shared<std::array<std::array<T, 2>, 2>>(std::array{own, own});
        complete(operation, values, [&](requests& started) {
            auto& [outgoing, incoming] = *values;
            started.add(MPI_Irecv, incoming.data(), int{sizeof(T)}, MPI_BYTE, to, from_receiver, handle_);
            started.add(MPI_Irecv, &incoming[1], int{sizeof(T)}, MPI_BYTE, from, from_sender, handle_);
            started.add(MPI_Isend, outgoing.data(), int{sizeof(T)}, MPI_BYTE, to, from_sender, handle_);
            started.add(MPI_Isend, &outgoing[1], int{sizeof(T)}, MPI_BYTE, from, from_receiver, handle_);
        });
        return (*values)[1];
    }

    /// For arrays of the host device.
    void run(const rank_transfer& work) {
        work.submit_with([&] {
            complete(work.operation, std::make_shared<rank_transfer>(work),
                     [&](requests& started) { start(work, started); });
        });
    }

private:
    enum message_tag { from_sender, from_receiver, elements };

    struct requests {
        std::string_view operation;
        std::vector<MPI_Request> list = {};

        template <class Function, class... Arguments>
        void add(Function function, Arguments... arguments) {
            check(function(arguments..., &list.emplace_back(MPI_REQUEST_NULL)));
        }

        bool are_done() {
            int answer = 0;
            check(MPI_Testall(static_cast<int>(list.size()), list.data(), &answer, MPI_STATUSES_IGNORE));
            return answer != 0;
        }

        void check(int result) const {
            if (result == MPI_SUCCESS) return;
            std::array<char, MPI_MAX_ERROR_STRING> text{};
            int length = 0;
            MPI_Error_string(result, text.data(), &length);
            throw communication_error(
                fmt::format("{}: MPI failed with {}; end the job with MPI_Abort", operation, text.data()));
        }
    };

    static bool is_mpi_running() {
        int has_started = 0;
        int has_ended = 0;
        MPI_Initialized(&has_started);
        MPI_Finalized(&has_ended);
        return has_started != 0 && has_ended == 0;
    }

    /// Starts some requests and waits for them. `buffers` owns all the memory that they use.
    template <class Start>
    void complete(std::string_view operation, const std::shared_ptr<const void>& buffers,
                  Start start_requests) {
        requests started{operation};
        try {
            start_requests(started);
            poll_ranks(operation, timeout, [&] { return started.are_done(); });
        } catch (...) {
            // MPI cannot cancel a collective, so a late answer may still be written there.
            has_failed = true;
            abandoned_ = new abandoned_buffers{buffers, abandoned_};
            throw;
        }
    }

    void start(const rank_transfer& work, requests& started) const {
        const void* source = work.sent ? first_element(*work.sent) : nullptr;
        void* target = work.received ? first_element(*work.received) : nullptr;
        const int sent = work.sent ? static_cast<int>(work.sent->size) : 0;
        const int received = work.received ? static_cast<int>(work.received->size) : 0;
        MPI_Datatype type = mpi_type(work.any_array().type);
        MPI_Op combine =
            std::array{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX}[static_cast<std::size_t>(work.combine)];
        switch (work.is) {
        case rank_transfer::pattern::all_reduce:
            return started.add(MPI_Iallreduce, source, target, received, type, combine, handle_);
        case rank_transfer::pattern::reduce_scatter:
            return started.add(MPI_Ireduce_scatter_block, source, target, received, type, combine, handle_);
        case rank_transfer::pattern::all_gather:
            return started.add(MPI_Iallgather, source, sent, type, target, sent, type, handle_);
        case rank_transfer::pattern::broadcast:
            return started.add(MPI_Ibcast, target, received, type, work.from, handle_);
        case rank_transfer::pattern::exchange:
            if (work.received)
                started.add(MPI_Irecv, target, received, mpi_type(work.received->type), work.from, elements,
                            handle_);
            if (work.sent) started.add(MPI_Isend, source, sent, type, work.to, elements, handle_);
        }
    }

    /// Types of fewer than four bytes are only moved, never combined.
    static MPI_Datatype mpi_type(dtype type) {
        switch (type) {
        case dtype::u32: return MPI_UINT32_T;
        case dtype::u64: return MPI_UINT64_T;
        case dtype::i32: return MPI_INT32_T;
        case dtype::i64: return MPI_INT64_T;
        case dtype::f32: return MPI_FLOAT;
        case dtype::f64: return MPI_DOUBLE;
        case dtype::c64: return MPI_C_FLOAT_COMPLEX;
        case dtype::c128: return MPI_C_DOUBLE_COMPLEX;
        default: return bytes_of(type) == 1 ? MPI_UINT8_T : MPI_UINT16_T;
        }
    }

    struct abandoned_buffers {
        std::shared_ptr<const void> buffers;
        const abandoned_buffers* earlier;
    };
    static inline thread_local const abandoned_buffers* abandoned_ = nullptr;

    MPI_Comm handle_ = MPI_COMM_NULL;
};

} // namespace kiln::detail
