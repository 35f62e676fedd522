#pragma once

#include <kiln/plan/node_data.hpp>
#include <kiln/plan/views.hpp>

#include <bit>

namespace kiln::detail::einstein {

/// A label is a number below 64, and a set of them has a bit for each.
using label_list = shape;
using label_set = std::uint64_t;

inline label_set set_of(std::int64_t label) { return label_set{1} << label; }

inline label_set set_of(const label_list& list) {
    label_set all = 0;
    for (const std::int64_t label : list) all |= set_of(label);
    return all;
}

/// Those of the list that are in the set, in the list's order.
inline label_list among(const label_list& list, label_set wanted) {
    label_list found;
    for (const std::int64_t label : list) {
        if ((wanted & set_of(label)) != 0) found.push_back(label);
    }
    return found;
}

inline label_list joined(std::initializer_list<label_list> parts) {
    label_list all;
    for (const label_list& part : parts) {
        for (const std::int64_t label : part) all.push_back(label);
    }
    return all;
}

/// The rank, if the list lacks it.
inline int position_in(const label_list& list, std::int64_t label) {
    return static_cast<int>(std::ranges::find(list, label) - list.begin());
}

class label_extents {
public:
    label_extents() { extents_.fill(1); }

    std::int64_t& operator[](std::int64_t label) { return extents_.at(static_cast<std::size_t>(label)); }
    std::int64_t operator[](std::int64_t label) const { return extents_.at(static_cast<std::size_t>(label)); }

    shape of(label_list list) const {
        for (int axis = 0; axis < list.rank(); ++axis) list[axis] = (*this)[list[axis]];
        return list;
    }

    /// In double, which cannot overflow.
    double size_of(label_set labels) const {
        double size = 1;
        for (; labels != 0; labels &= labels - 1)
            size *= static_cast<double>((*this)[std::countr_zero(labels)]);
        return size;
    }

private:
    std::array<std::int64_t, 64> extents_;
};

/// A value with a label for each axis.
struct term {
    node_ptr value;
    label_list labels;

    /// With its axes in this order, and one of extent 1 for each label that it lacks.
    node_ptr aligned_with(const label_list& wanted) const {
        axes order, added;
        for (int axis = 0; axis < wanted.rank(); ++axis) {
            const int own = position_in(labels, wanted[axis]);
            own < labels.rank() ? order.push_back(own) : added.push_back(axis);
        }
        const node_ptr turned = std::ranges::is_sorted(order) ? value : make_transpose(value, &order);
        return added.empty() ? turned : make_expand_dims(turned, added);
    }
};

/// Two terms to multiply, and to sum over the labels that the result lacks. Both have each of those.
struct pair {
    const term &left, &right;
    label_list result;
    /// The result's axes are wanted in this order, and not only in some order.
    bool is_last;
    const label_extents& extents;

    label_set in_both() const { return set_of(left.labels) & set_of(right.labels); }
    label_list batch() const { return among(result, in_both()); }
    label_list rows() const { return among(left.labels, ~in_both()); }
    label_list columns() const { return among(right.labels, ~in_both()); }
    label_list depth() const { return among(left.labels, ~set_of(result)); }
};

} // namespace kiln::detail::einstein
