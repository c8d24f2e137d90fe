"""JSON files as other tools leave them: compressed or not, large, and perhaps cut short."""

import array
import contextlib
import json
import os
import re
from pathlib import Path
from typing import Any

from cti import compression, decoding
from cti.errors import InputError

MAX_BYTES, CHUNK_BYTES = 1 << 30, 4 << 20
SUFFIXES = (".json", ".json.gz", ".json.bz2", ".json.xz")
JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*[{[][^\0]")
"""In UTF-8 or Latin-1."""
INDENT = re.compile(rb"\n[ \t]+")
SAMPLES = ("times", "runtimes")


def read(path: Path) -> tuple[dict[str, Any], bool]:
    """Also tells whether it is a Kernel Tuner cache that was left open."""
    return parse(text_of(path), path)


def stem(path: Path) -> str:
    """Its name without `.json.gz` or the like."""
    name = decoding.text(os.fsencode(path.name))
    return re.sub(r"(?<=.)(\.(json|csv|tsv|txt|gz|bz2|xz))+$", "", name, flags=re.IGNORECASE)


def text_of(path: Path) -> str:
    """JSON loses its indentation, which is half of some files. A table's tabs are cells."""
    chunks: list[bytes] = []
    size = 0
    try:
        with path.open("rb") as file:
            stream = compression.unpacked(file)
            while chunk := stream.read(CHUNK_BYTES):
                if (size := size + len(chunk)) > MAX_BYTES:
                    raise InputError(f"{path}: it holds over {MAX_BYTES >> 30} GiB. Split it.")
                is_json = JSON_START.match(chunks[0] if chunks else chunk)
                chunks.append(INDENT.sub(b"\n", chunk) if is_json else chunk)
    except compression.DAMAGE as damage:
        raise InputError(f"{path}: cannot read it: {compression.reason(damage)}.") from None
    content = b"".join(chunks)
    del chunks
    encoding = json.detect_encoding(content)
    is_wide = not encoding.startswith("utf-8")
    return content.decode(encoding, "replace") if is_wide else decoding.text(content)


def parse(text: str, path: Path) -> tuple[dict[str, Any], bool]:
    try:
        return _parsed(text, path), False
    except json.JSONDecodeError as error:
        problem = _explained(error)
    if '"tune_params_keys"' in text[:10_000]:  # Each result is a line, which ends in a comma.
        for end in (len(text), text.rstrip().rfind("\n")):
            with contextlib.suppress(json.JSONDecodeError):
                return _parsed(text[:end].rstrip().rstrip(",") + "}}", path), True
    raise InputError(f"{path}: not valid JSON: {problem}")


def _explained(error: json.JSONDecodeError) -> str:
    before = error.doc[max(error.pos - 100, 0) : error.pos].rstrip()
    after = error.doc[error.pos : error.pos + 100].lstrip()
    if not after:
        return "it is empty or cut off. Copy it again."
    if after.startswith(("//", "/*", "#")):
        fix = "Remove the comment."
    elif re.search(r",\s*[]}]", before[-1:] + after[:20]):
        fix = "Remove the comma before the closing bracket."
    elif re.search(r"\d,\d", before[-2:] + after[:2]):
        fix = "Write numbers with a decimal point."
    elif error.msg.startswith("Invalid \\"):
        fix = "Write paths with /, since \\ starts an escape."
    else:
        fix = "Mend it, or give another file."
    return f"{error.msg} in line {error.lineno}, at {after.splitlines()[0]!r:.40}. {fix}"


def _parsed(text: str, path: Path) -> dict[str, Any]:
    try:
        document = json.loads(text, object_hook=_compact)
    except json.JSONDecodeError:
        raise
    except (RecursionError, ValueError):
        raise InputError(f"{path}: it nests too deeply, or holds an endless number.") from None
    if not isinstance(document, dict):
        raise InputError(f"{path}: it is JSON, but no object. Give a tuner's own file.")
    return document


def _compact(table: dict[str, Any]) -> dict[str, Any]:
    """Samples are most of a file, and take four times the room as Python's floats."""
    for key in SAMPLES:
        if type(table.get(key)) is list:
            with contextlib.suppress(TypeError, OverflowError):
                table[key] = array.array("d", table[key])
    return table
