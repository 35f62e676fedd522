#include "support/check.hpp"

#include <cmath>

using namespace kiln;
using namespace testing;

namespace {

/// The most memory that the action holds at once, in arrays as large as `unit`.
double arrays_held_by(const gpu_array<double>& unit, auto action) {
    memory_pool& pool = context::current().pool();
    context::current().synchronize();
    pool.reset_peak();
    const std::size_t before = pool.stats().in_use;
    action();
    return static_cast<double>(pool.stats().peak_in_use - before) / static_cast<double>(unit.size() * 8);
}

} // namespace

TEST_CASE("terms that two long sums both spell out do not all wait in memory") {
    const int terms = GENERATE(30, 120);
    const auto x = full<double>({4096}, 7.25);
    expr<double> weighted = x * 0, total = x * 0;
    double wanted_weighted = 0, wanted_total = 0;
    for (int i = 0; i < terms; ++i) {
        weighted = weighted + 1 / (x - i) * (i + 1);
        total = total + 1 / (x - i);
        wanted_weighted += 1 / (7.25 - i) * (i + 1);
        wanted_total += 1 / (7.25 - i);
    }
    gpu_array<double> found;
    CHECK(arrays_held_by(x, [&] { found = weighted / total; }) <= 4);
    CHECK(all_of(found == wanted_weighted / wanted_total).item());
}

TEST_CASE("the factors of a long double series do not all wait in memory") {
    constexpr int terms = 24;
    const auto x = ones<double>({64, 1}), y = ones<double>({64});
    auto found = empty<double>({64, 64});
    expr<double> series = x * y;
    for (int i = 0; i < terms; ++i) {
        for (int j = 0; j < terms; ++j) series = series + (x + i) * (y + j);
    }
    CHECK(arrays_held_by(found, [&] { found = series; }) <= 4);
    CHECK(all_of(found == 1 + std::pow(terms * (terms + 1) / 2, 2)).item());
}

TEST_CASE("a stack holds the large temporaries of one piece at a time") {
    const auto x = counting<double>({256, 256});
    const auto chosen = to_gpu({1, 256});
    std::vector<expr<double>> pieces;
    for (int i = 1; i <= 20; ++i) pieces.push_back(take(ravel(transpose(x * i)), chosen, 0, clamp));
    gpu_array<double> found;
    const auto join = [&] {
        found = stack(pieces);
        context::current().synchronize();
    };
    CHECK(arrays_held_by(x, join) < 3);
    CHECK(all_of(found == (counting({20, 1}) + 1) * to_gpu({256, 1})).item());
}
