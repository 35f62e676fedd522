// Random shapes, views, broadcasts, overlaps and axes, against a model that spells out every element.

#include "support/check.hpp"

#include <kiln/exec/cuda/launch.hpp>

#include <numeric>
#include <random>

using namespace kiln;
using namespace testing;

namespace {

using indices = std::vector<std::int64_t>;

/// A plain nested-loop array.
struct model {
    indices extents;
    std::vector<std::int64_t> values{};

    template <class Element>
    static model of(const indices& extents, Element element) {
        model result{extents};
        const std::int64_t size =
            std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies{});
        for (std::int64_t position = 0; position < size; ++position) {
            indices at(extents.size());
            std::int64_t rest = position;
            for (std::size_t axis = at.size(); axis-- > 0; rest /= extents[axis])
                at[axis] = rest % extents[axis];
            result.values.push_back(element(at));
        }
        return result;
    }

    /// Keeps the reduced axes, with extent 1.
    template <class Summary>
    model reduced(const axes& over, Summary summary) const {
        indices kept = extents;
        indices row(extents.size(), 1);
        for (const std::int64_t axis : over)
            std::swap(kept[static_cast<std::size_t>(axis)], row[static_cast<std::size_t>(axis)]);
        return of(kept, [&](const indices& outer) {
            const auto element = [&](indices at) {
                std::transform(at.begin(), at.end(), outer.begin(), at.begin(), std::plus{});
                return (*this)[at];
            };
            return summary(of(row, element).values);
        });
    }

    /// Broadcasts.
    std::int64_t operator[](const indices& at) const {
        std::int64_t position = 0;
        for (std::size_t axis = 0; axis < extents.size(); ++axis) {
            position =
                position * extents[axis] + (extents[axis] == 1 ? 0 : at[at.size() - extents.size() + axis]);
        }
        return values[static_cast<std::size_t>(position)];
    }
};

std::int64_t total_of(const indices& row) { return std::accumulate(row.begin(), row.end(), std::int64_t{0}); }
std::int64_t place_of_highest(const indices& row) {
    return std::max_element(row.begin(), row.end()) - row.begin();
}

template <class Array>
struct twin {
    Array real;
    model plain;
};

class generator {
public:
    explicit generator(std::uint64_t seed) : random_(seed) {}

    std::int64_t below(std::int64_t bound) {
        return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(bound));
    }

    indices extents() {
        constexpr std::array<std::int64_t, 12> choices{1, 1, 2, 3, 4, 4, 5, 8, 16, 33, 100, 1030};
        indices result;
        for (std::int64_t rank = below(5), size = 1; rank > 0; --rank) {
            const std::int64_t extent =
                below(60) == 0 ? 0 : choices[static_cast<std::size_t>(below(choices.size()))];
            result.push_back(size * extent > 4500 ? 2 : extent);
            size *= std::max<std::int64_t>(result.back(), 1);
        }
        return result;
    }

    /// A window of that shape on `whole`, which is long enough: sliced, stepped, reversed and permuted at
    /// random.
    template <class Array>
    twin<Array> window(const Array& whole, const model& plain_whole, const indices& wanted) {
        const std::size_t rank = wanted.size();
        std::vector<std::size_t> order(rank);
        std::iota(order.begin(), order.end(), 0);
        if (below(3) == 0) std::shuffle(order.begin(), order.end(), random_);
        indices padded(rank);
        indices starts(rank);
        indices steps(rank, 1);
        std::vector<detail::subscript> subscripts(rank, all);
        const auto disturbed = static_cast<std::size_t>(below(6));
        for (std::size_t axis = 0; axis < rank; ++axis) {
            const std::int64_t extent = padded[order[axis]] = wanted[axis];
            if (axis != disturbed || extent == 0) continue;
            steps[axis] = std::array{1, 1, 2, -1}[static_cast<std::size_t>(below(4))];
            padded[order[axis]] = extent * std::abs(steps[axis]) + 4;
            starts[axis] = steps[axis] > 0 ? below(5) : extent + below(4);
            subscripts[order[axis]] = slice{starts[axis], starts[axis] + extent * steps[axis], steps[axis]};
        }
        const std::int64_t size =
            std::accumulate(padded.begin(), padded.end(), std::int64_t{1}, std::multiplies{});
        const std::int64_t first = below(3) == 0 ? below(9) : 0;
        const auto block = make_reshape(node_of(whole(slice{first, first + size})), padded);
        return {transpose(Array{make_subscript(block, subscripts)}, order),
                model::of(wanted, [&](const indices& at) {
                    indices inside(rank);
                    for (std::size_t axis = 0; axis < rank; ++axis)
                        inside[order[axis]] = starts[axis] + at[axis] * steps[axis];
                    std::int64_t position = 0;
                    for (std::size_t axis = 0; axis < rank; ++axis)
                        position = position * padded[axis] + inside[axis];
                    return plain_whole[{first + position}];
                })};
    }

    axes some_axes(std::size_t rank) {
        axes chosen;
        for (std::size_t axis = 0; axis < rank; ++axis) {
            if (below(5) >= 2) chosen.push_back(axis);
        }
        return chosen;
    }

    indices broadcastable_to(indices extents) {
        if (below(2) == 0) return extents;
        extents.erase(extents.begin(), extents.begin() + below(std::ssize(extents) + 1));
        for (std::int64_t& extent : extents) extent = below(3) == 0 ? 1 : extent;
        return extents;
    }

private:
    std::mt19937_64 random_;
};

/// One array that all operands and targets of a statement are windows on, so that they overlap.
template <class T>
struct playground {
    static constexpr std::int64_t size = 120'000;

