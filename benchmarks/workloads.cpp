#include "inputs.hpp"

namespace benchmark {
namespace {

using kiln::all;
using kiln::half;
using kiln::keepdims;
using kiln::newaxis;
using kiln::slice;

prepared triad(index shrink) {
    const index n = full_size / shrink;
    const input<float> a{n}, b{n};
    return checked(
        12 * n, [=] { return a + 3.0 * b; }, [=](index i) { return a[i] + 3 * b[i]; });
}

/// Serves both kiln's expressions and plain numbers.
auto call_and_put(const auto& spot, const auto& strike, const auto& years) {
    using std::erf, std::exp, std::log, std::sqrt;
    const auto root = 0.3 * sqrt(years);
    const auto d1 = (log(spot / strike) + 0.065 * years) / root;
    const auto n1 = 0.5 + 0.5 * erf(d1 * 0.70710678);
    const auto n2 = 0.5 + 0.5 * erf((d1 - root) * 0.70710678);
    const auto discounted = strike * exp(-0.02 * years);
    return std::pair{spot * n1 - discounted * n2, discounted * (1 - n2) - spot * (1 - n1)};
}

prepared black_scholes(index shrink) {
    const index n = full_size / 2 / shrink;
    const input<float> s{n}, k{n}, t{n};
    const auto run = [=] {
        return std::apply([](const auto&... prices) { return kiln::eval(prices...); }, call_and_put(s, k, t));
    };
    return {20 * n, run, [=] {
                const auto prices = run();
                return std::max(error_of(std::get<0>(prices),
                                         [&](index i) { return call_and_put(s[i], k[i], t[i]).first; }),
                                error_of(std::get<1>(prices),
                                         [&](index i) { return call_and_put(s[i], k[i], t[i]).second; }));
            }};
}

auto gelu(const auto& y) {
    using std::tanh;
    return 0.5 * y * (1 + tanh(0.79788456 * (y + 0.044715 * y * y * y)));
}

prepared bias_gelu(index shrink) {
    const index columns = 8192;
    const input<half> x{{32768 / shrink, columns}}, b{columns};
    return checked(
        4 * x.size(), [=] { return astype<half>(gelu(astype<float>(x) + astype<float>(b))); },
        [=](index i) { return gelu(x[i] + b[i % columns]); }, 1e-3);
}

prepared transpose_add(index shrink) {
    const index rows = 8192 / shrink, columns = 8192;
    const input<float> a{{rows, columns}}, b{{columns, rows}};
    return checked(
        12 * a.size(), [=] { return a + transpose(*b); },
        [=](index i) { return a[i] + b[i % columns * rows + i / columns]; });
}

prepared stencil(index shrink) {
    const index columns = 16384;
    const input<float> u{{8192 / shrink, columns}};
    const slice inner{1, -1}, before{{}, -2}, after{2, {}};
    return checked(
        8 * u.size(),
        [=] { return 0.25 * (u(before, inner) + u(after, inner) + u(inner, before) + u(inner, after)); },
        [=](index i) {
            const index centre = (i / (columns - 2) + 1) * columns + i % (columns - 2) + 1;
            return 0.25 * (u[centre - columns] + u[centre + columns] + u[centre - 1] + u[centre + 1]);
        });
}

prepared to_chw(index shrink) {
    const index height = 1024 / shrink, pixels = height * 1024;
    const input<std::uint8_t> x{{64, height, 1024, 3}};
    const input<float> centre{3}, spread{3};
    return checked(
        5 * x.size(),
        [=] {
            return transpose((astype<float>(x) - centre) / spread, {0, 3, 1, 2});
        },
        [=](index i) {
            const index channel = i / pixels % 3;
            return (x[(i / pixels / 3 * pixels + i % pixels) * 3 + channel] - centre[channel]) /
                   spread[channel];
        });
}

prepared whole_sum(index shrink) {
    const input<float> a{2 * full_size / shrink};
    return checked(
        4 * a.size(), [=] { return sum(a); },
        [=](index) { return total(a.size(), [&](index i) { return a[i]; }); });
}

prepared sq_distance(index shrink) {
    const index n = full_size / shrink;
    const input<float> a{n}, b{n};
    return checked(
        8 * n, [=] { return sum((a - b) * (a - b)); },
        [=](index) { return total(n, [&](index i) { return (a[i] - b[i]) * (a[i] - b[i]); }); });
}

template <class Score>
double position_of_best(index count, Score score) {
    index best = 0;
    for (index i = 1; i < count; ++i) best = score(i) > score(best) ? i : best;
    return static_cast<double>(best);
}

prepared whole_argmax(index shrink) {
    const input<float> a{2 * full_size / shrink};
    return checked(
        4 * a.size(), [=] { return argmax(a); },
        [=](index) { return position_of_best(a.size(), [&](index i) { return a[i]; }); }, 0);
}

/// The mean and the variance of `count` consecutive elements.
template <class T>
std::pair<double, double> moments(const input<T>& x, index first, index count) {
    const double centre = total(count, [&](index i) { return x[first + i]; }) / static_cast<double>(count);
    return {centre, total(count, [&](index i) { return (x[first + i] - centre) * (x[first + i] - centre); }) /
                        static_cast<double>(count)};
}

prepared variance(index shrink) {
    const input<float> a{2 * full_size / shrink};
    return checked(
        4 * a.size(), [=] { return var(a); }, [=](index) { return moments(a, 0, a.size()).second; });
}

template <index Rows, index Columns, int Axis>
prepared axis_sum(index shrink) {
    const index rows = Rows / shrink;
    const input<float> a{{rows, Columns}};
    return checked(
        4 * (a.size() + (Axis == 1 ? rows : Columns)), [=] { return sum(a, Axis); },
        [=](index kept) {
            return Axis == 1 ? total(Columns, [&](index i) { return a[kept * Columns + i]; })
                             : total(rows, [&](index i) { return a[i * Columns + kept]; });
        });
}

template <index Rows, index Columns>
prepared softmax(index shrink) {
    const input<float> x{{Rows / shrink, Columns}};
    return checked(
        8 * x.size(),
        [=] {
            const auto e = exp(x - max(x, {1}, keepdims));
            return e / sum(e, {1}, keepdims);
        },
        [=](index i) {
            return std::exp(x[i]) / total(Columns, [&](index j) { return std::exp(x[i - i % Columns + j]); });
        },
        1e-9);
}

prepared layer_norm(index shrink) {
    const index columns = 4096;
    const input<half> x{{65536 / shrink, columns}}, gain{columns}, bias{columns};
    return checked(
        4 * x.size(),
        [=] {
            const auto y = astype<float>(x);
            const auto d = y - mean(y, 1, keepdims);
            return astype<half>(d / sqrt(mean(d * d, 1, keepdims) + 1e-5) * gain + bias);
        },
        [=](index i) {
            const auto [centre, spread] = moments(x, i - i % columns, columns);
            return (x[i] - centre) / std::sqrt(spread + 1e-5) * gain[i % columns] + bias[i % columns];
        },
        1e-3);
}

prepared nearest_centroid(index shrink) {
    const index points = (1 << 20) / shrink, features = 32, centroids = 16;
    const input<float> x{{points, features}}, c{{centroids, features}};
    return checked(
        points * (4 * features + 8), [=] { return argmin(sum(square(x(all, newaxis) - c), 2), 1); },
        [=](index point) {
            return position_of_best(centroids, [&](index k) {
                return -total(features, [&](index f) {
                    return std::pow(x[point * features + f] - c[k * features + f], 2);
                });
            });
        },
        0);
}

prepared small_fma(index) {
    const input<float> a{1024}, b{1024}, c{1024};
    return checked(
        0, [=] { return a * b + c; }, [=](index i) { return a[i] * b[i] + c[i]; });
}

prepared small_sum_to_host(index) {
    const input<float> a{1024};
    return {0, [=] { static_cast<void>(sum(a).item()); },
            [=] {
                return std::abs(
                    static_cast<double>(sum(a).item()) / total(1024, [&](index i) { return a[i]; }) - 1);
            }};
}

} // namespace

const std::vector<workload>& workloads() {
    static const std::vector<workload> list{
        {"triad", triad},
        {"black_scholes", black_scholes},
        {"bias_gelu", bias_gelu},
        {"transpose_add", transpose_add},
        {"stencil", stencil},
        {"to_chw", to_chw},
        {"sum", whole_sum},
        {"sq_distance", sq_distance},
        {"argmax", whole_argmax},
        {"variance", variance},
        {"row_sum", axis_sum<32768, 8192, 1>},
        {"col_sum", axis_sum<32768, 8192, 0>},
        {"short_row_sum", axis_sum<full_size / 2, 3, 1>},
        {"narrow_col_sum", axis_sum<full_size / 2, 3, 0>},
        {"softmax", softmax<32768, 4096>},
        {"layer_norm", layer_norm},
        {"nearest_centroid", nearest_centroid},
        {"long_softmax", softmax<1024, 128256>},
        {"small_fma", small_fma},
        {"small_sum_to_host", small_sum_to_host},
    };
    static const std::vector<workload> whole_list = with_library_workloads(with_algorithm_workloads(list));
    return whole_list;
}

} // namespace benchmark
