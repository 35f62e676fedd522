#include "support/tuned_forms.hpp"

#include <cmath>

using namespace kiln;
using namespace testing;

namespace {

constexpr std::int64_t long_column = 2500;

int kernels_in(const array_like auto&... values) { return std::stoi(explain(values...)); }

bool fires(std::string_view rule, const array_like auto&... values) {
    return contains(explain(values...), fmt::format("rule: {}\n", rule));
}

template <class T>
gpu_array<T> table_of(std::int64_t rows, std::int64_t columns, auto element) {
    std::vector<T> values;
    for (std::int64_t row = 0; row < rows; ++row) {
        for (std::int64_t column = 0; column < columns; ++column)
            values.push_back(static_cast<T>(element(static_cast<double>(row), column)));
    }
    return to_gpu(values, {rows, columns});
}

template <class T>
std::vector<long double> column_of(const gpu_array<T>& table, std::int64_t column) {
    const std::vector<T> values = table(all, column).to_vector();
    return {values.begin(), values.end()};
}

template <class T>
bool is_near(T found, long double wanted) {
    if (std::isnan(wanted)) return std::isnan(found);
    return std::abs(found - wanted) <= 16 * std::numeric_limits<T>::epsilon() * std::abs(wanted);
}

} // namespace

TEST_CASE("a term that is written twice is computed once") {
    const auto x = empty<float>({512, 4096});
    const auto twice =
        exp(x / 3 - max(x / 3, {1}, keepdims)) / sum(exp(x / 3 - max(x / 3, {1}, keepdims)), 1, keepdims);
    const auto scaled = x / 3;
    const auto e = exp(scaled - max(scaled, {1}, keepdims));
    const auto once = e / sum(e, 1, keepdims);
    const auto source_of = [](const std::string& text) { return text.substr(text.find("// Kernel")); };
    CHECK(kernels_in(twice) == 1);
    CHECK(source_of(explain(twice)) == source_of(explain(once)));
    CHECK(fires("equal terms", twice));
    CHECK(!fires("equal terms", once));

    const auto a = to_gpu({1, 2, 6});
    CHECK_ELEMENTS((a - min(a)) * 10 / (max(a) - min(a)), 0, 2, 10);
}

TEST_CASE("terms that differ in one thing stay apart") {
    const auto a = counting({2, 2});
    const auto b = eval(a + 10);
    CHECK_ELEMENTS(sum(a, 0) * 100 + sum(a, 1), 201, 405);
    CHECK_ELEMENTS(sum(a, 1) * 100 + sum(a, 1, keepdims), 101, 501, 105, 505);
    CHECK_ELEMENTS(sum(a(0)) * 100 + sum(a(1)) * 10 + sum(a(all, 0)), 152);
    CHECK_ELEMENTS(sum(a) * 100 + sum(b), 646);
    CHECK_ELEMENTS(min(a) * 100 + max(a), 3);
    CHECK_ELEMENTS(sum(a * 2) * 100 + sum(a * 3), 1218);
    CHECK_ELEMENTS(sum(a - b) * 100 + sum(b - a), -3960);
    CHECK_ELEMENTS((a + 1)(0) * 10 + (a + 1)(1), 13, 24);
    CHECK_ELEMENTS((a + 1)(0) * 10 + (a + 1)(all, 0), 11, 23);
    CHECK_ELEMENTS(var(a(0)) * 100 + var(a(0), ddof{1}), 25.5);
    const auto one = ones<float>({1});
    CHECK_ELEMENTS(max(1 / (one * 0.0F)) > max(1 / (one * -0.0F)), true);
}

TEST_CASE("equal scalars in different terms do not change a kernel") {
    const auto x = empty<float>({1 << 20}), y = empty<float>({1 << 20});
    CHECK(explain(2 * x + 2 * y) == explain(2 * x + 3 * y));
}

TEST_CASE("a formula that repeats its views has one input for each") {
    const auto a = counting({3, 4});
    expr<int> total = 0;
    for (int i = 0; i < 60; ++i) total = total + a(i % 3);
    CHECK(launches_in([&] { CHECK_ELEMENTS(total, 240, 300, 360, 420); }) == 1);
}

