"""Times the steps of three examples, at their default sizes, in CuPy and torch.compile."""

from functools import partial

import cupy
import torch
from formulas import Array, Module, cast, softmax
from peers import Workload, microseconds_per_call


def n_body(xp: Module, positions: Array, velocities: Array, masses: Array) -> Array:
    towards = positions[:, None, :] - positions[:, :, None]
    strength = masses * ((towards * towards).sum(0) + 0.01) ** -1.5
    velocities = velocities + 0.001 * (strength * towards).sum(2)
    return positions + 0.001 * velocities, velocities


def picture(xp: Module, image: Array, shares: Array) -> Array:
    grey = (image * shares).sum(2)
    padded = (
        torch.nn.functional.pad(grey[None], (1, 1, 1, 1), "replicate")[0]
        if xp is torch
        else xp.pad(grey, 1, "edge")
    )
    sideways, down = padded[:, 2:] - padded[:, :-2], padded[2:] - padded[:-2]
    across = sideways[:-2] + 2 * sideways[1:-1] + sideways[2:]
    along = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return cast(xp, xp.hypot(across, along).round().clip(0, 255), xp.uint8)


def logistic_regression(xp: Module, images: Array, targets: Array, weights: Array, biases: Array) -> Array:
    errors = softmax(xp, images @ weights.T + biases) - targets
    return weights - errors.T @ images / len(images), biases - errors.mean(0)


def main() -> None:
    for step in [
        Workload(n_body, [(3, 8192), (3, 8192), (8192,)]),
        Workload(picture, [(1024, 1024, 3), (3,)], has_pixels_first=True),
        Workload(logistic_regression, [(1500, 64), (1500, 10), (10, 64), (10,)]),
    ]:
        tensors = step.inputs()
        calls = {
            "CuPy": partial(step.function, cupy, *map(cupy.from_dlpack, tensors)),
            "torch.compile": partial(torch.compile(partial(step.function, torch), dynamic=False), *tensors),
        }
        for peer, call in calls.items():
            print(f"{step.function.__name__} in {peer}: {microseconds_per_call(call, 20) / 1e3:.3f} ms")


if __name__ == "__main__":
    main()
