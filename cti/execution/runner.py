"""The one runner: it times a codelet and its recipes on a device, and checks what they compute."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator, Sequence
from functools import cached_property

from cti import cache, host
from cti.codelet.codelet import Codelet
from cti.errors import CtiError
from cti.execution import comparison, threads
from cti.execution.backend import Backend, Device
from cti.execution.bench import DEFAULT_TIMEOUT_SECONDS, Bench, Loaded, Settings
from cti.execution.cases import OWN_DATA, Case, Cases
from cti.execution.checking import Census
from cti.execution.comparison import Comparison
from cti.execution.inputs import Inputs
from cti.execution.measurement import TRANSFERS, Measurement, Status, TrialError
from cti.execution.oracle import Oracle

# A call is cut short at this many times the best so far, but never before the floor.
CUTOFF_FACTOR, CUTOFF_FLOOR_SECONDS = 100, 2.0
# At this many times the best so far, more samples would change nothing.
HOPELESS_FACTOR = 1.25
TOO_SHORT_SECONDS, QUICK_SECONDS = 1e-6, 0.02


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
        self.bench, self._cases = bench, Cases(codelet)
        self._oracles: dict[str, Oracle | None] = {}
        self._best_seconds = math.inf

    @cached_property
    def baseline(self) -> Measurement:
        try:
            with self.bench.load(self.codelet) as loaded:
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

    def prepare(self, changed: Sequence[Codelet]) -> None:
        """Compiles what is about to be measured, several at once."""
        self.bench.prepare(changed, may_call=self._best_seconds < QUICK_SECONDS)

    def measure(self, changed: Codelet) -> Measurement:
        """A cheap timing, checked on the codelet's own data. It is never the basis of a speedup."""
        oracle = self.oracle
        assert oracle is not None, "there is nothing to check against"
        try:
            with self.bench.load(changed, scratch=oracle.scratch) as loaded:
                first_seconds, identical = self._check(loaded, oracle, OWN_DATA)
                return self._timed(loaded, first_seconds, identical)
        except TrialError as error:
            return error.measurement(self._provenance())

    def differing_outputs(self, changed: Codelet) -> list[str]:
        """The names of those beyond their tolerances. Raises TrialError if it does not run."""
        oracle = self.oracle
        assert oracle is not None, "there is nothing to check against"
        with (
            self.bench.load(changed, scratch=oracle.scratch) as loaded,
            self.bench.temporary() as saved,
        ):
            loaded.session.call(1, self._allowed_seconds(loaded))
            loaded.session.save(saved)
            return [
                r.buffer.name for r in oracle.references if r.mismatch(saved / r.buffer.file_name)
            ]

    def recheck(self, changed: Codelet, measurement: Measurement) -> Measurement:
        """The measurement, after checks on inputs that the codelet's own data may not stand for."""
        if not (measurement.ok and self.baseline.ok):
            return measurement
        for case in self._cases.beyond_own_data(changed):
            if (oracle := self._oracle_for(case)) is None:
                continue
            try:
                identical = self._check_case(changed, oracle, case)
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
        self.bench.forget_joined_builds()
        measurement = self.recheck(changed, measurement)
        if not (measurement.ok and self.baseline.ok):
            return measurement, None
        try:
            with self.bench.reserved():
                pairs = comparison.compare(self._time_baseline, lambda: self._time_afresh(changed))
        except TrialError as error:
            return error.measurement(measurement.provenance), None
        return measurement, pairs

    def _observe(self, loaded: Loaded, case: Case) -> tuple[float, Oracle, Census]:
        """Calls the baseline, and makes what it does the standard for a case."""
        seconds, *_ = loaded.session.call(case.calls, case.calls * self._allowed_seconds(loaded))
        saved = self.bench.new_path()
        damage = loaded.session.save(saved)
        oracle = Oracle.from_baseline(loaded.inputs, saved, damage, use_expected=case is OWN_DATA)
        census = Census.of(loaded.inputs.outputs, saved)
        if census.objection and not damage.overrun:
            raise TrialError(Status.WRONG_OUTPUT, census.objection)
        oracle.judge(saved, damage)
        return seconds, oracle, census

    def _check(self, loaded: Loaded, oracle: Oracle, case: Case) -> tuple[float, bool]:
        seconds, *_ = loaded.session.call(case.calls, case.calls * self._allowed_seconds(loaded))
        with self.bench.temporary() as saved:
            return seconds, oracle.judge(saved, loaded.session.save(saved))

    def _check_case(self, changed: Codelet, oracle: Oracle, case: Case) -> bool:
        """Tells whether the bits are the baseline's, as far as the case can tell."""
        if case.threads:
            changed = self._buildable_with_openmp(changed)
        with self._load(changed, case) as loaded:
            same = [self._check(loaded, oracle, case)[1] for _ in range(self._rounds(case))]
        return all(same) or bool(case.threads and threads.may_round_differently(self.codelet))

    def _buildable_with_openmp(self, changed: Codelet) -> Codelet:
        """clang often comes without OpenMP's library. The source is checked all the same."""
        try:
            seconds = self.settings.timeout_seconds
            self.bench.backend.build(threads.with_openmp(changed), self.device, seconds)
        except TrialError:
            if changed.compiler != self.codelet.compiler:
                return dataclasses.replace(self.codelet, files=changed.files)
        return changed

    def _rounds(self, case: Case) -> int:
        return 1 if min(self.baseline.samples) > comparison.SLOW_CALL_SECONDS else case.rounds

    def _load(self, codelet: Codelet, case: Case) -> contextlib.AbstractContextManager[Loaded]:
        return self.bench.load(
            case.of(codelet),
            perturbed=case.perturbed,
            scratch=self.oracle.scratch if case.threads and self.oracle else (),
            thread_count=case.threads,
        )

    def _timed(self, loaded: Loaded, first_seconds: float, identical: bool) -> Measurement:
        session, limit = loaded.session, self.settings.timeout_seconds
        if first_seconds >= comparison.SLOW_CALL_SECONDS:
            samples = [first_seconds]
        elif self.settings.watch_seconds:
            samples = session.watch(first_seconds, limit, self.settings.watch_seconds)
        else:
            samples = session.sample(first_seconds, limit, HOPELESS_FACTOR * self._best_seconds)
        self._best_seconds = min(self._best_seconds, *samples)
        metrics = dict(loaded.metrics)
        if session.transfer_seconds:
            metrics[TRANSFERS] = min(session.transfer_seconds)
        if self.settings.energy:
            metrics["energy"] = min(samples) * session.watts(limit)
        return Measurement(
            Status.OK,
            tuple(samples),
            identical=identical,
            checks=(OWN_DATA.words,),
            provenance={**self._provenance(), **loaded.provenance},
            metrics=metrics,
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
        with self.bench.load(codelet, scratch=self.oracle.scratch) as loaded:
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

    def _oracle_for(self, case: Case) -> Oracle | None:
        """None if the baseline itself fails there, so that the case can prove nothing."""
        if case.words not in self._oracles:
            try:
                with self._load(self.codelet, case) as loaded:
                    _, oracle, _ = self._observe(loaded, case)
                    for _ in range(self._rounds(case) - 1):  # It may have a race of its own.
                        self._check(loaded, oracle, case)
                self._oracles[case.words] = oracle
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
    warnings += [
        f'The loop over "{name}" ended at its limit of rounds, with {name}[0] not zero. '
        "Raise its repeat, or check that it converges."
        for name in oracle.capped
    ]
    if census.nans:
        warnings.append(f"{census.nans:,} of the values written are NaN; they prove nothing.")
    if min(baseline.samples) < TOO_SHORT_SECONDS:
        warnings.append("A call takes under 1 µs, near the clock's resolution. Use larger sizes.")
    return tuple(warnings)
