#pragma once

#include <kiln/ops/exponential.hpp>
#include <kiln/ops/fixed_pow.hpp>
#include <kiln/ops/sum_of_exp.hpp>
#include <kiln/plan/views.hpp>
#include <kiln/rewrite/patterns.hpp>

// Each rule takes a term of float or double that is not empty, and gives a cheaper one with the same shape,
// or null. The first two save a pass over memory, and leave alone rows that a kernel holds.

namespace kiln::detail {
namespace rules {

/// Like `reduced`, but by another function and of another operand, which has the same shape and type.
template <template <class> class Reduction>
node_ptr reduced_instead(const node& reduced, node& operand, double option) {
    const reduction& function =
        reduced.type == dtype::f32 ? reduction_for<Reduction<float>> : reduction_for<Reduction<double>>;
    node_ptr made = make_node(node::reduce{&function, reduced.as<node::reduce>()->over, option, {}},
                              reduced.type, reduced.extents, reduced.size);
    attach(function.name, *made, node_ptr::share(&operand));
    return made;
}

/// `mean(square(x - mean(x)))`, or that sum.
inline node_ptr variance(const node& reduced, const fold_policy& folds) {
    using namespace patterns;
    const bool is_sum = is_reduction<reductions::sum>(reduced);
    if (!is_sum && !is_reduction<reductions::mean>(reduced)) return {};
    const node* gap = base_of_square(*reduced.operands[0]);
    if (!gap || !is_call<ops::subtract>(*gap)) return {};

    const axis_set over = reduced.as<node::reduce>()->over;
    const std::int64_t length = row_length_of(reduced);
    const auto is_mean_of = [&](node& centre, const node& x) {
        const node* result = x.extents == gap->extents ? result_for_own_row(centre, x, over) : nullptr;
        if (!result) return false;
        if (!is_call<ops::divide>(*result)) return reduces<reductions::mean>(*result, x, over);
        return reduces<reductions::sum>(*result->operands[0], x, over) &&
               is_number(*result->operands[1], static_cast<double>(length));
    };
    for (const std::size_t side : {0U, 1U}) {
        node& x = *gap->operands[side];
        if (!is_mean_of(*gap->operands[1 - side], x) || are_rows_held(x, over, length, folds)) continue;
        // With this ddof the sum of squares is divided by 1.
        return reduced_instead<reductions::var>(reduced, x, is_sum ? static_cast<double>(length - 1) : 0);
    }
    return {};
}

/// `sum(exp(x - max(x)))`.
inline node_ptr running_maximum(const node& reduced, const fold_policy& folds) {
    using namespace patterns;
    if (!is_reduction<reductions::sum>(reduced) || !is_call<ops::exp>(*reduced.operands[0])) return {};
    const node& gap = *reduced.operands[0]->operands[0];
    if (!is_call<ops::subtract>(gap)) return {};

    node& x = *gap.operands[0];
    const axis_set over = reduced.as<node::reduce>()->over;
    if (x.extents != gap.extents || are_rows_held(x, over, row_length_of(reduced), folds)) return {};
    if (!is_row_maximum(*gap.operands[1], x, over)) return {};
    return reduced_instead<reductions::sum_of_exp>(reduced, x, 0);
}

/// The sum, mean, minimum or maximum of one element.
inline node_ptr single_element(const node& reduced, const fold_policy&) {
    using namespace patterns;
    node& x = *reduced.operands[0];
    // A reshape above the reduction counts on a flat operand.
    if (x.size != reduced.size || !x.is_flat || x.type != reduced.type || x.as<scalar_value>()) return {};
    const bool is_sum = is_reduction<reductions::sum>(reduced) || is_reduction<reductions::mean>(reduced);
    if (!is_sum && !is_reduction<reductions::max>(reduced) && !is_reduction<reductions::min>(reduced))
        return {};
    node_ptr element = make_reshape(node_ptr::share(&x), reduced.extents);
    if (!is_sum) return element;
    // A sum starts from 0, so it is never -0.
    constexpr std::uint64_t zero = 0;
    std::array terms{std::move(element), make_scalar(x.type, &zero)};
    return make_call(x.type == dtype::f32 ? operation_for<ops::add, float, float>
                                          : operation_for<ops::add, double, double>,
                     terms);
}

/// A minimum, maximum or magnitude of half or bfloat16 is found in float and rounded back, which changes
/// nothing. So where it is widened again, the float serves.
inline node_ptr round_trip(const node& term, const fold_policy&) {
    using namespace patterns;
    if (!is_conversion(term) || !is_conversion(*term.operands[0])) return {};
    const node& narrow = *term.operands[0];
    node& found = *narrow.operands[0];
    if (found.type != term.type || !(is_reduction<reductions::max>(found) ||
                                     is_reduction<reductions::min>(found) || is_call<ops::abs>(found)))
        return {};
    return before_widening(*found.operands[0]).type == narrow.type ? node_ptr::share(&found) : node_ptr{};
}

/// A whole or half exponent of pairs is worth a kernel of its own, which has no branches on it.
inline node_ptr power_of_pairs(const node& term, const fold_policy&) {
    using namespace patterns;
    if (!term.operands[1]->as<scalar_value>() || !is_call<ops::pow>(term) || !is_of_pairs(*term.operands[0]))
        return {};
    const double halves = 2 * number_in(*term.operands[1]);
    if (!(std::abs(halves) <= fixed_pow<float>::most_halves) || halves != std::trunc(halves)) return {};
    const auto function = [&]<class T>(T) -> const operation& {
        return halves == 4 ? operation_for<ops::square, T>
                           : fixed_pow<T>::for_halves(static_cast<int>(halves));
    };
    std::array base{node_ptr::share(term.operands[0])};
    return make_call(term.type == dtype::f32 ? function(0.0F) : function(0.0), base);
}

/// Rounding keeps the order, so a minimum or maximum of pairs that are rounded to half or bfloat16 may round
/// once.
inline node_ptr rounding_last(const node& reduced, const fold_policy&) {
    using namespace patterns;
    if (!is_reduction<reductions::max>(reduced) && !is_reduction<reductions::min>(reduced)) return {};
    const node& widened = *reduced.operands[0];
    if (!is_conversion(widened) || !is_conversion(*widened.operands[0])) return {};
    const node& rounded = *widened.operands[0];
    node& exact = *rounded.operands[0];
    if (exact.type != reduced.type || kind_of(rounded.type) != kind::floating || !is_of_pairs(exact))
        return {};
    std::array result{make_node(*reduced.as<node::reduce>(), reduced.type, reduced.extents, reduced.size)};
    attach("rewrite", *result[0], node_ptr::share(&exact));
    for (const node* conversion : {&rounded, &widened})
        result[0] = make_call(*conversion->as<node::call>()->function, result);
    return result[0];
}

} // namespace rules

struct rule {
    /// As explain() prints it.
    std::string_view name;
    node_ptr (*apply)(const node& term, const fold_policy& folds);
    /// Of the terms that it takes.
    std::size_t arity = 1;
};

inline constexpr std::array rewrite_rules{
    rule{"variance in one pass", rules::variance}, rule{"running maximum", rules::running_maximum},
    rule{"single element", rules::single_element}, rule{"round trip", rules::round_trip},
    rule{"rounding last", rules::rounding_last},   rule{"power of pairs", rules::power_of_pairs, 2},
};

} // namespace kiln::detail
