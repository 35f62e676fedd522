// Each schedule at the sizes where its blocks, tiles, vectors and buckets end.

#include "support/tuned_forms.hpp"

#include <numeric>
#include <random>

using namespace kiln;
using namespace testing;

namespace {

template <class T>
std::vector<T> scrambled(std::int64_t size) {
    std::vector<T> values;
    for (std::int64_t i = 0; i < size; ++i) values.push_back(static_cast<T>(i * 7919 % 101));
    return values;
}

template <class T>
double at(const std::vector<T>& values, std::int64_t position) {
    return static_cast<double>(values[static_cast<std::size_t>(position)]);
}

/// Of floats, along memory.
int longest_row() {
    const detail::schedule_limits limits = device_limits();
    return 32768 * static_cast<int>(std::bit_floor(
                       static_cast<unsigned>(std::min(limits.multiprocessors, limits.largest_cluster))));
}

} // namespace

TEMPLATE_TEST_CASE("transposes are right at the edges of tiles", "", std::int8_t, float) {
    const tuned_forms tuned;
    for (const auto& [rows, columns] : {std::pair{64, 64}, {65, 63}, {144, 272}, {2, 3001}, {3000, 6}}) {
        const auto values = scrambled<TestType>(2 * rows * columns);
        auto a = to_gpu(values, {2, rows, columns});
        a -= transpose(to_gpu(values, {2, columns, rows}), {0, 2, 1});
        std::vector<TestType> expected;
        for (int i = 0; i < 2 * rows * columns; ++i) {
            const int within = i % (rows * columns);
            expected.push_back(static_cast<TestType>(
                at(values, i) - at(values, i - within + within % columns * rows + within / columns)));
        }
        INFO(rows << " by " << columns);
        CHECK((a.to_vector() == expected));
    }
}

TEST_CASE("softmax is one kernel up to the longest row, and right beyond it") {
    IN_BOTH_FORMS();
    const int axis = GENERATE(1, 0);
    const int longest = axis == 1 ? longest_row() : 2048;
    for (const int length : {2, 13, 17, 100, 256, 1028, 8192, 16384, 16388, 50257, longest, longest + 1}) {
        const int rows = length > 2000 ? 3 : 37;
        const auto values = scrambled<float>(rows * length);
        auto x = to_gpu(values, axis == 1 ? shape{rows, length} : shape{length, rows});
        const auto e = exp((x - max(x, {axis}, keepdims)) / 8);
        INFO("axis " << axis << ", length " << length);
        CHECK((launches_in([&] { x = e / sum(e, axis, keepdims); }) == 1) == (length <= longest));

        const auto result = x.to_vector();
        double worst = 0;
        for (int row = 0; row < rows; ++row) {
            const auto place = [&](int i) { return axis == 1 ? row * length + i : i * rows + row; };
            double total = 0;
            for (int i = 0; i < length; ++i) total += std::exp(at(values, place(i)) / 8);
            for (int i = 0; i < length; ++i)
                worst = std::max(
                    std::abs(at(result, place(i)) * total / std::exp(at(values, place(i)) / 8) - 1), worst);
        }
        CHECK(worst < 1e-5);
    }
}

