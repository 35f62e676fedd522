#pragma once

#include <kiln/core/hash.hpp>
#include <kiln/exec/cuda/families/contraction/estimate.hpp>

namespace kiln::detail::families::contraction {

/// Finds the tiling that fits and has the best estimate.
class tiling_search {
public:
    /// The schedule has its axes and sizes.
    tiling_search(const schedule& plan, const division& parts, const schedule_limits& limits)
        : plan_(plan), parts_(parts), limits_(limits), is_broad_(std::min(plan.height, plan.breadth) >= 64) {}

    /// Narrow matrices have hundreds of tilings. So that a loop over changing sizes neither searches those
    /// each time nor compiles many, theirs is found for rounded sizes, and remembered.
    tiling best() {
        if (is_broad_) return search();
        schedule similar = plan_;
        for (std::int64_t* size : {&similar.batch, &similar.height, &similar.breadth, &similar.depth})
            *size = rounded(*size);
        similar.length = plan_.length / plan_.height / plan_.breadth * similar.height * similar.breadth;
        std::uint64_t key = hash_seed;
        for (const std::int64_t each :
             {similar.batch, similar.height, similar.breadth, similar.depth,
              plan_.reduces_rows ? similar.length : 0,
              plan_.found.is_nested ? -plan_.result_bytes : plan_.result_bytes, limits_.multiprocessors})
            key = hash_step(key, static_cast<std::uint64_t>(each));
        key = parts_.hash(hash_step(key, std::bit_cast<std::uint32_t>(std::array{
                                             plan_.reads_along_depth[left], plan_.reads_along_depth[right],
                                             plan_.reads_along_depth[common], false})));

        thread_local std::array<std::pair<std::uint64_t, tiling>, 13> recent;
        auto& [known, tiles] = recent[key % recent.size()];
        if (known != key)
            std::tie(known, tiles) = std::pair{key, tiling_search{similar, parts_, limits_}.search()};
        try_splits(tiles, {plan_, parts_, tiles});
        return best_;
    }

private:
    static constexpr std::int64_t most_state_words = 64;
    static constexpr std::int64_t most_shared_bytes = 47 << 10;
    /// In the unrolled steps of a slice, which decide the time of the compile.
    static constexpr std::int64_t most_instructions = 1536;

    static std::int64_t rounded(std::int64_t size) {
        return size <= 16   ? size
               : size <= 64 ? ceil_div(size, 8) * 8
                            : static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(size)));
    }

    tiling search() {
        if (is_broad_) {
            try_lanes(16, 16);
            if (plan_.depth >= 1 << 14) try_lanes(8, 16);
        }
        for (std::int64_t across = block_threads; !is_broad_ && across >= 1; across /= 2) {
            for (std::int64_t down = block_threads / across; down >= 1; down /= 2) try_lanes(down, across);
        }
        // The bounds on a contraction's size make the least tiling fit.
        if (const tiling least; std::isinf(best_time_)) try_splits(least, {plan_, parts_, least});
        return best_;
    }

    void try_lanes(std::int64_t down, std::int64_t across) {
        // Reductions on top need the whole block for one tile.
        if (plan_.found.is_nested ? down * across < block_threads
                                  : down >= 2 * plan_.height || across >= 2 * plan_.breadth)
            return;
        for (const std::int64_t rows : {8, 4, 2, 1}) {
            for (const std::int64_t columns : {8, 4, 2, 1}) {
                tiling tiles{.counts{rows, columns, 1}, .lanes{down, across, 1}};
                if (is_broad_ ? rows != columns && (rows != 8 || columns != 4)
                              : !try_trimming(tiles, left, plan_.height) ||
                                    !try_trimming(tiles, right, plan_.breadth))
                    continue;
                const bool fits = tiles.results_per_thread() * parts_.state_bytes <= 4 * most_state_words &&
                                  (!plan_.found.is_nested || tiles.counts[left] * plan_.result_bytes <= 128);
                if (fits) try_teams(tiles);
            }
        }
    }

    /// Fits a lone tile to its side. False if a smaller count would do the same.
    static bool try_trimming(tiling& tiles, side own, std::int64_t size) {
        const std::int64_t wanted = ceil_div(size, tiles.lanes[own]);
        if (tiles.counts[own] >= 2 * wanted) return false;
        tiles.counts[own] = std::min(tiles.counts[own], wanted);
        return true;
    }

    void try_teams(tiling tiles) {
        const std::int64_t teams = tiles.depth_teams = block_threads / tiles.lanes[left] / tiles.lanes[right];
        try_slices(tiles);
        if (teams == 1 || plan_.batch < teams) return;
        tiles.depth_teams = 1;
        tiles.lanes[left] = std::min(tiles.lanes[left], plan_.height);
        tiles.lanes[right] = std::min(tiles.lanes[right], plan_.breadth);
        tiles.batch_teams = block_threads / tiles.lanes[left] / tiles.lanes[right];
        try_slices(tiles);
    }

    /// Takes the deepest that fits.
    void try_slices(tiling tiles) {
        for (std::int64_t steps = 32; steps >= 1; steps /= 2) {
            tiles.slice = steps * tiles.depth_teams;
            if (tiles.slice >= 2 * plan_.depth ||
                steps * tiles.results_per_thread() * parts_.paired_instructions > most_instructions)
                continue;
            if (tiles.depth_teams == 1 && tiles.slice <= (is_broad_ ? 4 : 16))
                tiles.slice = std::min(tiles.slice, plan_.depth);
            const estimate needs{plan_, parts_, tiles};
            if (needs.loaded_words <= (needs.state_words > 32 ? 12 : 20) &&
                needs.shared_bytes <= most_shared_bytes)
                return try_splits(tiles, needs);
        }
    }

    void try_splits(const tiling& tiles, const estimate& needs) {
        const std::int64_t serial = limits_.max_serial_rounds;
        const std::int64_t for_accuracy = plan_.found.is_nested ? ceil_div(needs.pieces, serial)
                                          : parts_.has_rounding
                                              ? ceil_div(plan_.depth, tiles.depth_teams * serial * serial)
                                              : 1;
        const std::int64_t wave = limits_.multiprocessors * needs.resident_blocks(limits_);
        std::int64_t tried = 0;
        for (const std::int64_t blocks :
             {std::int64_t{0}, limits_.multiprocessors, wave, 2 * wave, 4 * wave}) {
            const std::int64_t wanted = std::min(std::max(blocks / needs.sets, for_accuracy), needs.pieces);
            const std::int64_t splits = ceil_div(needs.pieces, ceil_div(needs.pieces, wanted));
            if (std::exchange(tried, splits) == splits) continue;
            if (const double time = needs.time(splits, limits_); time < best_time_) {
                std::tie(best_, best_time_) = std::tie(tiles, time);
                best_.splits = splits;
            }
        }
    }

    const schedule& plan_;
    const division& parts_;
    const schedule_limits& limits_;
    /// Such matrices have only a few tilings, so that a loop over changing sizes compiles few kernels.
    bool is_broad_;
    tiling best_;
    double best_time_ = std::numeric_limits<double>::infinity();
};

} // namespace kiln::detail::families::contraction
