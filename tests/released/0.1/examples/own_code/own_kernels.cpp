// Kernels of one's own between kiln's statements: a template that reads constant memory, the same module
// from its binary, and a kernel that samples a texture.

#include <kiln/kiln.hpp>

namespace {

constexpr std::string_view polynomial_source = R"(
__constant__ float coefficients[3];

template <class T>
__global__ void polynomial(float* out, const T* in, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = (coefficients[2] * in[i] + coefficients[1]) * in[i] + coefficients[0];
})";

constexpr std::string_view enlarge_source = R"(
__global__ void enlarge(float* out, cudaTextureObject_t image) {
    out[threadIdx.y * blockDim.x + threadIdx.x] = tex2D<float>(image, (threadIdx.x + 1) / 2.f, (threadIdx.y + 1) / 2.f);
})";

bool evaluates_polynomial(const kiln::kernel_module& module) {
    kiln::copy(std::array{1.F, 2.F, 3.F}, module.global<float>("coefficients"));
    const kiln::kernel polynomial = module.kernel("polynomial<int>");

    constexpr int count = 2000;
    const auto in = kiln::eval(kiln::arange<int>(count)); // const, so the launch only reads it
    auto out = kiln::empty<float>({count});
    const int block = polynomial.best_block_size();
    polynomial.launch({.grid = (count + block - 1) / block, .block = block}, out, in, count);
    return all_of(out == 3 * in * in + 2 * in + 1).item();
}

bool enlarges_image() {
    const kiln::texture<float> image{kiln::to_gpu({0.F, 2.F, 4.F, 6.F}, {2, 2}),
                                     {.filter = kiln::texture_filter::linear}};
    auto out = kiln::empty<float>({3, 3});
    kiln::kernel_module{enlarge_source}.kernel("enlarge").launch({.block = {3, 3}}, out, image);
    fmt::print("{}\n", out);
    return out.to_vector() == std::vector<float>{0, 1, 2, 2, 3, 4, 4, 5, 6};
}

} // namespace

int main() {
    if (kiln::context::current().device().is_host()) {
        std::puts("skipped: CUDA C++ needs a GPU");
        return 77;
    }
    const kiln::kernel_module compiled{polynomial_source, {}, {.templates = {"polynomial<int>"}}};
    const auto shipped = kiln::kernel_module::from_binary(compiled.binary());
    const bool is_right = evaluates_polynomial(compiled) && evaluates_polynomial(shipped) && enlarges_image();
    std::puts(is_right ? "all results are right" : "a result is wrong");
    return is_right ? 0 : 1;
}
