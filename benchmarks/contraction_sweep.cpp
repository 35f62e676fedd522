// Square, tall, wide and deep contractions, and batches of tiny ones, with four formulas.

#include "inputs.hpp"
#include "measure.hpp"

namespace benchmark {
namespace contractions {

using kiln::all;
using kiln::newaxis;

struct sizes {
    index batch, rows, depth, columns;
};

constexpr std::array<sizes, 20> all_sizes{
    {{1, 2048, 2048, 2048}, {1, 1001, 1003, 1005}, {1, 4099, 300, 3001}, {16, 512, 64, 512},
     {1, 8192, 3, 8192},    {1, 8191, 17, 6001},   {1, 1 << 21, 32, 32}, {1, 500'009, 131, 10},
     {1, 20'000'003, 3, 3}, {1, 8192, 8192, 2},    {1, 16, 64, 1 << 20}, {1, 5, 4001, 16'001},
     {1, 256, 65'536, 256}, {1, 64, 1 << 20, 64},  {1, 7, 6'000'011, 5}, {4'000'000, 3, 3, 3},
     {1 << 21, 4, 4, 4},    {500'000, 8, 8, 8},    {200'003, 13, 7, 11}, {32'768, 32, 32, 32}}};

enum class formula : std::uint8_t { product, min_plus, distance, manhattan };
constexpr std::array formula_names{"product", "min_plus", "distance", "manhattan"};
/// A product and its sum are one, and a minimum takes as long as two.
constexpr std::array instructions{1.0, 3.0, 2.0, 2.0};

struct contraction_case {
    sizes n;
    formula kind;
    /// The first bit says that the left operand lies by columns, and the second that the right one does.
    int layout;
};

template <class T>
kiln::gpu_view<T> operand(index batch, index rows, index columns, bool is_by_columns) {
    const auto values = astype<T>(scrambled(kiln::detail::positions("sweep", {batch, rows, columns})) / 8.0F);
    return is_by_columns ? moveaxis(kiln::gpu_view<T>{eval(moveaxis(values, 1, 2))}, 1, 2)
                         : kiln::gpu_view<T>{eval(values)};
}

template <class T>
kiln::expr<T> expression(const contraction_case& chosen) {
    const sizes& n = chosen.n;
    const auto a = operand<T>(n.batch, n.rows, n.depth, (chosen.layout & 1) != 0)(kiln::ellipsis, newaxis);
    const auto b = operand<T>(n.batch, n.depth, n.columns, (chosen.layout & 2) != 0)(all, newaxis);
    switch (chosen.kind) {
    case formula::product: return sum(a * b, 2);
    case formula::min_plus: return min(a + b, {2});
    case formula::distance: return mean(square(a - b), 2);
    default: return mean(abs(a - b), 2);
    }
}

double expected(const contraction_case& chosen, index position) {
    const sizes& n = chosen.n;
    double result = chosen.kind == formula::min_plus ? 2 : 0;
    for (index k = 0; k < n.depth; ++k) {
        const double x = static_cast<double>(scrambled(position / n.columns * n.depth + k)) / 8;
        const double y =
            static_cast<double>(
                scrambled((position / n.columns / n.rows * n.depth + k) * n.columns + position % n.columns)) /
            8;
        if (chosen.kind == formula::min_plus)
            result = std::min(result, x + y);
        else if (chosen.kind == formula::product)
            result += x * y;
        else
            result += std::pow(std::abs(x - y), chosen.kind == formula::distance ? 2 : 1) /
                      static_cast<double>(n.depth);
    }
    return result;
}

template <class T>
double floor_of(const contraction_case& chosen, double copy_rate) {
    const sizes& n = chosen.n;
    const index elements = n.batch * (n.rows * n.depth + n.depth * n.columns + n.rows * n.columns);
    const double each = sizeof(T) < 8 ? instructions.at(static_cast<std::size_t>(chosen.kind))
                        : chosen.kind == formula::product ? 2
                                                          : 4;
    return std::max(static_cast<double>(elements * index{sizeof(T)}) / copy_rate,
                    each * static_cast<double>(n.batch * n.rows * n.depth * n.columns) / instruction_rate);
}

template <class T>
measurement measure(const contraction_case& chosen, const settings& run) {
    const kiln::expr<T> value = expression<T>(chosen);
    kiln::gpu_array<T> result;
    const double first = microseconds_of([&] { result = value; });
    bool is_right = true;
    for (const index position : {index{0}, result.size() / 3, result.size() - 1}) {
        const auto wanted = static_cast<double>(static_cast<T>(expected(chosen, position)));
        const auto actual = static_cast<double>(ravel(result)(position).item());
        is_right = is_right &&
                   (actual == wanted || std::abs(actual - wanted) <= (sizeof(T) == 2 ? 2e-3 : 1e-5) * wanted);
    }
    const double time = microseconds_per_call([&] { kiln::eval(value); }, (run.calls + 3) / 4);
    const double floor = floor_of<T>(chosen, run.copy_rate);
    return {{},
            {{"us", time}, {"first_call_ms", first / 1e3}, {"floor_us", floor}, {"ratio", time / floor}},
            is_right};
}

/// Half of them are products.
template <class T>
contraction_case case_at(std::size_t number, index shrink) {
    const std::size_t turn = number + sizeof(T) / 4;
    sizes n = all_sizes.at(number);
    index& largest = *std::max({&n.batch, &n.rows, &n.depth, &n.columns},
                               [](const index* a, const index* b) { return *a < *b; });
    largest = std::max<index>(largest / shrink, 2);
    return {n, turn % 2 == 0 ? formula::product : static_cast<formula>(1 + turn / 2 % 3),
            number % 3 == 2 ? static_cast<int>(1 + turn / 3 % 3) : 0};
}

template <class T>
std::string name_of(const contraction_case& chosen) {
    return fmt::format("contraction {} {} {} {}{}", name_of(kiln::detail::dtype_of<T>),
                       kiln::shape{chosen.n.batch, chosen.n.rows, chosen.n.depth, chosen.n.columns},
                       formula_names.at(static_cast<std::size_t>(chosen.kind)), "NT"[chosen.layout & 1],
                       "NT"[chosen.layout / 2]);
}

template <class T>
void add_cases(report& results, const settings& run, std::string_view filter) {
    for (std::size_t i = 0; i < all_sizes.size(); ++i) {
        const contraction_case chosen = case_at<T>(i, run.shrink);
        if (name_of<T>(chosen).find(filter) == std::string::npos) continue;
        results.push_back(measure<T>(chosen, run));
        results.back().name = name_of<T>(chosen);
    }
}

} // namespace contractions

report measure_contractions(const settings& run, std::string_view filter) {
    report results;
    contractions::add_cases<kiln::half>(results, run, filter);
    contractions::add_cases<float>(results, run, filter);
    contractions::add_cases<double>(results, run, filter);
    return results;
}

} // namespace benchmark
