// Filters and reductions over sliding windows.

#include "inputs.hpp"

#include <kiln/filter.hpp>

namespace benchmark {
namespace filters {

namespace nd = kiln::ndimage;

constexpr index side = 4096;

input<float> image(index shrink) { return input<float>{{std::max<index>(side / shrink, 16), side}}; }

index mirrored(index i, index extent) { return i < 0 ? -1 - i : i < extent ? i : 2 * extent - 1 - i; }

/// The elements of the square window around a position, with symmetric edges.
std::vector<double> around(const input<float>& a, index position, index radius) {
    std::vector<double> found;
    for (index down = -radius; down <= radius; ++down) {
        for (index across = -radius; across <= radius; ++across)
            found.push_back(a[mirrored(position / side + down, a.shape()[0]) * side +
                              mirrored(position % side + across, side)]);
    }
    return found;
}

double weighed(const std::vector<double>& elements, const auto& weights) {
    return std::inner_product(elements.begin(), elements.end(), weights.begin(), 0.0);
}

prepared gaussian(index shrink) {
    const auto a = image(shrink);
    std::vector<double> bell;
    for (int down = -8; down <= 8; ++down) {
        for (int across = -8; across <= 8; ++across)
            bell.push_back(std::exp(-(down * down + across * across) / 8.0));
    }
    return checked_array(
        8 * a.size(), [=] { return nd::gaussian_filter(a, 2.0); },
        [=](index i) { return weighed(around(a, i, 8), bell) / std::reduce(bell.begin(), bell.end()); });
}

prepared sobel_magnitude(index shrink) {
    const auto a = image(shrink);
    return checked(
        8 * a.size(), [=] { return hypot(nd::sobel(a, 0), nd::sobel(a, 1)); },
        [=](index i) {
            return std::hypot(weighed(around(a, i, 1), std::array{-1, -2, -1, 0, 0, 0, 1, 2, 1}),
                              weighed(around(a, i, 1), std::array{-1, 0, 1, -2, 0, 2, -1, 0, 1}));
        });
}

template <index Size>
prepared median_of_windows(index shrink) {
    const auto a = image(shrink);
    return checked_array(
        8 * a.size(), [=] { return nd::median_filter(a, Size); },
        [=](index i) {
            std::vector<double> window = around(a, i, Size / 2);
            std::ranges::sort(window);
            return window[window.size() / 2];
        });
}

template <index Size>
prepared correlation(index shrink) {
    const input<float> a = image(shrink), w{{Size, Size}};
    return checked(
        8 * a.size(), [=] { return nd::correlate(a, w); },
        [=](index i) { return weighed(around(a, i, Size / 2), w.on_host()); });
}

prepared filter_along_first_axis(const kiln::shape& extents, index taps) {
    const input<float> a{extents}, w{taps};
    const index length = extents[0], columns = a.size() / length;
    return checked(
        8 * a.size(), [=] { return nd::correlate1d(a, w, 0); },
        [=](index i) {
            return total(taps, [&](index k) {
                return w[k] * a[mirrored(i / columns + k - taps / 2, length) * columns + i % columns];
            });
        });
}

template <index Taps>
prepared long_filter(index shrink) {
    return filter_along_first_axis({(1 << 24) / shrink}, Taps);
}

prepared filter_down_columns(index shrink) { return filter_along_first_axis({side, side / shrink}, 129); }

prepared correlation_of_volume(index shrink) {
    constexpr index n = 256;
    const index planes = std::max<index>(n / shrink, 3);
    const input<float> a{{planes, n, n}}, w{{5, 5, 5}};
    return checked(
        8 * a.size(), [=] { return nd::correlate(a, w); },
        [=](index i) {
            return total(w.size(), [&](index k) {
                const index plane = mirrored(i / n / n + k / 25 - 2, planes),
                            row = mirrored(i / n % n + k / 5 % 5 - 2, n);
                return w[k] * a[(plane * n + row) * n + mirrored(i % n + k % 5 - 2, n)];
            });
        });
}

prepared moving_average(index shrink) {
    constexpr index length = 20;
    const input<float> a{(1 << 26) / shrink};
    return checked(
        8 * a.size(), [=] { return mean(sliding_window_view(*a, {length}), -1); },
        [=](index i) { return total(length, [&](index k) { return a[i + k]; }) / length; });
}

prepared overlapping_pool(index shrink) {
    constexpr index n = 113, pooled = 56;
    const input<float> a{{4096 / shrink, n, n}};
    const kiln::slice every_second{{}, {}, 2};
    return checked(
        4 * a.size() + 4 * a.shape()[0] * pooled * pooled,
        [=] {
            return max(sliding_window_view(*a, {3, 3}, {1, 2})(kiln::all, every_second, every_second),
                       {-2, -1});
        },
        [=](index i) {
            const index corner = (i / pooled / pooled * n + i / pooled % pooled * 2) * n + i % pooled * 2;
            double largest = 0;
            for (index k = 0; k < 9; ++k) largest = std::max(largest, a[corner + k / 3 * n + k % 3]);
            return largest;
        });
}

} // namespace filters

std::vector<workload> filter_workloads() {
    using namespace filters;
    return {{"gaussian", gaussian},
            {"sobel_magnitude", sobel_magnitude},
            {"median_3x3", median_of_windows<3>},
            {"median_5x5", median_of_windows<5>},
            {"correlate_3x3", correlation<3>},
            {"correlate_5x5", correlation<5>},
            {"correlate_15x15", correlation<15>},
            {"correlate_31x31", correlation<31>},
            {"correlate_5x5x5", correlation_of_volume},
            {"taps_129", long_filter<129>},
            {"taps_1025", long_filter<1025>},
            {"col_taps_129", filter_down_columns},
            {"moving_average", moving_average},
            {"overlapping_pool", overlapping_pool}};
}

} // namespace benchmark
