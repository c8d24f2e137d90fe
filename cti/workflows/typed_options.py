"""Reading options as a person types them, at a terminal or in a form."""

import csv
import json
import math
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from cti.codelet.expressions import Value
from cti.errors import InputError

if TYPE_CHECKING:
    from cti.source.draft import DraftOptions

MAX_IN_A_RANGE = 10_000


def draft_options(
    *,
    name: str | None = None,
    entry: str | None = None,
    size: Iterable[str] = (),
    value: Iterable[str] = (),
    shape: Iterable[str] = (),
    role: Iterable[str] = (),
    param: Iterable[str] = (),
    data: Mapping[str, Path] | None = None,
    total: str = "",
    group: str = "",
    flags: str | None = None,
    defines: Iterable[str] = (),
    compiler: str | None = None,
    include_folders: Iterable[Path] = (),
) -> "DraftOptions":
    """Each item of a list is NAME=VALUE. Messages name the option of `cti import`."""
    from cti.source.draft import DraftOptions

    return DraftOptions(
        name=name,
        entry=entry,
        sizes=sizes(size),
        values=assignments("--value", value),
        shapes={n: _items(typed) for n, typed in assignments("--shape", shape).items()},
        roles=assignments("--role", role),
        data=data or {},
        launch_global=_items(total),
        launch_local=_items(group),
        parameters={
            n: [parameter_value(item) for item in _items(typed)]
            for n, typed in assignments("--param", param).items()
        },
        flags=None if flags is None else flag_list(flags),
        defines=tuple(defines),
        compiler=compiler,
        include_folders=tuple(include_folders),
    )


def assignments(option: str, typed: Iterable[str]) -> dict[str, str]:
    found = {}
    for item in typed:
        name, _, value = (part.strip() for part in item.partition("="))
        if not (name and value):
            raise InputError(f'{option}: "{item}" is not NAME=VALUE. Write it in that form.')
        found[name] = value
    return found


def parameter_value(typed: str) -> Value:
    """A number or a boolean if it reads as one, and otherwise the text."""
    try:
        value = json.loads(typed.lower())
    except (ValueError, RecursionError):
        return typed
    is_finite = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_finite else typed


def sizes(typed: Iterable[str]) -> dict[str, int]:
    return {name: _size(name, value) for name, value in assignments("--size", typed).items()}


def value_lists(option: str, typed: Iterable[str]) -> dict[str, list[Value]]:
    """From NAME=16,32,64 or NAME=1..8. A value that holds a comma stands in double quotes."""
    lists: dict[str, list[Value]] = {}
    for item in typed:
        name, _, rest = (part.strip() for part in item.partition("="))
        if not (name.isidentifier() and name.isascii() and rest and item.isprintable()):
            raise InputError(f"{option}: {item!r} is no name with values. Write TILE=16,32,64.")
        if name in lists:
            raise InputError(f"{option}: {name} is given twice. Put all its values in one list.")
        words = [word.strip() for word in next(csv.reader([rest], skipinitialspace=True))]
        if "" in words:
            raise InputError(f"{option}: {item} has an empty value. Remove the spare comma.")
        values = (value for word in words for value in _values(option, word))
        lists[name] = list({repr(value): value for value in values}.values())
    return lists


def extents(typed: str | None) -> list[Value]:
    """Numbers or expressions, with commas between them."""
    return [parameter_value(item) for item in _items(typed or "")]


def _values(option: str, word: str) -> Sequence[Value]:
    if not (ends := re.fullmatch(r"(-?\d{1,18})\.\.(-?\d{1,18})", word)):
        return [parameter_value(word)]
    if not 0 <= int(ends[2]) - int(ends[1]) < MAX_IN_A_RANGE:
        raise InputError(
            f"{option}: a range goes up, by under {MAX_IN_A_RANGE:,}. {word} does not."
        )
    return range(int(ends[1]), int(ends[2]) + 1)


def _size(name: str, typed: str) -> int:
    try:
        number = Decimal(typed)  # Takes 1e6 and 1_000_000.
        if abs(number) < 2**63 and number == int(number):
            return int(number)
    except ArithmeticError:
        pass
    fix = "Give each size its own --size." if "=" in typed else "Write it as 1000 or 1e6."
    raise InputError(f'--size {name}: "{typed}" is not a whole number. {fix}')


def _items(typed: str) -> tuple[str, ...]:
    """A comma inside brackets, as in `min(n, 64)`, parts nothing."""
    return tuple(filter(None, map(str.strip, re.split(r",(?![^(]*\))", typed))))


def flag_list(typed: str) -> list[str]:
    try:
        return shlex.split(typed)
    except ValueError as error:
        raise InputError(f"--flags: {error}. Write them as for a shell.") from None
