#pragma once

// Loops, branches, scans and reductions by lambdas, on terms that the generator has drawn.

#include "dice.hpp"
#include "functions.hpp"

#include <kiln/loops.hpp>

namespace formulas {

using kiln::detail::node_list;

/// A few functions of one type. Each appends its result to a list of values, from which it takes its
/// operands.
class body {
public:
    body(dice& random, dtype type, std::size_t given) : type_(type) {
        for (int left = 2 + random.below(3); left > 0;) {
            const elementwise_function& function =
                elementwise_functions[random.below(elementwise_functions.size())];
            if (!suits(function.types, type)) continue;
            steps_.push_back({&function, random.below(given), random.below(given)});
            ++given;
            --left;
        }
    }

    /// These three give the last two values.
    node_list real(node_list values) const {
        for (const auto [function, a, b] : steps_)
            values.push_back(converted_node(function->real({values[a], {}, {}}, {values[b], {}, {}}), type_));
        return {values.end() - 2, values.end()};
    }

    row plain(row values) const {
        for (const auto [function, a, b] : steps_)
            values.push_back(function->plain(type_, values[a], values[b]));
        return {values.end() - 2, values.end()};
    }

    std::string text(std::vector<std::string> names) const {
        std::string lines;
        for (const auto [function, a, b] : steps_) {
            const std::string formula = function->spelled(names[a], names[b]);
            names.push_back(fmt::format("v{}", names.size()));
            lines += fmt::format("[[maybe_unused]] auto {} = astype<{}>({}); ", names.back(), spelling(type_),
                                 formula);
        }
        return fmt::format("{{ {}return std::tuple{{{}, {}}}; }}", lines, names[names.size() - 2],
                           names.back());
    }

private:
    struct step {
        const elementwise_function* function;
        std::size_t a, b;
    };

    dtype type_;
    std::vector<step> steps_;
};

/// Each function gives the two results of one call. The first term has the whole shape, and the others
/// broadcast.
class lambda_forms {
public:
    using both = std::array<term, 2>;

    lambda_forms(dice& random, listing& code) : random_(random), code_(code) {}

    both loop(const term& x, const term& y, const term& captured) {
        const dtype type = x.type();
        const bool has_condition = random_.one_in(2);
        const int limit = random_.below(5);
        const body drawn{random_, type, has_condition ? 3U : 4U};

        const auto goes_on = [&](std::span<const node_ptr> state, node_list& results) {
            results = {with_type(type, [&]<class T>(T) {
                return node_of(kiln::expr<T>{state[0]} != kiln::expr<T>{state[1]});
            })};
        };
        const auto advance = [&](std::span<const node_ptr> given, node_list& results) {
            node_list values{given.end() - 2, given.end()};
            values.push_back(captured.real);
            if (!has_condition) values.push_back(converted_node(given[0], type));
            results = drawn.real(values);
        };
        const kiln::detail::lambda_call condition{goes_on};
        const node_list real =
            make_loop("loop", limit, {x.real, y.real}, has_condition ? &condition : nullptr, advance);

        const auto last_state = [&](const indices& at) {
            row state{x.plain[at], y.plain[at]};
            for (int i = 0; i < limit && (!has_condition || state[0] != state[1]); ++i) {
                state.push_back(captured.plain[at]);
                if (!has_condition) state.push_back(converted(dtype::i32, type, i));
                state = drawn.plain(state);
            }
            return state;
        };
        std::vector<std::string> names{"a", "b", captured.name};
        if (!has_condition) names.push_back(fmt::format("astype<{}>(i)", spelling(type)));
        return add(
            real, x.extents(), last_state,
            fmt::format("{}({}, std::tie({}, {}), {}[[maybe_unused]] auto a, [[maybe_unused]] auto b) {})",
                        has_condition ? "while_loop" : "for_loop", limit, x.name, y.name,
                        has_condition ? "[](auto a, auto b) { return a != b; }, [&]("
                                      : "[&]([[maybe_unused]] auto i, ",
                        drawn.text(names)));
    }

    both branch(const term& condition, const term& x, const term& y) {
        const std::array sides{body{random_, x.type(), 2}, body{random_, x.type(), 2}};
        const auto side = [&](std::size_t i) {
            return [&, i](std::span<const node_ptr>, node_list& results) {
                results = sides[i].real({x.real, y.real});
            };
        };
        const auto chosen = [&](const indices& at) {
            return sides[condition.plain[at] != 0 ? 0 : 1].plain({x.plain[at], y.plain[at]});
        };
        return add(make_branch(condition.real, side(0), side(1)), condition.extents(), chosen,
                   fmt::format("branch({}, [&] {}, [&] {})", condition.name, sides[0].text({x.name, y.name}),
                               sides[1].text({x.name, y.name})));
    }

    /// The latest value whose count is not 0, and the highest count: associative, and exact in any type.
    both latest(const term& x, const term& counts, std::size_t axis, bool is_scan) {
        const auto combine = [&](std::span<const node_ptr> given, node_list& results) {
            const kiln::expr<std::uint8_t> m{given[1]}, n{given[3]};
            results = {with_type(x.type(),
                                 [&]<class T>(T) {
                                     return node_of(
                                         where(n, kiln::expr<T>{given[2]}, kiln::expr<T>{given[0]}));
                                 }),
                       node_of(maximum(m, n))};
        };
        const auto along = static_cast<index>(axis);
        const kiln::axes over{along};
        const node_list start{with_type(x.type(), []<class T>(T) { return node_of(kiln::expr<T>{T{1}}); }),
                              node_of(kiln::expr<std::uint8_t>{0})};
        const node_list real =
            is_scan
                ? kiln::detail::make_ordered_scan({x.real, counts.real}, combine, along, {})
                : kiln::detail::make_ordered_reduction({x.real, counts.real}, combine, start, {&over, true});

        indices extents = x.extents();
        if (!is_scan) extents[axis] = 1;
        // A long scan would take the model quadratic time.
        if (is_scan && extents[axis] > 300) throw unsuitable{};
        const auto total = [&](indices at) {
            row state{1, 0};
            for (index i = 0, end = is_scan ? at[axis] + 1 : x.extents()[axis]; i < end; ++i) {
                at[axis] = i;
                if (counts.plain[at] != 0 || (is_scan && i == 0)) state[0] = x.plain[at];
                state[1] = std::max(state[1], counts.plain[at]);
            }
            return state;
        };
        return add(
            real, extents, total,
            fmt::format("{}(std::tie({}, {}), [](auto l, auto r) {{ auto [a, m] = l; auto [b, n] = r; return "
                        "std::tuple{{where(n, b, a), maximum(m, n)}}; }}, {}{}{})",
                        is_scan ? "scan" : "reduce", x.name, counts.name,
                        is_scan ? "" : "std::tuple{true, 0}, ", axis, is_scan ? "" : ", keepdims"));
    }

private:
    both add(const node_list& real, const indices& extents,
             const std::function<row(const indices&)>& values_at, const std::string& formula) {
        const std::string name = code_.new_name();
        code_.line(fmt::format("auto {} = {}", name, formula));
        const auto result = [&](std::size_t i) {
            return code_.add(real[i], model::of(extents, [&](const indices& at) { return values_at(at)[i]; }),
                             fmt::format("std::get<{}>({})", i, name));
        };
        return {result(0), result(1)};
    }

    dice& random_;
    listing& code_;
};

} // namespace formulas
