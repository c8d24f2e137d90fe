"""A search checks only its winner on other inputs, and a header may choose any candidate."""

import contextlib
from collections.abc import Sequence

from cti.errors import UnavailableError
from cti.execution import runner
from cti.plugin import devices
from cti.repository import codelets, trials
from cti.workflows.experiment import USUAL
from cti.workflows.progress import Progress
from cti.workflows.searches.headers.choosing import Chooser
from cti.workflows.searches.headers.gathering import Gathered, Standing


class Rechecking:
    def __init__(self, gathered: Gathered, progress: Progress) -> None:
        self._cookbook, self._progress = gathered.cookbook, progress
        self._done: set[tuple[int, int, str]] = set()

    def finds_a_failure(self, chooser: Chooser) -> bool:
        """It is stored, so that the next choice leaves that configuration out."""
        has_failed = False
        for (device, sizes), group in chooser.groups.items():
            wanted = {*chooser.rankings[device, sizes], *chooser.fallbacks[sizes]}
            for one in group:
                place = one.version.revision.id, one.device.id
                due = [key for key in one.last if key in wanted and key not in one.checked]
                due = [key for key in due if (*place, key) not in self._done]
                self._done.update((*place, key) for key in due)
                with contextlib.suppress(UnavailableError):
                    has_failed |= bool(due) and self._any_fails(one, due)
        return has_failed

    def _any_fails(self, standing: Standing, keys: Sequence[str]) -> bool:
        """Only one's own code is run, and only on the device that it was tuned on."""
        revision, codelet = standing.version.revision, standing.version.codelet
        if codelet is None or codelets.must_be_confined(revision):
            return False
        here = {device.key: device for device in devices.able_to_run(codelet)}
        if not (device := here.get(f"{standing.device.runtime}:{standing.device.name}")):
            return False
        backend, has_failed = devices.backend_for(codelet, device.runtime), False
        with runner.start(codelet, backend, device, USUAL) as started:
            for key in keys if started.baseline.ok else ():
                with contextlib.suppress(UnavailableError):
                    candidate = self._cookbook.recall(codelet, standing.last[key].recipe)
                    self._progress.working(f"Checking on other inputs: {candidate.title}")
                    measured = started.recheck(
                        candidate.codelet, started.measure(candidate.codelet)
                    )
                    if not measured.ok:
                        trial = trials.record(revision, device, candidate, measured, cold=False)
                        self._progress.say(trial.summary)
                        has_failed = True
        return has_failed
