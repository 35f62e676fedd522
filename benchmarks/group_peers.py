"""The workloads of the groups, of einsum and of the sweep's stencils, for the peers."""

import itertools
import re
from collections.abc import Callable
from functools import partial

import cupy
import jax
import lambda_peers
import torch
from cupyx.scipy import ndimage
from formulas import SIZE, Array, Module, cast, stencil
from peers import Workload

SQUARE: list[tuple[int, ...]] = [(8192, 8192)]
TALL: list[tuple[int, ...]] = [(16384, 8192)]
FLAT: list[tuple[int, ...]] = [(SIZE,)]
IMAGE = (4096, 4096)
COMPILERS = ("torch.compile", "JAX")
EAGER = ("CuPy", "PyTorch")


def largest(xp: Module, x: Array, axis: int) -> Array:
    return xp.amax(x, axis, keepdims=True)


def softmax(axis: int, xp: Module, x: Array) -> Array:
    if xp is torch:
        return torch.softmax(x, axis)
    return xp.exp(x - largest(xp, x, axis)) / xp.exp(x - largest(xp, x, axis)).sum(axis, keepdims=True)


def log_sum_exp(xp: Module, x: Array) -> Array:
    return xp.log(xp.exp(x - largest(xp, x, 0)).sum(0)) + largest(xp, x, 0)


def batch_norm(xp: Module, x: Array) -> Array:
    return (x - x.mean((0, 2, 3), keepdims=True)) / xp.sqrt(x.var((0, 2, 3), keepdims=True) + 1e-5)


def red_points(xp: Module, u: Array) -> Array:
    means = 0.5 * (u[:, :-2:2] + u[:, 2::2])
    if hasattr(u, "at"):
        return u.at[:, 1:-1:2].set(means)
    u[:, 1:-1:2] = means
    return u


def cross_products(xp: Module, p: Array, q: Array) -> Array:
    return xp.stack([p[:, i] * q[:, j] - p[:, j] * q[:, i] for i, j in [(1, 2), (2, 0), (0, 1)]], 1)


def sine_series(terms: int, xp: Module, y: Array) -> Array:
    return sum((xp.sin(y * i) / i for i in range(2, terms + 1)), xp.sin(y))


def rolled_laplacian(xp: Module, u: Array) -> Array:
    return xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4 * u


def runge_kutta(xp: Module, u: Array) -> Array:
    k1 = rolled_laplacian(xp, u)
    k2 = rolled_laplacian(xp, u + 0.05 * k1)
    k3 = rolled_laplacian(xp, u + 0.05 * k2)
    return u + 0.1 / 6 * (k1 + 2 * k2 + 2 * k3 + rolled_laplacian(xp, u + 0.1 * k3))


def padded_laplacian(xp: Module, u: Array) -> Array:
    p = (
        torch.nn.functional.pad(u[None], (1,) * 4, mode="replicate")[0]
        if xp is torch
        else xp.pad(u, 1, "edge")
    )
    return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u


def places(x: Array, window: int) -> list[Array]:
    along_axes = [[slice(i, extent - window + 1 + i) for i in range(window)] for extent in x.shape]
    return [x[place] for place in itertools.product(*along_axes)]


def box(window: int, xp: Module, x: Array) -> Array:
    return sum(0.01 * (i % 13 + 1) * part for i, part in enumerate(places(x, window)))


