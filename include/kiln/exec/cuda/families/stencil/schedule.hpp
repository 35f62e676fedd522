#pragma once

#include <kiln/exec/cuda/families/stencil/neighbourhood.hpp>
#include <kiln/exec/cuda/kernel/combining.hpp>

namespace kiln::detail::families::stencil {

/// The elements of one table that a thread holds, as a bit for each column of each row.
class cells {
public:
    static constexpr std::int64_t most_rows = 48;
    static constexpr std::int64_t most_columns = 64;

    /// For a tile of so many points, and so many places of the window at once.
    cells(const neighbourhood& reads, std::size_t index, const per_direction& points,
          const per_direction& places) {
        const table& whole = reads.tables[index];
        std::array<std::uint64_t, directions> of_one_tap{};
        for (std::size_t i = 0; i < directions; ++i) {
            const walk& own = whole.walks[i];
            extents[i] = own.step * (points[i] - 1) + own.dilation * (places[i] - 1) + own.span + 1;
            if (extents[i] > (i == columns ? most_columns : most_rows)) return;
            for (std::int64_t k = 0; k < points[i] * places[i]; ++k)
                of_one_tap[i] |= std::uint64_t{1}
                                 << (k % points[i] * own.step + k / points[i] * own.dilation);
        }
        std::fill_n(rows_.begin(), extents[0] * extents[1], 0);
        count = 0;
        for (const tap& each : reads.taps) {
            if (each.table != index) continue;
            for (std::uint64_t planes = of_one_tap[0] << each.distance[0]; planes != 0;
                 planes &= planes - 1) {
                for (std::uint64_t rows = of_one_tap[1] << each.distance[1]; rows != 0; rows &= rows - 1)
                    rows_[place_of(std::countr_zero(planes), std::countr_zero(rows))] |= of_one_tap[2]
                                                                                         << each.distance[2];
            }
        }
        for (std::int64_t i = 0; i < extents[0] * extents[1]; ++i)
            count += std::popcount(rows_[static_cast<std::size_t>(i)]);
    }

    std::uint64_t in_row(std::int64_t plane, std::int64_t row) const { return rows_[place_of(plane, row)]; }

    per_direction extents{};
    /// More than any thread can hold, if they lie too far apart.
    std::int64_t count = 1 << 20;

private:
    std::size_t place_of(std::int64_t plane, std::int64_t row) const {
        return static_cast<std::size_t>(plane * extents[1] + row);
    }

    std::array<std::uint64_t, most_rows * most_rows> rows_;
};

/// A thread makes a tile of points from cells that it holds in registers. It takes a long window in blocks.
struct schedule final : detail::schedule {
    const neighbourhood& reads;
    per_direction tile{1, 1, 1};
    /// The places of the window in one block.
    per_direction places{1, 1, 1};
    /// The blocks' results are then combined in groups, which bounds the rounding error.
    bool has_many_rounds = false;
    /// How far before its first point a row's first tile starts, so that its results are aligned.
    std::int64_t head = 0;
    /// A block's threads along each direction, as powers of two.
    per_direction lane_bits{};
    /// The blocks along each axis.
    shape grid;

    explicit schedule(const neighbourhood& found) : detail::schedule("stencil", found.code), reads(found) {}

    /// Suits a large program that reads neighbouring elements more than once, or reads across an edge. The
    /// schedule is for `found.code`, which this makes of the program.
    static std::optional<schedule> choose(const program& whole, neighbourhood& found,
                                          const schedule_limits& limits);

    bool loops_along(std::size_t direction) const { return places[direction] < reads.axes.window[direction]; }

    /// Whether the window's last block may have fewer places than the others.
    bool has_partial_block() const {
        return std::ranges::any_of(std::array{0U, 1U, 2U},
                                   [&](std::size_t i) { return loops_along(i) && places[i] > 1; });
    }

