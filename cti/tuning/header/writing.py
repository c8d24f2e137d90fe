"""A table as C++ text. Whatever a person named stays inside identifiers and string literals."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from cti.codelet.expressions import Value
from cti.tuning.definitions import as_macro, spelled
from cti.tuning.header.table import Configuration, Table

MARK = "// Written by `cti export --header`"
FOLDER = Path(__file__).parent
RESERVED = frozenset((FOLDER / "reserved.txt").read_text().split())
"""Keywords, the C library's macros, and the header's own members."""


@dataclass(frozen=True)
class Field:
    parameter: str
    name: str
    type: str

    def literal(self, value: Value) -> str:
        if self.type == "const char *":
            return string(spelled(value))
        if self.type == "double":
            return repr(float(value))
        return spelled(value) if self.type == "bool" else str(int(value))


def text(table: Table) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"string": string, "comment": _comment, "json": json.dumps}
    environment.filters |= {"options": _options, "defines": _defines}
    return environment.get_template("header.hpp.j2").render(
        table=table,
        mark=MARK,
        space=namespace(table.name),
        fields=fields(table),
        sizes=_identifiers(table.sizes),
        has_launch=all(one.launch for one in table.configurations),
        sources=[*dict.fromkeys(one.source for one in table.configurations if one.source)],
    )


def namespace(name: str) -> str:
    """With a suffix, since the program has a function of the codelet's name."""
    return f"{_identifiers([name], ())[0]}_tuning"


def fields(table: Table) -> list[Field]:
    """In lower case, since a program may still have macros of the parameters' names."""
    names = list(table.configurations[0].values)
    found = []
    for name, identifier in zip(names, _identifiers(names), strict=True):
        values = [*table.lists.get(name, ()), *(one.values[name] for one in table.configurations)]
        found.append(Field(name, identifier, _type(values)))
    return found


def string(words: str) -> str:
    """Octal escapes end after three digits, and `?` could start a trigraph."""
    known = {ord(c): f"\\{c}" for c in '"\\?'} | {ord("\n"): "\\n"}
    content = words.encode(errors="replace")
    parts = (known.get(b) or (chr(b) if 32 <= b < 127 else f"\\{b:03o}") for b in content)
    return f'"{"".join(parts)}"'


def _type(values: Sequence[Value]) -> str:
    kinds = set(map(type, values))
    if str in kinds:
        return "const char *"
    if float in kinds or (largest := max(abs(int(value)) for value in values)) >= 2**63:
        return "double"
    return "bool" if kinds == {bool} else "int" if largest < 2**31 else "long long"


def _identifiers(names: Iterable[str], taken: Collection[str] = RESERVED) -> list[str]:
    found: list[str] = []
    for name in names:
        word = "_".join(re.findall("[a-z0-9]+", name.lower()))
        word = word if word[:1].isalpha() else f"the_{word}".rstrip("_")
        choices = (word, f"{word}_", *(f"{word}_{n}" for n in range(2, len(found) + 3)))
        found.append(next(one for one in choices if one not in taken and one not in found))
    return found


def _macros(configuration: Configuration) -> Iterable[tuple[str, str]]:
    return (
        (name, as_macro(value))
        for name, value in configuration.values.items()
        if name.isidentifier() and configuration.values == configuration.parameters
    )


def _options(configuration: Configuration) -> str:
    words = (
        f"-D{name}={json.dumps(value, ensure_ascii=False) if ' ' in value else value}"
        for name, value in _macros(configuration)
    )
    return " ".join(filter(None, [configuration.flags, *words]))


def _defines(configuration: Configuration) -> str:
    lines = (
        f"#define {name} {' '.join(value.split())}\n" for name, value in _macros(configuration)
    )
    return "".join(lines)


def _comment(words: str) -> str:
    return re.sub(
        r"[^\w .,:=()+*%<>/-]", " ", words.replace("µ", "u").replace("×", "x"), flags=re.A
    )
