// Contractions against plain loops: tiled on a GPU, and in strips and bands on the host.

#include "support/tuned_forms.hpp"

#include <kiln/windows.hpp>

#include <random>

using namespace kiln;
using namespace testing;

namespace {

using whole = std::int64_t;

/// A stack of matrices of small whole numbers, whose sums are exact in any order.
template <class T>
class matrices {
public:
    matrices(whole count, whole rows, whole columns, bool is_transposed = false)
        : rows_(rows), columns_(columns) {
        std::vector<T> values;
        for (whole i = 0; i < count * rows * columns; ++i)
            values.push_back(static_cast<T>(static_cast<int>(value_at(i))));
        const auto stored = to_gpu(values, {count, rows, columns});
        array = is_transposed ? expr<T>{moveaxis(eval(moveaxis(stored, 1, 2)), 1, 2)} : expr<T>{stored};
    }

    double operator()(whole matrix, whole row, whole column) const {
        return value_at((matrix * rows_ + row) * columns_ + column);
    }

    expr<T> array;

private:
    double value_at(whole position) const {
        return static_cast<double>((position + rows_) * 2654435761 / 4096 % 7 - 3);
    }

    whole rows_, columns_;
};

struct sizes {
    whole batch, rows, depth, columns;
};

/// Its axes are the batch, the rows, the depth and the columns.
template <class T>
struct product {
    sizes n;
    matrices<T> a, b;
    expr<T> left = a.array(ellipsis, newaxis), right = b.array(all, newaxis);

    explicit product(sizes given, int layout = 0)
        : n(given), a(n.batch, n.rows, n.depth, (layout & 1) != 0),
          b(n.batch, n.depth, n.columns, (layout & 2) != 0) {}

    /// Folds `step(so_far, x, y, k)` along the depth, for each result in row-major order.
    template <class State>
    std::vector<State> folded(State start, auto step) const {
        std::vector<State> results;
        for (whole at = 0; at < n.batch * n.rows * n.columns; ++at) {
            const whole matrix = at / n.columns / n.rows;
            results.push_back(start);
            for (whole k = 0; k < n.depth; ++k)
                results.back() = step(results.back(), a(matrix, at / n.columns % n.rows, k),
                                      b(matrix, k, at % n.columns), k);
        }
        return results;
    }

    std::vector<double> products() const {
        return folded(0.0, [](double total, double x, double y, whole) { return total + x * y; });
    }
    std::vector<double> distances() const {
        return folded(0.0, [](double total, double x, double y, whole) { return total + (x - y) * (x - y); });
    }
};

bool equals(const array_like auto& actual, const std::vector<double>& expected) {
    return std::ranges::equal(eval(actual).to_vector(), expected,
                              [](auto x, double y) { return static_cast<double>(x) == y; });
}

/// The host explains for a large GPU, where small arrays get plain kernels.
bool is_one_contraction(const array_like auto&... values) {
    const std::string plan = explain(values...);
    return context::current().device().is_host() ||
           (plan.starts_with("1 kernel") && contains(plan, "a contraction of"));
}

/// The least of each run of so many, and where in the run it first is.
std::array<std::vector<double>, 2> least_in_runs(const std::vector<double>& values, whole length) {
    std::array<std::vector<double>, 2> found;
    for (auto first = values.begin(); first != values.end(); first += length) {
        const auto least = std::min_element(first, first + length);
        found[0].push_back(*least);
        found[1].push_back(static_cast<double>(least - first));
    }
    return found;
}

} // namespace

