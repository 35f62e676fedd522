#include <kiln/kiln.hpp>

int main() {
    auto x = kiln::load_npy<float>("scores.npy");               // gpu_array<float>, shape (rows, classes)
    auto e = exp(x - max(x, {1}, kiln::keepdims));              // an expression: nothing has run
    kiln::gpu_array<float> p = e / sum(e, {1}, kiln::keepdims); // one kernel, x read once
    fmt::print("{}\n", mean(max(p, {1})).item());
}
