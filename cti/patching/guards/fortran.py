"""Guards the edits to one Fortran procedure. The standard keeps its arrays apart; sizes remain."""

import dataclasses
import itertools
import re
import textwrap
from collections.abc import Iterator, Sequence

from cti.patching.guards import demands
from cti.patching.guards.bounds import Bounds
from cti.patching.guards.functions import Outcome
from cti.patching.guards.subject import Subject, Version
from cti.patching.guards.symbols import Atom, Symbols, UnknownError
from cti.source import model as m
from cti.source import tree
from cti.source.edits import Edit
from cti.source.fortran import arrays
from cti.source.loops.fortran import layout, outsiders, spelling
from cti.source.loops.fortran.layout import Entry, Form
from cti.source.loops.scope import written_name
from cti.source.polynomial import Polynomial
from cti.source.premises import Premise
from cti.source.program import Program

OF_A_LOOP = re.compile(r"!\$omp *(&|(end *)?(parallel *)?(do|simd)\b)|!(gcc|dir|dec)\$")
FALLBACK = "! As written, for the calls that fail the test."
BOUND = re.compile(r"(?P<array>.+)__(?P<what>extent|lower)(?P<dimension>\d+)")
"""The model's name for a bound that is set elsewhere, as an allocatable array's is."""


def guard(subject: Subject, premises: Sequence[Premise]) -> Outcome:
    span = subject.old.function.span
    try:
        _require_no_targets(subject.old)
        text, is_tested = _guarded(subject, [p for p in premises if p.kind in demands.KINDS])
    except UnknownError as error:
        return Outcome(refusals=[f"`{subject.name}`: {error}"])
    notes = [f"Fortran's rules keep the arrays of `{subject.name}` from overlapping."]
    if is_tested:
        notes.append(
            f"A test at run time keeps the original loops of `{subject.name}` for calls whose "
            "sizes do not suit the new ones."
        )
    return Outcome([Edit(span.file, span.start, span.end, text)], notes=notes)


def _require_no_targets(version: Version) -> None:
    """Dummy arrays with that attribute may overlap."""
    dummies = {written_name(parameter.name) for parameter in version.function.parameters}
    if found := dummies & _with_attribute(version, "target"):
        raise UnknownError(f"`{min(found)}` is a target, and so may overlap another array")


def _guarded(subject: Subject, premises: list[Premise]) -> tuple[str, bool]:
    if not premises:
        return subject.new.text, False
    old, new = _differing(subject)
    if not (conditions := _conditions(subject, old, premises)):
        return subject.new.text, False
    if any(e.kind == "directive" and not OF_A_LOOP.match(e.comment) for e in (*old, *new)):
        raise UnknownError("it holds a directive that cannot be repeated")
    form, source, span = _form(subject.old), subject.new.source.text, subject.new.function.span
    margin = " " * next(entry.column for entry in old if entry.kind == "code")
    lines = [
        *_wrapped(f"if ({' .and. '.join(conditions)}) then", margin, form),
        *_indented(_relabelled(subject, new, old), form),
        f"{margin}else",
        margin + "  " * (not form.is_fixed) + FALLBACK,
        *_indented(_lines(subject.old, old), form),
        f"{margin}end if",
    ]
    start = source.rfind("\n", 0, new[0].start) + 1
    return source[span.start : start] + "\n".join(lines) + source[new[-1].end : span.end], True


def _differing(subject: Subject) -> tuple[list[Entry], list[Entry]]:
    """From the first changed construct to the last, with their directives."""
    versions = subject.old, subject.new
    both = [_executable(version) for version in versions]
    keys = [[(e.label, e.code or e.comment) for e in entries] for entries in both]
    head = _common(*keys)
    tail = _common(*(own[head:][::-1] for own in keys))
    pairs = list(zip(versions, both, strict=True))
    while head and any(_is_inside(v, own, head) or head + tail == len(own) for v, own in pairs):
        head -= 1
    while tail and any(_is_inside(v, own, len(own) - tail) for v, own in pairs):
        tail -= 1
    old, new = (own[head : len(own) - tail] for own in both)
    return old, new


def _executable(version: Version) -> list[Entry]:
    entries = _entries(version)
    ends = (n for n, entry in enumerate(entries) if entry.code == "contains")
    entries = entries[: next(ends, len(entries) - 1)]
    first = entries.index(layout.last_declaration(entries)) + 1
    return [entry for entry in entries[first:] if entry.kind in ("code", "directive")]


