// Solves Poisson's equation on the unit square by conjugate gradients. The scalars stay on the device in
// rank-0 arrays, so ten iterations are one graph, and the host looks at the residual only between launches.

#include <kiln/kiln.hpp>

using kiln::slice;

int main() {
    constexpr int cells = 24;
    const slice inner{1, -1}, before{0, -2}, after{2, {}};

    // The five-point stencil is exact for this solution, which is 0 on the boundary.
    const auto places = kiln::eval(kiln::linspace<double>(0, 1, cells + 1)(inner));
    const auto along = places * (1 - places);
    const auto down = along(kiln::all, kiln::newaxis);
    const auto solution = down * along;

    kiln::gpu_array<double> r = 2 * (down + along) / (cells * cells);
    auto x = zeros_like(r);
    auto q = zeros_like(r);
    auto padded = kiln::zeros<double>({cells + 1, cells + 1});
    kiln::gpu_view<double> p = padded(inner, inner);
    p.assign(r);
    auto residual = kiln::eval(sum(r * r));

    constexpr int iterations_in_graph = 10;
    const auto iterations = kiln::graph::record([&] {
        for (int i = 0; i < iterations_in_graph; ++i) {
            q = 4 * p - padded(before, inner) - padded(after, inner) - padded(inner, before) -
                padded(inner, after);
            const auto step = kiln::eval(residual / sum(p * q));
            kiln::tie(x, r).assign(x + step * p, r - step * q);
            const auto next = kiln::eval(sum(r * r));
            p = r + next / residual * p;
            residual = next;
        }
    });

    int done = 0;
    for (; done < 200 && residual.item() > 1e-22; done += iterations_in_graph) iterations.launch();
    const double error = max(abs(x - solution)).item();
    fmt::print("{} iterations, {} kernels in the graph, largest error {:.1e}\n", done, iterations.size(),
               error);
    return error < 1e-10 ? 0 : 1;
}
