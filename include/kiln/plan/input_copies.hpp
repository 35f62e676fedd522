#pragma once

#include <kiln/plan/collapse.hpp>
#include <kiln/plan/executor.hpp>
#include <kiln/plan/overlap.hpp>

namespace kiln::detail {

/// A GPU copies about this much in the time of one launch.
inline constexpr std::int64_t bytes_per_launch = 4 << 20;

/// Copies the inputs that a program would overwrite, where that is cheaper than sending its results through
/// temporaries.
class input_copies {
public:
    /// Whether the program is now safe to run as it is. The copies live until `clear`.
    bool protect(program& code, executor& target) {
        if (code.reduced_size() == 0) return true;
        if (overwrites_reached(code)) return false;
        if (!list_if_cheaper(code)) return false;
        while (!waiting_.empty()) copy_some(code, target);
        return true;
    }

    void clear() { copies_.clear(); }

private:
    /// The program's extents along which the array has different elements.
    static shape own_extents(const program& code, const array_operand& array) {
        shape extents;
        for (int axis = 0; axis < code.extents.rank(); ++axis) {
            if (code.extents[axis] > 1 && array.place.strides[axis] != 0)
                extents.push_back(code.extents[axis]);
        }
        return extents;
    }

    bool list_if_cheaper(program& code) {
        waiting_.clear();
        std::int64_t spent = 0;
        for (array_operand& input : code.inputs) {
            if (!overwrites(code, input)) continue;
            const bool shares_launch =
                !waiting_.empty() && own_extents(code, input) == own_extents(code, *waiting_.back());
            spent += code.footprint(input) + (shares_launch ? 0 : bytes_per_launch);
            if (spent >= cost_of_copying_results(code)) return false;
            waiting_.push_back(&input);
        }
        return true;
    }

    static std::int64_t cost_of_copying_results(const program& code) {
        std::int64_t bytes = 0;
        code.for_each_target(
            [&](const array_operand& each) { bytes += code.footprint(each) + bytes_per_launch; });
        return bytes;
    }

    /// With no gaps, and the axes in the array's own order, on which the choice of folds has relied.
    static layout packed_like(const program& code, const array_operand& array) {
        layout packed;
        array_operand rest = array;
        std::int64_t stride = 1;
        for (int axis = code.fastest_axis(rest); axis >= 0; axis = code.fastest_axis(rest)) {
            packed.strides[axis] = std::exchange(stride, stride * code.extents[axis]);
            rest.place.strides[axis] = 0;
        }
        return packed;
    }

    static array_operand on_own_axes(const program& code, array_operand array) {
        const axis_values strides = std::exchange(array.place.strides, {});
        for (int axis = 0, own = 0; axis < code.extents.rank(); ++axis) {
            if (code.extents[axis] > 1 && strides[axis] != 0) array.place.strides[own++] = strides[axis];
        }
        return array;
    }

    /// One kernel takes the last inputs that have one shape.
    void copy_some(const program& code, executor& target) {
        const shape extents = own_extents(code, *waiting_.back());
        copying_.restart(extents, {});
        while (!waiting_.empty() && copying_.outputs.size() < program::usual_outputs &&
               own_extents(code, *waiting_.back()) == extents) {
            array_operand& input = *waiting_.back();
            waiting_.pop_back();
            const array_operand original = input;
            input = elements_of(
                *copies_.emplace_back(target.temporary(input.type, extents, "a target overlaps this input")));
            input.place = packed_like(code, original);
            copying_.add(output{copying_.add(on_own_axes(code, original)), on_own_axes(code, input)});
        }
        collapse(copying_);
        target.run(copying_);
    }

    std::vector<array_operand*> waiting_;
    std::vector<node_ptr> copies_;
    program copying_;
};

} // namespace kiln::detail