TEMPLATE_TEST_CASE("a long sum of exp(x - max(x)) takes one pass", "", float, double) {
    IN_BOTH_FORMS();
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const auto x = table_of<TestType>(long_column, 9, [](double row, std::int64_t column) {
        const std::array kinds{30 * std::sin(row),
                               row * 1e-4,
                               -row,
                               1e30 * row,
                               row < 2000 ? -infinity : row / 100,
                               -infinity,
                               row == 7 ? infinity : 0,
                               row == 0 ? std::nan("") : 0,
                               row == 1234 ? std::nan("") : -infinity};
        return kinds.at(static_cast<std::size_t>(column));
    });
    const auto top = max(x, {0}, keepdims);
    const auto total = sum(exp(x - top), 0);
    CHECK(fires("running maximum", total));
    CHECK(kernels_in(total) == 1);
    CHECK(kernels_in(exp(x - top) / total) == 2);
    CHECK(kernels_in(x - top - log(total)) == 2);
    CHECK(kernels_in(sum(exp(transpose(x) - max(transpose(x), {1})(all, newaxis)), 1)) == 1);

    const auto found = total.to_vector();
    for (std::size_t column = 0; column < found.size(); ++column) {
        const auto values = column_of(x, static_cast<std::int64_t>(column));
        long double largest = -HUGE_VALL, wanted = 0;
        for (const long double each : values) largest = std::max(largest, each);
        for (const long double each : values) wanted += std::exp(each - largest);
        INFO(column << ": " << found[column] << " against " << wanted);
        CHECK(is_near(found[column], wanted));
    }
}

TEST_CASE("the maximum may be taken before a conversion") {
    IN_BOTH_FORMS();
    const auto x = eval(astype<half>(counting({long_column, 2}) % 4));
    const auto e = exp(astype<float>(x) - max(x, {0}, keepdims));
    CHECK(fires("running maximum", sum(e, 0)));
    CHECK(kernels_in(astype<half>(e / sum(e, 0))) == 2);
    for (const float total : sum(e, 0).to_vector())
        CHECK(is_near(total, long_column * (1 + std::exp(-2.0L)) / 2));

    CHECK(fires("running maximum", sum(exp(astype<double>(x) - max(x, {0})(newaxis)), 0)));

    const auto fine = eval(astype<float>(x) / 3);
    CHECK(!fires("running maximum", sum(exp(fine - astype<half>(max(fine, {0}))), 0)));
    const auto whole = astype<int>(x);
    CHECK(!fires("running maximum", sum(exp(astype<float>(x) - astype<float>(max(whole, {0}))), 0)));
}

TEST_CASE("an extreme of halves is not rounded on its way to a float") {
    const auto wide = eval(counting<float>({1 << 19, 2}) / 4096);
    const auto x = eval(astype<half>(wide));
    CHECK(fires("round trip", astype<float>(x) - min(x, {0})));
    CHECK_ELEMENTS((astype<float>(x) - max(x, {0}))(0), -256.F, 1.F / 4096 - 256);
    CHECK(!fires("round trip", wide - astype<float>(astype<half>(max(wide, {0})))));
}

TEST_CASE("other sums of exponentials keep their formula") {
    const auto x = empty<float>({long_column, long_column}), y = empty<float>({long_column, long_column});
    const auto is_rewritten = [](const auto& total) { return fires("running maximum", total); };
    CHECK(is_rewritten(sum(exp(x - max(x)))));
    CHECK(is_rewritten(sum(exp(x - max(x, {0})), 0)));
    CHECK(!is_rewritten(sum(exp(x - max(x, {1}, keepdims)), 1)));
    CHECK(!is_rewritten(sum(exp(x - max(x)), 0)));
    CHECK(!is_rewritten(sum(exp(x - max(y, {0})), 0)));
    CHECK(!is_rewritten(sum(exp(x - min(x, {0})), 0)));
    CHECK(!is_rewritten(sum(exp(max(x, {0}) - x), 0)));
    CHECK(!is_rewritten(sum(exp(x - flip(max(x, {0}))), 0)));
    CHECK(!is_rewritten(sum(exp(x - max(x, {0})(all, newaxis)), 0)));
    CHECK(!is_rewritten(sum(exp(x - max(x, {0})(slice{1, 2})), 0)));
    CHECK(!is_rewritten(prod(exp(x - max(x, {0})), 0)));
}

