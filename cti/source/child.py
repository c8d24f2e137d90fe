"""The parser's process: takes a Request, and prints the Program that its folder holds."""

import contextlib
import gc
import importlib
import sys

from cti.source import serial
from cti.source.request import Request


def main(asked: str) -> None:
    sys.setrecursionlimit(10_000)  # A long sum is a deep tree.
    request = serial.loads(asked, Request)
    family = "fortran" if request.language == "fortran" else "c"
    family = "classes" if request.wants_class else family
    with contextlib.redirect_stdout(sys.stderr):
        program = importlib.import_module(f"cti.source.{family}.front").read(request)
    print(serial.dumps(program))


if __name__ == "__main__":
    # A parse is short, and makes few cycles. Nor need they be searched for at the exit.
    gc.set_threshold(200_000)
    main(sys.argv[1])
    gc.freeze()
