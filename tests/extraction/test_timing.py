"""The probes that time a program's calls."""

import subprocess
from pathlib import Path

from cti.extraction import timing

RUNTIME = Path(timing.__file__).with_name("runtime")
MAIN = """
#include <time.h>
#include <unistd.h>
int cti_begin(int);
void cti_end(int);
static void call(clock_t work, int sleep)
{
    int ticket = cti_begin(0);
    for (clock_t end = work ? clock() + work : 0; work && clock() < end;)
        ;
    if (sleep)
        usleep(sleep);
    cti_end(ticket);
}
int main(void)
{
    usleep(100000);
    call(0, 0), call(0, 0), call(CLOCKS_PER_SEC / 25, 0);
    call(0, 0), call(0, 0), call(0, 100000);
}
"""


def test_a_call_after_a_short_one_counts_for_its_work_and_not_for_its_waiting(tmp_path):
    (tmp_path / "main.c").write_text(MAIN)
    sources = ["main.c", RUNTIME / "timing.c", RUNTIME / "common.c"]
    subprocess.run(["gcc", "-pthread", *sources, "-o", "main"], cwd=tmp_path, check=True)
    task = {"CTI_TASK": "time", "CTI_SITES": "1", "CTI_FOLDER": str(tmp_path)}
    subprocess.run([tmp_path / "main"], env=task, check=True)
    (calls,) = timing.read(tmp_path, {0: "site"}).values()
    assert (calls.count, calls.typical) == (6, 3)
