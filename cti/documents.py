"""JSON files as other tools leave them: gzipped or not, large, and perhaps cut short."""

import array
import contextlib
import gzip
import json
import re
import zlib
from pathlib import Path
from typing import Any

from cti.errors import InputError

MOST_BYTES, CHUNK_BYTES = 1 << 30, 4 << 20
SUFFIXES = (".json", ".json.gz")
INDENT = re.compile(rb"\n[ \t]+")
SAMPLES = ("times", "runtimes")


def read(path: Path) -> tuple[dict[str, Any], bool]:
    """Also tells whether it is a Kernel Tuner cache that was left open."""
    text = _text(path)
    try:
        return _parsed(text, path), False
    except json.JSONDecodeError as error:
        problem = f"{error.msg} in line {error.lineno}"
    if '"tune_params_keys"' in text[:10_000]:  # Each result is a line, which ends in a comma.
        for end in (len(text), text.rstrip().rfind("\n")):
            with contextlib.suppress(json.JSONDecodeError):
                return _parsed(text[:end].rstrip().rstrip(",") + "}}", path), True
    raise InputError(f"{path}: not valid JSON: {problem}. Mend it, or give another file.")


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


def _text(path: Path) -> str:
    content, size = bytearray(), 0
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            encoding = json.detect_encoding(stream.peek(4)[:4])
            while chunk := stream.read(CHUNK_BYTES):
                if (size := size + len(chunk)) > MOST_BYTES:
                    raise InputError(f"{path}: it holds over 1 GiB of JSON. Split it.")
                content += INDENT.sub(b"\n", chunk) if encoding.startswith("utf-8") else chunk
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or "its gzip data are damaged or cut short"
        raise InputError(f"{path}: cannot read it: {reason}.") from None
    try:
        return content.decode(encoding)
    except UnicodeDecodeError:
        return content.decode("latin-1")
