"""Times two builds of kiln_benchmark in turn, and prints each row's median figures and their ratio.

Usage: against.py OLD NEW ROUNDS [NAME...]. A ratio above 1 means that the new build is slower.
"""

import json
import statistics
import subprocess
import sys
from collections import defaultdict


def main() -> None:
    if len(sys.argv) < 4 or not sys.argv[3].isdigit():
        sys.exit(__doc__)
    programs, names = sys.argv[1:3], sys.argv[4:]
    seen: dict[tuple[str, str], tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for turn in range(int(sys.argv[3])):
        # Each goes first in turn, so that a card that warms up favours neither.
        for side in (turn % 2, 1 - turn % 2):
            report = json.loads(subprocess.check_output([programs[side], "--json", *names]))
            device = report.pop("device")
            for row, figures in report.items():
                for unit in figures.keys() & {"us", "GBps"}:
                    seen[row, unit][side].append(figures[unit])

    print(f"{device}\n\n| Row | Unit | Old | New | Ratio |\n|---|---|--:|--:|--:|")
    for (row, unit), (old, new) in seen.items():
        if old and new:
            before, after = statistics.median(old), statistics.median(new)
            ratio = after / before if unit == "us" else before / after
            print(f"| {row} | {unit} | {before:.4g} | {after:.4g} | {ratio:.3f} |")


if __name__ == "__main__":
    main()
