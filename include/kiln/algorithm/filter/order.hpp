#pragma once

#include <kiln/algorithm/filter/windowing.hpp>
#include <kiln/algorithm/sort.hpp>

#include <bit>

namespace kiln {
namespace detail {

/// Sorts each point's values by Batcher's merge exchange. Only what a result depends on is ever computed.
template <class T>
void sort_by_network(std::vector<expr<T>>& values) {
    const auto exchange = [](expr<T>& low, expr<T>& high) {
        // fmin and fmax are one instruction each.
        if constexpr (std::floating_point<T>)
            std::tie(low, high) = std::pair{fmin(low, high), fmax(low, high)};
        else
            std::tie(low, high) = std::pair{minimum(low, high), maximum(low, high)};
    };
    const std::size_t top = std::bit_ceil(values.size()) / 2;
    for (std::size_t bit = top; bit > 0; bit /= 2) {
        for (std::size_t half = top, distance = bit, wanted = 0;;
             distance = half - bit, half /= 2, wanted = bit) {
            for (std::size_t i = 0; i + distance < values.size(); ++i) {
                if ((i & bit) == wanted) exchange(values[i], values[i + distance]);
            }
            if (half == bit) break;
        }
    }
}

template <class T>
expr<T> median_by_network(const expr<T>& padded, const filter_window& window) {
    const shape& lengths = window.lengths();
    std::vector<expr<widened<T>>> values;
    std::vector<subscript> place(lengths.size(), all);
    for (std::int64_t i = 0; i < window.size(); ++i) {
        for (std::int64_t axis = lengths.rank() - 1, rest = i; axis >= 0; rest /= lengths[axis--]) {
            const std::int64_t start = rest % lengths[axis];
            place[static_cast<std::size_t>(axis)] =
                slice{start, start + padded.shape()[axis] - lengths[axis] + 1};
        }
        values.push_back(astype<widened<T>>(expr<T>{make_subscript(node_of(padded), place)}));
    }
    sort_by_network(values);
    return astype<T>(values[values.size() / 2]);
}

/// Sorts copies of the windows, a piece of the array at a time. The result has an axis.
template <class T>
void median_by_sorting(const expr<T>& windows, std::int64_t size, const gpu_view<T>& result) {
    constexpr std::int64_t most_copied = 1 << 23;
    const std::int64_t extent = result.shape()[0];
    const std::int64_t at_once = most_copied / (windows.size() / extent);
    for (std::int64_t first = 0; first < extent; first += std::max<std::int64_t>(at_once, 1)) {
        if (at_once == 0 && result.rank() > 1) {
            median_by_sorting(windows(first), size, result(first));
            continue;
        }
        const slice piece{first, first + std::max<std::int64_t>(at_once, 1)};
        result(piece) =
            reshape(sort(reshape(windows(piece), {-1, size}))(all, size / 2), result(piece).shape());
    }
}

} // namespace detail

namespace ndimage {

/// @{ An array of each window's least or greatest element. @throws error as uniform_filter. @nowait
template <array_like A, edges_like E = index_mode>
auto minimum_filter(const A& x, const shape& size, E edges = symmetric) {
    using T = detail::element_of<A>;
    constexpr std::string_view name = "minimum_filter";
    return detail::filter_by_axes<T>(
        name, expr{x}, {name, size, x.shape()},
        [&](const expr<T>& input, const detail::filter_window& window) {
            return kiln::min(window.slide_over(pad(input, window.margins(), edges)), window.own_axes());
        });
}

template <array_like A, edges_like E = index_mode>
auto maximum_filter(const A& x, const shape& size, E edges = symmetric) {
    using T = detail::element_of<A>;
    constexpr std::string_view name = "maximum_filter";
    return detail::filter_by_axes<T>(
        name, expr{x}, {name, size, x.shape()},
        [&](const expr<T>& input, const detail::filter_window& window) {
            return kiln::max(window.slide_over(pad(input, window.margins(), edges)), window.own_axes());
        });
}
/// @}

/// An array of each window's median; of an even number of elements, the larger middle one. A window with a
/// NaN gives any of its elements.
/// @throws error as uniform_filter. @nowait
template <array_like A, edges_like E = index_mode>
gpu_array<detail::element_of<A>> median_filter(const A& x, const shape& size, E edges = symmetric) {
    using T = detail::element_of<A>;
    // Only a stencil kernel holds a larger network. Others would pass its values on in temporaries.
    const std::int64_t most_in_network = x.context().device().is_host() ? 27 : 49;
    detail::require_ordered<T>();
    const detail::filter_window window{"median_filter", size, x.shape()};
    if (x.size() == 0) return eval(x);
    const expr<T> padded = pad(x, window.margins(), edges);
    if (window.size() <= most_in_network) return eval(detail::median_by_network(padded, window));
    window.require_rank("median_filter");
    gpu_array<T> result = empty_like(x);
    detail::median_by_sorting<T>(window.slide_over(padded), window.size(), result);
    return result;
}

} // namespace ndimage
} // namespace kiln
