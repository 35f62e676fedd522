#!/usr/bin/env python3
"""Compares the kernel sources, launch shapes and arguments of two commits, with no GPU.

Each commit's own tests, benchmark rows and sweep run on this checkout's stand-in driver, which traces every
launch. The exit status is 1 if a launch differs.
"""

import argparse
import difflib
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("KILN_BUILD_DIR", ROOT / "build")).resolve()
WORK = BUILD / "compare_kernels"
STAND_IN = BUILD / "tests/stand_in"
DRIVER = STAND_IN / "libcuda.so.1"
NVRTC = STAND_IN / "libstand_in_nvrtc.so"
# These are too large for the stand-in to compute, so it only traces them.
DRY_TESTS = re.compile(r"numpy_|gpu\.(algorithm\.)?large$")
# Its threads race to choose their statements, so no two runs are alike.
RACING_TEST = "stand_in.order"
# They call other libraries, whose stand-ins compute even in a dry run, or they time the driver.
UNTRACED_ROWS = re.compile(r"matmul|fft|einsum|linalg|nearest_10|gesummv|gravity|overheads|sweep=")


@dataclass
class Run:
    command: list[str]
    variables: dict[str, str]
    folder: str


@dataclass
class Trace:
    folder: Path
    launches: Counter[str]

    def source(self, launch: str) -> list[str]:
        return (self.folder / f"{launch.split()[1]}.cu").read_text().splitlines()


def build(source: Path, folder: Path) -> None:
    print(f"Building {source}", file=sys.stderr, flush=True)
    variables = os.environ | {"KILN_BUILD_DIR": str(folder)}
    command = [str(source / "scripts/test"), "-N"]
    ended = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True, check=False)
    if ended.returncode != 0:
        sys.exit(f"{ended.stdout}\n{source} does not build")


def build_commit(revision: str) -> Path:
    """Returns its build folder."""
    named = ["git", "-C", str(ROOT), "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"]
    commit = subprocess.check_output(named, text=True).strip()
    source = WORK / commit
    if not (source / "scripts/test").exists():
        source.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit])
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    build(source, source / "build")
    return source / "build"


def runs_in(folder: Path) -> dict[str, Run]:
    dry = {"STAND_IN_DRY_RUN": "1"}
    runs = {}
    listing = subprocess.check_output(["ctest", "--test-dir", folder, "--show-only=json-v1"])
    for test in json.loads(listing)["tests"]:
        if test["name"] == RACING_TEST:
            continue
        properties = {each["name"]: each["value"] for each in test["properties"]}
        variables = dict(each.split("=", 1) for each in properties.get("ENVIRONMENT", []))
        if test["name"].startswith("stand_in.") or DRY_TESTS.match(test["name"]):
            extra = {} if test["name"].startswith("stand_in.") else dry
            runs[test["name"]] = Run(test["command"], variables | extra, properties["WORKING_DIRECTORY"])

    benchmark = str(folder / "benchmarks/kiln_benchmark")
    usage = subprocess.run([benchmark, "--help"], capture_output=True, text=True, check=False).stderr
    for row in usage.partition("names:")[2].split():
        if not UNTRACED_ROWS.match(row):
            runs[f"benchmark {row}"] = Run([benchmark, row], dry, str(folder))
    return runs


def traced(run: Run, folder: Path) -> Trace:
    """Runs it, unless the folder holds its trace already."""
    if not (folder / "output").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "launches").touch()
        cache = WORK / ("kernels_asan" if "LD_PRELOAD" in run.variables else "kernels")
        variables = run.variables | {
            "KILN_DEVICE": "cuda",
            "KILN_NVRTC": str(NVRTC),
            "KILN_CACHE_DIR": str(cache),
            "LD_LIBRARY_PATH": str(STAND_IN),
            "STAND_IN_TRACE": str(folder),
        }
        ended = subprocess.run(
            run.command, env=os.environ | variables, cwd=run.folder, capture_output=True, check=False
        )
        # A dry run's results are wrong, so there only a crash counts.
        if ended.returncode < 0 or (ended.returncode not in (0, 77) and "STAND_IN_DRY_RUN" not in variables):
            print(f"{folder.name} failed, so its trace may be short; see {folder}/output", flush=True)
        (folder / "output").write_bytes(ended.stdout + ended.stderr)
    # Threads launch in any order, so the order is dropped.
    launches = (folder / "launches").read_text().splitlines()
    # A slow row is timed less often.
    return Trace(folder, Counter(set(launches) if folder.name.startswith("benchmark ") else launches))


def differences(old: Trace, new: Trace) -> list[str]:
    lost, gained = old.launches - new.launches, new.launches - old.launches
    lines = [
        f"  {sign} {count} x {launch}"
        for sign, launches in (("-", lost), ("+", gained))
        for launch, count in launches.most_common(5)
    ]
    for before in lost:
        name, digest = before.split()[:2]
        after = next((each for each in gained if each.split()[0] == name), None)
        if after and all(each.split()[1] != digest for each in new.launches):
            changed = difflib.unified_diff(old.source(before), new.source(after), name, name, lineterm="")
            return lines + [f"  {line}" for line in changed]
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", help="a commit")
    parser.add_argument("new", nargs="?", help="a commit; the working tree if it is left out")
    parser.add_argument("--only", default="", metavar="REGEX", help="the tests and rows to run")
    options = parser.parse_args()

    build(ROOT, BUILD)
    stand_in = hashlib.sha256(DRIVER.read_bytes() + NVRTC.read_bytes()).hexdigest()[:16]
    builds = [build_commit(options.old), build_commit(options.new) if options.new else BUILD]
    # A commit's traces are kept for the next comparison, and the working tree's are not.
    shutil.rmtree(BUILD / "traces", ignore_errors=True)
    runs = [{k: v for k, v in runs_in(each).items() if re.search(options.only, k)} for each in builds]
    shared = sorted(runs[0].keys() & runs[1].keys())
    if not shared:
        sys.exit("the two commits have no such test in common")

    def trace_both(name: str) -> list[Trace]:
        return [
            traced(own[name], folder / "traces" / stand_in / name)
            for own, folder in zip(runs, builds, strict=True)
        ]

    changed, launches, sources = 0, 0, set()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for name, (old, new) in zip(shared, pool.map(trace_both, shared), strict=True):
            lines = differences(old, new)
            verdict = "DIFFERENT" if lines else "the same"
            print(f"{name}: {new.launches.total()} launches, {verdict}", *lines, sep="\n", flush=True)
            changed += bool(lines)
            launches += new.launches.total()
            sources |= {launch.split()[1] for launch in new.launches}
    for name in sorted(runs[0].keys() ^ runs[1].keys()):
        print(f"{name}: not compared, because only one commit has it")
    print(f"{changed} of {len(shared)} runs differ; {launches} launches of {len(sources)} kernels")
    sys.exit(1 if changed else 0)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(str(failure))
