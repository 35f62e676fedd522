#pragma once

#include <kiln/exec/cuda/families/tiles/schedule.hpp>
#include <kiln/exec/cuda/kernel/vector_access.hpp>

namespace kiln::detail::families::tiles {

class chooser {
public:
    chooser(const program& code, const schedule_limits& limits)
        : code_(code), limits_(limits), last_(code.extents.rank() - 1), plan_(code) {}

    /// Nothing if no input is transposed.
    std::optional<schedule> choose() {
        constexpr std::size_t most_inputs = 16;
        for (first_column_ = last_ + 1; first_column_ > 0 && plan_.columns < long_enough;)
            plan_.columns *= code_.extents[--first_column_];
        // An input that is closest along a long axis just before a short one is better tiled across the two.
        if (first_column_ < last_ && code_.extents[last_] >= long_enough / 2)
            plan_.columns = code_.extents[first_column_ = last_];
        if (first_column_ == 0 || code_.inputs.size() > most_inputs) return std::nullopt;

        const auto model = std::find_if(code_.inputs.begin(), code_.inputs.end(),
                                        [&](auto& input) { return is_transposed(input); });
        if (model == code_.inputs.end()) return std::nullopt;
        order_axes(*model);
        size_tiles(stage_inputs());
        shape_tiles(*model);
        lay_out_grid();
        return plan_;
    }

private:
    /// Elements in a run that makes good use of the memory's bursts.
    static constexpr std::int64_t long_enough = 64;

    /// Of those that are not columns, and not `taken`. -1 if the input varies along none.
    int closest_axis(const array_operand& input, axis_set taken = {}) const {
        const axis_values& strides = input.place.strides;
        int closest = -1;
        for (int axis = 0; axis < first_column_; ++axis) {
            if (strides[axis] == 0 || taken.contains(axis)) continue;
            if (closest < 0 || std::abs(strides[axis]) < std::abs(strides[closest])) closest = axis;
        }
        return closest;
    }

    /// Whether walking the columns would use little of each piece of memory fetched, and come back for the
    /// rest only after it has left the cache.
    bool is_transposed(const array_operand& input) const {
        const int across = closest_axis(input);
        if (input.is_counter || across < 0) return false;
        const std::int64_t step = std::abs(input.place.strides[across]);
        std::int64_t widest_gap = 0;
        for (int axis = first_column_; axis <= last_; ++axis)
            widest_gap = std::max(widest_gap, std::abs(input.place.strides[axis]));
        if (widest_gap <= step || step * input.element_bytes() >= 128) return false;
        if (widest_gap * input.element_bytes() > vector_bytes) return true;

        std::int64_t bytes_until_neighbour = widest_gap * input.element_bytes();
        for (int axis = across + 1; axis <= last_; ++axis) bytes_until_neighbour *= code_.extents[axis];
        return bytes_until_neighbour > limits_.cached_bytes;
    }

    void order_axes(const array_operand& model) {
        axis_set rows;
        plan_.row_axis = plan_.column_axis = first_column_;
        for (int axis = closest_axis(model); axis >= 0 && plan_.rows < long_enough;
             axis = closest_axis(model, rows)) {
            rows.insert(axis);
            plan_.rows *= code_.extents[axis];
            plan_.axis_order[--plan_.row_axis] = axis;
        }
        for (int axis = 0, next = 0; axis < first_column_; ++axis) {
            if (!rows.contains(axis)) plan_.axis_order[next++] = axis;
        }
    }

    /// Returns the shared memory that each point takes.
    std::int64_t stage_inputs() {
        const int across = plan_.axis_order[first_column_ - 1];
        std::int64_t bytes = 0;
        plan_.cross_width = vector_bytes;
        for (std::size_t i = 0; i < code_.inputs.size(); ++i) {
            const array_operand& input = code_.inputs[i];
            if (!is_transposed(input) || closest_axis(input) != across || bytes + input.element_bytes() > 64)
                continue;
            form_.patterns[i] = access_pattern::staged;
            bytes += input.element_bytes();
            const auto suits = [&](int width) {
                return width * input.element_bytes() <= vector_bytes && code_.extents[across] % width == 0 &&
                       vector_access{code_, across, across}.pattern_of(input, width) ==
                           access_pattern::packed;
            };
            while (plan_.cross_width > 1 && !suits(plan_.cross_width)) plan_.cross_width /= 2;
        }
        return bytes;
    }

