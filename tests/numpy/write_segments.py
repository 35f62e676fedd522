"""Writes what NumPy's reduceat and SciPy's sparse give into segments.records. See write_expected.py."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
from write_expected import Records


def segments(random):
    """None is empty, since reduceat would give it an element."""
    values, offsets = random.uniform(-1, 1, (200, 3)), np.array([0, 1, 4, 150, 152, 200])
    values[151, 1] = np.nan
    small = random.integers(-128, 128, 200).astype(np.int8)
    sums = np.add.reduceat(values, offsets[:-1])
    return {
        "values": values,
        "small": small,
        "offsets": offsets,
        "sum": sums,
        "mean": sums / np.diff(offsets)[:, np.newaxis],
        "min": np.minimum.reduceat(values, offsets[:-1]),
        "max": np.maximum.reduceat(values, offsets[:-1]),
        "hypot": np.hypot.reduceat(np.abs(values[:, 0]), offsets[:-1]),
        "small_sum": np.add.reduceat(small, offsets[:-1]),
    }


def parts(name, matrix):
    return {
        f"{name}/offsets": matrix.indptr.astype(np.int64),
        f"{name}/columns": matrix.indices.astype(np.int64),
        f"{name}/values": matrix.data,
    }


def matrices(random):
    """Entries repeat, two cancel, and the first and last rows are empty."""
    rows, columns = np.r_[random.integers(1, 11, 60), 11, 11], np.r_[random.integers(0, 9, 60), 2, 2]
    values = np.r_[random.uniform(-1, 1, 60), 0.5, -0.5]
    m = sparse.coo_array((values, (rows, columns)), (13, 9)).tocsr()
    right, left = random.uniform(-1, 1, (9, 10)), random.uniform(-1, 1, (2, 13))
    z = right[:, 0] + 1j * right[:, 1]
    # A row's columns repeat, and do not ascend.
    loose = sparse.csr_array((values, columns, [0, 20, 20, 21, 62]), (4, 9))
    return {
        "rows": rows,
        "columns": columns,
        "entries": values,
        "right": right,
        "left": left,
        "z": z,
        **parts("coo", m),
        **parts("transposed", m.T.tocsr()),
        **parts("from_dense", sparse.csr_array(m.toarray())),
        **parts("loose", loose),
        "coo/rows": m.tocoo().row.astype(np.int64),
        "coo/dense": m.toarray(),
        "coo/diagonal": m.diagonal(),
        "coo/times_vector": m @ right[:, 0],
        "coo/times_matrix": m @ right,
        "coo/times_complex": m @ z,
        "coo/on_the_right": left @ m,
        "loose/dense": loose.toarray(),
        "loose/diagonal": loose.diagonal(),
        "loose/times_vector": loose @ right[:, 0],
    }


def solutions(random):
    """Of a Hermitian system, stopped early, so that they show the steps and not only their limit."""
    size = 30
    above = sparse.diags_array(random.uniform(-1, 1, (size - 1, 2)) @ [1, 1j], offsets=1)
    m = (above + above.conj().T + sparse.diags_array(random.uniform(3, 30, size))).tocsr()
    b, guess = random.uniform(-1, 1, (2, size, 2)) @ [1, 1j]
    results = {"cg/matrix": m.toarray(), "cg/b": b, "cg/guess": guess}
    for name, options in {
        "cut_short": {"maxiter": 3},
        "guessed": {"x0": guess, "rtol": 0, "atol": 0.1},
        "scaled": {"rtol": 1e-4, "M": sparse.diags_array(1 / m.diagonal())},
    }.items():
        steps = []
        results[f"cg/{name}/x"], status = cg(m, b, callback=steps.append, **options)
        results[f"cg/{name}/iterations"] = np.int64(len(steps))
        results[f"cg/{name}/converged"] = status == 0
    return results


def main():
    records = Records("segments")
    random = np.random.default_rng(3)
    for key, result in (segments(random) | matrices(random) | solutions(random)).items():
        records.add(key, result)


if __name__ == "__main__":
    main()
