"""Times some rows of kiln's benchmark beside their peers on one GPU, and prints a table.

Usage: compare_rows.py KILN_BENCHMARK NAME... A name is a row, a group, "einsum", "linalg[=TEXT]" or
"sweep=stencil TEXT".
It needs CuPy, PyTorch and JAX.
"""

import sys
import tempfile
from functools import partial

from compare import json_from, number

PEERS = ["CuPy", "PyTorch", "torch.compile", "JAX", "By hand"]


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as cache:
        rows = json_from([sys.argv[1], "--json", *sys.argv[2:]], KILN_DEVICE="cuda", KILN_CACHE_DIR=cache)

    # Late, so that their libraries hold no GPU memory while kiln runs.
    import group_peers
    import irregular_peers
    import linalg_peers
    import peers

    print(f"{rows.pop('device')}, copying at {rows.pop('copy')['GBps']:,.0f} GB/s. Microseconds a call.\n")
    print(f"| Workload | Kernels | First call, ms | Floor | kiln | {' | '.join(PEERS)} | kiln ÷ best peer |")
    print("|---|" + "--:|" * (len(PEERS) + 5))
    for name, own in rows.items():
        if name == "sweep":
            continue
        work = group_peers.workload_named(name)
        times = peers.time_peers(work, True, name.startswith("small")) if work else {}
        if name in irregular_peers.WORKLOADS:
            calls = irregular_peers.WORKLOADS[name]()
            times = {peer: peers.microseconds_per_call(call, 20) for peer, call in calls.items()}
        if name.startswith("linalg "):
            times = peers.time_in_libraries(partial(linalg_peers.call_of, name))
        if name in peers.WORKLOADS:
            times = peers.time_workload(name)
        if "by_hand_us" in own:
            times["By hand"] = own["by_hand_us"]
        cells = map(number, [own["first_call_ms"], own.get("floor_us"), own["us"], *map(times.get, PEERS)])
        ratio = f"{own['us'] / min(times.values()):.2f}" if times else ""
        print(f"| {name} | {own.get('kernels', '')} | {' | '.join(cells)} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
