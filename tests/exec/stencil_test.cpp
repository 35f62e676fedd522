// The stencil family against plain loops, with arrays that end inside its tiles.

#include "support/tuned_forms.hpp"

#include <kiln/windows.hpp>

#include <numeric>
#include <random>
#include <thread>

using namespace kiln;
using namespace testing;

namespace {

using triple = std::array<std::int64_t, 3>;

/// Nothing stands for the constant 5.
using edges = std::optional<index_mode>;
constexpr std::array<edges, 5> all_edges{wrap, kiln::clamp, reflect, symmetric, std::nullopt};

/// Small whole numbers, whose sums are exact in any order.
template <class T>
class field {
public:
    explicit field(const triple& extents) : extents_(extents) {
        for (std::int64_t i = 0; i < extents[0] * extents[1] * extents[2]; ++i)
            values_.push_back(static_cast<T>(i * 7919 % 13));
        array = to_gpu(values_, extents);
    }

    double at(triple index, edges beyond = wrap) const {
        std::int64_t position = 0;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            std::int64_t& i = index[axis];
            const std::int64_t n = extents_[axis];
            while (i < 0 || i >= n) {
                if (!beyond) return 5;
                if (beyond == wrap)
                    i += i < 0 ? n : -n;
                else if (beyond == kiln::clamp || n == 1)
                    i = i < 0 ? 0 : n - 1;
                else
                    i = (i < 0 ? 0 : 2 * n - 2) - i + (beyond == reflect ? 0 : i < 0 ? -1 : 1);
            }
            position = position * n + i;
        }
        return static_cast<double>(values_[static_cast<std::size_t>(position)]);
    }

    expr<T> padded(const triple& by, edges beyond) const {
        const detail::pad_widths widths{{by[0], by[0]}, {by[1], by[1]}, {by[2], by[2]}};
        return beyond ? pad(array, widths, *beyond) : pad(array, widths, 5);
    }

    gpu_array<T> array;

private:
    triple extents_;
    std::vector<T> values_;
};

template <class T>
int wrong_in(const gpu_array<T>& result, auto expected) {
    const std::vector<T> values = result.to_vector();
    const shape& n = result.shape();
    int wrong = 0;
    for (std::int64_t i = 0; i < result.size(); ++i) {
        const double wanted = expected(triple{i / n[2] / n[1], i / n[2] % n[1], i % n[2]});
        wrong += static_cast<double>(values[static_cast<std::size_t>(i)]) != wanted ? 1 : 0;
    }
    return wrong;
}

triple operator+(const triple& a, const triple& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }

std::vector<triple> box(const triple& radii) {
    std::vector<triple> all;
    for (std::int64_t z = -radii[0]; z <= radii[0]; ++z) {
        for (std::int64_t y = -radii[1]; y <= radii[1]; ++y) {
            for (std::int64_t x = -radii[2]; x <= radii[2]; ++x) all.push_back({z, y, x});
        }
    }
    return all;
}

/// Of all elements at least `radii` from the ends.
auto neighbours(const array_like auto& array, const triple& radii, const triple& shift) {
    const auto part = [&](std::size_t axis) {
        return slice{radii[axis] + shift[axis], array.shape()[axis] - radii[axis] + shift[axis]};
    };
    return array(part(0), part(1), part(2));
}

/// The sum of the terms, each times its own small number.
auto weighted(const std::vector<triple>& taps, auto term) {
    auto total = term(taps[0]) * 1;
    for (std::size_t i = 1; i < taps.size(); ++i) total = total + term(taps[i]) * static_cast<int>(i % 5 + 1);
    return total;
}

/// On the host, where explain() plans for a large GPU, any result will do.
bool is_one_stencil(const array_like auto&... values) {
    const std::string plan = explain(values...);
    return context::current().device().is_host() ||
           (plan.starts_with("1 kernel") && contains(plan, "a stencil of"));
}

} // namespace

TEMPLATE_TEST_CASE("slices are one stencil at every alignment", "", float, double) {
    const tuned_forms tuned;
    for (const triple& extents : {triple{7, 11, 40}, {1, 19, 135}, {1, 1, 1001}}) {
        const field<TestType> u{extents};
        const triple radii{extents[0] > 1, extents[1] > 1, extents[0] > 1 ? 1 : 3};
        const auto formula =
            weighted(box(radii), [&](triple shift) { return neighbours(u.array, radii, shift); });
        CHECK(is_one_stencil(formula));
        auto result = zeros<TestType>(extents);
        neighbours(gpu_view{result}, radii, {}) = formula;
        CHECK(wrong_in(result, [&](triple at) {
                  for (std::size_t axis = 0; axis < 3; ++axis) {
                      if (at[axis] < radii[axis] || at[axis] >= extents[axis] - radii[axis]) return 0.0;
                  }
                  return weighted(box(radii), [&](triple shift) { return u.at(at + shift); });
              }) == 0);
    }
}

