#pragma once

#include <kiln/interop/distributed/rank_group.hpp>

namespace kiln {

/// Moves arrays among the ranks of an MPI communicator: those on a GPU through NCCL, and those on the host
/// through MPI. As in MPI, a call returns when this rank's part is done. One thread may use it at a time.
/// @header{distributed}
class communicator {
public:
    /// All ranks make it together. Those on one machine take its GPUs in turn, unless KILN_DEVICE names one.
    /// @throws value_error if MPI is not running, or the timeout is not positive.
    /// @throws unsupported if a GPU needs NCCL and it is missing. @among_ranks
    explicit communicator(MPI_Comm ranks, std::chrono::duration<double> timeout = std::chrono::minutes{10})
        : group_(ranks, timeout) {}

    /// @{ As MPI's, for this communicator. @plain
    int rank() const noexcept { return group_.mpi.rank; }
    int size() const noexcept { return group_.mpi.size; }
    /// @}

    /// The longest wait for another rank, or for the device, at each step of a call.
    /// @throws value_error unless it is positive. @nowait
    void set_timeout(std::chrono::duration<double> timeout) {
        group_.mpi.timeout = detail::checked_timeout(timeout);
    }

    /// A stream on this rank's device. New arrays go there inside `stream_scope on{world.stream()}`. @plain
    kiln::stream stream() const { return detail::working_stream(group_.home); }

    /// Each element combined over all ranks.
    /// @throws value_error for complex numbers and anything but a sum. @among_ranks
    template <array_like A>
    auto all_reduce(const A& x, reduce_op combine = reduce_op::sum) {
        return reduce(detail::rank_transfer::pattern::all_reduce, x, combine);
    }

    /// This rank's equal share, along axis 0, of what all_reduce gives.
    /// @throws shape_error unless axis 0 splits evenly, and else as all_reduce. @among_ranks
    template <array_like A>
    auto reduce_scatter(const A& x, reduce_op combine = reduce_op::sum) {
        return reduce(detail::rank_transfer::pattern::reduce_scatter, x, combine);
    }

    /// All ranks' arrays, joined along axis 0. Single numbers give a vector. @among_ranks
    template <array_like A>
    auto all_gather(const A& x) {
        return gpu_array<typename A::value_type>{group_.all_gather(node_of(x))};
    }

    /// Writes the root's elements into every other rank's target.
    /// @throws index_error if there is no such rank. @among_ranks
    template <array_like Target>
    void broadcast(Target&& target, detail::any_integer root = 0) {
        detail::require_writable<Target>();
        group_.broadcast(node_of(target), root);
    }

    /// @{ One side of a transfer. The target has the same type and number of elements as what is sent.
    /// @throws index_error if there is no such rank. @throws value_error if it is this one. @among_ranks
    void send(const array_like auto& x, detail::any_integer to) {
        group_.exchange("send", node_of(x), to, {}, MPI_PROC_NULL);
    }

    template <array_like Target>
    void receive(Target&& target, detail::any_integer from) {
        detail::require_writable<Target>();
        group_.exchange("receive", {}, MPI_PROC_NULL, node_of(target), from);
    }
    /// @}

    /// A send and a receive at once, as MPI_Sendrecv. Either rank may be MPI_PROC_NULL, and the two arrays
    /// may overlap.
    /// @throws index_error if there is no such rank. @among_ranks
    template <array_like A, array_like Target>
    void exchange(const A& x, detail::any_integer to, Target&& target, detail::any_integer from) {
        detail::require_writable<Target>();
        group_.exchange("exchange", node_of(x), to, node_of(target), from);
    }

private:
    /// NCCL cannot combine bool or 16-bit integers, nor MPI 16-bit floats, so those travel wider.
    template <class A, class T = typename A::value_type>
    gpu_array<T> reduce(detail::rank_transfer::pattern is, const A& x, reduce_op combine) {
        const auto carried_as = [&]<class Wide>(Wide) -> gpu_array<T> {
            gpu_array<Wide> result{
                group_.reduce(is, detail::node_as<Wide>("reduce", x), detail::dtype_of<T>, combine)};
            if constexpr (std::same_as<Wide, T>)
                return result;
            else
                return astype<T>(result);
        };
        if constexpr (detail::narrow<T>)
            return x.context().device().is_host() ? carried_as(float{}) : carried_as(T{});
        else
            return carried_as(std::conditional_t<(sizeof(T) < sizeof(int)), int, T>{});
    }

    detail::rank_group group_;
};

} // namespace kiln