    void size_tiles(std::int64_t staged_bytes) {
        const int per_thread =
            power_of_two_below(64 / std::max(staged_bytes, widest_element(code_)), copies_allowed(code_));
        vector_access{code_, last_, last_}.choose(form_, per_thread, true);
        plan_.cross_width = std::min(plan_.cross_width, per_thread);
        form_.unroll = std::min(per_thread / form_.width, 32);
        form_.resident_blocks = limits_.resident(code_.inputs.size() > 4 ? 2 : 4, form_.threads,
                                                 form_.tile_size() * staged_bytes);
    }

    /// Whether all runs of the array along the axes that `is_run` picks start on a sector of memory.
    template <class IsRun>
    bool starts_on_sectors(const array_operand& array, IsRun is_run) const {
        std::int64_t steps = array.place.offset;
        for (int axis = 0; axis <= last_; ++axis)
            steps |= is_run(axis) ? 0 : array.place.strides[plan_.axis_order[axis]];
        return steps * array.element_bytes() % 32 == 0;
    }

    /// Weighs the waste at the matrix's edges against the cost of short runs. That is many times higher for
    /// a write which shares its first and last sectors with other blocks.
    void shape_tiles(const array_operand& input) {
        const array_operand& output = code_.outputs.front().target;
        const bool reads_sectors = starts_on_sectors(
            input, [&](int axis) { return axis >= plan_.row_axis && axis < first_column_; });
        const bool writes_sectors =
            starts_on_sectors(output, [&](int axis) { return axis >= first_column_; });
        const int area = form_.tile_size();
        const auto cost = [&](int rows) {
            const std::int64_t down = ceil_div(plan_.rows, rows);
            const std::int64_t across = ceil_div(plan_.columns, area / rows);
            // What starting a run costs, in bytes moved, over the bytes of a mean run.
            const auto share = [](std::int64_t extra, std::int64_t run) {
                return static_cast<double>(extra) / static_cast<double>(run);
            };
            return static_cast<double>(down * across * area + plan_.rows * plan_.columns) *
                   (1 + share(down * (reads_sectors ? 8 : 12), plan_.rows * input.element_bytes()) +
                    share(across * (writes_sectors ? 8 : 160), plan_.columns * output.element_bytes()));
        };
        plan_.tile_rows = plan_.cross_width;
        for (int rows = 2 * plan_.cross_width; rows <= area / form_.width; rows *= 2) {
            if (cost(rows) < cost(plan_.tile_rows)) plan_.tile_rows = rows;
        }
        // The tile below reads the rest of some sectors, and must come while they are in the cache.
        plan_.walks_down = plan_.rows < plan_.columns &&
                           plan_.tile_rows * plan_.columns * input.element_bytes() > limits_.cached_bytes;
    }

    void lay_out_grid() {
        for (int axis = 0; axis <= last_; ++axis) {
            plan_.extents[axis] = code_.extents[plan_.axis_order[axis]];
            plan_.grid.push_back(axis < plan_.row_axis ? plan_.extents[axis] : 1);
        }
        plan_.grid[plan_.row_axis + (plan_.walks_down ? 1 : 0)] = ceil_div(plan_.rows, plan_.tile_rows);
        plan_.grid[plan_.row_axis + (plan_.walks_down ? 0 : 1)] =
            ceil_div(plan_.columns, plan_.tile_columns());
        plan_.blocks = 1;
        for (const std::int64_t count : plan_.grid) plan_.blocks *= count;
    }

    const program& code_;
    const schedule_limits& limits_;
    int last_;
    int first_column_ = 0;
    schedule plan_;
    kernel_form& form_ = plan_.form;
};

inline std::optional<schedule> schedule::choose(const program& code, const schedule_limits& limits) {
    if (code.has_rows() || code.is_reduction() || code.extents.rank() < 2 || is_small_map(code, limits) ||
        code.has_loop())
        return std::nullopt;
    return chooser{code, limits}.choose();
}

} // namespace kiln::detail::families::tiles
