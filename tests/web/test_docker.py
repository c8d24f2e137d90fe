"""The compose file and the entry script, without an engine: their processes run on loopback."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import redis

from tests import services
from tests.driver import ROOT, Cti, needs_program
from tests.web.client import Client, codelet, wait_for

pytestmark = needs_program("docker-compose")

DOCKER = ROOT / "docker"
PASSWORDS = "POSTGRES_PASSWORD=first0secret\nREDIS_PASSWORD=second0secret\n"
HTTPS = "CTI_URL=https://cti.example.org\n"


def configure(folder, settings):
    shutil.copy(DOCKER / "compose.yaml", folder)
    (folder / ".env").write_text((DOCKER / ".env.example").read_text() + settings)
    command = ["docker-compose", "--profile", "gpu", "config", "--format", "json"]
    bare = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    return subprocess.run(command, cwd=folder, env=bare, capture_output=True, text=True)


def composed(folder, settings=""):
    done = configure(folder, PASSWORDS + settings)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


class Container:
    """A service's environment, with loopback addresses in place of the other services' names."""

    def __init__(self, service, folder, addresses):
        self.service = service
        self.environment = {**Cti(folder / "repository").environment, "CTI_LOCKS": str(folder)}
        self.environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.environment["CTI_CONFINEMENT"] = "landlock"  # As in Docker.
        for name, value in service["environment"].items():
            for inside, here in addresses.items():
                value = value.replace(inside, here)
            self.environment[name] = value

    def run(self, *words):
        command = [DOCKER / "entry.py", *map(str, words)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def is_healthy(self, *more):
        kind, program, *words = self.service["healthcheck"]["test"]
        assert (kind, program) == ("CMD", "cti-entry")
        return self.run(*words, *more).returncode == 0

    @contextlib.contextmanager
    def up(self, *more):
        command = [DOCKER / "entry.py", *self.service["command"], *map(str, more)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=self.environment, **pipes) as process:
            try:
                yield process
            finally:
                process.terminate()
                log = process.communicate(timeout=60)[1]
            assert process.returncode == 0, log
            assert "Traceback" not in log


def redis_of(service, port):
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed")
    command = [*service["command"], "--bind", "127.0.0.1", "--port", port]
    url = f"redis://:{service['environment']['REDISCLI_AUTH']}@127.0.0.1:{port}"
    return services.Service(command, url, lambda: redis.from_url(url).ping(), signal.SIGKILL)


def passes_its_check(service, port):
    _, program, *words = service["healthcheck"]["test"]
    environment = os.environ | service["environment"]
    return subprocess.run([program, "-p", str(port), *words], env=environment).returncode == 0


def test_there_is_no_default_password(tmp_path):
    done = configure(tmp_path, "")
    assert done.returncode != 0
    assert "_PASSWORD" in done.stderr


def test_every_service_is_contained_and_only_the_web_is_published(tmp_path):
    found = composed(tmp_path)
    assert set(found) == {"web", "worker", "gpu-worker", "postgres", "redis"}
    for name, service in found.items():
        assert service["cap_drop"] == ["ALL"]
        assert service["security_opt"] == ["no-new-privileges:true"]
        assert {"healthcheck", "mem_limit", "pids_limit", "restart"} <= set(service)
        assert ("ports" in service) == ("outside" in service["networks"]) == (name == "web")
    assert found["web"]["ports"][0]["host_ip"] == "127.0.0.1"
    assert found["gpu-worker"]["profiles"] == ["gpu"]


def test_djangos_deployment_check_is_clean(tmp_path):
    web = Container(composed(tmp_path, HTTPS)["web"], tmp_path, {"postgres:5432": "127.0.0.1:1"})
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    done = subprocess.run(command, env=web.environment, capture_output=True, text=True)
    assert "no issues (0 silenced)" in done.stdout, done.stderr


def test_the_services_start_turn_healthy_and_do_a_job(tmp_path):
    found, port, redis_port = composed(tmp_path), services.free_port(), services.free_port()
    listening = ("--host", "127.0.0.1", "--port", port)
    with services.postgresql() as database, redis_of(found["redis"], redis_port):
        services.new_database(database.url, "cti")
        addresses = {
            "postgres:5432": database.url.partition("@")[2],
            "redis:6379": f"127.0.0.1:{redis_port}",
        }
        web, worker = (Container(found[name], tmp_path, addresses) for name in ("web", "worker"))
        assert passes_its_check(found["redis"], redis_port)
        assert passes_its_check(found["postgres"], database.url.rpartition(":")[2])

        database.stop()
        with web.up(*listening) as process:
            assert "Waiting for the database" in process.stderr.readline()
            assert not web.is_healthy(port)
            database.start()
            wait_for(lambda: web.is_healthy(port))
            assert not worker.is_healthy()
            with worker.up():
                token = json.loads(web.run("user", "add", "ada", "--json").stdout)["token"]
                ada = Client(f"http://127.0.0.1:{port}", token)
                job = ada.finished(ada.submit(codelet(tmp_path / "scale")))
                assert job["state"] == "done", job["log"]
                assert worker.is_healthy()
            assert not worker.is_healthy()

        secure = Container(composed(tmp_path, HTTPS)["web"], tmp_path, addresses)
        with secure.up(*listening):
            wait_for(lambda: secure.is_healthy(port))
            proxied = {"Host": "cti.example.org", "X-Forwarded-Proto": "https"}
            page = ada.get("/sign-in/", headers=proxied)
            assert page.status == 200
            assert "Secure" in page.headers["Set-Cookie"]
