#pragma once

#include <kiln/exec/cuda/families/stencil/registers.hpp>
#include <kiln/exec/cuda/families/stencil/schedule.hpp>
#include <kiln/exec/cuda/kernel/fold_levels.hpp>
#include <kiln/exec/cuda/kernel/vector_access.hpp>

namespace kiln::detail::families::stencil {

/// Finding a stencil takes the host a few microseconds, which is as long as a general kernel takes for this
/// many reads.
inline bool repays_analysis(const program& whole, const schedule_limits& limits) {
    const std::int64_t reads =
        std::ssize(whole.reached) + std::ranges::count(whole.inputs, false, &array_operand::is_counter);
    return reads > 16 * limits.small_points / whole.points();
}

/// Quick, since every large statement is asked.
inline bool may_be_stencil(const program& whole) {
    if (!whole.reached.empty()) return true;
    int sharing = 0;
    for (const array_operand& input : whole.inputs) {
        if (input.is_counter || whole.footprint(input) < 64) continue;
        // The elements of overlapping windows take less room than their number.
        const auto [lowest, highest] = reach_of(whole.extents, input.place.strides);
        if (whole.footprint(input) > (highest - lowest + 1) * input.element_bytes()) return true;
        for (const array_operand* other = whole.inputs.data(); other != &input; ++other) {
            if (other->memory == input.memory && other->place.offset != input.place.offset && ++sharing > 2)
                return true;
        }
    }
    return whole.rank_of(axis_role::kept) < whole.extents.rank() && whole.extents.rank() > 2;
}

class chooser {
public:
    chooser(const neighbourhood& found, const schedule_limits& limits)
        : reads_(found), code_(found.code), limits_(limits), plan_(found) {}

    std::optional<schedule> choose() {
        if (!fits_kernel() || !is_worthwhile() || fold_levels{code_}.has_dependent_folds) return std::nullopt;
        instructions_ =
            instructions_in(code_) + 2 * std::ranges::count(code_.steps, nullptr, &step::function);
        const int most_points = most_points_in_tile(reads_);
        for (int width = std::min(widest_vector(), most_points); !try_width(width); width /= 2) {
            if (width == 1) return std::nullopt;
        }
        plan_.has_many_rounds = rounds() > limits_.max_serial_rounds;
        // A reduction spreads a long window over threads, which a few points need.
        if (rounds() > 2 * limits_.max_serial_rounds && code_.points() < 128 * limits_.multiprocessors)
            return std::nullopt;
        grow_tile(most_points);
        lay_out_grid();
        return plan_;
    }

private:
    static constexpr int threads = 128;
    /// These count the cells and results of a tile, not all of which are held at once: the most for a block
    /// of the window, for a tile that has grown, and for the least tile.
    static constexpr std::int64_t most_in_block = 128, most_when_grown = 200, most_registers = 400;
    static constexpr std::int64_t most_instructions = 2400;

    bool fits_kernel() const {
        const std::size_t array_words = 1 + code_.extents.size();
        std::size_t words = 14 + 6 * code_.extents.size() + (array_words + 1) * code_.outputs.size();
        for (const table& each : reads_.tables) words += array_words + schedule::bounds_of(each);
        for (const scalar_value& each : code_.scalars) words += bytes_of(each.type) > 8 ? 2U : 1U;
        for (const step& each : code_.steps) words += each.fold ? 1U : 0U;
        return words <= 500 && code_.steps.size() <= fold_levels::most_steps && code_.scalars.size() <= 255 &&
               code_.inputs.size() + code_.outputs.size() < kernel_form::max_arrays;
    }

    bool is_worthwhile() const {
        bool is_reused = reads_.taps.size() >= reads_.tables.size() + 2;
        for (const table& each : reads_.tables) {
            for (std::size_t i = 0; i < directions; ++i) {
                const walk& own = each.walks[i];
                if (own.step == 0) continue;
                // A transposed table is better tiled.
                if (!each.array.is_counter && std::abs(own.stride) < std::abs(each.walks[columns].stride))
                    return false;
                const bool overlaps = own.step < reads_.axes.window[i] &&
                                      own.dilation < reads_.axes.extent_along(static_cast<int>(i));
                is_reused = is_reused || (own.dilation != 0 && overlaps);
            }
        }
        return is_reused || reads_.has_gathers;
    }

