"""Giving a loop that counts in some other way the header of a plain `for`."""

import dataclasses
import re
from dataclasses import dataclass

from cti.source import brackets, build, tree
from cti.source import model as m
from cti.source.loops import effects, liveness, written
from cti.source.loops.building import as_written
from cti.source.loops.indexing import WIDE
from cti.source.loops.scope import written_name
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.unfolding import nests, placing
from cti_plugins.techniques.unfolding.nests import Nest

REASON = "The loop rewrites need a plain counter in each loop's header."
COUNTERS = ("i", "j", "k", "at")
COUNTER_TYPES = {name: written.TYPES[name] for name in WIDE}


@dataclass(frozen=True)
class Header:
    loop: m.While
    span: m.Span
    first: str
    test: str
    advance: str
    is_while: bool


def rewrite(nest: Nest) -> None:
    """One loop at a time where statements move, since a loop may be all of another's body."""
    if nest.may_hide_uses:
        return
    for body in nests.blocks(nest.function):
        for place, loop in enumerate(body):
            is_inside = nest.loop.span.start <= loop.span.start < nest.loop.span.end
            if not (isinstance(loop, m.While) and is_inside and nest.progress.wants(loop.span)):
                continue
            if not (header := _header(nest, loop)):
                continue
            before = body[:place]
            if _while(nest, header, before) or _down(nest, header, before) or _times(nest, header):
                nest.note(header.span, "count loops plainly", REASON)
            elif _by_pointer(nest, header, before) or _with_extras(nest, header):
                nest.note(header.span, "count loops plainly", REASON)
                return


def _header(nest: Nest, loop: m.While) -> Header | None:
    source = nest.source
    found = re.compile(r"(for|while)\s*\(").match(source.code, loop.span.start)
    if not found or not loop.body or effects.jumps(loop.body):
        return None
    span = dataclasses.replace(loop.span, end=source.closing(found.end() - 1) + 1)
    parts = [
        spelling.one_line(p) for p in brackets.split(source.code[found.end() : span.end - 1], ";")
    ]
    if source.has_comments(span.start, span.end):
        return None
    first, test, advance = parts if len(parts) == 3 else ("", parts[0], "")
    return Header(loop, span, first, test, advance, found[1] == "while")


def _while(nest: Nest, header: Header, before: m.Body) -> bool:
    """`i = 0; while (i < n) { …; i++; }`."""
    loop = header.loop
    if not (header.is_while and before and len(loop.body) > 1):
        return False
    (start, setting), (end, stepping) = as_written(before)[-1], as_written(loop.body)[-1]
    match setting, stepping:
        case (m.Assign(m.Name(name), _, _, None),), (m.Assign(m.Name() as counter),):
            pass
        case (m.Declare(m.Variable(name, _, "private"), value),), (m.Assign(m.Name() as counter),):
            later = (n for n in tree.find(nest.function, m.Name) if n.name == name)
            if value is None or any(use.span.start >= loop.span.end for use in later):
                return False
        case _:
            return False
    inner = tree.find(loop.body, m.Variable)
    declared = {written_name(variable.name) for variable in inner}
    first, advance = (spelling.one_line(nest.source.code[s.start : s.end]) for s in (start, end))
    if (
        name != counter.name
        or name not in effects.names(loop.condition)
        or name in nest.effects.changed(loop.body[:-1])
        or declared & set(re.findall(r"\w+", advance))
        or nest.source.code[start.end : loop.span.start].strip()
        or not re.fullmatch(r"\s*\}", nest.source.code[end.end : loop.span.end])
        or any(nest.source.has_comments(s.start, s.end) for s in (start, end))
        or not all(code.endswith(";") and written_name(name) in code for code in (first, advance))
    ):
        return False
    placing.remove(nest, start)
    placing.remove(nest, end)
    nest.replace(header.span, f"for ({first} {header.test}; {advance[:-1]})")
    return True


def _countdown(nest: Nest, header: Header) -> m.Name | None:
    """The `n` of a test `n--` or `n-- > 0`, if nothing else changes it."""
    steps = tree.find(header.loop.condition, m.Assign)
    found = re.fullmatch(r"(\w+) ?--( ?(>|!=) ?0)?", header.test)
    if not found or len(steps) != 1 or header.advance:
        return None
    counter = steps[0].target
    if not isinstance(counter, m.Name) or not nest.is_steady(counter, header.loop.body):
        return None
    return counter if getattr(counter.type, "name", "") in COUNTER_TYPES else None


