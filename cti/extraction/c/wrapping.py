"""The wrapper that gives a captured function its parameters, and the entry's name."""

import re
from pathlib import Path

import jinja2

from cti.extraction.c import spelling
from cti.extraction.c.contents import Function, Parameter

FILES = {"c": "wrapper.c", "c++": "wrapper.cpp"}


def entry(function: Function, instance: str) -> str:
    """With the template arguments of the instance that was captured."""
    given = _template_arguments(instance)

    def listed(parameters: tuple[str, ...]) -> str:
        return f"<{', '.join(given.get(p.split()[-1], '') for p in parameters)}>" * bool(parameters)

    scope, colons, name = function.qualified_name.rpartition("::")
    return f"{scope}{listed(function.class_template)}{colons}{name}{listed(function.template)}"


def wrapper(function: Function, instance: str, source: str, language: str) -> tuple[str, str]:
    given, name = _template_arguments(instance), entry(function, instance)
    scope = re.sub(r"(::)?\w+(<.*>|\(\))?$" if function.template else r"(::)?\w+(\(\))?$", "", name)
    namespaces = function.qualified_name.split("::")[: -2 if function.owner else -1]
    template = Path(__file__).with_name(f"{FILES[language]}.j2").read_text()
    text = jinja2.Template(template, trim_blocks=True, keep_trailing_newline=True).render(
        function=function,
        entry=name,
        source=source,
        owner=scope,
        namespace="::".join(namespaces) if given else "",
        bindings=[
            (p, given.get(p.split()[-1])) for p in function.class_template + function.template
        ],
        declared=_declared_in_c,
    )
    return FILES[language], text


def _declared_in_c(parameter: Parameter) -> str:
    """An array parameter is a pointer to its first row."""
    of = parameter.type
    if parameter.passing == "pointer" and "(*" not in of and "[" in of:
        element, rows = re.split(r"\[[^\]]*\]", of, maxsplit=1)
        of = f"{element} (*){rows}" if rows else f"{element} *"
    elif parameter.passing == "pointer" and "*" not in of:  # A typedef, which may be an array's.
        of = "void *"
    return spelling.declared(of, parameter.name)


def _template_arguments(instance: str) -> dict[str, str]:
    """From `f() [with T = float; int N = 3]`, or as clang has it, `f() [T = float, N = 3]`."""
    listed = re.search(r"\[(?:with )?([\w: ]+ = .*)\]$", instance)
    parts = re.split(r"(?:^|[;,] )[\w: ]*?(\w+) = ", listed[1] if listed else "")
    return {
        n: v.replace("{anonymous}::", "") for n, v in zip(parts[1::2], parts[2::2], strict=True)
    }
