"""One search on several workers: its job asks and tells, and idle workers time recipes for it."""

import contextlib
import time
from collections.abc import Sequence

from django.db.models import Count

from cti import host
from cti.codelet.space import Configuration
from cti.execution import process
from cti.repository import errands, models, workers
from cti.repository import jobs as queue
from cti.repository.jobs import Lease
from cti.workflows.experiment import BaselineError, Experiment
from cti.workflows.jobs import queueing
from cti.workflows.progress import Progress
from cti.workflows.searches.trying import Trying, recipe_of

POLL_SECONDS, IDLE_SECONDS = 0.05, 5
MAX_FAILED_HELPERS = 3


class Spread(Trying):
    @property
    def _job(self) -> models.Job:
        assert self.experiment.subject.lease is not None
        return self.experiment.subject.lease.job

    def baseline(self) -> models.Trial:
        self.row.errands.all().delete()  # Those of an earlier attempt.
        return super().baseline()

    def width(self) -> int:
        """It first calls in the workers that have the device and nothing to do."""
        helpers, device = self._job.helpers, self.experiment.runner.device
        if helpers.filter(state=queue.State.FAILED).count() < MAX_FAILED_HELPERS:
            called = helpers.filter(state=queue.State.QUEUED).count()
            for _ in range(workers.idle_with(device) - called):
                queueing.enlist_helper(self._job, device, self.row)
        return 1 + helpers.filter(queue.UNFINISHED).count()

    def prepare(self, configurations: Sequence[Configuration]) -> None:
        if self._job.helpers.filter(queue.UNFINISHED).exists():
            errands.post(self.row, (one.recipe.key for one in self.untried(configurations)))
        else:
            super().prepare(configurations)

    def evaluate(self, configuration: Configuration) -> models.Trial | None:
        key = recipe_of(configuration).key
        while self.row.errands.filter(recipe=key).exists():
            if not self.run_errands():
                process.check_not_stopped()
                time.sleep(POLL_SECONDS)
        self.look_up(key)
        return super().evaluate(configuration)

    def close(self) -> None:
        self.row.errands.all().delete()
        self._job.helpers.filter(state=queue.State.QUEUED).delete()
        shares = self.row.trials.filter(job__parent=self._job).values_list("job__worker")
        for worker, count in shares.annotate(Count("id")).order_by("job__worker"):
            self.progress.say(f"The worker {worker} timed {count:,} of the configurations.")

    def run_errands(self) -> bool:
        """As many as it can compile at once, and at most half. Tells whether there were any."""
        count = max(1, min(host.cpu_count(), self.row.errands.filter(taker=None).count() // 2))
        taken = errands.take(self.row, self._job, count)
        if len(taken) > 1:
            self.experiment.runner.prepare([self.cook(one.recipe).codelet for one in taken])
        for errand in taken:
            self.trial(self.cook(errand.recipe))
            errand.delete()
        return bool(taken)


def help_with(experiment: Experiment, lease: Lease, progress: Progress) -> str:
    """Until the search has no more to do, or another job waits for this worker."""
    job, since = lease.job, time.monotonic()
    helping = Spread(experiment, models.Search.objects.get(id=job.options["search"]), progress)
    if experiment.runner.oracle is None:
        failure = experiment.runner.baseline
        raise BaselineError(experiment.subject.name, failure.status, failure.message)
    while time.monotonic() < since + IDLE_SECONDS and not _is_wanted_elsewhere(job):
        if helping.run_errands():
            since = time.monotonic()
        else:
            process.check_not_stopped()
            time.sleep(POLL_SECONDS)
    return f"Timed {job.trials.count():,} configurations."


def _is_wanted_elsewhere(job: models.Job) -> bool:
    with contextlib.suppress(models.Worker.DoesNotExist):
        waiting = queue.waiting_for(models.Worker.objects.get(name=job.worker))
        is_needed = models.Job.objects.filter(queue.UNFINISHED, helpers=job).exists()
        return not is_needed or waiting.filter(parent=None).exists()
    return True
