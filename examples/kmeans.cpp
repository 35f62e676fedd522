// Lloyd's k-means over the rows of an .npy file. The first k rows are the starting centres.

#include <kiln/kiln.hpp>

#include <fmt/ranges.h>

#include <charconv>

using kiln::all;
using kiln::newaxis;

namespace {

void cluster(const char* path, std::int64_t k) {
    const auto points = kiln::load_npy<double>(path);
    if (points.rank() != 2)
        throw kiln::shape_error(
            fmt::format("'{}' has shape {}; it must have a row for each point", path, points.shape()));
    if (k < 1 || k > points.shape()[0])
        throw kiln::value_error(
            fmt::format("k is {}; it must be from 1 to the number of rows, {}", k, points.shape()[0]));
    if (!all_of(isfinite(points)).item())
        throw kiln::value_error(fmt::format("'{}' holds NaN or infinity; drop those rows", path));

    kiln::gpu_array<double> centres{points(kiln::slice{0, k})};
    auto labels = kiln::full<std::int64_t>({points.shape()[0]}, -1);

    // These are expressions: nothing runs here, and each use reads the present centres and labels, as live()
    // says.
    const auto distances = sum(square(points(all, newaxis) - centres), 2).live(); // (rows, k)
    const auto is_member = (labels == kiln::arange(k)(all, newaxis)).live();      // (k, rows)
    const auto sizes = sum(is_member, 1, kiln::keepdims);
    const auto totals = sum(where(is_member(all, all, newaxis), points, 0), 1);

    constexpr int max_passes = 1000;
    int passes = 1;
    for (;; ++passes) {
        const kiln::gpu_array<std::int64_t> nearest = argmin(distances, 1);
        const bool is_settled = all_of(nearest == labels).item();
        labels = nearest;
        if (is_settled || passes == max_passes) break;
        centres = where(sizes > 0, totals / sizes, centres);
    }

    fmt::print("device {}\n", points.context().device().name());
    fmt::print("passes {}{}\n", passes, passes == max_passes ? " (the limit)" : "");
    fmt::print("inertia {:.10g}\n", sum(min(distances, {1})).item());
    fmt::print("sizes {}\n", fmt::join(sizes.to_vector(), " "));
}

} // namespace

int main(int argc, char** argv) {
    std::int64_t k = 10;
    const std::string_view given = argc > 2 ? argv[2] : "10";
    const auto [end, failure] = std::from_chars(given.data(), given.data() + given.size(), k);
    if (argc < 2 || argc > 3 || failure != std::errc{} || *end != '\0') {
        fmt::print(stderr, "usage: kmeans FILE.npy [K], where K is a whole number\n");
        return 2;
    }
    try {
        cluster(argv[1], k);
    } catch (const kiln::error& refused) {
        fmt::print(stderr, "kmeans: {}\n", refused.what());
        return 1;
    }
    const kiln::statistics work = kiln::stats();
    fmt::print("kernels {} run, {} compiled, {} from the disk cache\n", work.launches, work.compiles,
               work.disk_hits);
}
