import os
import shutil
import signal

import hypothesis
import pytest
from filelock import FileLock

from tests.driver import Cti, require_runtime

hypothesis.settings.register_profile("cti", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("cti")
# Under a shell's `&` it is ignored, and so it would be in the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Its idle threads spin, which takes a fifth of the processor time of every short command.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def common_folder(tmp_path_factory):
    """One for all of a run's workers. No test touches the person's own repository or cache."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CTI_CACHE", str(folder / "cache"))
        patch.setenv("CTI_HOME", str(folder / "unused-home"))
        yield folder


@pytest.fixture(scope="session")
def new_cti(common_folder, tmp_path_factory):
    """Makes a repository by copying one, which is quicker than migrating."""

    def make(*, starters=False):
        template = common_folder / ("starters-home" if starters else "empty-home")
        with FileLock(f"{template}.lock"):
            if not template.exists():
                Cti(template)("init", *([] if starters else ["--empty"]))
        return Cti(shutil.copytree(template, tmp_path_factory.mktemp("cti") / "home"))

    return make


@pytest.fixture
def cti(new_cti):
    return new_cti()


@pytest.fixture
def cti_with_starters(new_cti):
    return new_cti(starters=True)


@pytest.fixture
def opencl():
    require_runtime("opencl")


@pytest.fixture
def cuda():
    require_runtime("cuda")
