#pragma once

#include <kiln/ops/arithmetic.hpp>
#include <kiln/ops/bitwise.hpp>
#include <kiln/ops/comparison.hpp>
#include <kiln/ops/scaled_reductions.hpp>

#include <cstring>
#include <functional>

// A reduction is a struct with the same five members on the host and in its device text: `state`, `identity`,
// `lift`, `combine` and `finish`. `combine` must take its arguments in either order. On the device a third
// one says when the first is known to hold earlier elements than the second.

namespace kiln::detail {
namespace reductions {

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

/// Where a fold starts.
enum class start : std::uint8_t { zero, one, lowest, highest, nan };

#define KILN_FOLD_TEXT(identity, result)                                                                     \
    "using state = $T;\n"                                                                                    \
    "static state identity() { return " identity "; }\n"                                                     \
    "static state lift($T x) { return x; }\n"                                                                \
    "static state combine(state a, state b, bool) { return $operation(a, b); }\n"                            \
    "static $R finish(state total, long long count, double) { return " result "; }"

/// Applies a binary operation between all elements.
template <class Op, start From, class T>
struct fold : defaults<T> {
    static constexpr const operation* uses = &operation_for<Op, T, T>;
    static constexpr bool needs_elements = From >= start::lowest;
    static constexpr device_code device =
        std::array{KILN_FOLD_TEXT("{}", "total"), KILN_FOLD_TEXT("{1}", "total"),
                   KILN_FOLD_TEXT("$lowest", "total"), KILN_FOLD_TEXT("$highest", "total"),
                   KILN_FOLD_TEXT("__uint_as_float(0x7fc00000)", "total")}[static_cast<std::size_t>(From)];

    using state = T;
    static state identity() {
        using limits = std::numeric_limits<T>;
        if constexpr (From == start::zero)
            return T{};
        else if constexpr (From == start::one)
            return T{1};
        else if constexpr (From == start::nan)
            return limits::quiet_NaN();
        else if constexpr (limits::has_infinity)
            return From == start::lowest ? -limits::infinity() : limits::infinity();
        else
            return From == start::lowest ? limits::min() : limits::max();
    }
    static state lift(T x) { return x; }
    static state combine(state a, state b) { return Op::host(a, b); }
    static T finish(state total, std::int64_t, double) { return total; }
};

template <class T>
struct sum : fold<ops::add, start::zero, T> {
    static constexpr std::string_view name = "sum";
};

template <class T>
struct prod : std::conditional_t<std::integral<T>, fold<ops::multiply, start::one, T>, scaled_product<T>> {
    static constexpr std::string_view name = "prod";
};

template <class T>
struct min : fold<ops::minimum, start::highest, T> {
    static constexpr std::string_view name = "min";
};

template <class T>
struct max : fold<ops::maximum, start::lowest, T> {
    static constexpr std::string_view name = "max";
};

template <class T>
struct nanmin : fold<ops::fmin, std::integral<T> ? start::highest : start::nan, T> {
    static constexpr std::string_view name = "nanmin";
};

template <class T>
struct nanmax : fold<ops::fmax, std::integral<T> ? start::lowest : start::nan, T> {
    static constexpr std::string_view name = "nanmax";
};

template <class T>
struct any_of : fold<ops::logical_or, start::zero, T> {
    static constexpr std::string_view name = "any_of";
};

template <class T>
struct all_of : fold<ops::logical_and, start::one, T> {
    static constexpr std::string_view name = "all_of";
};

template <class T>
struct mean : fold<ops::add, start::zero, T> {
    static constexpr std::string_view name = "mean";
    static constexpr device_code device =
        complex_number<T>
            ? KILN_FOLD_TEXT("{}", "complex<double>{total.re / (double)count, total.im / (double)count}")
            : KILN_FOLD_TEXT("{}", "total / ($T)count");

    static T finish(T total, std::int64_t count, double) {
        return total / static_cast<decltype(std::real(total))>(count);
    }
};

#undef KILN_FOLD_TEXT

/// One pass, by Chan's rule for merging two samples. Each mean is held as an offset from one of its elements,
/// so data far from 0 loses no digits. The option is ddof.
template <class T>
struct var : defaults<T> {
    static constexpr std::string_view name = "var";
    static constexpr device_code device = R"(
struct state {
    $T count, pivot, offset, squares;
};
static state identity() { return {}; }
static state lift($T x) { return {1, x, 0, x - x}; }
static state combine(state a, state b, bool) {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    const $T gap = (b.pivot - a.pivot) + (b.offset - a.offset);
    const $T count = a.count + b.count, pull = gap * (b.count / count);
    return {count, a.pivot, a.offset + pull, a.squares + b.squares + gap * pull * a.count};
}
static $R finish(state total, long long count, double ddof) {
    return count == 0 ? __uint_as_float(0x7fc00000) : total.squares / ($T)fmax(count - ddof, 0.0);
}
)";

