"""Celery on Redis. A message holds a job's id and nothing else, and may be lost or repeated."""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.conf import settings

from cti.errors import InputError
from cti.repository import models, workers

if TYPE_CHECKING:
    from celery import Celery

TASK = "cti.job"
CONNECT_SECONDS = 2

logger = logging.getLogger(__name__)


def announce(job: models.Job) -> None:
    """If Redis is down, the job is still a row, and a worker finds it a little later."""
    if not settings.BROKER_URL:
        return
    from kombu.exceptions import OperationalError
    from redis import RedisError

    wanted = job.device or job.language
    route = wanted if wanted in workers.routes() else ""
    try:
        with _app().connection_for_write(transport_options={"max_retries": 0}) as connection:
            options: dict[str, Any] = {"connection": connection, "retry": False}
            _app().send_task(TASK, [job.id], queue=_queue_name(route), **options)
    except (OperationalError, RedisError, OSError) as error:
        logger.error("Redis (CTI_BROKER_URL) cannot be told of job %d: %s", job.id, error)


def require_welcome() -> None:
    """A Redis that is down may come back, but a wrong password stays wrong."""
    import redis

    try:
        _ping()
    except redis.AuthenticationError:
        raise InputError("Redis refuses the password in CTI_BROKER_URL. Correct it.") from None
    except (redis.RedisError, ValueError) as error:
        logger.error("Redis (CTI_BROKER_URL) does not answer, so jobs start late: %s", error)


def is_up() -> bool:
    import redis

    try:
        _ping()
    except (redis.RedisError, ValueError):
        return False
    return True


def consume(worker: models.Worker, wake: Callable[[], None]) -> None:
    """Calls `wake` for each job that is sent to one of the worker's devices. It never returns."""

    @_app().task(name=TASK, shared=False)
    def job(key: int) -> None:
        wake()

    routes = ["", *workers.routes_of(workers.offers(worker))]
    with contextlib.suppress(SystemExit):
        # Not `Worker`, which would take over the signals and print a banner.
        _app().WorkController(
            hostname=f"cti@{worker.name}",
            queues=list(map(_queue_name, routes)),
            pool="solo",
            concurrency=1,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()


def _ping() -> None:
    import redis

    url = str(settings.BROKER_URL).replace("redis+socket://", "unix://")
    patience = {"socket_connect_timeout": CONNECT_SECONDS, "socket_timeout": CONNECT_SECONDS}
    with redis.Redis.from_url(url, **patience) as client:
        client.ping()


def _queue_name(route: str) -> str:
    """With the repository's mark, since others may use the same Redis."""
    return f"cti.{_identity()[:8]}.{hashlib.sha256(route.encode()).hexdigest()[:12]}"


@functools.cache
def _identity() -> str:
    return models.Installation.objects.get().identity


@functools.cache
def _app() -> "Celery":
    from celery import Celery

    app = Celery("cti", broker=settings.BROKER_URL, fixups=[])
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        # Otherwise a busy worker would hold a message that an idle one could take.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_connect_timeout": CONNECT_SECONDS,
            "socket_timeout": 2 * CONNECT_SECONDS,
            "socket_keepalive": True,
        },
    )
    return app
