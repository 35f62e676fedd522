"""Writes what NumPy's subscripts and small functions give into subscripts.records. See write_expected.py."""

import numpy as np
from write_expected import Records


def main():
    records = Records("subscripts")
    random = np.random.default_rng(2)
    a = random.uniform(-1, 1, (4, 5, 6))
    i, j = np.array([[3], [0], [-2]]), np.array([4, -5, 2, 1])
    m, planes = a[0] > 0, np.array([True, False, True, True])
    results = {"a": a, "i": i, "j": j}
    every, new = slice(None), np.newaxis
    for name, subscripts in {
        "rows": i,
        "pairs": (i, j),
        "last": (..., j),
        "middle": (slice(1, None), j, slice(None, None, -2)),
        "apart": (i, every, j),
        "integer_apart": (2, every, j),
        "integer_beside": (every, 2, j),
        "new_axis_between": (every, j, new, j),
        "new_axis_first": (new, i, j),
        "empty_ellipsis": (every, j, ..., j),
        "whole_mask": a > 0,
        "first_mask": planes,
        "last_mask": (slice(None, None, 2), m),
        "mask_and_indices": (planes, every, j[:3]),
        "mask_and_integer": (planes, every, 3),
        "nothing": a > 5,
    }.items():
        read = a[subscripts]
        filled, assigned, updated = a.copy(), a.copy(), a.copy()
        filled[subscripts] = 7
        assigned[subscripts] = np.arange(read.size).reshape(read.shape)
        updated[subscripts] *= 3
        for key, result in {"read": read, "fill": filled, "assign": assigned, "update": updated}.items():
            results[f"{name}/{key}"] = result

    tied = random.integers(-3, 4, (5, 6)).astype(np.float64)
    places, spoiled = np.sort(a[1, 1]), np.array([np.nan, np.inf, -np.inf, 1.5])
    z = a[0] + 1j * a[1]
    results |= {
        "tied": tied,
        "tril": np.tril(a, 1),
        "triu": np.triu(a, -2),
        "tril_vector": np.tril(j),
        "view_bytes": a.view(np.uint8),
        "view_complex": a.view(np.complex128),
        "view_bits": (a * 2).view(np.int64),
        "matrix_transpose": np.matrix_transpose(a),
        "unstack": np.unstack(a, axis=1)[3],
        "broadcast": np.broadcast_arrays(i, j)[1],
        "isin": np.isin(tied, j),
        "interp": np.interp(a, places, a[2, 2]),
        "nan_to_num": np.nan_to_num(spoiled),
        "nan_to_num_given": np.nan_to_num(spoiled, nan=2, posinf=3, neginf=4),
        "gradient": np.gradient(j),
        "gradient_spaced": np.gradient(a, 0.5, axis=1),
        "gradient_uneven": np.gradient(a, np.array([0, 1, 1.5, 3, 3.5, 6]), axis=2),
        "cov": np.cov(a[0]),
        "cov_vector": np.cov(a[0, 0], ddof=0),
        "cov_pair": np.cov(a[0], a[1, 0]),
        "cov_complex": np.cov(z),
        "corrcoef": np.corrcoef(a[0]),
        "corrcoef_pair": np.corrcoef(a[0, 0], a[1, 0]),
    }
    for order in ["xy", "ij"]:
        for axis, grid in enumerate(np.meshgrid(a[0, 0], j, i.ravel(), indexing=order)):
            results[f"meshgrid/{order}{axis}"] = grid
    for key, result in np.unique_all(tied)._asdict().items():
        results[f"unique/{key}"] = result
    for key, result in results.items():
        records.add(key, result)


if __name__ == "__main__":
    main()
