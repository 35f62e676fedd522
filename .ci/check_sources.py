"""Checks all that a build folder would compile, and builds nothing.

Usage: check_sources.py tidy|syntax BUILD_FOLDER

`tidy` runs clang-tidy, with clang's own warnings as errors, and `syntax` the folder's own compiler. Going
through the headers takes most of a file's time, so files go in batches: those below, and the build's own.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# A file joins the first batch that it matches. The slowest batches come first.
BATCHES = {
    "core": r"cmake/",
    "programs": r"examples/(?!.*python)|benchmarks/compile_time/|tests/(array/compile_errors|packaging)/",
    "scenarios": r"tests/(.*/(failure|lifetime|order|jit|checker)_test|runtime/plugin)\.cpp",
    "interop_tests": r"tests/interop/",
    "upper_tests": r"tests/(array|algorithm|io)/",
    "lower_tests": r"tests/(core|runtime|jit|plan|exec)/",
    "released": r"tests/released/(?!.*python)",
}


@dataclass
class Unit:
    file: Path
    directory: str
    compiler: str
    options: list[str]
    sources: list[Path]

    def is_in(self, pattern: str) -> bool:
        return all(re.match(pattern, os.path.relpath(each, ROOT)) for each in self.sources)

    def command(self) -> list[str]:
        return [self.compiler, *self.options, "-fsyntax-only", str(self.file)]


def unit_of(entry: dict[str, str]) -> Unit:
    file = Path(entry["file"])
    compiler, *words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
    options = [each for each in words[: words.index("-o")] if not each.startswith("-fsanitize")]
    is_unity = file.parent.name == "Unity"
    sources = re.findall(r'#include "(.*)"', file.read_text()) if is_unity else [file]
    return Unit(file, entry["directory"], compiler, options, [Path(each) for each in sources])


def joined(sources: list[Path]) -> str:
    """Every header first, and then each file in a namespace of its own."""
    includes = []
    for source in sources:
        for name in re.findall(r'(?m)^#include (<.*>|".*")', source.read_text()):
            beside = source.parent / name[1:-1]
            includes.append(f'#include "{beside}"' if beside.is_file() else f"#include {name}")
    bodies = [f'namespace file_{i} {{\n#include "{source}"\n}}' for i, source in enumerate(sources)]
    return "\n".join([*dict.fromkeys(includes), *bodies, ""])


def in_batches(units: list[Unit], folder: Path) -> list[Unit]:
    batches = []
    for name, pattern in BATCHES.items():
        members = [each for each in units if each.is_in(pattern)]
        if not members:
            continue
        units = [each for each in units if each not in members]
        sources = list(dict.fromkeys(source for each in members for source in each.sources))
        # The analyser follows the files that a batch includes only if it has such a name.
        file = folder / f"UnifiedSource_{name}.cpp"
        file.write_text(joined(sources))
        options = dict.fromkeys(option for each in members for option in each.options)
        # Inside a namespace, main is an ordinary function.
        batches.append(Unit(file, str(folder), members[0].compiler, [*options, "-Wno-return-type"], sources))
    return batches + sorted(units, key=lambda each: -len(each.sources))


def passes(unit: Unit, tool: str) -> bool:
    command = unit.command()
    # The released programs may not change, so there is no point in advice on them.
    if tool == "tidy" and not unit.is_in("tests/released/"):
        # Path analysis of the test macros takes minutes a file.
        checks = "-bugprone-suspicious-include" + (",-clang-analyzer-*" if unit.is_in("tests/") else "")
        settings = [f"--config-file={ROOT}/.clang-tidy", f"--checks={checks}", "--quiet"]
        command = ["clang-tidy", *settings, str(unit.file), "--", *unit.options]
    outcome = subprocess.run(command, cwd=unit.directory, capture_output=True, text=True, check=False)
    print(
        os.path.relpath(unit.file, ROOT),
        outcome.stdout + outcome.stderr if outcome.returncode else "",
        flush=True,
    )
    return outcome.returncode == 0


def main() -> None:
    if len(sys.argv) != 3 or sys.argv[1] not in ("tidy", "syntax"):
        sys.exit(__doc__)
    build = Path(sys.argv[2]).resolve()
    (build / "batches").mkdir(exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    units = in_batches([unit_of(each) for each in entries], build / "batches")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda unit: passes(unit, sys.argv[1]), units))
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
