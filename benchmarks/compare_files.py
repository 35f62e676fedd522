"""Times loading files onto the GPU as floats, in kiln and in the formats' own packages with PyTorch.

Usage: compare_files.py KILN_LOAD_FILE

The files have just been written, so they come from the system's cache. Each cell is the first load, with
empty pools, and the quickest of three more, in milliseconds.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy
import torch
from safetensors.torch import load_file, save_file


def milliseconds_to_load(path: Path) -> float:
    start = time.perf_counter()
    if path.suffix == ".npz":
        tensors = [torch.from_numpy(each).cuda() for each in numpy.load(path).values()]
    else:
        tensors = [each.float() for each in load_file(path, device="cuda").values()]
    torch.cuda.synchronize()
    del tensors
    return 1e3 * (time.perf_counter() - start)


def members(count: int, size: int) -> dict[str, torch.Tensor]:
    return {f"m{i}": torch.randn(size, device="cuda").cpu() for i in range(count)}


def write_files(folder: Path) -> None:
    one, layers, tiny = members(1, 1 << 27), members(96, 3 << 19), members(2000, 1024)
    for name, tensors in [("512_MiB", one), ("96_of_6_MiB", layers), ("2000_of_4_KiB", tiny)]:
        save_file(tensors, folder / f"{name}.safetensors")
        numpy.savez(folder / f"{name}.npz", **{key: each.numpy() for key, each in tensors.items()})
    for kind in ("bfloat16", "float16"):
        narrow = {key: each.to(getattr(torch, kind)) for key, each in layers.items()}
        save_file(narrow, folder / f"96_of_3_MiB_{kind}.safetensors")
    numpy.savez_compressed(folder / "32_MiB_deflated.npz", m=one["m0"][: 1 << 23].numpy())
    numpy.savez_compressed(folder / "128_MiB_of_zeros_deflated.npz", m=numpy.zeros(1 << 25, "f4"))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print("| File | kiln, first | kiln | Python, first | Python |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        for path in sorted(Path(folder).iterdir()):
            ours = subprocess.run([sys.argv[1], path], stdout=subprocess.PIPE, text=True, check=True).stdout
            torch.cuda.empty_cache()
            first, *later = (milliseconds_to_load(path) for _ in range(4))
            print(
                f"| {path.name} | {' | '.join(ours.split())} | {first:.1f} | {min(later):.1f} |", flush=True
            )


if __name__ == "__main__":
    main()
