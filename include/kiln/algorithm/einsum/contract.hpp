#pragma once

#include <kiln/algorithm/einsum/order.hpp>
#include <kiln/array/reductions.hpp>

#include <optional>

namespace kiln::detail::einstein {

/// What depends on the element type.
struct arithmetic {
    node_ptr (*total)(const node_ptr& value, const axes& over);
    node_ptr (*sum_of_products)(const node_ptr& a, const node_ptr& b, const axes& over);
    /// Gives the pair's result if another library makes it more quickly. Its labels may be in any order.
    std::optional<term> (*by_library)(const pair& wanted);
};

template <class T>
node_ptr total(const node_ptr& value, const axes& over) {
    return node_of(reduce_as<reductions::sum, T>(expr<T>{value}, over, {}));
}

template <class T>
node_ptr sum_of_products(const node_ptr& a, const node_ptr& b, const axes& over) {
    return node_of(over.empty() ? expr<T>{a} * expr<T>{b} : kiln::dot(expr<T>{a}, expr<T>{b}, over));
}

/// Builds the expression for some labelled terms, a pair at a time.
class contractor {
public:
    contractor(std::string_view operation, const label_extents& extents, const arithmetic& functions)
        : operation_(operation), extents_(extents), functions_(functions) {}

    node_ptr result_of(std::vector<term> terms, const label_list& result) const {
        label_set seen = 0, shared = set_of(result);
        for (term& each : terms) {
            simplify(each);
            shared |= seen & set_of(each.labels);
            seen |= set_of(each.labels);
        }
        for (term& each : terms) sum_over(each, ~shared);
        while (terms.size() > 1) {
            const pair_order order{terms, set_of(result), extents_};
            const auto [first, second] = order.next();
            const bool is_last = terms.size() == 2;
            const label_set kept = order.kept_by(first, second);
            const term &left = terms[first], &right = terms[second];
            terms[first] =
                product({left, right, is_last ? among(result, kept) : natural_order(left, right, kept),
                         is_last, extents_});
            terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(second));
        }
        return terms[0].aligned_with(result);
    }

private:
    static axes positions_of(const label_list& labels, label_set wanted) {
        axes found;
        for (const std::int64_t label : among(labels, wanted)) found.push_back(position_in(labels, label));
        return found;
    }

    /// Takes the diagonal for a repeated label, and drops axes of extent 1.
    static void simplify(term& own) {
        for (int axis = 1; axis < own.labels.rank(); ++axis) {
            const std::int64_t label = own.labels[axis];
            const int first = position_in(own.labels, label);
            if (first == axis) continue;
            label_list rest;
            for (int other = 0; other < own.labels.rank(); ++other) {
                if (other != first && other != axis) rest.push_back(own.labels[other]);
            }
            own = {make_diagonal(own.value, 0, first, axis), joined({rest, label})};
            axis = 0;
        }
        label_set single = 0;
        for (int axis = 0; axis < own.labels.rank(); ++axis)
            single |= own.value->extents[axis] == 1 ? set_of(own.labels[axis]) : 0;
        if (single != 0) own = {make_squeeze(own.value, nullptr), among(own.labels, ~single)};
    }

    void sum_over(term& own, label_set unwanted) const {
        const axes over = positions_of(own.labels, unwanted);
        if (!over.empty()) own = {functions_.total(own.value, over), among(own.labels, ~unwanted)};
    }

    label_list natural_order(const term& left, const term& right, label_set kept) const {
        if (std::popcount(kept) > max_rank) {
            throw shape_error(fmt::format(
                "{}: a partial product would have {} axes, and the limit is {}; merge some with reshape",
                operation_, std::popcount(kept), max_rank));
        }
        const label_set both = set_of(left.labels) & set_of(right.labels);
        if (both != 0 && (both & kept) == 0) {
            // The smaller term's labels take the place of those summed. A chain of matrices that each
            // transform one axis of a large term then needs no copy.
            const bool is_left_larger = left.value->size >= right.value->size;
            const label_list& larger = (is_left_larger ? left : right).labels;
            label_set before = 0;
            for (int axis = 0; (set_of(larger[axis]) & both) == 0; ++axis) before |= set_of(larger[axis]);
            return joined({among(larger, before), among((is_left_larger ? right : left).labels, ~both),
                           among(larger, ~before & ~both)});
        }
        return joined(
            {among(left.labels, kept & both), among(left.labels, ~both), among(right.labels, ~both)});
    }

    term product(const pair& wanted) const {
        const label_list depth = wanted.depth();
        if (std::optional<term> made = depth.empty() ? std::nullopt : functions_.by_library(wanted))
            return *made;
        if (wanted.result.rank() + depth.rank() > max_rank) return product_of_matrices(wanted);
        const label_list all = joined({wanted.result, depth});
        node_ptr left = wanted.left.aligned_with(all), right = wanted.right.aligned_with(all);
        if (!depth.empty() && lie_crosswise(*left, *right)) {
            // Either may be the one that is not row-major.
            for (node_ptr* each : {&left, &right})
                *each = strides_of(**each)[-1] == 1 ? *each : make_store(*each);
        }
        return {functions_.sum_of_products(left, right, positions_of(all, set_of(depth))), wanted.result};
    }

    /// Whether only one of two large arrays of one shape runs along the last axis, as in "ij,ji->". A
    /// reduction would take a sector for each element of the other, and a transposing copy is quicker.
    static bool lie_crosswise(const node& a, const node& b) {
        if (!is_in_memory(a) || !is_in_memory(b) || a.extents != b.extents || a.size < 1 << 22 ||
            a.extents[-1] < 64)
            return false;
        const auto [least, most] = std::minmax({strides_of(a)[-1], strides_of(b)[-1]});
        return least == 1 && most >= 64;
    }

    /// For more labels than an expression can have axes.
    term product_of_matrices(const pair& wanted) const {
        const auto merged = [&](const term& own, const std::array<label_list, 4>& groups) {
            shape sizes;
            for (const label_list& group : groups)
                sizes.push_back(checked_size(operation_, extents_.of(group)));
            return make_reshape(own.aligned_with(joined({groups[0], groups[1], groups[2], groups[3]})),
                                sizes);
        };
        const label_list batch = wanted.batch(), depth = wanted.depth(),
                         labels = joined({batch, wanted.rows(), wanted.columns()});
        const node_ptr matrices =
            functions_.sum_of_products(merged(wanted.left, {batch, wanted.rows(), {}, depth}),
                                       merged(wanted.right, {batch, {}, wanted.columns(), depth}), 3);
        return {make_reshape(matrices, extents_.of(labels)), labels};
    }

    std::string_view operation_;
    const label_extents& extents_;
    const arithmetic& functions_;
};

} // namespace kiln::detail::einstein
