"""The lattice-Boltzmann example in NumPy, CuPy and JAX.

Usage: lattice_boltzmann.py time HEIGHT prints the time of a step in CuPy and JAX.
       lattice_boltzmann.py save HEIGHT STEPS FILE.npy saves NumPy's last densities, for the example to check.
"""

import sys
from functools import partial
from typing import Any

import numpy

Array = Any
DIRECTIONS = [(x, y, 4 / 9 / 4 ** (abs(x) + abs(y))) for y in (-1, 0, 1) for x in (-1, 0, 1)]
INFLOW, REYNOLDS_NUMBER = 0.1, 150


def equilibrium(way: tuple[int, int, float], density: Array, across: Array, down: Array) -> Array:
    along = 3 * (way[0] * across + way[1] * down)
    return way[2] * density * (1 + along + along * along / 2 - 1.5 * (across * across + down * down))


def start(height: int) -> list[Array]:
    """The particles, and where the cylinder and the inlet are."""
    x, y = numpy.arange(4 * height), numpy.arange(height)[:, None]
    is_solid = (x - height) ** 2 + (y - 0.47 * height) ** 2 < (height / 10) ** 2
    particles = [numpy.full(is_solid.shape, equilibrium(way, 1, INFLOW, 0), "f4") for way in DIRECTIONS]
    return [numpy.stack(particles), is_solid, x == 0]


def arriving(xp: Any, particles: Array) -> list[Array]:
    return [xp.roll(particles[i], (y, x), (0, 1)) for i, (x, y, _) in enumerate(DIRECTIONS)]


def step(xp: Any, particles: Array, is_solid: Array, is_inlet: Array) -> Array:
    rate = 1 / (3 * INFLOW * 2 * (len(is_solid) / 10) / REYNOLDS_NUMBER + 0.5)
    f = arriving(xp, particles)
    density = sum(f)
    across = (f[2] + f[5] + f[8] - f[0] - f[3] - f[6]) / density
    down = (f[6] + f[7] + f[8] - f[0] - f[1] - f[2]) / density
    results = []
    for i, way in enumerate(DIRECTIONS):
        collided = f[i] + rate * (equilibrium(way, density, across, down) - f[i])
        entering = numpy.float32(equilibrium(way, 1, INFLOW, 0))
        results.append(xp.where(is_inlet, entering, xp.where(is_solid, f[8 - i], collided)))
    return xp.stack(results)


def time_peers(height: int) -> None:
    # Saving needs none of these.
    import cupy
    import jax
    import jax.numpy as jnp
    from peers import microseconds_per_call

    arrays = start(height)
    by_cupy = microseconds_per_call(partial(step, cupy, *map(cupy.asarray, arrays)), 20)

    def many_steps(particles: Array, *masks: Array) -> Array:
        return jax.lax.fori_loop(0, 100, lambda _, now: step(jnp, now, *masks), particles)

    by_jax = microseconds_per_call(partial(jax.jit(many_steps), *map(jnp.asarray, arrays)), 2) / 100
    print(f"us a step: CuPy {by_cupy:.1f}, JAX {by_jax:.1f}")


def main() -> None:
    match sys.argv[1:]:
        case ["time", height]:
            time_peers(int(height))
        case ["save", height, steps, path]:
            particles, *masks = start(int(height))
            for _ in range(int(steps)):
                particles = step(numpy, particles, *masks)
            numpy.save(path, sum(arriving(numpy, particles)))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
