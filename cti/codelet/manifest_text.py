"""codelet.toml as text: read with errors that name the place, and written back as it was typed."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from cti import decoding
from cti.codelet.argument import Argument
from cti.codelet.launch import Launch, Step
from cti.codelet.manifest import FILE_NAME, Manifest, Origin, Tuning
from cti.codelet.schema import Table
from cti.errors import InputError, did_you_mean

MAX_BYTES = 1 << 20
LINE_END = re.compile(r"\r\n?")
"""Where it is not a plain \\n."""
MOVE_UP = " Move it above the first [table] of the file."
SLIPS = {
    r"[=\[,] *(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"[\u2018\u2019\u201c-\u201e]": 'Write its quotes straight, as in "name".',
    r"\xa0": "It holds a no-break space. Type a plain one.",
    r'"[^"]*\\': "Write paths with /, since \\ starts an escape.",
    r"= *[+-]?\d+,\d": "Write numbers with a decimal point, and thousands with _ or nothing.",
    r"= *[+-]?(\.\d|\d+\.(?!\d))": "Write a digit on both sides of the point.",
    r"= *(\[ *)?[A-Za-z]": "Put text and expressions in double quotes.",
}
"""What a line that is not TOML may hold, and the fix."""
TABLES: dict[object, type[Table]] = {
    "arguments": Argument,
    "launch": Launch,
    "steps": Step,
    "tuning": Tuning,
    "origin": Origin,
}


def parse(content: bytes, where: str) -> Manifest:
    if len(content) > MAX_BYTES:
        raise InputError(
            f"{where}: a manifest may have {MAX_BYTES >> 20} MiB at most. Put data in data files."
        )
    text = _text(content)
    try:
        data = tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{where}: its lists or tables nest too deeply. Flatten them.") from None
    except ValueError as error:
        raise InputError(
            f"{where}: not valid TOML: {error}. {_advice_on_syntax(text, error)}"
        ) from None
    return validate(data, where)


def keys(content: bytes) -> dict[str, Any]:
    """Of a manifest that was checked when it was stored."""
    return tomllib.loads(_text(content))


def validate(data: Mapping[str, Any], where: str) -> Manifest:
    try:
        return Manifest.model_validate(data)
    except ValidationError as invalid:
        raise InputError(f"{where}: {_explain(_cause(invalid.errors()), data)}") from None


def render(manifest: Manifest, written: bytes = b"") -> bytes:
    """The manifest as TOML, changing no more of the `written` text than it must."""
    import tomlkit

    before = _plain(parse(written, FILE_NAME)) if written else {}
    after = _plain(manifest)
    if before == after and repr(before) == repr(after):  # repr tells 1 from 1.0 and True
        return written
    document = tomlkit.parse(_text(written))
    _update(document, before, after)
    found = LINE_END.search(decoding.text(written))
    rendered = tomlkit.dumps(document).replace("\n", found[0] if found else "\n")
    return decoding.encoded_like(written, rendered)


def _text(content: bytes) -> str:
    return LINE_END.sub("\n", decoding.text(content))


def _plain(manifest: Manifest) -> dict[str, Any]:
    return manifest.model_dump(by_alias=True, exclude_unset=True, exclude_none=True)


def _update(table: Any, before: dict[str, Any], after: dict[str, Any]) -> None:
    for key in before.keys() - after.keys():
        del table[key]
    for key, value in after.items():
        if isinstance(value, dict) and key in before:
            _update(table[key], before[key], value)
        elif repr(value) != repr(before.get(key)):
            table[key] = value


def _advice_on_syntax(text: str, error: ValueError) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1][:1000]
    fixes = (fix for slip, fix in SLIPS.items() if re.search(slip, line))
    return next(fixes, "Mend the syntax there.")


def _cause(errors: list[ErrorDetails]) -> ErrorDetails:
    """A later format has keys that are unknown here, and a misspelt key also shows as missing."""
    return min(errors, key=lambda e: (e["loc"] != ("format",), e["type"] != "extra_forbidden"))


def _explain(error: ErrorDetails, data: Mapping[str, Any]) -> str:
    location = [part for part in error["loc"] if part != "[key]"]
    if error["type"] == "extra_forbidden":
        key = str(location.pop())
        table = next((TABLES[part] for part in reversed(location) if part in TABLES), Manifest)
        problem = f'unknown key "{key}".{_advice_on_key(key, table)}'
    elif error["type"] == "missing" and isinstance(location[-1], str):
        problem = f'the key "{location.pop()}" is missing. Add it.'
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif location[0] in ("sizes", "tuning") and location[-1] in Manifest.model_fields:
        problem = f"this key does not belong here.{MOVE_UP}"
    elif location == ["format"]:
        is_later = isinstance(error["input"], int) and error["input"] > 1
        fix = "A later CTI wrote it. Upgrade CTI." if is_later else "Write format = 1."
        problem = f"this CTI reads format 1, not {error['input']!r:.40}. {fix}"
    else:
        rule = error["msg"].replace("Input should", "it should").replace("valid tuple", "list")
        rule = re.sub(r"valid dictionary.*", "table", rule).replace("Tuple", "the list")
        problem = f"{rule.replace(' after validation', '')}; got {error['input']!r:.80}."
    return "".join(f"{part}: " for part in _place(location, data)) + problem


def _advice_on_key(key: str, table: type[Table]) -> str:
    known = [field.alias or name for name, field in table.model_fields.items()]
    if table is not Manifest and key in Manifest.model_fields:
        return MOVE_UP
    return did_you_mean(key, known) or f" The keys here are {', '.join(known)}."


def _place(location: list[int | str], data: Mapping[str, Any]) -> list[str]:
    match location:
        case ["arguments", int(index), *rest] if data:
            argument = data["arguments"][index]
            name = argument.get("name") if isinstance(argument, dict) else None
            label = f'argument "{name}"' if name else f"argument {index + 1}"
            return [label, *map(str, rest[:1])]
        case ["steps", int(index), *rest]:
            return [f"step {index + 1}", *_place(rest, {})]
        case ["tuning", "parameters", name, *_]:
            return [f"[tuning.parameters] {name}"]
        case ["sizes" | "launch" | "tuning" as table, *rest]:
            return [" ".join([f"[{table}]", *map(str, rest[:1])])]
    return [str(key) for key in location[:1]]
