"""Writes inputs, and what NumPy 2 makes of them, into expected.records.

The format is that of tests/numpy. Results are computed in double and rounded to the type NumPy gives.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy import fft, linalg

Array = Any
random = np.random.default_rng(8)


def real(*shape: int) -> Array:
    """Multiples of 1/8, which every floating type holds exactly."""
    return random.integers(-16, 17, shape) / 8


def complex_(*shape: int) -> Array:
    return real(*shape) + 1j * real(*shape)


def products() -> dict[str, Array]:
    a, b, v, stack, other = real(3, 4), real(4, 5), real(4), real(2, 3, 3, 4), real(2, 1, 4, 5)
    c, d = complex_(3, 4), complex_(4, 5)
    inputs = {"a": a, "b": b, "v": v, "stack": stack, "other": other, "c": c, "d": d}
    return inputs | {
        "a@b": a @ b,
        "c@d": c @ d,
        "a@d": a @ d,
        "b.T@a.T": b.T @ a.T,
        "a@a.T": a @ a.T,
        "a@v": a @ v,
        "v@b": v @ b,
        "v@v": v @ v,
        "column@b": b[:, 1] @ b,
        "blocks": a[1:, 1:] @ b[:3, 2:],
        "scattered": a[::-1, ::2] @ b[::2, ::2],
        "stack@b": stack @ b,
        "stack@v": stack @ v,
        "v@other": v @ other,
        "a@other": a @ other,
        "stack@other": stack @ other,
        "stack@stack.T": stack @ stack.mT,
        "reversed_stack@b": stack[0, ::-1] @ b,
    }


def decompositions() -> dict[str, Array]:
    square, sides, tall = complex_(2, 4, 4) + 6 * np.eye(4)[::-1], complex_(3, 1, 4, 2), complex_(2, 4, 3)
    # The upper triangle is junk, which must not be read.
    definite = np.tril(square @ square.conj().mT) + np.triu(complex_(2, 4, 4), 1)
    return {
        "square": square,
        "sides": sides,
        "tall": tall,
        "definite": definite,
        "solve": linalg.solve(square, sides),
        "solve_vector": linalg.solve(square, sides[0, 0, :, 0]),
        "solve_real": linalg.solve(square[0].real, sides[0, 0].real).astype(np.float32),
        "cholesky": linalg.cholesky(definite),
        "cholesky_real": linalg.cholesky(definite[0].real).astype(np.float32),
        "eigenvalues": linalg.eigvalsh(definite),
        "eigenvalues_real": linalg.eigvalsh(definite[0].real).astype(np.float32),
        "singular_values": linalg.svdvals(tall),
        "singular_values_real": linalg.svdvals(tall[0].real).astype(np.float32),
    }


def functions(given: dict[str, Array]) -> dict[str, Array]:
    square, sides, tall = given["square"], given["sides"], given["tall"]
    nine, nine_sides = real(9, 9) + 8 * np.eye(9)[::-1], real(2, 3, 9, 2)
    deficient = complex_(4, 2) @ complex_(2, 3)
    fit = linalg.lstsq(tall[0], sides[0, 0])
    orders: list[Any] = [1, -1, 2, -2, np.inf, -np.inf]
    named: list[Any] = [*orders, "fro"]
    return {
        "nine": nine,
        "nine_sides": nine_sides,
        "deficient": deficient,
        "inv": linalg.inv(square),
        "det": linalg.det(square),
        "det_sign": linalg.slogdet(square).sign,
        "det_logarithm": linalg.slogdet(square).logabsdet,
        "solve_upper": linalg.solve(np.triu(square), sides),
        "solve_lower_unit": linalg.solve(np.tril(square, -1) + np.eye(4), sides[0, 0, :, 0]),
        "solve_shared": linalg.solve(nine, nine_sides),
        "q": linalg.qr(tall).Q,
        "r": linalg.qr(tall).R,
        "complete_q": linalg.qr(tall, "complete").Q,
        "pinv": linalg.pinv(tall),
        "pinv_deficient": linalg.pinv(deficient, rcond=4 * np.finfo(float).eps),
        "lstsq": fit[0],
        "lstsq_residuals": fit[1],
        "lstsq_deficient": linalg.lstsq(deficient, sides[0, 0, :, 0])[0],
        "vector_norms": np.stack([linalg.vector_norm(tall, axis=(0, 2), ord=p) for p in [*orders, 0, 2.5]]),
        "matrix_norms": np.stack([linalg.matrix_norm(tall, ord=p) for p in named]),
        "nuclear": linalg.matrix_norm(tall, keepdims=True, ord="nuc"),
        "trace": linalg.trace(tall, offset=-1),
        "cross": linalg.cross(tall, tall[1, 2]),
        "cross_down": linalg.cross(given["a"], given["b"][:3, :1], axis=0),
        "power": linalg.matrix_power(square, -3),
    }


def transforms() -> dict[str, Array]:
    z, x, four = complex_(2, 3, 4), real(2, 3, 5), real(2, 3, 2, 4)
    inputs = {"z": z, "x": x, "four": four}
    return inputs | {
        "fft": fft.fft(z),
        "fft_first": fft.fft(z, axis=0),
        "fft_middle": fft.fft(z, axis=1),
        "fft_cut": fft.fft(z, n=3),
        "fft_padded": fft.fft(z, n=5, axis=1),
        "fft_forward": fft.fft(z, norm="forward"),
        "fft_real": fft.fft(x).astype(np.complex64),
        "ifft": fft.ifft(z),
        "ifft_middle_ortho": fft.ifft(z, axis=1, norm="ortho"),
        "ifft_forward": fft.ifft(z, norm="forward"),
        "fft2": fft.fft2(z),
        "fft2_first": fft.fft2(z, axes=(1, 0)),
        "ifft2": fft.ifft2(z, axes=(2, 0)),
        "fftn": fft.fftn(z),
        "fftn_sized": fft.fftn(z, s=(2, 5), axes=(1, 2)),
        "ifftn_four": fft.ifftn(four),
        "rfft": fft.rfft(x),
        "rfft_single": fft.rfft(x).astype(np.complex64),
        "rfft_unaligned": fft.rfft(x[0, 1]),
        "rfft_first": fft.rfft(x, n=4, axis=0),
        "rfft2": fft.rfft2(x, axes=(2, 1), norm="ortho"),
        "rfftn_four": fft.rfftn(four),
        "irfft": fft.irfft(z),
        "irfft_single": fft.irfft(z).astype(np.float32),
        "irfft_odd": fft.irfft(z, n=7),
        "irfft_padded": fft.irfft(z, n=8, axis=1),
        "irfft2": fft.irfft2(z),
        "irfftn": fft.irfftn(z, s=(3, 2, 3), axes=(2, 0, 1)),
        "hfft": fft.hfft(z),
        "hfft_odd_forward": fft.hfft(z, n=5, axis=1, norm="forward"),
        "ihfft": fft.ihfft(x),
        "ihfft_ortho": fft.ihfft(x, n=4, axis=0, norm="ortho"),
        "fftshift": fft.fftshift(x),
        "ifftshift_last": fft.ifftshift(x, -1),
    }


def main() -> None:
    records = products() | decompositions() | transforms()
    with (Path(__file__).parent / "expected.records").open("wb") as file:
        for key, array in (records | functions(records)).items():
            file.write(" ".join([key, array.dtype.name, *map(str, array.shape)]).encode() + b"\n")
            file.write(array.tobytes())


if __name__ == "__main__":
    main()
