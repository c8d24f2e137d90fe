"""Several configurations of an OpenCL kernel as one source, each under names of its own.

PoCL spends nine tenths of a build on its own headers. If a name that is missed here, or renamed
wrongly, makes the whole fail to compile, each is built by itself. So is a search's winner.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from cti.codelet import includes
from cti.source.c.text import BARE_COMMENT
from cti_plugins.backends.accelerator.kernel import Kernel

DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\r?\n)*.*", re.MULTILINE)
MACRO = re.compile(r"#\s*(?:define|undef)\s+(\w+)")
INNERMOST = re.compile(r"\([^(){}]*\)|\{[^(){}]*\}")
DECLARED = re.compile(r"\b(?!__|struct\b|union\b|enum\b)([A-Za-z_]\w*)\s*[@\[;,]")
LASTING = re.compile(
    r"overloadable|_Pragma|__COUNTER__|#\s*pragma\s+(?!(no)?unroll|OPENCL\s+EXTENSION.*enable)"
)
"""What would reach from one configuration into the next, or change with a name."""


def suffix(place: int) -> str:
    return f"_cti{place}"


def joined(programs: Sequence[Path]) -> str | None:
    """To be built in the first one's folder. None unless they differ only in their macros."""
    kernel, files = Kernel.read(programs[0]), _files(programs[0])
    if any((Kernel.read(other), _files(other)) != (kernel, files) for other in programs[1:]):
        return None
    is_all_seen = includes.are_among(whole := b"\n".join(files.values()), files)
    code = BARE_COMMENT.sub(" ", whole.decode("latin-1"))
    if not is_all_seen or LASTING.search(code) or any(o.startswith("-i") for o in kernel.options):
        return None
    units = [(program / kernel.unit).read_text() for program in programs]
    macros = set(MACRO.findall("\n".join([code, *units])))
    names = _declared(code) - macros
    tested = re.findall(r"\w+", " ".join(re.findall(r"#\s*(?:el)?if.*", code)))
    if not names.issuperset(kernel.entries) or names.intersection(tested):
        return None
    kept = sorted(macros | names)
    return "\n".join(
        line
        for place, unit in enumerate(units)
        for line in (
            *(f'#pragma push_macro("{name}")' for name in kept),
            *(f"#define {name} {name}{suffix(place)}" for name in sorted(names)),
            unit,
            *(f'#pragma pop_macro("{name}")' for name in kept),
        )
    )


def _files(program: Path) -> dict[Path, bytes]:
    paths = (path.relative_to(program) for path in sorted(program.rglob("*")) if path.is_file())
    return {path: (program / path).read_bytes() for path in paths if path.parts[0] != "wrapper"}


def _declared(code: str) -> set[str]:
    """Outside all functions."""
    outline, count = DIRECTIVE.sub("", code), 1
    while count:
        outline, count = INNERMOST.subn("@", outline)
    return set(DECLARED.findall(re.sub(r"=[^;,]*", "", outline)))
