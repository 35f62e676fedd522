// Flow past a cylinder, by the lattice-Boltzmann method with nine velocities. It saves a picture of the
// vorticity, and can compare the last densities with those in a file.
// Usage: lattice_boltzmann [FILE.ppm [HEIGHT [STEPS [EXPECTED.npy]]]]

#include <kiln/kiln.hpp>

#include <fstream>

using kiln::all;
using kiln::newaxis;
using field = kiln::expr<float>;

namespace {

struct direction {
    int x, y;
    float weight;
};

/// The opposite of direction i is 8 - i.
constexpr std::array<direction, 9> directions{{{-1, -1, 1 / 36.F},
                                               {0, -1, 1 / 9.F},
                                               {1, -1, 1 / 36.F},
                                               {-1, 0, 1 / 9.F},
                                               {0, 0, 4 / 9.F},
                                               {1, 0, 1 / 9.F},
                                               {-1, 1, 1 / 36.F},
                                               {0, 1, 1 / 9.F},
                                               {1, 1, 1 / 36.F}}};
constexpr float inflow = 0.1F;
constexpr float reynolds_number = 150;

struct flow {
    field density, across, down;

    field equilibrium(const direction& way) const {
        const field along = 3 * (way.x * across + way.y * down);
        return way.weight * density *
               (1 + along + along * along / 2 - 1.5F * (across * across + down * down));
    }
};

flow flow_of(const std::vector<field>& f) {
    const field density = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
    return {density, (f[2] + f[5] + f[8] - f[0] - f[3] - f[6]) / density,
            (f[6] + f[7] + f[8] - f[0] - f[1] - f[2]) / density};
}

class channel {
public:
    explicit channel(int height) {
        const auto x = kiln::arange<float>(4 * height);
        const auto y = kiln::arange<float>(height)(all, newaxis);
        const float size = static_cast<float>(height), radius = size / 10;
        // Off the middle, so that the wake soon starts to swing.
        is_solid = square(x - size) + square(y - 0.47F * size) < radius * radius;
        is_inlet_ = x == 0;
        rate_ = 1 / (3 * inflow * 2 * radius / reynolds_number + 0.5F);
        std::vector<field> start(directions.size());
        for (std::size_t i = 0; i < start.size(); ++i)
            start[i] = broadcast_to(flow{1, inflow, 0}.equilibrium(directions[i]), is_solid.shape());
        particles_ = kiln::stack(start);
    }

    /// One kernel.
    void step() {
        const std::vector<field> f = arriving();
        const flow local = flow_of(f);
        std::vector<field> next;
        for (std::size_t i = 0; i < f.size(); ++i) {
            const field collided = f[i] + rate_ * (local.equilibrium(directions[i]) - f[i]);
            const float along = 3 * inflow * static_cast<float>(directions[i].x);
            const float entering =
                directions[i].weight * (1 + along + along * along / 2 - 1.5F * inflow * inflow);
            next.push_back(where(is_inlet_, entering, where(is_solid, f[8 - i], collided)));
        }
        particles_ = kiln::stack(next);
    }

    flow now() const { return flow_of(arriving()); }

    kiln::gpu_array<bool> is_solid;

private:
    std::vector<field> arriving() const {
        std::vector<field> f(directions.size());
        for (std::size_t i = 0; i < f.size(); ++i)
            f[i] = roll(particles_(i), {directions[i].y, directions[i].x}, {0, 1});
        return f;
    }

    /// Of shape (9, height, width).
    kiln::gpu_array<float> particles_;
    kiln::gpu_array<bool> is_inlet_;
    float rate_;
};

/// Red turns one way and blue the other.
bool save_picture(const channel& water, const char* path) {
    const flow last = water.now();
    const auto [u, v] = eval(last.across, last.down);
    const std::int64_t height = u.shape()[0];
    const field turning = (roll(v, -1, 1) - roll(v, 1, 1) - roll(u, -1, 0) + roll(u, 1, 0)) *
                          (0.25F * static_cast<float>(height));
    const field light = kiln::stack({1 + minimum(turning, 0), 1 - abs(turning), 1 - maximum(turning, 0)}, 2);
    const auto pixels =
        astype<std::uint8_t>(255 * where(water.is_solid(all, all, newaxis), 0.3F, light)).to_vector();
    std::ofstream file{path, std::ios::binary};
    file << "P6 " << 4 * height << ' ' << height << " 255\n";
    file.write(reinterpret_cast<const char*>(pixels.data()), std::ssize(pixels)).flush();
    fmt::print("{} {}\n", file ? "wrote" : "could not write", path);
    return file.good();
}

} // namespace

int main(int argc, char** argv) try {
    const int height = argc > 2 ? std::atoi(argv[2]) : 512;
    const int steps = argc > 3 ? std::atoi(argv[3]) : 30'000;
    if (height < 32 || height > 100'000 || steps < 2) {
        fmt::print(
            stderr,
            "usage: lattice_boltzmann [FILE.ppm [HEIGHT [STEPS [EXPECTED.npy]]]], with a height of 32 to "
            "100,000 and 2 or more steps\n");
        return 2;
    }
    channel water{height};
    // The first step compiles the kernel.
    water.step();
    const kiln::timer clock;
    for (int step = 1; step < steps; ++step) water.step();
    fmt::print("{:.1f} us a step\n",
               std::chrono::duration<double, std::micro>{clock.elapsed()}.count() / (steps - 1));

    if (!save_picture(water, argc > 1 ? argv[1] : "flow.ppm")) return 1;
    const float error = argc > 4 ? max(abs(water.now().density - kiln::load_npy<float>(argv[4]))).item() : 0;
    if (argc > 4) fmt::print("the densities differ by at most {:.1e}\n", error);
    return error < 1e-4F ? 0 : 1;
} catch (const kiln::error& failure) {
    fmt::print(stderr, "lattice_boltzmann: {}\n", failure.what());
    return 1;
}
