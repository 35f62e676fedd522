#pragma once

#include <kiln/interop/distributed/nccl_channel.hpp>
#include <kiln/interop/distributed/rank_agreement.hpp>

#include <optional>

namespace kiln::detail {

/// A communicator without its element types.
class rank_group {
public:
    using pattern = rank_transfer::pattern;

    rank_group(MPI_Comm parent, seconds timeout) : mpi(parent, timeout), home(agree_on_home()) {
        if (!home.is_host()) nccl_.emplace(mpi, home);
    }

    mpi_channel mpi;
    context_state& home;

    /// `named` is the caller's element type, which `values` may have widened.
    node_ptr reduce(pattern is, const node_ptr& values, dtype named, reduce_op combine) {
        const std::string_view operation = is == pattern::all_reduce ? "all_reduce" : "reduce_scatter";
        const std::string_view name =
            std::array{"sum", "prod", "min", "max"}.at(static_cast<std::size_t>(combine));
        rank_transfer work{operation, is, {}, {}, combine};
        run_together(work, [&] {
            if (kind_of(named) == kind::complex && combine != reduce_op::sum) {
                throw value_error(
                    fmt::format("{}: complex numbers cannot be combined by {}; use sum, or take abs first",
                                operation, name));
            }
            prepare_new_result(work, values,
                               is == pattern::all_reduce ? values->extents : share_of(values->extents));
            return fmt::format("{} the {} of {}", operation, name, describe(*work.sent, named));
        });
        return work.received;
    }

    node_ptr all_gather(const node_ptr& values) {
        rank_transfer work{"all_gather", pattern::all_gather};
        run_together(work, [&] {
            shape extents = values->extents.empty() ? shape{1} : values->extents;
            extents[0] *= mpi.size;
            prepare_new_result(work, values, extents);
            return "all_gather " + describe(*work.sent, values->type);
        });
        return work.received;
    }

    void broadcast(const node_ptr& target, std::int64_t root) {
        rank_transfer work{"broadcast", pattern::broadcast};
        run_together(work, [&] {
            work.from = checked_rank("broadcast", root);
            work.sent = root == mpi.rank ? prepared("broadcast", target) : landing_for("broadcast", target);
            work.received = work.sent;
            return fmt::format("broadcast {} from rank {}", describe(*work.sent, target->type), root);
        });
        if (root != mpi.rank && work.received.get() != target.get()) assign(*target, *work.received);
    }

    /// A side whose rank is MPI_PROC_NULL is left out.
    void exchange(std::string_view operation, const node_ptr& values, std::int64_t to, const node_ptr& target,
                  std::int64_t from) {
        require_intact(operation);
        rank_transfer work{operation, pattern::exchange};
        work.to = is_rank(to) ? static_cast<int>(to) : MPI_PROC_NULL;
        work.from = is_rank(from) ? static_cast<int>(from) : MPI_PROC_NULL;
        const std::string disagreement = agree_with_neighbours(mpi, work, [&] {
            refuse_while_recording(operation);
            for (const std::int64_t rank : {to, from}) {
                if (rank != MPI_PROC_NULL) checked_rank(operation, rank);
            }
            prepare_exchange(work, values, target);
        });
        if (work.sent || work.received) run(work);
        if (work.received && work.received.get() != target.get()) assign(*target, *work.received);
        if (!disagreement.empty()) throw value_error(disagreement);
    }

private:
    /// The ranks of one machine take its GPUs in turn.
    context_state& agree_on_home() {
        std::array<char, MPI_MAX_PROCESSOR_NAME> machine{};
        int length = 0;
        MPI_Get_processor_name(machine.data(), &length);
        const auto machines = mpi.gather("communicator", machine);
        const auto place = std::count(machines.begin(), machines.begin() + mpi.rank, machine);

        context_state* chosen = nullptr;
        agree(mpi, "communicator", [&] {
            // Asking for the current context would open GPU 0 in every rank.
            const std::string setting = environment("KILN_DEVICE");
            const bool is_free_to_choose = (setting.empty() || setting == "cuda") && device::count() > 0;
            chosen = &state_of(
                context{is_free_to_choose ? device::cuda(place % device::count()) : choose_device(setting)});
            if (chosen->is_host()) return "use the host device";
            // One machine may lack it.
            library_for<nccl_library>(*chosen);
            return "use a GPU";
        });
        return *chosen;
    }

