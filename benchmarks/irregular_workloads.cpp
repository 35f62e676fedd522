// Subscripts, selection, crowded updates, segments and sparse matrices.

#include "inputs.hpp"

#include <kiln/linalg.hpp>
#include <kiln/segments.hpp>
#include <kiln/shapes.hpp>
#include <kiln/sparse.hpp>

namespace benchmark {
namespace irregular {

using kiln::gpu_array;
using kiln::gpu_view;

prepared masked_fill(index shrink) {
    const input<float> x{(1 << 26) / shrink};
    const gpu_view<float> target = gpu_array<float>{*x};
    const auto fill = [=] { target(*x < 1) = 0; };
    return {12 * x.size(), fill, [=] {
                fill();
                return error_of(gpu_array<float>{target}, [&](index i) { return x[i] < 1 ? 0 : x[i]; });
            }};
}

prepared one_from_each_row(index shrink) {
    const index rows = (1 << 22) / shrink;
    const input<float> x{{rows, 8}};
    const gpu_view<const index> row = eval(kiln::iota(rows)), column = eval(scrambled(row));
    return checked_array(
        52 * rows, [=] { return (*x)(row, column); }, [=](index i) { return x[i * 8 + scrambled(i)]; });
}

enum class keys : std::uint8_t { random, sorted, constant, tied };

gpu_view<const float> keys_of(keys kind, const kiln::shape& extents) {
    const gpu_array x = kiln::random::generator{1}.normal<float>(extents);
    if (kind == keys::sorted) return kiln::sort(x);
    return eval(kind == keys::random ? kiln::expr{x} : kind == keys::tied ? floor(x) : x * 0 + 1);
}

/// What that place would hold in a sort of the last row.
double ranked_in_last_row(const gpu_view<const float>& x, index rank) {
    std::vector<float> row = x(-1).to_vector();
    std::ranges::nth_element(row, row.begin() + rank);
    return row[static_cast<std::size_t>(rank)];
}

template <index Rows, index Length, index Count, keys Kind = keys::random>
prepared largest(index shrink) {
    const index rows = std::max<index>(Rows / shrink, 1), length = Rows > 1 ? Length : Length / shrink;
    const auto x = keys_of(Kind, {rows, length});
    return {4 * x.size(), [=] { top_k(x, Count); },
            [=] {
                return std::abs(top_k(x, Count).values(-1, -1).item() -
                                ranked_in_last_row(x, length - Count));
            }};
}

template <keys Kind, bool WantsQuartiles = false>
prepared middle(index shrink) {
    const auto x = keys_of(Kind, {1, (1 << 26) / shrink + 1});
    const auto find = [=] { return WantsQuartiles ? quantile(x, std::vector{0.25, 0.75, 0.5}) : median(x); };
    return {4 * x.size(), find,
            [=] { return std::abs(find().to_vector().back() - ranked_in_last_row(x, x.size() / 2)); }};
}

prepared nearest_10(index shrink) {
    constexpr index width = 128;
    const index count = 100'000 / shrink + 10;
    const input<float> queries{{2048 / std::min<index>(shrink, 256), width}}, points{{count, width}};
    const auto find = [=] {
        return top_k(sum(square(*points), 1) - 2 * kiln::matmul(*queries, transpose(*points)), 10,
                     kiln::ascending)
            .values;
    };
    return {0, find, [=] {
                std::vector<double> scores;
                for (index i = 0; i < count; ++i)
                    scores.push_back(total(width, [&](index k) {
                        return points[i * width + k] * (points[i * width + k] - 2 * queries[k]);
                    }));
                std::ranges::sort(scores);
                return std::abs(find()(0, 9).item() / scores[9] - 1);
            }};
}

template <int CrowdedTenths>
prepared counted(index shrink) {
    const auto i = kiln::iota((1 << 25) / shrink);
    const gpu_view<const int> bins = eval(
        astype<int>(where((i * 2654435761 >> 13) % 10 < CrowdedTenths, 7, (i * 2654435761 >> 9) % 65536)));
    return {4 * bins.size(), [=] { bincount(bins, 65536); },
            [=] {
                return std::abs(static_cast<double>(bincount(bins, 65536)(7).item() -
                                                    std::ranges::count(bins.to_vector(), 7)));
            }};
}

template <class T, index Count, index Crowded>
prepared added(index shrink) {
    constexpr index places = 100'000;
    const auto place_of = [](const auto& i) { return (i * 2654435761 >> 13) % Crowded * (places / Crowded); };
    const auto amount_of = [](const auto& i) { return i % 3 - 1; };
    const index count = Count / shrink;
    const gpu_view<const index> indices = eval(place_of(kiln::iota(count)));
    const gpu_view<const T> amounts = eval(astype<T>(amount_of(kiln::iota(count))));
    const gpu_view<T> target = kiln::zeros<T>({places});
    const auto add = [=] { add_at(target, indices, amounts, kiln::clamp); };
    return {count * index{8 + sizeof(T)}, add, [=] {
                target = 0;
                add();
                return std::abs(+target(0).item() - total(count, [&](index i) {
                    return place_of(i) == 0 ? static_cast<double>(amount_of(i)) : 0;
                }));
            }};
}

/// A length of 0 stands for a power law. Of negative lengths, only every 64th segment has that many.
std::vector<int> offsets_for(index length, index count) {
    std::vector<int> offsets{0};
    for (index i = 0; offsets.back() < count; ++i) {
        const index own = length > 0   ? length
                          : length < 0 ? (i % 64 == 0 ? -length : 0)
                                       : 1'000'003 / (i * 2654435761 % 1'000'003 + 1);
        offsets.push_back(static_cast<int>(std::min(offsets.back() + own, count)));
    }
    return offsets;
}

template <index Length, index Columns = 1>
prepared segments(index shrink) {
    const index rows = (1 << 26) / shrink / Columns;
    const input<float> x{{rows, Columns}};
    const auto cuts = std::make_shared<std::vector<int>>(offsets_for(Length, rows));
    const gpu_view<const int> offsets = kiln::to_gpu(*cuts);
    return checked_array(
        4 * (x.size() + offsets.size() * (1 + Columns)), [=] { return segment_sum(square(*x), offsets); },
        [=](index i) {
            const int* own = cuts->data() + i / Columns;
            return total(own[1] - own[0],
                         [&](index k) { return std::pow(x[(own[0] + k) * Columns + i % Columns], 2); });
        });
}

template <class T>
kiln::sparse::csr_matrix<T> poisson(index side) {
    const auto row = kiln::iota(side * side)(kiln::all, kiln::newaxis);
    const auto steps = kiln::to_gpu<index>({-side, -1, 0, 1, side});
    const auto column = row + steps;
    const gpu_array is_inside = column >= 0 && column < side * side &&
                                (abs(steps) != 1 || column - column % side == row - row % side);
    const auto entries = [&](const auto& x) { return broadcast_to(x, column.shape())(is_inside); };
    return kiln::sparse::from_coo(entries(row), entries(column), entries(astype<T>(where(steps == 0, 4, -1))),
                                  {side * side, side * side});
}

kiln::sparse::csr_matrix<float> power_law_graph(index entries) {
    const auto offsets = kiln::to_gpu(offsets_for(0, entries));
    const index nodes = offsets.size() - 1;
    kiln::random::generator source{1};
    return kiln::sparse::from_csr(offsets, source.integers(0, nodes, {entries}),
                                  source.uniform<float>({entries}), {nodes, nodes});
}

template <class T>
prepared times_vector(const kiln::sparse::csr_matrix<T>& m) {
    const input<T> x{m.shape()[1]};
    return {m.entries() * index{4 + sizeof(T)} + x.size() * index{4 + 2 * sizeof(T)}, [=] { matmul(m, *x); },
            [=] {
                const auto offsets = m.offsets().to_vector(), columns = m.columns().to_vector();
                const auto values = m.values().to_vector();
                return error_of(matmul(m, *x), [&](index row) {
                    const index* own = offsets.data() + row;
                    return total(own[1] - own[0], [&](index k) {
                        const auto entry = static_cast<std::size_t>(own[0] + k);
                        return values[entry] * x[columns[entry]];
                    });
                });
            }};
}

template <index Side>
prepared cg_100_iterations(index shrink) {
    const auto m = poisson<double>(shrink > 1 ? 64 : Side);
    const input<double> b{m.shape()[0]};
    const auto solve = [=] { return kiln::sparse::cg(m, *b, {.rtol = 0, .max_iterations = 100}); };
    // Each iterate's residual is orthogonal to it.
    return {0, solve, [=] {
                const auto found = solve();
                return found.iterations != 100
                           ? 1
                           : std::abs(sum(found.x * matmul(m, found.x)).item() / sum(found.x * *b).item() -
                                      1);
            }};
}

} // namespace irregular

std::vector<workload> irregular_workloads() {
    using namespace irregular;
    return {
        {"masked_fill", masked_fill},
        {"one_from_each_row", one_from_each_row},
        {"top_10_of_rows", largest<8192, 8192, 10>},
        {"top_50_of_tokens", largest<256, 128'256, 50>},
        {"top_100_of_all", largest<1, 1 << 26, 100>},
        {"top_100_of_sorted", largest<1, 1 << 26, 100, keys::sorted>},
        {"top_10_of_constant", largest<8192, 8192, 10, keys::constant>},
        {"median_of_random", middle<keys::random>},
        {"median_of_sorted", middle<keys::sorted>},
        {"median_of_constant", middle<keys::constant>},
        {"median_of_tied", middle<keys::tied>},
        {"quartiles", middle<keys::random, true>},
        {"nearest_10", nearest_10},
        {"bincount_crowded", counted<9>},
        {"bincount_even", counted<0>},
        {"add_at_halves", added<kiln::half, 1 << 16, 16>},
        {"add_at_crowded", added<float, 1 << 24, 16>},
        {"add_at_even", added<float, 1 << 24, 100'000>},
        {"segments_of_3", segments<3>},
        {"segments_of_100", segments<100>},
        {"segments_huge", segments<10'000'000>},
        {"segments_empty", segments<-128>},
        {"segments_power_law", segments<0>},
        {"segments_of_rows", segments<0, 64>},
        {"spmv_poisson", [](index shrink) { return times_vector(poisson<float>(shrink > 1 ? 64 : 4096)); }},
        {"spmv_poisson_double",
         [](index shrink) { return times_vector(poisson<double>(shrink > 1 ? 64 : 2048)); }},
        {"spmv_power_law", [](index shrink) { return times_vector(power_law_graph((1 << 25) / shrink)); }},
        {"cg_512", cg_100_iterations<512>},
        {"cg_2048", cg_100_iterations<2048>}};
}

} // namespace benchmark