TEST_CASE("every part of a long row counts in its reductions, and the first of equal peaks wins") {
    constexpr int length = 60'001;
    const std::array peaks{0, 511, 512, 1023, 2047, 2048, 33'000, length - 1};
    constexpr int rows = peaks.size();
    auto values = scrambled<float>(rows * length);
    std::vector<double> spreads;
    for (int row = 0; row < rows; ++row) {
        const auto own = std::span{values}.subspan(static_cast<std::size_t>(row) * length, length);
        own[static_cast<std::size_t>(peaks[static_cast<std::size_t>(row)])] = own.back() = 200;
        const double centre = std::accumulate(own.begin(), own.end(), 0.0) / length;
        double squares = 0;
        for (const double each : own) squares += (each - centre) * (each - centre);
        spreads.push_back(squares / length);
    }
    const auto x = to_gpu(values, {rows, length});
    gpu_array<std::int64_t> found;
    gpu_array<float> spread;
    const std::uint64_t launches = launches_in([&] {
        const auto centred = x - mean(x, 1, keepdims);
        std::tie(found, spread) = eval(argmax(centred, 1), var(centred, 1));
    });
    CHECK(launches == (length <= longest_row() ? 1 : 2));
    CHECK(found.to_vector() == std::vector<std::int64_t>(peaks.begin(), peaks.end()));
    CHECK(allclose(spread, to_gpu(spreads), 1e-5, 0));
}

TEST_CASE("a long formula over one long row is spread over the device, and a short one is not") {
    constexpr int length = 40'000;
    const auto x = counting({length});
    for (const int terms : {1, 20}) {
        expr<int> shifted = x - max(x);
        for (int i = 0; i < terms; ++i) shifted = shifted + 1;
        auto result = empty<int>({length});
        const graph recorded = graph::record([&] { result = shifted; });
        CHECK(launches_in([&] { recorded.launch(); }) == (terms == 1 && length <= longest_row() ? 1 : 2));
        std::vector<int> expected(length);
        std::iota(expected.begin(), expected.end(), terms + 1 - length);
        CHECK((result.to_vector() == expected));
    }
}

TEST_CASE("long columns of halves are normalised by floats, in passes that alternate direction") {
    const tuned_forms tuned;
    for (const int columns : {24, 25}) {
        constexpr int rows = 5003;
        const auto values = scrambled<float>(rows * columns);
        const auto x = astype<float>(eval(astype<half>(to_gpu(values, {rows, columns}))));
        const auto gaps = max(x, {0}, keepdims) - x;
        const auto shifted = astype<half>(gaps + floor(mean(gaps, 0, keepdims) / 4)).to_vector();

        int wrong = 0;
        for (int column = 0; column < columns; ++column) {
            double total = 0;
            for (int row = 0; row < rows; ++row) total += 100 - at(values, row * columns + column);
            for (int i = column; i < rows * columns; i += columns)
                wrong += at(shifted, i) != 100 - at(values, i) + std::floor(total / rows / 4) ? 1 : 0;
        }
        CHECK(wrong == 0);
    }
}

TEMPLATE_TEST_CASE("a long row that all rows share is read at every alignment", "", std::uint8_t, half,
                   float) {
    const tuned_forms tuned;
    constexpr int rows = 17, columns = 2051;
    const auto values = scrambled<TestType>(rows * columns);
    const auto a = to_gpu(values, {rows, columns});
    const auto shared = to_gpu(std::vector(values.begin(), values.begin() + columns));
    const auto result = (a + shared + a(5)).to_vector();
    int wrong = 0;
    for (int i = 0; i < rows * columns; ++i) {
        const double total = at(values, i) + at(values, i % columns) + at(values, 5 * columns + i % columns);
        wrong += at(result, i) != (std::integral<TestType> ? std::fmod(total, 256) : total) ? 1 : 0;
    }
    CHECK(wrong == 0);
}

TEST_CASE("a statement that returns with another alignment or stride gets a schedule of its own") {
    const tuned_forms tuned;
    const auto a = counting<float>({200});
    for (const int start : {0, 1, 64, 66, 0}) {
        for (const int step : {1, 2}) {
            const auto expected = static_cast<float>(32 * start + 496 * step);
            CHECK(sum(a(slice{start, start + 32 * step, step})).item() == expected);
        }
    }
}

TEST_CASE("a formula that returns with other operands is not taken for a repeat") {
    const tuned_forms tuned;
    const auto all_values = counting({200});
    const auto part = [&](int start, int size) { return all_values(slice{start, start + size}); };
    for (const int size : {8, 7, 1, 8}) {
        for (const int start : {0, 1, 64, 0}) {
            const auto a = part(start, size);
            const auto check = [&](const expr<int>& value, auto expected_at) {
                std::vector<int> expected(static_cast<std::size_t>(size));
                std::generate(expected.begin(), expected.end(),
                              [&, i = 0]() mutable { return expected_at(i++); });
                CHECK(value.to_vector() == expected);
            };
            check(a * a - a, [&](int i) { return (start + i) * (start + i - 1); });
            check(a * part(4, size) - a, [&](int i) { return (start + i) * (3 + i); });
            check(a - a * part(4, size), [&](int i) { return -(start + i) * (3 + i); });
            check(a * part(4, 1) - a, [&](int i) { return (start + i) * 3; });
            check(a * size - a, [&](int i) { return (start + i) * (size - 1); });
        }
    }
}

TEST_CASE("a formula that ran in place reads first when it returns with overlapping operands") {
    constexpr int size = 4096;
    for (const int shift : {0, 64, 0}) {
        auto a = counting({size + 64});
        a(slice{shift, shift + size}) = a(slice{0, size}) * 2;
        std::vector<int> expected(size);
        std::generate(expected.begin(), expected.end(), [i = 0]() mutable { return 2 * i++; });
        CHECK((a(slice{shift, shift + size}).to_vector() == expected));
    }
}

TEST_CASE("formulas are right on both sides of the longest that skips the planner") {
    const auto a = to_gpu({1, 2});
    for (const int terms : {19, 20}) {
        expr<int> total = a;
        for (int i = 1; i <= terms; ++i) total = total + i;
        CHECK_ELEMENTS(-total, -1 - terms * (terms + 1) / 2, -2 - terms * (terms + 1) / 2);
    }
}

TEST_CASE("layer norm and log-sum-exp are one kernel each") {
    const auto x = to_gpu({1.0, 3.0, 2.0, 8.0}, {2, 2});
    const auto centred = x - mean(x, 1)(all, newaxis);
    const auto gain = to_gpu({2.0, 3.0});
    CHECK(launches_in([&] {
              CHECK_ELEMENTS(centred / sqrt(mean(centred * centred, 1, keepdims)) * gain, -2, 3, -2, 3);
          }) == 1);

    gpu_array<double> result;
    CHECK(launches_in([&] { result = log(sum(exp(x - max(x, {1}, keepdims)), 1)) + max(x, {1}); }) == 1);
    CHECK(allclose(result, to_gpu({std::log(std::exp(1) + std::exp(3)), std::log(std::exp(2) + std::exp(8))}),
                   1e-14, 0));
}

TEST_CASE("a reduction that broadcasts against the wrong axis of a square is not mistaken for a row's") {
    const auto x = counting({2, 2});
    CHECK_ELEMENTS(x - sum(x, 1), -1, -4, 1, -2);
    CHECK_ELEMENTS(x - sum(x, 1, keepdims) - sum(x, 0, keepdims), -3, -4, -5, -6);
    CHECK_ELEMENTS(sum(x - max(x, {1}, keepdims), {}), -1, 0, -1, 0);
    CHECK_ELEMENTS(x(0) + sum(counting({2, 3}), 1) + max(x, {1}), 4, 16);
}

TEST_CASE("a small reduction nests inside another with no temporary") {
    const tuned_forms tuned;
    constexpr int points = 4100;
    constexpr int centres = 9;
    for (const int features : {3, 32, 100}) {
        const auto values = scrambled<float>(points * features);
        const auto x = to_gpu(values, {points, features});
        std::vector<std::int64_t> nearest;
        CHECK(launches_in([&] {
                  nearest = argmin(sum(square(x(all, newaxis) - x(slice{0, centres})), 2), 1).to_vector();
              }) == 1);

        std::vector<std::int64_t> expected;
        for (int point = 0; point < points; ++point) {
            std::array<double, centres> distances{};
            for (int i = 0; i < centres * features; ++i) {
                distances[static_cast<std::size_t>(i / features)] +=
                    std::pow(at(values, point * features + i % features) - at(values, i), 2);
            }
            expected.push_back(std::min_element(distances.begin(), distances.end()) - distances.begin());
        }
        CHECK((nearest == expected));
    }
}

TEST_CASE("sums along each axis are right for wide, narrow and odd matrices") {
    IN_BOTH_FORMS();
    for (const auto& [rows, columns] : {std::pair{3001, 132}, {200, 1025}, {100'003, 3}, {3, 100'003}}) {
        const auto values = scrambled<int>(rows * columns);
        std::vector<std::int64_t> by_row(static_cast<std::size_t>(rows));
        std::vector<std::int64_t> by_column(static_cast<std::size_t>(columns));
        for (std::size_t i = 0; i < values.size(); ++i) {
            by_row[i / by_column.size()] += values[i];
            by_column[i % by_column.size()] += values[i];
        }
        const auto a = to_gpu(values, {rows, columns});
        INFO(rows << " by " << columns);
        CHECK((sum(a, 1).to_vector() == by_row));
        CHECK((sum(a, 0).to_vector() == by_column));
        CHECK((sum(a * ones<std::int8_t>({rows, columns}), 0).to_vector() == by_column));
        const auto peak = to_gpu({rows / 2, rows - 1, 1});
        CHECK_ELEMENTS(argmin(eval(astype<int>(abs(arange(rows)(all, newaxis) - peak) > 0)), 0), rows / 2,
                       rows - 1, 1);
    }
}

TEST_CASE("dividing a row by one number gives the bits of a plain division") {
    IN_BOTH_FORMS();
    // Rows range from subnormal to near overflow, and so do their divisors.
    constexpr int rows = 1200;
    constexpr int length = 256;
    std::mt19937 random{1};
    const auto draw = [&](int exponent) {
        return std::ldexp(static_cast<float>(random() % (1U << 24U)) - 0x1p23F, exponent - 23);
    };
    std::vector<float> values;
    std::vector<float> divisors;
    for (int row = 0; row < rows; ++row) {
        const int exponent = static_cast<int>(random() % 270) - 150;
        for (int i = 0; i < length; ++i) values.push_back(draw(exponent + i % 8));
        divisors.push_back(row % 7 == 0 ? 0x1.fffffep0F : draw(static_cast<int>(random() % 140) - 70));
    }
    values[0] = -0.F;
    values[length] = INFINITY;
    const auto x = to_gpu(values, {rows, length});
    const auto divisor = max(broadcast_to(to_gpu(divisors, {rows, 1}), {rows, length}), {1}, keepdims);
    std::vector<float> quotients;
    CHECK(launches_in([&] { quotients = (x / divisor).to_vector(); }) == 1);
    int wrong = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        wrong +=
            std::bit_cast<int>(quotients[i]) != std::bit_cast<int>(values[i] / divisors[i / length]) ? 1 : 0;
    }
    CHECK(wrong == 0);
}

