"""A codelet part of the way through unfolding, and where each of its lines came from."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field

from cti.codelet.codelet import Codelet
from cti.plugin.api import Site
from cti.source import edits
from cti.source import model as m
from cti.source.edits import Edit
from cti_plugins.techniques.outcomes import Note


@dataclass
class Progress:
    codelet: Codelet
    wanted: list[Site] | None = None
    """If given, only code that meets these lines is edited."""
    notes: list[Note] = field(default_factory=list)
    nests: set[Site] = field(default_factory=set)
    """The outermost loops that have been edited."""
    inlined: list[tuple[Site, Site]] = field(default_factory=list)
    """Each call, and the helper that took its place."""
    spare_helpers: set[tuple[str, str]] = field(default_factory=set)
    """By file and name, those that may be unused now."""
    spare_variables: set[tuple[str, str, str]] = field(default_factory=set)
    """The same, by file, function and name."""
    _lines: dict[str, list[int]] = field(default_factory=dict)

    def origin(self, span: m.Span) -> Site:
        lines = self._lines_of(span.file)[span.start : span.end]
        return Site(span.file, min(lines), max(lines))

    def origin_of_lines(self, site: Site) -> Site:
        lines = self.codelet.files[site.file].read().split(b"\n")
        starts = [0, *itertools.accumulate(len(line) + 1 for line in lines)]
        ends = starts[site.first_line - 1], starts[site.last_line]
        return self.origin(m.Span(site.file, site.first_line, *ends))

    def wants(self, span: m.Span) -> bool:
        return self.wanted is None or any(meet(self.origin(span), one) for one in self.wanted)

    def apply(self, made: Iterable[Edit]) -> None:
        made = list(made)
        for edit in sorted(made, key=lambda edit: (edit.start, edit.end), reverse=True):
            lines = self._lines_of(edit.file)
            lines[edit.start : edit.end] = [lines[edit.start]] * len(edit.text)
        self.codelet = edits.apply(self.codelet, made)

    def _lines_of(self, file: str) -> list[int]:
        """For each byte, and one past the end."""
        if file not in self._lines:
            breaks = (byte == ord("\n") for byte in self.codelet.files[file].read())
            self._lines[file] = list(itertools.accumulate(breaks, initial=1))
        return self._lines[file]


def meet(a: Site, b: Site) -> bool:
    return a.file == b.file and a.first_line <= b.last_line and b.first_line <= a.last_line
