"""Which Fortran sources need which, since a module is compiled before its users."""

import functools
import re
from collections.abc import Mapping

from cti.codelet.files import File

DEFINITION = re.compile(
    r"^[ \t]*(?:module[ \t]+|submodule[ \t]*\([\w: \t]+\)[ \t]*)(\w+)[ \t\r]*(?:[!;]|$)", re.M
)
USE = re.compile(
    r"^[ \t]*(?:use(?:[ \t]*,[ \t]*non_intrinsic)?[ \t:]+"
    r"|submodule[ \t]*\((?:[\w \t]+:)?[ \t]*)(\w+)",
    re.M,
)


@functools.lru_cache(maxsize=1024)
def defined(source: File) -> frozenset[str]:
    return frozenset(DEFINITION.findall(source.text().lower()))


@functools.lru_cache(maxsize=1024)
def used(source: File) -> frozenset[str]:
    return frozenset(USE.findall(source.text().lower()))


def in_order(sources: Mapping[str, File]) -> list[str]:
    """Their paths. An order that works already is kept."""
    homes = {name: path for path in reversed([*sources]) for name in defined(sources[path])}
    ordered: list[str] = []
    seen, pending = set[str](), [*reversed([*sources])]
    while pending:
        path = pending[-1]
        seen.add(path)
        needed = {homes[name] for name in used(sources[path]) if name in homes} - seen
        if needed:
            pending.append(min(needed))
        elif pending.pop() not in ordered:
            ordered.append(path)
    return ordered
