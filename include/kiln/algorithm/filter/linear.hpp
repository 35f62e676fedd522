#pragma once

#include <kiln/algorithm/filter/windowing.hpp>

#include <cmath>

namespace kiln {
namespace detail {

template <class R, class T, class W, class E>
expr<R> weighted_filter(std::string_view operation, const expr<T>& x, const expr<W>& weights,
                        const filter_window& window, bool is_flipped, E edges) {
    window.require_rank(operation);
    if (x.size() == 0) return astype<R>(x);
    return astype<R>(
        window.weigh(extended<widened<R>>(x, window.margins(is_flipped), edges), astype<R>(weights)));
}

inline filter_window window_of_weights(std::string_view operation, const shape& weights, const shape& x) {
    require_same_rank(operation, x, weights);
    require_elements(operation, "the weights have", weights);
    return {operation, weights, x};
}

/// A Gaussian's standard deviation: one for all axes, or one for each.
class sigmas {
public:
    template <class Number>
    requires std::is_arithmetic_v<Number> sigmas(Number for_all) : given_{static_cast<double>(for_all)} {}
    sigmas(std::initializer_list<double> each) : given_(each) {}
    sigmas(std::vector<double> each) : given_(std::move(each)) {}

    void check(const shape& array) const {
        constexpr double largest = 1e6;
        if (given_.size() != 1 && given_.size() != array.size()) {
            throw shape_error(
                fmt::format("gaussian_filter: {} sigmas do not suit shape {}; give one, or one for each axis",
                            given_.size(), to_string(array)));
        }
        for (const double sigma : given_) {
            if (!(sigma >= 0 && sigma <= largest))
                throw value_error(
                    fmt::format("gaussian_filter: sigma {} is out of range; give 0 to {}", sigma, largest));
        }
    }

