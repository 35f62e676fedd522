#pragma once

// The workloads' data, and how their results are checked.

#include "workload.hpp"

#include <kiln/kiln.hpp>

#include <cmath>
#include <numeric>

namespace benchmark {

using index = std::int64_t;

inline constexpr index full_size = index{1} << 27;

/// Random data, from 0.5 to 1.5 or any byte, on the device and on the host. Zeros would flatter the memory
/// system.
template <class T>
struct input : kiln::gpu_view<const T> {
    explicit input(const kiln::shape& extents) : input(extents, generate(extents)) {}

    double operator[](index position) const {
        return static_cast<double>(+(*host)[static_cast<std::size_t>(position)]);
    }
    kiln::gpu_view<const T> operator*() const { return *this; }
    const std::vector<T>& on_host() const { return *host; }

private:
    using values = std::shared_ptr<std::vector<T>>;

    input(const kiln::shape& extents, values data)
        : kiln::gpu_view<const T>(kiln::to_gpu(*data, extents)), host(std::move(data)) {}

    static values generate(const kiln::shape& extents) {
        static std::uint64_t state = 1;
        auto data = std::make_shared<std::vector<T>>(
            std::accumulate(extents.begin(), extents.end(), index{1}, std::multiplies{}));
        for (T& value : *data) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            if constexpr (std::integral<T>)
                value = static_cast<T>(state >> 56U);
            else
                value = static_cast<T>(0.5F + static_cast<float>(state >> 40U) * 0x1p-24F);
        }
        return data;
    }

    values host;
};

/// From 0 to 7, for a position or an expression of them. The device makes such data far sooner than the host.
auto scrambled(const auto& position) { return (position * 2654435761 >> 13) % 8; }

template <class Term>
double total(index count, Term term) {
    double sum = 0;
    for (index i = 0; i < count; ++i) sum += term(i);
    return sum;
}

/// The sum down a column as far as each position. It keeps its place, so the positions must ascend.
template <class T>
auto running_sums(const input<T>& a, index columns) {
    std::vector<double> sums(static_cast<std::size_t>(columns));
    return [a, columns, sums, done = index{0}](index last) mutable {
        for (; done <= last; ++done) sums[static_cast<std::size_t>(done % columns)] += a[done];
        return sums[static_cast<std::size_t>(last % columns)];
    };
}

/// Compares the first, the last and some scattered elements with `expected(position)`.
template <class T, class Expected>
double error_of(const kiln::gpu_array<T>& result, Expected expected) {
    const std::vector<T> values = result.to_vector();
    const index samples = std::min<index>(result.size(), 101);
    double worst = 0;
    for (index i = 0; i < samples; ++i) {
        const index position = i * (result.size() - 1) / std::max<index>(samples - 1, 1);
        const double wanted = expected(position);
        const double error =
            std::abs(static_cast<double>(+values[static_cast<std::size_t>(position)]) - wanted) /
            std::max(std::abs(wanted), 1.0);
        if (!(error <= worst)) worst = std::isnan(error) ? std::numeric_limits<double>::infinity() : error;
    }
    return worst;
}

template <class Statement, class Expected>
prepared checked(index bytes, Statement statement, Expected expected, double tolerance = 1e-5) {
    return {bytes, [=] { kiln::eval(statement()); },
            [=] { return error_of(kiln::eval(statement()), expected); }, tolerance};
}

/// For a call that gives an array already.
template <class Call, class Expected>
prepared checked_array(index bytes, Call call, Expected expected, double tolerance = 1e-5) {
    return {bytes, call, [=] { return error_of(call(), expected); }, tolerance};
}

} // namespace benchmark
