"""A Fortran entry that needs arrays which only the rest of its program allocates."""

import re
from collections.abc import Sequence
from pathlib import Path

from cti.errors import InputError
from cti.source import model as m
from cti.source import tree
from cti.source.draft.source import Source
from cti.source.fortran import elsewhere

ALLOCATING = re.compile(r"\b(?:allocated?|move_alloc)\s*\((?:.*&\s*\n)*.*")


def refuse(path: Path, source: Source, reached: Sequence[m.Function]) -> None:
    if source.language == "fortran" and (names := _arrays(source, tuple(reached))):
        name = source.signature.name
        raise InputError(
            f"{path}: {name} works on a module's allocatable {', '.join(names)}, which nothing "
            f"here allocates. Cut it from the running program with `cti extract`, or make each "
            f"an argument of {name}."
        )


def _arrays(source: Source, reached: tuple[m.Function, ...]) -> list[str]:
    """Not those that the call may allocate or test itself, nor a host's own variables."""
    code = re.sub(r"!.*", "", "\n".join(source.text(one.span) for one in reached)).lower()
    allocating = " ".join(ALLOCATING.findall(code))
    spared = {*re.findall(r"\w+", allocating), *re.findall(r"(?:^|[;)])\s*(\w+)\s*=", code, re.M)}
    own = [declared.variable for declared in tree.find(reached, m.Declare)]
    own += [parameter for one in reached for parameter in one.parameters]
    spared |= {elsewhere.as_written(variable.name) for variable in own}
    if allocating:
        calls = tree.find(reached, m.Call)
        spared |= {_name(argument) for call in calls for argument in call.arguments}
    indexed = (_name(element.array) for element in tree.find(reached, m.Element))
    return sorted(set(indexed) - spared - {""})


def _name(array: m.Expression) -> str:
    return elsewhere.as_written(elsewhere.name_of(array) or "")
