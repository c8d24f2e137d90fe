"""Runs `python -m MODULE` in a fork of a process that has done most of its imports.

Those take longer than most commands and parses do. Whatever reads Django's settings or looks at
the terminal is left for the fork to import.
"""

import atexit
import contextlib
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import traceback
from collections import defaultdict
from importlib import metadata
from pathlib import Path

SECONDS = 600
READ_AT_START = ("PYTHON", "LD_", "LC_", "LANG")
"""A fork is too late for these variables, so each setting of them has its own server."""
COMMAND, PARSER = "cti", "cti.source.child"
PRELOADED = {
    COMMAND: """
        cti.execution.runner cti.extraction.pipeline cti.plugin.api cti.patching.build_files
        cti.patching.guards cti.patching.options cti.source.draft cti.tuning.recipe
        django.contrib.auth.checks django.contrib.auth.hashers django.core.management
        django.db.backends.sqlite3.base django.db.migrations.executor django.db.models django.urls
        django.utils.log filelock islpy jinja2 pandas rich.progress rich.syntax rich.table tomlkit
        typer httpx psycopg
    """,
    PARSER: "cti.source.serial cti.source.c.front cti.source.fortran.front fparser.two.Fortran2008",
}

_idle_servers = defaultdict(list)


def run(module, words, environment, cwd=None, text=True):
    """As `subprocess.run` does, with no input and with both outputs captured."""
    settings = frozenset(pair for pair in environment.items() if pair[0].startswith(READ_AT_START))
    idle = _idle_servers[module, settings]
    try:
        server = idle.pop()
    except IndexError:
        server = _start_server(module, environment)
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("output", "log")]
        request = [words, dict(environment), Path(cwd or ".").absolute(), outputs]
        print(json.dumps(request, default=os.fspath), file=server.stdin, flush=True)
        code = int(server.stdout.readline())
        idle.append(server)
        output, log = (path.read_text() if text else path.read_bytes() for path in outputs)
    return subprocess.CompletedProcess(words, code, output, log)


def _start_server(module, environment):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    server = subprocess.Popen([sys.executable, "-P", __file__, module], env=environment, **pipes)
    atexit.register(server.communicate)
    return server


def _serve():
    """Answers each request with an exit code. It returns in each fork, with the request."""
    for line in sys.stdin:
        if not (pid := os.fork()):
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
    os._exit(0)


def _preload(module):
    for name in PRELOADED[module].split():
        importlib.import_module(name)
    if module == PARSER:
        importlib.import_module("clang.cindex").Index.create()  # This loads the library.
    else:
        for entry in metadata.distribution("codelet-tuning").entry_points:
            if entry.group.startswith("cti."):
                with contextlib.suppress(ImportError):  # The command tells of that itself.
                    entry.load()
    gc.freeze()


def _run_module(module, words, environment, cwd, outputs):
    signal.alarm(SECONDS)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    for number, (path, mode) in enumerate(zip([os.devnull, *outputs], "rww", strict=True)):
        with Path(path).open(mode) as file:
            os.dup2(file.fileno(), number)
    sys.argv[1:] = words
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        return ending.code
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def _leave(codes):
    """Without taking the modules apart, which would copy all of the server's pages."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(codes[-1])


if __name__ == "__main__":
    atexit.register(_leave, codes := [1])  # The first to register is the last to run.
    _preload(sys.argv[1])
    codes.append(_run_module(sys.argv[1], *_serve()))
