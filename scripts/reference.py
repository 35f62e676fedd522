#!/usr/bin/env python3
"""Writes the reference with Doxygen, and fails if a public name's entry is incomplete."""

import argparse
import functools
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, parse

ROOT = Path(__file__).resolve().parents[1]


@functools.cache
def brought_by(header: str, include: Path) -> list[str]:
    found = [header] if (include / header).is_file() else []
    for each in found:
        names = re.findall(r"^#include <(kiln/.*)>", (include / each).read_text(), re.MULTILINE)
        found += [name for name in names if name not in found]
    return found


def sections(entry: Element) -> dict[str, str]:
    """The text under each heading that the Doxyfile's aliases make."""
    found = {
        each.findtext("title", ""): "".join(each.itertext())
        for each in entry.iterfind("detaileddescription//simplesect")
    }
    if entry.find("detaileddescription//parameterlist[@kind='exception']") is not None:
        found["Exceptions"] = ""
    return found


def gaps(entry: Element) -> Iterator[str]:
    if entry.find("briefdescription/para") is None and entry.find("detaileddescription/para") is None:
        yield "has no /// comment"
    elif entry.get("kind") in ("function", "friend"):
        if "Exceptions" not in sections(entry):
            yield "does not say what it throws; add @throws or @nothrow"
        if "Waiting" not in sections(entry):
            yield "does not say whether it waits; add @waits or @nowait"


def faults(xml: Path, include: Path) -> Iterator[str]:
    compounds = (parse(path).find("compounddef") for path in xml.glob("*kiln*.xml"))
    scopes = {each.findtext("compoundname", ""): each for each in compounds if each is not None}
    for name, scope in scopes.items():
        if scope.get("kind") in ("file", "dir", "page") or scope.get("prot") == "private":
            continue
        outer = [scopes[each] for each in sorted(scopes, reverse=True) if f"{name}::".startswith(f"{each}::")]
        for entry in [scope, *scope.iterfind(".//memberdef[@prot='public']")]:
            if re.search(r"= ?(default|delete)$", entry.findtext("argsstring", "")):
                continue
            found = list(gaps(entry))
            place = next(entry.iterfind("location"))
            file = place.get("file", "")
            named = re.search(
                r"<(.*?)>", "".join(sections(each).get("Header", "") for each in [entry, *outer])
            )
            header = named[1] if named else "kiln/kiln.hpp"
            if entry.get("kind") != "namespace" and file not in brought_by(header, include):
                found.append(f"does not come with <{header}>; name its header with @header")
            for gap in found:
                yield f"{file}:{place.get('line')}: {entry.findtext('name', name)} {gap}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", type=Path, default=ROOT / "build/reference")
    parser.add_argument("--include", type=Path, default=ROOT / "include", help="the folder that holds kiln/")
    options = parser.parse_args()
    output, include = options.output.resolve(), options.include.resolve()
    if not shutil.which("doxygen"):
        sys.exit("The reference needs Doxygen; install the package doxygen")

    # Doxygen leaves the files of names that are gone.
    for stale in output.glob("xml/*kiln*.xml"):
        stale.unlink()
    output.mkdir(parents=True, exist_ok=True)
    settings = f"""@INCLUDE = docs/Doxyfile
        INPUT += "{include}"
        STRIP_FROM_PATH = "{include}"
        OUTPUT_DIRECTORY = "{output}"
    """
    if subprocess.run(["doxygen", "-"], input=settings, text=True, cwd=ROOT, check=False).returncode != 0:
        sys.exit("Doxygen found the faults above")
    if found := sorted(set(faults(output / "xml", include))):
        sys.exit("\n".join(found))
    print(f"The reference is {output}/html/index.html")


if __name__ == "__main__":
    main()
