"""The workloads of workloads.cpp in CuPy, PyTorch, torch.compile and JAX, timed in the same way."""

import contextlib
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import cupy
import jax
import jax.numpy as jnp
import numpy
import torch
from formulas import FORMULAS, SIZE, Array, Module, softmax


def histogram(xp: Module, x: Array) -> Array:
    return torch.histc(x, 256, 0.5, 1.5) if xp is torch else xp.histogram(x, 256, (0.5, 1.5))[0]


def largest(count: int, xp: Module, x: Array) -> Array:
    return torch.topk(x, count) if xp is torch else xp.sort(x)[..., -count:]


def draws(distribution: str, xp: Module) -> Array:
    if xp is torch:
        return (torch.rand if distribution == "uniform" else torch.randn)(2 * SIZE, device="cuda")
    draw = cupy.random.random if distribution == "uniform" else cupy.random.standard_normal
    return draw(2 * SIZE, dtype=cupy.float32)


@dataclass
class Workload:
    function: Callable[..., Array]
    shapes: list[tuple[int, ...]]
    dtype: Any = torch.float32
    has_pixels_first: bool = False
    has_indices_first: bool = False
    # For the rows of a group: the peers that take part.
    peers: tuple[str, ...] = ("CuPy", "PyTorch", "torch.compile", "JAX")

    def inputs(self) -> list[Array]:
        arrays = [(torch.rand(shape, device="cuda") + 0.5).to(self.dtype) for shape in self.shapes]
        if self.has_pixels_first:
            arrays[0] = torch.randint(256, self.shapes[0], device="cuda", dtype=torch.uint8)
        if self.has_indices_first:
            arrays[0] = torch.randint(self.shapes[1][0], self.shapes[0], device="cuda")
        return arrays