TEST_CASE("every kind of padding is read in place") {
    const tuned_forms tuned;
    const auto [extents, radii] =
        GENERATE(std::pair{triple{5, 9, 36}, triple{1, 1, 1}}, std::pair{triple{13, 21, 3}, triple{1, 2, 0}});
    const field<half> u{extents};
    for (const edges beyond : all_edges) {
        const expr<half> padded = u.padded(radii, beyond);
        const auto formula = weighted(box(radii),
                                      [&, radii = radii](triple shift) {
                                          return astype<float>(neighbours(padded, radii, shift));
                                      }) -
                             u.array;
        CHECK(is_one_stencil(formula));
        CHECK(wrong_in(eval(formula), [&, radii = radii](triple at) {
                  return weighted(box(radii), [&](triple shift) { return u.at(at + shift, beyond); }) -
                         u.at(at);
              }) == 0);
    }
}

TEST_CASE("rolls by any shift are stencils, beside other operands and into several targets") {
    const tuned_forms tuned;
    const field<int> u{GENERATE(triple{3, 10, 44}, triple{1, 1, 333})}, v{triple{1, 1, u.array.shape()[2]}};
    const auto& a = u.array;
    const auto near = roll(a, 1, 2) + 2 * roll(roll(a, -1, 2), {1, -1}, {1, 2}) - a * v.array;
    const auto far = roll(a, 21, 2) - roll(a, 2, 0);
    CHECK(is_one_stencil(near, far));
    const auto [first, second] = eval(near, far);
    CHECK(wrong_in(first, [&](triple at) {
              return u.at(at + triple{0, 0, -1}) + 2 * u.at(at + triple{0, -1, 2}) - u.at(at) * v.at(at);
          }) == 0);
    CHECK(wrong_in(second, [&](triple at) {
              return u.at(at + triple{0, 0, -21}) - u.at(at + triple{-2, 0, 0});
          }) == 0);
}

TEMPLATE_TEST_CASE("many fields get a tile small enough for the registers", "", float, double) {
    const tuned_forms tuned;
    const field<TestType> u{{9, 20, 72}};
    const std::vector<triple> ways = box({0, 1, 1});
    std::array<expr<TestType>, 9> moved;
    for (std::size_t i = 0; i < ways.size(); ++i)
        moved[i] = roll(u.array(i), {-ways[i][1], -ways[i][2]}, {0, 1});
    const expr<TestType> total = std::accumulate(moved.begin() + 1, moved.end(), moved[0]);
    for (expr<TestType>& each : moved) each = total - 2 * each;
    if (!context::current().device().is_host()) {
        const std::string plan = std::apply([](const auto&... each) { return explain(each...); }, moved);
        CHECK(contains(plan, sizeof(TestType) == 4 ? "tiles of (1, 1, 2)" : "tiles of (1, 1, 1)"));
    }
    CHECK(wrong_in(eval(stack(moved)), [&](triple at) {
              double sum = 0;
              for (std::int64_t i = 0; i < 9; ++i) {
                  const triple from = triple{i, at[1], at[2]} + ways[static_cast<std::size_t>(i)];
                  sum += i == at[0] ? -u.at(from) : u.at(from);
              }
              return sum;
          }) == 0);
}

TEST_CASE("a stencil is reduced in its own kernel") {
    const tuned_forms tuned;
    const field<float> u{triple{2, 70, 148}};
    const triple radii{0, 1, 1};
    const auto formula = weighted(
        box(radii), [&](triple shift) { return neighbours(u.padded(radii, reflect), radii, shift); });
    CHECK(is_one_stencil(sum(formula), argmax(formula)));
    double total = 0;
    std::pair<double, std::int64_t> best{-1, 0};
    for (std::int64_t i = 0; i < u.array.size(); ++i) {
        const triple at{i / 148 / 70, i / 148 % 70, i % 148};
        const double value = weighted(box(radii), [&](triple shift) { return u.at(at + shift, reflect); });
        total += value;
        best = std::max(best, {value, -i});
    }
    const auto [found_total, found_place] = eval(sum(formula), argmax(formula));
    CHECK(found_total.item() == total);
    CHECK(found_place.item() == -best.second);
}

