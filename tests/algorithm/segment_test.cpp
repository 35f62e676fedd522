// Segments and sparse matrices, against plain loops and the values from tests/numpy/write_segments.py.

#include "check_record.hpp"
#include "fixtures.hpp"

#include <kiln/segments.hpp>
#include <kiln/sparse.hpp>

using namespace kiln;
using namespace testing;

namespace {

enum class lengths : std::uint8_t { tiny, huge, mostly_empty, power_law, inner };

std::vector<int> offsets_with(lengths kind, int count) {
    if (kind == lengths::huge) return {0, 1, count - 7, count};
    if (kind == lengths::inner) return {count / 3, count / 3, count / 2, count / 2};
    std::vector<int> offsets{0};
    for (std::mt19937 engine{3}; offsets.back() < count;) { // NOLINT(cert-msc51-cpp): seeded, to repeat.
        const auto draw = static_cast<int>(engine() % 10'000);
        const int length = kind == lengths::tiny        ? draw % 4
                           : kind == lengths::power_law ? 10'000 / (draw + 1)
                           : draw < 2                   ? count / 4
                                                        : 0;
        offsets.push_back(std::min(offsets.back() + length, count));
    }
    return offsets;
}

template <class T>
std::vector<T> folded_segments(const std::vector<T>& values, const std::vector<int>& offsets,
                               std::size_t columns, T start, auto combine) {
    std::vector<T> results((offsets.size() - 1) * columns, start);
    for (std::size_t place = 0; place < results.size(); ++place) {
        for (int row = offsets[place / columns]; row < offsets[place / columns + 1]; ++row)
            results[place] =
                combine(results[place], values[static_cast<std::size_t>(row) * columns + place % columns]);
    }
    return results;
}

auto all_lengths() {
    return Catch::Generators::values(
        {lengths::tiny, lengths::huge, lengths::mostly_empty, lengths::power_law, lengths::inner});
}

/// Of a square grid, with a diagonal that grows by `slope` a row.
sparse::csr_matrix<double> poisson_matrix(int side, double slope = 0) {
    std::vector<int> rows, columns;
    std::vector<double> values;
    for (int i = 0; i < side * side; ++i) {
        for (const int j :
             {i, i - side, i + side, i % side > 0 ? i - 1 : -1, (i + 1) % side > 0 ? i + 1 : -1}) {
            if (j < 0 || j >= side * side) continue;
            rows.push_back(i), columns.push_back(j), values.push_back(i == j ? 4 + slope * i : -1);
        }
    }
    return sparse::from_coo(to_gpu(rows), to_gpu(columns), to_gpu(values), {side * side, side * side});
}

template <class T = double>
gpu_array<T> from_scipy(const std::string& key) {
    return gpu_array<T>{records("segments").at(key).upload()};
}

void expect_as_scipy(const std::string& key, const array_like auto& actual) {
    check_record("segments", key, node_of(eval(actual)), {32, 4, false});
}

void expect_parts(const std::string& name, const sparse::csr_matrix<double>& actual) {
    expect_as_scipy(name + "/offsets", actual.offsets());
    expect_as_scipy(name + "/columns", actual.columns());
    expect_as_scipy(name + "/values", actual.values());
}

} // namespace

TEST_CASE("segments of any lengths add up") {
    const lengths kind = GENERATE(all_lengths());
    const auto [count, columns] = GENERATE(std::pair{20'000, 1U}, std::pair{5000, 3U}, std::pair{900, 9U});
    INFO("lengths " << static_cast<int>(kind) << ", columns " << columns);
    const std::vector<float> values = scrambled<float>(std::int64_t{count} * columns, 1, 9);
    const std::vector<int> offsets = offsets_with(kind, count);
    const auto found = segment_sum(to_gpu(values, {count, columns}) * 2, to_gpu(offsets));
    CHECK(found.shape() == shape{offsets.size() - 1, columns});
    CHECK_SAME(found,
               folded_segments(values, offsets, columns, 0.F, [](float a, float b) { return a + 2 * b; }));
}

TEST_CASE("segments combine in order, across many tiles") {
    constexpr int count = 150'000;
    const std::vector<int> offsets = offsets_with(GENERATE(lengths::huge, lengths::power_law), count);
    const std::vector<unsigned> digits = scrambled<unsigned>(count, 0, 9);
    const auto [scales, numbers] = reduce_segments(
        std::tuple{7U, expr{to_gpu(digits)}}, astype<std::int64_t>(to_gpu(offsets)),
        [](auto earlier, auto later) {
            const auto [scale, number] = earlier;
            const auto [next_scale, next] = later;
            return std::tuple{scale * next_scale, number * next_scale + next};
        },
        std::tuple{1U, 5U});
    CHECK_SAME(numbers,
               folded_segments(digits, offsets, 1, 5U, [](unsigned a, unsigned b) { return a * 7 + b; }));
}

TEST_CASE("the extremes and means of segments", "[broad]") {
    const std::vector<int> offsets = offsets_with(GENERATE(all_lengths()), 9000),
                           values = scrambled<int>(9000, -99, 99);
    const auto x = to_gpu(values), cuts = to_gpu(offsets);
    CHECK_SAME(segment_min(x, cuts), folded_segments(values, offsets, 1, INT_MAX, std::ranges::min));
    CHECK_SAME(segment_max(x, cuts), folded_segments(values, offsets, 1, INT_MIN, std::ranges::max));
    const auto totals = folded_segments(values, offsets, 1, 0, std::plus{});
    std::vector<double> means;
    for (std::size_t i = 0; i < totals.size(); ++i)
        means.push_back(offsets[i] == offsets[i + 1]
                            ? 1000
                            : totals[i] / static_cast<double>(offsets[i + 1] - offsets[i]));
    const auto found = segment_mean(x, cuts);
    CHECK(where(isnan(found), 1000, found).to_vector() == means);
}

TEST_CASE("segments keep NaN, widen half, and repeat their bits", "[broad]") {
    const auto cuts = to_gpu<int>({0, 2, 2, 3});
    const auto greatest = segment_max(to_gpu<float>({1, NAN, 2}), cuts).to_vector();
    CHECK((std::isnan(greatest[0]) && greatest[1] == -INFINITY && greatest[2] == 2));
    CHECK_ELEMENTS(astype<int>(segment_sum(ones<half>({5000}), to_gpu<int>({0, 4096, 5000}))), 4096, 904);
    CHECK_ELEMENTS(segment_sum(empty<int>({0}), to_gpu<int>({0, 0, 0})), 0, 0);
    CHECK(segment_sum(ones<float>({4}), to_gpu<int>({0})).shape() == shape{0});

    const gpu_array x = random::generator{1}.normal<float>({1'000'000});
    const auto offsets = to_gpu(offsets_with(lengths::power_law, 1'000'000));
    CHECK_SAME(segment_sum(x, offsets), segment_sum(x, offsets).to_vector());
}

TEST_CASE("offsets that fall or lie outside are refused") {
    constexpr int count = 9000;
    const auto x = ones<float>({count, GENERATE(1, 9)});
    std::vector<int> offsets = offsets_with(lengths::tiny, count);
    const std::size_t place = GENERATE_COPY(std::size_t{0}, std::size_t{1535}, offsets.size() - 1);
    for (const int wrong : {-1, INT_MIN, count + 1, INT_MAX, place == 0 ? count : 3}) {
        INFO(wrong << " at " << place);
        const int right = std::exchange(offsets[place], wrong);
        CHECK_REFUSED(value_error, "offset", segment_sum(x * 2, to_gpu(offsets)));
        offsets[place] = right;
    }
    CHECK_THROWS_AS(segment_sum(x * 2, to_gpu(scrambled<int>(20'000, 0, count))), value_error);
    CHECK_THROWS_AS(segment_sum(x, empty<int>({0})), shape_error);
}

TEST_CASE("a few bad offsets among many values are refused", "[broad]") {
    constexpr int count = 5'000'000;
    const auto x = ones<float>({count});
    CHECK_ELEMENTS(segment_sum(x, to_gpu<int>({0, 7, count})), 7, count - 7);
    CHECK_REFUSED(value_error, "falls", segment_sum(x, to_gpu<int>({0, count, 7})));
    CHECK_REFUSED(value_error, "passes the end", segment_sum(x, to_gpu<int>({0, 7, count + 1})));
}

TEST_CASE("a sparse matrix is the sum of its entries") {
    constexpr int height = 37, width = 23, entries = 400;
    const auto rows = scrambled<int>(entries, 2, height - 3), values = scrambled<int>(entries, -4, 8);
    const auto columns = scrambled<int>(entries, 0, width - 1),
               factors = scrambled<int>(std::int64_t{width} * 2, -5, 5);
    std::vector<int> dense(std::size_t{height} * width), product(std::size_t{height} * 2);
    for (std::size_t i = 0; i < entries; ++i) {
        const auto row = static_cast<std::size_t>(rows[i]), column = static_cast<std::size_t>(columns[i]);
        dense[row * width + column] += values[i];
        for (const std::size_t k : {0U, 1U}) product[row * 2 + k] += values[i] * factors[column * 2 + k];
    }
    const auto m = sparse::from_coo(to_gpu(rows), to_gpu(columns), to_gpu(values), {height, width});
    const auto x = to_gpu(factors, {width, 2});
    CHECK_SAME(m.to_dense(), dense);
    CHECK_SAME(matmul(m, x), product);
    CHECK_SAME(stack({matmul(m, x(all, 0)), matmul(m, x(all, 1) + 0)}, 1), product);
}

TEST_CASE("sparse matrices come from parts and dense arrays, and transpose", "[broad]") {
    const auto dense = to_gpu<float>({0, 2, 0, 0, 0, 0, 3, 0, 4, 5, 0, 0}, {4, 3});
    const auto m = sparse::from_dense(dense);
    CHECK_ELEMENTS(m.offsets(), 0, 1, 1, 3, 4);
    CHECK_ELEMENTS(m.columns(), 1, 0, 2, 0);
    CHECK_ELEMENTS(m.diagonal(), 0, 0, 4);
    CHECK_SAME(sparse::from_csr(m.offsets(), m.columns(), m.values(), {4, 3}).to_dense(), dense.to_vector());
    CHECK_SAME(transpose(m).to_dense(), transpose(dense).to_vector());
    CHECK_ELEMENTS(matmul(to_gpu<double>({1, 2, 3, 4}), m), 29, 2, 12);
    CHECK_ELEMENTS(matmul(sparse::from_dense(zeros<float>({2, 3})), ones<float>({3})), 0, 0);
    CHECK_ELEMENTS(matmul(sparse::from_dense(zeros<float>({2, 0})), ones<float>({0})), 0, 0);
    CHECK(matmul(sparse::csr_matrix<float>{}, ones<float>({0})).size() == 0);

    constexpr std::int64_t beyond_32_bits = 5'000'000'000;
    const auto wide = sparse::from_coo(to_gpu<int>({1, 1}), to_gpu<std::int64_t>({beyond_32_bits, 3}),
                                       to_gpu<int>({7, 8}), {2, beyond_32_bits + 1});
    CHECK_ELEMENTS(wide.columns(), 3, beyond_32_bits);
}

TEST_CASE("bad parts of a sparse matrix are refused", "[broad]") {
    const auto good = to_gpu<int>({0, 1});
    CHECK_REFUSED(index_error, "entry 1 has row 2", sparse::from_coo(good * 2, good, good, {2, 2}));
    CHECK_REFUSED(index_error, "column -1", sparse::from_coo(good, -good, good, {2, 2}));
    CHECK_THROWS_AS(sparse::from_coo(good, good, ones<int>({3}), {2, 2}), shape_error);
    CHECK_THROWS_AS(sparse::from_csr(to_gpu<int>({0, 3, 2}), good, good, {2, 2}), value_error);
    CHECK_THROWS_AS(sparse::from_csr(to_gpu<int>({0, 1, 1}), good, good, {2, 2}), value_error);
    CHECK_THROWS_AS(sparse::from_csr(good, good, good, {2, 2}), shape_error);
    CHECK_THROWS_AS(sparse::from_dense(good), shape_error);
    CHECK_REFUSED(shape_error, "do not align", matmul(poisson_matrix(2), good));
}

TEST_CASE("conjugate gradients find a known solution", "[broad]") {
    const auto m = poisson_matrix(12, 3);
    const auto solution = to_gpu(scrambled<double>(144, -9, 9));
    const gpu_array b = sum(m.to_dense() * solution, 1);
    const auto plain = sparse::cg(m, b, {.rtol = 1e-12});
    const auto scaled = sparse::cg(m, b, {.rtol = 1e-12, .preconditioner = sparse::preconditioner::diagonal});
    for (const auto* found : {&plain, &scaled}) {
        CHECK(found->converged);
        CHECK(max(abs(found->x - solution)).item() < 1e-8);
    }
    CHECK(scaled.iterations < plain.iterations / 2);
    CHECK(sparse::cg(m, b, solution).iterations == 0);
    CHECK(sparse::cg(m, b * 0).converged);
}

TEST_CASE("conjugate gradients take the same steps for a right-hand side of any size", "[broad]") {
    const auto m = sparse::from_dense(astype<float>(poisson_matrix(6).to_dense()));
    const auto solution = to_gpu(scrambled<float>(36, -9, 9));
    const gpu_array b = sum(m.to_dense() * solution, 1);
    const std::int64_t usual = sparse::cg(m, b).iterations;
    for (const float size : {0x1p-100F, 0x1p100F}) {
        const auto found = sparse::cg(m, b * size);
        CHECK(found.converged);
        CHECK(found.iterations == usual);
        CHECK(max(abs(found.x / size - solution)).item() < 1e-2);
    }
    const auto nothing = sparse::cg(m, b * 0, solution);
    CHECK(nothing.converged);
    CHECK(nothing.iterations == 0);
    CHECK(all_of(nothing.x == 0).item());
}

TEST_CASE("conjugate gradients report that they did not converge", "[broad]") {
    const auto b = ones<double>({144});
    const auto cut_short = sparse::cg(poisson_matrix(12), b, {.max_iterations = 3});
    CHECK_FALSE(cut_short.converged);
    CHECK(cut_short.iterations == 3);
    const auto indefinite = sparse::cg(poisson_matrix(12, -1), b);
    CHECK_FALSE(indefinite.converged);
    CHECK(all_of(isfinite(indefinite.x)).item());
    CHECK_FALSE(sparse::cg(poisson_matrix(12), b * NAN).converged);
    CHECK_THROWS_AS(sparse::cg(poisson_matrix(3), b), shape_error);
    CHECK_THROWS_AS(sparse::cg(poisson_matrix(12), b, {.rtol = -1}), value_error);
}

TEST_CASE("segments give what NumPy's reduceat does", "[broad]") {
    const auto values = from_scipy("values");
    const auto offsets = from_scipy<std::int64_t>("offsets");
    expect_as_scipy("sum", segment_sum(values, offsets));
    expect_as_scipy("mean", segment_mean(values, offsets));
    expect_as_scipy("min", segment_min(values, offsets));
    expect_as_scipy("max", segment_max(values, offsets));
    expect_as_scipy("small_sum", segment_sum(from_scipy<std::int8_t>("small"), offsets));
    const auto length = [](auto a, auto b) { return hypot(a, b); };
    expect_as_scipy("hypot", reduce_segments(values(all, 0), offsets, length, 0.0));
}

TEST_CASE("sparse matrices have SciPy's parts and products", "[broad]") {
    const auto m = sparse::from_coo(from_scipy<std::int64_t>("rows"), from_scipy<std::int64_t>("columns"),
                                    from_scipy("entries"), {13, 9});
    const auto right = from_scipy("right");
    expect_parts("coo", m);
    expect_parts("transposed", transpose(m));
    expect_parts("from_dense", sparse::from_dense(from_scipy("coo/dense")));
    expect_as_scipy("coo/rows", m.rows());
    expect_as_scipy("coo/dense", m.to_dense());
    expect_as_scipy("coo/diagonal", m.diagonal());
    expect_as_scipy("coo/times_vector", matmul(m, right(all, 0)));
    expect_as_scipy("coo/times_matrix", matmul(m, right));
    expect_as_scipy("coo/times_complex", matmul(m, from_scipy<std::complex<double>>("z")));
    expect_as_scipy("coo/on_the_right", matmul(from_scipy("left"), m));

    const auto loose =
        sparse::from_csr(from_scipy<std::int64_t>("loose/offsets"), from_scipy<std::int64_t>("loose/columns"),
                         from_scipy("loose/values"), {4, 9});
    expect_as_scipy("loose/dense", loose.to_dense());
    expect_as_scipy("loose/diagonal", loose.diagonal());
    expect_as_scipy("loose/times_vector", matmul(loose, right(all, 0)));
}

TEST_CASE("conjugate gradients take SciPy's steps", "[broad]") {
    using number = std::complex<double>;
    const auto m = sparse::from_dense(from_scipy<number>("cg/matrix"));
    const auto b = from_scipy<number>("cg/b");
    const auto expect = [](const std::string& name, const sparse::cg_result<number>& found) {
        expect_as_scipy(name + "/x", found.x);
        CHECK(found.iterations == from_scipy<std::int64_t>(name + "/iterations").item());
        CHECK(found.converged == from_scipy<bool>(name + "/converged").item());
    };
    expect("cg/cut_short", sparse::cg(m, b, {.max_iterations = 3}));
    expect("cg/guessed", sparse::cg(m, b, from_scipy<number>("cg/guess"), {.rtol = 0, .atol = 0.1}));
    expect("cg/scaled", sparse::cg(m, b, {.rtol = 1e-4, .preconditioner = sparse::preconditioner::diagonal}));
}
