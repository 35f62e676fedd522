// top_k, quantiles and crowded scatters, against the standard library's sort and plain loops.

#include "fixtures.hpp"

using namespace kiln;
using namespace testing;

namespace {

enum class spread : std::uint8_t { wide, tied, constant, rising, falling, with_nan };

template <class T>
std::vector<T> keys_with(spread kind, std::int64_t count) {
    const int reach = kind == spread::tied       ? 2
                      : kind == spread::constant ? 0
                      : sizeof(T) > 2            ? 1'000'000
                                                 : 120;
    std::vector<T> keys;
    for (const float each : scrambled<float>(count, -reach, reach)) keys.push_back(static_cast<T>(each));
    if (kind == spread::rising || kind == spread::falling)
        std::ranges::sort(keys, {}, [](T x) { return +x; });
    if (kind == spread::falling) std::ranges::reverse(keys);
    if (kind == spread::with_nan && !std::integral<T>) {
        keys.front() = keys[keys.size() / 3] = std::numeric_limits<T>::quiet_NaN();
        keys[1] = std::numeric_limits<T>::infinity();
    }
    return keys;
}

template <class T>
void check_top_k(spread kind, const shape& extents, int axis, std::int64_t k, sort_order order) {
    INFO(to_string(extents) << ", k " << k << ", spread " << static_cast<int>(kind));
    const std::vector<T> keys = keys_with<T>(kind, size_of(extents));
    const auto found = top_k(to_gpu(keys, extents), k, axis, order);
    const auto rank_of = [&](std::size_t i) {
        const auto key = static_cast<double>(+keys[i]);
        return std::pair{std::isnan(key), std::isnan(key) ? 0 : order == ascending ? key : -key};
    };
    std::vector<std::int64_t> places;
    std::vector<T> values;
    for_each_line(extents, axis, [&](const std::vector<std::size_t>& line) {
        std::vector<std::pair<std::pair<bool, double>, std::size_t>> ranked;
        ranked.reserve(line.size());
        for (const std::size_t each : line) ranked.emplace_back(rank_of(each), ranked.size());
        std::ranges::partial_sort(ranked, ranked.begin() + k);
        for (const auto& [rank, each] : std::span{ranked}.first(static_cast<std::size_t>(k))) {
            places.push_back(static_cast<std::int64_t>(each));
            values.push_back(keys[line[each]]);
        }
    });
    CHECK_SAME(moveaxis(found.indices, axis, -1), places);
    CHECK_SAME(moveaxis(found.values, axis, -1), values);
}

template <class T>
void check_quantiles(spread kind, const shape& extents, int axis) {
    INFO(to_string(extents) << ", spread " << static_cast<int>(kind));
    const std::vector<T> keys = keys_with<T>(kind, size_of(extents));
    const std::vector<double> fractions{0, 0.013, 0.5, 0.9, 1};
    const auto x = to_gpu(keys, extents);
    const auto found = astype<double>(quantile(x, fractions, axis)).to_vector();
    const auto medians = astype<double>(median(x, axis)).to_vector();
    std::size_t number = 0;
    for_each_line(extents, axis, [&](const std::vector<std::size_t>& line) {
        std::vector<double> own;
        own.reserve(line.size());
        for (const std::size_t each : line) own.push_back(static_cast<double>(+keys[each]));
        const bool has_nan = std::ranges::any_of(own, [](double each) { return std::isnan(each); });
        if (!has_nan) std::ranges::sort(own);
        const auto check = [&](double actual, double fraction) {
            const double place = fraction * static_cast<double>(own.size() - 1);
            const double expected =
                std::lerp(own[static_cast<std::size_t>(place)],
                          own[static_cast<std::size_t>(std::ceil(place))], place - std::floor(place));
            CHECK((has_nan ? std::isnan(actual)
                           : std::abs(actual - expected) <=
                                 (sizeof(T) == 2 ? 1e-3 : 2e-7) * (1 + std::abs(expected))));
        };
        check(medians[number], 0.5);
        for (std::size_t i = 0; i < fractions.size(); ++i)
            check(found[i * medians.size() + number], fractions[i]);
        ++number;
    });
}

auto every_spread() {
    return Catch::Generators::values(
        {spread::wide, spread::tied, spread::constant, spread::rising, spread::falling, spread::with_nan});
}

} // namespace

