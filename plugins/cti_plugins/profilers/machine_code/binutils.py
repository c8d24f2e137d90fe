"""Machine code to text and back, and addresses to source lines."""

import bisect
import posixpath
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from cti import cache
from cti.errors import CtiError, UnavailableError
from cti.execution import process
from cti_plugins.profilers.machine_code.x86 import Operation

SECONDS = 60
HEADING = re.compile(r"^([0-9a-f]+) <(.*)>:$", re.M)
LINE = re.compile(r"^ *([0-9a-f]+):\t((?:[0-9a-f]{2} )+) *\t(.+)$", re.M)
PLACE = re.compile(r"^(.+):(\d{1,10})", re.M)
# Whatever follows an instruction in its slot has been decoded before the next slot begins.
SLOT_BYTES, NOP = 32, b"\x90"


class Listing:
    """A program's functions. Only those that are asked for are parsed."""

    def __init__(self, program: Path) -> None:
        parts = HEADING.split(_run(["objdump", "-d", "-w", program]))
        self._starts = [int(start, 16) for start in parts[1::3]]
        self._names, self._texts = parts[2::3], parts[3::3]
        self._parsed: dict[int, list[Operation]] = {}

    def name_at(self, address: int) -> str:
        index = bisect.bisect_right(self._starts, address) - 1
        return self._names[index] if index >= 0 else ""

    def function_at(self, address: int) -> Sequence[Operation]:
        """Empty for an address in a library."""
        index = bisect.bisect_right(self._starts, address) - 1
        if index < 0:
            return ()
        if index not in self._parsed:
            self._parsed[index] = operations(self._texts[index])
        function = self._parsed[index]
        return function if function and address < function[-1].end else ()


def decode(codes: Mapping[int, bytes]) -> dict[int, Operation]:
    """The instruction that each string of bytes begins with. Its targets mean nothing."""
    if not codes:
        return {}
    with cache.scratch() as folder:
        (folder / "code").write_bytes(b"".join(c.ljust(SLOT_BYTES, NOP) for c in codes.values()))
        text = _run(["objdump", "-D", "-w", "-b", "binary", "-m", "i386:x86-64", "code"], folder)
    slots = {one.address: one for one in operations(text)}
    firsts = (slots[index * SLOT_BYTES] for index in range(len(codes)))
    return {at: Operation(at, one.code, one.text) for at, one in zip(codes, firsts, strict=True)}


def assemble(text: str) -> bytes:
    with cache.scratch() as folder:
        (folder / "code.s").write_text(text)
        _run(["as", "code.s", "-o", "code.o"], folder)
        _run(["objcopy", "-O", "binary", "-j", ".text", "code.o", "code"], folder)
        return (folder / "code").read_bytes()


def source_lines(
    program: Path, addresses: Sequence[int], files: Collection[str]
) -> dict[int, tuple[str, int]]:
    """Code that was inlined from elsewhere gets the line of its call in one of `files`."""
    text = _run(["addr2line", "-a", "-i", "-e", program, *map(hex, addresses)])
    longest_first, found = sorted(files, key=len, reverse=True), {}
    for address, part in zip(addresses, re.split(r"^0x\w+$", text, flags=re.M)[1:], strict=False):
        for path, line in reversed(PLACE.findall(part)):
            whole = "/" + posixpath.normpath(path)
            file = next((name for name in longest_first if whole.endswith(f"/{name}")), "")
            if file and int(line):
                found[address] = file, int(line)
    return found


def operations(text: str) -> list[Operation]:
    return [
        Operation(int(address, 16), bytes.fromhex(code), " ".join(words.split()))
        for address, code, words in LINE.findall(text)
    ]


def _run(command: Sequence[str | Path], folder: Path | None = None) -> str:
    if not shutil.which(command[0]):
        raise UnavailableError(
            f"{command[0]} is missing. Install it (on Debian: apt install binutils)."
        )
    finished = process.run(command, seconds=SECONDS, folder=folder)
    if finished.code:
        raise CtiError(f"{command[0]} failed: {' '.join(finished.log.splitlines()[:2])}")
    return finished.output
