// The blocks of the manual's pages, each between the arrays that it takes as given and a check of its
// results. Usage: pages PAGE...

#include "expect.hpp"

#include <kiln/gl.hpp>
#include <kiln/ipc.hpp>

#include <map>
#include <numeric>

namespace {

void algorithms() {
    auto a = kiln::to_gpu({3.F, -1.F, 4.F, -1.F, 5.F, 9.F});
    auto b = kiln::full({6}, 2.F);
    auto u = kiln::to_gpu({0.F, 2.F, 4.F, 8.F});

    auto totals = cumsum(a * b, 0);     // one kernel; a * b is never stored
    auto positive = compress(a > 0, a); // a[a > 0]
    auto [best, places] = top_k(a, 5);
    u = (roll(u, 1, 0) + roll(u, -1, 0)) / 2; // reads the old u throughout

    expect("totals", totals, {6, 4, 12, 10, 20, 38});
    expect("positive", positive, {3, 4, 5, 9});
    expect("best", best, {9, 5, 4, 3, -1});
    expect("places", places, {5, 4, 2, 0, 1});
    expect("u", u, {5, 2, 5, 2});
}

void random_numbers() {
    auto a = kiln::zeros<float>({1000, 1000});

    kiln::random::generator source{2026};
    auto noise = source.normal<float>({1000, 1000}); // an expression, whose values are now fixed
    a += 0.1 * noise;
    double average = mean(source.uniform({10'000'000'000})).item(); // needs no array

    expect("the spread", abs(stddev(a) - 0.1) < 1e-3, {1});
    expect("the average", kiln::full({}, std::abs(average - 0.5) < 1e-4), {1});
}

void architecture() {
    auto x = kiln::to_gpu({0.F, std::log(3.F), 7.F, 7.F}, {2, 2});
    kiln::gpu_array<float> p;

    auto e = exp(x - max(x, {1}, kiln::keepdims));
    p = e / sum(e, {1}, kiln::keepdims);

    expect("p", p, {0.25, 0.75, 0.5, 0.5});
}

void arrays() {
    using kiln::all, kiln::newaxis, kiln::slice, kiln::keepdims;

    auto a = kiln::to_gpu({1.f, 2.f, 3.f, 4.f, 5.f, 6.f}, {2, 3});
    a(1, all) = 0;                                      // a[1, :] = 0
    auto b = kiln::eval(a(all, slice{{}, {}, -1}) * 2); // a[:, ::-1] * 2, as a new array
    a += sum(b, 1, keepdims);
    auto [lowest, highest] = kiln::eval(min(a), max(a)); // one pass
    kiln::tie(a, b).assign(a + b, a - b);                // both right sides read the old values
    fmt::print("{}\n{:.2f}\n", a, mean(b));

    expect("a", a, {19, 18, 17, 0, 0, 0});
    expect("b", b, {7, 10, 13, 0, 0, 0});
    expect("the range", highest - lowest, {15});
}

void functions() {
    auto a = kiln::to_gpu({10.F, 20.F});
    auto b = kiln::to_gpu({1.F, 2.F});
    auto i = kiln::to_gpu({12, 18, 9, 35, 14, 21}, {2, 3});
    kiln::gpu_array<float> c;

    auto mix = kiln::elementwise<float(float, float)>("mix", "(float a, float b) { return a * 0.9f + b; }");
    c = mix(a, b) + 1; // one kernel

    auto gcd = kiln::elementwise<int(int, int)>(
        "gcd", "(int a, int b) { while (b != 0) { int r = a % b; a = b; b = r; } return a; }",
        [](int a, int b) { return std::gcd(a, b); }); // for the host device
    auto of_each_row = reduce(i, gcd, 0, {1});        // an expression, like sum(i, {1})
    auto so_far = scan(i, gcd, 1);                    // an array, like cumsum(i, 1)

    expect("c", c, {11, 21});
    expect("of_each_row", of_each_row, {3, 7});
    expect("so_far", so_far, {12, 6, 3, 35, 7, 7});
}

void graphs() {
    kiln::pinned_vector<float> pinned_forces(2, 100.F);
    auto f = kiln::zeros<float>({2});
    auto x = kiln::zeros<float>({2});
    auto v = kiln::to_gpu({1.F, 2.F});

    auto dt = kiln::full({}, 0.01f);        // a rank-0 array, because it changes
    auto step = kiln::graph::record([&] {   // runs nothing
        kiln::copy_async(pinned_forces, f); // these two are independent
        x += dt * v;
        v += dt * f; // after both
    });
    step.launch(); // on the current stream, ordered like one statement
    dt = 0.02f;
    step.launch();

    expect("x", x, {0.05, 0.08});
    expect("v", v, {4, 5});
}

void guarantees() {
    const kiln::stream slow;
    auto a = kiln::ones<float>({2});
    kiln::gpu_array<float> b;

    {
        kiln::stream_scope on{slow};
        b = exp(a);
    }      // queued, perhaps for a long time
    a = 0; // another stream: waits for that read

    expect("a", a, {0, 0});
    expect("b", b, {std::exp(1), std::exp(1)});
}

void kernels() {
    const int n = 3;
    auto in = kiln::to_gpu({1.F, 2.F, 3.F});
    auto out = kiln::zeros<float>({n});

    kiln::kernel_module module{R"(
    __global__ void scale(float* out, const float* in, float factor, int n) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) out[i] = factor * in[i];
    })"};
    module.kernel("scale").launch({.grid = (n + 255) / 256, .block = 256}, out, std::as_const(in), 2.0f, n);

    expect("out", out, {2, 4, 6});
}

void textures() {
    auto a = kiln::ones<float>({4, 4});
    auto b = kiln::ones<float>({128});

    kiln::texture<float> heights{
        a, {.filter = kiln::texture_filter::linear}}; // a copy of a, for tex1D, tex2D or tex3D
    auto line = kiln::texture<float>::over(b);        // b's own memory, for tex1Dfetch or tex2D
    kiln::surface<std::uint8_t, 4> picture{kiln::shape{480, 640, 4}}; // assign(x), to_array(), shape()
    kiln::texture<std::uint8_t, 4> colours{picture,
                                           {.normalized_values = true}}; // sees what kernels write to it

    picture.assign(kiln::full<std::uint8_t>({480, 640, 4}, 3));
    expect("picture", mean(picture.to_array()), {3});
}

void existing_code() {
    const int rows = 2, columns = 2;
    auto a = kiln::to_gpu({1.F, 2.F, 3.F, 4.F});
    kiln::device_ptr<float> memory{rows * columns};
    memory.fill(7);
    float* device_pointer = memory.get();
    const kiln::stream owner;
    CUstream_st* cuda_stream = owner.native();
    bool is_called = false;
    const auto old_function = [&](const float* given, CUstream_st* on) {
        is_called = given && on == cuda_stream;
    };

    auto v = kiln::view_of(device_pointer,
                           {rows, columns}); // then strides, and a shared_ptr that owns it, if wanted
    auto theirs = kiln::stream::from_native(cuda_stream);
    {
        auto p = a.borrow(theirs); // the stream now waits for kiln's work on a
        old_function(p.get(), cuda_stream);
    } // kiln's later work on a waits for old_function

    expect("v", v + is_called, {8, 8, 8, 8});
}

} // namespace

// These two need a second process and OpenGL, so they are only compiled. two_processes.cpp and opengl.cpp
// make the same calls.

void processes(kiln::gpu_array<float>& a, void (*send)(const std::string&, const std::string&),
               const std::string& row_token, const std::string& ready_token) {
    auto row = kiln::ipc::share(a(1));                               // an array or a view
    auto ready = kiln::ipc::share(kiln::stream::current().record()); // an event
    send(row.token(), ready.token());                                // printable words

    // In another process on the same machine:
    kiln::gpu_view<float> v = kiln::ipc::open<float>(row_token);
    kiln::stream::current().wait(kiln::ipc::open<kiln::event>(ready_token));
}

void opengl(unsigned vbo, unsigned texture_name, int count, float dt,
            const kiln::gpu_array<float>& velocities, const kiln::kernel& paint,
            const kiln::launch_config& config) {
    constexpr unsigned GL_TEXTURE_2D = 0x0de1;

    kiln::gl::buffer vertices{vbo}; // register once, and again after glBufferData
    kiln::gl::image picture{texture_name, GL_TEXTURE_2D};
    {
        auto positions = vertices.map<float>({count, 3}); // with no shape, all of the buffer
        positions.view() += dt * velocities;
        auto pixels = picture.map<std::uint8_t, 4>(); // for GL_RGBA8
        paint.launch(config, pixels.surface());
    } // OpenGL may use both again
}

int main(int argc, char** argv) {
    const std::map<std::string, void (*)()> pages{
        {"algorithms", algorithms},     {"random_numbers", random_numbers},
        {"architecture", architecture}, {"arrays", arrays},
        {"functions", functions},       {"graphs", graphs},
        {"guarantees", guarantees},     {"kernels", kernels},
        {"textures", textures},         {"existing_code", existing_code}};
    try {
        for (int i = 1; i < argc; ++i) pages.at(argv[i])();
    } catch (const kiln::unsupported& refused) {
        if (!kiln::context::current().device().is_host()) throw;
        fmt::print("skipped: {}\n", refused.what());
        return 77;
    }
}
