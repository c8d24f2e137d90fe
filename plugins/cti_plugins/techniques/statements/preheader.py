"""Declaring a value just before a loop, also where that loop may not run at all."""

import re
from functools import cached_property

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import sizes
from cti.source.loops.scope import written_name
from cti.source.loops.written import words
from cti_plugins.techniques.editing import names
from cti_plugins.techniques.statements.draft import HotDraft, Routine
from cti_plugins.techniques.statements.motion import has_effects

HEADER = r"for\s*\([\w\s:]*?\b{0}\s*=([^;,]+);\s*{0}\s*(<=|>=|<|>|!=)([^;]+);[^;]*"
BINDS_INNER_LOOPS = re.compile(r"#\s*pragma.*\b(collapse|ordered|tile|acc|target|teams)\b|_Pragma")
SCOP = re.compile(r"#\s*pragma\s+(end)?scop\b")
DECLARES_TYPES = {"typedef", "using", "enum"}


class Preheader:
    def __init__(self, draft: HotDraft, routine: Routine, loop: m.For) -> None:
        self._draft, self._routine, self._source, self.loop = draft, routine, routine.source, loop
        self._names: dict[str, str] = {}
        self._declarations: list[str] = []
        code, start = self._source.code, loop.span.start
        counter = written_name(loop.variable.name)
        closing = self._source.closing(start) if routine.holds(loop) else -1
        self._header = re.compile(HEADER.format(counter)).fullmatch(code, start, closing)
        self._previous = len(SCOP.sub(lambda found: " " * len(found[0]), code[:start]).rstrip())

    @cached_property
    def can_be_left(self) -> bool:
        """Whether its text is plain, so that what is written inside means the same before it."""
        code = self._source.code[self.loop.span.start : self.loop.span.end]
        is_plain = "#" not in code and code[-1] in ";}" and not words(code) & DECLARES_TYPES
        header = self.loop.start, self.loop.stop
        return bool(self._header and is_plain) and not has_effects(header, self._routine.scope)

    @cached_property
    def has_room(self) -> bool:
        """A pragma must stay next to its loop, and its team must see no new variable."""
        is_under_pragma = self.loop.pragmas and not all(
            p.endswith("scop") for p in self.loop.pragmas
        )
        is_bound = any(BINDS_INNER_LOOPS.search(s.code) for s in self._draft.sources.values())
        if is_bound or is_under_pragma or self._source.follows_directive(self._previous):
            return False
        return self._is_in_block or self._owner() is not None

    def guard(self) -> str | None:
        """True if the loop has a first pass; empty if it always has; None if it cannot be said."""
        if sizes.constant_trips(self.loop):
            return ""
        header, start = self._header, self.loop.start
        is_converted = isinstance(start, m.Cast) and not 0 <= (build.whole(start) or -1) < 128
        if not header or is_converted or self._source.has_comments(*header.span()):
            return None
        if written_name(self.loop.variable.name) in words(header[3]):
            return None
        if self.loop.variable in tree.walk((start, self.loop.stop)):
            return None
        first, limit = (" ".join(header[part].split()) for part in (1, 3))
        return f"{self._draft.operand(first)} {header[2]} {limit}"

    def declare(self, of: str, wanted: str, value: str) -> str:
        """The name that stands for the value."""
        if value not in self._names:
            self._names[value] = name = names.take(self._draft.names, wanted)
            self._declarations.append(f"const {of} {name} = {value};")
        return self._names[value]

    def write(self) -> None:
        """Inner loops go first, since their closing braces may fall on one place."""
        if not self._declarations:
            return
        source, span = self._source, self.loop.span
        starts_line = source.starts_line(span.start)
        gap = "\n" + source.indentation(span.start) if starts_line else " "
        if not self._is_in_block:
            self._draft.insert(source, self._previous, " {")
            rest = re.compile(r"[ \t]*(?=\r?\n)").match(source.code, span.end)
            if starts_line and rest and not source.is_in_comment(rest.end()):
                self._draft.insert(
                    source, rest.end(), f"\n{source.indentation(self._owner() or 0)}}}"
                )
            else:
                self._draft.insert(source, span.end, " }")
        self._draft.insert(source, span.start, "".join(line + gap for line in self._declarations))

    @property
    def _is_in_block(self) -> bool:
        return self._source.code[self._previous - 1] in "{;}"

    def _owner(self) -> int | None:
        """The start of the `for`, `while` or `if` of which the loop is the whole body."""
        code = self._source.code
        if code[self._previous - 1] != ")":
            return None
        opening = self._source.opening(self._previous - 1)
        found = re.compile(r"\b(for|while|if)\s*$").search(code, max(opening - 40, 0), opening)
        return found.start() if found else None