    /// That all outputs allow, or for a total, the rows of the first table.
    int widest_vector() const {
        const bool is_line = reads_.axes.extent_along(1) == 1;
        std::int64_t widest = 1;
        for (const table& each : reads_.tables) {
            if (!each.array.is_counter && each.moves_with_points())
                widest = std::max(widest, each.array.element_bytes());
        }
        std::int64_t steps = 0;
        const auto add_strides = [&](const array_operand& array) {
            for (int axis = 0; axis + 1 < code_.extents.rank(); ++axis) steps |= array.place.strides[axis];
            steps |= array.place.strides[code_.extents.rank() - 1] == 1 ? 0 : 1;
        };
        if (code_.is_reduction()) add_strides(code_.inputs[0]);
        for (const output& each : code_.outputs) {
            if (each.fold) continue;
            add_strides(each.target);
            steps |= each.target.place.offset - code_.outputs[0].target.place.offset;
            widest = std::max(widest, each.target.element_bytes());
        }
        steps |= std::min(vector_bytes / widest, std::int64_t{is_line ? 8 : 4});
        return static_cast<int>(steps & -steps);
    }

    std::int64_t registers_for(const per_direction& tile, const per_direction& places) const {
        std::int64_t for_each_point = 0;
        for (const step& each : code_.steps)
            for_each_point += each.fold ? words_of(each.fold->state_bytes) : 0;
        std::int64_t total = std::max<std::int64_t>(for_each_point, 1) * tile[0] * tile[1] * tile[2];
        for (std::size_t i = 0; i < reads_.tables.size(); ++i)
            total += cells{reads_, i, tile, places}.count * words_of(bytes_of(code_.inputs[i].type));
        return total;
    }

    /// A thick window of doubles is bound by its reads from the cache, which only a larger tile saves.
    std::int64_t roominess() const {
        const per_direction& window = reads_.axes.window;
        const bool is_long = instructions_ * window[0] * window[1] * window[2] >= 200;
        return main_element(code_) == 8 && is_long && reads_.axes.extent_along(0) > 1 ? 2 : 1;
    }

    /// Whether the source would stay quick to compile.
    bool is_short(const per_direction& tile, const per_direction& places) const {
        return instructions_ * tile[0] * tile[1] * tile[2] * places[0] * places[1] * places[2] <=
               most_instructions * roominess();
    }

    std::int64_t rounds() const {
        std::int64_t count = 1;
        for (std::size_t i = 0; i < directions; ++i)
            count *= ceil_div(reads_.axes.window[i], plan_.places[i]);
        return count;
    }

    /// A window that is too much at once goes a plane, a row, or a part of a row at a time.
    bool try_width(int width) {
        per_direction& tile = plan_.tile = {1, 1, width};
        per_direction& places = plan_.places = reads_.axes.window;
        const auto fits = [&](std::int64_t registers) {
            return is_short(tile, places) && registers_for(tile, places) <= registers;
        };
        for (std::size_t i = 0; i < directions; ++i) {
            const bool is_last =
                std::all_of(places.begin() + i + 1, places.end(), [](auto n) { return n == 1; });
            while (places[i] > 1 && !fits(most_in_block))
                places[i] = is_last ? power_of_two_below(places[i] - 1, i == columns ? 16 : 8) : 1;
        }
        plan_.form.width = width;
        return width == 1 ? registers_for(tile, places) <= most_registers : fits(most_registers);
    }

    /// In percent, of the cells of a tile with twice the points. Plain floats do better with more threads
    /// instead, and a total has work for each tile to spread.
    std::int64_t growth_allowed() const {
        const bool has_window = plan_.places != per_direction{1, 1, 1} || rounds() > 1;
        return code_.is_reduction()                                              ? 190
               : main_element(code_) == 4 && plan_.form.width > 1 && !has_window ? 150
                                                                                 : 170;
    }

