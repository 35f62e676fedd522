#pragma once

#include <kiln/exec/cuda/families/contraction/schedule.hpp>

#include <cmath>

namespace kiln::detail::families::contraction {

/// Estimates the time of each tiling that fits, in cycles of a multiprocessor, and keeps the quickest.
class tiling_search {
public:
    /// The schedule has its axes and sizes.
    tiling_search(const program& code, const schedule& plan, const division& parts,
                  const schedule_limits& limits)
        : plan_(plan), parts_(parts), limits_(limits),
          outer_state_bytes_(plan.found.is_nested ? bytes_of_states(code) : 0),
          result_bytes_(plan.found.is_nested ? 0 : code.outputs[0].target.element_bytes()) {}

    tiling best() {
        // It always fits.
        try_splits(tiling{});
        best_time_ = std::numeric_limits<double>::infinity();
        for (std::int64_t across = block_threads; across >= 1; across /= 2) {
            for (std::int64_t down = block_threads / across; down >= 1; down /= 2) try_lanes(down, across);
        }
        return best_;
    }

    /// The sets of results that different blocks make, and the pieces into which each can be split.
    std::pair<std::int64_t, std::int64_t> sets_and_pieces(const tiling& tiles) const {
        const std::int64_t down = ceil_div(plan_.height, tiles.extent(left)),
                           across = ceil_div(plan_.breadth, tiles.extent(right));
        const std::int64_t all = ceil_div(plan_.batch, tiles.batch_teams) * down * across;
        if (!plan_.found.is_nested) return {all, ceil_div(plan_.depth, tiles.slice)};
        const std::int64_t pieces =
            plan_.reduces_rows ? plan_.length / plan_.height / plan_.breadth * down * across : across;
        return {all / pieces, pieces};
    }

    int resident_blocks(const tiling& tiles) const {
        std::int64_t registers = 28 + state_words(tiles);
        for (std::size_t side = 0; side < sides; ++side) {
            const panel& held = parts_.panels[side];
            registers += tiles.counts[side] * ceil_div(held.shared_bytes, 4) +
                         tiles.loads(side) * held.input_words * 3 / 2;
        }
        const int wanted = registers <= 64 ? 4 : registers <= 80 ? 3 : registers <= 144 ? 2 : 1;
        return limits_.resident(wanted, block_threads, shared_bytes(tiles));
    }

private:
    static constexpr std::int64_t most_state_words = 64;
    static constexpr std::int64_t most_shared_bytes = 47 << 10;
    /// In the unrolled steps of a slice, which decide the time of the compile.
    static constexpr std::int64_t most_instructions = 1536;

    std::int64_t state_words(const tiling& tiles) const {
        return tiles.results_per_thread() * parts_.state_bytes / 4;
    }

    std::int64_t shared_bytes(const tiling& tiles) const {
        std::int64_t bytes =
            tiles.depth_teams > 1 ? block_threads * tiles.counts[right] * parts_.padded_state_bytes() : 1024;
        for (std::size_t side = 0; side < sides; ++side)
            bytes +=
                2 * tiles.slice * tiles.pitch(side, parts_.panels[side]) * parts_.panels[side].shared_bytes;
        return bytes;
    }

