"""Guards the edits to one C or C++ function."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from cti.patching.guards import changes, demands, plans, statements, writing
from cti.patching.guards.changes import Change, Run
from cti.patching.guards.clauses import Clauses
from cti.patching.guards.spelling import OBJECT, Spelling
from cti.patching.guards.subject import Subject, Version
from cti.patching.guards.symbols import UnknownError
from cti.patching.guards.writing import Layout
from cti.source import model as m
from cti.source import tree
from cti.source.edits import Edit
from cti.source.loops import written
from cti.source.loops.scope import written_name
from cti.source.premises import Premise

CANNOT_BE_REPEATED = re.compile(
    r"(?m)^\s*#\s*(define|undef|include|pragma\s+omp\s+task)\b|\b(case|default)\b[^(;]*:"
)
ONLY_DEFINES = re.compile(
    r"\A(\s*(static|inline|__inline__|__inline|extern(\s*\"C\")?)\b(?<!\"))*\s*"
)


@dataclass
class Outcome:
    edits: list[Edit] = field(default_factory=list)
    above: str = ""
    """What must stand just before the function."""
    notes: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    """For each change that is left out, a clause that says why."""
    met: set[Premise] = field(default_factory=set)

    def add(self, other: "Outcome") -> None:
        self.edits += other.edits
        self.notes += other.notes
        self.refusals += other.refusals
        self.met |= other.met


def guard(subject: Subject, premises: Sequence[Premise]) -> Outcome:
    result = Outcome()
    try:
        old, new = changes.body_of(subject.old), changes.body_of(subject.new)
        if _head(subject.old) != _head(subject.new):
            return _by_a_copy(subject, old, premises)
        for change in changes.in_block(subject, old, new):
            result.add(_outermost(subject, change, premises))
    except UnknownError as error:
        return Outcome(refusals=[f"`{subject.name}`: {error}"])
    unmet = [one for one in premises if one.kind in demands.KINDS and one not in result.met]
    if unmet and not result.refusals:
        return Outcome(refusals=[f"`{subject.name}`: {demands.OF_A_SIZE}"])
    return result


def _outermost(subject: Subject, change: Change, premises: Sequence[Premise]) -> Outcome:
    """A test before a whole nest runs least often. Where none can be written, it moves inward."""
    inner, line = changes.inside(subject, change), _line(subject.old, change.old)
    if inner is None or any(one.kind in changes.LOOPS for one in change.old):
        try:
            fast = _text(subject.new, change.new)
            is_straight = not (change.is_in_a_loop or _has_loops(subject, change))
            return _guarded(subject, change, fast, () if is_straight else premises)
        except UnknownError as error:
            if inner is None:
                return Outcome(refusals=[f"`{subject.name}` at line {line}: {error}"])
    result = Outcome()
    for one in inner:
        result.add(_outermost(subject, one, premises))
    return result


def _guarded(subject: Subject, change: Change, fast: str, premises: Sequence[Premise]) -> Outcome:
    old, slow = subject.old, _text(subject.old, change.old)
    if not premises:
        return Outcome([_replacing(old, change, fast)])
    plan = plans.make(subject, changes.model_of(change.old, old), premises)
    spelling = Spelling(plan.symbols, old)
    test = Clauses(plan, spelling).test()
    if not (test.conditions or test.listed):
        line = _line(old, change.old)
        note = f"What the edit to `{subject.name}` at line {line} assumes is proved."
        return Outcome([_replacing(old, change, fast)], notes=[note], met=set(plan.met))
    if change.is_in_a_loop and not _has_loops(subject, change):
        raise UnknownError("a test would run in every pass of the innermost loop")
    for text in (fast, slow):
        _require_repeatable(written.blanked(text))
    text = writing.guard(test, spelling, fast, slow, _layout(old, change.old))
    notes = [_note(subject, plan, spelling)]
    return Outcome([_replacing(old, change, text)], notes=notes, met=set(plan.met))


def _replacing(version: Version, change: Change, text: str) -> Edit:
    start, margin = change.old[0].start, _layout(version, change.old).margin
    before = version.source.code[:start]
    if change.is_alone and not before.rstrip().endswith("{"):
        text = f"{{\n{margin}{text}\n{margin}}}"
    if not before.rpartition("\n")[2].strip():
        start, text = before.rfind("\n") + 1, margin + text
    elif text.startswith("#"):
        text = f"\n{margin}{text}"
    return Edit(version.source.file, start, change.old[-1].end, text)


def _has_loops(subject: Subject, change: Change) -> bool:
    """Only edits to loops assume anything."""
    bodies = changes.model_of(change.old, subject.old), changes.model_of(change.new, subject.new)
    return any(isinstance(node, m.For | m.While) for body in bodies for node in tree.walk(body))


def _by_a_copy(subject: Subject, body: Run, premises: Sequence[Premise]) -> Outcome:
    """`restrict` speaks for the whole call, so the parameters that have it are a copy's."""
    function, name = subject.old.function, subject.name
    code = written.blanked(subject.new.text)
    own = re.search(rf"(?<![\w:]){re.escape(name)}(?=\s*\()", code)
    names = [written_name(parameter.name) for parameter in function.parameters]
    is_static = any(v.storage == "static" for v in tree.find(function, m.Variable))
    unusual = re.search(r"\btemplate\b|\.\.\.|__func__|__FUNCTION__|\bassert\b", code)
    if not own or OBJECT in names or is_static or unusual or not set(names) <= written.words(code):
        raise UnknownError("its parameters changed, and it is no plain function that can be copied")
    copy = f"{name}_apart"
    while copy in written.words(subject.old.source.text):
        copy += "_"
    call = f"{'return ' * (function.returns != m.VOID)}{copy}({', '.join(names)});"
    result = _guarded(subject, Change(body, body[:1]), call, premises)
    if result.edits[0].text.strip() == call:
        span = function.span
        result.edits = [Edit(span.file, span.start, span.end, subject.new.text)]
        return result
    returns = ONLY_DEFINES.sub("", code[: own.start()], count=1)
    result.above = (
        f"/* {name}, for calls whose arrays do not overlap. */\n"
        f"static {returns}{copy}{subject.new.text[own.end() :]}\n\n"
    )
    return result


