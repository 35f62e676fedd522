#pragma once

#include <kiln/ops/reductions.hpp>
#include <kiln/plan/executor.hpp>
#include <kiln/plan/index_map.hpp>

// What rules look for. Equal terms are one node by then, and the nodes hold float or double.

namespace kiln::detail::patterns {

template <class Op>
bool is_call(const node& term) {
    const auto* called = term.as<node::call>();
    return called && !called->function->owner && called->function->name == Op::is.name &&
           called->function->parameters[0] == term.type;
}

inline bool is_conversion(const node& term) { return term.is_call_of(operation_kind::conversion); }

inline bool holds_all_of(dtype wide, dtype narrow) {
    return wide == narrow ||
           ((wide == dtype::f32 || wide == dtype::f64) && bytes_of(wide) > bytes_of(narrow));
}

inline node& before_widening(node& term) {
    node* source = &term;
    while (is_conversion(*source) && holds_all_of(source->type, source->operands[0]->type))
        source = source->operands[0];
    return *source;
}

/// Takes off the conversions that change no value of that type.
inline node& before_conversions(node& term, dtype values) {
    node* source = &term;
    while (is_conversion(*source) && holds_all_of(source->type, values)) source = source->operands[0];
    return *source;
}

template <template <class> class Reduction>
bool is_reduction(const node& term) {
    const auto* role = term.as<node::reduce>();
    return role && !role->function->owner && role->function->name == Reduction<float>::name;
}

/// NaN unless it is a scalar.
inline double number_in(const node& term) {
    const auto* constant = term.as<scalar_value>();
    if (!constant) return std::numeric_limits<double>::quiet_NaN();
    const auto read = [&](auto number) {
        std::memcpy(&number, constant->bytes.data(), sizeof number);
        return static_cast<double>(number);
    };
    return term.type == dtype::f32 ? read(0.0F) : read(0.0);
}

inline bool is_number(const node& term, double wanted) { return number_in(term) == wanted; }

/// Whether it combines each element of one smaller operand with many of another. Arithmetic then takes the
/// time, and not memory.
inline bool is_of_pairs(const node& term) {
    const node* main = &term;
    for (int depth = 0; depth < 16 && main->as<node::call>() && main->size == term.size; ++depth)
        main = *std::ranges::max_element(main->inputs(), {}, &node::size);
    return main->size < term.size;
}

/// The elements in each result of a reduction that is not empty.
inline std::int64_t row_length_of(const node& reduced) { return reduced.operands[0]->size / reduced.size; }

/// The base of `square(d)`, `d * d` or `pow(d, 2)`, with any `abs` taken off; else null.
inline node* base_of_square(const node& term) {
    const bool is_square = is_call<ops::square>(term) ||
                           (is_call<ops::multiply>(term) && term.operands[0] == term.operands[1]) ||
                           (is_call<ops::pow>(term) && is_number(*term.operands[1], 2));
    if (!is_square) return nullptr;
    node* base = term.operands[0];
    return is_call<ops::abs>(*base) ? base->operands[0] : base;
}

/// If `term` gives each element of x the result for its own row, that result before any view or reshape.
inline node* result_for_own_row(node& term, const node& x, axis_set over) {
    const auto* view = term.as<window>();
    node* result = view || term.as<node::reshape>() ? term.operands[0] : &term;
    const layout own =
        view ? view->apply_to(row_major(result->extents), result->extents.rank()) : row_major(term.extents);

    shape kept = x.extents;
    for (int axis = 0; axis < kept.rank(); ++axis) kept[axis] = over.contains(axis) ? 1 : kept[axis];
    const index_map points{kept.rank()};
    const layout found = points.place(term.extents, own);
    const bool is_aligned =
        found.offset == 0 && found.strides.values == points.place(kept, row_major(kept)).strides.values;
    return is_aligned ? result : nullptr;
}

template <template <class> class Reduction>
bool reduces(const node& term, const node& x, axis_set over) {
    return is_reduction<Reduction>(term) && term.operands[0] == &x && term.as<node::reduce>()->over == over;
}

/// Whether `term` gives each element of x the largest of its row, in whatever type that was found.
inline bool is_row_maximum(node& term, node& x, axis_set over) {
    const node& source = before_widening(x);
    node* result = result_for_own_row(before_conversions(term, source.type), x, over);
    if (!result) return false;
    const node& largest = before_conversions(*result, source.type);
    return is_reduction<reductions::max>(largest) && largest.as<node::reduce>()->over == over &&
           &before_widening(*largest.operands[0]) == &source;
}

/// Whether a kernel is likely to hold each row of x, and so reads x once for all its reductions. It judges by
/// the largest array near the top of x.
inline bool are_rows_held(const node& x, axis_set over, std::int64_t length, const fold_policy& folds) {
    const node* main = &x;
    for (int depth = 0; depth < 32 && main->as<node::call>(); ++depth) {
        main =
            *std::max_element(main->inputs().begin(), main->inputs().end(), [](const node* a, const node* b) {
                return std::pair{a->size, a->is_plain} < std::pair{b->size, b->is_plain};
            });
    }
    const bool is_array = is_in_memory(*main) && main->extents == x.extents;
    const layout place = is_array ? main->as<node::leaf>()->place : row_major(x.extents);
    const int fastest = fastest_axis_of(x.extents, place.strides);
    const auto words = words_of(bytes_of(main->type));
    return length * words <=
           (fastest < 0 || over.contains(fastest) ? folds.longest_row : folds.longest_across);
}

} // namespace kiln::detail::patterns
