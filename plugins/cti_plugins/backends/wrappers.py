"""The files that back ends put around a kernel: the harness, and templates for the rest."""

import functools
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cti.codelet.codelet import Codelet
from cti_plugins import toolchain
from cti_plugins.backends import parts

if TYPE_CHECKING:
    import jinja2

HARNESS = Path(__file__).with_name("harness")


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.j2").render(values)


def harness_units(codelet: Codelet) -> list[str]:
    """Without the one that has `main`."""
    units = ["harness.c", "image.c", "symbols.c"]
    return [*units, "release.c"] if codelet.manifest.image else units


def standalone(
    codelet: Codelet,
    compiler: Sequence[str],
    flags: Sequence[str],
    sources: Sequence[str],
    libraries: Sequence[str],
) -> dict[str, str]:
    """The Makefile and the harness of an exported codelet."""
    units = ["main.c", *harness_units(codelet)]
    makefile = render(
        "Makefile",
        compiler=compiler,
        flags=flags,
        sources=sources,
        libraries=libraries,
        threads=codelet.manifest.threads,
        parts=parts.of(codelet),
        harness=units,
        harness_compiler=toolchain.c_compiler().words,
    )
    harness = ("harness.h", *units)
    return {"Makefile": makefile} | {f"wrapper/{n}": (HARNESS / n).read_text() for n in harness}


def _make_command(words: Sequence[str]) -> str:
    return shlex.join(words).replace("$", "$$").replace("#", r"\#")


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["command"] = _make_command
    return environment
