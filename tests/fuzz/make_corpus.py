"""Writes the targets' inputs, a file each: make_corpus.py SOURCE_DIR OUTPUT_DIR PROTOC"""

import re
import shutil
import struct
import subprocess
import sys
from itertools import chain
from pathlib import Path
from typing import Iterator

import combinations

Inputs = Iterator[tuple[str, bytes]]


def lines(path: Path) -> Inputs:
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        yield f"line-{number}", line


def files(folder: Path) -> Inputs:
    for path in sorted(folder.iterdir()):
        yield path.stem, path.read_bytes()


def scripts(texts: Inputs, message: str, source: Path, protoc: str) -> Inputs:
    command = [protoc, f"-I{source}", f"--encode=fuzz.{message}", "tests/fuzz/script.proto"]
    for name, text in texts:
        encoded = subprocess.run(command, input=text, stdout=subprocess.PIPE)
        if encoded.returncode != 0:
            sys.exit(f"the script {name} is not a {message}")
        yield name, encoded.stdout


def configurations(folder: Path, source: Path) -> Inputs:
    yield from files(folder)
    sample = (source / "systemd/timerd.conf").read_bytes()
    yield "sample", re.sub(rb"(?m)^#( .*\n|\n)?", b"", sample)


def zone_file(offsets: list[int], changes: list[tuple[int, int]], rule: str) -> bytes:
    """A change is a time, and the index of the offset that holds from then on."""

    def header(times: int, types: int) -> bytes:
        return struct.pack(">5s15x6I", b"TZif3", 0, 0, 0, times, types, 0)

    return b"".join([
        header(0, 0),
        header(len(changes), len(offsets)),
        *(struct.pack(">q", time) for time, _ in changes),
        bytes(index for _, index in changes),
        *(struct.pack(">i2x", offset) for offset in offsets),
        f"\n{rule}\n".encode(),
    ])


def zones() -> Inputs:
    yield "fixed", zone_file([19800], [], "<+0530>-5:30")
    yield "north", zone_file([3208, 3600, 7200], [(-2 * 10**9, 1), (10**8, 2), (10**9, 1)],
                             "CET-1CEST,M3.5.0,M10.5.0/3")
    yield "south", zone_file([37800], [(0, 0)], "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0")
    yield "days-of-the-year", zone_file([0], [], "AAA3BBB,J60/-167,365/167:59:59")
    yield "skipped-day", zone_file([-86399, 86399], [(0, 1), (60, 0), (120, 1)], "")
    yield "ends-of-time", zone_file([1, -1], [(-2**63, 1), (9223372036, 0), (2**63 - 1, 1)], "")


def main(source: Path, output: Path, protoc: str) -> None:
    corpus = source / "tests/fuzz/corpus"
    targets = {
        "config": chain(configurations(corpus / "config", source), lines(corpus / "urls.txt")),
        "cron": lines(corpus / "cron.txt"),
        "date": lines(corpus / "date.txt"),
        "duration": lines(corpus / "duration.txt"),
        "greeting": scripts(files(corpus / "greeting"), "Greetings", source, protoc),
        "import": files(corpus / "import"),
        "replies": scripts(files(corpus / "replies"), "Replies", source, protoc),
        "requests": scripts(chain(files(corpus / "requests"), combinations.scripts()), "Requests", source, protoc),
        "store": scripts(files(corpus / "store"), "Store", source, protoc),
        "zone": zones(),
    }
    for target, inputs in targets.items():
        shutil.rmtree(output / target, ignore_errors=True)
        (output / target).mkdir(parents=True)
        for name, data in inputs:
            (output / target / name).write_bytes(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
