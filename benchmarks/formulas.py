"""The first 16 rows of workloads.cpp, for NumPy and for any library like it."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

Array = Any
Module = Any
SIZE = 1 << 27
SPECIAL_FUNCTIONS = {
    "numpy": "scipy.special",
    "cupy": "cupyx.scipy.special",
    "jax.numpy": "jax.scipy.special",
}


def cast(xp: Module, x: Array, dtype: Any) -> Array:
    return x.to(dtype) if xp.__name__ == "torch" else x.astype(dtype)


def black_scholes(xp: Module, spot: Array, strike: Array, years: Array) -> Array:
    erf = xp.erf if xp.__name__ == "torch" else import_module(SPECIAL_FUNCTIONS[xp.__name__]).erf
    root = 0.3 * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + 0.065 * years) / root
    n1 = 0.5 + 0.5 * erf(d1 * 0.70710678)
    n2 = 0.5 + 0.5 * erf((d1 - root) * 0.70710678)
    discounted = strike * xp.exp(-0.02 * years)
    return spot * n1 - discounted * n2, discounted * (1 - n2) - spot * (1 - n1)


def bias_gelu(xp: Module, x: Array, bias: Array) -> Array:
    y = cast(xp, x, xp.float32) + cast(xp, bias, xp.float32)
    return cast(xp, 0.5 * y * (1 + xp.tanh(0.79788456 * (y + 0.044715 * y * y * y))), x.dtype)


def stencil(xp: Module, u: Array) -> Array:
    return 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def to_chw(xp: Module, x: Array, centre: Array, spread: Array) -> Array:
    y = xp.moveaxis((cast(xp, x, xp.float32) - centre) / spread, 3, 1)
    if xp.__name__ == "torch":
        return y.contiguous()
    return y if xp.__name__ == "jax.numpy" else xp.ascontiguousarray(y)


def softmax(xp: Module, x: Array) -> Array:
    if xp.__name__ == "torch":
        return xp.softmax(x, 1)
    e = xp.exp(x - x.max(1, keepdims=True))
    return e / e.sum(1, keepdims=True)


def layer_norm(xp: Module, x: Array, gain: Array, bias: Array) -> Array:
    if xp.__name__ == "torch":
        return xp.nn.functional.layer_norm(x, x.shape[1:], gain, bias)
    y = cast(xp, x, xp.float32)
    d = y - y.mean(1, keepdims=True)
    return cast(xp, d / xp.sqrt((d * d).mean(1, keepdims=True) + 1e-5) * gain + bias, x.dtype)


@dataclass
class Formula:
    function: Callable[..., Array]
    shapes: list[tuple[int, ...]]
    dtype: str = "float32"
    has_pixels_first: bool = False


FORMULAS = {
    "triad": Formula(lambda xp, a, b: a + 3.0 * b, [(SIZE,)] * 2),
    "black_scholes": Formula(black_scholes, [(SIZE // 2,)] * 3),
    "bias_gelu": Formula(bias_gelu, [(32768, 8192), (8192,)], "float16"),
    "transpose_add": Formula(lambda xp, a, b: a + b.T, [(8192, 8192)] * 2),
    "stencil": Formula(stencil, [(8192, 16384)]),
    "to_chw": Formula(to_chw, [(64, 1024, 1024, 3), (3,), (3,)], has_pixels_first=True),
    "sum": Formula(lambda xp, a: a.sum(), [(2 * SIZE,)]),
    "sq_distance": Formula(lambda xp, a, b: ((a - b) * (a - b)).sum(), [(SIZE,)] * 2),
    "argmax": Formula(lambda xp, a: a.argmax(), [(2 * SIZE,)]),
    "variance": Formula(lambda xp, a: a.var(), [(2 * SIZE,)]),
    "row_sum": Formula(lambda xp, a: a.sum(1), [(32768, 8192)]),
    "col_sum": Formula(lambda xp, a: a.sum(0), [(32768, 8192)]),
    "short_row_sum": Formula(lambda xp, a: a.sum(1), [(SIZE // 2, 3)]),
    "narrow_col_sum": Formula(lambda xp, a: a.sum(0), [(SIZE // 2, 3)]),
    "softmax": Formula(softmax, [(32768, 4096)]),
    "layer_norm": Formula(layer_norm, [(65536, 4096), (4096,), (4096,)], "float16"),
}
