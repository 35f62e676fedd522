#pragma once

#include <kiln/exec/cuda/families/stencil/reads.hpp>

namespace kiln::detail::families::stencil {

/// Planes, rows and columns: the last three axes of the points, along which a thread reuses what it reads.
inline constexpr int directions = 3;
inline constexpr int columns = 2;
using per_direction = std::array<std::int64_t, directions>;

/// How a table's index along one direction follows from a point and a place in its window.
struct walk {
    std::int64_t step = 0, dilation = 0, stride = 0;
    edge_rule rule = edge_rule::none;
    /// With a rule: the index of the first point's first tap, and its bound.
    std::int64_t start = 0, extent = 0;
    /// From the first tap to the last.
    std::int64_t span = 0;
};

/// The memory that some taps read, each at its own distance from the point.
struct table {
    /// At the first point's first tap, where an edge rule has not moved it. Only batch axes have strides.
    array_operand array;
    std::array<walk, directions> walks{};
    std::uint32_t fill = 0;
    /// The offsets that the taps may touch.
    reach footprint;

    bool moves_with_points() const {
        return std::ranges::any_of(walks, [](const walk& each) { return each.step != 0; });
    }
    bool moves_with_window() const {
        return std::ranges::any_of(walks, [](const walk& each) { return each.dilation != 0; });
    }
    bool has_rule(edge_rule wanted) const { return std::ranges::count(walks, wanted, &walk::rule) > 0; }
};

/// Arranges a program's axes as batch axes and three directions, each with at most one axis of the window.
class frame {
public:
    /// The batch axes' and then the directions'.
    shape extents;
    per_direction window{1, 1, 1};
    /// The elements of a short last axis, if that is merged with the one before it.
    std::int64_t channels = 1;

    frame() = default;

    /// The axes go in the memory order of `model`.
    frame(const program& code, axis_set window_axes, const axis_values& model) : code_(&code) {
        for (int axis = 0; axis < code.extents.rank(); ++axis) {
            if (window_axes.contains(axis) || code.extents[axis] == 1) continue;
            order_.push_back(axis);
            for (int i = order_.rank() - 1; i > 0 && std::abs(model[axis]) > std::abs(model[at(i - 1)]); --i)
                std::swap(order_[i], order_[i - 1]);
        }
        own_rank_ = order_.rank();
        if (own_rank_ > 1 && code.extents[order_[-1]] <= 8) {
            channel_axis_ = at(--own_rank_);
            channels = code.extents[channel_axis_];
        }
        for (int i = std::min(own_rank_ - directions, 0); i < own_rank_; ++i)
            extents.push_back(i < 0 ? 1 : code.extents[at(i)]);
        extents[-1] *= channels;
    }

    int batch_rank() const { return extents.rank() - directions; }
    std::int64_t extent_along(int direction) const { return extents[batch_rank() + direction]; }

    /// Finds the direction along which this read's window axis slides.
    bool try_pairing(int window_axis, const read& model) {
        for (int direction = columns; direction >= 0; --direction) {
            const auto slot = static_cast<std::size_t>(direction);
            if (window_axes_[slot] >= 0 || axis_of(direction) < 0) continue;
            window_axes_[slot] = window_axis;
            const std::optional<walk> found = walk_of(model, direction);
            if (found && found->step != 0 && found->dilation != 0) {
                window[slot] = code_->extents[window_axis];
                return true;
            }
            window_axes_[slot] = -1;
        }
        return false;
    }

    /// The read as a table of one tap.
    std::optional<table> table_of(const read& source) const {
        table made{{source.type, source.is_counter, source.memory, {source.at.straight.offset}},
                   {},
                   source.fill,
                   reach_of(code_->extents, source.at.straight.strides)};
        made.footprint = {made.footprint.lowest + made.array.place.offset,
                          made.footprint.highest + made.array.place.offset};
        for (const bounded_index& edge : source.at.edges())
            (edge.stride < 0 ? made.footprint.lowest : made.footprint.highest) +=
                edge.stride * (edge.extent - 1);
        for (int i = 0; i < batch_rank(); ++i)
            made.array.place.strides[i] = source.at.straight.strides[at(i)];

        std::size_t edges = 0;
        for (int direction = 0; direction < directions; ++direction) {
            const std::optional<walk> found = walk_of(source, direction);
            if (!found) return std::nullopt;
            made.walks[static_cast<std::size_t>(direction)] = *found;
            made.array.place.offset += found->start * found->stride;
            edges += found->rule != edge_rule::none ? 1 : 0;
        }
        return edges == source.at.count ? std::optional{made} : std::nullopt;
    }

    std::optional<array_operand> target_of(const array_operand& target) const {
        const std::optional<table> seen = table_of({target.type, false, target.memory, {target.place}});
        return seen && !seen->moves_with_window() ? std::optional{with_strides(*seen)} : std::nullopt;
    }

    array_operand with_strides(const table& whole) const {
        array_operand array = whole.array;
        for (int direction = 0; direction < directions; ++direction)
            array.place.strides[batch_rank() + direction] =
                whole.walks[static_cast<std::size_t>(direction)].stride;
        return array;
    }

private:
    int at(int position) const { return static_cast<int>(order_[position]); }

    /// -1 if the points have too few axes.
    int axis_of(int direction) const {
        const int position = own_rank_ - directions + direction;
        return position < 0 ? -1 : at(position);
    }

    std::optional<walk> walk_of(const read& source, int direction) const {
        const int axis = axis_of(direction), window_axis = window_axes_[static_cast<std::size_t>(direction)];
        if (axis < 0) return walk{};
        const axis_values& strides = source.at.straight.strides;
        const std::int64_t unit = direction == columns ? channels : 1;
        const std::int64_t by_place = window_axis < 0 ? 0 : strides[window_axis];
        const std::int64_t by_point = strides[unit > 1 ? channel_axis_ : axis];

        const auto edge = std::ranges::find(source.at.edges(), axis, &bounded_index::point_axis);
        if (edge != source.at.edges().end()) {
            const bool slides = edge->window_axis >= 0;
            if (strides[axis] != 0 || by_place != 0 || (slides && edge->window_axis != window_axis) ||
                (unit > 1 && (edge->step != 1 || edge->stride != unit * by_point)))
                return std::nullopt;
            return walk{edge->step, slides ? unit : 0,  edge->stride / unit,
                        edge->rule, edge->start * unit, edge->extent * unit};
        }
        if (strides[axis] != unit * by_point) return std::nullopt;
        if (by_point == 0 || by_place == 0) return walk{by_point != 0, by_place != 0, by_point + by_place};
        const std::int64_t stride = std::abs(by_point) < std::abs(by_place) ? by_point : by_place;
        const walk found{by_point / stride, by_place / stride, stride};
        const bool is_near = found.step > 0 && found.step <= 4 && found.dilation > 0 && found.dilation <= 8;
        return is_near && by_point % stride == 0 && by_place % stride == 0 ? std::optional{found}
                                                                           : std::nullopt;
    }

    const program* code_ = nullptr;
    axes order_;
    /// Without the channels.
    int own_rank_ = 0;
    int channel_axis_ = -1;
    std::array<int, directions> window_axes_{-1, -1, -1};
};

} // namespace kiln::detail::families::stencil
