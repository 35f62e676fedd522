#pragma once

#include "lambdas.hpp"
#include "window.hpp"

namespace formulas {

/// Draws expressions of a wanted type and shape. A new kind of expression is a member with the signature of
/// `make`, and an entry in its list.
class generator {
public:
    /// Bounds what a reduction reads, and with it the model's time.
    static constexpr index most_elements = 20'000;

    generator(dice& random, listing& code) : random_(random), code_(code) {}

    term make(dtype type, const indices& extents, int depth) {
        static constexpr std::array kinds{
            &generator::elementwise, &generator::elementwise,    &generator::elementwise,
            &generator::with_scalar, &generator::of_other_type,  &generator::viewed,
            &generator::reshaped,    &generator::stretched,      &generator::reduced,
            &generator::reduced,     &generator::folded,         &generator::folded,
            &generator::taken,       &generator::rolled,         &generator::padded,
            &generator::repeated,    &generator::nested_stencil, &generator::looped,
            &generator::branched,    &generator::in_order};
        const auto shared = std::find_if(made_.begin(), made_.end(), [&](const term& earlier) {
            return earlier.extents() == extents && random_.one_in(5);
        });
        if (shared != made_.end()) return as_type(type, *shared);
        if (depth <= 0 || extents.size() > 5) return leaf(type, extents);
        return made_.emplace_back(as_type(type, (this->*random_.pick(kinds))(type, extents, depth - 1)));
    }

    /// Later leaves are often windows on it.
    term array(dtype type, const indices& extents) {
        return arrays_.emplace_back(code_.array(type, extents, random_.below(1000)));
    }

    window window_on(const indices& source, const indices& extents) {
        const std::optional<window> fitted = window::fit(random_, source, extents);
        if (!fitted) throw unsuitable{};
        return *fitted;
    }

    term as_type(dtype type, const term& x) {
        if (x.type() == type) return x;
        model plain = x.plain;
        for (number& each : plain.values) each = converted(x.type(), type, each);
        return code_.add(converted_node(x.real, type), std::move(plain),
                         fmt::format("astype<{}>({})", spelling(type), x.name));
    }

private:
    term leaf(dtype type, const indices& extents) {
        for (const term& each : arrays_) {
            if (!random_.one_in(each.type() == type ? 2 : 6)) continue;
            if (const auto fitted = window::fit(random_, each.extents(), extents))
                return as_type(type, fitted->on(each, code_));
        }
        const term whole = array(type, window::room_for(random_, extents));
        return whole.extents() == extents ? whole : window_on(whole.extents(), extents).on(whole, code_);
    }

    /// The result has the shape of `a`, to which `b` broadcasts.
    term combine(const term& a, const term& b, bool needs_both) {
        const elementwise_function* function = nullptr;
        const auto takes_both = [&] { return function->text.find('B') != std::string_view::npos; };
        do function = &elementwise_functions[random_.below(elementwise_functions.size())];
        while (!suits(function->types, a.type()) || (needs_both && !takes_both()));
        const bool is_swapped = takes_both() && random_.one_in(3);
        const term &first = is_swapped ? b : a, &second = is_swapped ? a : b;

        const auto element = [&](const indices& at) {
            return function->plain(a.type(), first.plain[at], second.plain[at]);
        };
        return code_.add(function->real(first, second), model::of(a.extents(), element),
                         function->spelled(first.name, second.name));
    }

    term elementwise(dtype type, const indices& extents, int depth) {
        const term a = make(type, extents, depth);
        if (random_.one_in(4)) return combine(a, a, false);
        return combine(a, beside(type, extents, depth), true);
    }

    term with_scalar(dtype type, const indices& extents, int depth) {
        return add_scalar(make(type, extents, depth));
    }

    term add_scalar(const term& a) {
        const dtype type = a.type();
        const int value = random_.below(type == dtype::boolean ? 2 : 8);
        const auto real =
            with_type(type, [&]<class T>(T) { return node_of(kiln::expr<T>{static_cast<T>(value)}); });
        return combine(a,
                       code_.add(real, {{}, {static_cast<number>(value)}},
                                 fmt::format("expr<{0}>{{static_cast<{0}>({1})}}", spelling(type), value)),
                       true);
    }

    term of_other_type(dtype, const indices& extents, int depth) {
        return make(random_.pick(all_types), extents, depth);
    }

