"""How a hook hands a procedure's arguments to CTI's library, just as they were passed."""

from dataclasses import dataclass

from cti.extraction.fortran import code as codes
from cti.extraction.fortran.scopes import Entity, Scope
from cti.extraction.fortran.sharing import NUMBERS
from cti.extraction.memory.dummies import Passing

HOLDERS = {"allocatable", "pointer"}


@dataclass(frozen=True)
class Handed:
    name: str
    passing: Passing
    actual: str
    type: str
    """With its attributes. As a target, it is not held in registers across the hooks."""
    shape: str = ""


def obstacle(scope: Scope) -> str | None:
    """A clause on why a call of it cannot be captured."""
    if scope.kind == "program":
        return "it is the main program"
    if scope.host is not scope:
        return f"it is internal to {scope.host.name}"
    if "*" in scope.dummies or any(action.kind == "entry" for action in scope.actions):
        return "it has other entries or returns"
    if scope.result and not _is_number(scope.entities[scope.result]):
        return "its result is no single number"
    awkward = (name for name in scope.dummies if not _can_hand(scope.entities[name]))
    return next((f"CTI cannot record its argument {name}" for name in awkward), None)


def handed(scope: Scope) -> list[Handed]:
    found = [_handed(scope.entities[name]) for name in scope.dummies]
    if scope.result:
        kind = f"{scope.entities[scope.result].full_type}, intent(in)"
        found.append(Handed(scope.result, "result", f"(/{scope.result}/)", kind, "(:)"))
    return found


def strings(scope: Scope) -> list[str]:
    """Their lengths come after all arguments."""
    return [name for name in scope.dummies if _is_string(scope.entities[name])]


def _handed(dummy: Entity) -> Handed:
    name, kind = dummy.name, "character(len=*)" if _is_string(dummy) else dummy.full_type
    optional = ", optional" * ("optional" in dummy.attributes)
    if dummy.is_procedure:
        return Handed(name, "function", name, f"procedure({name * dummy.scope.is_pure}){optional}")
    colons = f"({','.join(':' * len(dummy.dimensions))})" * bool(dummy.bounds)
    kind += f", intent(in){optional}"
    if holder := "".join(dummy.attributes & HOLDERS):
        return Handed(
            name, "pointer", name, f"{kind}, {holder}{', target' * (holder != 'pointer')}", colons
        )
    kind += ", target"
    if "value" in dummy.attributes:
        return Handed(name, "value", f"(/{name}/)", kind, "(:)")
    if not dummy.bounds:
        return Handed(name, "class" if kind.startswith("class") else "scalar", name, kind)
    high = codes.split(dummy.dimensions[-1], ":")[-1]
    if high in ("*", "1"):  # Old code declares `a(1)` for any length.
        section = ":," * (len(dummy.dimensions) - 1) + f":lbound({name},{len(dummy.dimensions)})"
        return Handed(name, "open", f"{name}({section})", kind, colons)
    return Handed(name, "explicit" if high else "assumed", name, kind, colons)


def _can_hand(dummy: Entity) -> bool:
    kind, attributes = dummy.full_type, dummy.attributes
    if dummy.is_procedure:
        return "pointer" not in attributes and not kind.startswith("character")
    if "value" in attributes:
        return _is_number(dummy) and "optional" not in attributes
    if dummy.bounds == ".." or (kind.endswith("(*)") and not _is_string(dummy)):
        return False
    if dummy.scope.binding and (attributes & HOLDERS or dummy.bounds.endswith(":")):
        return False
    if _is_string(dummy):
        return attributes.isdisjoint(HOLDERS)
    return not (kind.startswith("class") and dummy.bounds)


def _is_number(entity: Entity) -> bool:
    is_single = not entity.bounds and entity.attributes.isdisjoint(HOLDERS)
    return is_single and entity.full_type.startswith(NUMBERS)


def _is_string(entity: Entity) -> bool:
    return entity.full_type.startswith("character") and not entity.is_procedure
