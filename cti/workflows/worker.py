"""The built-in worker: it claims jobs, keeps their leases alive, and records how they end."""

import contextlib
import logging
import threading
from collections.abc import Iterator

from django.conf import settings
from django.db import DatabaseError, connection

from cti.errors import CtiError
from cti.repository import jobs as queue
from cti.repository.jobs import Lease, State
from cti.workflows import jobs
from cti.workflows.progress import SILENT, Progress

POLL_SECONDS = 0.25
BEATS_PER_LEASE = 4

logger = logging.getLogger(__name__)


class LeaseLost(BaseException):
    """The job was cancelled, or is another worker's now. Like Ctrl-C, no workflow may catch it."""


class JobLog(Progress):
    def __init__(self, lease: Lease) -> None:
        self._lease = lease

    def say(self, message: str) -> None:
        if not self._lease.write(message):
            raise LeaseLost

    def working(self, activity: str, done: int = 0, total: int | None = None) -> None:
        if not self._lease.report(activity, done, total):
            raise LeaseLost


class Worker:
    """Works in a thread of its own while its block lasts, one job at a time."""

    def __init__(self, progress: Progress = SILENT) -> None:
        self._progress = progress
        self._stopping = threading.Event()
        self._claiming = threading.Lock()
        self._lease: Lease | None = None

    def __enter__(self) -> None:
        threading.Thread(target=self._work, name="worker", daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        """Does not wait for a trial, which may take minutes. Its child ends with this process."""
        with self._claiming:
            self._stopping.set()
            if self._lease:
                self._lease.give_back()

    def _work(self) -> None:
        while not self._stopping.wait(POLL_SECONDS):
            try:
                with self._claiming:
                    self._lease = None if self._stopping.is_set() else queue.claim_next()
                if self._lease:
                    self._progress.say(f"Job {self._lease.job.id}: {self._lease.job}")
                    attempt(self._lease)
            except DatabaseError as error:  # The lease runs out, and the job is taken up again.
                logger.error("The worker cannot use the database: %s", error)
                connection.close()
                self._stopping.wait(settings.JOB_LEASE_SECONDS)


def attempt(lease: Lease) -> None:
    job, log = lease.job, JobLog(lease)
    with _heartbeat(lease), contextlib.suppress(LeaseLost):
        try:
            if job.attempts > 1:
                log.say(f"Its worker died. Attempt {job.attempts} of {queue.MAX_ATTEMPTS}.")
            lease.finish(State.DONE, jobs.perform(job, log))
        except CtiError as error:
            lease.finish(State.FAILED, str(error))
        except DatabaseError:
            raise
        except Exception as error:  # A fault in CTI or a plugin must not stop the other jobs.
            if lease.finish(State.FAILED, f"A fault in CTI: {type(error).__name__}: {error}"):
                logger.exception("Job %d failed", job.id)


@contextlib.contextmanager
def _heartbeat(lease: Lease) -> Iterator[None]:
    """From another thread, since one trial may outlast many leases."""
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(settings.JOB_LEASE_SECONDS / BEATS_PER_LEASE):
            with contextlib.suppress(DatabaseError), contextlib.closing(connection):
                lease.renew()

    threading.Thread(target=beat, name="heartbeat", daemon=True).start()
    try:
        yield
    finally:
        ended.set()
