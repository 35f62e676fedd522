#pragma once

#include <kiln/array/reductions.hpp>

namespace kiln {

/// NumPy's test: `abs(a - b) <= absolute + relative * abs(b)`. Infinities are close only to themselves.
/// @broadcasts @nowait
template <operand A, operand_beside<A> B>
expr<bool> isclose(const A& a, const B& b, double relative = 1e-5, double absolute = 1e-8,
                   bool equal_nan = false) {
    using T = detail::working_type_t<detail::ops::divide, A, B>;
    const expr<T> x{detail::node_as<T>("isclose", a)};
    const expr<T> y{detail::node_as<T>("isclose", b)};
    const expr<bool> is_near =
        (kiln::abs(x - y) <= absolute + relative * kiln::abs(y) && kiln::isfinite(y)) || x == y;
    return equal_nan ? is_near || (kiln::isnan(x) && kiln::isnan(y)) : is_near;
}

/// Whether isclose holds everywhere. @broadcasts @waits for the answer.
template <operand A, operand_beside<A> B>
bool allclose(const A& a, const B& b, double relative = 1e-5, double absolute = 1e-8,
              bool equal_nan = false) {
    return kiln::all_of(kiln::isclose(a, b, relative, absolute, equal_nan)).item();
}

} // namespace kiln
