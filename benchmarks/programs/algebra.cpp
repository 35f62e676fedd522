#include "program.hpp"

#include <kiln/linalg.hpp>

namespace programs {
namespace {

const double alpha = 1.5, beta = 1.2;

void gemver(watch& w) {
    const int n = w.pick(8000, 9);
    arr a = noise({n, n}, 1), u1 = noise({n}, 2), v1 = noise({n}, 3), u2 = noise({n}, 4), v2 = noise({n}, 5),
        y = noise({n}, 6), z = noise({n}, 7), x = zeros({n}), out = zeros({n});
    w.start();
    a += u1(all, newaxis) * v1 + u2(all, newaxis) * v2;
    x += matmul(beta * y, a) + z;
    out += matmul(alpha * a, x);
    w.finish(out, a);
}

void atax(watch& w) {
    const int m = w.pick(14000, 7), n = w.pick(18000, 9);
    arr a = noise({m, n}, 1), x = noise({n}, 2);
    w.start();
    arr y = matmul(matmul(a, x), a);
    w.finish(y);
}

void gesummv(watch& w) {
    const int n = w.pick(11200, 9);
    arr a = noise({n, n}, 1), b = noise({n, n}, 2), x = noise({n}, 3);
    w.start();
    arr y = matmul(alpha * a, x) + matmul(beta * b, x);
    w.finish(y);
}

void k2mm(watch& w) {
    const int i = w.pick(3200, 4), j = w.pick(3600, 5), k = w.pick(4400, 6), l = w.pick(4800, 7);
    arr a = noise({i, k}, 1), b = noise({k, j}, 2), c = noise({j, l}, 3), d = noise({i, l}, 4);
    w.start();
    d = matmul(matmul(alpha * a, b), c) + beta * d;
    w.finish(d);
}

void doitgen(watch& w) {
    const int r = w.pick(220, 3), q = w.pick(250, 4), p = w.pick(270, 5);
    arr a = noise({r, q, p}, 1), c = noise({p, p}, 2);
    w.start();
    a = reshape(matmul(reshape(a, {r, q, 1, p}), c), {r, q, p});
    w.finish(a);
}

void covariance(watch& w) {
    const int m = w.pick(1200, 6), n = w.pick(1400, 9);
    arr data = noise({n, m}, 1);
    w.start();
    data -= mean(data, 0);
    arr cov = zeros({m, m});
    for (int i = 0; i < m; ++i) {
        const slice rest{i, m};
        cov(rest, i) = cov(i, rest) = matmul(data(all, i), data(all, rest)) / (n - 1.0);
    }
    w.finish(cov);
}

void mlp(watch& w) {
    const int batch = 8, s0 = w.pick(30000, 7), s1 = w.pick(10000, 6), s2 = w.pick(1000, 5);
    using mat = gpu_array<float>;
    mat in = noise<float>({batch, 3}, 1), w1 = noise<float>({3, s0}, 2) - 0.5F, b1 = noise<float>({s0}, 3),
        w2 = (noise<float>({s0, s1}, 4) - 0.5F) * 0.02F, b2 = noise<float>({s1}, 5),
        w3 = (noise<float>({s1, s2}, 6) - 0.5F) * 0.02F, b3 = noise<float>({s2}, 7);
    w.start();
    auto x = maximum(matmul(in, w1) + b1, 0);
    x = maximum(matmul(x, w2) + b2, 0);
    x = matmul(x, w3) + b3;
    auto e = exp(x - max(x, {-1}, keepdims));
    mat out = e / sum(e, -1, keepdims);
    w.finish(out);
}

} // namespace

std::vector<program> algebra_programs() {
    return {{"gemver", gemver, 2251.961703},   {"atax", atax, 114.3412775},
            {"gesummv", gesummv, 149.7183397}, {"k2mm", k2mm, 661.7112853},
            {"doitgen", doitgen, 331.683347},  {"covariance", covariance, 6.413052658},
            {"mlp", mlp, 46.67270312}};
}

} // namespace programs
