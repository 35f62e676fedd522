// Draws the Mandelbrot set. Each pixel runs a loop of its own, in the kernel that also colours it.
// Usage: mandelbrot [FILE.ppm [HEIGHT [LIMIT]]]

#include <kiln/loops.hpp>

#include <fstream>

int main(int argc, char** argv) try {
    const char* path = argc > 1 ? argv[1] : "mandelbrot.ppm";
    const int height = argc > 2 ? std::atoi(argv[2]) : 1200;
    const int limit = argc > 3 ? std::atoi(argv[3]) : 1000;
    if (height < 2 || height > 20'000 || limit < 1) {
        fmt::print(stderr,
                   "usage: mandelbrot [FILE.ppm [HEIGHT [LIMIT]]], with a height of 2 to 20,000 and a "
                   "limit above 0\n");
        return 2;
    }
    const int width = height * 4 / 3;
    const float pixel = 2.4F / static_cast<float>(height);
    const auto across = kiln::iota<float>(width) * pixel - 2.3F;
    const auto down = 1.2F - kiln::iota<float>({height, 1}) * pixel;
    const auto c = across + down * std::complex<float>{0, 1};

    // A wide bound makes the shades smooth.
    const auto [last, turns] = kiln::while_loop(
        limit, std::tuple{c * 0, 0}, [](auto z, auto) { return abs(z) < 100; },
        [&](auto z, auto n) {
            return std::tuple{z * z + c, n + 1};
        });
    const auto is_inside = turns == limit;
    const auto depth = sqrt(kiln::astype<float>(turns) + 2 - log2(log(abs(last))));
    const auto channel = [&](float phase) {
        return kiln::astype<std::uint8_t>(where(is_inside, 0, 127 + 127 * cos(0.9F * depth + phase)));
    };
    const auto picture = kiln::stack({channel(2.6F), channel(2.0F), channel(1.2F)}, 2);

    const std::vector<std::uint8_t> bytes = picture.to_vector();
    std::ofstream file{path, std::ios::binary};
    file << "P6\n" << width << ' ' << height << "\n255\n";
    file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)).flush();

    // The set's area is about 1.507.
    const double area = static_cast<double>(count_nonzero(is_inside).item()) * pixel * pixel;
    fmt::print("the points that stay have an area of {:.3f}\n{} {}\n", area,
               file ? "wrote" : "could not write", path);
    return file ? 0 : 1;
} catch (const kiln::error& failure) {
    fmt::print(stderr, "mandelbrot: {}\n", failure.what());
    return 1;
}
