#pragma once

#include <kiln/algorithm/scatter.hpp>
#include <kiln/algorithm/select.hpp>
#include <kiln/algorithm/subscript_layout.hpp>
#include <kiln/core/config.hpp>
#include <kiln/runtime/order/pending_reads.hpp>

#include <mutex>

namespace kiln::detail {

class chosen_elements final : public pending_read, subscript_layout {
public:
    chosen_elements(const node_ptr& source, std::span<const any_subscript> subscripts)
        : subscript_layout(source, subscripts) {
        // What can be refused without a mask's count is refused now.
        shape common;
        for (const index_array& each : arrays) {
            if (!each.is_mask()) common = broadcast("index", common, each.values->extents);
        }
    }

    const node_ptr& copy() {
        const std::lock_guard lock{mutex_};
        is_waiting_ = false;
        if (copy_) return copy_;
        const stream_scope together = on_device();
        if (has_one_mask() && first == 0 && trailing_axes() == 0 &&
            arrays[0].values->extents == view->extents)
            return copy_ = compress(expr<bool>{arrays[0].values}, view, {});
        list_indices();
        return copy_ = evaluate(old_values());
    }

    void complete() override {
        const std::lock_guard lock{mutex_};
        if (is_waiting_) copy();
    }

    void forget_copy() {
        const std::lock_guard lock{mutex_};
        is_waiting_ = false;
    }

    void write(const node& given, const element_update* update) {
        const std::lock_guard lock{mutex_};
        common_context("assign", view->context, given.context);
        const stream_scope together = on_device();
        const auto values_for = [&](auto old) {
            node_ptr values = node_ptr::share(const_cast<node*>(&given));
            if (update) (*update)(old(), values);
            return values;
        };
        const bool is_same_for_all = std::all_of(
            given.extents.begin(), given.extents.end() - std::min(trailing_axes(), given.extents.rank()),
            [](std::int64_t extent) { return extent == 1; });
        if (has_one_mask() && is_same_for_all) {
            return assign(*view, *chosen_where(with_trailing_axes(arrays[0].values),
                                               values_for([&] { return view; }), view));
        }
        list_indices();
        index_expr offsets = offsets_in(layout_to_write(*view));
        const node_ptr values = fitted(values_for([&] { return old_values(); }), offsets.shape());
        // Equal indices need an order only if they can bring different values.
        if (has_one_mask() || is_same_for_all || context::current().device().is_host())
            return scatter(view, offsets, values, nullptr);
        if (offsets.size() == checked_size("index", common_))
            return write_in_order("assign", view, offsets, values);
        scatter(view, kiln::where(expr<bool>{with_trailing_axes(node_of(is_last_of_equals()))}, offsets, -1),
                values, nullptr);
    }

private:
    bool has_one_mask() const { return arrays.size() == 1 && arrays[0].is_mask(); }

    stream_scope on_device() const {
        std::vector<node_ptr> all{view};
        for (const index_array& each : arrays) all.push_back(each.values);
        return stream_scope{working_stream(context_for("index", all))};
    }

    /// Gives each array's positions among its own axes, in range. A mask's take a wait.
    void list_indices() {
        indices_.clear();
        common_ = {};
        for (const index_array& each : arrays) {
            indices_.push_back(each.is_mask()
                                   ? index_expr{flatnonzero(expr<bool>{each.values})}
                                   : in_range(index_expr{each.values},
                                              std::max<std::int64_t>(view->extents[each.axis], 1), wrap));
            common_ = broadcast("index", common_, indices_.back().shape());
        }
    }

    node_ptr with_trailing_axes(const node_ptr& value) const {
        axes added;
        for (int axis = -trailing_axes(); axis < 0; ++axis) added.push_back(axis);
        return added.empty() ? value : make_expand_dims(value, added);
    }

    /// The indices' share of the offsets in an array with these strides and the view's shape.
    index_expr steps_in(const axis_values& strides) const {
        index_expr total;
        for (std::size_t i = 0; i < arrays.size(); ++i) {
            shape own;
            layout place;
            for (int axis = arrays[i].axis; own.rank() < arrays[i].axes_taken(); ++axis) {
                place.strides[own.rank()] = strides[axis];
                own.push_back(std::max<std::int64_t>(view->extents[axis], 1));
            }
            const index_expr steps{gather_flat(make_counter("index", own, place), indices_[i])};
            total = i == 0 ? steps : total + steps;
        }
        return total;
    }

    /// Of the chosen elements, in the result's shape.
    index_expr offsets_in(const layout& place) const {
        shape extents = std::span{view->extents.begin(), view->extents.begin() + first};
        layout others = place;
        for (int axis = 0; axis < common_.rank(); ++axis) {
            extents.push_back(1);
            others.strides[extents.rank() - 1] = 0;
        }
        for (int axis = end; axis < view->extents.rank(); ++axis) {
            extents.push_back(view->extents[axis]);
            others.strides[extents.rank() - 1] = place.strides[axis];
        }
        return index_expr{make_counter("index", extents, others)} +
               index_expr{with_trailing_axes(node_of(steps_in(place.strides)))};
    }

    node_ptr old_values() const {
        if (is_in_memory(*view))
            return elements_at(view, offsets_in({0, view->as<node::leaf>()->place.strides}));
        return gather_flat(view, offsets_in(row_major(view->extents)));
    }

    static node_ptr fitted(node_ptr values, const shape& extents) {
        while (values->extents.rank() > extents.rank() && values->extents[0] == 1)
            values = make_subscript(values, std::array{subscript{0}});
        require_broadcasts_to("assign", values->extents, extents);
        return values;
    }

    /// Ordering the indices takes less than ordering all the elements that they stand for.
    expr<bool> is_last_of_equals() const {
        const shape indexed = std::span{view->extents.begin() + first, view->extents.begin() + end};
        const axis_values packed = row_major(indexed).strides;
        axis_values strides{};
        for (int axis = first; axis < end; ++axis) strides[axis] = packed[axis - first];
        const index_expr places = steps_in(strides), numbers = positions("index", common_);
        const node_ptr last = make_array("assign", dtype::i64, indexed, context::current());
        write_in_order("assign", last, places, node_of(numbers));
        return index_expr{gather_flat(last, places)} == numbers;
    }

    /// Making the copy writes, which asks for the copy again.
    std::recursive_mutex mutex_;
    bool is_waiting_ = true;
    node_ptr copy_;
    std::vector<index_expr> indices_;
    shape common_;
};

KILN_API std::shared_ptr<chosen_elements> choose(const node_ptr& source,
                                                 std::span<const any_subscript> subscripts) {
    return std::make_shared<chosen_elements>(source, subscripts);
}

KILN_API const node_ptr& copy_of(chosen_elements& chosen) { return chosen.copy(); }

KILN_API void keep_until_written(const std::shared_ptr<chosen_elements>& chosen) {
    pending_read::add(chosen);
}

KILN_API void forget_copy(chosen_elements& chosen) { chosen.forget_copy(); }

KILN_API void write(chosen_elements& chosen, const node& given, const element_update* update) {
    chosen.write(given, update);
}

} // namespace kiln::detail
