"""A kernel that tunes itself inside an application. This is the path that every call takes."""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from cti.errors import InputError
from cti.execution.in_place import InPlace, Place
from cti.plugin import devices
from cti.tuner import outcome
from cti.tuner.arguments import Local
from cti.tuner.call_problem import CallProblem
from cti.tuner.definition import Definition
from cti.tuner.learning import Learning, Shared
from cti.tuning.goals import Goal

if TYPE_CHECKING:
    import pandas as pd

MAX_SHAPES = 256


class DynamicKernel:
    """Call it with the kernel's arguments. Each call does the work once, with a trusted choice."""

    def __init__(self, definition: Definition, shared: Shared, /) -> None:
        """Only `Kernel.dynamic` makes one."""
        self._definition, self._shared = definition, shared
        self._places: dict[object, Place] = {}
        self._shapes: dict[tuple[Any, ...], tuple[Learning, CallProblem]] = {}
        self._last: Learning | None = None
        # The places among the arguments of those that make a shape.
        self._arrays: Sequence[int] = ()
        self._records: Sequence[int] = ()
        self._sizes: Sequence[int] = ()
        self._standing: Callable[[Sequence[Any]], object] = len
        self._lock = threading.Lock()

    def __call__(self, *arguments: Any, stream: Any = None, queue: Any = None) -> Any:
        """For OpenCL, gives the event of the last launch."""
        try:
            learning, problem = self._shapes[self._key(arguments)]
            values = list(arguments)
            for place, convert in problem.conversions:
                values[place] = convert(values[place])
        except (KeyError, AttributeError, IndexError, TypeError, ValueError, OverflowError):
            learning, values = self._first_call(arguments, queue or stream)
        self._last = learning
        queue = queue or stream or getattr(arguments[self._arrays[0]], "queue", None)
        learning.unwatched -= 1
        if learning.unwatched >= 0 or not self._lock.acquire(blocking=False):
            return learning.call(values, queue)
        try:
            return learning.attend(values, queue)
        finally:
            self._lock.release()

    @property
    def parameters(self) -> dict[str, Any] | None:
        """The configuration that does the work, for the shape of the last call."""
        return dict(self._last.best) if self._last else None

    @property
    def is_settled(self) -> bool:
        return self._last is not None and self._last.is_settled

    @property
    def table(self) -> "pd.DataFrame":
        """The trials for the shape of the last call, since its data last changed."""
        return outcome.table(self._last.results if self._last else (), Goal())

    def _key(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        arrays = [arguments[place] for place in self._arrays]
        key = [len(arguments), self._standing(arrays)]
        for array in arrays:
            key += type(array), array.shape, array.strides, array.dtype
        for place in self._records:
            key += arguments[place].shape, arguments[place].dtype
        for place in self._sizes:
            key.append(arguments[place])
        return tuple(key)

    def _first_call(self, arguments: Sequence[Any], queue: Any) -> tuple[Learning, list[Any]]:
        """With this shape. Bad arguments come here too, to be told what is wrong."""
        bound = self._definition.bind(arguments)
        tables = dict(enumerate(bound.tables[: len(arguments)]))
        local = [n for n in tables if isinstance(arguments[n], Local)]
        scalars = [n for n, table in tables.items() if "value" in table]
        with self._lock:
            self._records = [n for n, table in tables.items() if table.get("memory") == "value"]
            self._arrays = [n for n in tables if n not in (*local, *scalars, *self._records)]
            self._sizes = [*local, *(n for n in scalars if tables[n]["name"] in bound.scope)]
            backend = devices.backend_for(bound.codelet)
            if not isinstance(backend, InPlace) or not self._arrays:
                raise InputError(f"{self._definition.label} takes no array that could be checked.")
            backend.require(bound.codelet)
            arrays, self._standing = [arguments[n] for n in self._arrays], backend.standing
            place = backend.place(arrays, queue)
            place = self._places.setdefault(backend.standing(arrays), place)
            if (key := self._key(arguments)) not in self._shapes:
                if len(self._shapes) == MAX_SHAPES:
                    del self._shapes[next(iter(self._shapes))]
                problem = CallProblem(bound, place, self._arrays)
                self._shapes[key] = Learning(self._shared, problem), problem
            return self._shapes[key][0], list(bound.values)
