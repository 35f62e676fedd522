#pragma once

#include <kiln/plan/node_data.hpp>
#include <kiln/plan/views.hpp>

#include <optional>

namespace kiln::detail {

/// How one array looks at the elements of a contiguous one in the same storage, so that it can look at the
/// formula that was to be stored there instead.
class view_of_store {
public:
    /// Nothing if the view reaches other elements, or is no slice, transpose, broadcast or reshape.
    static std::optional<view_of_store> find(const node& view, const node& stored) {
        const layout& place = view.as<node::leaf>()->place;
        const std::int64_t start = place.offset - stored.as<node::leaf>()->place.offset;
        if (!stored.is_flat || view.type != stored.type || start < 0 || start >= stored.size)
            return std::nullopt;

        const axis_values own = row_major(stored.extents).strides;
        view_of_store found{view.extents};
        for (int axis = 0; axis < stored.extents.rank(); ++axis)
            found.seen_.source[axis].start = start / own[axis] % stored.extents[axis];
        for (int axis = 0; axis < view.extents.rank() && !found.is_reshape_; ++axis) {
            if (view.extents[axis] > 1 && place.strides[axis] != 0)
                found.is_reshape_ = !found.follow(axis, place.strides[axis], stored.extents, own);
        }
        if (found.is_reshape_ && (!view.is_flat || view.size != stored.size || start != 0))
            return std::nullopt;
        return found;
    }

    /// The formula has the stored array's shape.
    node_ptr of(const node_ptr& formula) const {
        return is_reshape_ ? make_reshape(formula, seen_.extents) : make_view(formula, seen_);
    }

private:
    explicit view_of_store(const shape& extents) : seen_{extents} {}

    /// Gives an axis of the view to the one of the stored array that it walks, if it stays inside that.
    bool follow(int axis, std::int64_t stride, const shape& extents, const axis_values& own) {
        for (int source = 0; source < extents.rank(); ++source) {
            if (extents[source] == 1 || stride % own[source] != 0) continue;
            window::source_axis& walked = seen_.source[source];
            const std::int64_t step = stride / own[source];
            const std::int64_t last = walked.start + step * (seen_.extents[axis] - 1);
            if (walked.step != 0 || last < 0 || last >= extents[source]) return false;
            walked.step = step;
            walked.follows = axis;
            return true;
        }
        return false;
    }

    window seen_;
    bool is_reshape_ = false;
};

} // namespace kiln::detail