    /// Where a table's first cell lies in a vector of `form.width` elements; -1 if that differs among
    /// threads.
    std::int64_t phase_of(const table& whole) const {
        const std::int64_t width = form.width;
        const walk& along = whole.walks[columns];
        std::int64_t steps = whole.walks[0].stride | whole.walks[1].stride |
                             (loops_along(columns) ? places[columns] * along.dilation : 0);
        for (const std::int64_t stride : whole.array.place.strides.values) steps |= stride;
        const bool suits = width > 1 && !whole.array.is_counter && along.stride == 1 && along.step != 0 &&
                           steps % width == 0;
        return suits ? (whole.array.place.offset - head * along.step) & (width - 1) : -1;
    }

    void list_form(form_list add) const override {
        lane_order{}.list(add);
        add("planes", tile[0]);
        add("rows", tile[1]);
        add("has_many_rounds", has_many_rounds);
        add("channels", has_rule_along(columns) ? reads.axes.channels : 1);
        for (std::size_t i = 0; i < directions; ++i) add({}, 2 * places[i] + (loops_along(i) ? 1 : 0));
        for (const table& each : reads.tables) {
            add({}, phase_of(each));
            add({}, 2 * each.fill + (each.walks[columns].stride == 1 ? 1 : 0));
            for (const walk& own : each.walks)
                add({}, (own.step * 64 + own.dilation) * 8 + static_cast<int>(own.rule));
        }
        for (const tap& each : reads.taps)
            add({}, (each.distance[0] * 64 + each.distance[1]) * 64 + each.distance[2]);
    }

    void list_geometry(argument_list& list, bool runs_backwards) const override {
        const per_direction& window = reads.axes.window;
        list.axes("grid", grid);
        list.numbers({{"head", head},
                      {"runs_backwards", runs_backwards},
                      {"length", reads.code.reduced_size()},
                      {"window_size", window[0] * window[1] * window[2]}});
        list.table("lane_bits", lane_bits);
        list.table("window", window);
        std::array<std::int64_t, 8 * program::max_arrays_of_low_rank + 1> bounds; // NOLINT(*-member-init)
        auto* next = bounds.begin();
        for (const table& each : reads.tables) {
            *next++ = each.array.place.offset - each.footprint.lowest;
            *next++ = each.footprint.highest - each.footprint.lowest;
            for (const walk& own : each.walks) {
                if (own.rule == edge_rule::none) continue;
                *next++ = own.start;
                *next++ = own.extent;
            }
        }
        list.table("bounds", {bounds.begin(), next});
        if (!reads.code.is_reduction()) return;
        list.scratch("void* partials", static_cast<std::size_t>(blocks * bytes_of_states(reads.code)));
        list.zeroed_scratch("unsigned* tickets", sizeof(unsigned));
    }

    /// A table's entries in `bounds`.
    static std::size_t bounds_of(const table& whole) {
        return 8 -
               2 * static_cast<std::size_t>(std::ranges::count(whole.walks, edge_rule::none, &walk::rule));
    }

    inline kernel_source write(const program& code) const override;
    int points_per_thread() const override {
        return static_cast<int>(tile[0] * tile[1] * tile[2] * places[0] * places[1] * places[2]);
    }
    bool runs_backwards(bool is_end_cached) const override {
        return is_end_cached && !reads.code.is_reduction();
    }

    std::string summary(const program& code) const override {
        const per_direction& window = reads.axes.window;
        const std::string windows =
            window == per_direction{1, 1, 1} ? "" : " in windows of " + to_string(shape{window});
        return summary_with(code, fmt::format(", a stencil of {} taps{}", reads.taps.size(), windows),
                            fmt::format("tiles of {}, ", to_string(shape{tile})));
    }

private:
    bool has_rule_along(std::size_t direction) const {
        return std::ranges::any_of(
            reads.tables, [&](const table& each) { return each.walks[direction].rule != edge_rule::none; });
    }
};

} // namespace kiln::detail::families::stencil
