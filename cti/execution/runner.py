"""The one runner: it times a codelet and its recipes on a device, and checks what they compute."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from cti import cache, host
from cti.codelet import arrays, space, validation
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.errors import CtiError, InputError
from cti.execution import comparison
from cti.execution.backend import Backend, Device
from cti.execution.bench import DEFAULT_TIMEOUT_SECONDS, Bench, Loaded, Settings
from cti.execution.checking import Census
from cti.execution.comparison import Comparison
from cti.execution.inputs import Inputs
from cti.execution.measurement import Measurement, Status, TrialError
from cti.execution.oracle import Oracle

# A call is cut short at this many times the best so far, but never before the floor.
CUTOFF_FACTOR, CUTOFF_FLOOR_SECONDS = 100, 2.0
TOO_SHORT_SECONDS = 1e-6


@dataclass(frozen=True)
class Case:
    """Inputs that outputs are checked on."""

    words: str
    perturbed: bool = False
    sizes: dict[str, int] | None = None
    calls: int = 1

    def of(self, codelet: Codelet) -> Codelet:
        return codelet.with_keys(sizes=self.sizes) if self.sizes else codelet


OWN_DATA = Case("the codelet's data")
PERTURBED = Case("perturbed data", perturbed=True)
# Timed calls are never a process's first, and a kernel may keep state from one to the next.
SECOND_CALL = Case("a second call", calls=2)


@contextlib.contextmanager
def start(
    codelet: Codelet, backend: Backend, device: Device, settings: Settings
) -> Iterator["Runner"]:
    with (
        cache.scratch() as folder,
        contextlib.closing(Bench(backend, device, settings, folder)) as bench,
    ):
        yield Runner(codelet, bench)


class Runner:
    """Each `changed` codelet below is this one with a recipe applied."""

    def __init__(self, codelet: Codelet, bench: Bench) -> None:
        self.codelet, self.device, self.settings = codelet, bench.device, bench.settings
        self._bench = bench
        self._oracles: dict[str, Oracle | None] = {}
        self._best_seconds = math.inf

    @cached_property
    def baseline(self) -> Measurement:
        try:
            with self._bench.load(self.codelet) as loaded:
                first_seconds, oracle, census = self._observe(loaded, OWN_DATA)
                self._oracles[OWN_DATA.words] = oracle
                measurement = self._timed(loaded, first_seconds, identical=True)
        except TrialError as error:
            self._oracles[OWN_DATA.words] = Oracle.from_expected(Inputs.of(self.codelet, None))
            failure = error.measurement(self._provenance())
            advice = ("Check that the arrays' shapes cover every index that the kernel uses.",)
            is_fault = "Segmentation" in failure.message or "wrote outside" in failure.message
            return dataclasses.replace(failure, warnings=advice if is_fault else ())
        return dataclasses.replace(measurement, warnings=_warnings(measurement, oracle, census))

    @property
    def oracle(self) -> Oracle | None:
        """What outputs on the codelet's own data must be. None if nothing can tell."""
        _ = self.baseline
        return self._oracles[OWN_DATA.words]

    def measure(self, changed: Codelet) -> Measurement:
        """A cheap timing, checked on the codelet's own data. It is never the basis of a speedup."""
        oracle = self.oracle
        assert oracle is not None, "there is nothing to check against"
        try:
            with self._bench.load(changed, scratch=oracle.scratch) as loaded:
                first_seconds, identical = self._check(loaded, oracle, OWN_DATA)
                return self._timed(loaded, first_seconds, identical)
        except TrialError as error:
            return error.measurement(self._provenance())

    def recheck(self, changed: Codelet, measurement: Measurement) -> Measurement:
        """The measurement, after checks on inputs that the codelet's own data may not stand for."""
        if not (measurement.ok and self.baseline.ok):
            return measurement
        for case in self._other_cases(changed):
            if (oracle := self._oracle_for(case)) is None:
                continue
            try:
                with self._bench.load(case.of(changed), perturbed=case.perturbed) as loaded:
                    _, identical = self._check(loaded, oracle, case)
            except TrialError as error:
                failure = error.measurement(measurement.provenance)
                return dataclasses.replace(failure, message=f"On {case.words}: {failure.message}")
            measurement = dataclasses.replace(
                measurement,
                identical=measurement.identical and identical,
                checks=(*measurement.checks, case.words),
            )
        return measurement

    def confirm(
        self, changed: Codelet, measurement: Measurement
    ) -> tuple[Measurement, Comparison | None]:
        """Rechecks a recipe and, if it holds, times it against the baseline in fresh pairs."""
        measurement = self.recheck(changed, measurement)
        if not (measurement.ok and self.baseline.ok):
            return measurement, None
        try:
            with self._bench.reserved():
                pairs = comparison.compare(self._time_baseline, lambda: self._time_afresh(changed))
        except TrialError as error:
            return error.measurement(measurement.provenance), None
        return measurement, pairs

    def _observe(self, loaded: Loaded, case: Case) -> tuple[float, Oracle, Census]:
        """Calls the baseline, and makes what it does the standard for a case."""
        seconds, *_ = loaded.session.call(case.calls, case.calls * self._allowed_seconds(loaded))
        saved = self._bench.new_path()
        damage = loaded.session.save(saved)
        oracle = Oracle.from_baseline(loaded.inputs, saved, damage, use_expected=case is OWN_DATA)
        census = Census.of(loaded.inputs.outputs, saved)
        if census.objection and not damage.overrun:
            raise TrialError(Status.WRONG_OUTPUT, census.objection)
        oracle.judge(saved, damage)
        return seconds, oracle, census

    def _check(self, loaded: Loaded, oracle: Oracle, case: Case) -> tuple[float, bool]:
        seconds, *_ = loaded.session.call(case.calls, case.calls * self._allowed_seconds(loaded))
        with self._bench.temporary() as saved:
            return seconds, oracle.judge(saved, loaded.session.save(saved))

    def _timed(self, loaded: Loaded, first_seconds: float, identical: bool) -> Measurement:
        samples = [first_seconds]
        if first_seconds < comparison.SLOW_CALL_SECONDS:
            samples = loaded.session.sample(first_seconds, self.settings.timeout_seconds)
        self._best_seconds = min(self._best_seconds, *samples)
        return Measurement(
            Status.OK,
            tuple(samples),
            identical=identical,
            checks=(OWN_DATA.words,),
            provenance={**self._provenance(), **loaded.provenance},
        )

    def _time_baseline(self) -> list[float]:
        try:
            return self._time_afresh(self.codelet)
        except TrialError as error:  # It must not be held against the recipe.
            raise CtiError(
                f"{self.codelet.name}: the baseline fails now and then. {error}"
            ) from None

    def _time_afresh(self, codelet: Codelet) -> list[float]:
        assert self.oracle is not None
        with self._bench.load(codelet, scratch=self.oracle.scratch) as loaded:
            (first_seconds,) = loaded.session.call(1, self.settings.timeout_seconds)
            # The baseline decides for both sides: a first call also pays for any set-up.
            if min(self.baseline.samples) > comparison.SLOW_CALL_SECONDS:
                return [first_seconds]
            return loaded.session.sample(first_seconds, self.settings.timeout_seconds)

    def _allowed_seconds(self, loaded: Loaded) -> float:
        if not math.isfinite(self._best_seconds):
            return self.settings.timeout_seconds
        data_seconds = sum(map(self.codelet.size_bytes, self.codelet.arrays)) / 1e8  # to restore it
        cutoff = max(
            CUTOFF_FLOOR_SECONDS + data_seconds + loaded.program.first_call_seconds,
            CUTOFF_FACTOR * self._best_seconds,
            4 * (self.baseline.seconds or 0),
        )
        return min(self.settings.timeout_seconds, cutoff)

    def _other_cases(self, changed: Codelet) -> Iterator[Case]:
        yield SECOND_CALL
        if any(map(arrays.can_perturb, self.codelet.arrays)):
            yield PERTURBED
        # Parameters and launch shapes are tuned for the sizes at hand; nothing else may be.
        same_launch = changed.manifest.launch == self.codelet.manifest.launch
        if same_launch and changed.parameters == self.codelet.parameters and self._other_sizes:
            shown = ", ".join(f"{name} = {size}" for name, size in self._other_sizes.items())
            yield Case(f"other sizes ({shown})", sizes=self._other_sizes)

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

    def _oracle_for(self, case: Case) -> Oracle | None:
        """None if the baseline itself fails there, so that the case can prove nothing."""
        if case.words not in self._oracles:
            try:
                with self._bench.load(case.of(self.codelet), perturbed=case.perturbed) as loaded:
                    _, self._oracles[case.words], _ = self._observe(loaded, case)
            except TrialError:
                self._oracles[case.words] = None
        return self._oracles[case.words]

    def _provenance(self) -> dict[str, str]:
        facts = {"cpus": str(host.cpu_count()), "driver": self.device.driver}
        if self.settings.timeout_seconds < DEFAULT_TIMEOUT_SECONDS:
            facts["short_timeout"] = str(self.settings.timeout_seconds)
        return {key: value for key, value in facts.items() if value}


def _warnings(baseline: Measurement, oracle: Oracle, census: Census) -> tuple[str, ...]:
    warnings = [
        f'The kernel writes to the input {name}. Set role = "inout" to have that checked.'
        for name in oracle.scratch
    ]
    if census.nans:
        warnings.append(f"{census.nans:,} of the values written are NaN; they prove nothing.")
    if min(baseline.samples) < TOO_SHORT_SECONDS:
        warnings.append("A call takes under 1 µs, near the clock's resolution. Use larger sizes.")
    return tuple(warnings)