WORKLOADS = {
    **{
        name: Workload(row.function, row.shapes, getattr(torch, row.dtype), row.has_pixels_first)
        for name, row in FORMULAS.items()
    },
    "nearest_centroid": Workload(
        lambda xp, x, c: ((x[:, None, :] - c) ** 2).sum(2).argmin(1), [(1 << 20, 32), (16, 32)]
    ),
    "long_softmax": Workload(softmax, [(1024, 128256)]),
    "small_fma": Workload(lambda xp, a, b, c: a * b + c, [(1024,)] * 3),
    "small_sum_to_host": Workload(lambda xp, a: float(a.sum()), [(1024,)]),
}
ALGORITHM_WORKLOADS = {
    "cumsum": Workload(lambda xp, a: a.cumsum(0), [(SIZE,)]),
    "row_cumsum": Workload(lambda xp, a: a.cumsum(1), [(16384, 8192)]),
    "col_cumsum": Workload(lambda xp, a: a.cumsum(0), [(16384, 8192)]),
    "compress": Workload(lambda xp, a: a[a > 1.0], [(SIZE,)]),
    "sort": Workload(lambda xp, a: xp.sort(a), [(SIZE // 2,)]),
    "argsort": Workload(lambda xp, a: a.argsort(stable=True) if xp is torch else a.argsort(), [(SIZE // 2,)]),
    "row_sort": Workload(lambda xp, a: xp.sort(a), [(65536, 1024)]),
    "row_top_10": Workload(partial(largest, 10), [(8192, 8192)]),
    "top_100": Workload(partial(largest, 100), [(SIZE // 2,)]),
    "median": Workload(lambda xp, a: xp.median(a), [(SIZE // 2 + 1,)]),
    "take": Workload(lambda xp, i, a: xp.take(a, i), [(SIZE // 2,)] * 2, has_indices_first=True),
    "histogram": Workload(histogram, [(SIZE,)]),
    "uniform": Workload(partial(draws, "uniform"), []),
    "normal": Workload(partial(draws, "normal"), []),
}
# Every library passes these to cuBLAS or cuFFT. JAX is left out: it multiplies floats as TF32.
LIBRARY_WORKLOADS = {
    "matmul_half": Workload(lambda xp, a, b: a @ b, [(8192, 8192)] * 2, torch.float16),
    "matmul_float": Workload(lambda xp, a, b: a @ b, [(8192, 8192)] * 2),
    "fft2": Workload(lambda xp, z: xp.fft.fft2(z), [(4096, 4096)], torch.complex64),
}
FUSED = set(WORKLOADS) - {"small_sum_to_host"}
WORKLOADS |= ALGORITHM_WORKLOADS | LIBRARY_WORKLOADS


def microseconds_per_call(call: Callable[[], Array], calls: int) -> float:
    """The median of 7 batches, or of 3 single calls for one that takes over 5 ms; over 100 ms, one call."""

    def batch(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            result = call()
        if isinstance(result, tuple):
            result = result[0]
        result.block_until_ready() if isinstance(result, jax.Array) else torch.cuda.synchronize()
        return (time.perf_counter() - start) / count * 1e6

    batch(1)
    # JAX and torch.compile may still tune on a second call.
    once = batch(1)
    if once > 100_000 and (once := batch(1)) > 100_000:
        return once
    return statistics.median(
        [batch(1) for _ in range(3)] if once > 5000 else [batch(calls) for _ in range(7)]
    )


def time_workload(name: str) -> dict[str, float]:
    return time_peers(WORKLOADS[name], name in FUSED or name in ("cumsum", "sort"), name.startswith("small"))


def time_peers(work: Workload, is_fused: bool, is_small: bool = False) -> dict[str, float]:
    function, tensors = work.function, work.inputs()
    jax.config.update("jax_enable_x64", work.dtype == torch.float64)
    torch.cuda.synchronize()
    calls = {
        "CuPy": partial(function, cupy, *map(cupy.from_dlpack, tensors)),
        "PyTorch": partial(function, torch, *tensors),
    }
    if is_fused:
        torch.compiler.reset()
        calls["torch.compile"] = partial(
            torch.compile(lambda *a: function(torch, *a), dynamic=False), *tensors
        )
        calls["JAX"] = partial(jax.jit(partial(function, jnp)), *map(jnp.from_dlpack, tensors))
    count = 2000 if is_small else 20
    times = {peer: microseconds_per_call(call, count) for peer, call in calls.items() if peer in work.peers}
    cupy.get_default_memory_pool().free_all_blocks()
    torch.cuda.empty_cache()
    return times


def time_in_libraries(
    call_for: Callable[[Module, Callable[[Array], Array]], Callable[[], Array]],
) -> dict[str, float]:
    """In CuPy and PyTorch, each given its module and a way to upload, unless it fails on so many."""
    times = {}
    for peer, xp, upload in [
        ("CuPy", cupy, cupy.asarray),
        ("PyTorch", torch, partial(torch.tensor, device="cuda")),
    ]:
        with contextlib.suppress(RuntimeError, MemoryError):
            times[peer] = microseconds_per_call(call_for(xp, upload), 5)
        cupy.get_default_memory_pool().free_all_blocks()
        torch.cuda.empty_cache()
    return times


def transfer_rates() -> dict[str, dict[str, float]]:
    """GB/s for 512 MiB of pageable memory."""
    host = numpy.arange(SIZE, dtype=numpy.int32)
    wrapped, on_cupy = torch.from_numpy(host), cupy.asarray(host)
    on_torch = wrapped.cuda()
    calls: dict[str, dict[str, Callable[[], Array]]] = {
        "upload": {
            "CuPy": lambda: cupy.asarray(host),
            "PyTorch": wrapped.cuda,
            "JAX": lambda: jax.device_put(host),
        },
        "download": {"CuPy": lambda: on_cupy.get(out=host), "PyTorch": lambda: wrapped.copy_(on_torch)},
    }
    return {
        way: {peer: host.nbytes / microseconds_per_call(call, 1) / 1e3 for peer, call in peers.items()}
        for way, peers in calls.items()
    }
