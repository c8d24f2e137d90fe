"""gfortran's options as directives. It has no attributes, so a build file serves better."""

import re

from cti.porting.options import simd, text
from cti.porting.options.marks import Marks
from cti.porting.options.wanted import SIMD, Wanted

DIRECTIVE = re.compile(r"(?im)^[ \t]*(!\$omp simd\b[^\r\n]*(?:\s*!\$omp&[^\r\n]*)*)")


def marks(wanted: Wanted) -> Marks:
    if wanted.has_build_file or wanted.is_unoptimized:
        return Marks()
    edits = []
    for path, found in simd.added(wanted, DIRECTIVE):
        margin = text.before_on_line(found.string, found.start(1))
        new = f"!GCC$ ivdep\n{margin}!GCC$ vector"
        edits.append(text.edit(wanted.after, path, *found.span(1), new))
    return Marks(edits, [SIMD])
