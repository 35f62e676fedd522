"""Runs clang-tidy, with clang's own warnings as errors, on all that a build folder compiles.

Usage: tidy.py BUILD_FOLDER

Going through the headers takes most of a file's time, so files go in batches: the build's own, and those
below.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The files that match a pattern form a batch, with the flags of the first that matches its second part.
BATCHES = {
    "core": (r"cmake/", ""),
    "ranks": (r"examples/ecosystem/(heat|sharded)", ""),
    "programs": (
        r"examples/(?!ecosystem)|benchmarks/compile_time/|tests/(compile_errors|header_only|packaging)/",
        "examples/kmeans",
    ),
}
Command = dict[str, str]


def joined(sources: list[Path]) -> str:
    """Every header first, and then each file in a namespace of its own."""
    includes = [
        line.replace('"', f'"{source.parent}/', 1)
        for source in sources
        for line in source.read_text().splitlines()
        if line.startswith("#include")
    ]
    bodies = [f'namespace file_{i} {{\n#include "{source}"\n}}' for i, source in enumerate(sources)]
    return "\n".join([*dict.fromkeys(includes), *bodies, ""])


def in_batches(commands: list[Command], folder: Path) -> list[Command]:
    def matches(pattern: str, command: Command) -> bool:
        return re.match(pattern, os.path.relpath(command["file"], ROOT)) is not None

    batches = []
    for name, (pattern, leader) in BATCHES.items():
        members = [each for each in commands if matches(pattern, each)]
        if not members:
            continue
        commands = [each for each in commands if each not in members]
        # The analyser follows the files that a batch includes only if it has such a name.
        batch = folder / f"UnifiedSource_{name}.cpp"
        batch.write_text(joined([Path(each["file"]) for each in members]))
        model = next(each for each in members if matches(leader, each))
        # Inside a namespace, main is an ordinary function.
        line = model["command"].replace(model["file"], f"{batch} -Wno-return-type")
        batches.append(model | {"file": str(batch), "command": line})
    return batches + commands


def passes(source: str, folder: Path) -> bool:
    checks = "-bugprone-suspicious-include"
    if Path(source).is_relative_to(folder.parent / "tests") or Path(source).is_relative_to(ROOT / "tests"):
        # Path analysis of the test macros takes minutes a file.
        checks += ",-clang-analyzer-*"
    options = [f"-p={folder}", f"--config-file={ROOT}/.clang-tidy", f"--checks={checks}", "--quiet"]
    outcome = subprocess.run(["clang-tidy", *options, source], capture_output=True, text=True, check=False)
    print(
        os.path.relpath(source, ROOT),
        outcome.stdout + outcome.stderr if outcome.returncode else "",
        flush=True,
    )
    return outcome.returncode == 0


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1]).resolve() / "tidy"
    folder.mkdir(exist_ok=True)
    commands = in_batches(json.loads((folder.parent / "compile_commands.json").read_text()), folder)
    (folder / "compile_commands.json").write_text(json.dumps(commands))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(lambda command: passes(command["file"], folder), commands))
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
