import contextlib
import signal
import time

import numpy as np
import psutil
import pytest

from tests.driver import array, scalar, write_codelet

# Step 2 crashes. Step 3 leaves a mark and then hangs, unless the mark was there already.
HANGS_ONCE = """
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
void kernel(int n, double *y)
{
    if (STEP == 2)
        abort();
    if (STEP == 3 && access(MARK, F_OK)) {
        fork();
        creat(MARK, 0600);
        for (;;) sleep(1);
    }
    y[0] = n;
}
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_search_leaves_no_process_and_resumes(cti, tmp_path, number):
    mark = tmp_path / "mark"
    codelet = write_codelet(
        tmp_path / "hangs",
        HANGS_ONCE,
        flags=[f'-DMARK="{mark}"'],
        arguments=[scalar("n", 1), array("y", "out", [1])],
        tuning={"parameters": {"STEP": [1, 2, 3, 4]}},
    )
    with cti.start("tune", codelet) as process:
        wait_until(mark.exists)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        _, log = process.communicate()
    assert len(children) >= 3
    wait_until(lambda: all(map(is_gone, children)))
    assert "Traceback" not in log
    assert cti.json("check")["ok"]

    tuned = cti.json("tune", codelet)
    assert [trial["status"] for trial in tuned["trials"]] == ["ok", "crashed", "ok", "ok"]
    assert tuned["resumed"] == 2
    assert [t["status"] for t in cti.json("show", "hangs")["trials"]].count("crashed") == 1
    assert cti.json("tune", codelet)["resumed"] == 0


def test_a_killed_import_stores_nothing_and_can_be_repeated(cti, tmp_path):
    source = "double kernel(const double *x) { return x[0]; }"
    codelet = write_codelet(
        tmp_path / "big", source, arguments=[array("x", "in", [2**25], file="x.npy")]
    )
    np.save(codelet / "x.npy", np.ones(2**25))

    def is_half_copied():
        with contextlib.suppress(FileNotFoundError):
            return any(f.stat().st_size > 1e6 for f in cti.home.glob("blobs/incoming/*/blob"))

    with cti.start("import", codelet) as process:
        wait_until(is_half_copied)
        process.kill()
    assert cti.names() == []
    cti("import", codelet)
    assert cti.json("check")["ok"]
    assert list(cti.home.glob("blobs/incoming/*")) == []
