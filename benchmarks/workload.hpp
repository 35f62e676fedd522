#pragma once

#include <kiln/runtime.hpp>

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace benchmark {

/// A workload with its inputs in place.
struct prepared {
    /// The fewest bytes that one call must move. 0 for workloads that measure overhead.
    std::int64_t bytes = 0;
    /// Queues one call, which allocates its result from the pool.
    std::function<void()> call;
    /// The largest relative error of a call's result against a plain loop on the host.
    std::function<double()> error;
    double tolerance = 1e-5;
    /// The same work by the kernels of by_hand.hpp, if they have it.
    std::function<prepared(const kiln::kernel_module&)> by_hand{};
};

struct workload {
    std::string_view name;
    /// Arrays have 1/shrink of their full size.
    prepared (*prepare)(std::int64_t shrink);
};

const std::vector<workload>& workloads();

/// Groups that run only when they are named, or one of their rows is.
std::vector<workload> spelling_workloads();
std::vector<workload> scan_workloads();
std::vector<workload> reuse_workloads();
std::vector<workload> filter_workloads();
std::vector<workload> lambda_workloads();
std::vector<workload> irregular_workloads();

std::vector<workload> with_algorithm_workloads(std::vector<workload> list);
std::vector<workload> with_library_workloads(std::vector<workload> list);

} // namespace benchmark
