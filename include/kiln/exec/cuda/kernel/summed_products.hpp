#pragma once

#include <kiln/core/format.hpp>
#include <kiln/plan/program.hpp>

#include <optional>

// A sum may add its products without rounding them first.

namespace kiln::detail {

/// The step of floating products or squares that a fold adds up, if there is one.
inline std::optional<value> summed_product(const program& code, const step& fold) {
    const reduction& function = *fold.fold;
    const bool is_sum = function.uses && function.uses->kind == operation_kind::addition && !function.owner &&
                        is_inexact(function.parameter) &&
                        function.state_bytes == bytes_of(function.parameter);
    const auto is = [&](value term, operation_kind kind) {
        return term.from == value::list::steps && code.steps[term.index].kind() == kind;
    };
    const auto operand_of = [&](value term) { return code.steps[term.index].arguments[0]; };
    value term = fold.arguments[0];
    // Products of half or bfloat16 are made in float, rounded, and widened again.
    if (function.parameter == dtype::f32 && is(term, operation_kind::conversion)) {
        const value rounded = operand_of(term);
        if (is(rounded, operation_kind::conversion) && is_inexact(code.type_of(rounded)))
            term = operand_of(rounded);
    }
    const bool is_product = is(term, operation_kind::multiplication) || is(term, operation_kind::square);
    return is_sum && is_product && code.type_of(term) == function.parameter ? std::optional{term}
                                                                            : std::nullopt;
}

/// Source for the state `so_far` with that product added.
inline std::string product_added(const step& product, std::string_view so_far, auto spell) {
    const std::string a = spell(product.used().front()), b = spell(product.used().back());
    if (kind_of(product.type()) == kind::floating) return fmt::format("fma({}, {}, {})", a, b, so_far);
    return fmt::format("{{fma({0}.re, {1}.re, fma(-{0}.im, {1}.im, ({2}).re)), fma({0}.re, {1}.im, "
                       "fma({0}.im, {1}.re, ({2}).im))}}",
                       a, b, so_far);
}

} // namespace kiln::detail
