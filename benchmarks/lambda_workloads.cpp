// Loops, branches, reductions and scans that are written as lambdas.

#include "inputs.hpp"

#include <kiln/loops.hpp>

namespace benchmark {
namespace lambdas {

using kiln::gpu_array;
using kiln::kernel_module;
using std::tuple;

/// `judge` takes a result, and gives its error.
template <class Statement, class ByHand, class Judge>
prepared beside_kernel(index bytes, Statement statement, ByHand by_hand, Judge judge, double tolerance) {
    prepared work{bytes, [=] { eval(statement()); }, [=] { return judge(eval(statement())); }, tolerance};
    work.by_hand = [=](const kernel_module& kernels) -> prepared {
        return {bytes, [=] { by_hand(kernels); }, [=] { return judge(by_hand(kernels)); }, tolerance};
    };
    return work;
}

auto against(auto expected) {
    return [=](const auto& result) { return error_of(result, expected); };
}

/// Launches a thread for each element of a new array, which is the first argument.
template <class T>
gpu_array<T> filled_by(const kiln::kernel& kernel, index count, const auto&... arguments) {
    auto result = kiln::empty<T>({count});
    kernel.launch({.grid = (count + 255) / 256, .block = 256}, result, arguments...);
    return result;
}

prepared mandelbrot(index shrink) {
    constexpr int limit = 500;
    const int side = shrink > 1 ? 128 : 4096;
    const auto counts = [=] {
        const auto steps = kiln::iota<float>(side) * (3.0F / static_cast<float>(side));
        const auto c = (steps - 2) + (steps(kiln::all, kiln::newaxis) - 1.5F) * std::complex<float>{0, 1};
        return std::get<1>(kiln::while_loop(
            limit, tuple{c * 0, 0}, [](auto z, auto) { return abs(z) < 2; },
            [&](auto z, auto n) {
                return tuple{z * z + c, n + 1};
            }));
    };
    // Near the set's edge, a count depends on the last bits.
    const auto share_wrong = [=](const gpu_array<int>& result) {
        const std::vector<int> found = result.to_vector();
        return total(1000,
                     [&](index sample) {
                         const index i = sample * (result.size() - 1) / 999, row = i / side;
                         const std::complex c{3.0 * static_cast<double>(i % side) / side - 2,
                                              3.0 * static_cast<double>(row) / side - 1.5};
                         int n = 0;
                         for (std::complex z{0.0}; n < limit && std::norm(z) < 4; ++n) z = z * z + c;
                         return n != found[static_cast<std::size_t>(i)];
                     }) /
               1000;
    };
    const auto by_hand = [=](const kernel_module& kernels) {
        return filled_by<int>(kernels.kernel("mandelbrot"), index{side} * side, side, int{limit});
    };
    return beside_kernel(index{4} * side * side, counts, by_hand, share_wrong, 0.01);
}

/// Of call options on a share that costs 1, by Newton's method.
prepared implied_volatility(index shrink) {
    const index count = (1 << 24) / shrink;
    const input<float> spread_of_strikes{count}, years{count}, volatility{count};
    const kiln::gpu_view<const float> strike = eval(0.8F + 0.2F * spread_of_strikes);
    const auto priced = [=](auto sigma) {
        const auto spread = sigma * sqrt(years), d = -log(strike) / spread + 0.5F * spread;
        return tuple{
            0.5F * (1 + erf(d * 0.70710678F)) - strike * 0.5F * (1 + erf((d - spread) * 0.70710678F)), d};
    };
    const kiln::gpu_view<const float> price = eval(std::get<0>(priced(0.3F * volatility)));
    const auto found = [=] {
        return std::get<0>(kiln::while_loop(
            30, tuple{0.5F, 1.0F}, [](auto, auto step) { return abs(step) > 1e-4F; },
            [&](auto sigma, auto) {
                const auto [value, d] = priced(sigma);
                const auto step = (value - price) / (sqrt(years) * 0.39894228F * exp(-0.5F * d * d));
                return tuple{sigma - step, step};
            }));
    };
    const auto by_hand = [=](const kernel_module& kernels) {
        return filled_by<float>(kernels.kernel("implied_volatility"), count, price, strike, *years,
                                static_cast<int>(count));
    };
    return beside_kernel(16 * count, found, by_hand, against([=](index i) { return 0.3 * volatility[i]; }),
                         1e-4);
}

/// Van der Pol's, up to time 10, by Bogacki and Shampine's adaptive steps.
prepared oscillators(index shrink) {
    const input<float> mu{(1 << 20) / shrink};
    const auto force = [](const auto& damping, auto x, auto v) { return damping * (1 - x * x) * v - x; };
    const auto step = [=](auto t, auto x, auto v, auto wanted) {
        const auto h = fmin(wanted, 10 - t), a1 = force(mu, x, v);
        const auto v2 = v + 0.5F * h * a1, a2 = force(mu, x + 0.5F * h * v, v2);
        const auto v3 = v + 0.75F * h * a2, a3 = force(mu, x + 0.75F * h * v2, v3);
        const auto xn = x + h * (2.0F / 9 * v + 1.0F / 3 * v2 + 4.0F / 9 * v3);
        const auto vn = v + h * (2.0F / 9 * a1 + 1.0F / 3 * a2 + 4.0F / 9 * a3);
        const auto ex = -5.0F / 72 * v + 1.0F / 12 * v2 + 1.0F / 9 * v3 - 0.125F * vn;
        const auto ev = -5.0F / 72 * a1 + 1.0F / 12 * a2 + 1.0F / 9 * a3 - 0.125F * force(mu, xn, vn);
        const auto error = h * fmax(abs(ex), abs(ev)) * 1e5F;
        const auto is_good = error <= 1;
        return tuple{where(is_good, t + h, t), where(is_good, xn, x), where(is_good, vn, v),
                     h * fmin(fmax(0.9F * pow(error, -1.0F / 3), 0.2F), 5)};
    };
    const auto last = [=] {
        return std::get<1>(kiln::while_loop(
            10'000, tuple{0.F, 2.F, 0.F, 0.01F}, [](auto t, auto, auto, auto) { return t < 10; }, step));
    };
    const auto by_midpoints = [=](index i) {
        constexpr double h = 1e-3;
        double x = 2, v = 0;
        for (int k = 0; k < 10'000; ++k) {
            const double half_way = v + h / 2 * force(mu[i], x, v);
            std::tie(x, v) = tuple{x + h * half_way, v + h * force(mu[i], x + h / 2 * v, half_way)};
        }
        return x;
    };
    const auto by_hand = [=](const kernel_module& kernels) {
        return filled_by<float>(kernels.kernel("oscillators"), mu.size(), *mu, static_cast<int>(mu.size()));
    };
    return beside_kernel(8 * mu.size(), last, by_hand, against(by_midpoints), 2e-3);
}

prepared horner(index shrink) {
    constexpr int degree = 64;
    const input<float> x{(1 << 26) / shrink}, terms{degree};
    const auto values = [=] {
        return kiln::for_loop(degree, 0.F,
                              [&](auto i, auto p) { return p * (x - 0.5F) + take(terms, i, kiln::clamp); });
    };
    const auto by_hand = [=](const kernel_module& kernels) {
        return filled_by<float>(kernels.kernel("horner"), x.size(), *x, *terms, int{degree},
                                static_cast<int>(x.size()));
    };
    return beside_kernel(
        8 * x.size(), values, by_hand, against([=](index i) {
            return total(degree, [&](index k) { return terms[k] * std::pow(x[i] - 0.5, degree - 1 - k); });
        }),
        1e-5);
}

/// One element in 10,000 takes the costly side.
prepared rare_branch(index shrink) {
    const input<float> x{(1 << 26) / shrink};
    const auto costly = [](auto y) {
        using std::sin;
        for (int k = 0; k < 20; ++k) y = sin(y) + 1;
        return y;
    };
    return checked(
        8 * x.size(),
        [=] {
            return kiln::branch(
                x < 0.5001F, [&] { return costly(x + 0); }, [&] { return x * 2; });
        },
        [=](index i) { return x[i] < 0.5001F ? costly(x[i]) : x[i] * 2; });
}

constexpr auto then = [](auto earlier, auto later) {
    const auto [a, b] = earlier;
    const auto [c, d] = later;
    return tuple{a * c, b * c + d};
};

/// With gains below 1, only the last hundred samples count.
double level_at(index i, index pitch, auto gain, const input<float>& b) {
    double level = 0;
    for (index k = i - std::min<index>(i / pitch, 100) * pitch; k <= i; k += pitch)
        level = level * gain(k) + b[k];
    return level;
}

prepared recursive_filter(index shrink) {
    const input<float> doubled{full_size / shrink}, b{full_size / shrink};
    const kiln::gpu_view<const float> a = eval(doubled / 2);
    const auto by_hand = [=](const kernel_module& kernels) {
        auto y = kiln::empty_like(b);
        auto statuses = kiln::zeros<std::uint64_t>({b.size() / 4096 + 1});
        kernels.kernel("recursive_filter")
            .launch({.grid = b.size() / 4096, .block = 256}, y, a, *b, statuses);
        return y;
    };
    return beside_kernel(
        12 * b.size(),
        [=] {
            return std::get<1>(scan(tuple{a, *b}, then, 0));
        },
        by_hand, against([=](index i) {
            return level_at(
                i, 1, [&](index k) { return doubled[k] / 2; }, b);
        }),
        1e-5);
}

/// The same with one gain, down so many columns.
template <index Columns>
prepared smoothing(index shrink) {
    const input<float> b{{full_size / shrink / Columns, Columns}};
    return checked(
        8 * b.size(),
        [=] {
            return std::get<1>(scan(tuple{0.75F, *b}, then, 0));
        },
        [=](index i) {
            return level_at(
                i, Columns, [](index) { return 0.75; }, b);
        });
}

auto least_with_index_and_count(const kiln::gpu_view<const float>& x, int axis) {
    const auto places = kiln::iota(x.shape()[axis]);
    return reduce(
        tuple{x, axis + 1 < x.rank() ? places(kiln::all, kiln::newaxis) : places, 1},
        [](auto earlier, auto later) {
            const auto [a, i, m] = earlier;
            const auto [b, j, n] = later;
            return tuple{minimum(a, b), where(b < a, j, i), where(a == b, m + n, where(b < a, n, m))};
        },
        tuple{INFINITY, -1, 0}, axis);
}

prepared least_of_all(index shrink) {
    const input<float> x{full_size / shrink};
    const auto first = std::ranges::min_element(x.on_host());
    const std::vector<index> expected{first - x.on_host().begin(), std::ranges::count(x.on_host(), *first)};
    const auto found = [=] {
        const auto [value, place, count] = least_with_index_and_count(x, 0);
        return eval(value, place, count);
    };
    prepared work{
        4 * x.size(), found, [=] {
            const auto [value, place, count] = found();
            return value.item() != *first || std::vector<index>{place.item(), count.item()} != expected;
        }};
    work.by_hand = [=](const kernel_module& kernels) -> prepared {
        const auto call = [=] {
            const int blocks = static_cast<int>(std::min<index>(x.size() / 4096, 1056));
            auto partials = kiln::empty<int>({3 * blocks}), both = kiln::empty<int>({2});
            kernels.kernel("least_of_blocks")
                .launch({.grid = blocks, .block = 256}, partials, *x, static_cast<int>(x.size()));
            kernels.kernel("least_of_all")
                .launch({.grid = 1, .block = 256}, both, std::as_const(partials), blocks);
            return both;
        };
        return {4 * x.size(), call, [=] { return kiln::astype<index>(call()).to_vector() != expected; }};
    };
    return work;
}

template <index Columns, int Axis>
prepared least_of_lines(index shrink) {
    const input<float> x{{full_size / shrink / Columns, Columns}};
    return checked(
        4 * x.size() + 8 * x.shape()[1 - Axis],
        [=] {
            const auto [value, place, count] = least_with_index_and_count(x, Axis);
            return place * count;
        },
        [=](index line) {
            std::vector<double> values;
            for (index k = 0; k < x.shape()[Axis]; ++k)
                values.push_back(x[Axis == 0 ? k * Columns + line : line * Columns + k]);
            const auto first = std::ranges::min_element(values);
            return static_cast<double>((first - values.begin()) * std::ranges::count(values, *first));
        });
}

} // namespace lambdas

std::vector<workload> lambda_workloads() {
    using namespace lambdas;
    return {{"mandelbrot", mandelbrot},
            {"implied_volatility", implied_volatility},
            {"oscillators", oscillators},
            {"horner", horner},
            {"rare_branch", rare_branch},
            {"recursive_filter", recursive_filter},
            {"smoothing", smoothing<1>},
            {"smoothing_columns", smoothing<8192>},
            {"least_of_all", least_of_all},
            {"least_of_rows", least_of_lines<8192, 1>},
            {"least_of_short_rows", least_of_lines<100, 1>},
            {"least_of_columns", least_of_lines<8192, 0>}};
}

} // namespace benchmark
