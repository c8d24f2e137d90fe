import contextlib
import os
import shutil
import signal

import hypothesis
import pytest
from filelock import FileLock

from cti.errors import UnavailableError
from tests import services
from tests.driver import THOROUGH, Cti, require_runtime

hypothesis.settings.register_profile("cti", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("cti")
# Under a shell's `&` it is ignored, and so it would be in the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Its idle threads spin, which takes a fifth of the processor time of every short command.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# It names a repository's owner, and must be none that a test gives to a member.
os.environ["LOGNAME"] = "tester"


SERVER = "CTI_TEST_POSTGRESQL"
"""The address of the run's own PostgreSQL, for its workers."""
SQLITE, POSTGRESQL = "sqlite", "postgresql"
ABOUT_COMPILERS = (
    *("tests/extraction/", "tests/backends/", "tests/cli/test_threads.py"),
    "tests/cli/test_hints.py::test_the_demo",
    *("tests/sparse/", "tests/slicer/", "tests/docs/"),
)
"""These take minutes, and store nothing that others do not."""
ON_ANY_DATABASE = (
    *("tests/web/test_browser.py", "tests/web/test_programs.py"),
    *("tests/cli/test_evaluate.py", "tests/cli/test_patches.py", "tests/cli/test_plugins.py"),
    *("tests/cli/test_variations.py", "tests/profilers/test_own_profilers.py"),
    *("tests/rewrites/test_loop_patches.py", "tests/source/test_drafting.py"),
)
"""These are not about what is stored. Of both databases, PostgreSQL alone will do."""
LONG_FOLDERS = ("tests/web/", "tests/extraction/", "tests/cli/", "tests/docs/")
SHORT_FOLDERS = ("tests/source/", "tests/mining/", "tests/codelet/")
"""By how long their files take. The short ones come last, so that all workers end together."""
ABSENT = [name for name in ("g++", "gfortran", "clang", "cmake", "patch") if not shutil.which(name)]
for name in ("CTI_DATABASE_URL", "CTI_BROKER_URL", "CTI_URL", "CTI_TOKEN"):
    os.environ.pop(name, None)


def pytest_addoption(parser):
    parser.addoption(
        "--postgresql",
        action="store_true",
        help="Run the tests that open a repository, on a PostgreSQL server that this starts.",
    )
    parser.addoption(
        "--both-databases",
        action="store_true",
        help="Run the usual tests and those of --postgresql, which then share their builds.",
    )


def pytest_configure(config):
    is_wanted = config.option.postgresql or config.option.both_databases
    if is_wanted and not hasattr(config, "workerinput"):
        stack = contextlib.ExitStack()
        config.add_cleanup(stack.close)
        os.environ[SERVER] = stack.enter_context(services.postgresql()).url


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on the names of tests, and an archive's bytes hold the time."""
    return argname if isinstance(val, bytes) else None


def pytest_generate_tests(metafunc):
    option, name = metafunc.config.option, metafunc.definition.nodeid
    if "database_kind" in metafunc.fixturenames and (option.postgresql or option.both_databases):
        is_alone = option.postgresql or (name.startswith(ON_ANY_DATABASE) and not THOROUGH)
        kinds = [POSTGRESQL] if is_alone else [SQLITE, POSTGRESQL]
        metafunc.parametrize("database_kind", kinds, scope="session")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    left_out = () if THOROUGH else ABOUT_COMPILERS

    def is_on_postgresql(item):
        return hasattr(item, "callspec") and item.callspec.params.get("database_kind") == POSTGRESQL

    def is_wanted(item):
        if is_on_postgresql(item):
            return not item.nodeid.startswith(left_out)
        return not config.option.postgresql

    def place(item):
        rank = item.nodeid.startswith(SHORT_FOLDERS) - item.nodeid.startswith(LONG_FOLDERS)
        return rank, item.path, is_on_postgresql(item)

    items[:] = sorted(filter(is_wanted, items), key=place)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """One case among many may be in C++. It skips where it first needs a tool that is not here."""
    try:
        return (yield)
    except (UnavailableError, FileNotFoundError) as error:
        for name in ABSENT:
            if f'"{name}" is not on the PATH' in str(error) or str(error).endswith(f": '{name}'"):
                pytest.skip(f"{name} is not installed")
        raise


@pytest.fixture(scope="session", autouse=True)
def common_folder(tmp_path_factory):
    """One for all of a run's workers. No test touches the person's own repository or cache."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CTI_CACHE", str(folder / "cache"))
        patch.setenv("CTI_HOME", str(folder / "unused-home"))
        patch.setenv("CTI_LOCKS", str(base))  # No worker waits for another's timings.
        yield folder


@pytest.fixture(scope="session")
def database_kind():
    return SQLITE


@pytest.fixture(scope="session")
def new_cti(common_folder, tmp_path_factory, database_kind):
    """Makes a repository by copying one, which is quicker than migrating."""

    def on_its_database(home, name=None, like=None):
        cti = Cti(home)
        if database_kind == POSTGRESQL:
            url = services.new_database(os.environ[SERVER], name, like)
            cti.environment["CTI_DATABASE_URL"] = url
        return cti

    def make(*, starters=False):
        template = common_folder / f"{database_kind}_{'starters' if starters else 'empty'}"
        with FileLock(f"{template}.lock"):
            if not template.exists():
                on_its_database(template, template.name)("init", *([] if starters else ["--empty"]))
            home = shutil.copytree(template, tmp_path_factory.mktemp("cti") / "home")
            return on_its_database(home, like=template.name)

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