def box_of_bytes(xp: Module, x: Array) -> Array:
    return cast(xp, sum(cast(xp, part, xp.int32) for part in places(x, 3)) // 9, xp.uint8)


def seven_points(xp: Module, x: Array) -> Array:
    near = places(x, 3)
    return 0.1 * (near[4] + near[22] + near[10] + near[16] + near[12] + near[14]) + 0.4 * near[13]


def nearest_point(xp: Module, x: Array, y: Array) -> Array:
    return torch.cdist(x, y).argmin(1)


def by_cupy(function: Callable[..., Array], *shapes: tuple[int, ...]) -> Workload:
    return Workload(lambda xp, *arrays: function(*arrays), list(shapes), peers=("CuPy",))


def by_torch(function: Callable[..., Array], shape: tuple[int, ...]) -> Workload:
    return Workload(lambda xp, x: function(x), [shape], peers=("PyTorch", "torch.compile"))


def sweep_stencil(name: str) -> Workload:
    """From a row's name, such as "stencil float32 (4737, 4737, 3) box 2 clamp"."""
    _, dtype, *sides, form, radius_text, edges = re.findall(r"\w+", name)
    extents, radius = tuple(map(int, sides)), int(radius_text)
    rank = sum(extent > 4 for extent in extents)
    shifts = list(itertools.product(range(-radius, radius + 1), repeat=rank))
    shifts = [shift for shift in shifts if form == "box" or shift.count(0) >= rank - 1]

    def weighted_sum(xp: Module, x: Array) -> Array:
        source = x if edges in ("slices", "roll") else padded(xp, x, rank, radius, edges)

        def neighbour(shift: tuple[int, ...]) -> Array:
            if edges == "roll":
                return xp.roll(x, tuple(-step for step in shift), tuple(range(rank)))
            return source[tuple(slice(radius + s, source.shape[i] - radius + s) for i, s in enumerate(shift))]

        wide = x.dtype if dtype == "float64" else xp.float32
        terms = ((i % 7 + 1) / 64 * cast(xp, neighbour(shift), wide) for i, shift in enumerate(shifts))
        return cast(xp, sum(terms), x.dtype)

    # torch.compile takes minutes to compile hundreds of taps.
    peers = COMPILERS if len(shifts) < 300 else ("JAX",)
    return Workload(weighted_sum, [extents], getattr(torch, dtype), peers=peers)


def padded(xp: Module, x: Array, rank: int, radius: int, edges: str) -> Array:
    if xp is not torch:
        return xp.pad(
            x, [(radius, radius)] * rank + [(0, 0)] * (x.ndim - rank), edges.replace("clamp", "edge")
        )
    if edges == "constant":
        return torch.nn.functional.pad(x, (0, 0) * (x.ndim - rank) + (radius, radius) * rank)
    # PyTorch's own pad lacks some modes, and cannot leave a last axis alone.
    for axis in range(rank):
        n = x.shape[axis]
        i = torch.arange(-radius, n + radius, device=x.device)
        turn = 1 if edges == "symmetric" else 0
        mirrored = torch.where(i < 0, -i - turn, torch.where(i >= n, 2 * n - 2 + turn - i, i))
        x = x.index_select(
            axis, i % n if edges == "wrap" else i.clamp(0, n - 1) if edges == "clamp" else mirrored
        )
    return x


def einsum(name: str) -> Workload:
    """From a row's name, such as "einsum float32 ij,jk->ik i=2 j=3 k=4"."""
    _, dtype, subscripts, *sizes = name.split()
    extents = {size[0]: int(size[2:]) for size in sizes}
    shapes = [tuple(extents[label] for label in group) for group in subscripts.split("->")[0].split(",")]

    def contract(xp: Module, *arrays: Array) -> Array:
        # JAX would otherwise multiply floats as TF32.
        with jax.default_matmul_precision("highest" if dtype == "float32" else None):
            return xp.einsum(subscripts, *arrays)

    return Workload(contract, shapes, getattr(torch, dtype), peers=("PyTorch", "JAX"))


def gravity(xp: Module, places: Array, masses: Array) -> Array:
    gaps = [places[:, axis] - places[:, axis, None] for axis in range(3)]
    strength = (sum(gap**2 for gap in gaps) + 0.01) ** -1.5
    return xp.concatenate([(gap * strength) @ masses for gap in gaps], 1)


def workload_named(name: str) -> Workload | None:
    """None for the rows of peers.py."""
    from_name = {"stencil": sweep_stencil, "einsum": einsum}.get(name.split()[0])
    return from_name(name) if from_name and " " in name else WORKLOADS.get(name)


WORKLOADS = {
    **lambda_peers.WORKLOADS,
    "gaussian": by_cupy(lambda a: ndimage.gaussian_filter(a, 2), IMAGE),
    "sobel_magnitude": by_cupy(lambda a: cupy.hypot(ndimage.sobel(a, 0), ndimage.sobel(a, 1)), IMAGE),
    "median_3x3": by_cupy(lambda a: ndimage.median_filter(a, 3), IMAGE),
    "median_5x5": by_cupy(lambda a: ndimage.median_filter(a, 5), IMAGE),
    "correlate_3x3": by_cupy(ndimage.correlate, IMAGE, (3, 3)),
    "correlate_5x5": by_cupy(ndimage.correlate, IMAGE, (5, 5)),
    "correlate_15x15": by_cupy(ndimage.correlate, IMAGE, (15, 15)),
    "correlate_31x31": by_cupy(ndimage.correlate, IMAGE, (31, 31)),
    "correlate_5x5x5": by_cupy(ndimage.correlate, (256, 256, 256), (5, 5, 5)),
    "taps_129": by_cupy(ndimage.correlate1d, (1 << 24,), (129,)),
    "taps_1025": by_cupy(ndimage.correlate1d, (1 << 24,), (1025,)),
    "col_taps_129": by_cupy(partial(ndimage.correlate1d, axis=0), IMAGE, (129,)),
    "moving_average": by_torch(lambda a: a.unfold(0, 20, 1).mean(-1), (1 << 26,)),
    "overlapping_pool": by_torch(lambda a: torch.nn.functional.max_pool2d(a, 3, 2), (4096, 113, 113)),
    "cumsum_double": Workload(lambda xp, a: a.cumsum(0), [(1 << 26,)], torch.float64, peers=EAGER),
    "narrow_col_cumsum": Workload(lambda xp, a: a.cumsum(0), [(1 << 25, 4)], peers=("CuPy", "JAX")),
    "col_cumsum_half": Workload(lambda xp, a: a.cumsum(0), TALL, torch.float16, peers=EAGER),
    "cumprod": Workload(lambda xp, a: a.cumprod(0), FLAT, peers=EAGER),
    "col_cumprod": Workload(lambda xp, a: a.cumprod(0), TALL, peers=EAGER),
    "prod": Workload(lambda xp, a: a.prod(), FLAT, peers=EAGER),
    "prod_half": Workload(lambda xp, a: a.prod(), FLAT, torch.float16, peers=EAGER),
    "norm": Workload(lambda xp, a: xp.linalg.norm(a), FLAT, peers=EAGER),
    "unit_rows": Workload(lambda xp, a: a / xp.linalg.norm(a, axis=1, keepdims=True), TALL, peers=EAGER),
    "softmax_twice": Workload(partial(softmax, 1), SQUARE),
    "col_softmax": Workload(partial(softmax, 0), SQUARE),
    "col_log_sum_exp": Workload(log_sum_exp, SQUARE),
    "written_variance": Workload(lambda xp, a: ((a - a.mean(0)) ** 2).mean(0), SQUARE),
    "standardise": Workload(lambda xp, a: (a - a.mean(0)) / a.std(0), SQUARE),
    "min_max_scale": Workload(lambda xp, a: (a - a.min()) / (a.max() - a.min()), SQUARE),
    "powers": Workload(lambda xp, a: a**3 + a**0.5, SQUARE),
    "power_minus_1_5": Workload(lambda xp, a: a**-1.5, SQUARE),
    "power_6": Workload(lambda xp, a: a**6, SQUARE),
    "power_2_2": Workload(lambda xp, a: a**2.2, SQUARE),
    "max_pool": Workload(lambda xp, a: xp.amax(a.reshape(4096, 2, 4096, 2), (1, 3)), SQUARE),
    "every_second_column": Workload(lambda xp, a: a[:, ::2] * 1, SQUARE),
    "matrix_times_vector": Workload(lambda xp, a, v: (a * v).sum(1), [*SQUARE, (8192,)]),
    "outer_product": Workload(lambda xp, u, v: u[:, None] * v, [(8192,)] * 2),
    "integer_division": Workload(lambda xp, a: a % 7 + a // 10, SQUARE, torch.int32),
    "complex_exp": Workload(
        lambda xp, z: abs(z * xp.exp(z * 0.01)), SQUARE, torch.complex64, peers=(*EAGER, "JAX")
    ),
    "threshold": Workload(lambda xp, a: a > 50, SQUARE, has_pixels_first=True),
    "batch_norm": Workload(batch_norm, [(128, 256, 56, 56)], peers=("PyTorch", *COMPILERS)),
    "rotated_vectors": Workload(lambda xp, p, r: (p[:, None] * r).sum(2), [(30_000_000, 3), (3, 3)]),
    "small_stencil": Workload(stencil, [(64, 64)]),
    "small_softmax": Workload(partial(softmax, 1), [(64, 64)]),
    "small_roll": Workload(lambda xp, a: xp.roll(a, 1, 0) + a, [(64, 64)]),
    "red_points": Workload(red_points, SQUARE),
    "shortest_paths": Workload(lambda xp, d: xp.minimum(d, d[:, 7, None] + d[7]), [(2800, 2800)]),
    "cross_products": Workload(cross_products, [(30_000_000, 3)] * 2),
    "unit_vectors": Workload(lambda xp, p: p / xp.sqrt((p * p).sum(1, keepdims=True)), [(30_000_000, 3)]),
    "stack_2000": Workload(lambda xp, *pieces: xp.stack(pieces), [(256,)] * 2000, peers=EAGER),
    "stack_500_long": Workload(lambda xp, *pieces: xp.stack(pieces), [(131_072,)] * 500, peers=EAGER),
    "stack_3_columns": Workload(lambda xp, *pieces: xp.stack(pieces, 1), [(20_000_000,)] * 3),
    "stack_50_columns": Workload(lambda xp, *pieces: xp.stack(pieces, 1), [(1_000_000,)] * 50),
    "chain": Workload(lambda xp, a: (a * 2 + 1) * (a * 2), SQUARE),
    "batched_chain": Workload(lambda xp, a: (a * 2 + 1) * (a * 2), SQUARE),
    "sine_series_10": Workload(partial(sine_series, 10), [(1 << 24,)]),
    "sine_series_100": Workload(partial(sine_series, 100), [(1 << 24,)], peers=(*EAGER, "JAX")),
    "runge_kutta": Workload(runge_kutta, SQUARE),
    "box_27": Workload(partial(box, 3), [(512, 512, 512)], peers=COMPILERS),
    "box_7x7": Workload(partial(box, 7), SQUARE, peers=COMPILERS),
    "roll_laplacian": Workload(rolled_laplacian, SQUARE, peers=COMPILERS),
    "pad_laplacian": Workload(padded_laplacian, SQUARE, peers=COMPILERS),
    "star_7_double": Workload(seven_points, [(400, 400, 400)], torch.float64, peers=COMPILERS),
    "box_uint8": Workload(box_of_bytes, SQUARE, has_pixels_first=True, peers=COMPILERS),
    "product_by_sum": Workload(lambda xp, a, b: a @ b, [(2048, 2048)] * 2, peers=EAGER),
    "min_plus": Workload(lambda xp, a, b: xp.amin(a[:, :, None] + b, 1), [(2048, 2048)] * 2, peers=("JAX",)),
    "matmul_int32": Workload(lambda xp, a, b: a @ b, [(2048, 2048)] * 2, torch.int32, peers=("CuPy",)),
    "matmul_int8": Workload(lambda xp, a, b: a @ b, [(2048, 2048)] * 2, torch.int8, peers=("CuPy",)),
    "gesummv": Workload(
        lambda xp, a, b, x: (1.5 * a) @ x + (1.2 * b) @ x,
        [(11200, 11200)] * 2 + [(11200,)],
        torch.float64,
        peers=("CuPy", "JAX"),
    ),
    "gravity": Workload(gravity, [(4096, 3), (4096, 1)], torch.float64, peers=("CuPy", "JAX")),
    "nearest_point": Workload(nearest_point, [(16384, 128)] * 2, peers=("PyTorch",)),
}