def _is_inside(version: Version, entries: list[Entry], cut: int) -> bool:
    """Whether a cut before that entry would part a construct, or a loop from its directive."""
    if cut in (0, len(entries)):
        return False
    before, after = entries[cut - 1 : cut + 1]
    if OF_A_LOOP.match(before.comment) and "end" not in before.comment.split():
        return True
    if OF_A_LOOP.match(after.comment) and "end" in after.comment.split():
        return True
    spans = (
        node.span for node in version.function.body if isinstance(node, m.For | m.While | m.If)
    )
    return any(span.start < before.end and after.start < span.end for span in spans)


def _conditions(subject: Subject, old: list[Entry], premises: list[Premise]) -> list[str]:
    symbols = Symbols()
    bounds = Bounds(symbols)
    before, after = _with_outsiders(subject.old), _with_outsiders(subject.new)
    own = (s for s in before.function.body if s.span != before.function.span)
    body = tuple(s for s in own if old[0].start <= s.span.end and s.span.start < old[-1].end)

    def size(atom: str) -> Polynomial:
        node = demands.expression(atom, after)
        spelled = _spelled(node, after.function)
        if not _is_steady(node, body, before):
            raise UnknownError(demands.OF_THE_SIZE.format(spelled))
        return symbols.new(Atom(spelled))

    facts = [fact for one in premises for fact in demands.of(one, size, symbols, bounds)]
    facts = list(dict.fromkeys((*facts, *symbols.required)))
    for fact in facts[::-1]:
        if symbols.proves(fact, (other for other in facts if other != fact)):
            facts.remove(fact)
    if not symbols.can_hold(facts):
        raise UnknownError(demands.OF_A_SIZE)
    return [_not_negative(fact, symbols) for fact in facts]


def _with_outsiders(version: Version) -> Version:
    """As the techniques see it: a module's allocatables and a host's variables have names."""
    program = outsiders.as_globals(version.program)
    function = program.functions[version.function.name]
    return dataclasses.replace(version, program=program, function=function)


def _is_steady(size: m.Expression, body: m.Body, version: Version) -> bool:
    """Whether it is there before the statements, by that name, and they leave it as it is."""
    hidden = {p.name for p in version.function.parameters if p.extent_of}
    used = {name.name for name in tree.find(size, m.Name)} - hidden
    names = set(map(_variable, used))
    shapes = {f"{_variable(name)}(:)" for name in used if BOUND.fullmatch(name)}
    changed = set(map(_variable, _changed(body, version.program, ())))
    code = " ".join(entry.code for entry in _entries(version))
    is_named = names <= set(re.findall(r"\w+", code))  # USE may have renamed it.
    return is_named and not (names | shapes) & (changed | _with_attribute(version, "optional"))


def _variable(name: str) -> str:
    """The source's variable that a name of the model stands for, or is a bound of."""
    array = bound["array"] if (bound := BOUND.fullmatch(name)) else name
    return written_name(array.rpartition("__of__")[2])


def _changed(body: m.Body, program: Program, callers: tuple[str, ...]) -> Iterator[str]:
    """By name alone, since a procedure may see its host's variables.

    `a(:)` stands for the bounds of `a`, which an assignment in array syntax may allocate anew.
    """
    for node in tree.walk(body):
        places: Sequence[m.Expression] = ()
        if isinstance(node, m.For) and node.variable.name.startswith(arrays.COUNTER):
            roots = (tree.root_name(one.target) for one in tree.find(node.body, m.Assign))
            yield from (f"{_variable(root.name)}(:)" for root in roots if root)
        match node:
            case m.Assign(place) | m.For(place) if not getattr(place.type, "is_float", False):
                places = (place,)
            case m.Declare(variable) if not callers:
                yield variable.name
            case m.Unknown():
                places = tree.find(node, m.Name)
                yield from (declare.variable.name for declare in program.globals)
            case m.Call(name, arguments):
                callee = program.functions[name]
                pairs = zip(callee.parameters, arguments, strict=False)
                places = [argument for parameter, argument in pairs if not parameter.is_const]
                if name not in callers:
                    yield from _changed(callee.body, program, (*callers, name))
        yield from (root.name for root in map(tree.root_name, places) if root)


