#pragma once

#include "check.hpp"

#include <kiln/exec/cuda/launch.hpp>

namespace testing {

/// With the largest cluster that the driver allows.
inline kiln::detail::schedule_limits device_limits() {
    if (kiln::context::current().device().is_host()) return {.largest_cluster = 1};
    // The first long row makes kiln ask the driver.
    const auto row = kiln::zeros<float>({20'000});
    eval(row - max(row));
    return kiln::detail::limits_for(state_of(kiln::context::current()));
}

/// While it lives, this thread's small statements get the kernels of large ones.
class tuned_forms {
public:
    explicit tuned_forms(bool is_wanted = true) {
        if (!is_wanted) return;
        kiln::detail::schedule_limits limits = device_limits();
        limits.small_points = 0;
        kiln::detail::set_limits(limits);
    }
    tuned_forms(const tuned_forms&) = delete;
    tuned_forms& operator=(const tuned_forms&) = delete;
    ~tuned_forms() { kiln::detail::set_limits(std::nullopt); }
};

} // namespace testing

/// Runs the rest of the test case with plain forms, and on a GPU again with tuned ones.
#define IN_BOTH_FORMS()                                                                                      \
    const bool is_tuned = GENERATE(false, true);                                                             \
    if (is_tuned && kiln::context::current().device().is_host()) return;                                     \
    const testing::tuned_forms forms { is_tuned }
