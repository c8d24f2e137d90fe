"""The person's names, changed only where a target or another name needs them."""

import contextlib
import re
from collections.abc import Hashable, Iterator
from functools import cache
from pathlib import Path

from cti.source.loops.scope import written_name


@cache
def reserved(language: str) -> re.Pattern[str]:
    words = Path(__file__).with_name(f"reserved_{language}.txt").read_text().split()
    return re.compile("|".join(words))


def in_ascii(name: str) -> str:
    return re.sub(r"[^\x00-\x7f]|\$", lambda letter: f"u{ord(letter[0]):04x}", name)


def plain(name: str, language: str) -> str:
    """GLSL keeps double underscores for itself."""
    name = re.sub(r"_{2,}", "_", written_name(name))
    name = in_ascii(name)
    if name.startswith(("gl_", "GL_", "cti_", "CTI_")):
        return f"my_{name}"
    return f"{name}_" if reserved(language).fullmatch(name) else name


class Scopes:
    """No name hides another, so code can move between scopes."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._scopes: list[dict[Hashable, str]] = [{}]

    @contextlib.contextmanager
    def inner(self) -> Iterator[None]:
        self._scopes.append({})
        yield
        self._scopes.pop()

    def declare(self, key: Hashable, name: str, free: frozenset[str] = frozenset()) -> str:
        """`free` are outer names that the code in this scope does not use."""
        wanted = chosen = plain(name, self._language)
        outermost, *others = self._scopes
        taken = (set(outermost.values()) - free).union(*(scope.values() for scope in others))
        count = 1
        while chosen in taken:
            chosen = f"{wanted.rstrip('_')}_{(count := count + 1)}"
        self._scopes[-1][key] = chosen
        return chosen

    def __getitem__(self, key: Hashable) -> str:
        return next(scope[key] for scope in reversed(self._scopes) if key in scope)

    def __contains__(self, key: Hashable) -> bool:
        return any(key in scope for scope in self._scopes)
