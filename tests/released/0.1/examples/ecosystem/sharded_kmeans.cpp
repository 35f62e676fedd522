// The k-means of kmeans.cpp, with the rows shared among the ranks. Usage: mpirun sharded_kmeans FILE.npy [K]

#include "run_on_ranks.hpp"

#include <fmt/ranges.h>

using kiln::all;
using kiln::newaxis;

namespace {

void cluster(kiln::communicator& world, const char* path, const char* clusters) {
    auto points = kiln::load_npy<double>(path);
    if (points.rank() != 2 || !all_of(isfinite(points)).item())
        throw kiln::value_error(fmt::format("'{}' must have a row of finite numbers for each point", path));
    const std::int64_t k = whole_number(clusters, 1, points.shape()[0]);
    kiln::gpu_array<double> centres{points(kiln::slice{0, k})};
    points = kiln::eval(points(share_of(points.shape()[0], world)));

    auto labels = kiln::full<std::int64_t>({points.shape()[0]}, -1);
    const auto distances = sum(square(points(all, newaxis) - centres), 2); // (own rows, k)
    const auto is_member = labels == kiln::arange(k)(all, newaxis);        // (k, own rows)

    // Only these sums cross the network, however many rows there are.
    kiln::gpu_array<std::int64_t> sizes;
    int passes = 1;
    for (;; ++passes) {
        const kiln::gpu_array<std::int64_t> nearest = argmin(distances, 1);
        const bool is_settled = world.all_reduce(all_of(nearest == labels), kiln::reduce_op::min).item();
        labels = nearest;
        sizes = world.all_reduce(sum(is_member, 1, kiln::keepdims));
        if (is_settled || passes == 1000) break;
        const auto totals = world.all_reduce(sum(where(is_member(all, all, newaxis), points, 0), 1));
        centres = where(sizes > 0, totals / sizes, centres);
    }

    const double inertia = world.all_reduce(sum(min(distances, {1}))).item();
    if (world.rank() == 0) {
        fmt::print("ranks {}\npasses {}\ninertia {:.10g}\nsizes {}\n", world.size(), passes, inertia,
                   fmt::join(sizes.to_vector(), " "));
    }
}

} // namespace

int main(int argc, char** argv) {
    return run_on_ranks([&](kiln::communicator& world) {
        if (argc < 2 || argc > 3) throw kiln::value_error("usage: mpirun sharded_kmeans FILE.npy [K]");
        cluster(world, argv[1], argc > 2 ? argv[2] : "10");
    });
}
