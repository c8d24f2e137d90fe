"""A host's variable that only ever counts loops carries no value between procedures."""

from typing import Any

from cti.source.fortran.scopes import Entity
from cti.source.fortran.syntax import Syntax, words


def only_counts(entity: Entity) -> bool:
    host, name = entity.scope, entity.name
    is_plain = not (entity.attributes or entity.common or entity.value or host.saves_all)
    if not is_plain or host.is_module or name in (*host.dummies, host.result):
        return False
    sharing = [inner.unit for inner in host.procedures if name not in inner.entities]
    declarations = list(words(host.unit.all("Specification_Part"))).count(name)
    return declarations == bool(entity.type) and not _is_used_outside_its_loops(
        [*host.unit.all("Execution_Part"), *sharing], name
    )


def _is_used_outside_its_loops(part: Any, name: str) -> bool:
    if isinstance(part, Syntax) and part.kind.endswith("Do_Construct"):
        control = part.parts[0].parts[-1]
        match control.parts if isinstance(control, Syntax) else None:
            case [_, [counter, limits], *_] if counter == name:
                return name in words(limits)
    inside = part.parts if isinstance(part, Syntax) else part if isinstance(part, list) else ()
    return part == name or any(_is_used_outside_its_loops(one, name) for one in inside)