    term viewed(dtype type, const indices& extents, int depth) {
        const term whole = make(type, window::room_for(random_, extents), depth);
        return window_on(whole.extents(), extents).on(whole, code_);
    }

    term reshaped(dtype type, const indices& extents, int depth) {
        const term x = make(
            type, random_.one_in(2) ? indices{size_of(extents)} : indices(extents.rbegin(), extents.rend()),
            depth);
        return code_.add(make_reshape(x.real, extents), {extents, x.plain.values},
                         fmt::format("reshape({}, {})", x.name, braced(extents)));
    }

    term stretched(dtype type, const indices& extents, int depth) {
        const term x = make(type, random_.broadcastable_to(extents), depth);
        return code_.add(make_broadcast(x.real, extents),
                         model::of(extents, [&](const indices& at) { return x.plain[at]; }),
                         fmt::format("broadcast_to({}, {})", x.name, braced(extents)));
    }

    term reduce(const term& x, const indices& over, const indices* dropping_to) {
        const reducing_function& function =
            reducing_functions[random_.one_in(3) ? 0 : random_.below(reducing_functions.size())];
        if (function.needs_elements && x.plain.values.empty()) throw unsuitable{};
        const node_ptr real = function.real(x, over, {dropping_to == nullptr});
        model plain =
            x.plain.reduced(over, [&](const row& values) { return function.plain(type_in(*real), values); });
        if (dropping_to) plain.extents = *dropping_to;
        return code_.add(real, std::move(plain),
                         fmt::format("{}({}, axes{}{})", function.name, x.name, braced(over),
                                     dropping_to ? "" : ", keepdims"));
    }

    term reduced(dtype type, const indices& extents, int depth) {
        indices source = extents;
        indices over;
        for (index axis = 0, left = 1 + random_.below(2); left > 0; --left) {
            axis += random_.below(std::ssize(source) + 1 - axis);
            const index extent =
                random_.one_in(60) ? 0 : random_.extent(most_elements / std::max<index>(size_of(source), 1));
            source.insert(source.begin() + axis, extent);
            over.push_back(axis++);
        }
        return reduce(make(random_.one_in(2) ? type : random_.pick(all_types), source, depth), over,
                      &extents);
    }

    term folded(dtype type, const indices& extents, int depth) {
        return add_folds(make(type, extents, depth));
    }

    /// A reduction that meets its own rows again, once or twice, as in softmax.
    term add_folds(const term& source) {
        const dtype type = source.type();
        const indices& extents = source.extents();
        term x = source;
        indices over;
        for (index axis = 0; axis < std::ssize(extents); ++axis) {
            if (random_.one_in(2)) over.push_back(axis);
        }
        if (over.empty() && !extents.empty() && !random_.one_in(10)) over = {std::ssize(extents) - 1};
        for (int left = 1 + random_.below(2); left > 0; --left)
            x = as_type(type, combine(x, as_type(type, reduce(x, over, nullptr)), true));
        return x;
    }

    /// The source's elements at `source_of(at)` along one axis.
    static model gathered(const term& x, const indices& extents, std::size_t axis,
                          const std::function<index(const indices&)>& source_of) {
        return model::of(extents, [&](indices at) {
            at[axis] = source_of(at);
            return x.plain[at];
        });
    }

    term taken(dtype type, const indices& extents, int depth) {
        if (extents.empty()) return leaf(type, extents);
        const std::size_t axis = random_.below(extents.size());
        const boundary edge = random_.pick(boundaries);
        const bool is_along = random_.one_in(2);
        indices source = extents;
        source[axis] = random_.extent(std::max<index>(2 * extents[axis], 4));
        const term x = make(type, source, depth);
        const term places =
            make(dtype::i16, is_along ? extents : indices{extents[axis]}, random_.below(depth + 1));
        const auto real = with_type(type, [&]<class T>(T) {
            const auto picks = places.as<std::int16_t>();
            return node_of(is_along ? take_along_axis(x.as<T>(), picks, axis, edge.mode)
                                    : take(x.as<T>(), picks, axis, edge.mode));
        });
        const auto source_of = [&](const indices& at) {
            return edge.fit(static_cast<index>(places.plain[is_along ? at : indices{at[axis]}]),
                            source[axis]);
        };
        return code_.add(real, gathered(x, extents, axis, source_of),
                         fmt::format("take{}({}, {}, {}, kiln::{})", is_along ? "_along_axis" : "", x.name,
                                     places.name, axis, edge.name));
    }

