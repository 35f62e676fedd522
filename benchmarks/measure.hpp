#pragma once

#include <kiln/runtime.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

namespace benchmark {

template <class Call>
double microseconds_of(Call call) {
    const auto start = std::chrono::steady_clock::now();
    call();
    kiln::stream::current().synchronize();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

template <std::size_t Count>
double median_of(std::array<double, Count> times) {
    std::sort(times.begin(), times.end());
    return times[Count / 2];
}

/// The median over 7 batches of back-to-back calls, by the host's clock, with a wait after each batch.
template <class Call>
double microseconds_per_call(Call call, int calls) {
    const auto batch = [&](int count) {
        return microseconds_of([&] {
                   for (int i = 0; i < count; ++i) call();
               }) /
               count;
    };
    batch(std::min(calls, 3));
    std::array<double, 7> times{};
    for (double& time : times) time = batch(calls);
    return median_of(times);
}

/// An H100's float instructions in a microsecond. It does half as many in double.
inline constexpr double instruction_rate = 31e6;

struct settings {
    /// Arrays have 1/shrink of their full size.
    std::int64_t shrink = 1;
    int calls = 20;
    /// Bytes read plus bytes written in a microsecond of a device-to-device copy.
    double copy_rate = 0;
};

struct measurement {
    std::string name;
    std::vector<std::pair<const char*, double>> figures;
    bool is_right = true;
};

using report = std::vector<measurement>;

/// The costs of launches, allocations and small copies beside the driver's own, of a statement in a graph or
/// a batch, and the rates of large transfers.
report measure_overheads(const settings& run);

/// Simple statements over many shapes and types, to find cliffs. Only cases whose name contains `filter` run.
report measure_sweep(const settings& run, std::string_view filter);

/// The sweep's stencils and contractions, against the larger of their memory floor and their arithmetic
/// floor.
report measure_stencils(const settings& run, std::string_view filter);
report measure_contractions(const settings& run, std::string_view filter);

report measure_einsums(const settings& run);

/// Solvers and products, on stacks and on single matrices. Only cases whose name contains `filter` run.
report measure_linalg(const settings& run, std::string_view filter);

} // namespace benchmark
