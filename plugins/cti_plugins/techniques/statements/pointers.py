"""Which parameters may be `restrict`, and whether a hot loop would gain by it."""

import re
from collections import Counter

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops.scope import written_name
from cti_plugins.techniques.results import NO_OVERLAP
from cti_plugins.techniques.statements import hot
from cti_plugins.techniques.statements.draft import HotDraft, Routine
from cti_plugins.techniques.statements.motion import Motion

CHECKS_AT_RUN_TIME = 10
"""gcc vectorizes behind at most so many tests for overlap."""
BYTES = (m.Number("int8"), m.Number("uint8"))


def rewrite(draft: HotDraft, routine: Routine) -> None:
    if routine.is_generic or not _sees_all_calls(draft, routine):
        return
    regions = routine.scope.regions
    lasting = (name for name, v in routine.scope.variables.items() if v.storage == "static")
    sharers = Counter(map(regions.of, {*lasting, *(p.name for p in routine.function.parameters)}))
    marks = {
        regions.of(parameter.name): (parameter, *mark)
        for parameter in routine.function.parameters
        if sharers[regions.of(parameter.name)] == 1 and (mark := _mark(draft, routine, parameter))
    }
    names = {region: written_name(mark[0].name) for region, mark in marks.items()}
    loops = {id(site.loops[-1]): site.loops[-1] for site in routine.sites if site.loops}
    used: set[str | None] = set()
    for loop in loops.values():
        if isinstance(loop, m.For) and hot.is_innermost(loop):
            motion = routine.motion(loop)
            if obstacle := _obstacle(motion, names, draft.is_fast):
                used |= set(map(motion.region, motion.accesses))
                reason = f"The loop at line {loop.span.line} {obstacle}"
                draft.note("restrict", routine.function, reason, NO_OVERLAP)
    for region, (_, offset, text) in marks.items():
        if region in used:
            draft.insert(routine.source, offset, text)


def _sees_all_calls(draft: HotDraft, routine: Routine) -> bool:
    """Whether no call that the entry does not reach could pass one array twice."""
    program, function = routine.scope.program, routine.function
    name = re.escape(written_name(function.name))
    functions = tuple(program.functions.values())
    known = {(call.span.file, call.span.start) for call in tree.find(functions, m.Call)}
    for source in draft.sources.values():
        for use in re.finditer(rf"\b{name}\b\s*(\()?", source.code):
            if not use[1]:
                return False
            before = source.code[max(use.start() - 80, 0) : use.start()].rstrip()
            is_declared = re.search(r"[\w*&]$", before) and not re.search(
                r"\b(return|else|do)$|[=(][^;{}]*$|#.*$", before
            )
            if is_declared or (source.file, use.start()) in known:
                continue
            arguments = source.code[use.end() : source.closing(use.end() - 1)].split(",")
            if function.name != program.entry or len(arguments) != len(function.parameters):
                return False
            pairs = zip(function.parameters, arguments, strict=True)
            arrays = [text for p, text in pairs if not isinstance(p.type, m.Number)]
            roots = [re.split(r"[-+\[](?!>)", text)[0].strip("& \t\r\n") for text in arrays]
            if len(set(roots)) < len(roots):
                return False
    return True


def _mark(draft: HotDraft, routine: Routine, parameter: m.Variable) -> tuple[int, str] | None:
    """Where the word goes in its declaration, and the word."""
    source, span = routine.source, parameter.span
    if parameter.by_reference or not routine.holds(parameter) or not _is_flat(parameter.type):
        return None
    is_c = draft.codelet.language == "c"
    word = (
        "restrict " if is_c and source.file.endswith(".c") and not draft.is_c89 else "__restrict "
    )
    code, name = source.code[span.start : span.end], written_name(parameter.name)
    if "restrict" in code.lower():
        return None
    if isinstance(parameter.type, m.Pointer):
        plain = re.fullmatch(rf"[\w\s:]*\w[\s*]+(?:const\s+)?({name})", code)
        found = plain or re.fullmatch(rf"[\w\s:]+\(\s*\*\s*(?:const\s+)?({name})\s*\)\s*\[.*", code)
        return (span.start + found.start(1), word) if found else None
    found = re.fullmatch(rf"[\w\s]+\s{name}\s*\[(.*)", code, re.DOTALL)
    if not (found and is_c and not draft.is_c89):
        return None
    return span.start + found.start(1), word.rstrip() if found[1].startswith("]") else word


def _is_flat(of: m.Type) -> bool:
    """Whether it leads to numbers alone. The word says nothing of the pointers behind one."""

    def is_numbers(inner: m.Type) -> bool:
        if isinstance(inner, m.Record):
            return all(is_numbers(held) for _, held in inner.fields)
        return (
            is_numbers(inner.element) if isinstance(inner, m.Array) else isinstance(inner, m.Number)
        )

    if isinstance(of, m.Pointer):
        return is_numbers(of.target)
    return isinstance(of, m.Array) and is_numbers(of)


def _obstacle(motion: Motion, names: dict[str, str], is_fast: bool) -> str | None:
    """What gcc cannot settle by testing for overlap before the loop."""
    if not motion.is_understood:
        return None
    stores = [store for store in motion.accesses if store in motion.stores]
    pairs = [
        (store, other)
        for store in stores
        for other in motion.accesses
        if motion.region(store) in names
        and motion.region(other) in names.keys() - {motion.region(store)}
        and (store.type in (other.type, *BYTES) or other.type in BYTES)
    ]
    has_ordered_sum = any(
        motion.stride(store) == 0 and not (is_fast or build.is_integer(store.type))
        for store in stores
    )
    could_be_vectorized = not (motion.is_serial or has_ordered_sum)
    for store, other in pairs:
        written, read = (f"`{names[str(motion.region(place))]}`" for place in (store, other))
        if could_be_vectorized and motion.stride(store) == 0:
            return f"stores its total in {written} on every pass, in case {read} overlaps it."
        if could_be_vectorized and motion.is_indirect(other):
            return f"reads {read} by an index, so gcc cannot test whether {written} overlaps it."
        if motion.stride(other) == 0 and build.is_integer(other.type) and motion.is_serial:
            return f"loads {read} anew after each store to {written}, in case the two overlap."
        if motion.stride(other) == 0 and store.type in BYTES:
            return f"stores bytes in {written}, which for all gcc knows change {read}."
    rows = {frozenset((_row(store), _row(other))) for store, other in pairs}
    if could_be_vectorized and len(rows) > CHECKS_AT_RUN_TIME:
        return "uses more arrays and rows than gcc will test for overlap, so it is not vectorized."
    return None


def _row(element: m.Element) -> m.Element:
    """gcc tests neighbours, such as `a[i - 1]` and `a[i + 1]`, together."""
    last = tree.uncast(element.indices[-1])
    while isinstance(last, m.Binary) and last.operator in "+-" and build.whole(last.right):
        last = tree.uncast(last.left)
    return m.Element(element.array, (*element.indices[:-1], last), element.type)
