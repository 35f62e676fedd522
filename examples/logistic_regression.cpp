// Learns to read handwritten digits by gradient descent, and tests on those it has not seen.
// Usage: logistic_regression FOLDER, where the folder is examples/data

#include <kiln/kiln.hpp>

using kiln::all;
using kiln::keepdims;
using kiln::newaxis;

int main(int argc, char** argv) try {
    const std::string folder = argc > 1 ? argv[1] : "examples/data";
    const kiln::gpu_array<float> images = kiln::load_npy<float>(folder + "/digits.npy") / 16;
    const auto labels = kiln::load_npy<int>(folder + "/digit_labels.npy");
    const kiln::slice seen{0, 1500}, unseen{1500, {}};

    auto weights = kiln::zeros<float>({10, 64});
    auto biases = kiln::zeros<float>({10});
    const auto scores = [&](kiln::slice rows) { return sum(images(rows, newaxis) * weights, 2) + biases; };
    // Each pass reads the present weights.
    const auto training = scores(seen).live();
    const auto odds = exp(training - max(training, {1}, keepdims));
    const auto chances = odds / sum(odds, 1, keepdims); // (rows, 10)

    const auto descend = [&] {
        const kiln::gpu_array<float> errors = chances - (labels(seen, newaxis) == kiln::arange(10));
        weights -= mean(errors(all, all, newaxis) * images(seen, newaxis), 0);
        biases -= mean(errors, 0);
    };
    constexpr int passes = 40;
    // The first pass compiles the kernels.
    descend();
    const kiln::timer clock;
    for (int pass = 1; pass < passes; ++pass) descend();
    fmt::print("{:.3f} ms a pass\n",
               std::chrono::duration<double, std::milli>{clock.elapsed()}.count() / (passes - 1));

    const float loss = -mean(log(take_along_axis(chances, labels(seen, newaxis), 1))).item();
    const std::int64_t right = count_nonzero(argmax(scores(unseen), 1) == labels(unseen)).item();
    fmt::print("loss {:.4f}; {} of {} unseen digits right\n", loss, right, labels(unseen).size());
    // The same steps in NumPy, in double, give these.
    return std::abs(loss - 0.43648) < 1e-4 && right == 259 ? 0 : 1;
} catch (const kiln::error& refused) {
    fmt::print(stderr, "logistic_regression: {}\n", refused.what());
    return 1;
}
