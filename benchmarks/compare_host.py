"""Times the host device beside NumPy, both on one core, and prints a table.

Usage: compare_host.py KILN_BENCHMARK [NAME...] It needs NumPy 2 and SciPy.
"""

import os
import statistics
import sys
import timeit
from collections.abc import Callable
from functools import partial

import linalg_peers
import numpy
from compare import json_from
from formulas import FORMULAS, Array

LIBRARY_ROWS = [
    "matmul float32 1 2048",
    "matmul float64 1 2048",
    "solve float64 1 2048",
    "fft2 complex64 1 4096",
]


def in_numpy(name: str) -> Callable[[], Array]:
    if name.startswith("linalg "):
        return linalg_peers.call_of(name, numpy, numpy.asarray)
    row, random = FORMULAS[name], numpy.random.default_rng(1)
    arrays = [(random.random(shape, numpy.float32) + 0.5).astype(row.dtype) for shape in row.shapes]
    if row.has_pixels_first:
        arrays[0] = random.integers(256, size=row.shapes[0], dtype=numpy.uint8)
    return partial(row.function, numpy, *arrays)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if len(cores := os.sched_getaffinity(0)) > 1:
        # NumPy's BLAS has counted the cores already, so this starts again.
        os.sched_setaffinity(0, [max(cores)])
        os.execv(sys.executable, [sys.executable, *sys.argv])
    print("| Workload | kiln, ms | NumPy, ms | kiln ÷ NumPy |\n|---|--:|--:|--:|")
    for wanted in sys.argv[2:] or [*FORMULAS, *(f"linalg={row}" for row in LIBRARY_ROWS)]:
        rows = json_from([sys.argv[1], "--json", wanted], KILN_DEVICE="host")
        for name in [name for name in rows if name not in ("device", "copy")]:
            own, theirs = (
                rows[name]["us"] / 1e6,
                statistics.median(timeit.repeat(in_numpy(name), number=1, repeat=3)),
            )
            print(f"| {name} | {own * 1e3:,.1f} | {theirs * 1e3:,.1f} | {own / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
