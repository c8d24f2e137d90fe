"""Real PostgreSQL and Redis servers on loopback, which a test can stop and start again."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import pytest
import redis
from psycopg import sql

PATIENCE_SECONDS = 60


class Service:
    def __init__(self, command, url, ping, stopping, **options):
        self.url, self._ping, self._stopping = url, ping, stopping
        self._command, self._options = list(map(str, command)), options
        self._process = None

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(self._command, **quiet, **self._options)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with contextlib.suppress(psycopg.OperationalError, redis.ConnectionError):
                return self._ping()
            assert self._process.poll() is None, f"{self._command[0]} has ended."
            assert time.monotonic() < deadline, f"{self._command[0]} does not answer."
            time.sleep(0.05)

    def stop(self):
        """Abruptly: its clients get no goodbye, and Redis keeps nothing."""
        self._process.send_signal(self._stopping)
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def postgresql():
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([*os.get_exec_path(), *debian]))
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        making = [initdb, "--username=cti", "--auth=trust", "--no-sync", "-EUTF8", "--no-locale"]
        subprocess.run([*making, "data"], check=True, capture_output=True, **options)
        port = free_port()
        url = f"postgresql://cti@127.0.0.1:{port}"
        command = [Path(initdb).with_name("postgres"), "-D", "data", "-p", port, "-F", "-k", ""]
        command += ["-h", "127.0.0.1"]

        def ping():
            psycopg.connect(f"{url}/postgres").close()

        with Service(command, url, ping, signal.SIGQUIT, **options) as service:
            yield service


def new_database(server_url, name=None, like=None):
    """Its URL."""
    name = name or f"test_{secrets.token_hex(6)}"
    names = map(sql.Identifier, (name, like or "template1"))
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
        connection.execute(sql.SQL("CREATE DATABASE {} TEMPLATE {}").format(*names))
    return f"{server_url}/{name}"


def redis_server():
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed")
    port = free_port()
    url = f"redis://127.0.0.1:{port}/0"
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    return Service(command, url, lambda: redis.from_url(url).ping(), signal.SIGKILL)