    struct state {
        T count, pivot, offset, squares;
    };
    static state identity() { return {}; }
    static state lift(T x) { return {1, x, 0, std::isfinite(x) ? 0 : std::numeric_limits<T>::quiet_NaN()}; }
    static state combine(state a, state b) {
        if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
        const T count = a.count + b.count;
        const T gap = (b.pivot - a.pivot) + (b.offset - a.offset);
        const T pull = gap * (b.count / count);
        return {count, a.pivot, a.offset + pull, a.squares + b.squares + gap * pull * a.count};
    }
    /// A block is in the cache, so two passes are quicker than a division for each element.
    static state of_block(const T* x, const std::int64_t*, std::size_t count) {
        const T pivot = x[0], size = static_cast<T>(count);
        const T offset = fold_in_ways<32>(
                             count, T{}, [=](std::size_t i) { return x[i] - pivot; }, std::plus{}) /
                         size;
        const auto square = [=](std::size_t i) { return (x[i] - pivot - offset) * (x[i] - pivot - offset); };
        return {size, pivot, offset, fold_in_ways<32>(count, T{}, square, std::plus{})};
    }
    static T finish(state total, std::int64_t count, double ddof) {
        if (count == 0) return std::numeric_limits<T>::quiet_NaN();
        return total.squares / static_cast<T>(std::max(static_cast<double>(count) - ddof, 0.0));
    }
};

/// The position of the first NaN, or else of the first element that `Matches` or exceeds all others.
template <class Matches, class T>
struct position_of_best : defaults<T> {
    static constexpr bool takes_position = true;
    static constexpr bool needs_elements = true;
    static constexpr const operation* uses = &operation_for<Matches, T, T>;
    static constexpr device_code device = R"(
struct state {
    $T value;
        index_t position;
};
static state identity() {
    const $T lowest = $lowest, highest = $highest;
    return {$operation(lowest, highest) ? highest : lowest, sizeof(index_t) == 4 ? 0x7fffffff : (index_t)0x7fffffffffffffff};
}
static state lift($T x, index_t position) { return {x, position}; }
static bool beats($T a, $T b) { return !$operation(b, a) & (b == b); }
static state combine(state a, state b, bool is_in_order) {
    const bool keeps_a = is_in_order || a.position < b.position ? !beats(b.value, a.value) : beats(a.value, b.value);
    return {keeps_a ? a.value : b.value, keeps_a ? a.position : b.position};
}
static $R finish(state best, long long, double) { return best.position; }
)";

    struct state {
        T value;
        std::int64_t position;
    };
    static constexpr bool seeks_least = std::same_as<Matches, ops::less_equal>;
    static state identity() {
        return {seeks_least ? min<T>::identity() : max<T>::identity(),
                std::numeric_limits<std::int64_t>::max()};
    }
    static state lift(T x, std::int64_t position) { return {x, position}; }
    static bool beats(T a, T b) { return !Matches::host(b, a) && !std::isnan(b); }
    static state combine(state a, state b) {
        return (a.position < b.position ? !beats(b.value, a.value) : beats(a.value, b.value)) ? a : b;
    }
    static bool is_rival(T value, T best) { return !(seeks_least ? value > best : value < best); }
    static bool has_rival(const T* x, std::size_t count, T best) {
        return fold_in_ways<32>(
                   count, 0, [=](std::size_t i) { return -int{is_rival(x[i], best)}; }, std::bit_or{}) != 0;
    }
    /// Finds the best value, and then looks closely only at the stretches that hold it, or NaN.
    static state of_block(const T* x, const std::int64_t* positions, std::size_t count) {
        constexpr std::size_t stretch = 64;
        const T extreme = fold_in_ways<stretch>(
            count, identity().value, [=](std::size_t i) { return x[i]; },
            [](T a, T b) { return (seeks_least ? b < a : b > a) ? b : a; });
        state best = identity();
        for (std::size_t first = 0; first < count; first += stretch) {
            const std::size_t end = std::min(first + stretch, count);
            if (!has_rival(x + first, end - first, extreme)) continue;
            for (std::size_t i = first; i < end; ++i) {
                if (is_rival(x[i], extreme)) best = combine(best, lift(x[i], positions[i]));
            }
        }
        return best;
    }
    static std::int64_t finish(state best, std::int64_t, double) { return best.position; }
};

template <class T>
struct argmin : position_of_best<ops::less_equal, T> {
    static constexpr std::string_view name = "argmin";
};

template <class T>
struct argmax : position_of_best<ops::greater_equal, T> {
    static constexpr std::string_view name = "argmax";
};

/// The same for narrow integers: one word holds an element's rank above its position, so that a step is a
/// single comparison.
template <bool SeeksLeast, std::integral T>
struct ranked_position : defaults<T> {
    static constexpr std::string_view name = SeeksLeast ? "ranked_argmin" : "ranked_argmax";
    static constexpr bool takes_position = true;
    static constexpr bool needs_elements = true;
    static constexpr std::uint32_t last_position = ~0U >> (8 * sizeof(T));

#define KILN_RANKED_TEXT(rank)                                                                               \
    "using state = unsigned;\n"                                                                              \
    "static constexpr state last = ~0u >> 8 * sizeof($T);\n"                                                 \
    "static state identity() { return 0; }\n"                                                                \
    "static state lift($T x, state position) { return (" rank ") * (last + 1) + (last - position); }\n"      \
    "static state combine(state a, state b, bool) { return max(a, b); }\n"                                   \
    "static $R finish(state best, long long, double) { return ~best & last; }"
    static constexpr device_code device =
        SeeksLeast ? KILN_RANKED_TEXT("$highest - x") : KILN_RANKED_TEXT("x - $lowest");
#undef KILN_RANKED_TEXT

    using state = std::uint32_t;
    static state identity() { return 0; }
    static state lift(T x, std::int64_t position) {
        const int rank = SeeksLeast ? std::numeric_limits<T>::max() - x : x - std::numeric_limits<T>::min();
        return static_cast<state>(rank) * (last_position + 1) +
               (last_position - static_cast<state>(position));
    }
    static state combine(state a, state b) { return std::max(a, b); }
    static std::int64_t finish(state best, std::int64_t, double) { return ~best & last_position; }
};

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
        if constexpr (std::derived_from<Reduction, reductions::fold<ops::add, reductions::start::zero,
                                                                    typename Reduction::parameter>>) {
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