TEST_CASE("products of every shape and layout are tiled") {
    const tuned_forms tuned;
    int layout = 0;
    for (const sizes n : {sizes{1, 257, 19, 259},
                          {2, 67, 131, 70},
                          {1, 3001, 33, 3},
                          {1, 6, 40, 2500},
                          {1, 5, 30'011, 7},
                          {1, 33, 2100, 20},
                          {701, 3, 3, 3},
                          {90, 9, 20, 13},
                          {1, 300, 2, 200}}) {
        const product<float> p{n, layout++};
        INFO(n.batch << " of " << n.rows << " by " << n.depth << " by " << n.columns);
        CHECK(is_one_contraction(sum(p.left * p.right, 2)));
        CHECK(equals(sum(p.left * p.right, 2), p.products()));
    }
}

TEMPLATE_TEST_CASE("products of every width of element are tiled", "", half, double, std::int16_t,
                   std::int64_t) {
    const tuned_forms tuned;
    const product<TestType> p{{1, 131, 37, 141}};
    CHECK(is_one_contraction(dot(p.left, p.right, 2)));
    CHECK(equals(dot(p.left, p.right, 2), p.products()));
}

TEST_CASE("complex products and their squares are tiled") {
    const tuned_forms tuned;
    using number = std::complex<float>;
    const product<float> p{{1, 70, 111, 73}};
    const auto left = p.left * number{1, 2}, right = p.right + number{0, 1};
    const auto [products, squares] = eval(sum(left * right, 2), sum(square(left - right), 2));
    const auto expected = [&](auto term) {
        return p.folded(number{}, [&](number total, double x, double y, whole) {
            return total + term(static_cast<float>(x) * number{1, 2}, number{static_cast<float>(y), 1});
        });
    };
    CHECK((products.to_vector() == expected(std::multiplies{})));
    CHECK((squares.to_vector() == expected([](number x, number y) { return (x - y) * (x - y); })));
}

TEST_CASE("any steps and any reducers are tiled") {
    const tuned_forms tuned;
    const product<float> p{GENERATE(sizes{1, 90, 70, 101}, sizes{1, 9, 9000, 8}), 2};
    const auto weights = (arange<float>(p.n.depth) % 3)(all, newaxis);
    const auto lengths = 2 * p.left + abs(p.right) * weights - abs(p.left - p.right) * weights;
    CHECK(is_one_contraction(min(lengths, {2}), argmin(lengths, 2)));
    const auto best = p.folded(std::pair{1e9, whole{}}, [](auto least, double x, double y, whole k) {
        return std::min(least, {2 * x + (std::abs(y) - std::abs(x - y)) * static_cast<double>(k % 3), k});
    });
    const auto [least, place] = eval(min(lengths, {2}), argmin(lengths, 2));
    CHECK(std::ranges::equal(least.to_vector(), best, {}, {}, &std::pair<double, whole>::first));
    CHECK(std::ranges::equal(place.to_vector(), best, {}, {}, &std::pair<double, whole>::second));
    CHECK(equals(
        count_nonzero(p.left == p.right, 2),
        p.folded(0.0, [](double total, double x, double y, whole) { return total + (x == y ? 1 : 0); })));
}

TEST_CASE("a NaN wins a tiled minimum, in its own row alone") {
    const tuned_forms tuned;
    auto a = ones<float>({100, 90, 1});
    a(7, 89, 0) = NAN;
    CHECK(equals(isnan(min(a + ones<float>({90, 80}), {1}))(slice{6, 9}, 79), {0, 1, 0}));
}

TEST_CASE("steps on top are in the same kernel, and may update their target") {
    const tuned_forms tuned;
    const product<float> p{{2, 70, 41, 150}};
    const auto bias = arange<float>(150);
    gpu_array<float> turned = ones<float>({2, 150, 70});
    const auto target = moveaxis(turned, 1, 2);
    const auto formula = maximum(sum(p.left * p.right, 2) + bias, 0) + 2 * target;
    CHECK(is_one_contraction(formula));
    target.assign(formula);
    std::vector<double> expected = p.products();
    for (std::size_t i = 0; i < expected.size(); ++i)
        expected[i] = std::max(expected[i] + static_cast<double>(i % 150), 0.0) + 2;
    CHECK(equals(target, expected));

    const auto roots = sqrt(sum(square(p.left - p.right), 2));
    expected = p.distances();
    for (double& each : expected) each = std::sqrt(static_cast<float>(each));
    CHECK(equals(where(sin(bias) + cos(roots) < 3, roots, 0), expected));
}

TEST_CASE("reductions on top never store the pairs") {
    const tuned_forms tuned;
    const product<float> p{GENERATE(sizes{1, 1100, 5, 1300}, sizes{3, 20, 12, 4700}), 2};
    const auto distances = sum(pow(p.left - p.right, 2), 2);
    const std::vector<double> expected = p.distances();
    CHECK(is_one_contraction(min(distances, {2}), argmin(distances, 2)));
    const auto [least, place] = eval(min(distances, {2}), argmin(distances, 2));
    const auto in_rows = least_in_runs(expected, p.n.columns);
    CHECK(equals(least, in_rows[0]));
    CHECK(equals(place, in_rows[1]));
    CHECK(equals(argmin(moveaxis(distances, 1, 2), 1), in_rows[1]));

    CHECK(is_one_contraction(argmin(distances, {1, 2})));
    CHECK(equals(argmin(distances, {1, 2}), least_in_runs(expected, p.n.rows * p.n.columns)[1]));
    CHECK(count_nonzero(distances < 30).item() ==
          std::ranges::count_if(expected, [](double each) { return each < 30; }));
}

TEST_CASE("the nearest search holds memory for its inputs, and not for their pairs") {
    const tuned_forms tuned;
    const auto x = counting<float>({3000, 1, 2}), y = counting<float>({3000, 2});
    memory_pool& pool = context::current().pool();
    pool.reset_peak();
    const std::size_t before = pool.stats().in_use;
    CHECK(all_of(argmin(sum(square(x - y), 2), 1) == arange(3000)).item());
    CHECK(pool.stats().peak_in_use - before < 6 << 20);
}

TEST_CASE("a convolution with channels is a contraction over several axes") {
    const tuned_forms tuned;
    const matrices<float> image{6, 30, 33}, filters{20, 6, 9};
    const auto windows = sliding_window_view(pad(image.array, {{0, 0}, {1, 1}, {1, 1}}), {3, 3}, {1, 2});
    const auto layer = sum(windows * reshape(filters.array, {20, 6, 1, 1, 3, 3}), {1, 4, 5});
    CHECK(is_one_contraction(layer));
    std::vector<double> expected(20 * 30 * 33);
    for (whole at = 0; at < std::ssize(expected); ++at) {
        for (whole k = 0; k < 54; ++k) {
            const whole y = at / 33 % 30 + k / 3 % 3 - 1, x = at % 33 + k % 3 - 1;
            if (y >= 0 && y < 30 && x >= 0 && x < 33)
                expected[static_cast<std::size_t>(at)] +=
                    image(k / 9, y, x) * filters(at / 990, k / 9, k % 9);
        }
    }
    CHECK(equals(layer, expected));
}

TEST_CASE("a deep sum is as accurate as a tree, and the same each time") {
    const tuned_forms tuned;
    const auto [side, depth] = GENERATE(std::pair{4, 1 << 20}, std::pair{96, 8192});
    const auto products = sum(full({side, depth, 1}, 0.1F) * ones<float>({depth, side}), 1);
    const auto first = eval(products);
    CHECK(max(abs(first / (0.1 * depth) - 1)).item() < 8e-6);
    CHECK(all_of(first == eval(products)).item());
}

TEST_CASE("tiles take wide indices, and many splits") {
    if (context::current().device().is_host()) return;
    const tuned_forms tuned;
    detail::set_limits(detail::schedule_limits{
        .max_serial_rounds = 2, .max_narrow_index = 0, .small_points = 0, .largest_cluster = 1});
    const product<float> p{{1, 40, 700, 50}};
    CHECK(equals(sum(p.left * p.right, 2), p.products()));
    CHECK(equals(argmin(sum(p.left * p.right, 2), 2), least_in_runs(p.products(), 50)[1]));
}

TEST_CASE("columns of any breadth are reduced along memory") {
    for (const auto& [rows, columns] :
         {std::pair<whole, whole>{300'001, 3}, {700, 1100}, {2, 9000}, {1030, 500}}) {
        const matrices<float> a{2, rows, columns};
        std::vector<double> totals, places;
        for (whole at = 0; at < 2 * columns; ++at) {
            std::pair<double, whole> best{9, 0};
            totals.push_back(0);
            for (whole row = 0; row < rows; ++row) {
                totals.back() += a(at / columns, row, at % columns);
                best = std::min(best, {a(at / columns, row, at % columns), row});
            }
            places.push_back(static_cast<double>(best.second));
        }
        const auto [total, place] = eval(sum(a.array, 1), argmin(a.array, 1));
        CHECK(equals(total, totals));
        CHECK(equals(place, places));
    }
}

TEST_CASE("random contractions are right") {
    const tuned_forms tuned;
    std::mt19937 random{1};
    const auto up_to = [&](double most) {
        return static_cast<whole>(std::pow(most, static_cast<double>(random() % 1000) / 1000));
    };
    for (int round = 0; round < 8; ++round) {
        sizes n{round % 3 == 0 ? up_to(300) : 1, 2, 2, 2};
        n.rows += up_to(2000 / static_cast<double>(n.batch));
        n.columns += up_to(1e5 / static_cast<double>(n.batch * n.rows));
        n.depth += up_to(4e6 / static_cast<double>(n.batch * n.rows * n.columns));
        const product<int> p{n, round / 3};
        INFO("round " << round);
        const auto products = dot(p.left, p.right, 2);
        CHECK((round % 2 == 0 ? equals(products, p.products())
                              : equals(argmin(products, 2), least_in_runs(p.products(), n.columns)[1])));
    }
}
