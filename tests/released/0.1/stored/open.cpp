// Opens what this release stored. scores.npy is from save_npy, and the module from kernel_module::binary().
// Usage: open npy|module, in this folder

#include "../docs/expect.hpp"

#include <fstream>

int main(int, char** argv) {
    if (argv[1] == std::string_view{"npy"}) {
        const auto scores = kiln::load_npy<float>("scores.npy");
        expect("scores", exp(scores), {1, 1, 2, 1, 2, 5});
        return scores.shape() == kiln::shape{2, 3} ? 0 : 1;
    }
    if (kiln::context::current().device().is_host()) {
        fmt::print("skipped: a module needs a GPU\n");
        return 77;
    }
    std::ifstream file{"format_1.kiln-module", std::ios::binary};
    const auto module = kiln::kernel_module::from_binary(std::string{std::istreambuf_iterator{file}, {}});
    auto numbers = kiln::to_gpu({1, 2});
    module.kernel("add<3>").launch({.grid = 1, .block = 2}, numbers);
    expect("numbers", numbers, {4, 5});
}
