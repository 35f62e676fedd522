"""NumPy and the safetensors package write files for kiln's tests to read, and read what those write.

Usage: python_files.py KILN_IO_TESTS [--large]

With --large the files have a member of over 4 GiB, which takes minutes, 13 GiB of disk and 9 GiB of memory.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import ml_dtypes
    import numpy
    from safetensors import safe_open
    from safetensors.numpy import load_file, save_file
except ImportError as missing:
    print(f"skipped: this needs the Python package {missing.name}")
    sys.exit(77)

# files_test.cpp has the same.
TYPES = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64 complex64".split()
NAMES = [
    "",
    "a/b",
    "../up",
    "/root",
    "x.npy",
    "with space",
    "données/重み",
    'q"\\\n',
    "bell\a",
    "ends/",
    "n" * 5000,
]


def members(own_type):
    block = numpy.arange(24).reshape(2, 3, 4)
    return {
        **{name: block.astype(name) for name in TYPES},
        numpy.dtype(own_type).name: block.astype(own_type),
        **{name: numpy.array([i], "int32") for i, name in enumerate(NAMES)},
        "rank 0": numpy.array(2.5),
        "empty": numpy.zeros((3, 0), "float32"),
        "many pieces": numpy.arange(1_500_000, dtype="int32"),
    }


def check_same(actual, expected):
    assert sorted(actual) == sorted(expected)
    for name, value in expected.items():
        loaded = actual[name]
        assert loaded.dtype == value.dtype and numpy.array_equal(loaded, value), name


def run(folder, tag):
    subprocess.run([sys.argv[1], tag], env={**os.environ, "KILN_PYTHON_FILES": str(folder)}, check=True)


def check_every_kind(folder):
    for_npz, for_safetensors = members("complex128"), members(ml_dtypes.bfloat16)
    numpy.savez(folder / "stored.npz", **for_npz)
    numpy.savez_compressed(folder / "deflated.npz", **for_npz)
    save_file(for_safetensors, folder / "all.safetensors", {"format": "pt"})
    grid = numpy.arange(6.0).reshape(2, 3)
    odd = {"text": numpy.array(["a"]), "objects": numpy.array([{}]), "zeros": numpy.zeros(5 << 20, "float32")}
    numpy.savez_compressed(folder / "odd.npz", numpy.asfortranarray(grid), grid.astype(">f8"), **odd)
    numpy.savez(folder / "none.npz")
    save_file({}, folder / "none.safetensors")

    run(folder, "[python]")

    for name in ("kiln_stored.npz", "kiln_deflated.npz"):
        check_same(numpy.load(folder / name), for_npz)
    assert (folder / "kiln_deflated.npz").stat().st_size < (folder / "kiln_stored.npz").stat().st_size / 2
    check_same(load_file(folder / "kiln.safetensors"), for_safetensors)
    with safe_open(folder / "kiln.safetensors", "numpy") as file:
        assert file.metadata() == {"format": "pt"}
    assert not numpy.load(folder / "kiln_none.npz").files and not load_file(folder / "kiln_none.safetensors")


def check_large(folder):
    arrays = {"large": numpy.arange((1 << 29) + 5), "rest": numpy.arange(3, dtype="int32")}
    formats = {
        "stored.npz": lambda path: numpy.savez(path, **arrays),
        "safetensors": lambda path: save_file(arrays, path),
        "deflated.npz": lambda path: numpy.savez_compressed(path, **arrays),
    }
    for suffix, write in formats.items():
        if suffix == "deflated.npz":
            arrays["large"] >>= 20  # Quicker to deflate.
        given, returned = folder / f"large.{suffix}", folder / f"kiln_large.{suffix}"
        write(given)
        run(folder, "[large_python]")
        given.unlink()
        check_same(load_file(returned) if suffix == "safetensors" else numpy.load(returned), arrays)
        returned.unlink()


with tempfile.TemporaryDirectory() as scratch:
    (check_large if "--large" in sys.argv else check_every_kind)(Path(scratch))
