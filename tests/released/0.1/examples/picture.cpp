// Draws the Mandelbrot set in 8-bit colour, finds its edges as a photo editor would, and saves the two side
// by side. Usage: picture [FILE.ppm [SIDE]]

#include <kiln/kiln.hpp>

#include <cmath>
#include <fstream>

using kiln::all;
using kiln::newaxis;
using kiln::slice;
using pixels = kiln::gpu_array<std::uint8_t>;

namespace {

pixels mandelbrot(int side) {
    constexpr int rounds = 32;
    const auto x = kiln::linspace<float>(-2.1, 0.7, side), y = kiln::linspace<float>(-1.4, 1.4, side);
    const auto c = x + y(all, newaxis) * std::complex{0.F, 1.F};
    kiln::expr<std::complex<float>> z = c;
    kiln::expr<int> survived = 0;
    for (int round = 0; round < rounds; ++round) {
        survived = survived + (abs(z) < 2);
        z = z * z + c;
    }
    const auto hue = kiln::arange<float>(rounds + 1)(all, newaxis) * 0.4F + kiln::to_gpu({4.F, 3.F, 2.F});
    pixels palette = astype<std::uint8_t>(128 + 127 * cos(hue));
    palette(rounds) = 0;
    return take(palette, survived, 0); // (side, side, 3)
}

/// The length of Sobel's gradient of the brightness.
pixels edges_of(const pixels& image) {
    const kiln::gpu_array<float> grey =
        pad(sum(image * kiln::to_gpu({0.299F, 0.587F, 0.114F}), 2), 1, kiln::clamp);
    const auto at = [&](int down, int right) {
        return grey(slice{1 + down, 1 + down + image.shape()[0]},
                    slice{1 + right, 1 + right + image.shape()[1]});
    };
    const auto across = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
    const auto along = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
    return astype<std::uint8_t>(round(hypot(across, along)));
}

/// Beside a step from black to grey, the gradient is four times the step. Elsewhere it is 0.
bool finds_a_step() {
    auto step = kiln::zeros<std::uint8_t>({4, 4, 3});
    step(all, slice{2, {}}) = 10;
    return all_of(edges_of(step) == kiln::to_gpu({0, 40, 40, 0})).item();
}

} // namespace

int main(int argc, char** argv) {
    const char* path = argc > 1 ? argv[1] : "picture.ppm";
    const int side = argc > 2 ? std::atoi(argv[2]) : 1024;
    if (side < 1) {
        fmt::print(stderr, "usage: picture [FILE.ppm [SIDE]], with a side of 1 or more\n");
        return 2;
    }
    const pixels image = mandelbrot(side);
    pixels edges = edges_of(image);
    // The first call compiled the kernels.
    constexpr int calls = 20;
    const kiln::timer clock;
    for (int call = 0; call < calls; ++call) edges = edges_of(image);
    fmt::print("{:.3f} ms to find the edges\n",
               std::chrono::duration<double, std::milli>{clock.elapsed()}.count() / calls);

    const auto in_grey = broadcast_to(edges(all, all, newaxis), image.shape());
    const std::vector<std::uint8_t> both = kiln::concatenate({image, in_grey}, 1).to_vector();

    std::ofstream file{path, std::ios::binary};
    file << "P6 " << 2 * side << ' ' << side << " 255\n";
    file.write(reinterpret_cast<const char*>(both.data()), std::ssize(both)).flush();
    fmt::print("{} {}\n", file ? "wrote" : "could not write", path);
    return file && finds_a_step() ? 0 : 1;
}