    void require_intact(std::string_view operation) const {
        if (mpi.has_failed)
            throw communication_error(
                fmt::format("{}: the communicator failed earlier; end the job with MPI_Abort", operation));
    }

    bool is_rank(std::int64_t rank) const { return rank >= 0 && rank < mpi.size; }

    int checked_rank(std::string_view operation, std::int64_t rank) const {
        if (is_rank(rank)) return static_cast<int>(rank);
        throw index_error(fmt::format("{}: there is no rank {}; use 0 to {}", operation, rank, mpi.size - 1));
    }

    shape share_of(shape extents) const {
        if (extents.empty() || extents[0] % mpi.size != 0) {
            throw shape_error(fmt::format("reduce_scatter: shape {} does not split among {} ranks; pad its "
                                          "first axis to a multiple of {}",
                                          to_string(extents), mpi.size, mpi.size));
        }
        extents[0] /= mpi.size;
        return extents;
    }

    void require_carriable(std::string_view operation, const node& values) const {
        refuse_while_recording(operation);
        const device where = context_of(values).device();
        if (!where.is_host() && where != home.device) {
            throw value_error(fmt::format("{}: the array is on {}, and this rank has {}; make it inside a "
                                          "stream_scope of the communicator's stream()",
                                          operation, to_string(where), to_string(home.device)));
        }
        if (where.is_host() && values.size > std::numeric_limits<int>::max()) {
            throw unsupported(fmt::format(
                "{}: MPI takes at most 2^31 - 1 elements, and shape {} has more; send it in parts", operation,
                to_string(values.extents)));
        }
    }

    node_ptr prepared(std::string_view operation, const node_ptr& values) const {
        require_carriable(operation, *values);
        return as_contiguous(values);
    }

    /// The target itself if it is contiguous.
    node_ptr landing_for(std::string_view operation, const node_ptr& target) const {
        require_carriable(operation, *target);
        return is_contiguous(*target)
                   ? target
                   : make_array(operation, target->type, target->extents, context_of(*target));
    }

    static bool overlap(const region& a, const region& b) {
        return std::less{}(a.address, b.address + b.bytes) && std::less{}(b.address, a.address + a.bytes);
    }

    static std::string describe(const node& array, dtype type) {
        return fmt::format("{} {} on {}", name_of(type), to_string(array.extents), place_of(array));
    }

    void prepare_new_result(rank_transfer& work, const node_ptr& values, const shape& extents) const {
        work.sent = prepared(work.operation, values);
        work.received = make_array(work.operation, values->type, extents, context_of(*work.sent));
    }

    void prepare_exchange(rank_transfer& work, const node_ptr& values, const node_ptr& target) const {
        if ((work.to == mpi.rank) != (work.from == mpi.rank)) {
            throw value_error(
                fmt::format("{}: rank {} would wait for itself; use exchange with it on both sides",
                            work.operation, mpi.rank));
        }
        if (work.to != MPI_PROC_NULL) work.sent = prepared(work.operation, values);
        if (work.from != MPI_PROC_NULL) work.received = landing_for(work.operation, target);
        if (!work.sent || !work.received) return;
        common_context(work.operation, work.sent->context, work.received->context);
        if (overlap(region_of(*work.sent), region_of(*work.received))) work.sent = evaluate(work.sent);
    }

    /// `prepare` fills in the arrays of a call that all ranks make, and describes it.
    template <class Prepare>
    void run_together(const rank_transfer& work, Prepare prepare) {
        require_intact(work.operation);
        agree(mpi, work.operation, prepare);
        if (work.sent->size > 0) run(work);
    }

    void run(const rank_transfer& work) {
        work.any_array().context->is_host() ? mpi.run(work) : nccl_->run(work);
    }

    std::optional<nccl_channel> nccl_;
};

} // namespace kiln::detail
