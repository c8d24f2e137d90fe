"""For tests that read many sources: where this fixture is imported, the parser is a fork.

It then has no limit on its memory. The `cti` command always starts a parser of its own.
"""

import os

import pytest

from cti.execution import process
from tests import forking

PARSER = process.python_module(forking.PARSER)


@pytest.fixture(autouse=True)
def forked_parser(monkeypatch):
    usual = process.run

    def run(command, **options):
        if list(command[:-1]) != PARSER:
            return usual(command, **options)
        done = forking.run(forking.PARSER, command[-1:], os.environ, options["folder"])
        return process.Finished(done.returncode, done.stdout, done.stderr)

    monkeypatch.setattr(process, "run", run)
