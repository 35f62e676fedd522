// Functions of your own in a statement, a reduction and a scan. Each has CUDA source for a GPU, and a lambda
// for the host device.

#include <kiln/kiln.hpp>

#include <numeric>

int main() {
    const auto collatz_steps =
        kiln::elementwise<int(std::int64_t)>("collatz_steps", R"((int64_t n) {
        int steps = 0;
        for (; n > 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        return steps;
    })",
                                             [](std::int64_t n) {
                                                 int steps = 0;
                                                 for (; n > 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
                                                 return steps;
                                             });
    const auto lcm = kiln::elementwise<int(int, int)>("lcm", R"((int a, int b) {
        int multiple = a;
        while (multiple % b != 0) multiple += a;
        return multiple;
    })",
                                                      [](int a, int b) { return std::lcm(a, b); });

    const std::int64_t slowest = argmax(collatz_steps(kiln::arange(10'000))).item();
    const auto numbers = kiln::arange<int>(1, 11);
    const int of_all = reduce(numbers, lcm, 1).item();
    const auto so_far = scan(numbers, lcm);

    fmt::print("below 10,000, Collatz takes longest from {}\n", slowest);
    fmt::print("least common multiples {}, and of all {}\n", so_far, of_all);
    return slowest == 6171 && of_all == 2520 && so_far(6).item() == 420 ? 0 : 1;
}
