"""Whatever a release offered to programs is still there."""

import subprocess
import sys
from pathlib import Path

from tests.driver import Cti

HERE = Path(__file__).parent


def test_nothing_that_was_released_is_gone(tmp_path):
    command, environment = [sys.executable, HERE / "interface.py"], Cti(tmp_path).environment
    offered = subprocess.check_output(command, env=environment, text=True).splitlines()
    lists = [file.read_text().splitlines() for file in HERE.glob("*/interface.txt")]
    assert lists
    assert not [line for released in lists for line in released if line not in offered]
