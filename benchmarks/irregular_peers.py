"""The rows of irregular_workloads.cpp in CuPy and PyTorch."""

from collections.abc import Callable
from functools import partial

import cupy
import cupyx.scipy.sparse
import cupyx.scipy.sparse.linalg
import torch

Call = Callable[[], object]
Calls = dict[str, Call]


def scrambled(count: int, divisor: int, limit: int) -> torch.Tensor:
    return torch.arange(count, device="cuda") * 2654435761 // divisor % limit


def keys(kind: str, *shape: int) -> torch.Tensor:
    x = torch.randn(shape, device="cuda")
    return {"random": x, "sorted": x.sort().values, "constant": x * 0 + 1, "tied": x.floor()}[kind]


def masked_fill() -> Calls:
    x = torch.rand(1 << 26, device="cuda") + 0.5
    target = x.clone()
    return {"PyTorch": lambda: target.__setitem__(x < 1, 0)}


def one_from_each_row() -> Calls:
    x, row = torch.rand(1 << 22, 8, device="cuda"), torch.arange(1 << 22, device="cuda")
    column = scrambled(1 << 22, 8192, 8)
    return {"PyTorch": lambda: x[row, column]}


def largest(rows: int, length: int, count: int, kind: str = "random") -> Calls:
    return {"PyTorch": partial(torch.topk, keys(kind, rows, length), count)}


def middle(kind: str) -> Calls:
    x = keys(kind, (1 << 26) + 1)
    return {"CuPy": partial(cupy.median, cupy.asarray(x)), "PyTorch": x.median}


def quartiles() -> Calls:
    return {"CuPy": partial(cupy.quantile, cupy.asarray(keys("random", (1 << 26) + 1)), [0.25, 0.75, 0.5])}


def nearest_10() -> Calls:
    queries, points = torch.rand(2048, 128, device="cuda"), torch.rand(100_010, 128, device="cuda")
    return {
        "PyTorch": lambda: torch.addmm((points**2).sum(1), queries, points.T, alpha=-2).topk(
            10, largest=False
        )
    }


def counted(crowded_tenths: int) -> Calls:
    bins = torch.where(scrambled(1 << 25, 8192, 10) < crowded_tenths, 7, scrambled(1 << 25, 512, 65536)).int()
    return {
        "CuPy": partial(cupy.bincount, cupy.asarray(bins), minlength=65536),
        "PyTorch": partial(torch.bincount, bins, minlength=65536),
    }


def added(dtype: torch.dtype, count: int, crowded: int) -> Calls:
    indices = scrambled(count, 8192, crowded) * (100_000 // crowded)
    amounts = (torch.arange(count, device="cuda") % 3 - 1).to(dtype)
    return {
        "PyTorch": partial(torch.zeros(100_000, dtype=dtype, device="cuda").index_add_, 0, indices, amounts)
    }


def offsets_for(length: int, count: int) -> torch.Tensor:
    i = torch.arange(count, device="cuda")
    lengths = i * 0 + length if length > 0 else (i % 64 == 0) * -length
    if length == 0:
        lengths = 1_000_003 // (scrambled(count, 1, 1_000_003) + 1)
    starts = lengths.cumsum(0) - lengths
    return torch.cat([starts[starts < count], torch.tensor([count], device="cuda")])


def segments(length: int, *columns: int) -> Calls:
    x = torch.rand((1 << 26) // max(columns, default=1), *columns, device="cuda")
    offsets = offsets_for(length, len(x))
    return {"PyTorch": lambda: torch.segment_reduce(x * x, "sum", offsets=offsets, unsafe=True)}


def poisson(side: int, dtype: type) -> cupyx.scipy.sparse.csr_matrix:
    line = cupyx.scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side), dtype=dtype)
    return cupyx.scipy.sparse.kronsum(line, line, format="csr").astype(dtype)


def power_law_graph(entries: int) -> cupyx.scipy.sparse.csr_matrix:
    offsets = cupy.asarray(offsets_for(0, entries).int())
    nodes = len(offsets) - 1
    parts = cupy.random.random(entries, dtype=cupy.float32), cupy.random.randint(0, nodes, entries), offsets
    m = cupyx.scipy.sparse.csr_matrix(parts, shape=(nodes, nodes))
    m.sum_duplicates()
    return m


def times_vector(m: cupyx.scipy.sparse.csr_matrix) -> Calls:
    return {"CuPy": partial(m.dot, cupy.random.random(m.shape[1], dtype=m.dtype))}


def cg_100_iterations(side: int) -> Calls:
    m, b = poisson(side, cupy.float64), cupy.random.random(side * side)
    return {"CuPy": lambda: cupyx.scipy.sparse.linalg.cg(m, b, atol=0, maxiter=100)}


# Each makes its inputs, and gives the calls to time.
WORKLOADS: dict[str, Callable[[], Calls]] = {
    "masked_fill": masked_fill,
    "one_from_each_row": one_from_each_row,
    "top_10_of_rows": partial(largest, 8192, 8192, 10),
    "top_50_of_tokens": partial(largest, 256, 128_256, 50),
    "top_100_of_all": partial(largest, 1, 1 << 26, 100),
    "top_100_of_sorted": partial(largest, 1, 1 << 26, 100, "sorted"),
    "top_10_of_constant": partial(largest, 8192, 8192, 10, "constant"),
    **{f"median_of_{kind}": partial(middle, kind) for kind in ["random", "sorted", "constant", "tied"]},
    "quartiles": quartiles,
    "nearest_10": nearest_10,
    "bincount_crowded": partial(counted, 9),
    "bincount_even": partial(counted, 0),
    "add_at_halves": partial(added, torch.float16, 1 << 16, 16),
    "add_at_crowded": partial(added, torch.float32, 1 << 24, 16),
    "add_at_even": partial(added, torch.float32, 1 << 24, 100_000),
    "segments_of_3": partial(segments, 3),
    "segments_of_100": partial(segments, 100),
    "segments_huge": partial(segments, 10_000_000),
    "segments_empty": partial(segments, -128),
    "segments_power_law": partial(segments, 0),
    "segments_of_rows": partial(segments, 0, 64),
    "spmv_poisson": lambda: times_vector(poisson(4096, cupy.float32)),
    "spmv_poisson_double": lambda: times_vector(poisson(2048, cupy.float64)),
    "spmv_power_law": lambda: times_vector(power_law_graph(1 << 25)),
    "cg_512": partial(cg_100_iterations, 512),
    "cg_2048": partial(cg_100_iterations, 2048),
}
