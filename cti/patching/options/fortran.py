"""gfortran's options as directives. It has no attributes, so a build file serves better."""

import re
from collections.abc import Iterator

from cti.patching.options import simd, text
from cti.patching.options.marks import Marks
from cti.patching.options.wanted import SIMD, Wanted
from cti.source import builtins, reading, tree
from cti.source import model as m
from cti.source.edits import Edit
from cti.source.loops.fortran.layout import Form

DIRECTIVE = re.compile(r"(?im)^[ \t]*(!\$omp simd\b[^\r\n]*(?:\s*!\$omp&[^\r\n]*)*)")
DO = re.compile(r"(?i)([ \t]*)(\d+\s+)?(\w+\s*:\s*)?do\b")
ANY_DIRECTIVE = re.compile(r"(?i)\s*[!c*](\$|\w+\$)")
IVDEP, VECTOR = "!GCC$ ivdep", "!GCC$ vector"


def marks(wanted: Wanted) -> Marks:
    if wanted.has_build_file or wanted.is_unoptimized or wanted.compiler.major < 9:
        return Marks()
    edits = list(_vectorized(wanted)) if "-O3" in wanted.flags else []
    notes = [f"`{VECTOR}` before each inner loop vectorizes it, as -O3 would."] if edits else []
    for path, found in simd.added(wanted, DIRECTIVE):
        margin = text.before_on_line(found.string, found.start(1))
        edits.append(text.edit(wanted.after, path, *found.span(1), f"{IVDEP}\n{margin}{VECTOR}"))
    return Marks(edits, [SIMD], notes)


def _vectorized(wanted: Wanted) -> Iterator[Edit]:
    """Each innermost DO loop that starts a line, and has no directive yet."""
    codelet = wanted.after
    loops = tree.find(tuple(reading.read(codelet).functions.values()), m.For)
    spans = {loop.span for loop in loops if _suits_vectors(loop, wanted.is_exact)}
    for span in (span for span in spans if span.file in text.paths(codelet)):
        content = text.written(codelet, span.file)
        start = span.start - len(text.before_on_line(content, span.start))
        above = content[:start].rstrip().rpartition("\n")[2]
        if (do := DO.match(content, start)) and not ANY_DIRECTIVE.match(above):
            margin = "" if Form.of(span.file, codelet.flags).is_fixed else do[1]
            yield text.edit(codelet, span.file, start, start, f"{margin}{VECTOR}\n")


def _suits_vectors(loop: m.For, is_exact: bool) -> bool:
    """Vector math functions round differently."""
    inner = list(tree.walk(loop.body))
    calls = {node.name for node in inner if isinstance(node, m.Builtin)} & builtins.MATH
    is_plain = not any(isinstance(node, m.For | m.While | m.Unknown) for node in inner)
    return is_plain and not (is_exact and calls - {"sqrt"})
