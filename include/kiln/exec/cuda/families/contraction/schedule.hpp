#pragma once

#include <kiln/exec/cuda/families/contraction/panels.hpp>
#include <kiln/exec/cuda/kernel/combining.hpp>

namespace kiln::detail::families::contraction {

inline constexpr int block_threads = 256;

/// A team of threads makes a tile of results, a slice of the depth at a time. A block with several teams
/// gives them either different matrices of the batch, or different parts of each slice.
struct tiling {
    /// For each side: the rows or columns that a thread takes, and a team's threads along them.
    std::array<std::int64_t, sides> counts{1, 1, 1}, lanes{16, 16, 1};
    std::int64_t batch_teams = 1, depth_teams = 1;
    std::int64_t slice = 1;
    /// The blocks that share a tile's depth, or with reductions on top, the tiles beneath some results.
    std::int64_t splits = 1;

    std::int64_t extent(std::size_t side) const { return counts[side] * lanes[side]; }
    std::int64_t results_per_thread() const { return counts[left] * counts[right]; }

    /// The elements of a slice that each thread reads from memory.
    std::int64_t loads(std::size_t side) const {
        return ceil_div(batch_teams * extent(side) * slice, block_threads);
    }

    /// Those of a thread's elements that lie side by side in shared memory, to be read as a vector.
    std::int64_t run(std::size_t side, const panel& held) const {
        const std::int64_t either = counts[side] | std::max<std::int64_t>(16 / held.widest_shared, 1);
        return either & -either;
    }

    /// An odd number of vectors, so that neighbours in depth lie in different banks.
    std::int64_t pitch(std::size_t side, const panel& held) const {
        return (batch_teams * extent(side) / run(side, held) | 1) * run(side, held);
    }
};

struct schedule final : detail::schedule {
    detail::contraction found;
    tiling tiles;
    /// Where each group starts among the kernel's axes. The batch comes first.
    int first_row_axis = 0, first_column_axis = 0, first_depth_axis = 0;
    std::int64_t batch = 1, height = 1, breadth = 1, depth = 1;
    /// For each side: whether neighbouring threads read neighbours in depth, and the inputs that they read.
    std::array<bool, sides> reads_along_depth{};
    std::array<std::uint64_t, sides> panel_inputs{};
    /// The reductions on top take the rows too.
    bool reduces_rows = false;
    /// A thread sets its folds aside after so many slices, which bounds their rounding errors; 0 for never.
    std::int64_t slices_per_group = 0;
    lane_order order;

    /// The tiles of the batch, the rows and the columns, as the last of the kernel's axes.
    shape grid;
    /// The slices or tiles that `splits` blocks share.
    std::int64_t pieces = 1;
    bool may_split = false;
    /// Of an element of the first target, or with reductions on top, of their states.
    std::int64_t result_bytes = 0;
    /// What the blocks of a set pass on to each other.
    std::int64_t partial_bytes = 0;
    std::int64_t length;

    schedule(const program& code, const detail::contraction& structure)
        : detail::schedule("contraction", code), found(structure), length(code.reduced_size()) {}

    static std::optional<schedule> choose(const program& code, const schedule_limits& limits);

    void list_form(form_list add) const override {
        order.list(add);
        add("tile_rows", tiles.counts[left]);
        add("tile_columns", tiles.counts[right]);
        add("row_lanes", tiles.lanes[left]);
        add("column_lanes", tiles.lanes[right]);
        add("batch_teams", tiles.batch_teams);
        add("depth_teams", tiles.depth_teams);
        add("slice", tiles.slice);
        add("fits_height", tiles.extent(left) == height && height < 64);
        add("fits_breadth", tiles.extent(right) == breadth && breadth < 64);
        add("fits_depth", tiles.slice == depth);
        add("may_split", may_split);
        add("first_row_axis", first_row_axis);
        add("first_column_axis", first_column_axis);
        add("first_depth_axis", first_depth_axis);
        add("reduces_rows", reduces_rows);
        add("slices_per_group", slices_per_group);
        for (std::size_t side = 0; side < sides; ++side) {
            add({}, reads_along_depth[side]);
            add({}, panel_inputs[side]);
        }
    }

    void list_geometry(argument_list& list, bool) const override {
        list.axes("grid", grid);
        list.numbers({{"batch", batch},
                      {"height", height},
                      {"breadth", breadth},
                      {"depth", depth},
                      {"length", length},
                      {"splits", tiles.splits},
                      {"pieces", pieces},
                      {"pieces_per_split", ceil_div(pieces, tiles.splits)}});
        const auto sharing = static_cast<std::size_t>(tiles.splits > 1 ? blocks : 0);
        list.scratch("void* partials", sharing * static_cast<std::size_t>(partial_bytes));
        list.zeroed_scratch("unsigned* tickets", sharing * sizeof(unsigned));
    }

    inline kernel_source write(const program& code) const override;
    int points_per_thread() const override { return static_cast<int>(tiles.counts[right]); }

    std::string summary(const program& code) const override {
        return fmt::format(
            "over {}, a contraction of {} by {} by {}{}: {} block{} of {} threads, tiles of {}, {} a thread",
            to_string(code.extents), height, depth, breadth,
            batch > 1 ? fmt::format(", {} times", batch) : "", blocks, blocks == 1 ? "" : "s", form.threads,
            to_string({tiles.batch_teams, tiles.extent(left), tiles.slice, tiles.extent(right)}),
            to_string({tiles.counts[left], tiles.counts[right]}));
    }
};

} // namespace kiln::detail::families::contraction
