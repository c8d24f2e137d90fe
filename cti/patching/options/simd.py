"""A recipe's `omp simd` directives, which a build without -fopenmp-simd would pass over."""

import difflib
import re
from collections.abc import Iterator

from cti.patching.options import text
from cti.patching.options.wanted import SIMD, Wanted
from cti.source import model as m
from cti.source import reading, tree
from cti.source.edits import Edit

IN_C = re.compile(r"(?m)^[ \t]*(#[ \t]*pragma[ \t]+omp[ \t]+simd\b[^\r\n]*)")
CLAUSES = re.compile(r"(?i)(\w+)\s*\(")
MACRO = "CTI_INDEPENDENT_LOOP"


def added(wanted: Wanted, pattern: re.Pattern[str]) -> Iterator[tuple[str, re.Match[str]]]:
    """Those that promise no more than that the passes are independent, but for sums."""
    for path in text.paths(wanted.after) if SIMD in wanted.flags else ():
        new = text.written(wanted.after, path)
        old = text.written(wanted.before, path) if path in wanted.before.files else ""
        if new == old:
            continue
        blocks = difflib.SequenceMatcher(
            None, old.split("\n"), new.split("\n")
        ).get_matching_blocks()
        kept = {line for block in blocks for line in range(block.b, block.b + block.size)}
        for found in pattern.finditer(new):
            is_plain = set(CLAUSES.findall(found[1].lower())) <= {"private", "reduction"}
            if is_plain and new.count("\n", 0, found.start()) not in kept:
                yield path, found


def in_c(wanted: Wanted) -> list[Edit]:
    return [Edit(path, *found.span(1), MACRO) for path, found in added(wanted, IN_C)]


def sums_floats(wanted: Wanted) -> bool:
    clauses = " ".join(found[1] for _, found in added(wanted, IN_C))
    summed = set(re.findall(r"\w+", " ".join(re.findall(r"reduction\s*\((.*?)\)", clauses))))
    names = tree.find(tuple(reading.read(wanted.after).functions.values()), m.Name)
    floats = (name for name in names if isinstance(name.type, m.Number) and name.type.is_float)
    return any(re.sub(r"__\d+$", "", name.name) in summed for name in floats)
