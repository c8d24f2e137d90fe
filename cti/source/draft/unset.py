"""An entry that needs sizes or arrays which only the rest of its program sets up."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeGuard

from cti.errors import InputError
from cti.source import build, tree
from cti.source import model as m
from cti.source.analysis import changes
from cti.source.draft.source import Source
from cti.source.fortran import elsewhere

ALLOCATING = re.compile(r"\b(?:allocated?|move_alloc)\s*\((?:.*&\s*\n)*.*")


def refuse(path: Path, source: Source, reached: Sequence[m.Function]) -> None:
    name = source.signature.name
    if source.language == "fortran" and (names := _arrays(source, tuple(reached))):
        raise InputError(
            f"{path}: {name} works on a module's allocatable {', '.join(names)}, which nothing "
            f"here allocates. Cut it from the running program with `cti extract`, or make each "
            f"an argument of {name}."
        )
    if names := _limits(source, tuple(reached)):
        kind = "a module's" if source.language == "fortran" else "the global"
        raise InputError(
            f"{path}: the loops of {name} run up to {kind} {', '.join(names)}, which nothing here "
            f"sets. Cut it from the running program with `cti extract`, or make each an argument."
        )


def _limits(source: Source, reached: tuple[m.Function, ...]) -> list[str]:
    """The globals without a value that end its loops, if each of its nests has one."""
    program = source.program
    changed = changes.assigned(tuple(s for one in reached for s in one.body), program.functions)
    unset = {declared.variable.name for declared in program.globals if declared.value is None}
    unset -= {declared.variable.name for declared in program.globals if declared.value}
    unset -= {name.name for name in changed}

    def of(nest: m.For) -> set[str]:
        """A zero may be meant in `n + pad`, or as the end of a loop that counts down."""
        ends = (loop.stop for loop in tree.find(nest, m.For) if (build.whole(loop.step) or 0) > 0)
        plain = (end.left if _is_less_a_constant(end) else end for end in map(tree.uncast, ends))
        return {end.name for end in plain if isinstance(end, m.Name) and end.is_global} & unset

    body = source.function.body
    nests = [of(statement) for statement in body if isinstance(statement, m.For)]
    is_all = all(isinstance(statement, m.For | m.Declare) for statement in body) and all(nests)
    return sorted({elsewhere.as_written(name) for nest in nests for name in nest}) if is_all else []


def _is_less_a_constant(end: m.Expression) -> TypeGuard[m.Binary]:
    return isinstance(end, m.Binary) and end.operator == "-" and isinstance(end.right, m.Constant)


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
