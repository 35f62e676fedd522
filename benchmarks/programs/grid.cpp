#include "program.hpp"

namespace programs {
namespace {

void jacobi_1d(watch& w) {
    const int n = w.pick(32000, 37), steps = w.pick(4000, 5);
    arr a = noise({n}, 1), b = noise({n}, 2);
    w.start();
    for (int t = 0; t < steps; ++t) {
        b(mid) = 0.33333 * (a(lo) + a(mid) + a(hi));
        a(mid) = 0.33333 * (b(lo) + b(mid) + b(hi));
    }
    w.finish(a);
}

void jacobi_2d(watch& w) {
    const int n = w.pick(2800, 13), steps = w.pick(400, 3);
    arr a = noise({n, n}, 1), b = noise({n, n}, 2);
    auto smooth = [](arr& to, const arr& f) {
        to(mid, mid) = 0.2 * (f(mid, mid) + f(mid, lo) + f(mid, hi) + f(hi, mid) + f(lo, mid));
    };
    w.start();
    for (int t = 0; t < steps; ++t) smooth(b, a), smooth(a, b);
    w.finish(a);
}

void heat_3d(watch& w) {
    const int n = w.pick(120, 7), steps = w.pick(500, 3);
    arr a = noise({n, n, n}, 1), b = noise({n, n, n}, 2);
    auto diffuse = [](arr& to, const arr& f) {
        auto c = f(mid, mid, mid);
        to(mid, mid, mid) = c + 0.125 * (f(hi, mid, mid) - 2.0 * c + f(lo, mid, mid)) +
                            0.125 * (f(mid, hi, mid) - 2.0 * c + f(mid, lo, mid)) +
                            0.125 * (f(mid, mid, hi) - 2.0 * c + f(mid, mid, lo));
    };
    w.start();
    for (int t = 0; t < steps; ++t) diffuse(b, a), diffuse(a, b);
    w.finish(a);
}

// A tridiagonal solve in each column.
void vadv(watch& w) {
    const int n = w.pick(256, 4), depth = w.pick(160, 6);
    const double rate = 3.0;
    arr stage = noise({n, n, depth}, 1), u = noise({n, n, depth}, 2), wind = noise({n + 1, n, depth}, 3),
        pos = noise({n, n, depth}, 4), tend = noise({n, n, depth}, 5);
    w.start();
    arr c = kiln::empty({n, n, depth}), d = kiln::empty({n, n, depth});
    auto face = [&](int k) { return 0.125 * (wind(tail, all, k) + wind(head, all, k)); };
    auto forcing = [&](int k) { return rate * pos(all, all, k) + tend(all, all, k) + stage(all, all, k); };
    {
        auto up = face(1);
        c(all, all, 0) = up;
        d(all, all, 0) = forcing(0) - up * (u(all, all, 1) - u(all, all, 0));
        arr scale = 1.0 / (rate - c(all, all, 0));
        c(all, all, 0) *= scale;
        d(all, all, 0) *= scale;
    }
    for (int k = 1; k < depth - 1; ++k) {
        auto down = -face(k), up = face(k + 1);
        c(all, all, k) = up;
        auto centre = rate - down - c(all, all, k);
        d(all, all, k) = forcing(k) - down * (u(all, all, k - 1) - u(all, all, k)) -
                         up * (u(all, all, k + 1) - u(all, all, k));
        arr scale = 1.0 / (centre - c(all, all, k - 1) * down);
        c(all, all, k) *= scale;
        d(all, all, k) = (d(all, all, k) - d(all, all, k - 1) * down) * scale;
    }
    const int top = depth - 1;
    auto down = -face(top);
    d(all, all, top) =
        (forcing(top) - down * (u(all, all, top - 1) - u(all, all, top)) - d(all, all, top - 1) * down) /
        (rate - down - c(all, all, top - 1) * down);
    arr x = eval(d(all, all, top));
    stage(all, all, top) = rate * (x - pos(all, all, top));
    for (int k = top - 1; k >= 0; --k) {
        x = d(all, all, k) - c(all, all, k) * x;
        stage(all, all, k) = rate * (x - pos(all, all, k));
    }
    w.finish(stage);
}

const double rho = 1.0, nu = 0.1;

// Each takes the columns it works on: centre, west and east, as slices or as integers.
auto divergence(const arr& u, const arr& v, double h, double dt, auto c, auto west, auto east) {
    auto ux = (u(mid, east) - u(mid, west)) / (2 * h), uy = (u(hi, c) - u(lo, c)) / (2 * h);
    auto vx = (v(mid, east) - v(mid, west)) / (2 * h), vy = (v(hi, c) - v(lo, c)) / (2 * h);
    return rho * ((ux + vy) / dt - pow(ux, 2) - 2 * uy * vx - pow(vy, 2));
}
auto relaxed(const arr& p, const arr& b, double h, auto c, auto west, auto east) {
    return ((p(mid, east) + p(mid, west)) * (h * h) + (p(hi, c) + p(lo, c)) * (h * h)) / (4 * h * h) -
           h * h / 4 * b(mid, c);
}
auto carried(const arr& f, const arr& u, const arr& v, double h, double dt, auto c, auto west, auto east) {
    auto here = f(mid, c);
    return here - u(mid, c) * dt / h * (here - f(mid, west)) - v(mid, c) * dt / h * (here - f(lo, c)) +
           nu * (dt / (h * h) * (f(mid, east) - 2 * here + f(mid, west)) +
                 dt / (h * h) * (f(hi, c) - 2 * here + f(lo, c)));
}

void cavity_flow(watch& w) {
    const int n = w.pick(101, 9), steps = w.pick(60, 3), sweeps = w.pick(50, 3);
    const double h = 2.0 / (n - 1), dt = 0.1 / ((n - 1) * (n - 1));
    arr u = zeros({n, n}), v = zeros({n, n}), p = zeros({n, n}), b = zeros({n, n});
    w.start();
    for (int t = 0; t < steps; ++t) {
        arr u0 = u, v0 = v;
        b(mid, mid) = divergence(u, v, h, dt, mid, lo, hi);
        for (int s = 0; s < sweeps; ++s) {
            arr p0 = p;
            p(mid, mid) = relaxed(p0, b, h, mid, lo, hi);
            p(all, -1) = p(all, -2);
            p(0, all) = p(1, all);
            p(all, 0) = p(all, 1);
            p(-1, all) = 0;
        }
        u(mid, mid) =
            carried(u0, u0, v0, h, dt, mid, lo, hi) - dt / (2 * rho * h) * (p(mid, hi) - p(mid, lo));
        v(mid, mid) =
            carried(v0, u0, v0, h, dt, mid, lo, hi) - dt / (2 * rho * h) * (p(hi, mid) - p(lo, mid));
        for (arr* f : {&u, &v}) (*f)(0, all) = 0, (*f)(all, 0) = 0, (*f)(all, -1) = 0;
        u(-1, all) = 1;
        v(-1, all) = 0;
    }
    w.finish(u, v, p);
}

// Conjugate gradients for a screened Poisson equation on a torus.
void poisson_cg(watch& w) {
    const int n = w.pick(512, 6), steps = w.pick(300, 3);
    arr r = noise({n, n}, 1), p = r, x = zeros({n, n});
    w.start();
    arr before = sum(r * r);
    for (int t = 0; t < steps; ++t) {
        arr q = 4.001 * p - roll(p, 1, 0) - roll(p, -1, 0) - roll(p, 1, 1) - roll(p, -1, 1);
        arr length = before / sum(p * q);
        x += length * p;
        r -= length * q;
        arr now = sum(r * r);
        p = r + now / before * p;
        before = now;
    }
    w.finish(x);
}

} // namespace

std::vector<program> grid_programs() {
    return {{"jacobi_1d", jacobi_1d, 82.03403943},     {"jacobi_2d", jacobi_2d, 466.7846576},
            {"heat_3d", heat_3d, 1029.300068},         {"vadv", vadv, 547.8625996},
            {"cavity_flow", cavity_flow, 53.95630157}, {"poisson_cg", poisson_cg, 1122.253824}};
}

} // namespace programs
