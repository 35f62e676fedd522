#pragma once

#include <kiln/core/layout.hpp>
#include <kiln/exec/cuda/kernel/limits.hpp>

#include <bit>

namespace kiln::detail {

enum class matrix_task : std::uint8_t { solve, upper_solve, invert, pivots, cholesky, eigh, svd, qr };

/// A matrix, and the columns of what is solved for or of the vectors that are wanted.
struct matrix_sizes {
    std::int64_t rows, columns, sides;
};

/// How the threads and the shared memory of a block are divided among matrices.
struct team_layout {
    /// Up to here a size is part of the kernel.
    static constexpr std::int64_t most_fixed = 8;

    int threads = 0;
    /// The threads of a team, and of each of its groups.
    int lanes = 1, group = 1;
    /// The elements that a team needs.
    std::int64_t room = 0;
    /// If not, a block has one team, whose room is in global memory.
    bool is_shared = false;

    team_layout(matrix_task task, const matrix_sizes& given, std::size_t element_bytes,
                const schedule_limits& limits) {
        const matrix_sizes most{bucket(given.rows), bucket(given.columns), bucket(given.sides)};
        const bool turns_columns = task >= matrix_task::eigh;
        const auto bytes = static_cast<std::int64_t>(element_bytes);
        if (turns_columns) group = power_of_two_below(most.rows / 8, 32);
        room = room_for(task, most);
        // Wider numbers would spill the registers of a larger team.
        const int most_lanes = task == matrix_task::svd && bytes == 4 ? 1024 : 512;
        if (!turns_columns)
            lanes = power_of_two_above(std::min(room * bytes / 160, std::max(most.rows, most.sides)), 128);
        else if (most.columns > 4)
            lanes = group * power_of_two_above((most.columns + 1) / 2, most_lanes / group);
        else
            lanes = group * power_of_two_above(room * bytes / (512 * group), 2);
        // Teams that share a warp start in different banks.
        if (lanes < 32) room = (ceil_div(room, lanes) | 1) * lanes;

        const std::int64_t available =
            std::min<std::int64_t>(48 << 10, limits.shared_bytes_per_multiprocessor);
        const std::int64_t teams = available / (room * bytes);
        threads = lanes > 32 ? lanes : power_of_two_below(teams * lanes, 128);
        is_shared = teams > 0 && threads >= 32;
        if (is_shared) return;
        threads = lanes = std::max(lanes, 32);
        room = room_for(task, given);
    }

private:
    /// 12, 16, 24, 32, 48 and so on, so that few kernels serve all sizes.
    static std::int64_t bucket(std::int64_t size) {
        if (size <= most_fixed) return size;
        const auto above = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(size)));
        return size <= above / 4 * 3 ? above / 4 * 3 : above;
    }

    /// All that the task's kernel takes.
    std::int64_t room_for(matrix_task task, const matrix_sizes& sizes) const {
        const auto taken = [&](std::int64_t rows, std::int64_t columns) {
            return (ceil_div(rows, group) | 1) * group * columns;
        };
        const auto [rows, columns, sides] = sizes;
        const std::int64_t both = taken(rows, columns + sides), values = taken(std::min(rows, columns), 1);
        if (task == matrix_task::svd) return both + taken(columns, sides > 0 ? columns : 0) + 2 * values;
        return task >= matrix_task::eigh ? both + values : both;
    }
};

} // namespace kiln::detail
