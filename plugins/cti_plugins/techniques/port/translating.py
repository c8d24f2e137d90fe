"""From a codelet to its port: choose loops, outline them, and hand the class to the slicer."""

import re
from collections.abc import Iterator, Mapping

from cti import cache
from cti.plugin.api import Codelet
from cti.slicer.refusal import RefusalError
from cti.slicer.slicing import Sliced, slice_class
from cti.source import builtins, tree
from cti.source import model as m
from cti.source.edits import ENCODING
from cti_plugins.techniques.port import lengths, outlining, selection, shares, spelling
from cti_plugins.techniques.port.closures import Closure
from cti_plugins.techniques.port.outcomes import Outcome
from cti_plugins.techniques.port.outlining import FOLDER, Outline
from cti_plugins.techniques.port.regions import Selection
from cti_plugins.techniques.port.selection import Policy

CLASS_FILE = "loops.h"
MAX_LAUNCHES = 5000
"""On Vulkan. Each takes microseconds on a GPU, and its transfers far more."""
DEFINITION = re.compile(r"^(?:static inline|    void) .*?(\w+)\(", re.MULTILINE)
ROUNDED_FREELY = (builtins.MATH | builtins.FUSED) - {"sqrt"}


def port(codelet: Codelet, target: str, *, takes_inner: bool) -> Outcome:
    """A loop that the slicer refuses stays, and the rest go without it."""
    copies = target == "vulkan"
    policy = Policy(takes_inner, MAX_LAUNCHES, copies=True) if copies else Policy(takes_inner)
    barred: dict[m.Span, str] = {}
    while (chosen := selection.select(codelet, policy, barred)).regions:
        outline = Outline(chosen, codelet.manifest.entry)
        text = outline.class_text(has_sizes=copies)
        try:
            sliced, files = _translated(text, outline.class_name, target)
        except RefusalError as error:
            barred |= dict(_blamed(error, text, outline))
            continue
        given = {"controls": outline.controls, "sliced": sliced, "copies": copies}
        files |= {f"{FOLDER}/{n}": outlining.render(n, **given) for n in ("calls.h", "calls.cpp")}
        return _outcome(codelet, chosen, outline, files, copies)
    return Outcome(notes=chosen.notes)


def _translated(text: str, class_name: str, target: str) -> tuple[Sliced, dict[str, str]]:
    with cache.scratch() as work:
        (source := work / FOLDER / CLASS_FILE).parent.mkdir()
        source.write_bytes(text.encode(ENCODING))
        sliced = slice_class(source, target, source.parent / target, class_name=class_name)
        files = (file for file in sorted(work.rglob("*")) if file.is_file())
        return sliced, {
            f.relative_to(work).as_posix(): f.read_bytes().decode(ENCODING) for f in files
        }


def _blamed(error: RefusalError, text: str, outline: Outline) -> Iterator[tuple[m.Span, str]]:
    """The loops whose kernels, or the functions that those call, hold a refused line."""
    lines = text.splitlines()
    for remark in error.remarks:
        definitions, why = DEFINITION.findall("\n".join(lines[: remark.span.line])), remark.text
        holders = [
            kernel
            for name, kernel in outline.kernels.items()
            if {name, *map(spelling.identifier, kernel.closure.needs.functions)}
            & {*definitions[-1:]}
        ]
        for kernel in holders or outline.kernels.values():
            yield kernel.loop.span, f"it is parallel, but does not translate: {why.rstrip('.')}"


def _outcome(
    codelet: Codelet, chosen: Selection, outline: Outline, files: Mapping[str, str], copies: bool
) -> Outcome:
    kernels, notes = outline.kernels.values(), chosen.notes
    edits = [*(lengths.edits(codelet, chosen) if copies else ()), *outline.edits()]
    inclusions = map(outline.inclusion, dict.fromkeys(edit.file for edit in edits))
    if copies and (unknown := lengths.unknown(codelet, chosen)):
        notes.append(
            f"The entry's parameters do not tell the length of {', '.join(unknown)}, so the port "
            "asks the wrapper. In your own program, call port_array for each first."
        )
    return Outcome(
        [*inclusions, *edits],
        files,
        [kernel.site for kernel in kernels],
        notes,
        list(dict.fromkeys(words for kernel in kernels for words in kernel.assumes)),
        all(_keeps_rounding(kernel.closure, on_the_cpu=not copies) for kernel in kernels),
        shares.ported(chosen),
    )


def _keeps_rounding(closure: Closure, *, on_the_cpu: bool) -> bool:
    """A device may fuse and divide as it likes. ISPC has its own math library."""
    code = (*closure.body, *closure.needs.functions.values())
    if not on_the_cpu:
        types = (getattr(node, "type", None) for node in tree.walk(code))
        return not any(isinstance(of, m.Number) and of.is_float for of in types)
    has_float_sum = any(isinstance(s.type, m.Number) and s.type.is_float for s in closure.sums)
    return not has_float_sum and all(
        b.name not in ROUNDED_FREELY for b in tree.find(code, m.Builtin)
    )
