"""Celery workers on real PostgreSQL and Redis."""

import contextlib
import itertools
import random
import shutil
from collections import Counter

import pytest

from tests import services
from tests.driver import EXAMPLES, Cti
from tests.web.client import WASTEFUL, codelet, pack, running, serving, wait_for

JOBS, KILLS = 200, 6
CONFIGURATIONS = 24


class Cluster:
    def __init__(self, database, broker, server, stack):
        self.database, self.broker, self.server, self._stack = database, broker, server, stack
        self.owner = server.with_token()

    def worker(self, *words):
        process = self._stack.enter_context(running(self.server.cti, "worker", *words))
        assert "Waiting for jobs" in process.stderr.readline()
        return process

    def end_workers(self):
        self._stack.close()

    def jobs(self, state=""):
        """None while the database is away."""
        answer = self.owner.get("/api/v1/jobs", per_page=1000, state=state)
        assert answer.status in (200, 503), answer.body
        return answer.json.get("items")

    def trials(self, name):
        return self.owner.get(f"/api/v1/codelets/{name}").json["trials"]


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    with services.postgresql() as database, services.redis_server() as broker:
        cti = Cti(tmp_path_factory.mktemp("cluster"))
        cti.environment |= {
            "CTI_DATABASE_URL": services.new_database(database.url),
            "CTI_BROKER_URL": broker.url,
            "CTI_JOB_LEASE_SECONDS": "2",
        }
        cti("init", "--empty")
        with serving(cti, "--no-worker") as server:
            yield database, broker, server


@pytest.fixture
def cluster(machines):
    with contextlib.ExitStack() as stack:
        yield Cluster(*machines, stack)


def tunable(folder):
    passes = list(range(CONFIGURATIONS, 0, -1))
    return codelet(folder, WASTEFUL, tuning={"parameters": {"PASSES": passes}})


def test_every_job_ends_once_while_workers_and_services_die(cluster, tmp_path):
    owner, chance = cluster.owner, random.Random(1)
    names = ["first", "second", "third"]
    keys = [owner.submit(codelet(tmp_path / name)) for name in names]
    keys.append(owner.submit(tunable(tmp_path / "searched")))
    keys += owner.queue("tune", "searched", strategy="exhaustive")
    runs = Counter(itertools.islice(itertools.cycle(names), JOBS - len(keys)))
    keys += [key for name in runs.elements() for key in owner.queue("run", name)]
    workers = [cluster.worker("--device", "native") for _ in range(2)]

    def kill_a_busy_worker():
        victim = wait_for(lambda: cluster.jobs("running"))
        pid = int(chance.choice(victim)["worker"].rpartition(":")[2])
        [worker] = [one for one in workers if one.pid == pid] or workers[:1]
        worker.kill()
        workers[workers.index(worker)] = cluster.worker("--device", "native")

    def restart(service):
        service.stop()
        service.start()

    mishaps = [kill_a_busy_worker] * KILLS
    mishaps[2:2] = [lambda: restart(cluster.broker)]
    mishaps[5:5] = [lambda: restart(cluster.database)]
    for number, mishap in enumerate(mishaps):
        wait_for(lambda n=number: len(cluster.jobs("done") or ()) > 15 * n)
        mishap()
    assert len(wait_for(cluster.jobs)) == JOBS > len(cluster.jobs("done"))

    jobs = list(map(owner.finished, keys))
    assert Counter(job["state"] for job in jobs) == {"done": JOBS}
    assert any(job["attempts"] > 1 for job in jobs)
    assert {name: len(cluster.trials(name)) - 1 for name in names} == runs
    timed = [t["parameters"]["PASSES"] for t in cluster.trials("searched") if not t["speedup"]]
    assert sorted(timed) == [
        *range(1, CONFIGURATIONS + 1),
        CONFIGURATIONS,
    ]  # Also the submission's.


def test_one_search_spreads_over_the_workers_that_have_its_device(cluster, tmp_path):
    for _ in range(2):
        cluster.worker("--device", "native")
    cluster.owner.finished(cluster.owner.submit(tunable(tmp_path / "spread")))
    [key] = cluster.owner.queue("tune", "spread", budget=CONFIGURATIONS - 4)
    job = cluster.owner.finished(key)
    assert "confirmed gain is" in job["outcome"]
    assert "The worker" in job["log"]
    assert job["worker"] not in job["log"]
    timed = [t["parameters"]["PASSES"] for t in cluster.trials("spread")[1:] if not t["speedup"]]
    assert len(timed) == len(set(timed)) == CONFIGURATIONS - 4


def test_a_job_waits_for_its_device_and_one_request_reaches_every_device(cluster, opencl, tmp_path):
    owner, cti = cluster.owner, cluster.server.cti
    folder = shutil.copytree(EXAMPLES / "transpose-opencl", tmp_path / "transpose")
    cluster.worker("--device", "opencl")
    cluster.end_workers()
    native = cluster.worker("--device", "native")
    key = owner.post("/api/v1/codelets", bundle=pack(folder)).json["job"]
    assert owner.get("/api/v1/workers").json["queue"] == [
        {"device": "", "language": "opencl", "jobs": 1, "own": 1, "workers": 0}
    ]
    cluster.worker("--device", "opencl")
    assert owner.finished(key)["state"] == "done"
    assert not owner.job(key)["worker"].endswith(f":{native.pid}")

    with pytest.MonkeyPatch.context() as patch:  # PoCL's other driver is another device.
        patch.setitem(cti.environment, "POCL_DEVICES", "basic")
        cluster.worker("--device", "opencl")
    jobs = list(map(owner.finished, owner.queue("run", "transpose-opencl", device="all")))
    assert [job["state"] for job in jobs] == ["done"] * 2
    assert len({job["worker"] for job in jobs}) == 2
    assert len({trial["device"] for trial in cluster.trials("transpose-opencl")}) == 2


def test_a_job_is_taken_although_redis_was_down_when_it_was_queued(cluster, tmp_path):
    cluster.worker("--device", "native")
    assert cluster.owner.get("/health/").json == {"ok": True, "database": True, "broker": True}
    cluster.broker.stop()
    try:
        health = cluster.owner.get("/health/")
        assert (health.status, health.json["ok"], health.json["broker"]) == (200, False, False)
        key = cluster.owner.submit(codelet(tmp_path / "patient"))
    finally:
        cluster.broker.start()
    assert cluster.owner.finished(key)["state"] == "done"


def test_a_worker_without_the_servers_files_says_so(cluster, tmp_path):
    stray = Cti(tmp_path)
    stray.environment = {**cluster.server.cti.environment, "CTI_HOME": str(tmp_path)}
    assert "CTI_HOME" in stray("worker", code=2).stderr
