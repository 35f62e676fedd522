"""Checks examples/gpt2 on a tiny random model, against NumPy in double with no cache.

Usage: tiny_gpt2.py GPT2
"""

import subprocess
import sys
import tempfile
from typing import Any

try:
    import numpy
    from safetensors.numpy import save_file
except ImportError as missing:
    print(f"skipped: this needs the Python package {missing.name}")
    sys.exit(77)

WIDTH, LAYERS, PROMPT, COUNT = 128, 2, [5, 17, 3], 5
PARTS = {"attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}

draws = numpy.random.default_rng(0)
shapes: dict[str, tuple[int, ...]] = {"wte.weight": (50, WIDTH), "wpe.weight": (16, WIDTH)}
for name in ["ln_f", *(f"h.{layer}.ln_{i}" for layer in range(LAYERS) for i in (1, 2))]:
    shapes |= {f"{name}.weight": (WIDTH,), f"{name}.bias": (WIDTH,)}
for layer in range(LAYERS):
    for name, (rows, columns) in PARTS.items():
        shapes[f"h.{layer}.{name}.weight"] = (rows * WIDTH, columns * WIDTH)
        shapes[f"h.{layer}.{name}.bias"] = (columns * WIDTH,)
weights = {
    name: draws.normal("ln_" in name and "weight" in name, 0.2, shape).astype("f4")
    for name, shape in shapes.items()
}


def norm(x: Any, name: str) -> Any:
    standard = (x - x.mean(-1, keepdims=True)) / numpy.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def linear(x: Any, name: str) -> Any:
    return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def logits_at_each_position(tokens: list[int]) -> Any:
    n = len(tokens)
    x = weights["wte.weight"][tokens].astype("f8") + weights["wpe.weight"][:n]
    for h in (f"h.{layer}" for layer in range(LAYERS)):
        q, k, v = linear(norm(x, f"{h}.ln_1"), f"{h}.attn.c_attn").reshape(n, 3, -1, 64).transpose(1, 2, 0, 3)
        odds = numpy.tril(numpy.exp(q @ k.swapaxes(1, 2) / 8))
        mixed = odds / odds.sum(-1, keepdims=True) @ v
        x = x + linear(mixed.swapaxes(0, 1).reshape(n, WIDTH), f"{h}.attn.c_proj")
        u = linear(norm(x, f"{h}.ln_2"), f"{h}.mlp.c_fc")
        x = x + linear(
            u / 2 * (1 + numpy.tanh((2 / numpy.pi) ** 0.5 * (u + 0.044715 * u**3))), f"{h}.mlp.c_proj"
        )
    return norm(x, "ln_f") @ weights["wte.weight"].T


with tempfile.TemporaryDirectory() as folder:
    save_file(weights, f"{folder}/model.safetensors")
    command = [sys.argv[1], f"{folder}/model.safetensors", str(COUNT), f"{folder}/logits.npy"]
    printed = subprocess.check_output(command, input=" ".join(map(str, PROMPT)), text=True)
    tokens = list(map(int, printed.split()))
    expected = logits_at_each_position(PROMPT + tokens[:-1])[-COUNT:]
    numpy.testing.assert_allclose(numpy.load(f"{folder}/logits.npy"), expected, atol=1e-3)
    assert tokens == expected.argmax(1).tolist()
