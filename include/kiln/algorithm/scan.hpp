#pragma once

#include <kiln/algorithm/gather.hpp>
#include <kiln/array/user_function.hpp>

#include <tuple>

namespace kiln {

/// What `kiln::exclusive(initial)` gives. T is a scalar, or for a scan of tuples, a tuple of them.
template <class T>
struct exclusive_from {
    /// The first result of each line.
    T initial;
};

/// The type of kiln::exclusive.
struct exclusive_t {
    /// @{ `kiln::exclusive(100)` starts from 100. @plain
    template <scalar T>
    constexpr exclusive_from<T> operator()(T initial) const {
        return {initial};
    }
    template <scalar... T>
    constexpr exclusive_from<std::tuple<T...>> operator()(const std::tuple<T...>& initial) const {
        return {initial};
    }
    /// @}
};

/// Leaves each element out of its own result, so that a sum starts with 0 and a product with 1.
inline constexpr exclusive_t exclusive;

namespace detail {

/// How far a scan on the host has come, among `columns` interleaved lines of `length` elements.
struct scan_cursor {
    std::int64_t length;
    std::int64_t columns;
    std::int64_t step = 0;
    std::int64_t column = 0;
    /// Two values for each column.
    void* totals = nullptr;
};

/// Long lines are summed in stretches, which keeps small terms from vanishing beside a large total.
template <class Result, class T, class Combine>
void scan_on_host(const operation& function, const void* values, std::int64_t count, scan_cursor& cursor,
                  void* results) {
    constexpr std::int64_t stretch = 1024;
    scan_cursor at = cursor;
    for (std::int64_t i = 0; i < count; ++i) {
        auto* totals = static_cast<decltype(Combine::lift(T{}))*>(at.totals) + 2 * at.column;
        const auto next = Combine::lift(static_cast<const T*>(values)[i]);
        const auto own = totals[0] = at.step % stretch == 0 ? next : Combine::run(function, totals[0], next);
        const auto total = at.step < stretch ? own : Combine::run(function, totals[1], own);
        if (at.step % stretch == stretch - 1) totals[1] = total;
        static_cast<Result*>(results)[i] = static_cast<Result>(Combine::finish(total));
        if (++at.column < at.columns) continue;
        at.column = 0;
        if (++at.step == at.length) at.step = 0;
    }
    cursor = at;
}

struct plain_values {
    static constexpr const reduction* fold = nullptr;
    static auto lift(auto x) { return x; }
    static auto finish(auto total) { return total; }
};

/// Scans a reduction's states.
template <class Reduction>
struct folding_combine {
    using state = typename Reduction::state;

