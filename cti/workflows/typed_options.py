"""Reading the options for a bare source file as a person types them."""

import shlex
from collections.abc import Iterable, Mapping
from decimal import Decimal, InvalidOperation
from pathlib import Path

from cti.errors import InputError
from cti.source.draft import DraftOptions
from cti.workflows.running import parameter_value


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
) -> DraftOptions:
    """Each item of a list is NAME=VALUE. Messages name the option of `cti import`."""
    return DraftOptions(
        name=name,
        entry=entry,
        sizes={n: _size(n, typed) for n, typed in _assignments("--size", size).items()},
        values=_assignments("--value", value),
        shapes={n: _items(typed) for n, typed in _assignments("--shape", shape).items()},
        roles=_assignments("--role", role),
        data=data or {},
        launch_global=_items(total),
        launch_local=_items(group),
        parameters={
            n: [parameter_value(item) for item in _items(typed)]
            for n, typed in _assignments("--param", param).items()
        },
        flags=None if flags is None else _flags(flags),
        compiler=compiler,
    )


def _assignments(option: str, typed: Iterable[str]) -> dict[str, str]:
    found = {}
    for item in typed:
        name, _, value = (part.strip() for part in item.partition("="))
        if not (name and value):
            raise InputError(f'{option}: "{item}" is not NAME=VALUE. Write it in that form.')
        found[name] = value
    return found


def _size(name: str, typed: str) -> int:
    try:
        number = Decimal(typed)  # Takes 1e6 and 1_000_000.
        if abs(number) < 2**63 and number == int(number):
            return int(number)
    except InvalidOperation:
        pass
    raise InputError(f'--size {name}: "{typed}" is not a whole number. Write it as 1000 or 1e6.')


def _items(typed: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in typed.split(",") if item.strip())


def _flags(typed: str) -> list[str]:
    try:
        return shlex.split(typed)
    except ValueError as error:
        raise InputError(f"--flags: {error}. Write them as for a shell.") from None
