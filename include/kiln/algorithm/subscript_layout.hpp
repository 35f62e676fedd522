#pragma once

#include <kiln/algorithm/index_range.hpp>
#include <kiln/algorithm/subscript.hpp>

namespace kiln::detail {

/// Applies the plain subscripts, and says which axes of that view each array stands for.
struct subscript_layout {
    struct index_array {
        /// Checked indices, or a mask.
        node_ptr values;
        /// Its first axis of the view. They follow one another.
        int axis;

        bool is_mask() const { return values->type == dtype::boolean; }
        /// A mask of rank 0 has a new one.
        int axes_taken() const { return is_mask() ? std::max(values->extents.rank(), 1) : 1; }
    };

    /// The arrays' axes are neighbours in it. The result has the arrays' common shape in their place.
    node_ptr view;
    std::vector<index_array> arrays;
    int first = 0, end = 0;

    subscript_layout(const node_ptr& source, std::span<const any_subscript> subscripts) {
        const int spare_axes = source->extents.rank() - axes_named(source->extents, subscripts);
        std::vector<subscript> plain;
        axes taken;
        // An integer counts as an array here. NumPy puts the arrays' axes first if anything stands between
        // them.
        int runs = 0, source_axis = 0, view_axis = 0;
        bool is_in_run = false;
        for (const any_subscript& next : subscripts) {
            const bool is_advanced = next.array || next.plain.is == role::position;
            if (is_advanced && !is_in_run && runs++ == 0) first = view_axis;
            is_in_run = is_advanced;
            const int count = next.plain.is == role::remaining_axes ? spare_axes : axes_of(next);
            if (next.array) {
                check(source, next.array, source_axis);
                arrays.push_back({next.array, taken.rank()});
                for (int i = 0; i < arrays.back().axes_taken(); ++i) {
                    plain.push_back(count > 0 ? subscript{all} : subscript{newaxis});
                    taken.push_back(view_axis++);
                }
            } else {
                plain.push_back(next.plain);
                view_axis += next.plain.is == role::new_axis ? 1 : is_advanced ? 0 : count;
            }
            source_axis += count;
        }
        if (runs > 1) first = 0;
        end = first;
        axes places;
        while (places.size() < taken.size()) places.push_back(end++);
        for (index_array& each : arrays) each.axis += first;
        view = make_subscript(source, plain);
        if (places != taken) view = make_moveaxis(view, taken, places);
    }

    int trailing_axes() const { return view->extents.rank() - end; }

private:
    using role = subscript::role;

    static int axes_of(const any_subscript& one) {
        if (one.array) return one.array->type == dtype::boolean ? one.array->extents.rank() : 1;
        return one.plain.is == role::position || one.plain.is == role::range ? 1 : 0;
    }

    static int axes_named(const shape& source, std::span<const any_subscript> subscripts) {
        int count = 0, ellipses = 0;
        for (const any_subscript& each : subscripts) {
            count += axes_of(each);
            ellipses += each.plain.is == role::remaining_axes ? 1 : 0;
        }
        if (ellipses > 1) throw index_error("index: ellipsis appears twice; give at most one");
        if (count <= source.rank()) return count;
        throw index_error(fmt::format(
            "index: subscripts for {} axes, but shape {} has {}; a mask counts for each of its own", count,
            to_string(source), source.rank()));
    }

    static void check(const node_ptr& source, const node_ptr& array, int axis) {
        common_context("index", source->context, array->context);
        if (array->type != dtype::boolean)
            return index_range{source, {"index", axis}}.check(index_expr{array});
        if (std::equal(array->extents.begin(), array->extents.end(), source->extents.begin() + axis)) return;
        throw shape_error(
            fmt::format("index: a mask of shape {} does not match shape {} from axis {} on; stretch it with "
                        "broadcast_to",
                        to_string(array->extents), to_string(source->extents), axis));
    }
};

} // namespace kiln::detail
