"""Each deed is first done unconfined, which shows that the test could see it succeed."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from cti import cache
from cti.confinement import cell, methods
from cti.errors import UnconfinedError
from cti.execution import process
from tests.web.client import wait_for

SECONDS = 60


@pytest.fixture(scope="module")
def intruder(tmp_path_factory):
    built = tmp_path_factory.mktemp("intruder") / "intruder"
    source = Path(__file__).with_name("intruder.c")
    subprocess.run(["gcc", "-pthread", source, "-o", built], check=True)
    return built


@contextlib.contextmanager
def started(intruder, *words, confined=True):
    with cache.confined() if confined else contextlib.nullcontext(), cache.scratch() as folder:
        command = [shutil.copy(intruder, folder), *map(str, words)]
        with process.Child(command, folder=folder) as child:
            yield child


def succeeds(intruder, *words, confined=True):
    with started(intruder, *words, confined=confined) as child:
        code = child.finish(SECONDS).code
    assert code in (0, 1)
    return code == 0


def only_unconfined(intruder, *words):
    return not succeeds(intruder, *words) and succeeds(intruder, *words, confined=False)


@pytest.mark.parametrize("deed", ["read", "write", "truncate", "delete", "symlink", "link", "fifo"])
def test_a_file_outside_is_out_of_reach(method, intruder, tmp_path, deed):
    (secret := tmp_path / "secret").write_text("unpublished")
    assert only_unconfined(intruder, deed, secret)


def test_a_files_mode_does_not_change(method, intruder, tmp_path):
    (secret := tmp_path / "secret").touch(mode=0o600)
    for confined, mode in ((True, 0o600), (False, 0o777)):
        succeeds(intruder, "chmod", secret, confined=confined)
        assert secret.stat().st_mode & 0o777 == mode


def test_another_codelets_builds_cannot_be_read_nor_its_own_changed(method, intruder):
    with cache.confined("a neighbour"):
        theirs = cache.entry("build", 1, lambda folder: (folder / "kernel.c").write_text("int"))
    assert only_unconfined(intruder, "read", theirs / "kernel.c")
    with cache.confined("a neighbour"), cache.scratch() as folder:
        own = shutil.copy(intruder, folder)
        codes = [
            process.run([own, deed, theirs / "kernel.c"], seconds=SECONDS, folder=folder).code
            for deed in ("read", "write")
        ]
    assert codes == [0, 1]


@pytest.mark.parametrize("deed", ["tcp", "udp", "unix-stream", "unix-datagram"])
def test_a_listener_cannot_be_reached(method, intruder, tmp_path, deed):
    is_local, is_stream = deed.startswith("unix"), deed in ("tcp", "unix-stream")
    family = socket.AF_UNIX if is_local else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM if is_stream else socket.SOCK_DGRAM) as listener:
        listener.bind(str(tmp_path / "s") if is_local else ("127.0.0.1", 0))
        if is_stream:
            listener.listen()
        address = listener.getsockname()
        assert only_unconfined(intruder, deed, address if is_local else address[1])


def test_its_parent_can_be_neither_signalled_nor_read(method, intruder):
    assert only_unconfined(intruder, "signal", os.getpid())
    assert only_unconfined(intruder, "read", f"/proc/{os.getpid()}/environ")


def test_the_environment_holds_no_secret(method, intruder, monkeypatch):
    monkeypatch.setenv("CTI_DATABASE_URL", "postgresql://cti:password@database/cti")
    assert only_unconfined(intruder, "getenv", "CTI_DATABASE_URL")


@pytest.mark.parametrize(
    ("deed", "setting"),
    [
        *((deed, "CTI_DISK_LIMIT_MB") for deed in ("one-file", "many-files", "deleted-files")),
        *((deed, "CTI_PROCESS_LIMIT") for deed in ("processes", "threads")),
        ("memory", "CTI_MEMORY_LIMIT_MB"),
    ],
)
def test_it_is_stopped_at_each_limit(method, intruder, monkeypatch, deed, setting):
    monkeypatch.setenv(setting, "50")
    with pytest.raises(process.ChildError, match=f"more than 50 .*{setting}"):
        succeeds(intruder, deed)


def test_a_daemon_ends_with_its_child(method, intruder):
    with started(intruder, "daemon") as child:
        assert child.ask("", SECONDS) == "started"
        folder = str(cell.current().root)
        family = [p for p in psutil.process_iter(["exe"]) if folder in (p.info["exe"] or "")]
        groups = {os.getpgid(member.pid) for member in family}
    assert (len(family), len(groups)) == (2, 1)
    assert wait_for(lambda: not any(map(is_running, family)))


def is_running(member):
    with contextlib.suppress(psutil.NoSuchProcess):
        return member.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_signal_is_told_as_it_is_unconfined(method):
    crash = [sys.executable, "-c", "import ctypes; ctypes.string_at(0)"]
    with cache.confined():
        assert process.run(crash, seconds=SECONDS).code == -11


def test_a_thread_that_was_not_told_of_its_cell_starts_nothing(method):
    outcomes = []

    def start():
        try:
            outcomes.append(process.run(["env"], seconds=SECONDS).output)
        except RuntimeError as error:
            outcomes.append(str(error))

    with cache.confined():
        for target in (start, cell.carried(start)):
            (thread := threading.Thread(target=target)).start()
            thread.join()
    assert "left its cell" in outcomes[0]
    assert cell.MARK in outcomes[1]


def test_nothing_runs_where_the_method_is_missing(monkeypatch, tmp_path):
    monkeypatch.setenv("CTI_CONFINEMENT", methods.BUBBLEWRAP)
    monkeypatch.setenv("PATH", str(tmp_path))
    methods._choose.cache_clear()
    try:
        with cache.confined(), pytest.raises(UnconfinedError, match="apt install bubblewrap"):
            process.run(["/bin/true"], seconds=SECONDS)
    finally:
        methods._choose.cache_clear()


def test_a_child_that_reads_nothing_still_meets_its_time_limit():
    with process.Child(["sleep", "60"]) as child, pytest.raises(process.ChildTimeoutError):
        child.ask("x" * 10**6, seconds=0.2)


def test_a_confined_child_of_cti_can_wait_for_a_child_of_its_own(method):
    waiting = "from cti.execution import process; print(process.run(['sleep', '0.2'], seconds=9))"
    with cache.confined():
        finished = process.run([sys.executable, "-c", waiting], seconds=SECONDS)
    assert "code=0" in finished.output, finished.log