TEST_CASE("windows of any length are reduced as stencils") {
    const tuned_forms tuned;
    const field<float> u{triple{3, 41, 76}};
    for (const triple& radii : {triple{0, 1, 1}, {1, 2, 3}, {0, 0, 35}, {0, 20, 0}}) {
        const field<float> weights{radii + radii + triple{1, 1, 1}};
        const edges beyond = radii[2] == 35 ? edges{} : symmetric;
        const auto windows = sliding_window_view(u.padded(radii, beyond), weights.array.shape());
        const auto formula = sum(windows * flip(weights.array), {3, 4, 5});
        CHECK(is_one_stencil(formula));
        CHECK(wrong_in(eval(formula), [&](triple at) {
                  double total = 0;
                  for (const triple& shift : box(radii))
                      total += u.at(at + shift, beyond) *
                               weights.at(radii + triple{-shift[0], -shift[1], -shift[2]});
                  return total;
              }) == 0);
    }
}

TEST_CASE("a very long window is still a stencil, and as accurate as a tree") {
    const tuned_forms tuned;
    const auto windows = sliding_window_view(full({9'100}, 0.1F), {8'501});
    CHECK(is_one_stencil(sum(windows, 1)));
    CHECK(max(abs(eval(sum(windows, 1)) / 850.1 - 1)).item() < 4e-6);
}

TEST_CASE("pooling takes every second window") {
    const tuned_forms tuned;
    const field<std::uint8_t> u{triple{2, 23, 81}};
    const slice every_second{{}, {}, 2};
    const auto pooled =
        max(sliding_window_view(u.array, {3, 3}, {1, 2})(all, every_second, every_second), {3, 4});
    CHECK(is_one_stencil(pooled));
    CHECK(wrong_in(eval(pooled), [&](triple at) {
              double largest = 0;
              for (const triple& shift : box({0, 1, 1}))
                  largest = std::max(largest, u.at(triple{at[0], 2 * at[1] + 1, 2 * at[2] + 1} + shift));
              return largest;
          }) == 0);
}

TEST_CASE("a stencil with too many taps for one kernel goes in pieces") {
    const tuned_forms tuned;
    const field<float> u{triple{6, 8, 20}};
    const triple radii{2, 3, 2};
    const expr<float> padded = u.padded(radii, wrap);
    const auto formula = weighted(box(radii), [&](triple shift) { return neighbours(padded, radii, shift); });
    gpu_array<float> result;
    CHECK((launches_in([&] { result = formula; }) <= 3 || context::current().device().is_host()));
    CHECK(wrong_in(result, [&](triple at) {
              return weighted(box(radii), [&](triple shift) { return u.at(at + shift); });
          }) == 0);
}

TEST_CASE("random stencils give the bits of the general schedule") {
    std::mt19937 random{1};
    const auto below = [&](std::int64_t bound) {
        return static_cast<std::int64_t>(random() % static_cast<unsigned>(bound));
    };
    for (int round = 0; round < 12; ++round) {
        const triple extents{1 + below(2) * below(9), 1 + below(20), 1 + below(3) * below(40)};
        const triple radii{below(3), below(3), below(5)};
        field<float> u{extents};
        u.array = sin(u.array + arange<float>(extents[2]));
        const expr<float> padded = u.padded(radii, all_edges.at(static_cast<std::size_t>(below(5))));
        const expr<float> source = round % 3 == 0   ? expr<float>{flip(eval(padded))}
                                   : round % 3 == 1 ? padded
                                                    : exp(padded);
        std::vector<triple> taps = box(radii);
        std::shuffle(taps.begin(), taps.end(), random);
        taps.resize(std::min<std::size_t>(taps.size(), 6));
        const auto formula =
            weighted(taps, [&](triple shift) { return neighbours(source, radii, shift); }) / 7;
        const std::vector<float> general = formula.to_vector();
        const tuned_forms tuned;
        INFO("round " << round);
        CHECK((formula.to_vector() == general));
    }
}

TEST_CASE("a thread's first work on the host device may be an algorithm over a stored stencil") {
    const stream_scope on_host{stream{context{device::host()}}};
    const auto u = ones<float>({512, 512});
    const auto around = roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) + u;
    float total = 0;
    std::thread{[&] { total = cumsum(ravel(around), 0)(9).item(); }}.join();
    CHECK(total == 50);
}