def _spelled(node: m.Expression, function: m.Function) -> str:
    hidden = {p.name: p.extent_of for p in function.parameters if p.extent_of}
    match node:
        case m.Name(name) if name in hidden:
            return f"size({hidden[name][0]}, {hidden[name][1] + 1})"
        case m.Name(name, is_global=True) if bound := BOUND.fullmatch(name):
            array = "%".join(map(written_name, bound["array"].split("__of__")[::-1]))
            inquiry = "size" if bound["what"] == "extent" else "lbound"
            return f"{inquiry}({array}, {bound['dimension']})"
        case m.Name(name) if "__" not in written_name(name):
            return written_name(name)
        case m.Constant(int(value)):
            return str(value) if value >= 0 else f"({value})"
        case m.Cast(operand) if not getattr(operand.type, "is_float", True):
            return _spelled(operand, function)
        case m.Field(record, name) if "__" not in name:
            return f"{_spelled(record, function)}%{name}"
        case m.Binary(sign, left, right) if sign in "+-*" or (
            sign == "/" and isinstance(right, m.Constant)
        ):
            return f"({_spelled(left, function)} {sign} {_spelled(right, function)})"
        case m.Builtin("min" | "max" as name, operands):
            return f"{name}({', '.join(_spelled(one, function) for one in operands)})"
    raise UnknownError(demands.OF_A_SIZE)


def _not_negative(fact: Polynomial, symbols: Symbols) -> str:
    def text(value: Polynomial) -> str:
        return re.sub(r"\ba\d{5}\b", lambda name: atom(symbols.atoms[name[0]]), str(value))

    def atom(one: Atom) -> str:
        parts = (f"({text(part)})" if len(part.terms) > 1 else text(part) for part in one.parts)
        return one.form.removeprefix("CTI_").lower().format(*parts)

    more = Polynomial(tuple(term for term in fact.varying if term[1] > 0))
    return f"{text(more)} >= {text(more - fact)}"


def _relabelled(subject: Subject, new: list[Entry], old: list[Entry]) -> str:
    """The new lines. A label or a construct's name may stand only once in a procedure."""
    lines, first = _lines(subject.new, new).split("\n"), new[0].line
    words = set(re.findall(r"\w+", subject.new.text.lower() + subject.old.text.lower()))
    for label in sorted({e.label for e in new if e.label} & {entry.label for entry in old}):
        loops = [e for e in new if re.match(rf"(\w+ *: *)?do *0*{label}(?!\d)", e.code)]
        alike = map(str, range(10 ** (len(label) - 1), 10 ** len(label)))
        if not (loops and (free := next((n for n in alike if n not in words), None))):
            raise UnknownError("it holds a label that cannot be repeated")
        words.add(free)
        uses = [(e, r"do *0*") for e in loops] + [(e, r"^\s*0*") for e in new if e.label == label]
        for entry, before in uses:
            row = entry.line - first
            lines[row] = re.sub(rf"(?i)({before}){label}", rf"\g<1>{free}", lines[row], count=1)
    text = "\n".join(lines)
    names = ({n[1] for e in own if (n := re.match(r"(\w+) *:(?!:)", e.code))} for own in (new, old))
    for name in sorted(next(names) & next(names)):
        number = next(k for k in itertools.count(2) if f"{name}{k}" not in words)
        text = re.sub(rf"(?i)(?<!%)\b{name}\b", f"{name}{number}", text)
    return text


def _with_attribute(version: Version, attribute: str) -> set[str]:
    lines = (entry.code for entry in _entries(version) if layout.specifies(entry))
    having = (
        code for code in lines if re.search(rf"(^|,) *{attribute}\b", code.partition("::")[0])
    )
    return spelling.names(" ".join(spelling.outline(code.rpartition("::")[2]) for code in having))


def _wrapped(code: str, margin: str, form: Form) -> Iterator[str]:
    rows = textwrap.wrap(code, min(form.width, 100) - len(margin) - 6, break_on_hyphens=False)
    for n, row in enumerate(rows):
        mark = f"     &{margin[layout.FIELD :]}" if form.is_fixed and n else margin
        yield mark + "    " * bool(n) + row + " &" * (not form.is_fixed and n < len(rows) - 1)


def _indented(text: str, form: Form) -> list[str]:
    lines = text.replace("\r\n", "\n").split("\n")
    has_room = not form.is_fixed and max(map(len, lines)) + 2 <= form.width
    return [f"  {line}" if line and has_room else line for line in lines]


def _lines(version: Version, entries: list[Entry]) -> str:
    text = version.source.text
    return text[text.rfind("\n", 0, entries[0].start) + 1 : entries[-1].end]


def _entries(version: Version) -> list[Entry]:
    span, every = version.function.span, layout.entries(version.source.text, _form(version))
    return [entry for entry in every if entry.end > span.start and entry.start < span.end]


def _form(version: Version) -> Form:
    return Form.of(version.source.file, version.codelet.flags)


def _common(one: list[tuple[str, str]], other: list[tuple[str, str]]) -> int:
    return sum(
        1 for _ in itertools.takewhile(lambda p: p[0] == p[1], zip(one, other, strict=False))
    )
