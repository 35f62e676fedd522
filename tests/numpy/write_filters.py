"""Writes what SciPy's filters give into filters.records. See write_expected.py."""

import numpy as np
from scipy import ndimage, signal
from write_expected import Records

# By kiln's names. The constant is 3.
MODES = {
    "wrap": "grid-wrap",
    "clamp": "nearest",
    "reflect": "mirror",
    "symmetric": "reflect",
    "constant": "constant",
}
# The shapes of an input and of weights: odd and even, larger than the input, and one element.
SHAPES = [
    ((37,), (6,)),
    ((3,), (11,)),
    ((9, 20), (3, 4)),
    ((2, 5), (7, 9)),
    ((4, 5, 6), (3, 1, 2)),
    ((1, 7), (3, 1)),
]


def main():
    records = Records("filters")
    random = np.random.default_rng(1)
    for case, (extents, lengths) in enumerate(SHAPES):
        x, w = random.uniform(-1, 1, extents), random.uniform(-1, 1, lengths)
        places = np.stack([random.uniform(-2 * n - 1, 3 * n + 1, (5, 4)) for n in extents])
        results = {"x": x, "w": w, "places": places}
        results["windows"] = np.lib.stride_tricks.sliding_window_view(x, (2, 1), (-1, 0))
        for overlap in ["full", "same", "valid"]:
            if overlap != "valid" or case < 5:
                results[f"convolve/{overlap}"] = signal.convolve(x, w, overlap, "direct")
                results[f"correlate/{overlap}"] = signal.correlate(x, w, overlap, "direct")
        for name, mode in MODES.items():
            edges = {"mode": mode, "cval": 3}
            results |= {
                f"correlate/{name}": ndimage.correlate(x, w, **edges),
                f"convolve/{name}": ndimage.convolve(x, w, **edges),
                f"correlate1d/{name}": ndimage.correlate1d(x, w.ravel(), 0, **edges),
                f"gaussian/{name}": ndimage.gaussian_filter(x, 1.3, **edges),
                f"uniform/{name}": ndimage.uniform_filter(x, lengths, **edges),
                f"sobel/{name}": ndimage.sobel(x, -1, **edges),
                f"median/{name}": ndimage.median_filter(x, lengths, **edges),
                f"minimum/{name}": ndimage.minimum_filter(x, lengths, **edges),
                f"maximum/{name}": ndimage.maximum_filter(x, lengths, **edges),
                f"map/{name}": ndimage.map_coordinates(
                    x, places, order=1, mode=mode.replace("constant", "grid-constant"), cval=3
                ),
            }
        for key, result in results.items():
            records.add(f"{case}/{key}", result)

    z, w = (random.uniform(-1, 1, n) + 1j * random.uniform(-1, 1, n) for n in [9, 4])
    pixels = random.integers(0, 256, (6, 7, 3), np.uint8)
    for key, result in {
        "z": z,
        "w": w,
        "correlate": signal.correlate(z, w),
        "ndimage_correlate": ndimage.correlate(z, w),
        "ndimage_convolve": ndimage.convolve(z, w),
        "pixels": pixels,
        "gaussian": ndimage.gaussian_filter(pixels, (2, 0.7, 0), output=np.float32),
        "uniform": ndimage.uniform_filter(pixels, 5, output=np.float32, mode="constant", cval=-0.5),
        "sobel": ndimage.sobel(pixels, 0, output=np.int32, mode="constant"),
        "median": ndimage.median_filter(pixels, (3, 3, 1)),
    }.items():
        records.add(f"types/{key}", result)


if __name__ == "__main__":
    main()
