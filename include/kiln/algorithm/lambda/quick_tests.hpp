#pragma once

#include <kiln/ops/arithmetic.hpp>
#include <kiln/ops/modulus_test.hpp>
#include <kiln/plan/compound.hpp>

#include <optional>

// The root in `abs(z) < r` would take longer than all the rest of an iteration.

namespace kiln::detail {

struct quick_test {
    /// What it stands for.
    const operation *modulus, *comparison;
    const operation *exact, *sufficient;

    template <class T, class Compare, class Z = std::complex<T>, class Test = ops::modulus_test<Compare>>
    static constexpr quick_test of() {
        return {&operation_for<ops::abs, Z>, &operation_for<Compare, T, T>, &operation_for<Test, Z, T>,
                &operation_for<typename Test::sufficient, Z, T>};
    }
};

inline constexpr std::array quick_tests{
    quick_test::of<float, ops::less>(),     quick_test::of<float, ops::less_equal>(),
    quick_test::of<float, ops::greater>(),  quick_test::of<float, ops::greater_equal>(),
    quick_test::of<double, ops::less>(),    quick_test::of<double, ops::less_equal>(),
    quick_test::of<double, ops::greater>(), quick_test::of<double, ops::greater_equal>()};

/// The operation that does both at once, if there is one.
inline const operation* exact_test_for(const operation& outer, const operation& inner) {
    for (const quick_test& each : quick_tests) {
        if (each.comparison->fingerprint == outer.fingerprint &&
            each.modulus->fingerprint == inner.fingerprint)
            return each.exact;
    }
    return nullptr;
}

/// A test without branches that implies a loop's condition, if that is a conjunction with such comparisons.
inline std::optional<compound::block> sufficient_for(compound::block condition) {
    // Whether all that uses the step is conjunctions on the way to the result.
    std::vector<bool> is_required(condition.steps.size(), true);
    bool is_quicker = false;
    for (std::size_t i = condition.steps.size(); i-- > 0;) {
        step& each = condition.steps[i];
        for (const value used : each.used()) {
            if (used.from == value::list::steps &&
                !(is_required[i] && each.kind() == operation_kind::conjunction))
                is_required[used.index] = false;
        }
        const auto* test = std::ranges::find(quick_tests, each.function, &quick_test::exact);
        if (test == quick_tests.end() || !is_required[i]) continue;
        each.function = test->sufficient;
        is_quicker = true;
    }
    return is_quicker ? std::optional{std::move(condition)} : std::nullopt;
}

} // namespace kiln::detail
