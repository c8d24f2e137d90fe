"""A codelet's files as text, with the offsets of the source model."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from cti.codelet.codelet import Codelet
from cti.source import brackets, typed
from cti.source.c.text import blanked
from cti.source.edits import ENCODING, Edit

if TYPE_CHECKING:
    import jinja2


def paths(codelet: Codelet) -> list[str]:
    """The files that are the program's own."""
    return [path for path in codelet.code if path != codelet.manifest.wrapper]


def written(codelet: Codelet, path: str) -> str:
    return codelet.files[path].read().decode(ENCODING)


def code(codelet: Codelet, path: str) -> str:
    """With C's comments and strings blanked."""
    if codelet.language == "fortran":
        return written(codelet, path)
    return blanked(codelet.files[path].read()).decode(ENCODING)


def mentions(codelet: Codelet, pattern: re.Pattern[str]) -> bool:
    return any(pattern.search(code(codelet, path)) for path in paths(codelet))


def before_on_line(content: str, place: int) -> str:
    return content[content.rfind("\n", 0, place) + 1 : place]


def edit(codelet: Codelet, path: str, start: int, end: int, new: str) -> Edit:
    """The new text gets the file's line endings."""
    return Edit(path, start, end, typed.with_line_ends_of(written(codelet, path), new))


def closing(content: str, opening: int) -> int:
    """The place after the bracket that closes this one, or the end."""
    return min(brackets.closing(content, opening, content[opening]) + 1, len(content))


def rendered(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.j2").render(values)


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
