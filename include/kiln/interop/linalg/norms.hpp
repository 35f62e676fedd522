#pragma once

#include <kiln/interop/linalg/decompositions.hpp>

namespace kiln {
namespace detail {

/// A number, "fro" or "nuc".
class matrix_order {
public:
    template <class Number>
    requires std::is_arithmetic_v<Number> matrix_order(Number given) : number(static_cast<double>(given)) {}
    matrix_order(const char* given) : name(given) {}

    double number = 0;
    std::string name{};
};

/// NumPy's for magnitudes: the largest of none is 0.
template <class T>
expr<T> extreme_of(const expr<T>& magnitudes, bool is_largest, const reduced_axes& over, keepdims_t keep) {
    if (!is_largest) return kiln::min(magnitudes, over, keep);
    return magnitudes.size() == 0 ? kiln::sum(magnitudes, over, keep) : kiln::max(magnitudes, over, keep);
}

} // namespace detail

namespace linalg {

/// The keywords of vector_norm.
struct vector_norm_options {
    /// An axis, or axes in braces, which together form one vector.
    detail::reduced_axes axis = all;
    /// Leaves those axes in place, with extent 1.
    bool keepdims = false;
    /// Any number. 0 counts what is not zero, and the infinities give the largest and the least magnitude.
    double ord = 2;
};

/// An expression of `sum(abs(x) ** ord) ** (1 / ord)`.
/// @throws value_error if the order is NaN. @throws shape_error for the least of no elements. @bad_axes
/// @nowait
template <array_like A>
expr<detail::spread_t<A>> vector_norm(const A& x, const vector_norm_options& options = {}) {
    using result = detail::spread_t<A>;
    const keepdims_t keep{options.keepdims};
    const double order = options.ord;
    if (std::isnan(order)) throw value_error("vector_norm: the order is NaN; give a number, such as 1 or 2");
    if (order == 2) return kiln::norm(x, options.axis, keep);
    if (order == 0) return astype<result>(kiln::count_nonzero(x, options.axis, keep));
    const auto magnitudes = kiln::abs(astype<detail::precise_t<A>>(x));
    if (std::isinf(order))
        return astype<result>(detail::extreme_of(magnitudes, order > 0, options.axis, keep));
    if (order == 1) return astype<result>(kiln::sum(magnitudes, options.axis, keep));
    return astype<result>(kiln::pow(kiln::sum(kiln::pow(magnitudes, order), options.axis, keep), 1 / order));
}

/// The keywords of matrix_norm.
struct matrix_norm_options {
    /// Leaves the last two axes in place, with extent 1.
    bool keepdims = false;
    /// "fro"; "nuc", the sum of the singular values; or the largest singular value (2), sum down a column (1)
    /// or sum along a row (infinity), and with a minus sign the least.
    detail::matrix_order ord = "fro";
};

/// An expression of the norm over the last two axes.
/// @not_matrix @throws value_error for an unknown order, and as svd if it needs the singular values.
/// @throws shape_error for the least of none. @waits only if it needs the singular values.
template <array_like A>
expr<detail::spread_t<A>> matrix_norm(const A& x, const matrix_norm_options& options = {}) {
    using T = detail::precise_t<A>;
    detail::require_matrices("matrix_norm", x.shape());
    const std::string& name = options.ord.name;
    const double order = options.ord.number;
    const expr<T> matrices{detail::node_as<T>("matrix_norm", x)};
    expr<detail::real_t<T>> norms;
    if (name == "fro") {
        norms = kiln::norm(matrices, {-2, -1});
    } else if (name == "nuc" || std::abs(order) == 2) {
        const expr<detail::real_t<T>> s =
            detail::svd<T>("matrix_norm", node_of(matrices), detail::singular_vectors::none).s;
        norms = name == "nuc" ? kiln::sum(s, -1) : detail::extreme_of(s, order > 0, -1, {});
    } else if (std::abs(order) == 1 || std::isinf(order)) {
        norms = detail::extreme_of(kiln::sum(kiln::abs(matrices), std::isinf(order) ? -1 : -2), order > 0, -1,
                                   {});
    } else {
        throw value_error(fmt::format(
            R"(matrix_norm: there is no order {}; give "fro", "nuc", or plus or minus 1, 2 or infinity)",
            name.empty() ? fmt::format("{}", order) : '"' + name + '"'));
    }
    return astype<detail::spread_t<A>>(options.keepdims ? kiln::expand_dims(norms, {-2, -1}) : norms);
}

} // namespace linalg
} // namespace kiln
