#pragma once

#include <kiln/interop/library/library_operands.hpp>

#include <chrono>
#include <thread>

namespace kiln {

/// How the ranks' elements are combined. For bool, sum and max are "or", and prod and min are "and".
/// @header{distributed}
enum class reduce_op : std::uint8_t { sum, prod, min, max };

/// Another rank did not answer in time, or the connection to it failed. The communicator is then unusable.
/// @header{distributed}
class communication_error : public error {
public:
    using error::error;
};

namespace detail {

/// One rank's part in a movement of data, on which all the ranks involved have agreed.
struct rank_transfer {
    enum class pattern : std::uint8_t { all_reduce, reduce_scatter, all_gather, broadcast, exchange };

    std::string_view operation;
    pattern is;
    /// Contiguous. A broadcast has one array as both, and an exchange may lack either.
    node_ptr sent = {};
    node_ptr received = {};
    reduce_op combine = reduce_op::sum;
    int to = 0;
    /// Also a broadcast's root.
    int from = 0;

    const node& any_array() const { return sent ? *sent : *received; }

    /// Calls `start` in stream order.
    template <class Start>
    fence_ptr submit_with(Start start) const {
        std::array<access, 2> accesses{{{sent ? storage_of(*sent) : nullptr, use::read},
                                        {received ? storage_of(*received) : nullptr, use::write}}};
        return submit(stream_for(*any_array().context), accesses, start, {"communication", 0});
    }
};

using seconds = std::chrono::duration<double>;

inline seconds checked_timeout(seconds timeout) {
    if (timeout > seconds{0}) return timeout;
    throw value_error(
        fmt::format("communicator: the timeout is {:g} s; it must be positive", timeout.count()));
}

/// Polls without a pause at first, since most answers come within microseconds and MPI moves data only while
/// it is being polled.
template <class Predicate>
void poll_ranks(std::string_view operation, seconds timeout, Predicate is_done) {
    const auto start = std::chrono::steady_clock::now();
    while (!is_done()) {
        const seconds waited = std::chrono::steady_clock::now() - start;
        if (waited > timeout) {
            throw communication_error(
                fmt::format("{}: another rank did not answer within {:g} s. It has died, is making another "
                            "call, or needs a longer timeout; end the job with MPI_Abort",
                            operation, timeout.count()));
        }
        if (waited < std::chrono::milliseconds{100})
            std::this_thread::yield();
        else
            std::this_thread::sleep_for(std::chrono::microseconds{100});
    }
}

} // namespace detail
} // namespace kiln
