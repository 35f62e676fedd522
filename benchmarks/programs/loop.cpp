#include "program.hpp"

namespace programs {
namespace {

void conv2d(watch& w) {
    const int batch = w.pick(8, 2), side = w.pick(112, 6), k = w.pick(10, 3), filters = w.pick(8, 4),
              n = side - k + 1;
    auto image = noise<float>({batch, side, side, 3}, 1), taps = noise<float>({k, k, 3, filters}, 2),
         bias = noise<float>({filters}, 3);
    w.start();
    auto out = kiln::empty<float>({batch, n, n, filters});
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            out(all, i, j) =
                sum(image(all, slice{i, i + k}, slice{j, j + k}, all, newaxis) * taps, {1, 2, 3});
    out += bias;
    w.finish(out);
}

void floyd_warshall(watch& w) {
    const int n = w.pick(2800, 9);
    gpu_array<int> d = astype<int>(noise({n, n}, 1) * 1000) + 1;
    w.start();
    for (int k = 0; k < n; ++k) d = minimum(d, d(all, k, newaxis) + d(k, all));
    w.finish(d);
}

void go_fast(watch& w) {
    const int n = w.pick(12500, 9);
    arr a = noise({n, n}, 1);
    w.start();
    arr trace = zeros({});
    for (int i = 0; i < n; ++i) trace += tanh(a(i, i));
    arr out = a + trace;
    w.finish(out);
}

// One statement for each row of a CSR matrix, with 1 to 3 entries in each.
void spmv_rows(watch& w) {
    const int rows = w.pick(4096, 7), width = w.pick(131072, 20);
    std::vector<int> starts{0};
    for (int i = 0; i < rows; ++i) starts.push_back(starts.back() + 1 + i % 3);
    gpu_array<int> column = astype<int>(noise({starts.back()}, 1) * width);
    arr value = noise({starts.back()}, 2), x = noise({width}, 3);
    w.start();
    arr y = kiln::empty({rows});
    for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
        const slice row{starts[i], starts[i + 1]};
        y(i) = dot(value(row), take(x, column(row)));
    }
    w.finish(y);
}

// The whole product at once, from coordinates sorted by row.
void spmv_coo(watch& w) {
    const int rows = w.pick(1 << 20, 7), entries = rows * 16;
    gpu_array<i64> row = floor_divide(arange(entries), 16), column = arange(entries) * 7919 % rows;
    arr value = noise({entries}, 2), x = noise({rows}, 3);
    w.start();
    arr y = zeros({rows});
    add_at(y, row, value * take(x, column));
    w.finish(y);
}

void durbin(watch& w) {
    const int n = w.pick(3000, 9);
    arr r = 0.4 / pow(1.0 + arange(n), 2);
    w.start();
    arr y = empty_like(r), reflection = -r(0), error = ones({});
    y(0) = reflection;
    for (int k = 1; k < n; ++k) {
        const slice known{0, k};
        error *= 1.0 - reflection * reflection;
        reflection = -(r(k) + dot(flip(r(known)), y(known))) / error;
        y(known) += reflection * flip(y(known));
        y(k) = reflection;
    }
    w.finish(y);
}

} // namespace

std::vector<program> loop_programs() {
    return {{"conv2d", conv2d, 4709.897879},     {"floyd_warshall", floyd_warshall, 124045.5},
            {"go_fast", go_fast, 1327.238568},   {"spmv_rows", spmv_rows, 6.890607687},
            {"spmv_coo", spmv_coo, 79.65239741}, {"durbin", durbin, 0.5753995896}};
}

} // namespace programs
