#pragma once

// Arrays as plain loops compute them. Of kiln, this uses only the names of the element types.

#include <kiln/core/dtype.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

namespace formulas {

using kiln::detail::dtype;
using index = std::int64_t;
using indices = std::vector<index>;

/// Holds every value of every element type.
using number = long double;

/// Thrown for a formula whose result the model cannot foretell to the bit. Another is drawn in its place.
struct unsuitable {};

inline index size_of(const indices& extents) {
    return std::accumulate(extents.begin(), extents.end(), index{1}, std::multiplies{});
}

inline bool is_floating(dtype type) { return type == dtype::f16 || type == dtype::f32 || type == dtype::f64; }
inline bool is_signed(dtype type) {
    return type != dtype::boolean && type != dtype::u8 && type != dtype::u64;
}
inline int bits_of(dtype type) { return 8 * static_cast<int>(bytes_of(type)); }

inline std::uint64_t word_of(number whole) {
    return whole < 0 ? static_cast<std::uint64_t>(static_cast<index>(whole))
                     : static_cast<std::uint64_t>(whole);
}

inline number wrapped(dtype type, std::uint64_t word) {
    const int spare = 64 - bits_of(type);
    return is_signed(type) ? static_cast<number>(static_cast<index>(word << spare) >> spare)
                           : static_cast<number>(word << spare >> spare);
}

inline number rounded(dtype type, number exact) {
    if (!(std::abs(exact) < (type == dtype::f16 ? 65504 : 1e30))) throw unsuitable{};
    if (type == dtype::f64) return static_cast<double>(exact);
    if (type == dtype::f32) return static_cast<float>(exact);
    const int last_place = std::max(exact == 0 ? 0 : std::ilogb(exact), -14) - 10;
    return std::ldexp(std::nearbyint(std::ldexp(exact, -last_place)), last_place);
}

/// A floating number saturates an integer, and an integer wraps.
inline number converted(dtype from, dtype to, number value) {
    if (to == dtype::boolean) return value != 0;
    if (is_floating(to)) return rounded(to, value);
    if (!is_floating(from)) return wrapped(to, word_of(value));
    const number beyond = std::ldexp(number{1}, bits_of(to) - is_signed(to));
    return std::clamp(std::trunc(value), is_signed(to) ? -beyond : 0, beyond - 1);
}

/// Doubles have enough digits that rounding their result again to a narrower type does no harm.
template <class Operator>
number arithmetic(dtype type, number a, number b) {
    return is_floating(type) ? rounded(type, Operator{}(static_cast<double>(a), static_cast<double>(b)))
                             : wrapped(type, Operator{}(word_of(a), word_of(b)));
}

struct model {
    indices extents;
    std::vector<number> values{};

    /// Calls `element(at)` for each index, in row-major order.
    static model of(const indices& extents, const std::function<number(const indices&)>& element) {
        model result{extents};
        indices at(extents.size());
        for (index left = size_of(extents); left > 0; --left) {
            result.values.push_back(element(at));
            for (std::size_t axis = at.size(); axis-- > 0 && ++at[axis] == extents[axis];) at[axis] = 0;
        }
        return result;
    }

    /// Broadcasts.
    number operator[](const indices& at) const {
        index position = 0;
        const index* along = at.data() + (at.size() - extents.size());
        for (const index extent : extents) position = position * extent + *along++ % extent;
        return values[static_cast<std::size_t>(position)];
    }

    /// Keeps the reduced axes, with extent 1.
    model reduced(const indices& over,
                  const std::function<number(const std::vector<number>&)>& summary) const {
        indices kept = extents;
        indices row(extents.size(), 1);
        for (const index axis : over)
            std::swap(kept[static_cast<std::size_t>(axis)], row[static_cast<std::size_t>(axis)]);
        indices at(extents.size());
        return of(kept, [&](const indices& outer) {
            return summary(of(row, [&](const indices& inner) {
                               std::transform(inner.begin(), inner.end(), outer.begin(), at.begin(),
                                              std::plus{});
                               return (*this)[at];
                           }).values);
        });
    }
};

} // namespace formulas
