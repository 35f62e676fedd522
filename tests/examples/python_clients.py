"""Passes a real library's arrays through examples/ecosystem/python_extension.cpp and back.

Usage: python_clients.py numpy|torch|cupy FOLDER_OF_THE_EXTENSION
"""

import importlib
import sys
import unittest
import weakref
from typing import Any

Array = Any
CLIENT, FOLDER = sys.argv[1:]
sys.path.insert(0, FOLDER)
try:
    np: Any = importlib.import_module("numpy")
    xp: Any = importlib.import_module(CLIENT)
except ImportError as missing:
    print(f"skipped: {missing}")
    sys.exit(77)
if CLIENT != "numpy" and not xp.cuda.is_available():
    print("skipped: this needs a GPU")
    sys.exit(77)
extension: Any = importlib.import_module("kiln_example")


def upload(values: Array) -> Array:
    return xp.tensor(values, device="cuda") if CLIENT == "torch" else xp.array(values)


def download(array: Array) -> Array:
    return array.cpu().numpy() if CLIENT == "torch" else array.get() if CLIENT == "cupy" else array


def address(array: Array) -> int:
    return int(
        array.data_ptr() if CLIENT == "torch" else array.data.ptr if CLIENT == "cupy" else array.ctypes.data
    )


def softmax(x: Array) -> Array:
    e = np.exp(x.astype(np.float64))
    return e / e.sum(-1, keepdims=True)


class Legacy:
    """An array as a library from before DLPack 1.0 offers it."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream: Any = None) -> Any:
        return self.array.__dlpack__(stream=stream)


class Clients(unittest.TestCase):
    values = np.random.default_rng(1).normal(size=(6, 10)).astype(np.float32)

    def check_softmax(self, result: Array, given: Array) -> None:
        np.testing.assert_allclose(download(xp.from_dlpack(result)), softmax(given), rtol=1e-5)

    def test_arrays_and_views(self) -> None:
        x = upload(self.values)
        self.check_softmax(extension.softmax(x), self.values)
        self.check_softmax(extension.softmax(x.T[1::2, 1:]), self.values.T[1::2, 1:])

    def test_legacy_tensors(self) -> None:
        self.check_softmax(Legacy(extension.softmax(Legacy(upload(self.values)))), self.values)

    def test_no_tensor_is_newer_than_its_consumer_asks(self) -> None:
        result = extension.softmax(upload(self.values))
        self.assertIn('"dltensor"', repr(result.__dlpack__(max_version=(0, 8))))
        self.assertIn('"dltensor_versioned"', repr(result.__dlpack__(max_version=(1, 0))))

    def test_the_input_is_not_copied(self) -> None:
        x, expected = upload(self.values), self.values.copy()
        extension.centre(x[1:, ::2])
        expected[1:, ::2] -= expected[1:, ::2].mean(-1, keepdims=True)
        np.testing.assert_allclose(download(x), expected, atol=1e-6)

    def test_the_result_is_not_copied_and_outlives_its_wrapper(self) -> None:
        result = extension.softmax(upload(self.values))
        first, second = xp.from_dlpack(result), xp.from_dlpack(result)
        self.assertEqual(address(first), address(second))
        del result, second
        extension.softmax(upload(-self.values))
        self.check_softmax(first, self.values)

    def test_another_type_is_refused(self) -> None:
        with self.assertRaisesRegex(ValueError, "the tensor holds float64, not float32"):
            extension.softmax(upload(self.values.astype(np.float64)))

    @unittest.skipUnless(CLIENT == "numpy", "only NumPy has read-only arrays")
    def test_a_read_only_array_is_read_released_and_never_written(self) -> None:
        x = self.values[::-1, ::-1]
        x.flags.writeable = False
        self.check_softmax(extension.softmax(x), x)
        with self.assertRaisesRegex(ValueError, "read-only"):
            extension.centre(x)
        alive = weakref.ref(x)
        del x
        self.assertIsNone(alive())

    @unittest.skipIf(CLIENT == "numpy", "NumPy has no streams")
    def test_a_busy_stream_is_waited_for(self) -> None:
        stream = xp.cuda.Stream() if CLIENT == "torch" else xp.cuda.Stream(non_blocking=True)
        with xp.cuda.stream(stream) if CLIENT == "torch" else stream:
            x = upload(np.zeros((4096, 4096), np.float32))
            for _ in range(200):
                x[:, ::2] += 0.0078125
                x += 0.0078125
            row = download(xp.from_dlpack(extension.softmax(x))[-1])
        np.testing.assert_allclose(row, softmax(np.tile([3.125, 1.5625], 2048)), rtol=1e-5)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
