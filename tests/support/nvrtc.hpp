#pragma once

// The real NVRTC, which needs no GPU.

#include "check.hpp"

#include <kiln/exec/dry_run.hpp>
#include <kiln/jit/kernel_cache.hpp>

namespace testing {

inline constexpr int any_driver = 13;

/// Compiles the kernels of a statement, and returns how each but a stencil was scheduled.
inline std::vector<kiln::detail::any_schedule> compile(std::span<const kiln::detail::node_ptr> values,
                                                       const kiln::detail::schedule_limits& limits = {}) {
    static const kiln::detail::compiler nvrtc{90, any_driver};
    std::vector<kiln::detail::any_schedule> plans;
    for (const auto& launch : kiln::detail::dry_run::of(values, limits)) {
        INFO(launch.source.text);
        CHECK(!contains(launch.source.text, "#include"));
        CHECK(nvrtc.compile(launch.source.text, launch.source.options).starts_with("\177ELF"));
        if (launch.plan) plans.push_back(*launch.plan);
    }
    return plans;
}

} // namespace testing
