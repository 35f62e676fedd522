"""The rows of lambda_workloads.cpp that JAX has a spelling for."""

import jax
import jax.numpy as jnp
from formulas import SIZE, Array, Module
from jax import lax
from peers import Workload


def mandelbrot(xp: Module) -> Array:
    def count(c: Array) -> Array:
        return lax.while_loop(
            lambda s: (s[1] < 500) & (abs(s[0]) < 2), lambda s: (s[0] * s[0] + c, s[1] + 1), (c * 0, 0)
        )[1]

    steps = jnp.arange(4096, dtype=jnp.float32) * (3 / 4096)
    return jax.vmap(count)(((steps - 2) + (steps[:, None] - 1.5) * 1j).ravel())


def implied_volatility(xp: Module, spread_of_strikes: Array, years: Array, volatility: Array) -> Array:
    def solve(strike: Array, root: Array, true_sigma: Array) -> Array:
        def priced(sigma: Array) -> tuple[Array, Array]:
            d = -jnp.log(strike) / (sigma * root) + 0.5 * sigma * root
            normal = [0.5 * (1 + lax.erf(each * 0.70710678)) for each in (d, d - sigma * root)]
            return normal[0] - strike * normal[1], d

        price = priced(true_sigma)[0]

        def improve(state: tuple[Array, ...]) -> tuple[Array, ...]:
            value, d = priced(state[0])
            step = (value - price) / (root * 0.39894228 * jnp.exp(-0.5 * d * d))
            return state[0] - step, step, state[2] + 1

        start = (jnp.float32(0.5), jnp.float32(1), 0)
        return lax.while_loop(lambda s: (s[2] < 30) & (abs(s[1]) > 1e-4), improve, start)[0]

    return jax.vmap(solve)(0.8 + 0.2 * spread_of_strikes, jnp.sqrt(years), 0.3 * volatility)


def oscillator(mu: Array) -> Array:
    def force(x: Array, v: Array) -> Array:
        return mu * (1 - x * x) * v - x

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        t, x, v, wanted = state
        h, a1 = jnp.minimum(wanted, 10 - t), force(x, v)
        v2 = v + 0.5 * h * a1
        a2 = force(x + 0.5 * h * v, v2)
        v3 = v + 0.75 * h * a2
        a3 = force(x + 0.75 * h * v2, v3)
        xn, vn = x + h * (2 / 9 * v + v2 / 3 + 4 / 9 * v3), v + h * (2 / 9 * a1 + a2 / 3 + 4 / 9 * a3)
        ex = -5 / 72 * v + v2 / 12 + v3 / 9 - vn / 8
        ev = -5 / 72 * a1 + a2 / 12 + a3 / 9 - force(xn, vn) / 8
        error = h * jnp.maximum(abs(ex), abs(ev)) * 1e5
        kept = (jnp.where(error <= 1, new, old) for new, old in [(t + h, t), (xn, x), (vn, v)])
        return *kept, h * jnp.clip(0.9 * error ** (-1 / 3), 0.2, 5)

    return lax.while_loop(lambda s: s[0] < 10, step, tuple(map(jnp.float32, (0, 2, 0, 0.01))))[1]


def horner(xp: Module, x: Array, terms: Array) -> Array:
    return lax.fori_loop(0, 64, lambda i, p: p * (x - 0.5) + terms[i], x * 0)


def recursive_filter(xp: Module, doubled: Array, b: Array) -> Array:
    return lax.associative_scan(lambda p, q: (p[0] * q[0], p[1] * q[0] + q[1]), (doubled / 2, b))[1]


def least_of_all(xp: Module, x: Array) -> Array:
    # XLA takes the operands in any order.
    def lesser(earlier: tuple[Array, ...], later: tuple[Array, ...]) -> tuple[Array, ...]:
        (a, i, m), (b, j, n) = earlier, later
        index = jnp.where(a == b, jnp.minimum(i, j), jnp.where(b < a, j, i))
        return jnp.minimum(a, b), index, jnp.where(a == b, m + n, jnp.where(b < a, n, m))

    values = (x, jnp.arange(x.size, dtype=jnp.int32), jnp.ones(x.size, jnp.int32))
    return lax.reduce(values, (jnp.float32(jnp.inf), jnp.int32(-1), jnp.int32(0)), lesser, (0,))


JAX = ("JAX",)
WORKLOADS = {
    "mandelbrot": Workload(mandelbrot, [], peers=JAX),
    "implied_volatility": Workload(implied_volatility, [(1 << 24,)] * 3, peers=JAX),
    "oscillators": Workload(lambda xp, mu: jax.vmap(oscillator)(mu), [(1 << 20,)], peers=JAX),
    "horner": Workload(horner, [(1 << 26,), (64,)], peers=JAX),
    "recursive_filter": Workload(recursive_filter, [(SIZE,)] * 2, peers=JAX),
    "least_of_all": Workload(least_of_all, [(SIZE,)], peers=JAX),
}