    static constexpr const reduction* fold = &reduction_for<Reduction>;
    static state lift(auto x) { return Reduction::lift(x); }
    static state run(const operation&, state a, state b) { return Reduction::combine(a, b); }
    static auto finish(state total) { return Reduction::finish(total, 0, 0); }
};

template <class Op>
struct built_in_combine : plain_values {
    static auto run(const operation&, auto a, auto b) { return Op::host(a, b); }
};

struct users_combine : plain_values {
    template <class T>
    static T run(const operation& function, T a, T b) {
        T result;
        function.host(function, std::array<const void*, 2>{&a, &b}.data(), &result, 1);
        return result;
    }
};

struct scan_request {
    std::string_view name;
    axis_or_flat axis;
    const operation& combine;
    /// If given, its states are scanned in place of the elements.
    const reduction* fold;
    /// Only such a scan promises to keep the order of its totals, which takes more additions.
    bool is_rounded_sum;
    dtype result;
    void (*host)(const operation&, const void*, std::int64_t, scan_cursor&, void*);
};

/// The values have the type of `combine`.
node_ptr scan(const node_ptr& values, const scan_request& request);

/// The element before each, and whether there is none.
struct predecessors {
    node_ptr values;
    expr<bool> is_first;
};
predecessors predecessors_in(std::string_view operation, const node_ptr& source, axis_or_flat axis);

template <class Result, class Combine, class T, class... Initial>
gpu_array<Result> scan_with(std::string_view name, const operation& combine, expr<T> values,
                            axis_or_flat axis, Initial... initial) {
    if constexpr (sizeof...(Initial) > 0) {
        const predecessors earlier = predecessors_in(name, node_of(values), axis);
        values = where(earlier.is_first, expr<T>{initial...}, expr<T>{earlier.values});
    }
    constexpr bool is_rounded_sum = std::same_as<Combine, built_in_combine<ops::add>> && !std::integral<T>;
    return gpu_array<Result>{scan(node_of(values), {name, axis, combine, Combine::fold, is_rounded_sum,
                                                    dtype_of<Result>, &scan_on_host<Result, T, Combine>})};
}

template <class Op, class A, class... Initial>
auto accumulate(std::string_view name, const A& x, axis_or_flat axis, Initial... initial) {
    using T = widened<total_t<A>>;
    using combine = std::conditional_t<std::same_as<Op, ops::multiply> && !std::integral<T>,
                                       folding_combine<reductions::prod<T>>, built_in_combine<Op>>;
    return scan_with<total_t<A>, combine>(name, operation_for<Op, T, T>, astype<T>(x), axis, initial...);
}

} // namespace detail

/// @{ An array of running sums or products, with the type of `sum`: along an axis, or with none, through all
/// elements in row-major order. On one device they have the same bits each time.
/// @bad_axis @nowait
auto cumsum(const array_like auto& x, detail::axis_or_flat axis = {}) {
    return detail::accumulate<detail::ops::add>("cumsum", x, axis);
}
template <array_like A, scalar T>
auto cumsum(const A& x, detail::axis_or_flat axis, exclusive_from<T> start) {
    return detail::accumulate<detail::ops::add>("cumsum", x, axis, start.initial);
}
auto cumsum(const array_like auto& x, detail::axis_or_flat axis, exclusive_t) {
    return kiln::cumsum(x, axis, exclusive(0));
}
auto cumsum(const array_like auto& x, std::same_as<exclusive_t> auto) {
    return kiln::cumsum(x, {}, exclusive);
}
template <array_like A, scalar T>
auto cumsum(const A& x, exclusive_from<T> start) {
    return kiln::cumsum(x, {}, start);
}

auto cumprod(const array_like auto& x, detail::axis_or_flat axis = {}) {
    return detail::accumulate<detail::ops::multiply>("cumprod", x, axis);
}
template <array_like A, scalar T>
auto cumprod(const A& x, detail::axis_or_flat axis, exclusive_from<T> start) {
    return detail::accumulate<detail::ops::multiply>("cumprod", x, axis, start.initial);
}
auto cumprod(const array_like auto& x, detail::axis_or_flat axis, exclusive_t) {
    return kiln::cumprod(x, axis, exclusive(1));
}
auto cumprod(const array_like auto& x, std::same_as<exclusive_t> auto) {
    return kiln::cumprod(x, {}, exclusive);
}
template <array_like A, scalar T>
auto cumprod(const A& x, exclusive_from<T> start) {
    return kiln::cumprod(x, {}, start);
}
/// @}

/// @{ Like cumsum, by a function from `elementwise`. `combine(earlier, later)` must be associative, and need
/// not commute.
/// @bad_axis @nowait
template <array_like A, element T>
gpu_array<T> scan(const A& x, const elementwise_function<T(T, T)>& combine, detail::axis_or_flat axis = {}) {
    return detail::scan_with<T, detail::users_combine>("scan", operation_of(combine), expr<T>{x}, axis);
}

template <array_like A, element T, scalar Initial>
gpu_array<T> scan(const A& x, const elementwise_function<T(T, T)>& combine, detail::axis_or_flat axis,
                  exclusive_from<Initial> start) {
    return detail::scan_with<T, detail::users_combine>("scan", operation_of(combine), expr<T>{x}, axis,
                                                       start.initial);
}

template <array_like A, element T, scalar Initial>
gpu_array<T> scan(const A& x, const elementwise_function<T(T, T)>& combine, exclusive_from<Initial> start) {
    return kiln::scan(x, combine, {}, start);
}
/// @}

} // namespace kiln
