"""Compiling several codelets at once, between timings, so that no compiler disturbs one."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from threading import Thread
from typing import TypeVar

from cti import host
from cti.confinement import cell

Worker = TypeVar("Worker")
Job = TypeVar("Job")

MAX_WORKERS = 16


def worker_count(jobs: int) -> int:
    return min(jobs, host.cpu_count(), MAX_WORKERS)


def share_out(
    jobs: Sequence[Job], workers: Sequence[Worker], work: Callable[[Worker, Job], None]
) -> None:
    """Each worker takes the next job when it is free."""
    shared = deque(jobs)
    _work_off(dict.fromkeys(workers, shared), work)


def each_its_own(jobs: Mapping[Worker, Sequence[Job]], work: Callable[[Worker, Job], None]) -> None:
    _work_off({worker: deque(own) for worker, own in jobs.items()}, work)


def _work_off(queues: Mapping[Worker, deque[Job]], work: Callable[[Worker, Job], None]) -> None:
    """After Ctrl-C none takes another job."""
    errors = list[BaseException]()

    def drain(worker: Worker) -> None:
        try:
            while (job := _next(queues[worker])) is not None:
                work(worker, job)
        except BaseException as error:
            errors.append(error)

    # Not an executor's threads, which would hold up the exit for a compiler that does not end.
    threads = [Thread(target=cell.carried(drain), args=[worker], daemon=True) for worker in queues]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        for waiting in queues.values():
            waiting.clear()
    if errors:
        raise errors[0]


def _next(waiting: deque[Job]) -> Job | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
