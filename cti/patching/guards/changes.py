"""The runs of statements in which a function's two texts differ. Each can be taken or left."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from cti.patching.guards import statements
from cti.patching.guards.statements import Statement
from cti.patching.guards.subject import Subject, Version
from cti.patching.guards.symbols import UnknownError
from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import written
from cti.source.loops.scope import written_name

Run = tuple[Statement, ...]
LOOPS = ("for", "while")


@dataclass(frozen=True)
class Change:
    old: Run
    new: Run
    is_alone: bool = False
    """Whether it is the whole body of a loop or an `if`, which may lack braces."""
    is_in_a_loop: bool = False


def body_of(version: Version) -> Run:
    code, end = version.source.code, version.function.span.end
    return statements.between(code, statements.opening(code, end) + 1, end - 1)


def model_of(run: Run, version: Version) -> m.Body:
    start, end = run[0].start, run[-1].end

    def inside(body: m.Body) -> Iterator[m.Statement]:
        for node in body:
            span = node.span
            if span.file != version.source.file:
                raise UnknownError("it has statements from another file")
            if start <= span.start < end:
                if span.end > end and not version.source.code[end : span.end].isspace():
                    raise UnknownError(statements.UNUSUAL)
                yield node
            elif span.start < start < span.end and isinstance(node, m.For | m.While):
                yield from inside(node.body)
            elif span.start < start < span.end and isinstance(node, m.If):
                yield from inside((*node.then, *node.otherwise))
            elif span.start < start < span.end and not isinstance(node, m.Declare):
                raise UnknownError(statements.UNUSUAL)

    return tuple(inside(version.function.body))


def in_block(subject: Subject, old: Run, new: Run) -> list[Change]:
    """A statement that stands once in each text, unchanged, parts one change from the next."""
    keys = _keys(old, subject.old), _keys(new, subject.new)
    edges = [(-1, -1)]
    for i, j, count in difflib.SequenceMatcher(None, *keys, autojunk=False).get_matching_blocks():
        is_edge = (i, j) == (0, 0) or (i + count, j + count) == (len(old), len(new))
        if is_edge or any(
            keys[0].count(k) == keys[1].count(k) == 1 for k in keys[0][i : i + count]
        ):
            edges += [(i + n, j + n) for n in range(count)]
    edges.append((len(old), len(new)))
    found, n = [], 0
    while n < len(edges) - 1:
        (i, j), n = edges[n], n + 1
        while True:
            ours, theirs = old[i + 1 : edges[n][0]], new[j + 1 : edges[n][1]]
            ours, theirs = _without_declarations(subject, ours, theirs)
            rests = old[edges[n][0] :], new[edges[n][1] :]
            if n == len(edges) - 1 or _stands_alone(subject, (ours, theirs), rests):
                break
            n += 1
        if bool(ours) != bool(theirs):
            return [Change(old, new)]
        if ours:
            found.append(Change(ours, theirs))
    return found


def inside(subject: Subject, change: Change) -> list[Change] | None:
    """The smaller changes that it comes to, if it leaves the statement around them as it is."""
    if len(change.old) != len(change.new):
        return None
    found = []
    for old, new in zip(change.old, change.new, strict=True):
        if _keys((old,), subject.old) == _keys((new,), subject.new):
            continue
        is_alike = (old.kind, old.head, len(old.blocks)) == (new.kind, new.head, len(new.blocks))
        if not is_alike or old.kind in ("", "#", "switch") or re.search("collapse|simd", old.head):
            return None
        if old.kind in LOOPS and _drops_a_step(subject, old, new):
            return None
        for ours, theirs in zip(old.blocks, new.blocks, strict=True):
            inner = in_block(subject, ours, theirs)
            is_in_a_loop = change.is_in_a_loop or old.kind in LOOPS
            found += [Change(one.old, one.new, len(ours) == 1, is_in_a_loop) for one in inner]
    loops = sum(statement.kind in LOOPS for statement in change.old)
    return found if len(change.old) == 1 or loops < 2 else None


def _keys(run: Run, version: Version) -> list[str]:
    return [statements.tokens(version.source.code[one.start : one.end]) for one in run]


def _declared(run: Run, version: Version) -> dict[str, m.Declare]:
    plain = (one for one in run if not one.kind)
    found = (node for one in plain for node in model_of((one,), version))
    return {written_name(d.variable.name): d for d in found if isinstance(d, m.Declare)}


def _without_declarations(subject: Subject, old: Run, new: Run) -> tuple[Run, Run]:
    """A variable that the edits left unused stays where it is, for the original loops."""
    while old and (ours := _declared(old[:1], subject.old)):
        if any(isinstance(n, m.Call | m.Assign | m.Unknown) for n in tree.walk((*ours.values(),))):
            break
        theirs = _declared(new[:1], subject.new)
        if theirs and all(name in ours and ours[name] == theirs[name] for name in theirs):
            if ours.keys() & _declared(new[1:], subject.new).keys():
                break
            new = new[1:]
        elif ours.keys() & _declared(new, subject.new).keys():
            break
        old = old[1:]
    return old, new


def _stands_alone(subject: Subject, runs: tuple[Run, Run], rests: tuple[Run, Run]) -> bool:
    """Whether braces can go around both, so that no later statement misses a declaration."""
    for version, run, rest in zip((subject.old, subject.new), runs, rests, strict=True):
        later = written.words(version.source.code[rest[0].start : rest[-1].end])
        if later & _declared(run, version).keys():
            return False
    return bool(runs[0]) == bool(runs[1])


def _drops_a_step(subject: Subject, old: Statement, new: Statement) -> bool:
    """If a pointer no longer walks from pass to pass, all passes must use the same text."""

    def stepped(statement: Statement, version: Version) -> set[str]:
        body = model_of((statement,), version)
        own = {variable.name for variable in tree.find(body, m.Variable)}
        targets = (a.target for a in tree.find(body, m.Assign))
        names = (t for t in targets if isinstance(t, m.Name) and t.name not in own)
        return {
            written_name(name.name)
            for name in names
            if build.is_integer(name.type) or isinstance(name.type, m.Pointer)
        }

    return bool(stepped(old, subject.old) - stepped(new, subject.new))
