"""Each task's page is run from top to bottom, as a person would in a copy of the checkout."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from cti.confinement import methods
from tests.docs.pages import DOCS, blocks
from tests.driver import ROOT, require_runtime

# For each page: the tools that it needs, and a pattern for what it must print.
EXAMPLES = {
    "tasks/speed-up-a-program.md": (["patch"], r"patching file density\.c"),
    "tasks/speed-up-a-kernel.md": (["patch"], r"One flat loop(?s:.*)patching file blur\.c"),
    "tasks/tune-a-gpu-kernel.md": (["opencl", "c++"], r"with -DTILE=\d+(?s:.*)3 of 3 .*: 3 ok"),
    "tasks/tune-an-application.md": (
        ["opencl", "g++", "/usr/include/CL/cl.h"],
        r"settled on -DTILE=\d+ -DWORK=\d(?s:.*)Imported 4 results(?s:.*)n=1500",
    ),
    "tasks/tune-a-build.md": ([], r"2 of 2 configurations .*: 2 ok"),
    "tasks/tune-from-python.md": ([], r"Trusted: .*'WIDTH': \d"),
    "tasks/speed-up-a-solver.md": ([], r"(?s)SciPy.*40,000"),
    "tasks/port-a-class.md": (["ispc", "cmake", "g++"], r"Built target main"),
    "tasks/explore.md": ([], r"(?s)Representative: .*dtype: float64.*heat-plate\.html"),
    "tasks/share-a-codelet.md": (
        ["confinement"],
        r"(?s)ada/blur.*blur: ok.*Pulled bob/blur.*\nbob +blur\.c",
    ),
    "from-other-tuners.md": (["opencl"], r"'block_size_x': \d+, 'WORK': \d"),
}
FILE_NAME = re.compile(r"(?://|#) (\w+\.\w+)\n")
"""A block that starts with a comment like this is that file."""
SECONDS = 600


def test_every_task_is_among_the_examples():
    assert {f"tasks/{page.name}" for page in (DOCS / "tasks").iterdir()} <= EXAMPLES.keys()


@pytest.mark.parametrize("page", EXAMPLES)
def test_a_page_works_as_it_is_written(page, cti_with_starters, tmp_path):
    tools, expected = EXAMPLES[page]
    for tool in tools:
        require(tool)
    for folder in ("examples", "codelets/demo"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    environment = cti_with_starters.environment
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"

    status, printed = run(script_of(DOCS / page), tmp_path, environment)
    assert status == 0, printed
    assert re.search(expected, printed), printed


def script_of(page):
    """Its shell commands, with its Python run and its files written where they stand."""
    parts = []
    for block in blocks(page):
        if named := FILE_NAME.match(block.text):
            parts.append(f"cat > {named[1]} <<'END'\n{block.text}END\n")
        elif block.language == "python":
            parts.append(f"python - <<'END'\n{block.text}END\n")
        elif block.language == "sh":
            parts.append(block.text.replace(" && ", "; "))  # Or a failure would not end the script.
    port = free_port()
    wait = f"until (: </dev/tcp/127.0.0.1/{port}) 2>/dev/null; do kill -0 $!; sleep 0.1; done"
    script = re.sub(r"(?m)^(cti serve [^#\n]*).*", rf"\1 &\n{wait}", "".join(parts))
    return script.replace("8000", str(port))


def run(script, folder, environment):
    with (folder / "printed.txt").open("w+") as printed:
        streams = {"stdin": subprocess.DEVNULL, "stdout": printed, "stderr": printed}
        shell = subprocess.Popen(
            ["bash", "-ec", script], cwd=folder, env=environment, start_new_session=True, **streams
        )
        try:
            status = shell.wait(SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)
    return status, (folder / "printed.txt").read_text()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def require(tool):
    if tool == "opencl":
        require_runtime(tool)
    elif tool == "confinement":
        if problem := methods.problem():
            pytest.skip(problem)
    elif not (shutil.which(tool) or Path(tool).exists()):
        pytest.skip(f"{tool} is not installed")
