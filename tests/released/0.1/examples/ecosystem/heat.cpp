// Heat leaving a square plate whose edges are held at 0. Each rank has a band of rows, and a halo row on each
// side of it. Usage: mpirun heat [SIDE [STEPS]]

#include "run_on_ranks.hpp"

#include <numbers>

using kiln::newaxis;
using kiln::slice;

namespace {

void cool(kiln::communicator& world, std::int64_t side, std::int64_t steps) {
    const int above = world.rank() > 0 ? world.rank() - 1 : MPI_PROC_NULL;
    const int below = world.rank() + 1 < world.size() ? world.rank() + 1 : MPI_PROC_NULL;
    const slice inner{1, -1}, before{0, -2}, after{2, {}};

    const auto wave = sin(kiln::arange(1, side + 1) * (std::numbers::pi / static_cast<double>(side + 1)));
    const auto start = wave(share_of(side, world), newaxis) * wave;
    auto u = kiln::zeros({start.shape()[0] + 2, side + 2});
    auto next = kiln::zeros_like(u);
    u(inner, inner) = start;

    for (std::int64_t step = 0; step < steps; ++step) {
        world.exchange(u(1), above, u(-1), below);
        world.exchange(u(-2), below, u(0), above);
        next(inner, inner) = 0.25 * (u(before, inner) + u(after, inner) + u(inner, before) + u(inner, after));
        swap(u, next);
    }

    const double peak = world.all_reduce(max(u(inner)), kiln::reduce_op::max).item();
    const double total = world.all_reduce(sum(u(inner))).item();
    if (world.rank() == 0) fmt::print("ranks {}\npeak {:.10g}\ntotal {:.10g}\n", world.size(), peak, total);
}

} // namespace

int main(int argc, char** argv) {
    return run_on_ranks([&](kiln::communicator& world) {
        cool(world, whole_number(argc > 1 ? argv[1] : "1023", world.size(), 1'000'000),
             whole_number(argc > 2 ? argv[2] : "1000", 0, 1'000'000'000));
    });
}