    /// Doubles the tile across rows or planes while that saves reads, or too few bytes are under way.
    void grow_tile(int most_points) {
        std::int64_t held = registers_for(plan_.tile, plan_.places);
        for (;;) {
            const std::int64_t points = plan_.tile[0] * plan_.tile[1] * plan_.tile[2];
            if (points >= most_points ||
                (limits_.small_points > 0 && code_.points() < points * limits_.multiprocessors * 1024))
                break;
            per_direction best{};
            std::int64_t least = (roominess() > 1 ? 460 : most_when_grown) + 1;
            for (const int direction : {1, 0}) {
                per_direction larger = plan_.tile;
                const std::int64_t extent = larger[static_cast<std::size_t>(direction)] *= 2;
                if (extent > reads_.axes.extent_along(direction) || !is_short(larger, plan_.places)) continue;
                if (const std::int64_t needed = registers_for(larger, plan_.places); needed < least)
                    std::tie(best, least) = std::pair{larger, needed};
            }
            const bool starves = points * main_element(code_) < 32 && held < 80;
            if (best[0] == 0 || (!starves && least * 100 > held * growth_allowed())) break;
            std::tie(plan_.tile, held) = std::pair{best, least};
        }
        held += words_of_later_results(code_) * plan_.tile[0] * plan_.tile[1] * plan_.tile[2];
        // With more, the compiler reads far ahead and fewer threads run. A tall tile would spill with fewer.
        const std::int64_t registers =
            std::min<std::int64_t>(held + 32, roominess() > 1                    ? 128
                                              : plan_.tile[1] >= 8 && held > 130 ? 80
                                                                                 : 64);
        plan_.form.threads = threads;
        plan_.form.resident_blocks = limits_.resident(static_cast<int>(65536 / threads / registers), threads);
    }

    /// Memory wants rows of 512 bytes. Where the arithmetic or the cache takes the time, it matters more that
    /// few lanes are idle, and that a block's threads share the planes around them.
    per_direction lanes_for(const per_direction& tiles) const {
        const bool is_heavy = instructions_ * plan_.places[0] * plan_.places[1] * plan_.places[2] > 64;
        const bool is_thick = std::ranges::any_of(reads_.tables, [&](const table& each) {
            return each.walks[0].span + each.walks[0].dilation * (reads_.axes.window[0] - 1) >= 4;
        });
        const std::int64_t row_bytes = is_thick ? 128 : 512, most_idle = tiles[columns] / (is_heavy ? 16 : 4);
        std::int64_t across = power_of_two_above(
            tiles[columns],
            std::clamp<std::int64_t>(row_bytes / (plan_.form.width * main_element(code_)), 8, threads));
        while (across > 8 && ceil_div(tiles[columns], across) * across > tiles[columns] + most_idle)
            across /= 2;
        const std::int64_t planes =
            is_thick ? power_of_two_below(tiles[0], std::min<std::int64_t>(threads / across, 4)) : 1;
        across = std::max(across, threads / planes / power_of_two_above(tiles[1], threads));
        return {planes, threads / planes / across, across};
    }

    void lay_out_grid() {
        kernel_form& form = plan_.form;
        const int last = code_.extents.rank() - 1;
        if (!code_.is_reduction()) plan_.head = code_.outputs[0].target.place.offset % form.width;
        const per_direction tiles{ceil_div(code_.extents[last - 2], plan_.tile[0]),
                                  ceil_div(code_.extents[last - 1], plan_.tile[1]),
                                  ceil_div(plan_.head + code_.extents[last], form.width)};
        const per_direction lanes = lanes_for(tiles);
        plan_.grid = code_.extents;
        for (std::size_t i = 0; i < directions; ++i) {
            plan_.lane_bits[i] = std::countr_zero(static_cast<std::uint64_t>(lanes[i]));
            plan_.grid[last - 2 + static_cast<int>(i)] = ceil_div(tiles[i], lanes[i]);
        }
        plan_.blocks = 1;
        for (const std::int64_t count : plan_.grid) plan_.blocks *= count;

        // Tiles and blocks of the window may reach beyond the arrays.
        std::int64_t largest = code_.points();
        const auto add_reach = [&](const array_operand& array, reach own) {
            const axis_values& strides = array.place.strides;
            const std::int64_t beyond = 2048 * std::abs(strides[last]) + 1024 * std::abs(strides[last - 1]) +
                                        128 * std::abs(strides[last - 2]);
            largest = std::max(largest, own.highest - own.lowest + beyond);
        };
        for (std::size_t i = 0; i < reads_.tables.size(); ++i)
            add_reach(code_.inputs[i], reads_.tables[i].footprint);
        for (const output& each : code_.outputs)
            add_reach(each.target, reach_of(code_.extents, each.target.place.strides));
        form.has_wide_indices = largest > limits_.max_narrow_index;
    }

    const neighbourhood& reads_;
    const program& code_;
    const schedule_limits& limits_;
    schedule plan_;
    std::int64_t instructions_ = 0;
};

inline std::optional<schedule> schedule::choose(const program& whole, neighbourhood& found,
                                                const schedule_limits& limits) {
    if (!repays_analysis(whole, limits) || !may_be_stencil(whole) || whole.has_loop() || !found.take(whole))
        return std::nullopt;
    return chooser{found, limits}.choose();
}

} // namespace kiln::detail::families::stencil
