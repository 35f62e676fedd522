#pragma once

#include <kiln/exec/cuda/families/contraction/schedule.hpp>

#include <cmath>

namespace kiln::detail::families::contraction {

/// What a tiling takes of a multiprocessor, and for about how long. Its `splits` are not looked at.
class estimate {
public:
    /// The sets of results that different blocks make, and the pieces into which each can be split.
    std::int64_t sets, pieces;
    /// These three are for each thread, and the last for a block.
    std::int64_t state_words, loaded_words = 0, registers;
    std::int64_t shared_bytes;

    /// The schedule has its axes and sizes.
    estimate(const schedule& plan, const division& parts, const tiling& tiles)
        : state_words(tiles.results_per_thread() * parts.state_bytes / 4), registers(28 + state_words),
          shared_bytes(tiles.depth_teams > 1
                           ? block_threads * tiles.counts[right] * parts.padded_state_bytes()
                           : 1024),
          plan_(plan), parts_(parts), tiles_(tiles) {
        for (std::size_t side = 0; side < sides; ++side) {
            const panel& held = parts.panels[side];
            if (held.shared_bytes == 0) continue;
            loaded_words += tiles.loads(side) * held.input_words;
            registers += tiles.counts[side] * ceil_div(held.shared_bytes, 4);
            shared_bytes += 2 * tiles.slice * tiles.pitch(side, held) * held.shared_bytes;
        }
        registers += loaded_words * 3 / 2;

        const std::int64_t down = ceil_div(plan.height, tiles.extent(left)),
                           across = ceil_div(plan.breadth, tiles.extent(right));
        sets = ceil_div(plan.batch, tiles.batch_teams) * down * across;
        pieces = ceil_div(plan.depth, tiles.slice);
        if (!plan.found.is_nested) return;
        pieces = plan.reduces_rows ? plan.length / plan.height / plan.breadth * down * across : across;
        sets /= pieces;
    }

    int resident_blocks(const schedule_limits& limits) const {
        return limits.resident(registers <= 64    ? 4
                               : registers <= 80  ? 3
                               : registers <= 144 ? 2
                                                  : 1,
                               block_threads, shared_bytes);
    }

    /// In cycles. The constants are fitted to an H100, where the choice is mostly within a tenth of the best.
    double time(std::int64_t splits, const schedule_limits& limits) const {
        const bool is_nested = plan_.found.is_nested;
        const std::int64_t turns = is_nested ? ceil_div(pieces, splits) : 1;
        const std::int64_t slices =
            is_nested ? turns * ceil_div(plan_.depth, tiles_.slice) : ceil_div(pieces, splits);
        std::int64_t levels = 0;
        for (std::int64_t rest = splits; !is_nested && rest > 1;
             rest = ceil_div(rest, 4 * tiles_.depth_teams))
            ++levels;

        const demands slice = for_slice(), once = for_results(turns, levels);
        const auto in_all = [&](double demands::*what) {
            return static_cast<double>(slices) * slice.*what + once.*what;
        };
        // Four warps issue at once, and a pass through the banks of shared memory takes a cycle.
        const double busy =
            block_threads / 32.0 * blend(in_all(&demands::instructions) / 4, in_all(&demands::bank_passes));
        const std::int64_t blocks = ceil_div(sets * splits, limits.multiprocessors);
        const std::int64_t waves = ceil_div(blocks, resident_blocks(limits));
        return blend(static_cast<double>(blocks) * blend(busy, in_all(&demands::bytes) / 24),
                     static_cast<double>(waves) * blend(in_all(&demands::waiting), busy));
    }

private:
    static constexpr double read_cycles = 800;

    /// The first two are for each warp.
    struct demands {
        double instructions, bank_passes, bytes, waiting;
    };

    static double real(std::int64_t count) { return static_cast<double>(count); }

    /// Two things at once take somewhat longer than the slower.
    static double blend(double a, double b) { return std::max(a, b) + std::min(a, b) / 4; }

    demands for_slice() const {
        const std::int64_t steps = tiles_.slice / tiles_.depth_teams;
        demands slice{
            real(16 + steps * tiles_.results_per_thread() * parts_.paired_instructions + 5 * loaded_words),
            real(3 * loaded_words), 0, read_cycles};
        for (std::size_t side = 0; side < sides; ++side) {
            const panel& held = parts_.panels[side];
            if (held.shared_bytes == 0) continue;
            const double words = real(steps * tiles_.counts[side] * ceil_div(held.shared_bytes, 4));
            const std::int64_t run = tiles_.run(side, held) * ceil_div(held.widest_shared, 4);
            const bool is_broadcast =
                run > 1 && tiles_.lanes[left] * tiles_.lanes[right] > tiles_.lanes[side];
            slice.instructions += words / real(run) + real(tiles_.loads(side) * held.instructions);
            slice.bank_passes += is_broadcast ? words / 2 : words;

            const std::int64_t size = std::array<std::int64_t, sides>{plan_.height, plan_.breadth, 1}[side];
            const std::int64_t own = std::min(tiles_.extent(side), size);
            const auto [part, whole] =
                plan_.reads_along_depth[side] ? std::pair{tiles_.slice, plan_.depth} : std::pair{own, size};
            // Reading under 64 bytes at a place saves less than its share.
            const double waste =
                part >= whole
                    ? 1
                    : std::sqrt(64 / real(std::clamp<std::int64_t>(part * held.input_bytes, 1, 64)));
            slice.bytes += waste * real(tiles_.batch_teams * own * tiles_.slice * held.input_bytes);
        }
        return slice;
    }

    /// Of so many tiles, and so many levels of the tree that combines blocks.
    demands for_results(std::int64_t turns, std::int64_t levels) const {
        const std::int64_t results = tiles_.results_per_thread(),
                           merging = tiles_.depth_teams > 1 ? 12 * state_words : 0;
        // Results that fill only part of a sector cost more than their bytes.
        const std::int64_t run =
            tiles_.lanes[right] * (tiles_.lanes[right] >= plan_.breadth ? tiles_.lanes[left] : 1);
        const std::int64_t stored = plan_.found.is_nested ? 0 : std::max(plan_.result_bytes, 8 / run);
        return {real(turns * (80 + 8 * results) + merging + levels * 4 * state_words), real(merging) / 2,
                real(block_threads / tiles_.depth_teams *
                     (results * stored + (levels > 0 ? 10 * state_words : 0))),
                real(2 * turns) * read_cycles + real(levels * (4000 + 200 * state_words))};
    }

    const schedule& plan_;
    const division& parts_;
    const tiling& tiles_;
};

} // namespace kiln::detail::families::contraction
