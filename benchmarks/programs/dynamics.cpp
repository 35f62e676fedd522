#include "program.hpp"

#include <kiln/linalg.hpp>

namespace programs {
namespace {

arr pull(const arr& pos, const arr& mass) {
    auto x = pos(all, slice{0, 1}), y = pos(all, slice{1, 2}), z = pos(all, slice{2, 3});
    auto dx = transpose(x) - x, dy = transpose(y) - y, dz = transpose(z) - z;
    auto r2 = pow(dx, 2) + pow(dy, 2) + pow(dz, 2) + 0.01;
    auto strength = where(r2 > 0, pow(r2, -1.5), r2);
    return kiln::concatenate(
        {matmul(dx * strength, mass), matmul(dy * strength, mass), matmul(dz * strength, mass)}, 1);
}

auto potential(const arr& pos, const arr& mass) {
    auto x = pos(all, slice{0, 1}), y = pos(all, slice{1, 2}), z = pos(all, slice{2, 3});
    auto r = sqrt(pow(transpose(x) - x, 2) + pow(transpose(y) - y, 2) + pow(transpose(z) - z, 2));
    auto pairs = -(mass * transpose(mass)) * where(r > 0, 1.0 / r, r);
    auto index = arange(pos.shape()[0]);
    return sum(where(index > index(all, newaxis), pairs, 0));
}

void gravity(watch& w, int n, int steps) {
    const double dt = 0.002;
    arr mass = full({n, 1}, 20.0 / n), pos = 4 * noise({n, 3}, 1) + 1e-3 * noise({n, 3}, 5),
        vel = noise({n, 3}, 2);
    w.start();
    vel -= mean(mass * vel, 0) / mean(mass);
    arr acc = pull(pos, mass), kinetic = kiln::empty({steps}), binding = kiln::empty({steps});
    for (int t = 0; t < steps; ++t) {
        vel += acc * dt / 2.0;
        pos += vel * dt;
        acc = pull(pos, mass);
        vel += acc * dt / 2.0;
        kinetic(t) = 0.5 * sum(mass * pow(vel, 2));
        binding(t) = potential(pos, mass);
    }
    w.finish(kinetic, binding, pos);
}
void nbody_100(watch& w) { gravity(w, w.pick(100, 6), w.pick(300, 3)); }
void nbody_4096(watch& w) { gravity(w, w.pick(4096, 9), w.pick(10, 2)); }

// An ensemble of Lorenz systems, by the classical Runge-Kutta method.
void lorenz(watch& w) {
    const int n = w.pick(2000, 5), steps = w.pick(1000, 4);
    const double dt = 0.001;
    arr x = noise({n}, 1), y = noise({n}, 2), z = noise({n}, 3);
    const auto slope = [](const arr& a, const arr& b, const arr& c) {
        return std::array<arr, 3>{10.0 * (b - a), a * (28.0 - c) - b, a * b - 8.0 / 3.0 * c};
    };
    w.start();
    for (int t = 0; t < steps; ++t) {
        const auto p = slope(x, y, z);
        const auto q = slope(x + dt / 2 * p[0], y + dt / 2 * p[1], z + dt / 2 * p[2]);
        const auto r = slope(x + dt / 2 * q[0], y + dt / 2 * q[1], z + dt / 2 * q[2]);
        const auto s = slope(x + dt * r[0], y + dt * r[1], z + dt * r[2]);
        x += dt / 6 * (p[0] + 2.0 * q[0] + 2.0 * r[0] + s[0]);
        y += dt / 6 * (p[1] + 2.0 * q[1] + 2.0 * r[1] + s[1]);
        z += dt / 6 * (p[2] + 2.0 * q[2] + 2.0 * r[2] + s[2]);
    }
    w.finish(x, y, z);
}

// Logistic regression by gradient descent with momentum.
void descent(watch& w) {
    const int n = w.pick(4000, 9), features = w.pick(100, 4), steps = w.pick(500, 3);
    arr data = noise({n, features}, 1) - 0.5, labels = astype<double>(noise({n}, 2) > 0.5);
    arr weights = zeros({features}), velocity = zeros({features});
    w.start();
    for (int t = 0; t < steps; ++t) {
        arr chance = 1.0 / (1.0 + exp(-matmul(data, weights)));
        arr gradient = matmul(chance - labels, data) / n;
        velocity = 0.9 * velocity + gradient;
        weights -= 0.1 * velocity;
    }
    w.finish(weights);
}

} // namespace

std::vector<program> dynamics_programs() {
    return {{"nbody_100", nbody_100, 648.9570996},
            {"nbody_4096", nbody_4096, 431.4009908},
            {"lorenz", lorenz, 11.1357805},
            {"descent", descent, 0.5196534165}};
}

} // namespace programs
