"""The inputs and conditions under which a recipe's outputs are checked."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cti.codelet import arrays, space, validation
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.errors import InputError
from cti.execution import threads

RACE_ROUNDS = 4


@dataclass(frozen=True)
class Case:
    words: str
    perturbed: bool = False
    sizes: dict[str, int] | None = None
    calls: int = 1
    threads: int | None = None
    """With a count, both sides are built with OpenMP, whatever their flags."""

    @property
    def rounds(self) -> int:
        """How often outputs are compared. A race hides in a first call, while threads start."""
        return RACE_ROUNDS if self.threads else 1

    def of(self, codelet: Codelet) -> Codelet:
        if self.threads:
            return threads.with_openmp(codelet)
        return codelet.with_keys(sizes=self.sizes) if self.sizes else codelet


OWN_DATA = Case("the codelet's data")
PERTURBED = Case("perturbed data", perturbed=True)
# Timed calls are never a process's first, and a kernel may keep state from one to the next.
SECOND_CALL = Case("a second call", calls=2)


class Cases:
    def __init__(self, codelet: Codelet) -> None:
        self.codelet = codelet

    def beyond_own_data(self, changed: Codelet) -> Iterator[Case]:
        yield SECOND_CALL
        if any(map(arrays.can_perturb, self.codelet.arrays)):
            yield PERTURBED
        # Parameters and group shapes are tuned for the sizes at hand; nothing else may be.
        old, new = (one.manifest.launch for one in (self.codelet, changed))
        same_launch = (old and old.local) == (new and new.local)
        if same_launch and changed.parameters == self.codelet.parameters and self._other_sizes:
            shown = ", ".join(f"{name} = {size}" for name, size in self._other_sizes.items())
            yield Case(f"other sizes ({shown})", sizes=self._other_sizes)
        # A loop moved under a directive can be right on one thread, and wrong on two.
        starts_threads = threads.is_threaded(changed) and not threads.is_threaded(self.codelet)
        is_edited = changed.code != self.codelet.code
        if (is_edited or starts_threads) and any(
            map(threads.has_parallel_directives, (self.codelet, changed))
        ):
            count = max(2, self.codelet.manifest.threads or threads.count())
            yield Case(f"{count} threads", threads=count)

    @cached_property
    def _other_sizes(self) -> dict[str, int] | None:
        """Small, odd sizes in the same order as the real ones, to reach remainder loops."""
        manifest = self.codelet.manifest
        large = sorted({size for size in manifest.sizes.values() if size > 128})
        sizes = {
            name: min(103 + 4 * large.index(size), 127) if size in large else size
            for name, size in manifest.sizes.items()
        }
        scope = sizes | self.codelet.parameters
        try:
            validation.check(self.codelet.with_keys(sizes=sizes), self.codelet.name)
            return sizes if large and not space.broken_constraint(manifest.tuning, scope) else None
        except (InputError, ExpressionError):  # Data files fix the shapes, for one.
            return None