    term rolled(dtype type, const indices& extents, int depth) {
        return add_roll(make(type, extents, depth));
    }

    term add_roll(const term& x) {
        const indices& extents = x.extents();
        if (extents.empty()) return x;
        const std::size_t axis = random_.below(extents.size());
        const index shift = random_.below(11) - 5;
        const auto source_of = [&](const indices& at) {
            return boundaries[0].fit(at[axis] - shift, extents[axis]);
        };
        return code_.add(
            with_type(x.type(), [&]<class T>(T) { return node_of(roll(x.as<T>(), shift, axis)); }),
            gathered(x, extents, axis, source_of), fmt::format("roll({}, {}, {})", x.name, shift, axis));
    }

    term padded(dtype type, const indices& extents, int depth) {
        if (extents.empty() || size_of(extents) == 0) return leaf(type, extents);
        const index spare = std::min<index>(*std::min_element(extents.begin(), extents.end()), 6);
        const index before = random_.below(spare), after = random_.below(spare - before);
        const boundary edge = random_.pick(boundaries);
        indices source = extents;
        for (index& extent : source) extent -= before + after;
        const term x = make(type, source, depth);
        const auto element = [&](indices at) {
            for (std::size_t axis = 0; axis < at.size(); ++axis)
                at[axis] = edge.fit(at[axis] - before, source[axis]);
            return x.plain[at];
        };
        return code_.add(with_type(type,
                                   [&]<class T>(T) {
                                       return node_of(pad(x.as<T>(), {before, after}, edge.mode));
                                   }),
                         model::of(extents, element),
                         fmt::format("pad({}, {{{}, {}}}, kiln::{})", x.name, before, after, edge.name));
    }

    /// The same steps written twice, or two that differ in a scalar, an axis or a function.
    term repeated(dtype type, const indices& extents, int depth) {
        static constexpr std::array steps{&generator::add_scalar, &generator::add_folds,
                                          &generator::add_roll};
        const term x = make(type, extents, depth);
        const auto inner = random_.pick(steps), outer = random_.pick(steps);
        const auto spell = [&] { return as_type(type, (this->*outer)(as_type(type, (this->*inner)(x)))); };
        const bool is_same = !random_.one_in(3);
        const dice before = random_;
        const term first = spell();
        if (is_same) random_ = before;
        const term second = spell();
        return combine(first, second, true);
    }

    term nested_stencil(dtype type, const indices& extents, int depth) {
        term x = make(type, extents, depth);
        for (int left = 2 + random_.below(3); left > 0; --left) {
            const term moved = add_roll(x);
            const term other = random_.one_in(2) ? x : add_roll(x);
            x = as_type(type, combine(moved, other, true));
        }
        return x;
    }

    /// One result of a lambda's call, or both together. The other may turn up elsewhere.
    term use_results(dtype type, const lambda_forms::both& results) {
        const std::size_t first = random_.below(std::size_t{2});
        const term other = made_.emplace_back(as_type(type, results[1 - first]));
        return random_.one_in(2) ? results[first] : combine(as_type(type, results[first]), other, true);
    }

    term beside(dtype type, const indices& extents, int depth) {
        const indices own = random_.broadcastable_to(extents);
        return make(type, own, random_.below(depth + 1));
    }

    term looped(dtype type, const indices& extents, int depth) {
        const term x = make(type, extents, depth), y = beside(type, extents, depth);
        return use_results(type, lambdas_.loop(x, y, beside(type, extents, depth)));
    }

    term branched(dtype type, const indices& extents, int depth) {
        const term condition = make(dtype::boolean, extents, depth), x = beside(type, extents, depth);
        return use_results(type, lambdas_.branch(condition, x, beside(type, extents, depth)));
    }

    term in_order(dtype type, const indices& extents, int depth) {
        if (extents.empty()) return leaf(type, extents);
        const std::size_t axis = random_.below(extents.size());
        const bool is_scan = random_.one_in(2);
        const term x = make(type, extents, depth);
        const term found =
            use_results(type, lambdas_.latest(x, beside(dtype::u8, extents, depth), axis, is_scan));
        return is_scan ? found : combine(x, as_type(type, found), true);
    }

    dice& random_;
    listing& code_;
    lambda_forms lambdas_{random_, code_};
    std::vector<term> arrays_;
    std::vector<term> made_;
};

} // namespace formulas
