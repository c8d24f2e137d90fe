"""Driving CTI as a person does, and writing codelets for it."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit

from cti.errors import UnavailableError
from cti.plugin import discovery
from tests import forking

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "tests" / "examples"
THOROUGH = bool(os.environ.get("CTI_THOROUGH"))


class Cti:
    """The command line, on one repository."""

    def __init__(self, home):
        self.home = home
        self.environment = {**os.environ, "CTI_HOME": str(home), "COLUMNS": "200"}
        self.forks = True
        """Whether a call may skip Python's start and the imports. `start` never does."""

    def start(self, *words, **options):
        command = [sys.executable, "-m", "cti", *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=self.environment, **pipes | options)

    def __call__(self, *words, code=0, **options):
        if self.forks and options.keys() <= {"cwd", "text"}:
            done = forking.run(forking.COMMAND, [*map(str, words)], self.environment, **options)
        else:
            with self.start(*words, **{"stdin": subprocess.DEVNULL} | options) as process:
                output, log = process.communicate(timeout=forking.SECONDS)
            done = subprocess.CompletedProcess(words, process.returncode, output, log)
        assert done.returncode == code, f"{done.stdout}\n{done.stderr}"
        assert "Traceback" not in str(done.stderr)
        return done

    def json(self, *words, code=0, **options):
        return json.loads(self(*words, "--json", code=code, **options).stdout)

    def names(self):
        return [codelet["name"] for codelet in self.json("list")["codelets"]]

    def refuses(self, *words):
        """The message for bad input, which must be on standard error too."""
        done = self(*words, "--json", code=2)
        message = json.loads(done.stdout)["error"]
        assert message in done.stderr
        return message


def write_codelet(folder, source, *, file="kernel.c", **keys):
    """A codelet's folder. `keys` are the manifest's, and default to those of a C `kernel`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / file).write_text(source)
    usual = {"name": folder.name, "language": "c", "sources": [file], "entry": "kernel"}
    (folder / "codelet.toml").write_text(tomlkit.dumps({"format": 1, **usual, **keys}))
    return folder


def scalar(name, value, type="int32"):
    return {"name": name, "type": type, "value": value}


def array(name, role, shape=("n",), type="float64", **keys):
    data = {} if role in ("out", "scratch") or "file" in keys else {"fill": "random"}
    return {"name": name, "type": type, "shape": list(shape), "role": role, **data, **keys}


def sample(cases, count):
    """Always the same few of a long sweep, or with CTI_THOROUGH=1 all of it."""
    cases = list(cases)
    return cases if THOROUGH else random.Random(0).sample(cases, min(count, len(cases)))


def needs_program(name):
    return pytest.mark.skipif(not shutil.which(name), reason=f"{name} is not installed")


def require_runtime(name):
    try:
        discovery.backends.named(name).devices()
    except UnavailableError as error:
        pytest.skip(str(error))
