// Stars and boxes of ranks 1 to 3 and radii 1 to 4, with every kind of edge.

#include "inputs.hpp"
#include "measure.hpp"

#include <random>

namespace benchmark {
namespace stencils {

using kiln::shape;

/// With slices the result lacks the edges. The four after `roll` are in the order of kiln::index_mode.
enum class edges : std::uint8_t { slices, roll, wrap, clamp, reflect, symmetric, constant };
constexpr std::array edge_names{"slices", "roll", "wrap", "clamp", "reflect", "symmetric", "constant"};

struct stencil_case {
    /// The last may be of channels, which have no neighbours.
    shape extents;
    int rank;
    index radius;
    bool is_box;
    edges beyond;

    /// In row-major order.
    std::vector<shape> shifts() const {
        std::vector<shape> all;
        const index side = 2 * radius + 1;
        for (index i = 0; i < (rank == 1 ? side : rank == 2 ? side * side : side * side * side); ++i) {
            shape shift = std::vector<index>(static_cast<std::size_t>(rank));
            for (index axis = rank - 1, rest = i; axis >= 0; --axis, rest /= side)
                shift[axis] = rest % side - radius;
            if (is_box || std::ranges::count(shift, 0) >= rank - 1) all.push_back(shift);
        }
        return all;
    }
};

double weight_of(std::size_t tap) { return static_cast<double>(tap % 7 + 1) / 64; }

stencil_case draw(std::mt19937& random, int number, index elements) {
    stencil_case drawn{{},
                       number % 6 == 0  ? 1
                       : number % 6 < 4 ? 2
                                        : 3,
                       1 + static_cast<index>(random() % 4),
                       random() % 2 == 0,
                       static_cast<edges>(number % 7)};
    // Nobody writes out hundreds of rolls.
    if (drawn.beyond == edges::roll && drawn.is_box && drawn.rank > 1) drawn.radius = 1;
    const index channels = drawn.rank < 3 && random() % 4 == 0 ? 2 + static_cast<index>(random() % 3) : 1;
    const auto side = static_cast<index>(std::pow(elements / channels, 1.0 / drawn.rank));
    const index oddness = random() % 3 == 0 ? 1 : 0;
    for (int axis = 0; axis < drawn.rank; ++axis) drawn.extents.push_back((side / 16 + 1) * 16 + oddness);
    if (channels > 1) drawn.extents.push_back(channels);
    return drawn;
}

template <class T>
kiln::expr<T> formula(const stencil_case& chosen, const kiln::gpu_array<T>& a) {
    using wide = std::conditional_t<sizeof(T) == 8, double, float>;
    shape margins = a.shape(), axes;
    for (int axis = 0; axis < a.rank(); ++axis) margins[axis] = axis < chosen.rank ? chosen.radius : 0;
    for (int axis = 0; axis < chosen.rank; ++axis) axes.push_back(axis);
    const auto widths = kiln::detail::pad_widths::each_axis(margins, margins);
    kiln::expr<T> source = a;
    if (chosen.beyond == edges::constant)
        source = pad(a, widths);
    else if (chosen.beyond > edges::roll)
        source = pad(a, widths, static_cast<kiln::index_mode>(static_cast<int>(chosen.beyond) - 2));

    const auto neighbour = [&](const shape& shift) {
        kiln::expr<T> moved = source;
        std::vector<kiln::detail::subscript> part;
        for (int axis = 0; axis < chosen.rank; ++axis) {
            if (chosen.beyond == edges::roll && shift[axis] != 0) moved = roll(moved, -shift[axis], axis);
            part.emplace_back(
                kiln::slice{chosen.radius + shift[axis], source.shape()[axis] - chosen.radius + shift[axis]});
        }
        return astype<wide>(chosen.beyond == edges::roll
                                ? moved
                                : kiln::expr<T>{kiln::detail::make_subscript(node_of(source), part)});
    };
    const std::vector<shape> shifts = chosen.shifts();
    auto total = weight_of(0) * neighbour(shifts[0]);
    for (std::size_t i = 1; i < shifts.size(); ++i) total = total + weight_of(i) * neighbour(shifts[i]);
    return astype<T>(total);
}

/// One element of the result, by a plain loop.
double expected(const stencil_case& chosen, const shape& at) {
    double total = 0;
    const std::vector<shape> shifts = chosen.shifts();
    for (std::size_t tap = 0; tap < shifts.size(); ++tap) {
        index position = 0;
        bool is_inside = true;
        for (int axis = 0; axis < at.rank(); ++axis) {
            const index n = chosen.extents[axis];
            index i = at[axis];
            if (axis < chosen.rank)
                i += shifts[tap][axis] + (chosen.beyond == edges::slices ? chosen.radius : 0);
            if (i < 0 || i >= n) {
                is_inside = is_inside && chosen.beyond != edges::constant;
                if (chosen.beyond <= edges::wrap)
                    i = (i + n) % n;
                else if (chosen.beyond == edges::clamp)
                    i = i < 0 ? 0 : n - 1;
                else if (chosen.beyond == edges::reflect)
                    i = i < 0 ? -i : 2 * n - 2 - i;
                else
                    i = i < 0 ? -1 - i : 2 * n - 1 - i;
            }
            position = position * n + i;
        }
        total += is_inside ? weight_of(tap) * static_cast<double>(scrambled(position)) : 0;
    }
    return total;
}

template <class T>
measurement measure(const stencil_case& chosen, const settings& run) {
    const auto a = kiln::eval(astype<T>(scrambled(kiln::detail::positions("sweep", chosen.extents))));
    const kiln::expr<T> value = formula(chosen, a);
    kiln::gpu_array<T> result;
    const double first = microseconds_of([&] { result = value; });
    bool is_right = true;
    for (const index thirds : {0, 1, 3}) {
        shape at = result.shape();
        index position = 0;
        for (int axis = 0; axis < at.rank(); ++axis)
            position = position * result.shape()[axis] + (at[axis] = (at[axis] - 1) * thirds / 3);
        is_right = is_right && static_cast<double>(ravel(result)(position).item()) ==
                                   static_cast<double>(static_cast<T>(expected(chosen, at)));
    }
    const auto taps = static_cast<double>(chosen.shifts().size());
    const double time =
        microseconds_per_call([&] { kiln::eval(value); }, taps > 100 ? 1 : (run.calls + 3) / 4);
    const double floor = std::max(
        static_cast<double>((a.size() + result.size()) * index{sizeof(T)}) / run.copy_rate,
        (2 * taps - 1) * static_cast<double>(result.size()) / instruction_rate * (sizeof(T) == 8 ? 2 : 1));
    return {{},
            {{"us", time}, {"first_call_ms", first / 1e3}, {"floor_us", floor}, {"ratio", time / floor}},
            is_right};
}

template <class T>
void add_cases(report& results, const settings& run, std::string_view filter) {
    std::mt19937 random{sizeof(T)};
    for (int i = 0; i < 21; ++i) {
        const stencil_case chosen = draw(random, i, (index{256} << 20) / index{sizeof(T)} / run.shrink);
        const std::string name = fmt::format("stencil {} {} {} {} {}", name_of(kiln::detail::dtype_of<T>),
                                             chosen.extents, chosen.is_box ? "box" : "star", chosen.radius,
                                             edge_names[static_cast<std::size_t>(chosen.beyond)]);
        if (name.find(filter) == std::string::npos) continue;
        results.push_back(measure<T>(chosen, run));
        results.back().name = name;
    }
}

} // namespace stencils

report measure_stencils(const settings& run, std::string_view filter) {
    report results;
    stencils::add_cases<kiln::half>(results, run, filter);
    stencils::add_cases<float>(results, run, filter);
    stencils::add_cases<double>(results, run, filter);
    return results;
}

} // namespace benchmark
