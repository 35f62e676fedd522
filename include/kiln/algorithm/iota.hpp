#pragma once

#include <kiln/array/creation.hpp>

namespace kiln {

/// 0, 1, 2 and so on, in row-major order. It is an expression, and takes no memory.
/// @throws value_error if the last number does not fit an integer type. @nowait @header{shapes}
template <element T = std::int64_t>
expr<T> iota(const shape& extents) {
    const expr<std::int64_t> numbers = detail::positions("iota", extents);
    if (numbers.size() > 0) detail::checked_scalar<T>("iota", numbers.size() - 1);
    return astype<T>(numbers);
}

} // namespace kiln
