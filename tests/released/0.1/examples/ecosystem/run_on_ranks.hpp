#pragma once

#include <kiln/distributed.hpp>

#include <charconv>

/// Runs `work(world)` with new arrays going to this rank's GPU. An error on any rank ends them all.
template <class Work>
int run_on_ranks(Work work) {
    MPI_Init(nullptr, nullptr);
    try {
        kiln::communicator world{MPI_COMM_WORLD};
        const kiln::stream_scope on{world.stream()};
        work(world);
    } catch (const kiln::error& failure) {
        fmt::print(stderr, "{}\n", failure.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return MPI_Finalize();
}

/// This rank's part of `count` rows. The parts differ by at most one row.
inline kiln::slice share_of(std::int64_t count, const kiln::communicator& world) {
    return {count * world.rank() / world.size(), count * (world.rank() + 1) / world.size()};
}

inline std::int64_t whole_number(std::string_view text, std::int64_t least, std::int64_t most) {
    std::int64_t value = 0;
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
    if (failure != std::errc{} || end != text.end() || value < least || value > most)
        throw kiln::value_error(fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
    return value;
}
