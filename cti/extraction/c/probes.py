"""The edits that time and capture C and C++ (runtime/probes.h)."""

import os
from collections.abc import Iterator

from cti.extraction.c.contents import Function, Item, Lines
from cti.extraction.probing import RUNTIME
from cti.source import typed
from cti.source.edits import ENCODING, Edit


def header(file: str, written: str) -> Edit:
    path, start = os.fsencode(RUNTIME / "probes.h").decode(ENCODING), typed.start_of(written)
    return Edit(file, start, start, f'#include "{path}"\n#line 1\n')


def timed_function(number: int, item: Item, function: Function) -> Edit:
    return Edit(item.lines.file, function.body, function.body, f" CTI_TIME({number}) ")


def timed_loop(number: int, lines: Lines) -> Iterator[Edit]:
    yield Edit(lines.file, lines.start, lines.start, f"{{ CTI_TIME({number})\n")
    yield Edit(lines.file, lines.end, lines.end, f" /* {number} */ }}")


def hook(number: int, item: Item, function: Function, language: str) -> Iterator[Edit]:
    """The function calls itself, so that the capture sees the result and none of its own frame."""
    parts = [f"if (cti_armed[{number}] && cti_wants({number})) {{"]
    if function.template or function.class_template:
        parts.append("cti_instance(__PRETTY_FUNCTION__);")
    if function.has_object:
        parts.append("cti_parameter(this, 0);")
    for parameter in function.parameters:
        size = "0" if parameter.passing in ("reference", "move") else f"sizeof *&{parameter.name}"
        parts.append(f"cti_parameter(&{parameter.name}, {size});")
    call = _call(item, function)
    if function.result is None and language == "c":
        parts.append(f"cti_enter(); {call}; cti_leave(0, 0); return; }}")
    elif function.result is None:
        parts.append(f"cti_enter(); cti_leaving cti_guard; return {call}; }}")
    else:
        leave = "cti_leave(&cti_result, sizeof cti_result); return cti_result;"
        parts.append(f"cti_enter(); {{ __typeof__({call}) cti_result = {call}; {leave} }} }}")
    yield from function.repairs
    yield Edit(item.lines.file, function.body, function.body, f" {' '.join(parts)} ")


def kept(item: Item) -> Iterator[Edit]:
    """A compiler would split a static variable up, or fold one that nothing left writes."""
    if item.function or not item.is_external:
        for _, start in item.variables:
            yield Edit(item.lines.file, start, start, "__attribute__((used)) ")


def _call(item: Item, function: Function) -> str:
    arguments = (
        f"static_cast<__decltype({p.name})>({p.name})" if p.passing == "move" else p.name
        for p in function.parameters
    )
    name = f"{function.owner}::{item.name}" if function.owner else item.name
    if function.template:
        name += f"<{', '.join(one.split()[-1] for one in function.template)}>"
    return f"{name if function.owner else f'({name})'}({', '.join(arguments)})"
