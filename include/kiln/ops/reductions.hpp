#pragma once

#include <kiln/ops/arithmetic.hpp>
#include <kiln/ops/bitwise.hpp>
#include <kiln/ops/comparison.hpp>
#include <kiln/ops/reduction_definition.hpp>
#include <kiln/ops/scaled_reductions.hpp>

#include <functional>

namespace kiln::detail::reductions {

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
    static constexpr bool is_sum = std::same_as<Op, ops::add>;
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

} // namespace kiln::detail::reductions
