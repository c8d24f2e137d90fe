"""A recipe's compiler options, put into the source so that the build command can stay as it is."""

from dataclasses import dataclass
from typing import Literal

from cti.codelet.codelet import Codelet
from cti.patching import NotPortableError
from cti.patching.options import clang, compiling, fortran, gcc, leftovers
from cti.patching.options.marks import Marks
from cti.patching.options.wanted import Wanted
from cti.source import edits


@dataclass(frozen=True)
class Carried:
    codelet: Codelet
    """As it will be in the program: its flags are the program's, and then `build_flags`."""
    build_flags: tuple[str, ...]
    """What the build file must add for the codelet's sources."""
    notes: tuple[str, ...]
    lacks_instructions: bool = False
    """Whether the recipe's `-march` had to be left out."""
    left_out: frozenset[str] = frozenset()
    """The recipe's flags of which nothing reaches the program."""


def carried(
    before: Codelet,
    after: Codelet,
    *,
    target: Literal["portable", "native"],
    exact: bool,
    has_build_file: bool,
) -> Carried:
    """`after` is `before` with a recipe applied. An option that has no place gets a note."""
    if after.compiler != before.compiler:
        raise NotPortableError(
            f"The recipe builds with {after.compiler}, but the program's build command uses "
            f"{before.compiler}."
        )
    wanted = Wanted.of(before, after, target == "portable", exact, has_build_file)
    if not wanted.flags:
        return Carried(after.with_keys(flags=before.flags), (), wanted.notes)
    while True:
        marks = _marks(wanted)
        build_flags, notes = leftovers.placed(wanted, marks.taken)
        codelet = edits.apply(after, marks.edits).with_keys(flags=(*before.flags, *build_flags))
        built = compiling.assembly(codelet)
        if milder := wanted.avoiding(built, marks.roots):
            wanted = milder
        elif built.error:
            raise NotPortableError(
                f"The recipe's source does not build with the program's flags: {built.error}"
            )
        else:
            placed = {*marks.taken, *build_flags}
            return Carried(
                codelet,
                build_flags,
                (*wanted.notes, *marks.notes, *notes),
                lacks_instructions=bool(wanted.machine_flags)
                and placed.isdisjoint(wanted.machine_flags),
                left_out=frozenset(
                    flag
                    for flag in wanted.flags
                    if placed.isdisjoint([flag, *flag.split(), *leftovers.safe_parts([flag])])
                ),
            )


def _marks(wanted: Wanted) -> Marks:
    if wanted.compiler.family == "other" or not wanted.marks_source:
        return Marks()
    if wanted.after.language == "fortran":
        return fortran.marks(wanted)
    return gcc.marks(wanted) if wanted.compiler.family == "gcc" else clang.marks(wanted)
