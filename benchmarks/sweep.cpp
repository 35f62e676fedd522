#include "inputs.hpp"
#include "measure.hpp"

#include <numeric>
#include <random>

namespace benchmark {
namespace {

using kiln::shape;

enum class statement : std::uint8_t { permute, add, sum, argmax, softmax };
constexpr std::array statement_names{"permute", "add", "sum", "argmax", "softmax"};

struct sweep_case {
    statement kind;
    shape extents;
    /// The permutation, the second operand's shape, or the one axis.
    shape detail;
};

/// Small whole numbers that every type holds. It serves expressions and plain numbers alike.
auto value_at(const auto& position) { return (position * 2654435761 >> 13) % 8; }

index size_of(const shape& extents) {
    return std::accumulate(extents.begin(), extents.end(), index{1}, std::multiplies{});
}

/// Broadcasts.
index position_of(const shape& at, const shape& extents) {
    index position = 0;
    for (int axis = 0; axis < extents.rank(); ++axis)
        position = position * extents[axis] + at[axis] % extents[axis];
    return position;
}

sweep_case draw(std::mt19937& random, statement kind, index elements) {
    constexpr std::array<index, 16> choices{2,   3,   4,    7,    16,   17,   64,    100,
                                            127, 256, 1000, 1024, 4096, 4099, 32768, 65537};
    const auto below = [&](std::size_t bound) { return random() % bound; };
    std::vector<index> extents;
    do {
        extents.resize(std::max<std::size_t>(1 + below(4), kind == statement::permute ? 2 : 1));
        for (index& extent : extents) extent = choices[below(choices.size())];
        // One axis takes up the rest of the size, and is odd a third of the time.
        extents[0] = 1;
        extents[0] = (elements - 1) / size_of(extents) + 1;
        extents[0] |= below(3) == 0 ? 1 : 0;
    } while (extents[0] < 2 || extents[0] > (1 << 26) + 1);
    std::swap(extents[0], extents[below(extents.size())]);

    std::vector<index> detail{static_cast<index>(below(extents.size()))};
    if (kind == statement::add) {
        const auto stretched = static_cast<std::size_t>(detail[0]);
        detail = extents;
        for (std::size_t axis = 0; axis < detail.size(); ++axis)
            detail[axis] = axis == stretched || below(3) == 0 ? 1 : detail[axis];
    } else if (kind == statement::permute) {
        detail.resize(extents.size());
        std::iota(detail.begin(), detail.end(), 0);
        while (std::is_sorted(detail.begin(), detail.end())) {
            for (std::size_t i = 1; i < detail.size(); ++i) std::swap(detail[i], detail[below(i + 1)]);
        }
    }
    return {kind, extents, detail};
}

/// One element of the result, by a plain loop.
double expected(const sweep_case& chosen, shape at) {
    const auto input = [&](const shape& place) {
        return static_cast<double>(value_at(position_of(place, chosen.extents)));
    };
    if (chosen.kind == statement::add)
        return input(at) + static_cast<double>(value_at(position_of(at, chosen.detail)));
    if (chosen.kind == statement::permute) {
        shape source = at;
        for (int axis = 0; axis < at.rank(); ++axis) source[chosen.detail[axis]] = at[axis];
        return input(source);
    }
    const index axis = chosen.detail[0];
    const double own = input(at);
    at[axis] = 0;
    const index first = position_of(at, chosen.extents);
    at[axis] = 1;
    const index stride = position_of(at, chosen.extents) - first;
    std::array<index, 8> counts{};
    std::array<index, 8> first_places{};
    for (index i = chosen.extents[axis]; i-- > 0;) {
        const auto value = static_cast<std::size_t>(value_at(first + i * stride));
        ++counts[value];
        first_places[value] = i;
    }
    double total = 0;
    for (std::size_t value = 0; value < counts.size(); ++value) {
        const auto number = static_cast<double>(value);
        if (counts[value] > 0 && chosen.kind == statement::argmax)
            total = static_cast<double>(first_places[value]);
        if (chosen.kind != statement::argmax)
            total += static_cast<double>(counts[value]) *
                     (chosen.kind == statement::sum ? number : std::exp(number));
    }
    return chosen.kind == statement::softmax ? std::exp(own) / total : total;
}

template <class R>
measurement measure(const sweep_case& chosen, const kiln::expr<R>& value, index input_bytes,
                    const settings& run) {
    const kiln::gpu_array<R> result = value;
    bool is_right = true;
    for (const index thirds : {1, 3}) {
        shape at = result.shape();
        for (int axis = 0; axis < at.rank(); ++axis) at[axis] = (at[axis] - 1) * thirds / 3;
        const auto wanted = static_cast<double>(static_cast<R>(expected(chosen, at)));
        const auto got = static_cast<double>(ravel(result)(position_of(at, result.shape())).item());
        const double slack = std::integral<R> ? 0 : sizeof(R) == 2 ? 2e-3 * wanted + 1e-7 : 1e-5 * wanted;
        is_right = is_right && (got == wanted || std::abs(got - wanted) <= slack);
    }
    const double time = microseconds_per_call([&] { kiln::eval(value); }, run.calls);
    const double floor = static_cast<double>(input_bytes + result.size() * index{sizeof(R)}) / run.copy_rate;
    return {{}, {{"us", time}, {"ratio", time / floor}}, is_right};
}

template <class T>
measurement measure(const sweep_case& chosen, const settings& run) {
    const auto numbered = [](const shape& extents) {
        return kiln::eval(astype<T>(value_at(kiln::detail::positions("sweep", extents))));
    };
    const auto a = numbered(chosen.extents);
    const index bytes = a.size() * index{sizeof(T)};
    switch (chosen.kind) {
    case statement::permute: return measure(chosen, kiln::expr{transpose(a, chosen.detail)}, bytes, run);
    case statement::add:
        return measure(chosen, a + numbered(chosen.detail), bytes + size_of(chosen.detail) * index{sizeof(T)},
                       run);
    case statement::sum: return measure(chosen, sum(a, chosen.detail, kiln::keepdims), bytes, run);
    case statement::argmax: return measure(chosen, argmax(a, chosen.detail, kiln::keepdims), bytes, run);
    default:
        using wide = std::conditional_t<sizeof(T) == 8, double, float>;
        const auto e = exp(astype<wide>(a) - max(a, chosen.detail, kiln::keepdims));
        return measure(chosen, astype<T>(e / sum(e, chosen.detail, kiln::keepdims)), bytes, run);
    }
}

template <class T>
void add_cases(report& results, const settings& run, std::string_view filter) {
    std::mt19937 random{sizeof(T)};
    const int kinds = std::integral<T> ? 4 : 5;
    for (int i = 0; i < 11 * kinds; ++i) {
        const sweep_case chosen = draw(random, static_cast<statement>(i % kinds),
                                       (index{256} << 20) / index{sizeof(T)} / run.shrink);
        const std::string name =
            fmt::format("{} {} {} {}", statement_names[static_cast<std::size_t>(chosen.kind)],
                        name_of(kiln::detail::dtype_of<T>), chosen.extents, chosen.detail);
        if (name.find(filter) == std::string::npos) continue;
        results.push_back(measure<T>(chosen, run));
        results.back().name = name;
    }
}

} // namespace

report measure_sweep(const settings& run, std::string_view filter) {
    report results;
    add_cases<std::uint8_t>(results, run, filter);
    add_cases<kiln::half>(results, run, filter);
    add_cases<float>(results, run, filter);
    add_cases<double>(results, run, filter);
    std::ranges::copy(measure_stencils(run, filter), std::back_inserter(results));
    std::ranges::copy(measure_contractions(run, filter), std::back_inserter(results));

    std::vector<double> ratios;
    for (const measurement& each : results) ratios.push_back(each.figures.back().second);
    if (ratios.empty())
        throw kiln::value_error(fmt::format("no case of the sweep has '{}' in its name", filter));
    std::sort(ratios.begin(), ratios.end());
    const auto above_twice = ratios.end() - std::upper_bound(ratios.begin(), ratios.end(), 2.0);
    results.push_back({"sweep",
                       {{"cases", static_cast<double>(ratios.size())},
                        {"median_ratio", ratios[ratios.size() / 2]},
                        {"above_twice", static_cast<double>(above_twice)},
                        {"worst_ratio", ratios.back()}}});
    return results;
}

} // namespace benchmark
