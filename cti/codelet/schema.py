"""What the tables of codelet.toml share: their base, and the kinds of value in them."""

import posixpath
import re
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from cti.codelet import expressions
from cti.codelet.expressions import Value

T = TypeVar("T")


def lower_case(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float | dict) else value


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,199}", name):
        raise ValueError(f'"{name}" is not an identifier. Use letters, digits and underscores.')
    return name


def _entry(name: str) -> str:
    if not re.fullmatch(
        r"\w+(::\w+)*(<[\w\s,:<>()*-]+>(::\w+)?)?((?<=operator)\(\))?", name, flags=re.ASCII
    ):
        raise ValueError(f'"{name}" is not the name of a function. Write it without arguments.')
    return name


def printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError(f"{text!r} holds a control character. Remove it.")
    return text


def _path(written: str) -> str:
    if re.search(r"[\b\t\n\f\r]", written):
        raise ValueError(f"{written!r}: in double quotes, \\ starts an escape. Write paths with /.")
    return posixpath.normpath(printable(written).replace("\\", "/"))


def _inner_path(written: str) -> str:
    path = _path(written)
    if re.match(r"/|[A-Za-z]:/|\.\.(/|$)", path):
        raise ValueError(f'"{written}" is outside the folder. Copy the file into it.')
    return path


def _name_or_choice(value: object) -> object:
    """A name may be a word of Python's, as `in` is."""
    return value if isinstance(value, str) and value.isidentifier() else _quantity(value)


def _quantity(value: object) -> object:
    if isinstance(value, str):
        expressions.parse(value)
    elif not isinstance(value, int | float):
        raise ValueError(f"{value!r} is neither a number nor an expression in quotes.")
    return value


Listed = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
"""A list, whose brackets may be left out if it has one item."""
Identifier = Annotated[str, AfterValidator(_identifier)]
Line = Annotated[str, AfterValidator(printable)]
InnerPath = Annotated[str, AfterValidator(_inner_path)]
Quantity = Annotated[Value, BeforeValidator(_quantity)]
Offset = Annotated[int, Field(ge=0, lt=1 << 62)]
AnyPath = Annotated[str, AfterValidator(_path)]
Entry = Annotated[str, AfterValidator(_entry)]
Expression = Annotated[str, BeforeValidator(_quantity)]
ChosenName = Annotated[str, BeforeValidator(_name_or_choice)]


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, ser_json_inf_nan="constants"
    )