TEMPLATE_TEST_CASE("a long variance that is written out takes one pass", "", float, double) {
    const auto x = table_of<TestType>(long_column, 3, [](double row, std::int64_t column) {
        return column == 2 && row == 9 ? std::numeric_limits<double>::infinity()
                                       : 1000.0 * static_cast<double>(column) + std::sin(row);
    });
    const auto gap = [&] { return x - mean(x, 0); };
    const std::array<expr<TestType>, 5> spellings{
        mean(square(gap()), 0), mean(gap() * gap(), 0), mean(pow(abs(mean(x, 0, keepdims) - x), 2), 0),
        mean(square(x - sum(x, 0) / long_column), 0), sum(square(gap()), 0)};
    for (std::size_t i = 0; i < spellings.size(); ++i) {
        CHECK(fires("variance in one pass", spellings[i]));
        CHECK(kernels_in(spellings[i]) == 1);
        const auto found = spellings[i].to_vector();
        for (std::size_t column = 0; column < found.size(); ++column) {
            const auto values = column_of(x, static_cast<std::int64_t>(column));
            long double total = 0, squares = 0;
            for (const long double each : values) total += each;
            for (const long double each : values) squares += std::pow(each - total / long_column, 2);
            INFO(i << ", " << column << ": " << found[column]);
            CHECK(is_near(found[column], i == 4 ? squares : squares / long_column));
        }
    }
    CHECK(kernels_in(gap() / sqrt(mean(square(gap()), 0, keepdims))) == 2);
}

TEST_CASE("other means of squares keep their formula") {
    const auto x = empty<float>({long_column, long_column}), y = empty<float>({long_column, long_column});
    const auto is_rewritten = [](const auto& total) { return fires("variance in one pass", total); };
    CHECK(!is_rewritten(mean(square(x - mean(x, 1, keepdims)), 1)));
    CHECK(!is_rewritten(mean(square(x - mean(x, 1)), 0)));
    CHECK(!is_rewritten(mean(square(x - mean(y, 0)), 0)));
    CHECK(!is_rewritten(mean(square(x - sum(x, 0) / 7), 0)));
    CHECK(!is_rewritten(mean(pow(x - mean(x, 0), 3), 0)));
    CHECK(!is_rewritten(mean((x - mean(x, 0)) * (y - mean(y, 0)), 0)));
    CHECK(!is_rewritten(max(square(x - mean(x, 0)), {0})));
}

TEST_CASE("a stencil of rolls takes a kernel for each time that it is nested") {
    constexpr std::size_t side = 5;
    constexpr unsigned steps = 40;
    expr<unsigned> u = counting<unsigned>({side, side});
    std::vector<unsigned> expected = u.to_vector();
    for (unsigned step = 0; step < steps; ++step) {
        u = roll(u, 1, 0) + 2 * roll(u, -1, 0) + 3 * roll(u, 1, 1) + 4 * roll(u, -1, 1) + 5 * u;
        const auto at = [old = expected](std::size_t i, std::size_t j) {
            return old[i % side * side + j % side];
        };
        for (std::size_t k = 0; k < expected.size(); ++k) {
            const std::size_t i = side + k / side, j = side + k % side;
            expected[k] =
                at(i - 1, j) + 2 * at(i + 1, j) + 3 * at(i, j - 1) + 4 * at(i, j + 1) + 5 * at(i, j);
        }
    }
    CHECK(launches_in([&] { CHECK(u.to_vector() == expected); }) == steps);
}

TEST_CASE("a stencil on padding takes a kernel for each time that it is nested") {
    constexpr unsigned steps = 30;
    expr<unsigned> u = to_gpu({1U, 5U, 2U});
    std::vector<unsigned> expected{1, 5, 2};
    for (unsigned step = 0; step < steps; ++step) {
        const auto padded = pad(u, 1, clamp);
        u = padded(slice{{}, -2}) + 2 * padded(slice{2, {}});
        expected = {expected[0] + 2 * expected[1], expected[0] + 2 * expected[2],
                    expected[1] + 2 * expected[2]};
    }
    CHECK(launches_in([&] { CHECK(u.to_vector() == expected); }) <= steps);
}

