// Common formulas in the spellings that a planner could stumble over.

#include "inputs.hpp"

namespace benchmark {
namespace spellings {

using kiln::all;
using kiln::keepdims;
using kiln::newaxis;
using kiln::slice;

constexpr index side = 8192;

template <class T = float>
input<T> square_input(index shrink) {
    return input<T>{{side / shrink, side}};
}

/// The sum of `term(element)` over the line along the axis through a position.
double along(const input<float>& a, int axis, index position, auto term) {
    const index first = axis == 0 ? position % side : position - position % side;
    return total(a.shape()[axis], [&](index k) { return term(a[first + k * (axis == 0 ? side : 1)]); });
}

double sum_of_exp(const input<float>& a, int axis, index position) {
    return along(a, axis, position, [](double x) { return std::exp(x); });
}

template <int Axis>
prepared softmax_written_twice(index shrink) {
    const auto a = square_input(shrink);
    const auto statement = [=] {
        return exp(a - max(a, {Axis}, keepdims)) / sum(exp(a - max(a, {Axis}, keepdims)), Axis, keepdims);
    };
    // Scaled to about 1, as errors are judged against that.
    const auto count = static_cast<double>(a.shape()[Axis]);
    return {8 * a.size(), [=] { eval(statement()); },
            [=] {
                return error_of(eval(statement() * count),
                                [&](index i) { return std::exp(a[i]) / sum_of_exp(a, Axis, i) * count; });
            }};
}

prepared column_log_sum_exp(index shrink) {
    const auto a = square_input(shrink);
    return checked(
        4 * a.size(), [=] { return log(sum(exp(a - max(a, {0})), 0)) + max(a, {0}); },
        [=](index i) { return std::log(sum_of_exp(a, 0, i)); });
}

double column_mean(const input<float>& a, index position) {
    return along(a, 0, position, std::identity{}) / static_cast<double>(a.shape()[0]);
}

double column_variance(const input<float>& a, index position) {
    const double centre = column_mean(a, position);
    return along(a, 0, position, [&](double x) { return (x - centre) * (x - centre); }) /
           static_cast<double>(a.shape()[0]);
}

prepared variance_written_out(index shrink) {
    const auto a = square_input(shrink);
    return checked(
        4 * a.size(), [=] { return mean(square(a - mean(a, 0)), 0); },
        [=](index i) { return column_variance(a, i); });
}

prepared standardise(index shrink) {
    const auto a = square_input(shrink);
    return checked(
        12 * a.size(), [=] { return (a - mean(a, 0)) / stddev(a, 0); },
        [=](index i) { return (a[i] - column_mean(a, i)) / std::sqrt(column_variance(a, i)); });
}

prepared min_max_scale(index shrink) {
    const auto a = square_input(shrink);
    const auto [least, most] = std::ranges::minmax(a.on_host());
    return checked(
        12 * a.size(), [=] { return (a - min(a)) / (max(a) - min(a)); },
        [a, low = double{least}, high = double{most}](index i) { return (a[i] - low) / (high - low); });
}

prepared powers(index shrink) {
    const auto a = square_input(shrink);
    return checked(
        8 * a.size(), [=] { return pow(a, 3) + pow(a, 0.5); },
        [=](index i) { return std::pow(a[i], 3) + std::sqrt(a[i]); });
}

template <int Tenths>
prepared power(index shrink) {
    const auto a = square_input(shrink);
    return checked(
        8 * a.size(), [=] { return pow(a, Tenths / 10.0); },
        [=](index i) { return std::pow(a[i], Tenths / 10.0); });
}

prepared max_pool(index shrink) {
    const auto a = square_input(shrink);
    return checked(
        5 * a.size(),
        [=] {
            return max(reshape(*a, {-1, 2, side / 2, 2}), {1, 3});
        },
        [=](index i) {
            const index corner = i / (side / 2) * 2 * side + i % (side / 2) * 2;
            return std::max({a[corner], a[corner + 1], a[corner + side], a[corner + side + 1]});
        });
}

prepared every_second_column(index shrink) {
    const auto a = square_input(shrink);
    return checked(
        6 * a.size(),
        [=] {
            return a(all, slice{{}, {}, 2});
        },
        [=](index i) { return a[2 * i]; });
}

prepared matrix_times_vector(index shrink) {
    const input<float> a = square_input(shrink), v{side};
    return checked(
        4 * a.size(), [=] { return sum(a * v, 1); },
        [=](index i) { return total(side, [&](index k) { return a[i * side + k] * v[k]; }); });
}

prepared outer_product(index shrink) {
    const input<float> u{side / shrink}, v{side};
    return checked(
        4 * u.size() * side, [=] { return u(all, newaxis) * v; },
        [=](index i) { return u[i / side] * v[i % side]; });
}

prepared integer_division(index shrink) {
    const auto a = square_input<int>(shrink);
    return checked(
        8 * a.size(), [=] { return a % 7 + floor_divide(a, 10); },
        [=](index i) { return std::fmod(a[i], 7) + std::floor(a[i] / 10); });
}

prepared complex_exponential(index shrink) {
    const auto a = square_input(shrink);
    const kiln::gpu_view<const std::complex<float>> z = eval(a * std::complex{1.F, 2.F});
    return checked(
        12 * a.size(), [=] { return abs(z * exp(z * 0.01)); },
        [=](index i) { return std::sqrt(5) * a[i] * std::exp(0.01 * a[i]); });
}

prepared threshold(index shrink) {
    const auto a = square_input<std::uint8_t>(shrink);
    return checked(
        2 * a.size(), [=] { return astype<std::uint8_t>(a > 50); },
        [=](index i) { return a[i] > 50 ? 1.0 : 0.0; });
}

prepared batch_norm(index shrink) {
    constexpr index channels = 256, area = 56 * 56;
    const input<float> x{{std::max<index>(128 / shrink, 1), channels, 56, 56}};
    const auto statement = [=] {
        return (x - mean(x, {0, 2, 3}, keepdims)) / sqrt(var(x, {0, 2, 3}, keepdims) + 1e-5);
    };
    return checked(12 * x.size(), statement, [=](index i) {
        const index count = x.size() / channels;
        const auto average = [&](auto term) {
            return total(count,
                         [&](index k) {
                             return term(x[(k / area * channels + i / area % channels) * area + k % area]);
                         }) /
                   static_cast<double>(count);
        };
        const double centre = average(std::identity{});
        return (x[i] - centre) /
               std::sqrt(average([&](double each) { return std::pow(each - centre, 2); }) + 1e-5);
    });
}

prepared red_points(index shrink) {
    const auto a = square_input(shrink);
    const kiln::gpu_view<float> u = eval(*a);
    const slice red{1, -1, 2}, left{0, -2, 2}, right{2, {}, 2};
    const auto call = [=] { u(all, red) = 0.5 * (u(all, left) + u(all, right)); };
    return {8 * a.size(), call, [=] {
                call();
                return error_of(eval(u), [&](index i) {
                    return i % 2 == 1 && i % side < side - 1 ? (a[i - 1] + a[i + 1]) / 2 : a[i];
                });
            }};
}

prepared shortest_paths_step(index shrink) {
    const index n = std::max<index>(2800 / shrink, 9);
    const input<float> a{{n, n}};
    const kiln::gpu_view<float> d = eval(a * a * a * a);
    const auto call = [=]() mutable { d.assign(minimum(d, d(all, 7, newaxis) + d(7, all))); };
    return {8 * a.size(), call, [=] {
                const auto weight = [&](index i) { return std::pow(a[i], 4); };
                return error_of(eval(d), [&](index i) {
                    return std::min(weight(i), weight(i / n * n + 7) + weight(7 * n + i % n));
                });
            }};
}

prepared cross_products(index shrink) {
    const input<float> p{{30'000'000 / shrink, 3}}, q{p.shape()};
    const auto part = [=](int i, int j) { return p(all, i) * q(all, j) - p(all, j) * q(all, i); };
    return checked_array(
        12 * p.size(),
        [=] {
            return kiln::stack({part(1, 2), part(2, 0), part(0, 1)}, 1);
        },
        [=](index at) {
            const index i = at - at % 3 + (at + 1) % 3, j = at - at % 3 + (at + 2) % 3;
            return p[i] * q[j] - p[j] * q[i];
        });
}

prepared unit_vectors(index shrink) {
    const input<float> p{{30'000'000 / shrink, 3}};
    return checked(
        8 * p.size(), [=] { return p / sqrt(sum(p * p, 1, keepdims)); },
        [=](index i) { return p[i] / std::hypot(p[i - i % 3], p[i - i % 3 + 1], p[i - i % 3 + 2]); });
}

prepared rotated_vectors(index shrink) {
    const input<float> p{{30'000'000 / shrink, 3}}, turn{{3, 3}};
    return checked(
        8 * p.size(), [=] { return sum(p(all, newaxis) * turn, 2); },
        [=](index i) { return total(3, [&](index k) { return p[i - i % 3 + k] * turn[i % 3 * 3 + k]; }); });
}

prepared small_stencil(index) {
    const input<float> a{{64, 64}};
    const slice m{1, -1}, lo{{}, -2}, hi{2, {}};
    return checked(
        0, [=] { return 0.25 * (a(lo, m) + a(hi, m) + a(m, lo) + a(m, hi)); },
        [=](index i) {
            const index at = (i / 62 + 1) * 64 + i % 62 + 1;
            return (a[at - 64] + a[at + 64] + a[at - 1] + a[at + 1]) / 4;
        });
}

prepared small_softmax(index) {
    const input<float> a{{64, 64}};
    const auto statement = [=] {
        const auto e = exp(a - max(a, {1}, keepdims));
        return e / sum(e, 1, keepdims);
    };
    return checked(0, statement, [=](index i) {
        return std::exp(a[i]) / total(64, [&](index k) { return std::exp(a[i - i % 64 + k]); });
    });
}

prepared small_roll(index) {
    const input<float> a{{64, 64}};
    return checked(
        0, [=] { return roll(a, 1, 0) + a; }, [=](index i) { return a[(i + 63 * 64) % a.size()] + a[i]; });
}

template <index Count, index Length, int Axis>
prepared stacked_arrays(index shrink) {
    const index length = std::max<index>(Length / shrink, 16);
    const input<float> a{{Count, length}};
    auto pieces = std::make_shared<std::vector<kiln::gpu_array<float>>>();
    for (index i = 0; i < Count; ++i) pieces->push_back(eval(a(i)));
    return checked_array(
        8 * a.size(), [=] { return kiln::stack(*pieces, Axis); },
        [=](index i) { return a[Axis == 0 ? i : i % Count * length + i / Count]; });
}

template <bool IsBatched>
prepared chained_statements(index shrink) {
    const auto a = square_input(shrink);
    const auto call = [=] {
        std::optional<kiln::batch_scope> batch;
        if (IsBatched) batch.emplace();
        const kiln::gpu_array<float> t = a * 2, u = t + 1;
        return eval(u * t);
    };
    return checked_array(8 * a.size(), call, [=](index i) { return (2 * a[i] + 1) * 2 * a[i]; });
}

template <int Terms>
prepared sine_series(index shrink) {
    const input<float> y{(1 << 24) / shrink};
    const auto statement = [=] {
        auto e = sin(y);
        for (int i = 2; i <= Terms; ++i) e = e + sin(y * i) / i;
        return e;
    };
    return checked(8 * y.size(), statement, [=](index at) {
        return total(Terms, [&](index i) {
            return std::sin(y[at] * static_cast<double>(i + 1)) / static_cast<double>(i + 1);
        });
    });
}

prepared runge_kutta_step(index shrink) {
    const auto a = square_input(shrink);
    const auto slope = [](const kiln::expr<float>& u) {
        return roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u;
    };
    const auto statement = [=] {
        const auto k1 = slope(a), k2 = slope(a + 0.05 * k1), k3 = slope(a + 0.05 * k2),
                   k4 = slope(a + 0.1 * k3);
        return a + 0.1 / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
    };
    // For a linear equation the step is the exponential's series, to its fifth term.
    const auto series = [=](const auto& self, index i, int term) -> double {
        if (term == 5) return a[i];
        const index row = i - i % side;
        double change = -4 * self(self, i, term + 1);
        for (const index neighbour : {(i + side) % a.size(), (i + a.size() - side) % a.size(),
                                      row + (i + 1) % side, row + (i + side - 1) % side})
            change += self(self, neighbour, term + 1);
        return a[i] + 0.1 / term * change;
    };
    return checked(8 * a.size(), statement, [=](index i) { return series(series, i, 1); });
}

} // namespace spellings

std::vector<workload> spelling_workloads() {
    using namespace spellings;
    return {{"softmax_twice", softmax_written_twice<1>},
            {"col_softmax", softmax_written_twice<0>},
            {"col_log_sum_exp", column_log_sum_exp},
            {"written_variance", variance_written_out},
            {"standardise", standardise},
            {"min_max_scale", min_max_scale},
            {"powers", powers},
            {"power_minus_1_5", power<-15>},
            {"power_6", power<60>},
            {"power_2_2", power<22>},
            {"max_pool", max_pool},
            {"every_second_column", every_second_column},
            {"matrix_times_vector", matrix_times_vector},
            {"outer_product", outer_product},
            {"integer_division", integer_division},
            {"complex_exp", complex_exponential},
            {"threshold", threshold},
            {"batch_norm", batch_norm},
            {"red_points", red_points},
            {"shortest_paths", shortest_paths_step},
            {"cross_products", cross_products},
            {"unit_vectors", unit_vectors},
            {"rotated_vectors", rotated_vectors},
            {"stack_2000", stacked_arrays<2000, 256, 0>},
            {"stack_500_long", stacked_arrays<500, 131'072, 0>},
            {"stack_3_columns", stacked_arrays<3, 20'000'000, 1>},
            {"stack_50_columns", stacked_arrays<50, 1'000'000, 1>},
            {"chain", chained_statements<false>},
            {"batched_chain", chained_statements<true>},
            {"sine_series_10", sine_series<10>},
            {"sine_series_100", sine_series<100>},
            {"runge_kutta", runge_kutta_step},
            {"small_stencil", small_stencil},
            {"small_softmax", small_softmax},
            {"small_roll", small_roll}};
}

} // namespace benchmark
