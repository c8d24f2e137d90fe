"""The sizes, shapes and launch that the source and the options together imply."""

import functools
import operator
import re
from collections.abc import Iterator

import numpy as np

from cti.codelet.expressions import Value
from cti.source import build, tree
from cti.source import model as m
from cti.source.draft import given, guesses, launch, shapes, tracing
from cti.source.draft.accesses import Trace, facts_of
from cti.source.draft.bounds import Bounds, index_arrays
from cti.source.draft.options import DraftOptions
from cti.source.draft.polynomial import Polynomial
from cti.source.draft.source import Source
from cti.source.draft.values import Given, Known, Values
from cti.source.signature import Parameter

Shape = list[Polynomial]


class Inference:
    """A size that is not known yet has a stand-in, so that all that lacks is found at once."""

    def __init__(self, source: Source, options: DraftOptions) -> None:
        self.source, self.options = source, options
        self.faults: list[str] = []
        self.notes: list[str] = []
        parameters = source.signature.parameters
        self.arrays = [p for p in parameters if p.passing in ("pointer", "assumed-shape")]
        scalars = [p for p in parameters if p not in self.arrays]
        self.values = given.by_parameter("--value", options.values, scalars, self.faults)
        self.shapes = given.by_parameter("--shape", options.shapes, self.arrays, self.faults)
        paths = given.by_parameter("--data", options.data, self.arrays, self.faults)
        self.data = {p.name: given.data(p, paths[p.name]) for p in self.arrays if p.name in paths}
        self._integers = [
            p.name
            for p in scalars
            if "int" in (p.element or "") and not p.spelling.startswith("logical")
        ]
        self._size_of = {n: given.size_name(n) for n in self._integers if n not in self.values}
        self.sizes = dict(options.sizes)
        for key, value in options.sizes.items():
            name = given.parameter_named(key, list(self._size_of))
            if name and (key == name or name not in options.sizes):
                self.sizes[self._size_of[name]] = value
        self._open_extent: Polynomial | None = None
        self._reached = tuple(dict.fromkeys(_reached(source.program, source.function, set())))
        self.usage = launch.Usage.of(self._reached)
        self.total: list[Polynomial | None] = list(map(given.formula, options.launch_global))
        self.local: list[Polynomial | None] = list(map(given.formula, options.launch_local))
        self.is_kernel = source.language in ("opencl", "cuda")
        self.unknown_group = False
        self._run()
        self._solve_sizes()
        self._guess_scalars()
        self._use_spare_size()
        if self.is_kernel:
            self._solve_launch()

    @property
    def unknown_sizes(self) -> list[str]:
        """Among the parameters, and in the options' own expressions."""
        written = [*self.values.values(), *self.options.launch_global, *self.options.launch_local]
        written += [extent for shape in self.shapes.values() for extent in shape]
        wanted = dict.fromkeys([*self._size_of.values(), *given.names_in(*written)])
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
        sizes = [*self._size_of.values(), *self.spare_sizes]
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
        return list(map(Polynomial.of, data.shape)) if data and data.shape else None

    def declared(self, array: Parameter) -> list[Polynomial | None]:
        """The slowest first."""
        of = self._variable(array).type
        values = Values(self.bounds, self._given, lambda call: None)
        values.known = dict(self._known)
        extents: list[Polynomial | None] = []
        while isinstance(of, m.Pointer | m.Array):
            written = [d.extent for d in of.dimensions] if isinstance(of, m.Array) else [None]
            extents += [values.integer(extent) if extent else None for extent in written]
            of = of.element if isinstance(of, m.Array) else of.target
        if self.source.language == "fortran":
            extents.reverse()
            if array.passing == "assumed-shape" or extents[0] == Polynomial.of(1):
                extents = [
                    None,
                    *[None if array.passing == "assumed-shape" else e for e in extents[1:]],
                ]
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
                parts = (
                    shapes.grouped(needed, reach.strides, self.bounds)
                    if len(reaches) == 1
                    else [needed]
                )
                shape += map(shapes.rounded, parts)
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

    def _run(self) -> None:
        """Traces the entry with what is known by now."""
        hidden = [p for p in self.source.function.parameters if p.extent_of]
        unknown = [*self.unknown_sizes, *(variable.name for variable in hidden)]
        scope: dict[str, Value] = {name: 1009 + 30 * place for place, name in enumerate(unknown)}
        scope |= {name: values[0] for name, values in self.options.parameters.items() if values}
        self.bounds = Bounds(scope | self.sizes)
        self._known: dict[str, Known] = {}
        for parameter in self.source.signature.parameters:
            variable = self._variable(parameter)
            if parameter in self.arrays:
                self._known[variable.name] = tracing.start_of(parameter.name, variable.type)
            elif parameter.name in self._integers:
                self._known[variable.name] = given.formula(
                    self.values.get(parameter.name) or self._size_of[parameter.name]
                )
        stated = {array.name: self.stated_shape(array) or [] for array in self.arrays}
        for variable in hidden:
            name, place = variable.extent_of or ("", 0)
            self._known[variable.name] = next(
                iter(stated[name][place:]), self._open_extent or Polynomial.of(variable.name)
            )
        rank = max(len(self.usage.queries), len(self.total), len(self.local))
        total, local = ([*extents, *[None] * rank][:rank] for extents in (self.total, self.local))
        self._given = Given(
            launch.work_items(self.usage, total, local, self.bounds), self._largest, self._constant
        )
        self.trace: Trace = tracing.trace(
            self.source.program, self.source.function, self._known, self.bounds, self._given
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

    def _constant(self, constant: m.Constant) -> Polynomial:
        """A tuning parameter stays a name, so that the launch suits all of its values."""
        written = self.source.text(constant.span) if self.options.parameters else ""
        is_parameter = list(self.options.parameters.get(written, ()))[:1] == [constant.value]
        return Polynomial.of(written if is_parameter else int(constant.value))

    def _solve_sizes(self) -> None:
        for origin, solve in (
            ("from the shapes that you gave", functools.partial(self._fitting, True)),
            ("as in the file's own call", self._called_with),
            ("to fill the declared extents", functools.partial(self._fitting, False)),
        ):
            solved: dict[str, int] = {}
            while self.unknown_sizes and (found := sorted(solve(), key=lambda pair: -pair[1])):
                solved |= dict(found)  # The least value of each comes last.
                self.sizes |= solved
                self._run()
            if solved:
                listed = ", ".join(f"{name} = {value}" for name, value in sorted(solved.items()))
                self.notes.append(f"{listed}, {origin} (--size sets another).")

    def _guess_scalars(self) -> None:
        """Strides and switches, which unlike sizes have a usual value."""
        limiting, indexing = guesses.limiting(self.trace), guesses.indexing(self.trace)
        read = {name.name for name in tree.find(self.source.function.body, m.Name)}
        is_followed = all(r.is_complete for array in self.arrays for r in self.reaches(array))
        guessed = {}
        for name, size in self._size_of.items():
            if size in self.unknown_sizes and size not in limiting:
                rows = [
                    shapes.extent(reach, self.bounds)
                    for array in self.arrays
                    for extent, reach in zip(self.declared(array), self.reaches(array), strict=True)
                    if extent == Polynomial.of(size)
                ]
                if rows and all(rows):
                    guessed[name] = str(self.bounds.largest(filter(None, rows)))
                elif stride := guesses.packed_stride(size, self.trace, self.bounds):
                    guessed[name] = str(stride)
                elif not rows and name in read and size not in indexing and is_followed:
                    guessed[name] = "1"
        self._settle(guessed)

    def _use_spare_size(self) -> None:
        """`--size n=1000` stands for the one size that is open, whatever its name."""
        written = [*self.values.values(), *(e for shape in self.shapes.values() for e in shape)]
        spare = [size for size in self.spare_sizes if size not in set(given.names_in(*written))]
        unknown = [name for name, size in self._size_of.items() if size in self.unknown_sizes]
        if spare == ["n"] and len(unknown) == 1:
            self._settle({unknown[0]: "n"})
        elif len(spare) == 1 and any(array.passing == "assumed-shape" for array in self.arrays):
            self._open_extent = Polynomial.of(spare[0])
            self._run()

    def _settle(self, guessed: dict[str, str]) -> None:
        if guessed:
            self.values |= guessed
            self._size_of = {n: size for n, size in self._size_of.items() if n not in guessed}
            listed = ", ".join(f"{name} = {value}" for name, value in guessed.items())
            self.notes.append(f"{listed} (--value sets another).")
            self._run()

    def _fitting(self, stated: bool) -> Iterator[tuple[str, int]]:
        """The largest sizes that fit into extents that are known."""
        unknown = set(self.unknown_sizes)
        for array in self.arrays:
            room = self.stated_shape(array) if stated else self.needed_shape(array)
            needed = self.needed_shape(array, use_declared=False)
            if room is None or needed is None:
                continue
            if len(room) != len(needed):
                room, needed = ([functools.reduce(operator.mul, shape)] for shape in (room, needed))
            for have, need in zip(room, needed, strict=True):
                names = unknown & set(given.names_in(str(need)))
                if len(names) == 1 and not unknown & set(given.names_in(str(have))):
                    weight = need.coefficient(name := names.pop())
                    rest = need - weight * Polynomial.of(name)
                    is_linear = not unknown & set(given.names_in(str(weight), str(rest)))
                    if is_linear and self.bounds.value(weight) > 0:
                        yield name, self.bounds.value(have - rest) // self.bounds.value(weight)

    def _called_with(self) -> Iterator[tuple[str, int]]:
        program, entry = self.source.program, self.source.function
        for caller in program.functions.values():
            if (
                any(call.function == entry.name for call in tree.find(caller, m.Call))
                and caller is not entry
            ):
                plain = Given({}, {}, lambda constant: Polynomial.of(int(constant.value)))
                passed = tracing.trace(program, caller, {}, Bounds({}), plain).calls.get(
                    entry.name, []
                )
                for parameter, value in zip(self.source.signature.parameters, passed, strict=False):
                    if (
                        value is not None
                        and self._size_of.get(parameter.name) in self.unknown_sizes
                    ):
                        yield self._size_of[parameter.name], value

    def _solve_launch(self) -> None:
        rank = len(self.total or self.local or self.usage.queries)
        places = range(min(rank, len(self.usage.queries)))
        if not self.local and (
            self.source.language == "cuda" or any(map(self.usage.has_groups, places))
        ):
            self.local = list(map(Polynomial.of, launch.USUAL_GROUPS[min(rank, 3)]))
            for place in filter(self.usage.has_groups, places):
                lane, group = (
                    self._given.work_items[query, place] for query in ("local_id", "group_id")
                )
                size = launch.group_size(lane, group, self.trace, self._shared_extent, self.bounds)
                self.local[place] = size or self.local[place]
                if (
                    "local_id" not in self.usage.queries[place]
                    and "global_id" not in self.usage.queries[place]
                ):
                    self.local[place] = Polynomial.of(1)
                elif size is None and not self.usage.queries[place] & {"local_size", "global_id"}:
                    self.unknown_group = True
            self._run()
        if not self.total:
            self.total = [
                self._count(place) if place in places else Polynomial.of(1) for place in range(rank)
            ]
            self._count_unguarded([place for place in places if self.total[place] is None])
            self._run()

    def _count_unguarded(self, places: list[int]) -> None:
        """An id runs along a row if an index shows its length, and else along a size left over."""
        items = self._given.work_items
        for place in places:
            self.total[place] = launch.row_length(items["global_id", place], self.trace)
        places = [place for place in places if self.total[place] is None]
        sizes = self.idle_sizes
        if len(every := [*self._size_of.values(), *self.spare_sizes]) == 1:
            sizes = every * len(places)
        if len(sizes) == len(places):
            for place, size in zip(places, sizes, strict=True):
                group = (self.local[place] if self.local else None) or Polynomial.of(1)
                counts_groups = launch.numbers_groups(self.usage, place, items, self.trace)
                self.total[place] = Polynomial.of(size) * (group if counts_groups else 1)

    def _count(self, place: int) -> Polynomial | None:
        queries, size = self.usage.queries[place], self.local[place] if self.local else None
        if "global_id" in queries or size is None:
            return (
                launch.count(self._given.work_items["global_id", place], self.trace, self.bounds)
                if queries
                else Polynomial.of(1)
            )
        if "group_id" not in queries:
            return size
        groups = launch.count(self._given.work_items["group_id", place], self.trace, self.bounds)
        return groups * size if groups else None

    def _shared_extent(self, array: str, place: int) -> Polynomial | None:
        for declaration in tree.find(self._reached, m.Declare):
            of = declaration.variable.type
            if array == f"shared {declaration.variable.name}" and isinstance(of, m.Array):
                extent = (
                    build.whole(of.dimensions[place].extent) if place < len(of.dimensions) else None
                )
                words = re.findall(r"\w+", self.source.text(declaration.variable.span))
                named = (
                    w for w in words if list(self.options.parameters.get(w, ()))[:1] == [extent]
                )
                return Polynomial.of(next(named, extent or 0)) or None
        return None


def _reached(program: m.Program, function: m.Function, seen: set[str]) -> Iterator[m.Function]:
    seen.add(function.name)
    yield function
    for call in tree.find(function, m.Call):
        if call.function not in seen:
            yield from _reached(program, program.functions[call.function], seen)
