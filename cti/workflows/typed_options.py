"""Reading options as a person types them, at a terminal or in a form."""

import json
import math
import shlex
from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import TYPE_CHECKING

from cti.codelet.expressions import Value
from cti.errors import InputError

if TYPE_CHECKING:
    from cti.source.draft import DraftOptions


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
    compiler: str | None = None,
    include_folders: Iterable[Path] = (),
) -> "DraftOptions":
    """Each item of a list is NAME=VALUE. Messages name the option of `cti import`."""
    from cti.source.draft import DraftOptions

    return DraftOptions(
        name=name,
        entry=entry,
        sizes={n: _size(n, typed) for n, typed in assignments("--size", size).items()},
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
    except ValueError:
        return typed
    return value if isinstance(value, int | float) and math.isfinite(value) else typed


def _size(name: str, typed: str) -> int:
    try:
        number = Decimal(typed)  # Takes 1e6 and 1_000_000.
        if abs(number) < 2**63 and number == int(number):
            return int(number)
    except InvalidOperation:
        pass
    fix = "Give each size its own --size." if "=" in typed else "Write it as 1000 or 1e6."
    raise InputError(f'--size {name}: "{typed}" is not a whole number. {fix}')


def _items(typed: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in typed.split(",") if item.strip())


def flag_list(typed: str) -> list[str]:
    try:
        return shlex.split(typed)
    except ValueError as error:
        raise InputError(f"--flags: {error}. Write them as for a shell.") from None