def _down(nest: Nest, header: Header, before: m.Body) -> bool:
    """`for (i = n; i-- > 0;)`."""
    counter = _countdown(nest, header)
    found = counter and re.fullmatch(
        rf"([\w: ]*?) ?\b({written_name(counter.name)}) ?= ?([^,]+)", header.first
    )
    if not counter or not found or not isinstance(before[-1], m.Assign | m.Declare):
        return False
    of, name, count = found[1], found[2], nest.macros.enclosed(found[3])
    value, body = before[-1].value, header.loop.body
    if value is None or isinstance(value, m.Cast):
        return False
    if not _is_unsigned(counter.type):
        first = f"{of} {name} = {spelling.term(count)} - 1".strip()
        nest.replace(header.span, f"for ({first}; {name} >= 0; {name}--)")
        return True
    span = as_written(body)[0][0]
    if not (of and nest.is_steady(value, header.loop) and placing.can_grow(nest, span)):
        return False
    if not nest.source.is_in_block(span.start) and tree.find(body, m.While):
        return False
    done = nest.new_name(f"{name}_done")
    nest.replace(header.span, f"for ({of} {done} = 0; {done} < {spelling.term(count)}; {done}++)")
    placing.surround(nest, span, [f"const {of} {name} = {spelling.term(count)} - 1 - {done};"])
    return True


def _times(nest: Nest, header: Header) -> bool:
    """`while (n--)`, where nothing else looks at `n`."""
    counter, loop = _countdown(nest, header), header.loop
    if not counter or not header.is_while or counter.name in effects.names(loop.body):
        return False
    if liveness.is_read_after(counter.name, loop, nest.function):
        return False
    assert isinstance(counter.type, m.Number)
    name, of = nest.new_name(*COUNTERS), COUNTER_TYPES[counter.type.name]
    count = written_name((_copied(nest, counter) or counter).name)
    nest.replace(header.span, f"for ({of} {name} = 0; {name} < {count}; {name}++)")
    nest.release(counter.name)
    return True


def _copied(nest: Nest, counter: m.Name) -> m.Name | None:
    """The variable of which it is a copy that was made only to be counted down."""
    declares = tree.find(nest.function, m.Declare)
    value = next((d.value for d in declares if d.variable.name == counter.name), None)
    if not isinstance(value, m.Name) or tree.find(nest.function, m.Name).count(counter) > 1:
        return None
    is_same = nest.is_steady(value, _lifetime(nest, counter))
    return value if is_same and _is_in_reach(nest, value, nest.loop.span) else None


def _by_pointer(nest: Nest, header: Header, before: m.Body) -> bool:
    """`for (p = a; p < a + n; p++)`, also with a variable for the end. `p` then only walks."""
    match before[-1:], header.loop.condition, header.loop.advance:
        case (
            (m.Assign(m.Name(name), start, _, None) | m.Declare(m.Variable(name), start),),
            m.Binary("<" | "!=", m.Name(_, m.Pointer()) as pointer, end),
            (m.Assign(stepped, m.Constant(1), _, "+"),),
        ) if start and header.first and pointer.name == name and stepped == pointer:
            pass
        case _:
            return False
    limit = _definition(nest, end) if isinstance(end, m.Name) else end
    starts = [start, _definition(nest, start)] if isinstance(start, m.Name) else [start]
    if not isinstance(limit, m.Binary) or limit.operator != "+" or limit.left not in starts:
        return False
    count, of = limit.right, COUNTER_TYPES.get(getattr(limit.right.type, "name", ""))
    during = header.loop if limit is end else _lifetime(nest, end)
    if not of or not nest.is_steady(limit, during) or not nest.is_steady(pointer, header.loop.body):
        return False
    if len(brackets.split(header.first)) > 1 or not _is_in_reach(nest, count, header.span):
        return False
    index, code = nest.new_name(*COUNTERS), spelling.one_line(nest.code(count))
    test = f"{of} {index} = 0; {index} < {spelling.term(code)}; {index}++"
    if isinstance(end, m.Name):
        nest.release(end.name)
    return _spread(nest, header, test, [header.first], [header.advance])


