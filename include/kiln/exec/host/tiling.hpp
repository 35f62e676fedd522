#pragma once

#include <kiln/plan/program.hpp>

#include <optional>

namespace kiln::detail {

/// Reorders a map with a transposed input into tiles, so that each cache line is used up while it is near.
class map_tiling {
public:
    /// The axis along which such an input lies, if there is one.
    static std::optional<int> axis_for(const program& code) {
        const int last = code.extents.rank() - 1;
        if (code.is_reduction() || code.has_rows() || last < 1 || last + 2 >= max_rank ||
            code.extents[last] < 4 * across)
            return std::nullopt;
        for (const array_operand& input : code.inputs) {
            const axis_values& strides = input.place.strides;
            if (input.is_counter || std::abs(strides[last]) * input.element_bytes() < 256) continue;
            for (int axis = 0; axis < last; ++axis) {
                if (std::abs(strides[axis]) == 1 && code.extents[axis] >= down) return axis;
            }
        }
        return std::nullopt;
    }

    /// Calls `run` on the whole tiles, and on those that the edges cut.
    static void for_each_piece(const program& code, int axis, auto run) {
        const int last = code.extents.rank() - 1;
        for (const part& rows : parts_of(code.extents[axis], down)) {
            for (const part& columns : parts_of(code.extents[last], across)) {
                if (rows.size == 0 || columns.size == 0) continue;
                program piece = code;
                split(piece, axis, rows);
                split(piece, last, columns);
                run(piece);
            }
        }
    }

private:
    static constexpr std::int64_t down = 32, across = 32;

    struct part {
        std::int64_t first, tiles, size;
    };

    static std::array<part, 2> parts_of(std::int64_t extent, std::int64_t size) {
        return {{{0, extent / size, size}, {extent - extent % size, 1, extent % size}}};
    }

    /// The axis comes to count tiles, and a new last one runs within them.
    static void split(program& code, int axis, const part& own) {
        const int added = code.extents.rank();
        code.extents[axis] = own.tiles;
        code.extents.push_back(own.size);
        program::for_each_array(code, [&](array_operand& array) {
            array.place.offset += own.first * array.place.strides[axis];
            array.place.strides[added] = array.place.strides[axis];
            array.place.strides[axis] *= own.size;
        });
    }
};

} // namespace kiln::detail
