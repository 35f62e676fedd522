// Moves the vertices in an OpenGL buffer and paints an OpenGL texture, with no copy through the host.

#include "headless_gl.hpp"

#include <kiln/gl.hpp>

int main() {
    const headless_gl opengl;
    std::optional<kiln::stream_scope> on_its_gpu;
    try {
        on_its_gpu.emplace(kiln::stream{kiln::context{kiln::gl::current_device()}});
    } catch (const kiln::error& missing) {
        fmt::print("skipped: {}\n", missing.what());
        return 77;
    }

    std::array<float, 6> triangle{0, 0, 1, 0, 0, 1};
    const unsigned buffer_name = opengl.make_buffer(triangle.data(), sizeof triangle);
    const unsigned texture_name = opengl.make_rgba_texture(2, 1);
    const kiln::gl::buffer vertices{buffer_name};
    const kiln::gl::image picture{texture_name, headless_gl::texture_2d};

    const auto velocity = kiln::to_gpu({0.5F, -1.F});
    for (int frame = 0; frame < 2; ++frame) {
        // Each mapping ends with its statement, after which OpenGL may draw.
        vertices.map<float>({3, 2}).view() += velocity;
        picture.map<std::uint8_t, 4>().surface().assign(kiln::to_gpu<std::uint8_t>({255, 128, 0, 255}));
    }

    opengl.read_buffer(buffer_name, triangle.data(), sizeof triangle);
    const bool is_right = triangle == std::array<float, 6>{1, -2, 2, -2, 1, -1} &&
                          opengl.read_rgba_texture(texture_name, 2, 1) ==
                              std::vector<std::uint8_t>{255, 128, 0, 255, 255, 128, 0, 255};
    std::puts(is_right ? "OpenGL reads what kiln wrote" : "OpenGL reads something else");
    return is_right ? 0 : 1;
}
