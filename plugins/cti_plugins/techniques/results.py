"""What the techniques that edit source share: results that are worked out once, and then named."""

import dataclasses
import functools
import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from cti import cache
from cti.plugin.api import Choice, Codelet, UnavailableError
from cti.source import edits, reading
from cti.source.edits import Edit

T = TypeVar("T")
NO_OVERLAP = "The arrays do not overlap, as in the codelet's call; nor do the rows of any table."

_failures: dict[str, str] = {}
"""Their causes. They are not kept on disk, since a lack of memory or time may pass."""


class FailedError(Exception):
    """Working out a result came to nothing. The message says why."""


@dataclass(frozen=True)
class Subject:
    """A codelet without the flags that a rewrite cannot see, so that most recipes share it."""

    key: tuple[str, str]
    codelet: Codelet = dataclasses.field(compare=False)

    @classmethod
    def of(cls, codelet: Codelet, *seen_flags: str) -> "Subject":
        seen = (flag for flag in codelet.flags if flag in seen_flags)
        parsed = codelet.with_keys(compiler=None, flags=(*reading.meaningful_flags(codelet), *seen))
        return cls((parsed.digest, parsed.build_key), parsed)


def can_be_edited(codelet: Codelet, languages: Iterable[str] = ("c", "c++")) -> bool:
    """What is right for one value of a parameter need not be for another."""
    return codelet.language in languages and not codelet.parameters


def mentions(codelet: Codelet, pattern: re.Pattern[str]) -> bool:
    return any(pattern.search(file.text()) for file in codelet.code.values())


def kept(kind: type[T], key: object, work_out: Callable[[], T], failed: Callable[[str], T]) -> T:
    """The result for `key`, from the cache if it is there. `failed` gets the cause of a failure."""
    stored: type = kind
    whole_key = [version(), kind.__module__, key]

    def make(folder: Path) -> None:
        try:
            outcome = work_out()
        except FailedError:
            raise
        except Exception as error:  # Whatever the source holds, the other hints must still come.
            raise FailedError(f"{type(error).__name__}: {error}") from error
        (folder / "outcome.json").write_bytes(_adapter(stored).dump_json(outcome))

    if (name := repr(whole_key)) not in _failures:
        try:
            folder = cache.entry("rewrite", whole_key, make)
            return _load(stored, folder / "outcome.json")  # type: ignore[no-any-return]
        except FailedError as error:
            _failures[name] = str(error)
    return failed(_failures[name])


@functools.cache
def version() -> str:
    """Of the parser and all the techniques, since they build on one another."""
    own = sorted(Path(__file__).parent.rglob("*.py"))
    code = b"".join([reading.version().encode(), *map(Path.read_bytes, own)])
    return hashlib.sha256(code).hexdigest()[:12]


def require_chosen(made: Iterable[Edit], choice: Choice) -> None:
    """A choice names its result, so that a patch is always the very text that was checked."""
    if edits.fingerprint(made) != choice["result"]:
        raise UnavailableError("This CTI edits that code in another way. Try the hints again.")


def whole_files(old: Codelet, new: Codelet) -> tuple[Edit, ...]:
    """Edits that stand for several rounds of them."""
    return tuple(
        Edit(path, 0, len(file.read()), new.files[path].read().decode(edits.ENCODING))
        for path, file in old.code.items()
        if file.digest != new.files[path].digest
    )


@functools.cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@functools.lru_cache(maxsize=256)
def _load(kind: type, path: Path) -> Any:
    return _adapter(kind).validate_json(path.read_bytes())
