"""A worker: it announces its devices, claims jobs, keeps their leases, and records how they end."""

import contextlib
import logging
import threading
from collections.abc import Iterator, Sequence

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection

from cti import cache
from cti.confinement import cell, methods
from cti.errors import CtiError
from cti.execution import process
from cti.repository import jobs as queue
from cti.repository import workers
from cti.repository.jobs import Lease, State
from cti.workflows.jobs import broker, fleet, kinds
from cti.workflows.progress import SILENT, Progress

POLL_SECONDS, RECONNECT_SECONDS = 0.25, 1
BEATS_PER_LEASE, SLOWEST_BEAT_SECONDS = 4, 2
LOOKS_PER_LEASE = 3
DATABASE_DOWN = (OperationalError, InterfaceError)
PASSING = ("08", "40", "57")
"""PostgreSQL's classes of error for a lost connection, a deadlock and a shutdown."""

logger = logging.getLogger(__name__)


class JobLog(Progress):
    def __init__(self, lease: Lease) -> None:
        self._lease = lease

    def say(self, message: str) -> None:
        if not self._lease.write(message):
            raise process.Stopped

    def working(self, activity: str, done: int = 0, total: int | None = None) -> None:
        if not self._lease.report(activity, done, total):
            raise process.Stopped


class Worker:
    """Works in threads of its own while its block lasts, one job at a time."""

    def __init__(self, wanted: Sequence[str] = (), progress: Progress = SILENT) -> None:
        """With `wanted`, it offers only those devices."""
        fleet.confines_arrivals()  # A shared server's worker does not start where it cannot.
        if settings.BROKER_URL:
            broker.require_welcome()
        self.offers = fleet.offers_here(wanted)
        self._row = workers.announce(self.offers, "" if methods.problem() else methods.working())
        self._progress = progress
        self._stopping = threading.Event()
        self._claiming, self._working = threading.Lock(), threading.Lock()
        self._in_hand: tuple[Lease, threading.Event] | None = None
        """With what tells its children that the job was cancelled, or is another worker's now."""

    def __enter__(self) -> None:
        for task in (self._look, self._listen, self._beat):
            threading.Thread(target=task, name=task.__name__, daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        """Does not wait for a trial, which may take minutes. Its child ends with this process."""
        with self._claiming, contextlib.suppress(*DATABASE_DOWN):
            self._stopping.set()
            if in_hand := self._in_hand:
                in_hand[0].give_back("The worker was stopped.")
            workers.sign_off(self._row)

    def _look(self) -> None:
        """With a broker, this finds only what no message tells of: a lost or abandoned job."""
        seldom = settings.JOB_LEASE_SECONDS / LOOKS_PER_LEASE
        while not self._stopping.is_set():
            self._work_off()
            self._stopping.wait(seldom if settings.BROKER_URL else POLL_SECONDS)

    def _listen(self) -> None:
        while settings.BROKER_URL and not self._stopping.is_set():
            with self._surviving():
                broker.consume(self._row, self._work_off)
            self._stopping.wait(RECONNECT_SECONDS)

    def _work_off(self) -> None:
        """The oldest first, whichever job a message was about."""
        with self._working, self._surviving():
            connection.close_if_unusable_or_obsolete()
            while not self._stopping.is_set() and (
                job := queue.waiting_for(self._row).only("id").first()
            ):
                self._take(job.id)

    def _take(self, key: int) -> None:
        with self._claiming:
            lease = None if self._stopping.is_set() else queue.claim(self._row, key)
            if lease is None:
                return
            self._in_hand = lease, (stop := threading.Event())
        try:
            self._progress.say(f"Job {key}: {lease.job}")
            with cell.inside(None), process.stopped_by(stop):
                self._attempt(lease)
        except DATABASE_DOWN:
            self._give_back_once_it_answers(lease)
        finally:
            self._in_hand = None
        cache.prune(cache.location())

    def _attempt(self, lease: Lease) -> None:
        job, log = lease.job, JobLog(lease)
        with contextlib.suppress(process.Stopped):
            try:
                if job.attempts > 1:
                    log.say(f"Its worker died. Attempt {job.attempts} of {queue.MAX_ATTEMPTS}.")
                lease.finish(State.DONE, kinds.perform(lease, self.offers, log))
            except CtiError as error:
                lease.finish(State.FAILED, str(error))
            except Exception as error:  # A fault in CTI or a plugin must not stop the other jobs.
                if _is_an_outage(error):
                    raise
                if lease.finish(State.FAILED, f"A fault in CTI: {type(error).__name__}: {error}"):
                    logger.exception("Job %d failed", job.id)

    def _give_back_once_it_answers(self, lease: Lease) -> None:
        connection.close()
        while not self._stopping.wait(RECONNECT_SECONDS):
            with self._surviving():
                lease.give_back("The database did not answer.")
                return

    def _beat(self) -> None:
        """From another thread, since one trial may outlast many leases."""
        pause = min(settings.JOB_LEASE_SECONDS / BEATS_PER_LEASE, SLOWEST_BEAT_SECONDS)
        while not self._stopping.wait(pause):
            with self._surviving():
                if (in_hand := self._in_hand) and not in_hand[0].renew():
                    in_hand[1].set()
                workers.keep_alive(self._row)

    @contextlib.contextmanager
    def _surviving(self) -> Iterator[None]:
        """Whatever was dropped is still a row, and is taken up again."""
        try:
            yield
        except Exception as error:
            is_down = isinstance(error, DATABASE_DOWN)
            logger.error("The worker will try again: %s", error, exc_info=not is_down)
            connection.close()
            self._stopping.wait(RECONNECT_SECONDS)


def _is_an_outage(error: Exception) -> bool:
    """Any other error of the database, such as a full disk, would meet each attempt again."""
    if not isinstance(error, DATABASE_DOWN):
        return False
    if connection.vendor == "sqlite":
        return "locked" in str(error)
    return (getattr(error.__cause__, "sqlstate", None) or PASSING[0]).startswith(PASSING)
