"""A recipe in the form that it takes in the program's files, and several in one patch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cti.codelet.codelet import Codelet
from cti.execution.comparison import MIN_GAIN
from cti.extraction import line_numbers
from cti.extraction.results import HotSpot
from cti.patching import NotPortableError, build_files, merging
from cti.tuning.recipe import Candidate

NATIVE = " -march=native"


@dataclass(frozen=True, eq=False)
class Change:
    spot: HotSpot
    candidate: Candidate
    codelet: Codelet
    """Guarded, and with its options in the source."""
    files: Mapping[str, bytes]
    build_flags: Mapping[str, Sequence[str]]
    notes: Sequence[str]
    instructions: str = NATIVE
    """What its title says in place of that flag."""
    left_out: frozenset[str] = frozenset()
    """The recipe's flags of which nothing reaches the program."""
    speedup: float = 1.0
    is_identical: bool = False
    is_of_program: bool = False
    """Whether it and its speedup concern the whole run. Its hot spot then only lends it a file."""

    @property
    def rewrites(self) -> bool:
        return is_rewrite(self.candidate)

    @property
    def is_exact(self) -> bool:
        """Equal bits on one input promise nothing, if the recipe is free in its rounding."""
        return self.is_identical and self.candidate.exact

    @property
    def title(self) -> str:
        if not self.candidate.advice:
            return "Add directives in place of flags"
        return self.in_program(self.candidate.title).replace(NATIVE, self.instructions)

    @property
    def assumes(self) -> list[str]:
        """What the patch neither proves nor tests."""
        untested = (a for a in self.candidate.advice if not (a.premises or "march" in a.title))
        found = list(dict.fromkeys(words for advice in untested for words in advice.assumes))
        return found if found or self.candidate.exact else ["Rounding may change."]

    def in_program(self, words: str) -> str:
        return line_numbers.in_program(words, self.spot.codelet)

    @property
    def merit(self) -> float:
        """A rewrite, and freedom in rounding, must each earn their place."""
        return self.speedup / math.pow(MIN_GAIN, self.rewrites + (not self.candidate.exact))

    @property
    def saving(self) -> float:
        """As a share of the run."""
        return (1 if self.is_of_program else self.spot.whole_share) * (1 - 1 / self.speedup)

    @property
    def place(self) -> str:
        return "The whole program" if self.is_of_program else str(self.spot.place)


def side_by_side(changes: Sequence[Change]) -> list[Change]:
    """As they are in one patch, where a file's flags bear on every function in it."""
    loose = {
        source: change
        for change in changes
        if not change.candidate.exact
        for source in change.build_flags
    }

    def settled(change: Change) -> Change:
        sources = sorted({change.spot.place.file, *change.build_flags} & loose.keys())
        if change.is_of_program or not (change.candidate.exact and sources):
            return change
        other = loose[sources[0]].place
        note = f"It shares {sources[0]} with {other}, whose flags may change its rounding too."
        return replace(change, is_identical=False, notes=(*change.notes, note))

    return list(map(settled, changes))


def files_with(changes: Sequence[Change], folder: Path) -> dict[str, bytes]:
    """The new content of the program's files."""
    flags: dict[str, list[str]] = {}
    for source, own in (pair for change in changes for pair in change.build_flags.items()):
        flags[source] = list(dict.fromkeys([*flags.get(source, ()), *own]))
    sources = {
        path: merging.merged(
            (folder / path).read_bytes(), [c.files[path] for c in changes if path in c.files]
        )
        for path in sorted({path for change in changes for path in change.files})
    }
    for path in sorted(flags.keys() - sources.keys()):
        if (folder / path).is_file():
            sources[path] = build_files.touched(path, (folder / path).read_bytes())
    scripts = build_files.with_flags(folder, flags) if flags else {}
    return {_without_links(folder, path): content for path, content in (sources | scripts).items()}


def is_rewrite(candidate: Candidate) -> bool:
    return any(advice.edits_source for advice in candidate.advice)


def _without_links(folder: Path, path: str) -> str:
    """`patch` refuses to follow one."""
    if not (real := (folder / path).resolve()).is_relative_to(folder.resolve()):
        raise NotPortableError(f"It edits {path}, which is a link to outside the folder.")
    return real.relative_to(folder.resolve()).as_posix()
