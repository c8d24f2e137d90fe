import subprocess
import sys

import pytest

from cti.execution import slots


def test_another_process_waits_for_a_slot_that_is_held():
    enter = "from cti.execution import slots\nprint(flush=True)\nwith slots.hold('test'): pass"
    with slots.hold("test"):
        other = subprocess.Popen([sys.executable, "-c", enter], stdout=subprocess.PIPE)
        other.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            other.wait(0.5)
    other.communicate(timeout=60)
    assert other.returncode == 0
