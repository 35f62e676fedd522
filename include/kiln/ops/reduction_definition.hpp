#pragma once

#include <kiln/core/vector_loop.hpp>
#include <kiln/ops/definition.hpp>

#include <algorithm>
#include <cstring>

// A reduction is a struct with the same five members on the host and in its device text: `state`, `identity`,
// `lift`, `combine` and `finish`. `combine` must take its arguments in either order. On the device a third
// one says when the first is known to hold earlier elements than the second.

namespace kiln::detail {
namespace reductions {

template <class T>
struct defaults {
    using parameter = T;
    static constexpr bool takes_position = false;
    static constexpr bool needs_elements = false;
    static constexpr bool combines_lifted = false;
    /// The state is an element, and `combine` adds two.
    static constexpr bool is_sum = false;
    static constexpr const operation* uses = nullptr;
};

/// Several running totals let the compiler use vector instructions, and keep each chain of additions short.
template <std::size_t ways = 16, class State>
State fold_in_ways(std::size_t count, State total, auto element, auto combine) {
    std::size_t next = 0;
    if (count >= ways) {
        std::array<State, ways> totals;
        for (; next < ways; ++next) totals[next] = element(next);
        for (; next + ways <= count; next += ways) {
            KILN_LOOP_HINT("GCC unroll 1")
            for (std::size_t way = 0; way < ways; ++way)
                totals[way] = combine(totals[way], element(next + way));
        }
        KILN_LOOP_HINT("GCC unroll 8")
        for (std::size_t half = ways / 2; half > 0; half /= 2) {
            for (std::size_t way = 0; way < half; ++way)
                totals[way] = combine(totals[way], totals[way + half]);
        }
        total = totals[0];
    }
    for (; next < count; ++next) total = combine(total, element(next));
    return total;
}

} // namespace reductions

template <class Reduction>
using result_of_reduction = decltype(Reduction::finish({}, 0, 0));

template <class Reduction>
struct host_reduction {
    using state = typename Reduction::state;
    static_assert(sizeof(state) <= reduction::max_state_bytes);

    /// A reduction may have a quicker way for a whole block, `of_block`.
    static void fold(const reduction&, const void* values, const std::int64_t* positions, std::size_t count,
                     void* result) {
        const auto one_by_one = [=] {
            return reductions::fold_in_ways(
                count, Reduction::identity(), [=](std::size_t i) { return lifted(values, positions, i); },
                [](state a, state b) { return Reduction::combine(a, b); });
        };
        state total;
        if constexpr (requires { &Reduction::of_block; }) {
            const auto* elements = static_cast<const typename Reduction::parameter*>(values);
            total = count < 64
                        ? one_by_one()
                        : with_best_vectors([=] { return Reduction::of_block(elements, positions, count); });
        } else if constexpr (std::is_arithmetic_v<state>) {
            total = with_best_vectors(one_by_one);
        } else {
            total = one_by_one();
        }
        std::memcpy(result, &total, sizeof total);
    }

    static void accumulate(const reduction&, const void* values, const std::int64_t* positions,
                           std::size_t count, void* states, bool starts) {
        if (starts) std::fill_n(static_cast<state*>(states), count, Reduction::identity());
        combine_into(static_cast<state*>(states), count,
                     [=](std::size_t i) { return lifted(values, positions, i); });
    }

    /// Only for sums: the branches of a maximum would go either way in a tree.
    static constexpr decltype(reduction::host_accumulate_four) accumulate_four() {
        if constexpr (Reduction::is_sum) {
            return [](const void* values, std::int64_t pitch, std::size_t count, void* states, bool starts) {
                if (starts) std::fill_n(static_cast<state*>(states), count, Reduction::identity());
                const auto* a = static_cast<const state*>(values);
                const state *b = a + pitch, *c = b + pitch, *d = c + pitch;
                combine_into(static_cast<state*>(states), count, [=](std::size_t i) {
                    return Reduction::combine(Reduction::combine(a[i], b[i]), Reduction::combine(c[i], d[i]));
                });
            };
        }
        return nullptr;
    }

    static constexpr decltype(reduction::host_may_change) may_change() {
        if constexpr (requires { &Reduction::has_rival; }) {
            return [](const void* held, const void* values, std::size_t count) {
                const auto* elements = static_cast<const typename Reduction::parameter*>(values);
                return with_best_vectors(
                    [=, best = read(held).value] { return Reduction::has_rival(elements, count, best); });
            };
        }
        return nullptr;
    }

    static void combine(const reduction&, void* states, const void* others, std::size_t count) {
        const auto* first = static_cast<const std::byte*>(others);
        combine_into(static_cast<state*>(states), count,
                     [=](std::size_t i) { return read(first + i * sizeof(state)); });
    }

    static void finish(const reduction&, const void* total, std::int64_t count, double option, void* result) {
        const auto finished = Reduction::finish(read(total), count, option);
        std::memcpy(result, &finished, sizeof finished);
    }

private:
    static state lifted(const void* values, const std::int64_t* positions, std::size_t i) {
        const auto x = static_cast<const typename Reduction::parameter*>(values)[i];
        if constexpr (Reduction::takes_position)
            return Reduction::lift(x, positions[i]);
        else
            return Reduction::lift(x);
    }

    /// `other` reads none of the states.
    static void combine_into(state* states, std::size_t count, auto other) {
        const auto combined = [=](std::size_t i) { return Reduction::combine(states[i], other(i)); };
        if constexpr (std::is_arithmetic_v<state>)
            fill_in_vectors(states, count, combined);
        else
            for (std::size_t i = 0; i < count; ++i) states[i] = combined(i);
    }

    static state read(const void* bytes) {
        state held;
        std::memcpy(static_cast<void*>(&held), bytes, sizeof held);
        return held;
    }
};

template <class Reduction>
inline constexpr reduction reduction_for{
    .name = Reduction::name,
    .parameter = dtype_of<typename Reduction::parameter>,
    .result = dtype_of<result_of_reduction<Reduction>>,
    .fingerprint = fingerprint_of(Reduction::name, {dtype_of<typename Reduction::parameter>}),
    .takes_position = Reduction::takes_position,
    .needs_elements = Reduction::needs_elements,
    .state_bytes = sizeof(typename Reduction::state),
    .device = Reduction::device,
    .uses = Reduction::uses,
    .host_fold = &host_reduction<Reduction>::fold,
    .host_accumulate = &host_reduction<Reduction>::accumulate,
    .host_combine = &host_reduction<Reduction>::combine,
    .host_finish = &host_reduction<Reduction>::finish,
    .host_accumulate_four = host_reduction<Reduction>::accumulate_four(),
    .host_may_change = host_reduction<Reduction>::may_change(),
    .combines_lifted = Reduction::combines_lifted};

} // namespace kiln::detail