    /// Out to four standard deviations.
    template <class T>
    std::vector<T> weights_along(int axis) const {
        const double sigma = given_[given_.size() == 1 ? 0 : static_cast<std::size_t>(axis)];
        const auto radius = static_cast<int>(std::lround(4 * sigma));
        const auto height = [&](int i) { return i == 0 ? 1 : std::exp(-0.5 * (i / sigma) * (i / sigma)); };
        double total = 0;
        for (int i = -radius; i <= radius; ++i) total += height(i);
        std::vector<T> weights;
        for (int i = -radius; i <= radius; ++i) weights.push_back(static_cast<T>(height(i) / total));
        return weights;
    }

private:
    std::vector<double> given_;
};

/// Without its first and last element along an axis: their difference there, or their sum with twice the
/// middle.
template <class R>
expr<R> sobel_pass(const expr<R>& padded, int axis, bool is_derivative) {
    const auto part = [&](const slice& range) {
        std::vector<subscript> place(static_cast<std::size_t>(axis), all);
        place.emplace_back(range);
        return expr<R>{make_subscript(node_of(padded), place)};
    };
    return is_derivative ? part({2, {}}) - part({{}, -2})
                         : part({{}, -2}) + part({2, {}}) + 2 * part({1, -1});
}

} // namespace detail

/// scipy.ndimage's filters. Results have the input's shape. The last argument says what lies beyond the
/// edges; the default, kiln::symmetric, is SciPy's "reflect". A window's axes count with the input's, and
/// needing more than 8 at once is a shape_error.
/// @header{filter}
namespace ndimage {

/// @{ An expression of each window's weighted sum. `convolve` flips the weights, and `correlate` conjugates
/// complex ones.
/// @throws shape_error if the weights are empty, or lack the input's rank. @nowait
template <array_like A, array_like W, edges_like E = index_mode>
auto correlate(const A& x, const W& weights, E edges = symmetric) {
    return detail::weighted_filter<detail::weighted_t<A, W>>(
        "correlate", expr{x}, detail::conjugated(expr{weights}),
        detail::window_of_weights("correlate", weights.shape(), x.shape()), false, edges);
}

template <array_like A, array_like W, edges_like E = index_mode>
auto convolve(const A& x, const W& weights, E edges = symmetric) {
    return detail::weighted_filter<detail::weighted_t<A, W>>(
        "convolve", expr{x}, flip(expr{weights}),
        detail::window_of_weights("convolve", weights.shape(), x.shape()), true, edges);
}
/// @}

/// `correlate` along one axis.
/// @throws shape_error unless the weights are a vector with elements. @bad_axis @nowait @lazy
template <array_like A, array_like W, edges_like E = index_mode>
auto correlate1d(const A& x, const W& weights, detail::any_integer axis = -1, E edges = symmetric) {
    constexpr std::string_view name = "correlate1d";
    if (weights.rank() != 1)
        throw shape_error(fmt::format("{}: weights of shape {} do not have rank 1; use correlate", name,
                                      to_string(weights.shape())));
    detail::require_elements(name, "the weights have", weights.shape());
    const auto line = detail::filter_window::along(name, detail::checked_axis(name, axis, x.rank()),
                                                   weights.size(), x.shape());
    return detail::weighted_filter<detail::weighted_t<A, W>>(name, expr{x}, detail::conjugated(expr{weights}),
                                                             line, false, edges);
}

/// An array, blurred out to four standard deviations. Give one sigma, or one for each axis.
/// @throws shape_error for another number of them. @throws value_error unless each is from 0 to 10^6. @nowait
template <array_like A, edges_like E = index_mode>
auto gaussian_filter(const A& x, const detail::sigmas& sigma, E edges = symmetric) {
    using R = detail::fractional_t<A>;
    using wide = detail::widened<R>;
    constexpr std::string_view name = "gaussian_filter";
    sigma.check(x.shape());
    const stream_scope beside_x{detail::stream_of(*node_of(x))};
    std::optional<gpu_array<R>> result;
    for (int axis = 0; axis < x.rank() && x.size() > 0; ++axis) {
        const auto heights = sigma.weights_along<detail::type_of<real_part_of(detail::dtype_of<wide>)>>(axis);
        if (heights.size() == 1) continue;
        const expr weights = to_gpu(heights);
        const auto line = detail::filter_window::along(name, axis, weights.size(), x.shape());
        const auto pass = [&](const auto& input) {
            return eval(
                astype<R>(detail::weighted_filter<wide>(name, expr{input}, weights, line, false, edges)));
        };
        result.emplace(result ? pass(*result) : pass(x));
    }
    return result ? std::move(*result) : gpu_array<R>{eval(astype<R>(x))};
}

/// An array of each window's mean. Give one size, or one for each axis.
/// @throws shape_error for another number of them. @throws value_error for one below 1. @nowait
template <array_like A, edges_like E = index_mode>
auto uniform_filter(const A& x, const shape& size = 3, E edges = symmetric) {
    using R = detail::fractional_t<A>;
    constexpr std::string_view name = "uniform_filter";
    return detail::filter_by_axes<R>(
        name, expr{x}, {name, size, x.shape()}, [&](const auto& input, const detail::filter_window& window) {
            return astype<R>(
                mean(window.slide_over(detail::extended<detail::widened<R>>(input, window.margins(), edges)),
                     window.own_axes()));
        });
}

/// The difference along an axis, smoothed along all others. Integers give signed ones of at least 32 bits.
/// @bad_axis @nowait @lazy
template <array_like A, edges_like E = index_mode>
auto sobel(const A& x, detail::any_integer axis = -1, E edges = symmetric) {
    using T = detail::element_of<A>;
    using R = std::conditional_t<
        !std::integral<T>, T,
        std::conditional_t<(sizeof(T) < 4 || std::same_as<T, std::int32_t>), std::int32_t, std::int64_t>>;
    using wide = detail::widened<R>;
    const int along = detail::checked_axis("sobel", axis, x.rank());
    if (x.size() == 0) return astype<R>(x);
    // As in SciPy, a constant lies beyond the input of each pass. Other edges stay what they are through a
    // pass.
    bool pads_each_pass = false;
    if constexpr (scalar<E>) pads_each_pass = edges != E{};
    expr<wide> result = pads_each_pass ? astype<wide>(x) : detail::extended<wide>(expr{x}, 1, edges);
    for (int i = -1; i < x.rank(); ++i) {
        if (i == along) continue;
        const int next = i < 0 ? along : i;
        if (pads_each_pass)
            result = pad(result, detail::filter_window::along("sobel", next, 3, x.shape()).margins(), edges);
        result = detail::sobel_pass(result, next, next == along);
    }
    return astype<R>(result);
}

} // namespace ndimage
} // namespace kiln