TEST_CASE("top_k is the start of a stable sort, whatever the keys") {
    const spread kind = GENERATE(every_spread());
    check_top_k<float>(kind, {3, 700}, 1, 10, descending);
    check_top_k<float>(kind, {40'003}, 0, 33, ascending);
}

TEST_CASE("top_k takes any type, axis and count", "[broad]") {
    const spread kind = GENERATE(every_spread());
    check_top_k<double>(kind, {20'011, 2}, 0, 5, descending);
    check_top_k<half>(kind, {2, 30'000}, 1, 50, descending);
    check_top_k<std::int8_t>(kind, {50'000}, 0, 1, ascending);
    check_top_k<std::int64_t>(kind, {5, 9, 3}, 1, 9, ascending);
    check_top_k<float>(kind, {70'001}, 0, 3000, descending);
}

TEST_CASE("quantiles are those of a sort, whatever the keys") {
    check_quantiles<float>(GENERATE(every_spread()), {70'000}, 0);
}

TEST_CASE("quantiles of doubles are exact when only their last bits differ") {
    // The closer the keys, the later a pass finds them few enough to list.
    const int exponent = GENERATE(-12, -28, -40, -52);
    const std::int64_t rows = GENERATE(1, 3), length = 70'001 / rows | 1;
    std::vector<double> keys;
    for (const float each : keys_with<float>(spread::wide, rows * length))
        keys.push_back(1.5 + std::ldexp(each, exponent));
    const auto found = quantile(to_gpu(keys, {rows, length}), std::vector{0.0, 0.5, 1.0}, 1);
    std::vector<double> expected;
    for (auto row = keys.begin(); row != keys.end(); row += length) {
        std::sort(row, row + length);
        expected.insert(expected.end(), {row[0], row[length / 2], row[length - 1]});
    }
    CHECK_SAME(transpose(found), expected);
}

TEST_CASE("quantiles take any type and axis", "[broad]") {
    const spread kind = GENERATE(every_spread());
    check_quantiles<double>(kind, {40'001, 2}, 0);
    check_quantiles<half>(kind, {3, 66'000}, 1);
    check_quantiles<std::int8_t>(kind, {100'000}, 0);
    check_quantiles<int>(kind, {7, 100}, 1);
}

TEST_CASE("selection is right at sizes that take several rounds", "[gpu][broad]") {
    const spread kind = GENERATE(spread::wide, spread::tied, spread::with_nan);
    check_top_k<float>(kind, {600, 8191}, 1, 10, descending);
    check_top_k<float>(kind, {5'000'001}, 0, 100, ascending);
    check_quantiles<float>(kind, {1'000'001}, 0);
    check_quantiles<double>(kind, {2'000'000}, 0);
}

TEST_CASE("updates that crowd on a few places all count") {
    constexpr int count = 50'000, places = 70'000;
    const int crowded = GENERATE(1, 16, 3000);
    std::vector<int> indices = scrambled<int>(count, 0, crowded - 1), totals(places);
    std::vector<std::int64_t> counts(places);
    const std::vector<int> amounts = scrambled<int>(count, -1, 1);
    for (std::size_t i = 0; i < indices.size(); ++i) {
        indices[i] = (i % 10 == 0 ? static_cast<int>(i) : indices[i] * 4096 + 5) % places;
        totals[static_cast<std::size_t>(indices[i])] += amounts[i];
        ++counts[static_cast<std::size_t>(indices[i])];
    }
    CHECK_SAME(bincount(to_gpu(indices), places), counts);
    const auto check = [&]<class T>(T) {
        auto target = zeros<T>({places});
        add_at(target, to_gpu(indices), astype<T>(to_gpu(amounts)));
        CHECK_SAME(astype<int>(target), totals);
    };
    check(float{});
    check(half{});
}
