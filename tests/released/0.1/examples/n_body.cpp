// Moves bodies under their own gravity. The pairs are an expression, so memory grows only with the number of
// bodies. Usage: n_body [BODIES]

#include <kiln/kiln.hpp>

#include <cmath>

using kiln::all;
using kiln::newaxis;

namespace {

constexpr float softening = 0.01F, time_step = 0.001F;
constexpr int steps = 10;

/// Positions have a row for each of x, y and z, and so does the result.
kiln::gpu_array<float> pull_on(const kiln::gpu_array<float>& positions,
                               const kiln::gpu_array<float>& masses) {
    const auto towards = [&](int axis) {
        return positions(axis) - positions(axis, all, newaxis);
    }; // (bodies, bodies)
    const auto x = towards(0), y = towards(1), z = towards(2);
    const auto closeness = rsqrt(x * x + y * y + z * z + softening);
    const auto strength = masses * closeness * closeness * closeness;
    auto pull = kiln::empty_like(positions);
    kiln::tie(pull(0), pull(1), pull(2))
        .assign(sum(strength * x, 1), sum(strength * y, 1), sum(strength * z, 1));
    return pull;
}

/// Along x on the first body, by a plain loop.
double first_pull(const std::vector<float>& positions, const std::vector<float>& masses) {
    double pull = 0;
    for (std::size_t other = 0; other < masses.size(); ++other) {
        const auto towards = [&](std::size_t axis) {
            return positions[axis * masses.size() + other] - positions[axis * masses.size()];
        };
        pull += masses[other] * towards(0) /
                std::pow(std::pow(std::hypot(towards(0), towards(1), towards(2)), 2) + softening, 1.5);
    }
    return pull;
}

} // namespace

int main(int argc, char** argv) {
    const int bodies = argc > 1 ? std::atoi(argv[1]) : 8192;
    if (bodies < 1) {
        fmt::print(stderr, "usage: n_body [BODIES], with 1 or more\n");
        return 2;
    }
    kiln::random::generator source{1};
    const kiln::gpu_array<float> masses = source.uniform<float>(0.5, 1.5, {bodies}) / bodies;
    kiln::gpu_array<float> positions = source.normal<float>({3, bodies});
    auto velocities = kiln::zeros_like(positions);
    const double error =
        pull_on(positions, masses)(0, 0).item() - first_pull(positions.to_vector(), masses.to_vector());

    const auto step = [&] {
        velocities += time_step * pull_on(positions, masses);
        positions += time_step * velocities;
    };
    step();
    const kiln::timer clock;
    for (int i = 0; i < steps; ++i) step();
    const std::chrono::duration<double, std::milli> each = clock.elapsed() / steps;

    // The bodies began at rest, and only pull one another.
    const float momentum = norm(sum(masses * velocities, 1)).item();
    fmt::print("{:.3f} ms a step; momentum {:.1e}; error of a pull {:.1e}\n", each.count(), momentum, error);
    return momentum < 1e-7 && std::abs(error) < 1e-5 ? 0 : 1;
}