TEMPLATE_TEST_CASE("rows that start at every misalignment reduce right", "", std::uint8_t, float) {
    const tuned_forms tuned;
    constexpr int rows = 17;
    constexpr int length = 1025;
    auto values = scrambled<TestType>(rows * length);
    std::vector<std::int64_t> peaks;
    std::vector<double> totals(rows);
    for (int row = 0; row < rows; ++row) {
        peaks.push_back(row % 2 == 0 ? row / 2 : length - 1 - row / 2);
        values[static_cast<std::size_t>(row * length + peaks.back())] = 200;
        for (int i = 0; i < length; ++i)
            totals[static_cast<std::size_t>(row)] += at(values, row * length + i);
    }
    const auto a = to_gpu(values, {rows, length});
    const auto [sums, places] = eval(sum(a, 1), argmax(a, 1));
    CHECK(astype<double>(sums).to_vector() == totals);
    CHECK(places.to_vector() == peaks);
}

TEST_CASE(
    "a product of a vector and a matrix shares one kernel with the work on top, which may be in place") {
    IN_BOTH_FORMS();
    const bool is_by_columns = GENERATE(true, false);
    for (const auto& [length, results] : {std::pair{300, 128}, {129, 515}, {20'001, 3}, {9000, 8}}) {
        const auto weights = scrambled<float>(length * results), factors = scrambled<float>(length);
        const auto stored = to_gpu(weights, is_by_columns ? shape{length, results} : shape{results, length});
        const auto matrix = transpose(stored, is_by_columns ? axes{0, 1} : axes{1, 0});
        const auto x = to_gpu(factors, {length, 1});
        const auto every_other = counting<int>({2 * results});
        auto y = counting<float>({results});
        INFO(length << " by " << results << (is_by_columns ? " by columns" : ""));
        const std::uint64_t launches = launches_in([&] {
            y = sum(floor(x / 16) * matrix, 0) - y * 2 +
                astype<float>(every_other(slice{1, {}, 2}) + argmax(x + matrix, 0));
        });
        CHECK((launches == 1 || context::current().device().is_host()));

        std::vector<float> expected;
        for (int i = 0; i < results; ++i) {
            double total = 0, highest = -1, place = 0;
            for (int k = 0; k < length; ++k) {
                const double weight = at(weights, is_by_columns ? k * results + i : i * length + k);
                total += std::floor(at(factors, k) / 16) * weight;
                if (at(factors, k) + weight > highest) highest = at(factors, k) + weight, place = k;
            }
            expected.push_back(static_cast<float>(total - 2 * i + (2 * i + 1) + place));
        }
        CHECK((y.to_vector() == expected));
    }
}

TEST_CASE("a small network takes a kernel for each product and each normalisation") {
    if (context::current().device().is_host()) return;
    constexpr int width = 192;
    const auto weights = eval(eye<float>(width) * 2);
    const auto x = counting<float>({width}), bias = ones<float>({width});
    const auto layer = [&](const expr<float>& in) { return sum(in(all, newaxis) * weights, 0) + bias; };
    auto result = zeros<float>({2, 3, width / 3});
    CHECK(launches_in([&] {
              const auto first = x + layer(x);
              result(1) = reshape(layer(abs(layer(first - max(first)))), {3, -1});
          }) == 4);
    std::vector<float> expected(width);
    for (int i = 0; i < width; ++i)
        expected.push_back(static_cast<float>(2 * std::abs(6 * (i - width + 1) + 1) + 1));
    CHECK((result.to_vector() == expected));

    // A view of a reduction is written where it belongs.
    CHECK(launches_in([&] { CHECK(eval(sum(weights, 0)(newaxis)).shape() == shape{1, width}); }) == 1);
}

TEST_CASE("a map whose instructions rival its bytes is right to its last point, in both directions") {
    if (context::current().device().is_host()) return;
    const tuned_forms restored_after;
    detail::schedule_limits limits = device_limits();
    limits.cached_bytes = 16 << 10;
    // The maximum is then a pass of its own, after which the map runs backwards.
    limits.largest_cluster = 1;
    for (const int pixels : {2048, 2100}) {
        const auto values = scrambled<std::uint8_t>(8 * pixels * 3);
        const auto image = to_gpu(values, {8, pixels, 3});
        const gpu_array<float> x = astype<float>(ravel(image));
        std::vector<float> planes, roots;
        for (int i = 0; i < image.size(); ++i) {
            const int plane = i / pixels;
            planes.push_back(
                static_cast<float>(at(values, (plane / 3 * pixels + i % pixels) * 3 + plane % 3)) / 3);
            roots.push_back(std::sqrt(std::sqrt(static_cast<float>(at(values, i)) / 100) / 3));
        }
        // Some of these make each formula balanced.
        for (const double instructions_per_byte : {3.0, 4.5, 6.0}) {
            limits.instructions_per_byte = instructions_per_byte;
            detail::set_limits(limits);
            CHECK((eval(moveaxis(astype<float>(image), 2, 1) / 3).to_vector() == planes));
            CHECK((eval(sqrt(sqrt(x / 100) / 3)).to_vector() == roots));
            CHECK((eval(sqrt(sqrt(x / max(x)) / 3)).to_vector() == roots));
        }
    }
}
