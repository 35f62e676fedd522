#pragma once

#include <kiln/exec/cuda/kernel/schedule.hpp>

#include <optional>

namespace kiln::detail::families::tiles {

/// It sees the points as a stack of matrices, with columns that are close in the outputs and rows that are
/// close in the transposed inputs.
struct schedule final : detail::schedule {
    /// The first axes of the rows and of the columns.
    int row_axis = 0;
    int column_axis = 0;
    int tile_rows = 1;
    /// The staged inputs' vector length.
    int cross_width = 1;

    /// Of a matrix.
    std::int64_t rows = 1;
    std::int64_t columns = 1;
    /// Consecutive blocks take tiles below one another, rather than side by side.
    bool walks_down = false;
    /// The extents of the grid of tiles. Those beyond the matrix's two are 1.
    shape grid;

    explicit schedule(const program& code) : detail::schedule("tiles", code) {}

    /// Nothing unless the program is elementwise, and has a transposed input.
    static std::optional<schedule> choose(const program& code, const schedule_limits& limits);

    int tile_columns() const { return form.tile_size() / tile_rows; }

    void list_form(form_list add) const override {
        add("row_axis", row_axis);
        add("column_axis", column_axis);
        add("tile_rows", tile_rows);
        add("cross_width", cross_width);
    }

    void list_geometry(argument_list& list, bool) const override {
        list.axes("tiles", grid);
        list.numbers({{"rows", rows}, {"columns", columns}, {"walks_down", walks_down}});
    }

    inline kernel_source write(const program& code) const override;

    std::string summary(const program& code) const override {
        return summary_with(code, "", fmt::format("tiles of {} by {}, ", tile_rows, tile_columns()));
    }
};

} // namespace kiln::detail::families::tiles