def _require_repeatable(code: str) -> None:
    depth = 0
    for word in re.findall(r"(?m)^\s*#\s*(if|el|endif)", code):
        depth += (word == "if") - (word == "endif")
        if depth < (word == "el"):
            raise UnknownError("it holds part of an #if")
    if depth or CANNOT_BE_REPEATED.search(code):
        raise UnknownError("it holds a directive or a label that cannot be repeated")


def _note(subject: Subject, plan: plans.Plan, spelling: Spelling) -> str:
    start = f"A test at run time keeps the original loops of `{subject.name}` for calls"
    titles = {array: f"`{spelling.title(array.place)}`" for pair in plan.pairs for array in pair}
    stored = list(dict.fromkeys(titles[array] for array, _ in plan.pairs))
    others = list(dict.fromkeys(titles[array] for _, array in plan.pairs if not array.is_written))
    if not stored:
        return f"{start} whose sizes do not suit the new ones."
    if len(stored) > 1 or any(array.is_written for _, array in plan.pairs):
        others = ["another array or row" if any(a.is_table for a in titles) else "another array"]
    return f"{start} in which {_any_of(stored)} overlaps {_any_of(others)}."


def _any_of(names: list[str]) -> str:
    return " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _head(version: Version) -> str:
    code, span = version.source.code, version.function.span
    return statements.tokens(code[span.start : statements.opening(code, span.end)])


def _text(version: Version, run: Run) -> str:
    return version.source.text[run[0].start : run[-1].end]


def _line(version: Version, run: Run) -> int:
    return version.source.text.count("\n", 0, run[0].start) + 1


def _layout(version: Version, run: Run) -> Layout:
    code = version.source.code
    lines = code[code.rfind("\n", 0, run[0].start) + 1 : run[-1].end].split("\n")
    margins = [line[: -len(line.lstrip())] for line in lines if line.strip()[:1] not in "#"]
    margin = margins[0] if margins else ""
    deeper = (other[len(margin) :] for other in margins if other.startswith(margin))
    return Layout(margin, next(filter(None, deeper), "    "))
