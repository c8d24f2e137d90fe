"""The manifest's table for each of the entry's parameters."""

import functools
import itertools
import math
import operator
from typing import Any

import numpy as np

from cti.source import matching, tree
from cti.source import model as m
from cti.source.draft import damage, given, guesses, roles, shapes
from cti.source.draft.bounds import index_arrays
from cti.source.draft.inference import Inference, Shape
from cti.source.polynomial import Polynomial
from cti.source.signature import Parameter

# Small enough for a time step or a relaxation factor to stay stable, and no power of two.
# Each further one is larger, so that a width such as `high - low` is never zero.
FLOAT_VALUE, FLOAT_STEP = 0.2, 0.01
MAX_CONFIGURATIONS = 10_000
OPEN_EXTENT = "__extent"
"""In the name of the hidden parameter that has an assumed-shape array's extent."""


class Arguments:
    def __init__(self, found: Inference) -> None:
        self._found = found
        self.notes: list[str] = []
        self.shapeless: list[str] = []
        parameters = found.source.signature.parameters
        by_reference = [p for p in parameters if p.passing != "value"]
        self._roles = given.by_parameter("--role", found.options.roles, by_reference, found.faults)
        self.conditions: list[str] = []
        """What the sizes and the parameters must satisfy for the shapes to hold."""
        self._gathered: list[str] = []
        self._floats = itertools.count()
        self._passed = dict(guesses.float_arguments(found.source.program, found.source.function))
        self._shapes = {array.name: self._shape(array) for array in found.arrays}
        self._limits = self._index_limits()
        self.tables = [self._array(p) if p in found.arrays else self._scalar(p) for p in parameters]
        self._note_defaults()

    def _shape(self, array: Parameter) -> Shape:
        found = self._found
        stated, needed = found.stated_shape(array), found.needed_shape(array)
        names = given.names_in(*map(str, needed or ()))
        lacking = [name.partition(OPEN_EXTENT)[0] for name in names if OPEN_EXTENT in name]
        if stated and needed and not lacking:
            have, need = ([found.bounds.value(extent) for extent in s] for s in (stated, needed))
            if have == need and array.name not in found.shapes:
                return self._lasting(array, needed)
        if needed and not stated and not lacking:
            needed = self._lasting(array, needed)
        data = found.data.get(array.name)
        if not stated and data and data.dtype and (not needed or lacking):
            stated = [Polynomial.of(data.file.size // data.dtype.itemsize)]
        if not stated and needed is None and (needed := self._gathered_shape(array)):
            self._gathered.append(array.name)
        if not stated and (needed is None or lacking):
            self.shapeless += [
                name for name in lacking or [array.name] if name not in self.shapeless
            ]
        shape = stated or (None if lacking else needed) or [Polynomial.of(1)]
        self._note_doubts(array, shape, is_inferred=not stated)
        return shape

    def _lasting(self, array: Parameter, needed: Shape) -> Shape:
        """Makes a shape that was found at the sizes in hand hold at the others."""
        found, reaches = self._found, self._found.reaches(array)
        unbounded = [r for r, d in zip(reaches, found.declared(array), strict=True) if not d]
        tuned = found.options.parameters.keys()
        for reach in unbounded:
            wanted = shapes.conditions(reach, len(reaches) == 1, found.bounds, tuned)
            self.conditions = list(dict.fromkeys([*self.conditions, *wanted]))
        if len(needed) > 1 or not unbounded:
            return needed
        limits = unbounded[0].direct
        settled = found.bounds.largest(limits).atoms if limits else set()
        others = [shapes.untiled(end + 1, found.bounds, end.atoms - settled) for end in limits]
        if guesses.names([*needed, *others]) & tuned:
            return needed
        return [shapes.covering([*needed, *others], found.bounds)]

    def _gathered_shape(self, array: Parameter) -> Shape | None:
        """Of an array that index arrays lead into. Their values are then made to fit it."""
        found, shape = self._found, []
        for reach, declared in zip(found.reaches(array), found.declared(array), strict=True):
            ends = [_with_counts(limit, self._index_counts) for limit in reach.indirect]
            if not declared and (not reach.is_complete or any(map(index_arrays, ends))):
                return None
            needed = found.bounds.largest([Polynomial(), *reach.direct, *ends]) + 1
            shape.append(declared or needed)
        if found.source.language == "fortran":
            return shape[::-1]
        return shape + [Polynomial.of(array.lanes)] * (array.lanes > 1)

    @functools.cached_property
    def _index_counts(self) -> dict[str, Polynomial]:
        found = self._found
        lengths = {
            array.name: found.bounds.largest(shape)
            for array in found.arrays
            if (shape := found.stated_shape(array) or found.needed_shape(array))
        }
        rows = [length - (name in found.trace.offsets) for name, length in lengths.items()]
        if not rows:
            return {}
        usual = found.bounds.largest(rows)
        return {
            name: guesses.index_count(
                name, lengths.get(name, usual), found.trace, found.idle_sizes, usual
            )
            + (found.source.language == "fortran")
            for name in set(found.trace.origins.values())
        }

    def _note_doubts(self, array: Parameter, shape: Shape, is_inferred: bool) -> None:
        found, reaches = self._found, self._found.reaches(array)
        if is_inferred and any(
            not r.is_complete and not d for r, d in zip(reaches, found.declared(array), strict=True)
        ):
            self.notes.append(
                f"Some indices of {array.name} could not be followed; "
                "its shape covers the others (--shape sets it)."
            )
        if any(reach.starts_early for reach in reaches):
            self.notes.append(
                f"An index of {array.name} may fall before its start, and CTI passes whole arrays. "
                "Check the loop's bounds."
            )
        needed = [shapes.extent(reach, found.bounds) for reach in reaches]
        if not any(extent is None or OPEN_EXTENT in str(extent) for extent in needed):
            count = math.prod(found.bounds.value(extent) for extent in needed if extent)
            room = math.prod(map(found.bounds.value, shape))
            if array.lanes == 2:  # Its type may be complex, with both numbers in one element.
                room *= 2
            if count * array.lanes > room:
                self.notes.append(
                    f"The indices of {array.name} may run past its shape. Check the sizes."
                )

    def _index_limits(self) -> dict[str, Polynomial]:
        found = self._found
        limits: dict[str, list[Polynomial]] = {}
        for array in found.arrays:
            shape, reaches = self._shapes[array.name], found.reaches(array)
            rooms = shape[::-1] if found.source.language == "fortran" else shape
            if len(reaches) == 1:
                count = functools.reduce(operator.mul, shape)
                rooms = [found.bounds.floor(count, Polynomial.of(array.lanes))]
            for reach, room in zip(reaches, rooms, strict=False):
                for name, largest in shapes.index_limits(reach, room, found.bounds):
                    limits.setdefault(name, []).append(largest)
        return {name: found.bounds.smallest(each) for name, each in limits.items()}

    def _scalar(self, scalar: Parameter) -> dict[str, Any]:
        found, name = self._found, scalar.name
        table: dict[str, Any] = {"name": name, "type": scalar.element}
        value: object = 1
        if (scalar.element or "").startswith(("float", "complex")):
            usual = FLOAT_VALUE + FLOAT_STEP * next(self._floats)
            value = self._passed.get(name, round(usual, 2))
        if name in found.values:
            value = given.quantity(found.values[name])
        elif (size := given.size_name(name)) in found.sizes or size in found.unknown_sizes:
            value = size
        is_changed = scalar.passing == "reference" and name in found.trace.changed
        if not is_changed and name not in self._roles and scalar.lanes == 1:
            return table | {"value": value}
        start = found.sizes.get(value, 0) if isinstance(value, str) else value
        role = self._roles.get(name, "inout" if is_changed else "in")
        fill = start if name in found.values or isinstance(value, str) else 0
        return table | {"shape": [scalar.lanes], "role": role, "fill": fill}

    def _array(self, array: Parameter) -> dict[str, Any]:
        found, name = self._found, array.name
        data = found.data.get(name)
        role = roles.role(array, found.trace.of(name))
        if role == "in" and not array.is_const and name in damage.lost_arrays(found):
            role = "inout"
        role = self._roles.get(name, "inout" if data and role == "out" else role)
        held = data.dtype.name if data and data.dtype else None
        fits = held and not matching.mismatch(array, held, len(self._shapes[name]))
        table: dict[str, Any] = {
            "name": name,
            "type": held if fits else array.element or self._cast_to(name),
            "shape": [self._written(extent, role == "scratch") for extent in self._shapes[name]],
            "role": role,
        }
        if data:
            return table | {"file": data.name}
        if role in ("out", "scratch"):
            return table
        if name not in self._limits:
            return table | {"fill": "random"}
        if name in found.trace.offsets:
            first = int(found.source.language == "fortran")
            return table | {"fill": "ramp", "range": [first, self._written(self._limits[name])]}
        largest = int(np.iinfo(table["type"]).max) if "int" in table["type"] else 1
        end = found.bounds.smallest([self._limits[name] + 1, Polynomial.of(largest + 1)])
        return table | {"fill": "random", "range": [found.least_index(name), self._written(end)]}

    def _cast_to(self, untyped: str) -> str:
        """The numbers that the entry takes a `void *` for."""
        for cast in tree.find(self._found.source.function, m.Cast):
            root, element = tree.root_name(cast), tree.element_type(cast.type)
            is_view = root and root.name == untyped and isinstance(cast.type, m.Pointer)
            if is_view and isinstance(element, m.Number):
                return element.name
        return "uint8"

    def _written(self, extent: Polynomial, may_vary: bool = False) -> int | str:
        """Configurations are compared on the same arrays, so these must suit all of them."""
        found, text = self._found, str(extent)
        varying = {
            n: found.options.parameters[n]
            for n in given.names_in(text)
            if n in found.options.parameters
        }
        if varying and not may_vary:
            choices = itertools.islice(itertools.product(*varying.values()), MAX_CONFIGURATIONS)
            each = {found.bounds.fixed(extent, dict(zip(varying, c, strict=True))) for c in choices}
            extent = shapes.covering(sorted(each, key=str), found.bounds)
        return str(extent) if extent.constant is None else extent.constant

    def _note_defaults(self) -> None:
        guessed = [
            t
            for t in self.tables
            if t["name"] not in self._found.values and not isinstance(t.get("value", ""), str)
        ]
        if guessed:
            listed = ", ".join(f"{table['name']} = {table['value']}" for table in guessed)
            self.notes.append(f"{listed} (--value sets another).")
        inferred = [
            f"{t['name']}[{', '.join(map(str, t['shape']))}] ({t['role']})"
            for t in self.tables
            if "shape" in t
        ]
        if inferred:
            self.notes.append(
                f"The arrays are {', '.join(inferred)} (--shape and --role set others)."
            )
        if self.conditions:
            self.notes.append(
                f"These shapes hold only where {' and '.join(self.conditions)}, since nothing "
                "guards a last tile. That is now a constraint."
            )
        if self._gathered:
            self.notes.append(
                f"Only real data could tell the shape of {', '.join(self._gathered)}; CTI guessed."
            )
        if random := [
            t["name"] for t in self.tables if t.get("fill") == "random" and "range" not in t
        ]:
            self.notes.append(f"Random numbers fill {', '.join(random)} (--data gives real data).")
        for table in (table for table in self.tables if "range" in table):
            (low, high), name = table["range"], table["name"]
            self.notes.append(
                f"{name} holds offsets that rise evenly from {low} to {high}."
                if table["fill"] == "ramp"
                else f"{name} holds random indices, from {low} and below {high}."
            )


def _with_counts(limit: Polynomial, counts: dict[str, Polynomial]) -> Polynomial:
    return limit.substituted({f"@{array}": count - 1 for array, count in counts.items()})
