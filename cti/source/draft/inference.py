"""What the source and the options together tell, traced again whenever more is settled."""

import functools
from collections.abc import Iterator

import numpy as np

from cti.codelet.expressions import Value
from cti.source import model as m
from cti.source import tree
from cti.source.draft import given, guesses, parameters, shapes, tracing, work_items
from cti.source.draft.accesses import Trace, facts_of
from cti.source.draft.bounds import Bounds, index_arrays
from cti.source.draft.options import DraftOptions
from cti.source.draft.source import Source
from cti.source.draft.values import Given, Known, Values
from cti.source.polynomial import Polynomial
from cti.source.program import Program
from cti.source.signature import Parameter

Shape = list[Polynomial]


class Inference:
    """A size that is not known yet has a stand-in, so that all that lacks is found at once."""

    def __init__(self, source: Source, options: DraftOptions) -> None:
        self.source, self.options = source, options
        self.faults: list[str] = []
        self.notes: list[str] = []
        self.guessed: dict[str, str] = {}
        """The values that CTI chose for integer parameters."""
        passed = source.signature.parameters
        self.arrays = [p for p in passed if p.passing in ("pointer", "assumed-shape")]
        scalars = [p for p in passed if p not in self.arrays]
        self.values = given.by_parameter("--value", options.values, scalars, self.faults)
        self.shapes = given.by_parameter("--shape", options.shapes, self.arrays, self.faults)
        paths = given.by_parameter("--data", options.data, self.arrays, self.faults)
        self.data = {p.name: given.data(p, paths[p.name]) for p in self.arrays if p.name in paths}
        self._integers = [
            p.name
            for p in scalars
            if "int" in (p.element or "") and not p.spelling.startswith("logical")
        ]
        self.size_of = {n: given.size_name(n) for n in self._integers if n not in self.values}
        self.sizes = dict(options.sizes)
        for key, value in options.sizes.items():
            name = given.parameter_named(key, list(self.size_of))
            if name and (key == name or name not in options.sizes):
                self.sizes[self.size_of[name]] = value
        self.open_extent: Polynomial | None = None
        self.reached = tuple(dict.fromkeys(_reached(source.program, source.function, set())))
        self._origins = parameters.origins(source, self.reached, options.parameters)
        self.usage = work_items.Usage.of(self.reached)
        self.total: list[Polynomial | None] = list(map(given.formula, options.launch_global))
        self.local: list[Polynomial | None] = list(map(given.formula, options.launch_local))
        self.is_kernel = source.language in ("opencl", "cuda")
        self.unknown_group = False
        self.bounds = Bounds({})
        self.retrace()

    @property
    def unknown_sizes(self) -> list[str]:
        """Among the parameters, and in the options' own expressions."""
        written = [*self.values.values(), *self.options.launch_global, *self.options.launch_local]
        written += [extent for shape in self.shapes.values() for extent in shape]
        wanted = dict.fromkeys([*self.size_of.values(), *given.names_in(*written)])
        return [
            name
            for name in wanted
            if name not in self.sizes and name not in self.options.parameters
        ]

    @property
    def idle_sizes(self) -> list[str]:
        """The parameters and the person's sizes that no loop, index or declared extent uses."""
        extents = (extent for array in self.arrays for extent in self.declared(array) if extent)
        busy = guesses.limiting(self.trace) | guesses.indexing(self.trace) | guesses.names(extents)
        sizes = [*self.size_of.values(), *self.spare_sizes]
        return [size for size in sizes if size not in busy]

    @property
    def spare_sizes(self) -> list[str]:
        """The person's sizes that name neither a parameter nor a macro."""
        return [
            size
            for size in self.options.sizes
            if size not in self.source.macros and not given.parameter_named(size, self._integers)
        ]

    def stated_shape(self, array: Parameter) -> Shape | None:
        """What the options say."""
        if array.name in self.shapes:
            return list(map(given.formula, self.shapes[array.name]))
        data = self.data.get(array.name)
        if data and data.shape:
            return list(map(Polynomial.of, data.shape))
        is_open = array.passing == "assumed-shape" and not self.spare_sizes
        return self.table_shape(array, len(array.extents)) if is_open else None

    def table_shape(self, array: Parameter, rank: int) -> Shape | None:
        """Unlike a stated shape, it yields to the sizes that the person gives."""
        shape = self.data[array.name].table_shapes.get(rank) if array.name in self.data else None
        return list(map(Polynomial.of, shape)) if shape else None

    def declared(self, array: Parameter) -> list[Polynomial | None]:
        """The slowest first."""
        of = self._variable(array).type
        values = Values(self.bounds, self.outside, lambda call: None)
        values.known = dict(self._known)
        extents: list[Polynomial | None] = []
        while isinstance(of, m.Pointer | m.Array):
            written = [d.extent for d in of.dimensions] if isinstance(of, m.Array) else [None]
            extents += [values.integer(extent) if extent else None for extent in written]
            of = of.element if isinstance(of, m.Array) else of.target
        if self.source.language == "fortran":
            extents.reverse()
        if array.passing == "assumed-shape":
            return [None] * len(extents)
        if extents[0] == Polynomial.of(1):  # As in `a(1)` or `a[static 1]`, which mean any length.
            extents[0] = None
        return [e if e and not any(atom[0] in "#@" for atom in e.atoms) else None for e in extents]

    def reaches(self, array: Parameter) -> list[shapes.Reach]:
        if array.name not in self._reaches:
            self._reaches[array.name] = shapes.reaches(
                self.trace.of(array.name), len(array.extents), self.bounds
            )
        return self._reaches[array.name]

    def needed_shape(self, array: Parameter, use_declared: bool = True) -> Shape | None:
        """What the source says, in the manifest's order."""
        shape: Shape = []
        reaches = self.reaches(array)
        for declared, reach in zip(self.declared(array), reaches, strict=True):
            needed = (
                shapes.extent(reach, self.bounds) if self.trace.of(array.name) else Polynomial.of(1)
            )
            if declared and (use_declared or declared.atoms):
                shape.append(declared)
            elif needed is None:
                return None
            else:
                shape += shapes.dimensions(needed, reach, len(reaches) == 1, self.bounds)
        if self.source.language == "fortran":
            return shape[::-1]
        return shape + [Polynomial.of(array.lanes)] * (array.lanes > 1 and array.depth == 1)

    def least_index(self, array: str) -> int:
        """The smallest value in an index array that leads before the start of no other."""
        least = 0
        for access in self.trace.accesses:
            for index in access.indices:
                if any(self.trace.origins.get(name) == array for name in index.atoms):
                    low = self.bounds.lower(index, facts_of(access.context))
                    step = max(
                        self.bounds.value(index.coefficient(name))
                        for name in index.atoms
                        if self.trace.origins.get(name) == array
                    )
                    if low is not None and step > 0 and not index_arrays(low):
                        least = max(least, -(self.bounds.value(low) // step))
        return least

    def _variable(self, parameter: Parameter) -> m.Variable:
        return self.source.function.parameters[self.source.signature.parameters.index(parameter)]

    def retrace(self) -> None:
        """Traces the entry with what is known by now."""
        hidden = [p for p in self.source.function.parameters if p.extent_of]
        unknown = [*self.unknown_sizes, *(variable.name for variable in hidden)]
        scope: dict[str, Value] = {name: 1009 + 30 * place for place, name in enumerate(unknown)}
        scope |= {name: values[0] for name, values in self.options.parameters.items() if values}
        self.bounds = Bounds(scope | self.sizes, self.bounds)
        self._known: dict[str, Known] = {}
        for parameter in self.source.signature.parameters:
            variable = self._variable(parameter)
            if parameter in self.arrays:
                self._known[variable.name] = tracing.start_of(parameter.name, variable.type)
            elif parameter.name in self._integers:
                self._known[variable.name] = given.formula(
                    self.values.get(parameter.name) or self.size_of[parameter.name]
                )
        stated = {array.name: self.stated_shape(array) or [] for array in self.arrays}
        for variable in hidden:
            name, place = variable.extent_of or ("", 0)
            self._known[variable.name] = next(
                iter(stated[name][place:]), self.open_extent or Polynomial.of(variable.name)
            )
        rank = max(len(self.usage.queries), len(self.total), len(self.local))
        total, local = ([*extents, *[None] * rank][:rank] for extents in (self.total, self.local))
        self.outside = Given(
            work_items.formulas(self.usage, total, local, self.bounds),
            self._largest,
            self._constant,
        )
        self.trace: Trace = tracing.trace(
            self.source.program, self.source.function, self._known, self.bounds, self.outside
        )
        self._reaches: dict[str, list[shapes.Reach]] = {}

    @functools.cached_property
    def _largest(self) -> dict[str, int]:
        found = {}
        for name, data in self.data.items():
            if data.dtype is not None and np.issubdtype(data.dtype, np.integer):
                shape = data.shape or (data.file.size // data.dtype.itemsize,)
                found[name] = data.largest(data.dtype.newbyteorder("="), shape)
        return {name: value for name, value in found.items() if value is not None}

    def _constant(self, constant: m.Constant) -> Polynomial | m.Expression:
        """A tuning parameter stays a name, so that the launch suits all of its values."""
        if origin := self._origins.get(id(constant)):
            return Polynomial.of(origin) if isinstance(origin, str) else origin
        written = self.source.text(constant.span) if self.options.parameters else ""
        is_parameter = list(self.options.parameters.get(written, ()))[:1] == [constant.value]
        return Polynomial.of(written if is_parameter else int(constant.value))


def _reached(program: Program, function: m.Function, seen: set[str]) -> Iterator[m.Function]:
    seen.add(function.name)
    yield function
    for call in tree.find(function, m.Call):
        if call.function not in seen:
            yield from _reached(program, program.functions[call.function], seen)
