#include "program.hpp"

namespace programs {
namespace {

using cplx = std::complex<double>;

void azimint_hist(watch& w) {
    const int n = w.pick(40'000'000, 200), bins = w.pick(1000, 5);
    arr data = noise({n}, 1), radius = sqrt(noise({n}, 2) + 1e-3 * noise({n}, 3));
    w.start();
    const double low = min(radius).item(), high = max(radius).item();
    arr out = histogram(radius, bins, low, high, data) / maximum(histogram(radius, bins, low, high), 1);
    w.finish(out);
}

// Escaped points leave the arrays.
void mandelbrot2(watch& w) {
    const int n = w.pick(1000, 12), steps = w.pick(200, 10);
    w.start();
    gpu_array<cplx> c = ravel(linspace(-2.25, 0.75, n) + linspace(-1.25, 1.25, n)(all, newaxis) * cplx{0, 1});
    auto where_from = arange(n * n);
    auto count = zeros<i64>({n * n});
    auto z = zeros_like(c), last = zeros_like(c);
    for (int t = 0; t < steps && z.size() > 0; ++t) {
        z = z * z + c;
        auto out = eval(abs(z) > 2.0);
        auto places = compress(out, where_from);
        put(count, places, t + 1);
        put(last, places, compress(out, z));
        z = compress(!out, z);
        c = compress(!out, c);
        where_from = compress(!out, where_from);
    }
    w.finish(count, abs(last));
}

void softmax(watch& w) {
    const int n = w.pick(512, 5);
    auto x = noise<float>({w.pick(64, 2), w.pick(16, 3), n, n}, 1);
    w.start();
    auto e = exp(x - max(x, {-1}, keepdims));
    gpu_array<float> p = e / sum(e, -1, keepdims);
    w.finish(p);
}

void arc_distance(watch& w) {
    const int n = w.pick(10'000'000, 30);
    arr lat1 = noise({n}, 1), lon1 = noise({n}, 2), lat2 = noise({n}, 3), lon2 = noise({n}, 4);
    w.start();
    auto h = pow(sin((lat2 - lat1) / 2), 2) + cos(lat1) * cos(lat2) * pow(sin((lon2 - lon1) / 2), 2);
    arr d = 2 * arctan2(sqrt(h), sqrt(1 - h));
    w.finish(d);
}

void compute(watch& w) {
    const int n = w.pick(12500, 7);
    gpu_array<i64> a = astype<i64>(noise({n, n}, 1) * 20), b = astype<i64>(noise({n, n}, 2) * 20);
    w.start();
    gpu_array<i64> out = clip(a, 2, 10) * 4 + b * 3 + 9;
    w.finish(out);
}

} // namespace

std::vector<program> bulk_programs() {
    return {{"azimint_hist", azimint_hist, 10.79823951},
            {"mandelbrot2", mandelbrot2, 4401.187217},
            {"softmax", softmax, 177.1330434},
            {"arc_distance", arc_distance, 80.27937383},
            {"compute", compute, 17784}};
}

} // namespace programs
