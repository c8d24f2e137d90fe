"""How the subroutine that a loop becomes declares the variables that it is passed."""

from collections.abc import Iterator
from functools import cached_property

from cti.extraction.fortran import code as codes
from cti.extraction.fortran.actions import Action
from cti.extraction.fortran.code import GROUP, NAME
from cti.extraction.fortran.effects import Effects, assigned_by
from cti.extraction.fortran.index import Index
from cti.extraction.fortran.scopes import Entity, Scope
from cti.extraction.fortran.sharing import Sharing
from cti.extraction.obstacles import CannotOutlineError

KEPT_ATTRIBUTES = ("optional", "pointer", "target", "contiguous", "volatile")
OF_ALLOCATIONS = ("allocated", "move_alloc")


class Declarer:
    def __init__(self, index: Index, effects: Effects, sharing: Sharing) -> None:
        self._index, self._effects, self._sharing = index, effects, sharing

    def declared(self, entity: Entity) -> tuple[str, str]:
        """Its type with attributes, and its name with bounds."""
        attributes = [a for a in KEPT_ATTRIBUTES if a in entity.attributes]
        if entity.is_procedure and not entity.type.startswith("procedure"):
            return ", ".join(filter(None, [entity.type, "external", *attributes])), entity.name
        bounds, kind = entity.bounds, entity.full_type
        if "allocatable" in entity.attributes:
            fixed = None if self._is_passed_by_element(entity) else self._fixed_bounds(entity)
            attributes.append("contiguous" if fixed else "allocatable")
            bounds = fixed or bounds
        elif not self._keeps_bounds(entity):
            bounds = self._assumed(entity)
            if "contiguous" not in attributes:
                attributes.append("contiguous")
        length = kind.removeprefix("character") if kind.startswith("character") else ""
        if ":" not in length and not self._is_constant(length, entity.scope):
            kind = "character(len=*)"
        if not entity.is_procedure and (intent := self._intent(entity)):
            attributes.append(f"intent({intent})")
        return ", ".join([kind, *attributes]), f"{entity.name}({bounds})" if bounds else entity.name

    def _intent(self, entity: Entity) -> str | None:
        """None where only the compiler can tell whether it may be changed."""
        is_pure, code = self._sharing.scopes[-1].is_pure, self._sharing.code
        if "in" in entity.attributes:
            return "in"
        if any(entity.name in assigned_by(a) for _, a in code if a.kind == "assignment"):
            return "inout"
        if entity.name in self._changed:
            return "inout" if is_pure else None
        is_derived = entity.full_type.startswith(("type", "class"))
        return "in" if is_pure or not (is_derived or "volatile" in entity.attributes) else None

    @cached_property
    def _changed(self) -> set[str]:
        changes = (self._effects.changed_by(action, scope) for scope, action in self._sharing.code)
        return self._sharing.dormant.union(*changes)

    def _keeps_bounds(self, entity: Entity) -> bool:
        """They were worked out when its procedure began."""
        changed = self._effects.surely_changed_in(entity.scope)
        named = (self._index.entity(name, entity.scope) for name in codes.names(entity.bounds))
        variables = [one for one in named if one and one.is_variable]
        if any(variable.name in changed for variable in variables):
            return False
        return all(variable.is_dummy for variable in variables) or self._needs_its_bounds(entity)

    def _needs_its_bounds(self, entity: Entity) -> bool:
        """Whether an assumed shape cannot take their place."""
        return entity.bounds.endswith(("*", ":")) or self._is_passed_by_element(entity)

    def _assumed(self, entity: Entity) -> str:
        lows = _lower_bounds(entity.dimensions)
        if self._needs_its_bounds(entity) or not self._is_constant(" ".join(lows), entity.scope):
            raise CannotOutlineError(f"the variables that gave {entity.name} its bounds may change")
        return ",".join(f"{low}:" for low in lows)

    def _is_passed_by_element(self, entity: Entity) -> bool:
        """As the start of an array, which an element of an assumed shape cannot be."""
        passed = (p for s, action in self._sharing.code for p in self._effects.passed(action, s))
        arrays = (code for code, dummy in passed if dummy is None or dummy.bounds)
        return any(code.startswith(f"{entity.name}(") and ":" not in code for code in arrays)

    def _fixed_bounds(self, entity: Entity) -> str | None:
        """If the loop leaves its allocation alone, and its lower bounds are always the same."""
        allocations = self._allocations(entity)
        lows = {tuple(_lower_bounds(codes.split(bounds))) for bounds in allocations}
        is_own_array = entity.bounds and not (entity.is_dummy or entity.type.startswith("class"))
        if len(lows) != 1 or not is_own_array:
            return None
        (own,) = lows
        names = codes.names(" ".join(own))
        if names or ":" in entity.type or len(own) != len(entity.dimensions):
            return None
        code = [(s, a) for s in entity.scope.family() for a in s.actions if entity.name in a.names]
        others = ((s, a) for s, a in code if a.kind not in ("allocate", "deallocate"))
        if any(own) and any(self._may_allocate(entity, s, a) for s, a in others):
            return None
        if any(self._may_allocate(entity, s, a) for s, a in self._sharing.code):
            return None
        if any(self._takes_bounds(entity, s, a) for s, a in code):
            return None
        return ",".join(f"{low}:" for low in own)

    def _may_allocate(self, entity: Entity, scope: Scope, action: Action) -> bool:
        name = entity.name
        if name not in action.names:
            return False
        if action.kind in ("allocate", "deallocate"):
            return name in assigned_by(action)
        if action.kind == "assignment" and action.target == name:
            return not self._keeps_shape(entity, scope, action.text)
        asked = (m for m in action.mentions if m.name in OF_ALLOCATIONS and m.arguments)
        is_asked_for = any(name in codes.names(mention.arguments or "") for mention in asked)
        return is_asked_for or self._is_handed_over(name, scope, action)

    def _takes_bounds(self, entity: Entity, scope: Scope, action: Action) -> bool:
        """Whether it may get the lower bounds of another array."""
        if action.kind == "assignment" and action.target == entity.name:
            is_a_copy = bool(codes.root(action.text))
            return is_a_copy and not self._keeps_shape(entity, scope, action.text)
        return action.target == "move_alloc" or self._is_handed_over(entity.name, scope, action)

    def _is_handed_over(self, name: str, scope: Scope, action: Action) -> bool:
        dummies = [dummy for code, dummy in self._effects.passed(action, scope) if code == name]
        return any(
            "allocatable" in dummy.attributes if dummy else "%" in action.target
            for dummy in dummies
        )

    def _keeps_shape(self, entity: Entity, scope: Scope, value: str) -> bool:
        """A value made of numbers, and of whole arrays that were allocated alike."""
        if "[" in value or "(/" in value or "%" in value:
            return False
        for mention in codes.mentions(value):
            other = self._index.entity(mention.name, scope)
            if mention.arguments is not None and mention.name not in ("abs", "sqrt", "max", "min"):
                return False
            is_another_array = other is not None and other is not entity and other.bounds
            if other and is_another_array and not self._are_alike(entity, other):
                return False
        return True

    def _are_alike(self, entity: Entity, other: Entity) -> bool:
        """They have the same bounds, whose variables do not change between their allocations."""
        shapes = {*self._allocations(entity), *(self._allocations(other) or [other.bounds])}
        code = [(s, a) for s in entity.scope.family() for a in s.actions]
        places = [
            at
            for at, (_, action) in enumerate(code)
            if action.kind == "allocate" and {entity.name, other.name} & assigned_by(action)
        ]
        between = code[places[0] if "allocatable" in other.attributes else 0 : places[-1]]
        names = codes.names(" ".join(shapes))
        return len(shapes) == 1 and not any(
            names & self._effects.changed_by(a, s) for s, a in between if names & a.names
        )

    def _allocations(self, entity: Entity) -> list[str]:
        actions = (
            a for scope in entity.scope.family() for a in scope.actions if a.kind == "allocate"
        )
        return [
            bounds
            for action in actions
            for name, bounds in _allocated(action)
            if name == entity.name
        ]

    def _is_constant(self, code: str, scope: Scope) -> bool:
        named = (self._index.entity(name, scope) for name in codes.names(code))
        return not any(entity and entity.is_variable for entity in named)


def _allocated(action: Action) -> Iterator[tuple[str, str]]:
    for item in action.items:
        if found := codes.match(rf"(?:.*::)?({NAME})({GROUP})?", item):
            yield found[0], found[1][1:-1]


def _lower_bounds(dimensions: list[str]) -> list[str]:
    lows = (codes.split(dimension, ":")[:-1] for dimension in dimensions)
    return ["".join(low) if low != ["1"] else "" for low in lows]
