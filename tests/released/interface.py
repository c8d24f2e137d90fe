"""Prints all that a program may rely on: commands, routes, plugins and Python names."""

import inspect
import json
import re
from pathlib import Path

import typer

import cti
from cti.cli import main
from cti.plugin import api, discovery

PLUGINS_PAGE = Path(__file__).parents[2] / "docs/reference/plugins.md"
POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def commands(command=None, words=()):
    """The options of each command, by its words."""
    command = command or typer.main.get_command(main._app())
    if not hasattr(command, "commands"):
        names = (name for one in command.params for name in (*one.opts, *one.secondary_opts))
        return {words: {name for name in names if name.startswith("-")}}
    inner = (commands(one, (*words, name)) for name, one in command.commands.items())
    return {key: options for found in inner for key, options in found.items()}


def command_lines():
    for words, options in commands().items():
        yield from (" ".join(("cti", *words, option)) for option in options)


def routes():
    from cti.workflows.opening import open_repository

    open_repository()
    from cti.web.api import api as web

    for path, methods in json.loads(json.dumps(web.get_openapi_schema()))["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            asked = (one for one in operation.get("parameters", ()) if one["in"] == "query")
            yield from (f"{route}?{one['name']}" for one in asked)


def plugins():
    for kind in discovery.KINDS:
        yield from (f"{kind.group}: {one.name}" for one in kind.found)


def python_names():
    for name in cti.__all__:
        yield from described(f"cti.{name}", getattr(cti, name))
    rows = [set(re.findall(r"`(\w+)`", row)) for row in PLUGINS_PAGE.read_text().splitlines()]
    for name in api.__all__:
        value, listed = getattr(api, name), set().union(*(row for row in rows if name in row))
        is_whole = inspect.isfunction(value) or getattr(value, "_is_protocol", False)
        for line in described(name, value):
            member = re.match(r"\w+(?:[.(](\w+))?", line)[1]
            if is_whole or member is None or member in listed:
                yield f"cti.plugin.api.{line}"


def described(name, value):
    yield name
    is_own = getattr(value, "__module__", "").startswith("cti")
    if is_own and inspect.isfunction(value):
        yield from arguments(name, value)
    if is_own and inspect.isclass(value):
        if inspect.isfunction(value.__init__) and not getattr(value, "_is_protocol", False):
            yield from arguments(name, value.__init__)
        members = dict.fromkeys(inspect.get_annotations(value)) | dict(vars(value))
        for member in (member for member in members if not member.startswith("_")):
            inner = members[member] if inspect.isfunction(members[member]) else None
            yield from described(f"{name}.{member}", inner)


def arguments(name, function):
    taken = (one for one in inspect.signature(function).parameters.values() if one.name != "self")
    for place, one in enumerate(taken):
        yield f"{name}({one.name}{f' at {place}' if one.kind in POSITIONAL else ''})"


if __name__ == "__main__":
    print(*sorted({*command_lines(), *routes(), *plugins(), *python_names()}), sep="\n")
