#pragma once

#include <kiln/interop/distributed/mpi_channel.hpp>

// Before any data moves, the ranks compare their calls over MPI: NCCL and MPI answer calls that differ with a
// hang or with wrong data. A rank that refuses its own arguments takes part too. Otherwise the others would
// wait for it, and then take its next call for this one.

namespace kiln::detail {

/// Text of a fixed size, for sending.
using rank_note = std::array<char, 256>;

inline rank_note note_of(std::string_view text) {
    rank_note result{};
    text.copy(result.data(), result.size() - 1);
    return result;
}

inline std::string_view place_of(const node& array) {
    return context_of(array).device().is_host() ? "the host" : "a GPU";
}

/// If `prepare` throws, `tell` gets the reason first.
template <class Prepare, class Tell>
auto telling_of_refusal(Prepare prepare, Tell tell) {
    try {
        return prepare();
    } catch (const error& refusal) {
        try {
            tell(refusal.what());
        } catch (const error&) {
            // The refusal says more than the disagreement or the timeout that follows from it.
        }
        throw;
    }
}

inline void require_same_intention(mpi_channel& ranks, std::string_view operation,
                                   std::string_view intention) {
    const rank_note own = note_of(intention);
    if (ranks.is_same_everywhere(operation, stable_hash(own.data()))) return;
    const std::vector<rank_note> notes = ranks.gather(operation, own);
    const auto other =
        std::find_if(notes.begin(), notes.end(), [&](const rank_note& each) { return each != notes[0]; });
    throw value_error(
        fmt::format("{}: rank 0 wants to {}, and rank {} to {}; all ranks must make the same call", operation,
                    notes[0].data(), other - notes.begin(), other->data()));
}

/// Throws on every rank unless `prepare` returns the same text on all. It must do all that can fail on one
/// rank alone, such as allocating.
template <class Prepare>
void agree(mpi_channel& ranks, std::string_view operation, Prepare prepare) {
    const auto give_up = [&](const char* reason) {
        require_same_intention(ranks, operation, fmt::format("give up ({})", reason));
    };
    require_same_intention(ranks, operation, telling_of_refusal(prepare, give_up));
}

/// The like for an exchange, whose arrays `prepare` fills in. Leaves only the sides that have elements and
/// suit the other rank, so that one mistake does not strand a third rank. Returns what was wrong.
template <class Prepare>
std::string agree_with_neighbours(mpi_channel& ranks, rank_transfer& work, Prepare prepare) {
    telling_of_refusal(prepare, [&](const char* reason) {
        const rank_note nothing = note_of(fmt::format("nothing ({})", reason));
        const auto other = [&](int rank) { return rank == ranks.rank ? MPI_PROC_NULL : rank; };
        ranks.swap(work.operation, std::array{nothing, nothing}, other(work.to), other(work.from));
    });

    const auto offer = [](const node_ptr& side) {
        return side ? note_of(fmt::format("{} elements of {} on {}", side->size, name_of(side->type),
                                          place_of(*side)))
                    : rank_note{};
    };
    const std::array own{offer(work.sent), offer(work.received)};
    const std::array theirs = ranks.swap(work.operation, own, work.to, work.from);
    std::string disagreement;
    const auto compare = [&](node_ptr& side, int sender, const rank_note& given, int receiver,
                             const rank_note& expected) {
        if (given != expected) {
            disagreement = fmt::format("{}: rank {} sends {}, and rank {} expects {}; they must be the same",
                                       work.operation, sender, given.data(), receiver, expected.data());
        }
        if (side && (given != expected || side->size == 0)) side = {};
    };
    compare(work.sent, ranks.rank, own[0], work.to, theirs[0]);
    compare(work.received, work.from, theirs[1], ranks.rank, own[1]);
    return disagreement;
}

} // namespace kiln::detail