    playground() {
        std::mt19937 random{1};
        for (std::int64_t i = 0; i < size; ++i) {
            positions.values.push_back(i);
            plain.values.push_back(static_cast<std::int64_t>(random() % 11));
        }
        original = to_gpu(std::vector<T>(plain.values.begin(), plain.values.end()));
    }

    /// a * b - c, where c is a view of an expression.
    twin<expr<T>> statement(generator& random, const gpu_array<T>& memory, const indices& extents) const {
        const auto a = random.window<gpu_view<const T>>(memory, plain, extents);
        const auto b = random.window<gpu_view<const T>>(memory, plain, random.broadcastable_to(extents));
        const auto c = random.window<expr<T>>(memory + 0, plain, random.broadcastable_to(extents));
        return {a.real * b.real - c.real, model::of(extents, [&](const indices& at) {
                    return a.plain[at] * b.plain[at] - c.plain[at];
                })};
    }

    model positions{{size}};
    model plain{{size}};
    gpu_array<T> original;
};

template <class T>
indices widened(const std::vector<T>& values) {
    return {values.begin(), values.end()};
}

/// On a GPU, odd seeds get 64-bit indices, tiles wherever they apply, and reductions that are split as finely
/// as can be. Every second even one gets the kernels of large arrays.
void vary_limits(unsigned seed) {
    std::optional<detail::schedule_limits> limits;
    if (seed % 4 == 2) limits = {.small_points = 0};
    if (seed % 2 == 1) {
        limits = {.multiprocessors = 1,
                  .max_serial_rounds = 1,
                  .max_narrow_index = 0,
                  .cached_bytes = 0,
                  .small_points = seed % 8 == 1 ? 4096 : 0};
    }
    detail::set_limits(limits);
}

constexpr unsigned seeds = 60;

} // namespace

TEMPLATE_TEST_CASE("assignments between overlapping windows match a naive loop", "[assign]", std::int8_t,
                   float) {
    const playground<TestType> ground;
    for (unsigned seed = 0; seed < seeds; ++seed) {
        vary_limits(seed);
        generator random{seed + 1000 * sizeof(TestType)};
        const indices extents = random.extents();
        gpu_array<TestType> memory = ground.original;
        const auto source = ground.statement(random, memory, extents);
        const auto target = random.window<gpu_view<TestType>>(memory, ground.positions, extents);
        target.real.assign(source.real);

        indices expected = ground.plain.values;
        for (std::size_t i = 0; i < target.plain.values.size(); ++i)
            expected[static_cast<std::size_t>(target.plain.values[i])] = source.plain.values[i];
        INFO("seed " << seed << ", shape " << shape{extents});
        CHECK((widened(memory.to_vector()) == expected));
    }
    vary_limits(0);
}

TEMPLATE_TEST_CASE("reductions over any axes match a naive loop", "[reduce]", std::int16_t, float) {
    const playground<TestType> ground;
    for (unsigned seed = 0; seed < seeds; ++seed) {
        vary_limits(seed);
        generator random{seed + 2000 * sizeof(TestType)};
        const indices extents = random.extents();
        const auto source = ground.statement(random, ground.original, extents);
        const axes over = random.some_axes(extents.size());
        const model totals = source.plain.reduced(over, total_of);
        INFO("seed " << seed << ", shape " << shape{extents} << ", axes " << over);
        if (source.plain.values.empty()) {
            CHECK(widened(sum(source.real, over).to_vector()) == totals.values);
            continue;
        }
        const auto [sums, bests] =
            eval(sum(source.real, over, keepdims), argmax(source.real, over, keepdims));
        CHECK(sums.shape() == totals.extents);
        CHECK((widened(sums.to_vector()) == totals.values));
        CHECK((bests.to_vector() == source.plain.reduced(over, place_of_highest).values));
    }
    vary_limits(0);
}

TEMPLATE_TEST_CASE("statements through reductions match a naive loop", "[rows]", std::int16_t, double) {
    const playground<TestType> ground;
    for (unsigned seed = 0; seed < seeds; ++seed) {
        vary_limits(seed);
        generator random{seed + 3000 * sizeof(TestType)};
        indices extents = random.extents();
        std::replace(extents.begin(), extents.end(), 0, 7);
        const auto source = ground.statement(random, ground.original, extents);
        const expr<TestType>& x = source.real;
        const model& plain = source.plain;
        const axes over = random.some_axes(extents.size());
        INFO("seed " << seed << ", shape " << shape{extents} << ", axes " << over);

        const model highest =
            plain.reduced(over, [](const indices& row) { return *std::max_element(row.begin(), row.end()); });
        const model gaps = model::of(extents, [&](const indices& at) { return highest[at] - plain[at]; });
        const model totals = gaps.reduced(over, total_of);
        const auto gap = max(x, over, keepdims) - x;
        if (seed % 3 == 0) {
            const model expected =
                model::of(extents, [&](const indices& at) { return gaps[at] * totals[at]; });
            CHECK((widened((gap * sum(gap, over, keepdims)).to_vector()) == expected.values));
        } else if (seed % 3 == 1) {
            const model places = plain.reduced(over, place_of_highest);
            const model expected =
                model::of(totals.extents, [&](const indices& at) { return totals[at] + places[at]; });
            CHECK((widened((sum(gap, over) + argmax(x, over)).to_vector()) == expected.values));
        } else {
            const axes outer = random.some_axes(extents.size());
            CHECK((argmax(sum(gap, over, keepdims), outer).to_vector() ==
                   totals.reduced(outer, place_of_highest).values));
        }
    }
    vary_limits(0);
}