def _with_extras(nest: Nest, header: Header) -> bool:
    """`for (j = 0, p = a; j < n; j++, p++)`."""
    steps = [one.strip() for one in brackets.split(header.advance)]
    firsts = [one.strip() for one in brackets.split(header.first)]
    tested = effects.names(header.loop.condition)
    if len(steps) < 2 or len(steps) != len(header.loop.advance):
        return False
    pairs = list(zip(steps, header.loop.advance, strict=True))
    own = [
        (code, step) for code, step in pairs if effects.names(getattr(step, "target", ())) & tested
    ]
    if len(own) != 1 or not isinstance(counter := getattr(own[0][1], "target", None), m.Name):
        return False
    extras = [(code, step) for code, step in pairs if step is not own[0][1]]
    others = tuple(step for _, step in extras)
    name = written_name(counter.name)
    if counter.name in effects.names(others) or not nest.is_steady(counter, ()):
        return False
    if nest.effects.changed(others) & effects.names(own[0][1]):
        return False
    simple = rf"([\w: ]*?) ?\b{name} ?= ?(\w+)"
    found = next(filter(None, (re.fullmatch(simple, one) for one in firsts)), None)
    rest = [one for one in firsts if not found or one != found[0]]
    if not found or any(re.search(rf"\b{name}\b|^\W*{found[2]}\b|\+\+|--", one) for one in rest):
        return False
    if rest and not re.fullmatch(r"\w+ ?=.*", firsts[0]):  # They are declared.
        if not found[1]:
            return False
        rest = [f"{found[1]} {', '.join(rest)}"]
    test = f"{found[0]}; {header.test}; {own[0][0]}"
    return _spread(nest, header, test, rest, [code for code, _ in extras])


def _spread(nest: Nest, header: Header, test: str, firsts: list[str], steps: list[str]) -> bool:
    """With some of the header's statements above the loop, and some at the end of its body."""
    loop = header.loop
    last = as_written(loop.body)[-1][0]
    inner = {written_name(variable.name) for variable in tree.find(loop.body, m.Variable)}
    declared = [
        v for v in nest.variables.values() if header.span.start < v.span.start < header.span.end
    ]
    moved = {written_name(v.name) for v in declared} & set(re.findall(r"\w+", " ".join(firsts)))
    outside = nest.source.code[nest.function.span.start : loop.span.start]
    outside += nest.source.code[loop.span.end : nest.function.span.end]
    elsewhere = set(re.findall(r"\w+", outside))
    stepped = set(re.findall(r"\w+", " ".join(steps)))
    if moved & (elsewhere | nest.macros.reached(elsewhere)) or inner & stepped:
        return False
    ending = nest.source.code[last.end : loop.span.end].strip()
    is_bare = not nest.source.is_in_block(last.start)
    if ending != "}" * (not is_bare) or not all(
        placing.can_grow(nest, s) for s in (last, loop.span)
    ):
        return False
    nest.replace(header.span, f"for ({test})")
    placing.surround(nest, last, [], [f"{step};" for step in steps])
    if firsts:
        placing.surround(nest, loop.span, [f"{first};" for first in firsts])
    return True


def _definition(nest: Nest, name: m.Name) -> m.Expression | None:
    """Its first value, if it keeps that."""
    if name.name in nest.effects.changed(nest.function) or not nest.is_local(name):
        return None
    declares = tree.find(nest.function, m.Declare)
    value = next((d.value for d in declares if d.variable.name == name.name), None)
    return value if value and nest.is_steady(value, _lifetime(nest, name)) else None


def _lifetime(nest: Nest, name: m.Expression) -> m.Body:
    """The statements from a variable's declaration on."""
    named = effects.names(name)
    for body in nests.blocks(nest.function):
        for place, statement in enumerate(body):
            if isinstance(statement, m.Declare) and {statement.variable.name} == named:
                return body[place + 1 :]
    return nest.function.body


def _is_in_reach(nest: Nest, value: m.Expression, at: m.Span) -> bool:
    """Whether its text can be copied there."""
    spellings = [written_name(name) for name in nest.variables]
    is_unique = all(spellings.count(written_name(name)) == 1 for name in effects.names(value))
    is_typed = all(map(nest.is_spelled, tree.find(value, m.Name))) and value.span.file == at.file
    return is_unique and is_typed and build.is_integer(value.type) and not nest.in_macro(value.span)


def _is_unsigned(of: m.Type) -> bool:
    return isinstance(of, m.Number) and of.name.startswith("u")
