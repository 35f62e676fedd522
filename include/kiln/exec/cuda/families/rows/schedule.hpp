#pragma once

#include <kiln/exec/cuda/families/rows/fusion.hpp>
#include <kiln/exec/cuda/kernel/combining.hpp>

#include <optional>

namespace kiln::detail::families::rows {

/// When an input is read.
enum class read_time : std::uint8_t {
    /// Before all else, so that many reads are under way at once.
    first,
    /// At its first use, because it is likely to be in the cache.
    when_needed,
    /// At its first use, and one element serves the whole row.
    once_for_row
};

struct schedule final : detail::schedule {
    lane_order order;
    /// See `schedule_limits::small_points`. The number of lanes is then an argument.
    bool is_plain = false;
    /// The blocks and the threads that share a row.
    int blocks_per_row = 1;
    int lanes = 1;
    /// The chunks that each thread holds, and how many of those lie inside the row whatever its length.
    int held = 1;
    int surely_held = 0;
    std::array<read_time, row_limits::most_inputs> read_times{};

    std::int64_t results;
    /// The rows that are reduced to each result.
    std::int64_t length;
    std::int64_t row_length;

    explicit schedule(const program& code)
        : detail::schedule("rows", code), results(code.kept_size()), length(code.reduced_size()),
          row_length(code.row_length()) {}

    /// Suits any program with rows that is_worth_fusing.
    static std::optional<schedule> choose(const program& code, const schedule_limits& limits);

    void list_form(form_list add) const override {
        order.list(add);
        add("blocks_per_row", blocks_per_row);
        add("fixed_lanes", is_plain ? 0 : lanes);
        add("held", held);
        add("surely_held", surely_held);
        for (const read_time each : read_times) add({}, static_cast<int>(each));
    }

    void list_geometry(argument_list& list, bool) const override {
        list.numbers({{"results", results},
                      {"length", length},
                      {"row_length", row_length},
                      {"lanes_log2", std::countr_zero(static_cast<unsigned>(lanes))}});
    }

    inline kernel_source write(const program& code) const override;
    int points_per_thread() const override { return held * form.width * form.unroll; }

    std::string summary(const program& code) const override {
        const std::string clusters =
            blocks_per_row > 1 ? fmt::format(" in clusters of {} blocks", blocks_per_row) : "";
        return summary_with(code, fmt::format(", holding rows of {}{}", row_length, clusters), "");
    }
};

} // namespace kiln::detail::families::rows
