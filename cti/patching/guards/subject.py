"""A function before and after a recipe's edits, each with its text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cti.codelet.codelet import Codelet
from cti.patching import NotPortableError
from cti.patching.guards.frames import Frame
from cti.source import edits, reading, tree
from cti.source import model as m
from cti.source.loops import written
from cti.source.loops.scope import written_name
from cti.source.program import Program


@dataclass(frozen=True)
class Version:
    codelet: Codelet
    program: Program
    function: m.Function

    @cached_property
    def source(self) -> written.Text:
        file = self.function.span.file
        return written.Text(file, self.codelet.files[file].read())

    @property
    def text(self) -> str:
        return self.source.text[self.function.span.start : self.function.span.end]

    @cached_property
    def addressed(self) -> set[str]:
        return Frame.of(self.function, self.program).addressed

    def code(self, node: m.Node) -> str:
        """Without comments. Empty if it is in another file."""
        span = node.span
        return self.source.code[span.start : span.end] if span.file == self.source.file else ""

    def variable(self, name: str, *, is_global: bool) -> m.Variable:
        if is_global:
            return next(d.variable for d in self.program.globals if d.variable.name == name)
        return next(v for v in tree.find(self.function, m.Variable) if v.name == name)

    def is_reference(self, variable: m.Variable) -> bool:
        file, span = self.codelet.files.get(variable.span.file), variable.span
        typed = file.read()[span.start : span.end].decode(edits.ENCODING) if file else ""
        return bool(re.match(r"[^=\[]*&", written.blanked(typed)))

    def macro(self, constant: m.Constant) -> str:
        """The macro that it is, if that stands for this number and nothing else."""
        word = self.code(constant)
        return word if self._numbers.get(word) == {str(constant.value)} else ""

    @cached_property
    def _numbers(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for file in self.codelet.code.values():
            code = written.blanked(file.read().decode(edits.ENCODING))
            for name, parameters, body in written.DEFINE.findall(code):
                found.setdefault(name, set()).add(parameters + body.strip().strip("()"))
        for flag in reading.meaningful_flags(self.codelet):
            if given := re.fullmatch(r"-D(\w+)=(\d+)", flag):
                found[given[1]] = {given[2]}
        return found


@dataclass(frozen=True)
class Subject:
    old: Version
    new: Version

    @property
    def name(self) -> str:
        return written_name(self.old.function.name)


def edited(before: Codelet, after: Codelet) -> Iterator[Subject]:
    """The functions that both reach, and whose texts differ."""
    old, new = reading.read(before), reading.read(after)
    if problem := next(iter(old.problems + new.problems), None):
        raise NotPortableError(f"CTI cannot read the source: {problem.message}.")
    seen: set[m.Span] = set()
    for name, function in old.functions.items():
        other = new.functions.get(name)
        if other is None or function.span.file not in before.code or name.startswith("std__"):
            continue
        subject = Subject(Version(before, old, function), Version(after, new, other))
        types = ([p.type for p in one.parameters] for one in (function, other))
        if other.span.file != function.span.file or next(types) != next(types):
            raise NotPortableError(f"CTI cannot tell which function is the new `{subject.name}`.")
        if subject.old.text != subject.new.text:
            if function.span in seen:
                raise NotPortableError(f"`{subject.name}` is a template with several instances.")
            seen.add(function.span)
            yield subject
