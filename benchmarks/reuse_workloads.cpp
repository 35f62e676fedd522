// Stencils and contractions, which use each element many times.

#include "inputs.hpp"

namespace benchmark {
namespace reuse {

using kiln::all;
using kiln::newaxis;
using kiln::slice;

constexpr index side = 8192;

/// The elements that stand at one place of a window, as it moves along an axis.
slice at_place(index place, index window) {
    return place == window - 1 ? slice{place, {}} : slice{place, place + 1 - window};
}

/// The weight of a place in a box. It serves the kernel and the check alike.
double weight_of(index place) { return 0.01 * static_cast<double>(place % 13 + 1); }

/// A weighted box, by slices, into the inside of an array of the input's shape.
template <int Rank, index Window, class T = float>
prepared box(index shrink) {
    const index n = Rank == 2 ? side : sizeof(T) == 4 ? 512 : 400;
    const index planes = std::max(n / shrink, Window + 2),
                places = Window * Window * (Rank == 3 ? Window : 1);
    const input<T> a{Rank == 2 ? kiln::shape{planes, n} : kiln::shape{planes, n, n}};
    const kiln::gpu_view<T> b = kiln::zeros<T>(a.shape());
    const auto part = [](const auto& array, index place) {
        const slice first = at_place(place / Window / (Rank == 3 ? Window : 1), Window);
        if constexpr (Rank == 2)
            return array(first, at_place(place % Window, Window));
        else
            return array(first, at_place(place / Window % Window, Window), at_place(place % Window, Window));
    };
    const auto call = [=] {
        auto e = weight_of(0) * part(a, 0);
        for (index place = 1; place < places; ++place) e = e + weight_of(place) * part(a, place);
        part(b, places / 2) = e;
    };
    const auto expected = [=](index i) {
        const index m = n - Window + 1;
        const index corner = i % m + (Rank == 2 ? i / m * n : i / m % m * n + i / m / m * n * n);
        return total(places, [&](index place) {
            return weight_of(place) *
                   a[corner + place % Window + place / Window % Window * n + place / Window / Window * n * n];
        });
    };
    return {2 * index{sizeof(T)} * a.size(), call,
            [=] { return error_of(eval(part(b, places / 2)), expected); }};
}

prepared seven_points(index shrink) {
    constexpr index n = 400;
    const input<double> a{{std::max<index>(n / shrink, 4), n, n}};
    const kiln::gpu_view<double> b = kiln::zeros<double>(a.shape());
    const slice m{1, -1}, lo{{}, -2}, hi{2, {}};
    const auto call = [=] {
        b(m, m, m) =
            0.1 * (a(lo, m, m) + a(hi, m, m) + a(m, lo, m) + a(m, hi, m) + a(m, m, lo) + a(m, m, hi)) +
            0.4 * a(m, m, m);
    };
    const auto expected = [=](index i) {
        const index at =
            i % (n - 2) + 1 + (i / (n - 2) % (n - 2) + 1) * n + (i / (n - 2) / (n - 2) + 1) * n * n;
        return 0.1 * (a[at - n * n] + a[at + n * n] + a[at - n] + a[at + n] + a[at - 1] + a[at + 1]) +
               0.4 * a[at];
    };
    return {16 * a.size(), call, [=] { return error_of(eval(b(m, m, m)), expected); }};
}

/// `inside(index, extent)` says what lies beyond the edges.
double laplacian_at(const input<float>& a, index i, auto inside) {
    const auto at = [&](index down, index across) {
        return a[inside(i / side + down, a.shape()[0]) * side + inside(i % side + across, side)];
    };
    return at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * a[i];
}

prepared rolled_laplacian(index shrink) {
    const input<float> a{{side / shrink, side}};
    return checked(
        8 * a.size(), [=] { return roll(a, 1, 0) + roll(a, -1, 0) + roll(a, 1, 1) + roll(a, -1, 1) - 4 * a; },
        [=](index i) { return laplacian_at(a, i, [](index k, index n) { return (k + n) % n; }); });
}

prepared padded_laplacian(index shrink) {
    const input<float> a{{side / shrink, side}};
    const auto statement = [=] {
        const slice m{1, -1}, lo{{}, -2}, hi{2, {}};
        const auto p = pad(a, 1, kiln::clamp);
        return p(lo, m) + p(hi, m) + p(m, lo) + p(m, hi) - 4 * a;
    };
    return checked(8 * a.size(), statement, [=](index i) {
        return laplacian_at(a, i, [](index k, index n) { return std::clamp<index>(k, 0, n - 1); });
    });
}

prepared box_of_bytes(index shrink) {
    const input<std::uint8_t> a{{side / shrink, side}};
    const auto statement = [=] {
        kiln::expr<int> e = 0;
        for (index i = 0; i < 9; ++i) e = e + a(at_place(i / 3, 3), at_place(i % 3, 3));
        return astype<std::uint8_t>(floor_divide(e, 9));
    };
    return checked(2 * a.size(), statement, [=](index i) {
        const index corner = i / (side - 2) * side + i % (side - 2);
        return std::floor(total(9, [&](index k) { return a[corner + k / 3 * side + k % 3]; }) / 9);
    });
}

template <bool IsMinPlus>
prepared contraction(index shrink) {
    const index n = std::max<index>(2048 / shrink, 40);
    const input<float> a{{n, n}}, b{{n, n}};
    const auto statement = [=] {
        return IsMinPlus ? min(a(all, all, newaxis) + b, {1}) : sum(a(all, all, newaxis) * b, 1);
    };
    return checked(12 * n * n, statement, [=](index i) {
        double result = IsMinPlus ? 3 : 0;
        for (index k = 0; k < n; ++k) {
            const double left = a[i / n * n + k], right = b[k * n + i % n];
            result = IsMinPlus ? std::min(result, left + right) : result + left * right;
        }
        return result;
    });
}

prepared nearest_point(index shrink) {
    constexpr index depth = 128;
    const input<float> x{{16384 / shrink, depth}}, y{x.shape()};
    const auto statement = [=] { return argmin(sum(square(x(all, newaxis) - y), 2), 1); };
    return checked(8 * x.size(), statement, [=](index i) {
        std::pair<double, index> best{INFINITY, 0};
        for (index j = 0; j < y.shape()[0]; ++j) {
            const double distance =
                total(depth, [&](index k) { return std::pow(x[i * depth + k] - y[j * depth + k], 2); });
            best = std::min(best, {distance, j});
        }
        return static_cast<double>(best.second);
    });
}

} // namespace reuse

std::vector<workload> reuse_workloads() {
    using namespace reuse;
    return {{"box_27", box<3, 3>},
            {"box_7x7", box<2, 7>},
            {"roll_laplacian", rolled_laplacian},
            {"pad_laplacian", padded_laplacian},
            {"star_7_double", seven_points},
            {"box_uint8", box_of_bytes},
            {"product_by_sum", contraction<false>},
            {"min_plus", contraction<true>},
            {"nearest_point", nearest_point}};
}

} // namespace benchmark
