"""Times the whole programs in kiln, CuPy and jax.jit on one GPU, and writes a table and a chart.

Usage: compare_programs.py KILN_PROGRAMS OUTPUT_FOLDER [NAME...]
"""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Rows = dict[str, dict[str, Any]]


def rows_from(*command: str, **variables: str) -> Rows:
    lines = subprocess.check_output(command, env=os.environ | variables).splitlines()
    return {row["name"]: row for row in map(json.loads, lines)}


def measure(kiln_programs: str, names: list[str]) -> dict[str, Rows]:
    peers = [sys.executable, str(Path(__file__).parent / "programs" / "programs.py")]
    runs: dict[str, Rows] = {
        "unbatched": rows_from(kiln_programs, "--unbatched", *names, KILN_DEVICE="cuda"),
        "CuPy": rows_from(*peers, "cupy", *names),
        "JAX": rows_from(*peers, "jax", *names),
        "kiln": {},
    }
    for name in runs["unbatched"]:
        with tempfile.TemporaryDirectory() as empty_cache:
            runs["kiln"] |= rows_from(kiln_programs, name, KILN_DEVICE="cuda", KILN_CACHE_DIR=empty_cache)
    for library, rows in runs.items():
        for name, row in rows.items():
            if not math.isclose(row["checksum"], runs["CuPy"][name]["checksum"], rel_tol=1e-4):
                sys.exit(f"{name}: the checksums of {library} and CuPy differ")
    return runs


def leads_over_jax(runs: dict[str, Rows], run: str = "kiln", figure: str = "ms") -> dict[str, float]:
    return {name: row[figure] / runs[run][name][figure] for name, row in runs["JAX"].items()}


def table(runs: dict[str, Rows]) -> str:
    leads = leads_over_jax(runs)
    lines = [
        "| Program | First run | Kernels | kiln | Launches | No scope | CuPy | JAX, first | JAX | Lead |",
        "|---|" + "--:|" * 9,
    ]
    for name, own in sorted(runs["kiln"].items(), key=lambda item: leads.get(item[0], math.inf)):
        by_jax = runs["JAX"].get(name, {})
        figures = [own[key] for key in ("first_ms", "kernels", "ms", "launches")]
        figures += [runs["unbatched"][name]["ms"], runs["CuPy"][name]["ms"]]
        figures += [by_jax.get("first_ms"), by_jax.get("ms"), leads.get(name)]
        cells = ["" if each is None else f"{each:,.0f}" if each >= 100 else f"{each:.3g}" for each in figures]
        lines.append(f"| {name} | {' | '.join(cells)} |")
    first = statistics.geometric_mean(leads_over_jax(runs, figure="first_ms").values())
    lines.append(
        f"\nBy geometric mean kiln is {statistics.geometric_mean(leads.values()):.2f} times as fast as JAX, "
        f"and its first run takes {1 / first:.2f} times as long."
    )
    return "\n".join(lines) + "\n"


def chart(runs: dict[str, Rows]) -> str:
    """A ring for each program in a scope and a dot for it without one, on a scale of doublings."""
    leads, without = leads_over_jax(runs), leads_over_jax(runs, "unbatched")
    top, pitch = 50, 20
    bottom = top + pitch * len(leads)
    doublings = [math.log2(lead) for lead in (0.5, 2, *leads.values(), *without.values())]
    lowest, highest = math.floor(min(doublings)), math.ceil(max(doublings))

    def x_of(lead: float) -> float:
        return round(134 + 560 * (math.log2(lead) - lowest) / (highest - lowest), 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="730" height="{bottom + 24}"',
        'font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="white"/>',
        '<text x="130" y="20">Speed over jax.jit: ○ in a batch_scope, ● without one</text>',
    ]
    for lead in (2.0**power for power in range(lowest, highest + 1)):
        parts.append(
            f'<path d="M{x_of(lead)} {top - 12}V{bottom - 8}" stroke="{"#000" if lead == 1 else "#ccc"}"/>'
        )
        parts.append(f'<text x="{x_of(lead)}" y="{bottom + 10}" text-anchor="middle">{lead:g}×</text>')
    for row, name in enumerate(sorted(leads, key=lambda each: -leads[each])):
        y = top + pitch * row
        parts.append(f'<text x="118" y="{y + 4}" text-anchor="end">{name}</text>')
        parts.append(f'<circle cx="{x_of(without[name])}" cy="{y}" r="3" fill="#777"/>')
        parts.append(
            f'<circle cx="{x_of(leads[name])}" cy="{y}" r="6" fill="none" stroke="#000" stroke-width="2"/>'
        )
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    output = Path(sys.argv[2])
    output.mkdir(parents=True, exist_ok=True)
    runs = measure(sys.argv[1], sys.argv[3:])
    (output / "programs.svg").write_text(chart(runs))
    (output / "programs.md").write_text(table(runs))
    print(table(runs))


if __name__ == "__main__":
    main()
