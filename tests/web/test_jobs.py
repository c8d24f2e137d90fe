import time

import psutil
import pytest

from tests.web.client import SCALE, codelet, running, serving, wait_for

LEASE_SECONDS = 2
WAITING = """
#include <stdio.h>
#include <unistd.h>

static void wait_at_gate(void)
{
    FILE *arrivals = fopen("FOLDER/arrivals", "a");
    fprintf(arrivals, "%d\\n", (int)getpid());
    fclose(arrivals);
    while (access("FOLDER/open", F_OK) != 0)
        usleep(10000);
}
""" + SCALE.replace("for (", "wait_at_gate(); for (")


class Gate:
    """A codelet whose kernel waits until the test lets it go, so a job is surely under way.

    It is imported and not submitted, since a confined kernel could not reach the gate.
    """

    def __init__(self, folder):
        self._folder = folder
        self.codelet = codelet(folder / folder.name, WAITING.replace("FOLDER", str(folder)))
        (folder / "arrivals").touch()

    @property
    def arrivals(self):
        return [int(pid) for pid in (self._folder / "arrivals").read_text().split()]

    def open(self):
        (self._folder / "open").touch()


@pytest.fixture
def gate(tmp_path, server):
    made = Gate(tmp_path)
    server.cti("import", made.codelet)
    return made


@pytest.fixture(scope="module")
def server(new_cti):
    cti = new_cti()
    cti.environment["CTI_JOB_LEASE_SECONDS"] = str(LEASE_SECONDS)
    with serving(cti, "--no-worker") as started:
        yield started


@pytest.fixture(scope="module")
def owner(server):
    return server.with_token()


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_a_worker_at(gate, server):
    before = len(gate.arrivals)
    with running(server.cti, "worker") as worker:
        wait_for(lambda: len(gate.arrivals) > before)
        worker.kill()
    wait_for(lambda: is_gone(gate.arrivals[-1]))


def test_the_job_of_a_killed_worker_is_taken_up_again(server, owner, gate):
    [key] = owner.queue("run", gate.codelet.name)
    assert owner.job(key)["state"] == "queued"
    kill_a_worker_at(gate, server)
    assert owner.job(key)["state"] == "running"
    gate.open()
    with running(server.cti, "worker"):
        job = owner.finished(key)
    assert (job["state"], job["attempts"]) == ("done", 2)
    assert "Its worker died" in job["log"]
    assert len(owner.get(f"/api/v1/codelets/{job['codelet']}").json["trials"]) == 1


def test_a_job_whose_workers_keep_dying_is_given_up(server, owner, gate):
    [key] = owner.queue("run", gate.codelet.name)
    for _ in range(5):
        kill_a_worker_at(gate, server)
    with running(server.cti, "worker"):
        job = owner.finished(key)
    assert (job["state"], job["attempts"], len(gate.arrivals)) == ("failed", 5, 5)
    assert "given up" in job["log"]


def test_a_job_that_outlasts_its_lease_stays_with_its_living_worker(server, owner, gate):
    with running(server.cti, "worker") as first, running(server.cti, "worker") as second:
        assert all("Waiting for jobs" in worker.stderr.readline() for worker in (first, second))
        [key] = owner.queue("run", gate.codelet.name)
        wait_for(lambda: gate.arrivals)
        time.sleep(1.5 * LEASE_SECONDS)
        assert "Running" in owner.job(key)["activity"]
        gate.open()
        job = owner.finished(key)
    assert (job["state"], job["attempts"]) == ("done", 1)


def test_a_stopped_worker_gives_its_job_back_at_once(server, owner, gate):
    [key] = owner.queue("run", gate.codelet.name)
    with running(server.cti, "worker") as worker:
        wait_for(lambda: gate.arrivals)
    assert worker.returncode == 0
    assert (owner.job(key)["state"], owner.job(key)["attempts"]) == ("queued", 0)
    assert wait_for(lambda: is_gone(gate.arrivals[0]))
    assert owner.post(f"/api/v1/jobs/{key}/cancel").json["state"] == "cancelled"


def test_a_cancelled_job_stays_cancelled_and_the_worker_moves_on(server, owner, gate, tmp_path):
    [under_way] = owner.queue("analyse", gate.codelet.name)
    waiting, following = (owner.submit(codelet(tmp_path / name)) for name in ("skipped", "next"))
    browser = server.signed_in()
    with running(server.cti, "worker"):
        wait_for(lambda: gate.arrivals)
        assert "Waiting behind 2 jobs" in browser.get(f"/jobs/{following}/").text
        for key in (under_way, waiting):
            assert "Cancelled" in browser.send_form(f"/jobs/{key}/cancel/").text
        assert wait_for(lambda: is_gone(gate.arrivals[0]))
        assert owner.finished(following)["state"] == "done"
    assert [owner.job(key)["state"] for key in (under_way, waiting)] == ["cancelled"] * 2
    assert "Hint 1" not in owner.job(under_way)["log"]
    assert owner.get("/api/v1/codelets/skipped").json["trials"] == []
    assert owner.post(f"/api/v1/jobs/{following}/cancel").json["state"] == "done"


def test_a_retry_is_a_new_job_and_only_for_one_that_did_not_end_well(server, owner, tmp_path):
    key = owner.submit(codelet(tmp_path / "again"))
    assert "Only a failed or cancelled" in owner.post(f"/api/v1/jobs/{key}/retry").json["error"]
    owner.post(f"/api/v1/jobs/{key}/cancel")
    first, second = (owner.post(f"/api/v1/jobs/{key}/retry").json["id"] for _ in range(2))
    assert key != first == second
    with running(server.cti, "worker"):
        assert owner.finished(first)["state"] == "done"
    assert owner.job(key)["state"] == "cancelled"


def test_a_job_runs_the_revision_that_it_was_queued_for(server, owner, tmp_path):
    broken = SCALE.replace("for (", "*(volatile int *)0 = 1; for (")
    first = owner.submit(codelet(tmp_path / "one" / "revised", broken))
    second = owner.submit(codelet(tmp_path / "two" / "revised"))
    with running(server.cti, "worker"):
        assert [owner.finished(key)["state"] for key in (first, second)] == ["failed", "done"]


def test_a_job_for_a_device_that_no_worker_has_any_more_fails(new_cti, tmp_path, opencl):
    with serving(new_cti(), "--no-worker") as started:
        owner = started.with_token()
        owner.submit(codelet(tmp_path / "stranded"))
        [key] = owner.queue("run", "stranded", device="native")
        with running(started.cti, "worker", "--device", "opencl"):
            assert "No worker offers native:" in owner.finished(key)["outcome"]
