// The blocks of tutorial.md, in order.

#include <kiln/kiln.hpp>

int main() {
    using kiln::all, kiln::keepdims, kiln::newaxis, kiln::slice;

    kiln::random::generator source{1};
    kiln::gpu_array<float> table =
        source.normal<float>(20, 3, {100'000, 8}); // or load_npy<float>(path), or to_gpu(vector, shape)
    fmt::print("{} {}\n", table.shape(), table(0));

    table(1234, all) = 90;        // table[1234, :] = 90
    table(slice{0, 10}, -1) *= 2; // table[:10, -1] *= 2

    auto [centre, spread] = kiln::eval(mean(table, 0), stddev(table, 0)); // one pass over the table
    auto scores = (table - centre) / spread;                              // nothing has run
    kiln::gpu_array<float> oddness = mean(scores * scores, 1); // one kernel; scores is never stored

    fmt::print("row {} is the oddest\n", argmax(oddness).item()); // 1234
    const std::vector<std::int64_t> suspects = flatnonzero(oddness > 5).to_vector();
    kiln::save_npy("clean.npy", compress(oddness <= 5, table, 0));

    fmt::print("{}\n", kiln::explain(mean(scores * scores, 1)));
    kiln::timer clock;
    oddness = mean(scores * scores, 1);
    fmt::print("{:.0f} µs\n", std::chrono::duration<double, std::micro>{clock.elapsed()}.count());
}
