"""A matrix's product, as a problem for the dynamic tuner."""

import dataclasses
import math
import weakref
from collections.abc import Sequence
from typing import Any

from cti.codelet.codelet import Codelet
from cti.execution.in_place import Call
from cti.sparse import neighbours, products
from cti.sparse.choices import Choices
from cti.sparse.cpu_choices import CpuChoices
from cti.sparse.csr import Csr
from cti.sparse.exam import Exam
from cti.sparse.gpu_choices import GpuChoices
from cti.sparse.layout import FORMATS, VENDOR, Layout
from cti.sparse.machine import Machine
from cti.sparse.storage import Storage
from cti.sparse.survey import Survey
from cti.tuner.notebook import Notebook
from cti.tuner.problem import Guidance, Settings
from cti.tuning.results import Result

AT_THE_ROOF = 0.96
"""Of a copy's bandwidth, with the fewest bytes of any format. No search would gain much then.

Mirroring is left out of that count, since it only shifts reads from memory to the cache.
"""
PATIENCE = 1 / 3
"""The share of the budget that may go by without a gain, after the leads."""


class MatrixProblem:
    name, compiles_apart = "The sparse product", False

    def __init__(
        self, matrix: Csr, survey: Survey, machine: Machine, formats: Sequence[str] = FORMATS
    ) -> None:
        self.survey, self.machine, self.place = survey, machine, machine.place
        kind = GpuChoices if machine.language == "cuda" else CpuChoices
        self.choices: Choices = kind(survey, machine, formats)
        self.space = self.choices.space
        self.shape = (
            f"{survey.dtype}[{survey.rows}, {survey.columns}] pattern={survey.pattern:x} "
            f"symmetric={survey.is_symmetric} threads={machine.threads} {' '.join(formats)}"
        )
        self._matrix: Csr | None = matrix
        self._storages = weakref.WeakValueDictionary[Layout, Storage]()
        """Those that a product uses."""
        self._latest: Storage | None = None
        self._exam: Exam | None = None
        self._has_numbers = survey.has_numbers
        self._codelets: dict[str, Codelet] = {}

    @property
    def matrix(self) -> Csr:
        """Made again from the winner's storage, if it has been let go."""
        return self._matrix or next(iter(self._storages.values())).unpacked()

    @property
    def size_bytes(self) -> int:
        held = [tuple(storage.arrays.values()) for storage in self._storages.values()]
        held += [self._matrix.arrays] if self._matrix else []
        return sum(array.nbytes for arrays in held for array in arrays)

    def compile(self, configuration: Settings) -> None:
        if configuration["FORMAT"] != VENDOR:
            self.place.compile(self._codelet(configuration), math.inf)

    def bind(self, configuration: Settings) -> Call:
        if configuration["FORMAT"] == VENDOR:
            return self.machine.vendor(self.matrix)
        return products.bound(
            self._codelet(configuration), self.storage(configuration), self.machine
        )

    def storage(self, configuration: Settings) -> Storage:
        if (storage := self._storages.get(layout := self.choices.layout(configuration))) is None:
            self._latest = None
            storage = self._storages[layout] = Storage(layout, self.matrix, self.machine)
        self._latest = storage  # The next trial often has the same.
        return storage

    def rehearsal(self, values: Sequence[Any] = (), queue: Any = None) -> Exam | None:
        """A matrix of zeros has to wait for its values."""
        self._exam = self._exam or Exam(self.matrix, self.machine)
        return self._exam if self._has_numbers or not self.survey.nonzeros else None

    def guidance(self, notebook: Notebook) -> Guidance:
        page = notebook.page(self.place.name, self.shape)
        return neighbours.guidance(notebook, page, self.choices)

    def is_solved(self, results: Sequence[Result], budget: int) -> bool:
        gains = [place for place, result in enumerate(results) if result.is_gain]
        if len(results) > max([len(self.choices.leads), *gains]) + PATIENCE * budget:
            return True
        return bool(gains) and self.is_at_the_roof(results[gains[-1]].seconds or math.inf)

    def is_at_the_roof(self, seconds: float) -> bool:
        """Only a GPU's: a CPU reads much faster than it copies, and so does any cache."""
        possible = (one for one in self.choices.openings.values() if not one.objection)
        fewest = min(dataclasses.replace(one, is_mirrored=False).moved_bytes for one in possible)
        if self.machine.language != "cuda" or fewest < 2 * self.machine.cache_bytes:
            return False
        try:
            return fewest / seconds >= AT_THE_ROOF * self.machine.bytes_per_second
        except MemoryError:
            return False

    def settle(self, best: Settings) -> None:
        """Lets go of all that the winner's product does not hold."""
        self._latest = self._exam = None
        self._matrix = self._matrix if best["FORMAT"] == VENDOR else None

    def refill(self, matrix: Csr, survey: Survey) -> None:
        """With other values in the same pattern."""
        self._exam, self._has_numbers = None, survey.has_numbers
        if self._matrix and self._matrix is not matrix:
            self._matrix.values[...] = matrix.values
        for storage in self._storages.values():
            storage.fill(matrix)

    def _codelet(self, configuration: Settings) -> Codelet:
        if (key := repr(configuration)) not in self._codelets:
            layout = self.choices.layout(configuration)
            lists = {name: [value] for name, value in configuration.items()}
            self._codelets[key] = products.codelet(layout, self.machine.language, lists)
        return self._codelets[key]
