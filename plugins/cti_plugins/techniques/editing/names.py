"""Names for new variables."""

import itertools
import re
from collections.abc import Iterable

from cti.source.loops.scope import written_name


def take(taken: set[str], *wanted: str) -> str:
    """The first that is free, or else the first of all with a number. It joins `taken`."""
    numbered = (f"{wanted[0]}_{count}" for count in itertools.count(2))
    name = next(name for name in itertools.chain(wanted, numbered) if name not in taken)
    taken.add(name)
    return name


class Names:
    """Makes names of the model's. They are free in any letter case, as Fortran needs."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {name.lower() for name in taken}
        self._given: set[str] = set()

    def copy(self) -> "Names":
        other = Names(())
        other._taken, other._given = set(self._taken), set(self._given)
        return other

    def is_new(self, name: str) -> bool:
        return name in self._given

    def plain(self, wanted: str) -> str:
        stem = wanted.rstrip("_")
        return self._take(itertools.chain([wanted], (f"{stem}_{n}" for n in itertools.count(2))))

    def numbered(self, base: str, first: int = 0) -> str:
        stem = re.sub(r"_+\d*$", "", written_name(base))
        free = (n for n in itertools.count(first) if f"{stem}_{n}".lower() not in self._taken)
        return self._take(f"{stem}_{n}" for n in free)

    def _take(self, choices: Iterable[str]) -> str:
        spelled = (re.sub(r"__\d+|\W+$", "", choice).replace(".", "_") for choice in choices)
        name = next(name for name in spelled if name.lower() not in self._taken)
        self._taken.add(name.lower())
        self._given.add(name)
        return name