TEST_CASE("a Runge-Kutta step of a periodic Laplacian needs no eval") {
    constexpr double h = 0.1;
    const auto wave =
        table_of<double>(8, 8, [](double row, std::int64_t) { return std::cos(row * M_PI / 4); });
    const auto rate = [](const expr<double>& v) {
        return roll(v, 1, 0) + roll(v, -1, 0) + roll(v, 1, 1) + roll(v, -1, 1) - 4 * v;
    };
    gpu_array<double> u = wave;
    const auto k1 = rate(u), k2 = rate(u + h / 2 * k1), k3 = rate(u + h / 2 * k2), k4 = rate(u + h * k3);
    CHECK(launches_in([&] { u += h / 6 * (k1 + 2 * k2 + 2 * k3 + k4); }) <= 5);

    // The wave is an eigenvector, which the step multiplies by five terms of the exponential's series.
    const double z = h * (std::sqrt(2.0) - 2);
    CHECK(max(abs(u - wave * (1 + z + z * z / 2 + z * z * z / 6 + z * z * z * z / 24))).item() < 1e-14);
}

TEST_CASE("a gather from a plain formula, or of a few elements, stores nothing") {
    const auto a = empty<float>({64, 64}), b = empty<float>({64, 64});
    CHECK(kernels_in(roll(a * b + exp(a) - b, {1, 1}, {0, 1})) == 1);
    const auto stencil = roll(a, 1, 0) + roll(a, -1, 0) + roll(a, 1, 1) + roll(a, -1, 1);
    CHECK(kernels_in(take(stencil, to_gpu({3, 5}), 0, clamp)) == 1);
}

TEST_CASE("a reduction of one element needs no kernel of its own") {
    const auto x = to_gpu({3.0, -0.0, -2.0}, {3, 1});
    const auto e = exp(x - max(x, {1}, keepdims));
    CHECK(fires("single element", e / sum(e, 1, keepdims)));
    CHECK(launches_in([&] { CHECK_ELEMENTS(e / sum(e, 1, keepdims), 1, 1, 1); }) == 1);
    CHECK_ELEMENTS(reshape(mean(x * 2, 1) + min(x, {1}), {1, 3}), 9, 0, -6);
    CHECK_ELEMENTS(signbit(sum(x, 1)), false, false, true);
    CHECK_ELEMENTS(signbit(max(x, {1})), false, true, true);
    CHECK_ELEMENTS(reshape(max(flip(x), {1}), {1, 3}), -2, 0, 3);
    CHECK_ELEMENTS(roll(max(x, {1}), 1), -2, 3, 0);
    CHECK(!fires("single element", var(x, 1)));
}

TEMPLATE_TEST_CASE("a power of pairs has its exponent in the kernel, and the values of any other", "", float,
                   double) {
    const auto x = linspace<TestType>(-1, 40, 1024);
    const auto gaps = x(all, newaxis) - x / 3;
    const gpu_array<TestType> stored = gaps;
    for (const double exponent : {2.0, -1.5, 3.0}) {
        CHECK(fires("power of pairs", pow(gaps, exponent)));
        const auto found = eval(pow(gaps, exponent)), wanted = eval(pow(stored, exponent));
        CHECK(all_of(found == wanted || (isnan(found) && isnan(wanted))).item());
    }
    CHECK(!fires("power of pairs", pow(stored, 2)));
    CHECK(!fires("power of pairs", pow(gaps, 2.2)));
}

TEST_CASE("halves are rounded no more often than their values need") {
    const gpu_array<half> a = astype<half>(sin(arange<float>(1024))), b = astype<half>(a * 7 - 3);
    const auto lengths = a(all, newaxis) + b;
    const gpu_array<half> stored = lengths;
    CHECK(fires("rounding last", min(lengths, {1})));
    CHECK(min(lengths, {1}).to_vector() == min(stored, {1}).to_vector());
    CHECK(fires("round trip", abs(lengths) * 3));
    CHECK(all_of(eval(abs(lengths) * 3) == eval(abs(stored)) * 3).item());
}
