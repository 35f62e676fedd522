"""The rows of linalg_cases.cpp in CuPy, PyTorch and NumPy."""

from collections.abc import Callable
from functools import partial

import numpy
from formulas import Array, Module

FUNCTIONS: dict[str, Callable[[Module, Array, Array], Array]] = {
    "solve": lambda xp, a, b: xp.linalg.solve(a, b),
    "inv": lambda xp, a, b: xp.linalg.inv(a),
    "det": lambda xp, a, b: xp.linalg.det(a),
    "cholesky": lambda xp, a, b: xp.linalg.cholesky(a),
    "eigh": lambda xp, a, b: xp.linalg.eigh(a),
    "svd": lambda xp, a, b: xp.linalg.svd(a),
    "qr": lambda xp, a, b: xp.linalg.qr(a),
    "fft2": lambda xp, a, b: xp.fft.fft2(a),
    "matmul": lambda xp, a, b: a @ a,
}


def call_of(name: str, xp: Module, from_numpy: Callable[[Array], Array]) -> Callable[[], Array]:
    """From a row's name, such as "linalg solve float32 4000 3": a function, a type, a count and a side."""
    _, function, dtype, count_text, side_text = name.split()
    count, side = int(count_text), int(side_text)
    # Repeating a few thousand matrices keeps the host's share of the work short.
    distinct = min(count, max(1, (1 << 20) // side**2))
    parts = numpy.random.default_rng(1).uniform(-1, 1, (2, distinct, side, side))
    a = parts[0] + 1j * parts[1] if dtype.startswith("complex") else parts[0]
    if function == "cholesky":
        a = a + a.conj().swapaxes(1, 2) + 3 * side * numpy.eye(side)
    matrices = xp.tile(from_numpy(a.astype(dtype)), (-(-count // distinct), 1, 1))[:count]
    sides = matrices[..., :1] + 1
    if count == 1:
        matrices, sides = matrices[0], sides[0]
    return partial(FUNCTIONS[function], xp, matrices, sides)
