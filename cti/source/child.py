"""The parser's process: takes a Request, and prints the Program that its folder holds."""

import contextlib
import gc
import importlib
import sys
from collections.abc import Callable
from typing import Any

from cti.source import nesting, serial
from cti.source.program import TOO_DEEP, Problem, Program
from cti.source.request import Request

MAX_FRAMES = 20_000
"""Until the model is made shallow, each term of a long sum takes a few."""


def main(asked: str) -> None:
    sys.setrecursionlimit(MAX_FRAMES)
    request = serial.loads(asked, Request)
    with contextlib.redirect_stdout(sys.stderr):
        answer = _front("classes")(request) if request.wants_class else _program(request)
    print(serial.dumps(answer))


def _program(request: Request) -> Program:
    try:
        return nesting.bounded(_front("fortran" if request.language == "fortran" else "c")(request))
    except RecursionError:
        return Program(problems=(Problem(TOO_DEEP),))


def _front(family: str) -> Callable[[Request], Any]:
    """Only the one that is needed is imported."""
    read: Callable[[Request], Any] = importlib.import_module(f"cti.source.{family}.front").read
    return read


if __name__ == "__main__":
    # A parse is short, and makes few cycles. Nor need they be searched for at the exit.
    gc.set_threshold(200_000)
    main(sys.argv[1])
    gc.freeze()
