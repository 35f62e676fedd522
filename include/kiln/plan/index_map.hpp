#pragma once

#include <kiln/core/window.hpp>

namespace kiln::detail {

/// Says which element of a node a program needs at each of its points. Following a view only changes the map,
/// so views cost nothing at run time: they end up in the strides of the arrays beneath.
///
/// Axes count from the end and those of extent 1 are ignored, so one map serves all operands that broadcast.
class index_map {
public:
    /// The map of a node that broadcasts to the program's own axes.
    explicit index_map(int program_rank) : own_rank_(program_rank) {
        for (int axis = 0; axis < program_rank; ++axis) from_end_[axis].strides[program_rank - 1 - axis] = 1;
    }

    /// Where the elements of an array with this shape and layout lie, along the program's axes.
    layout place(const shape& extents, const layout& own) const {
        layout result{own.offset};
        const int rank = extents.rank();
        if (rank <= own_rank_) {
            for (int axis = 0; axis < rank; ++axis)
                result.strides[own_rank_ - rank + axis] = extents[axis] > 1 ? own.strides[axis] : 0;
            return result;
        }
        if (is_linear_) {
            const bool has_many =
                std::any_of(extents.begin(), extents.end(), [](std::int64_t n) { return n > 1; });
            if (has_many) accumulate(result, from_end_[0], 1);
            return result;
        }
        for (int axis = 0; axis < rank; ++axis) {
            if (extents[axis] > 1) accumulate(result, from_end_[rank - 1 - axis], own.strides[axis]);
        }
        return result;
    }

    /// The map of the source of a view that has this map.
    index_map behind(const window& view, int source_rank) const {
        index_map result{0};
        for (int axis = 0; axis < source_rank; ++axis) {
            const auto [start, step, follows, slides_with] = view.source[axis];
            layout& index = result.from_end_[source_rank - 1 - axis] = layout{start};
            if (step != 0 && view.extents[follows] > 1) {
                accumulate(index, from_end_[view.extents.rank() - 1 - follows], step);
            }
            if (slides_with >= 0 && view.extents[slides_with] > 1)
                accumulate(index, from_end_[view.extents.rank() - 1 - slides_with], 1);
        }
        return result;
    }

    /// The map of the flat source of a reshape that has this map and that shape.
    index_map behind_reshape(const shape& extents) const {
        index_map result{0};
        result.from_end_[0] = place(extents, row_major(extents));
        result.is_linear_ = true;
        return result;
    }

    /// The map of the operand of a reduction that has this map, when `row_axes` of the program walk its
    /// reduced axes.
    index_map behind_reduction(const shape& result_extents, const shape& operand, axis_set over,
                               const axes& row_axes) const {
        const bool keeps_axes = result_extents.rank() == operand.rank();
        index_map result{0};
        int next_row_axis = row_axes.rank();
        for (int back = 0, own_back = 0; back < operand.rank(); ++back) {
            const int axis = operand.rank() - 1 - back;
            if (!over.contains(axis)) {
                result.from_end_[back] = from_end_[keeps_axes ? back : own_back++];
            } else if (operand[axis] > 1) {
                result.from_end_[back].strides[static_cast<int>(row_axes[--next_row_axis])] = 1;
            }
        }
        return result;
    }

    /// Whether it is still what the constructor made of that rank.
    bool is_own(int program_rank) const { return own_rank_ == program_rank; }
    bool is_linear() const { return is_linear_; }

    /// Whether both pick the same elements of a node with that shape.
    bool agrees_with(const index_map& other, const shape& extents) const {
        for (int back = 0; back < extents.rank(); ++back) {
            const layout& mine = from_end_[back];
            const layout& theirs = other.from_end_[back];
            if (extents[-1 - back] > 1 &&
                (mine.offset != theirs.offset || mine.strides.values != theirs.strides.values))
                return false;
        }
        return is_linear_ == other.is_linear_;
    }

private:
    static void accumulate(layout& sum, const layout& term, std::int64_t factor) {
        sum.offset += factor * term.offset;
        for (int axis = 0; axis < max_rank; ++axis) sum.strides[axis] += factor * term.strides[axis];
    }

    /// The program's rank in the map that picks each element at its own point, and else 0.
    int own_rank_;
    /// Behind a reshape. The first entry below is then the node's row-major position, and there are no
    /// others.
    bool is_linear_ = false;
    /// The node's index along each axis, as a linear function of the program's indices.
    per_axis<layout> from_end_{};
};

} // namespace kiln::detail