    void try_lanes(std::int64_t down, std::int64_t across) {
        if (down >= 2 * plan_.height || across >= 2 * plan_.breadth) {
            // Reductions on top need the whole block for one tile.
            if (!plan_.found.is_nested || down * across < block_threads) return;
        }
        for (const std::int64_t rows : {8, 4, 2, 1}) {
            for (const std::int64_t columns : {8, 4, 2, 1}) {
                tiling tiles{.counts{rows, columns, 1}, .lanes{down, across, 1}};
                if (!try_trimming(tiles, left, plan_.height) || !try_trimming(tiles, right, plan_.breadth))
                    continue;
                if (tiles.results_per_thread() > 1 && state_words(tiles) > most_state_words) continue;
                if (tiles.counts[left] * outer_state_bytes_ <= 128) try_teams(tiles);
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
        const std::int64_t teams = block_threads / tiles.lanes[left] / tiles.lanes[right];
        if (teams > 1 && plan_.found.is_nested) return;
        tiles.depth_teams = teams;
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
        for (std::int64_t steps = std::int64_t{32}; steps >= 1; steps /= 2) {
            tiles.slice = steps * tiles.depth_teams;
            if (tiles.slice >= 2 * plan_.depth) continue;
            if (tiles.depth_teams == 1 && tiles.slice <= 16) tiles.slice = std::min(tiles.slice, plan_.depth);
            std::int64_t loaded = 0;
            for (std::size_t side = 0; side < sides; ++side)
                loaded += tiles.loads(side) * parts_.panels[side].input_words;
            if (loaded <= std::int64_t{state_words(tiles) > 32 ? 12 : 20} &&
                shared_bytes(tiles) <= most_shared_bytes &&
                steps * tiles.results_per_thread() * parts_.paired_instructions <= most_instructions)
                return try_splits(tiles);
        }
    }

    void try_splits(tiling tiles) {
        const auto [sets, pieces] = sets_and_pieces(tiles);
        const std::int64_t serial = limits_.max_serial_rounds;
        const std::int64_t for_accuracy = plan_.found.is_nested ? ceil_div(pieces, serial)
                                          : parts_.has_rounding
                                              ? ceil_div(plan_.depth, tiles.depth_teams * serial * serial)
                                              : 1;
        const std::int64_t wave = limits_.multiprocessors * resident_blocks(tiles);
        for (const std::int64_t blocks :
             {std::int64_t{0}, limits_.multiprocessors, wave, 2 * wave, 4 * wave}) {
            const std::int64_t wanted =
                std::clamp(std::int64_t{std::max(blocks / sets, for_accuracy)}, std::int64_t{1}, pieces);
            if (blocks > 0 && wanted == tiles.splits) continue;
            tiles.splits = ceil_div(pieces, ceil_div(pieces, wanted));
            const double time = time_of(tiles, sets, ceil_div(pieces, tiles.splits));
            if (time < best_time_) std::tie(best_, best_time_) = std::tie(tiles, time);
        }
    }

    /// What a block takes of each thing that may limit it.
    struct demands {
        /// For each thread. A pass through the banks of shared memory is as long as four instructions.
        double instructions = 0, bank_passes = 0;
        double bytes = 0, waits = 0;
    };

    demands for_slice(const tiling& tiles) const {
        const auto steps = static_cast<double>(tiles.slice / tiles.depth_teams); // NOLINT(*-integer-division)
        demands slice{16 + steps *
                               static_cast<double>(tiles.results_per_thread() * parts_.paired_instructions),
                      0, 0, 1};
        for (std::size_t side = 0; side < sides; ++side) {
            const panel& held = parts_.panels[side];
            const auto words = static_cast<double>(tiles.counts[side] * ceil_div(held.shared_bytes, 4));
            const auto run = static_cast<double>(tiles.run(side, held) * ceil_div(held.widest_shared, 4));
            const auto loads = static_cast<double>(tiles.loads(side) * held.input_words);
            const bool is_broadcast = run > 1 && tiles.lanes[left] * tiles.lanes[right] > tiles.lanes[side];
            slice.instructions +=
                steps * words / run + 5 * loads + static_cast<double>(tiles.loads(side) * held.instructions);
            slice.bank_passes += steps * words / (is_broadcast ? 2 : 1) + 3 * loads;
            // The cache hands out 64 bytes about as quickly as fewer.
            const std::int64_t size = side == left ? plan_.height : side == right ? plan_.breadth : 1;
            const std::int64_t own = std::min(tiles.extent(side), size);
            const auto [part, whole] =
                plan_.reads_along_depth[side] ? std::pair{tiles.slice, plan_.depth} : std::pair{own, size};
            const double waste =
                part >= whole
                    ? 1
                    : std::sqrt(std::max(
                          1.0, 64 / static_cast<double>(std::max<std::int64_t>(part * held.input_bytes, 1))));
            slice.bytes +=
                waste * static_cast<double>(tiles.batch_teams * own * tiles.slice * held.input_bytes);
        }
        return slice;
    }

    double time_of(const tiling& tiles, std::int64_t sets, std::int64_t pieces) const {
        const bool is_nested = plan_.found.is_nested;
        const auto turns = static_cast<double>(is_nested ? pieces : 1);
        const double slices =
            turns * static_cast<double>(is_nested ? ceil_div(plan_.depth, tiles.slice) : pieces);
        const demands slice = for_slice(tiles);
        const auto results = static_cast<double>(tiles.results_per_thread()),
                   words = static_cast<double>(state_words(tiles));
        const double levels = is_nested || tiles.splits == 1
                                  ? 0
                                  : std::ceil(std::log(tiles.splits) / std::log(4 * tiles.depth_teams));
        // Results that fill only part of a sector cost more than their bytes.
        const std::int64_t run =
            tiles.lanes[right] * (tiles.lanes[right] >= plan_.breadth ? tiles.lanes[left] : 1);
        const auto stored = static_cast<double>(is_nested ? 0 : std::max(result_bytes_, 8 / run));
        const auto holders = static_cast<double>(block_threads) / static_cast<double>(tiles.depth_teams);

        const double merging = tiles.depth_teams > 1 ? 12 * words : 0;
        const double instructions =
            slices * slice.instructions + turns * (80 + 8 * results) + merging + levels * 4 * words;
        const double passes = 4 * (slices * slice.bank_passes + merging / 2);
        const double bytes =
            slices * slice.bytes + holders * (results * stored + (levels > 0 ? 10 * words : 0));
        const double busy = block_threads / 128.0 * blend(instructions, passes);
        const double waiting = 800 * (slices + 2 * turns) + levels * (4000 + 200 * words);

        const std::int64_t each = ceil_div(sets * tiles.splits, limits_.multiprocessors);
        const auto waves = static_cast<double>(ceil_div(each, resident_blocks(tiles)));
        return blend(static_cast<double>(each) * blend(busy, bytes / 24), waves * blend(waiting, busy));
    }

    /// Two things at once take somewhat longer than the slower.
    static double blend(double a, double b) { return std::max(a, b) + std::min(a, b) / 4; }

    const schedule& plan_;
    const division& parts_;
    const schedule_limits& limits_;
    std::int64_t outer_state_bytes_, result_bytes_;
    tiling best_;
    double best_time_ = std::numeric_limits<double>::infinity();
};

} // namespace kiln::detail::families::contraction
