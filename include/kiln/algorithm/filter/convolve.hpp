#pragma once

#include <kiln/algorithm/filter/windowing.hpp>

namespace kiln {

/// Which results a convolution keeps. @header{filter}
enum class overlap : std::uint8_t {
    /// Wherever the operands overlap at all.
    full,
    /// The middle of those, in the shape of the first operand.
    same,
    /// Wherever one operand lies inside the other.
    valid
};

namespace detail {

/// The larger operand is padded and then cut, so that the smaller one's windows give the wanted results.
struct convolution_margins {
    shape before, after;
    std::vector<subscript> kept;

    convolution_margins(std::string_view operation, const shape& x, const shape& w, bool is_swapped,
                        overlap wanted) {
        const shape &large = is_swapped ? w : x, &small = is_swapped ? x : w;
        for (int axis = 0; axis < x.rank(); ++axis) {
            const std::int64_t extent = large[axis], length = small[axis];
            if (wanted == overlap::valid && length > extent) {
                throw shape_error(fmt::format(
                    "{}: neither of shapes {} and {} lies inside the other, so no result is valid", operation,
                    to_string(x), to_string(w)));
            }
            // Among the full results.
            const std::int64_t first = wanted == overlap::full   ? 0
                                       : wanted == overlap::same ? (w[axis] - 1) / 2
                                                                 : length - 1;
            const std::int64_t end = wanted == overlap::full   ? extent + length - 1
                                     : wanted == overlap::same ? first + x[axis]
                                                               : extent;
            before.push_back(std::max<std::int64_t>(length - 1 - first, 0));
            after.push_back(std::max<std::int64_t>(end - extent, 0));
            const std::int64_t start = first - (length - 1) + before[axis];
            kept.emplace_back(slice{start, start + end - first + length - 1});
        }
    }
};

template <class R, class Large, class Small>
expr<R> slide_smaller(std::string_view operation, const expr<Large>& large, const expr<Small>& small,
                      const convolution_margins& margins) {
    const filter_window window{operation, small.shape(), large.shape()};
    window.require_rank(operation);
    const auto padded = extended<widened<R>>(large, pad_widths::each_axis(margins.before, margins.after), 0);
    return astype<R>(window.weigh(expr<widened<R>>{make_subscript(node_of(padded), margins.kept)},
                                  astype<R>(flip(small))));
}

template <class R, class T, class W>
expr<R> convolution(std::string_view operation, const expr<T>& x, const expr<W>& w, overlap wanted) {
    require_same_rank(operation, x.shape(), w.shape());
    require_elements(operation, "the weights have", w.shape());
    if (x.size() == 0 && wanted == overlap::same) return astype<R>(x);
    require_elements(operation, "the input has", x.shape());
    const bool is_swapped = w.size() > x.size();
    const convolution_margins margins{operation, x.shape(), w.shape(), is_swapped, wanted};
    return is_swapped ? slide_smaller<R>(operation, w, x, margins)
                      : slide_smaller<R>(operation, x, w, margins);
}

} // namespace detail

/// @{ scipy.signal's, as an expression. Zeros lie beyond the operands, and `correlate` conjugates complex
/// weights.
/// @throws shape_error if the ranks differ, an operand is empty, or for `valid` neither lies inside the
/// other.
/// @nowait @header{filter}
template <array_like A, array_like W>
auto convolve(const A& x, const W& weights, overlap wanted = overlap::full) {
    return detail::convolution<detail::weighted_t<A, W>>("convolve", expr{x}, expr{weights}, wanted);
}

template <array_like A, array_like W>
auto correlate(const A& x, const W& weights, overlap wanted = overlap::full) {
    return detail::convolution<detail::weighted_t<A, W>>("correlate", expr{x},
                                                         detail::conjugated(flip(expr{weights})), wanted);
}
/// @}

} // namespace kiln
