// The blocks of interop.md, each between the arrays that it takes as given and a check of its results.

#include "expect.hpp"

#include <kiln/dlpack.hpp>
#include <kiln/fft.hpp>
#include <kiln/linalg.hpp>

namespace {

void products() {
    auto a = kiln::to_gpu({1.F, 2.F, 3.F, 4.F}, {2, 2});
    auto b = kiln::to_gpu({1.F, 1.F, 0.F, 1.F}, {2, 2});

    auto c = kiln::matmul(a, transpose(b));            // a gpu_array; b is not copied
    auto d = kiln::matmul(a, b, {.allow_tf32 = true}); // float operands may be rounded to 10 fraction bits

    expect("c", c, {3, 2, 7, 4});
    expect("d", d, {1, 3, 3, 7});
}

void solvers() {
    auto x = kiln::to_gpu({2.F, 0.F, 0.F, 4.F}, {2, 2});
    const int n = 2;

    auto [values, vectors] = kiln::linalg::eigh(matmul(transpose(x), x) / n);

    expect("values", values, {2, 8});
    expect("vectors", abs(vectors), {1, 0, 0, 1});
}

void transforms() {
    auto x = kiln::ones<float>({3});
    auto frames = kiln::ones<float>({2, 2});
    auto filter = kiln::full({2, 2}, 480.F * 640);
    auto z = kiln::ones<std::complex<float>>({2, 1, 2});

    namespace fft = kiln::fft;
    auto spectrum = fft::rfft(x, {.n = 1024, .axis = 0});
    auto image = fft::irfft2(filter * fft::rfft2(frames), {.s = {480, 640}});
    auto unitary = fft::fftn(z, {.axes = {0, 2}, .norm = fft::norm::ortho});

    expect("spectrum", real(spectrum(0)), {3});
    expect("image", image(17, 5), {4});
    expect("unitary", abs(unitary), {2, 0, 0, 0});
}

void dlpack() {
    auto a = kiln::to_gpu({1.F, 2.F});
    const kiln::stream consumer_stream, producer_stream;
    DLManagedTensorVersioned* in = kiln::to_dlpack(a, producer_stream);

    DLManagedTensorVersioned* out =
        kiln::to_dlpack(a, consumer_stream); // to_dlpack<DLManagedTensor> is the legacy form
    kiln::gpu_view<const float> v = kiln::from_dlpack<const float>(in, producer_stream);

    expect("v", v * out->dl_tensor.shape[0], {2, 4});
    out->deleter(out);
}

} // namespace

int main() {
    products();
    dlpack();
    if (kiln::context::current().device().is_host()) {
        fmt::print("skipped: the solvers and transforms need a GPU\n");
        return 77;
    }
    solvers();
    transforms();
}
