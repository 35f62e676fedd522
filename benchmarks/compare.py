"""Runs kiln's benchmark beside its peers on one GPU, and writes a table, a chart and the raw figures.

Usage: compare.py KILN_BENCHMARK OUTPUT_FOLDER. It needs nvcc, CuPy, PyTorch and JAX.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

PEERS = ["CuPy", "PyTorch", "torch.compile", "JAX", "CUB"]
HERE = Path(__file__).resolve().parent
Figures = dict[str, Any]


def json_from(command: list[str], **variables: str) -> Figures:
    return dict(json.loads(subprocess.check_output(command, env=os.environ | variables)))


def compile_seconds() -> dict[str, float]:
    toolkit = Path(shutil.which("nvcc") or "").resolve().parent.parent
    with_kiln = [
        "g++",
        f"-I{HERE.parent}/include",
        f"-I{toolkit}/include",
        f"{HERE}/compile_time/with_kiln.cpp",
    ]
    commands = {
        "kiln::kiln": with_kiln,
        "kiln::compiled": [*with_kiln, "-DKILN_COMPILED"],
        "Thrust": ["nvcc", "-arch=native", f"{HERE}/compile_time/with_thrust.cu"],
    }
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.check_call([*command, "-std=c++20", "-O2", "-c", "-o", f"{scratch}/object.o"])
            seconds[name] = time.perf_counter() - start
    return seconds


def bandwidth_rows(by_kiln: Figures) -> list[str]:
    names = list(by_kiln)
    return names[names.index("triad") : names.index("nearest_centroid")]


def measure(benchmark: str) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        cub = f"{scratch}/cub_peer"
        source = str(HERE / "cub_peer.cu")
        subprocess.check_call(["nvcc", "-std=c++17", "-O3", "-arch=native", source, "-o", cub])
        # The first run fills the disk cache that the second starts from.
        on_gpu = {"KILN_DEVICE": "cuda", "KILN_CACHE_DIR": f"{scratch}/cache"}
        cold = json_from([benchmark, "--json"], **on_gpu)
        from_disk = json_from([benchmark, "--json", *bandwidth_rows(cold)], **on_gpu)
        by_cub = json_from([cub])

    import peers  # Late, so that its libraries hold no GPU memory while the others run.

    times = {name: peers.time_workload(name) for name in peers.WORKLOADS}
    for name, taken in by_cub.items():
        times[name]["CUB"] = taken
    return {
        "kiln": cold,
        "kiln_from_disk": from_disk,
        "peers": times,
        "peer_transfers": peers.transfer_rates(),
        "compile": compile_seconds(),
    }


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def table(figures: Figures) -> str:
    kiln, rows = figures["kiln"], bandwidth_rows(figures["kiln"])
    lines = [
        f"{kiln['device']}, copying at {kiln['copy']['GBps']:,.0f} GB/s. Microseconds a call.",
        "",
        f"| Workload | Floor | kiln | {' | '.join(PEERS)} | kiln ÷ best peer |",
        "|---|" + "--:|" * (len(PEERS) + 3),
    ]
    for name, times in figures["peers"].items():
        cells = [kiln[name].get("floor_us"), kiln[name]["us"], *map(times.get, PEERS)]
        lines.append(
            f"| {name} | {' | '.join(map(number, cells))} | {kiln[name]['us'] / min(times.values()):.3f} |"
        )

    def first_call(run: str) -> float:
        return float(statistics.median(figures[run][name]["first_call_ms"] for name in rows))

    lines += [
        "",
        "| Measure | kiln | Beside |",
        "|---|--:|---|",
        f"| geometric mean of the first {len(rows)} rows over their floors "
        f"| {statistics.geometric_mean(kiln[name]['ratio'] for name in rows):.3f} | |",
    ]
    for name in ["graph_replay", "fused_replay"]:
        beside = f"in a batch {kiln[name]['batched_us']:.2f}, with neither {kiln[name]['unrecorded_us']:.2f}"
        lines.append(f"| {name}, µs a statement | {kiln[name]['us']:.2f} | {beside} |")
    for name in ["small_launch", "allocate_and_free", "small_upload", "small_download"]:
        lines.append(f"| {name}, µs | {kiln[name]['us']:.3f} | the driver {kiln[name]['driver_us']:.3f} |")
    for way, rates in figures["peer_transfers"].items():
        beside = ", ".join(f"{peer} {rate:.1f}" for peer, rate in rates.items())
        lines.append(f"| {way} of 512 MiB, GB/s | {kiln[way]['GBps']:.1f} | {beside} |")
    lines.append(f"| median first call, cold cache, ms | {first_call('kiln'):.0f} | |")
    lines.append(f"| median first call, from disk, ms | {first_call('kiln_from_disk'):.1f} | |")
    seconds = figures["compile"]
    for target in ["kiln::kiln", "kiln::compiled"]:
        lines.append(
            f"| compiling with {target}, s | {seconds[target]:.1f} | Thrust {seconds['Thrust']:.1f} |"
        )
    return "\n".join(lines) + "\n"


def chart(figures: Figures) -> str:
    """A dot for each library and workload: the share of the copy rate that it reaches."""
    colours = dict(
        zip([*PEERS, "kiln"], ["#56b4e9", "#e69f00", "#cc79a7", "#009e73", "#777777", "#000000"], strict=True)
    )
    rows, left, scale, top, pitch = bandwidth_rows(figures["kiln"]), 130, 520, 62, 22
    bottom = top + pitch * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="730" height="{bottom + 24}"',
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="18">Share of the copy rate reached, {figures["kiln"]["device"]}</text>',
    ]

    def dot(library: str, x: float, y: float) -> str:
        look = 'r="6" fill="none" stroke-width="2" stroke' if library == "kiln" else 'r="4" fill'
        return f'<circle cx="{x:.1f}" cy="{y}" {look}="{colours[library]}"/>'

    x = left
    for library in reversed(colours):
        parts += [dot(library, x + 6, 36), f'<text x="{x + 16}" y="40">{library}</text>']
        x += 40 + 7 * len(library)
    for percent in range(0, 101, 25):
        at = left + scale * percent / 100
        parts.append(f'<path d="M{at} {top - 10}V{bottom - 8}" stroke="#cccccc"/>')
        parts.append(f'<text x="{at}" y="{bottom + 10}" text-anchor="middle">{percent}%</text>')
    for row, name in enumerate(rows):
        y, own = top + pitch * row, figures["kiln"][name]
        parts.append(f'<text x="{left - 12}" y="{y + 4}" text-anchor="end">{name}</text>')
        for library, taken in (figures["peers"][name] | {"kiln": own["us"]}).items():
            parts.append(dot(library, left + scale * own["floor_us"] / taken, y))
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    output = Path(sys.argv[2])
    output.mkdir(parents=True, exist_ok=True)
    figures = measure(sys.argv[1])
    (output / "figures.json").write_text(json.dumps(figures, indent=1))
    (output / "performance.svg").write_text(chart(figures))
    (output / "table.md").write_text(table(figures))
    print(table(figures))


if __name__ == "__main__":
    main()
