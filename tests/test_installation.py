"""What a person gets who installs CTI, and has no checkout."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cti import installation
from cti.errors import UnavailableError
from tests.driver import ROOT, needs_program

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PACKAGED = {"cti": "cti", "plugins/cti_plugins": "cti_plugins", "codelets": "cti_starters"}
IMPORT = re.compile(
    r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?(?: +#.*)?$)", re.M
)
OF_EXTRAS = {
    *("celery", "kombu", "redis", "dj_database_url"),
    *("cupy", "cupy_backends", "cupyx", "pynvml", "pytest"),
}


def files_in(folder):
    paths = (ROOT / folder).rglob("*")
    return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]


def test_the_wheel_holds_every_file_of_the_packages_and_the_starters():
    packaged = {file.distribution_path for file in WheelBuilder(str(ROOT)).recurse_included_files()}
    assert packaged == {
        f"{name}/{path.relative_to(ROOT / folder)}"
        for folder, name in PACKAGED.items()
        for path in files_in(folder)
    }


def test_the_dependencies_are_the_packages_that_are_imported():
    sources = (p for f in ("cti", "plugins") for p in files_in(f) if p.suffix == ".py")
    imported = {a or b for source in sources for a, b in IMPORT.findall(source.read_text())}
    outside = imported - sys.stdlib_module_names - {*PACKAGED.values()} - OF_EXTRAS
    homes = metadata.packages_distributions()
    used = {canonicalize_name(homes[module][0]) for module in outside} - {"pydantic-core"}
    assert used == {canonicalize_name(Requirement(line).name) for line in PROJECT["dependencies"]}


@pytest.mark.parametrize("extra", ["cuda", "cuda12", "postgres", "celery"])
def test_a_missing_extra_gives_a_command_that_needs_no_checkout(extra):
    with pytest.raises(UnavailableError, match="This needs absent_module") as raised:
        installation.require(extra, "os", "absent_module", needed_by="This")
    words = shlex.split(str(raised.value).partition(": ")[2])
    assert sys.executable in words
    assert words[words.index("install") + 1 :] == PROJECT["optional-dependencies"][extra]


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, as Debian 12 has it, matches those wrongly. Use an atomic group."""
    sources = (p for f in ("cti", "plugins") for p in files_in(f) if p.suffix == ".py")
    assert not [p for p in sources if re.search(r"[^\\]\)[*+?]\+", p.read_text())]


def test_the_version_is_the_projects(cti):
    assert cti("--version").stdout == f"cti {PROJECT['version']}\n"


@needs_program("bash")
def test_bash_completes_commands_codelets_and_devices(cti_with_starters):
    cti = cti_with_starters
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = """eval "$(cti --show-completion bash)"
        for line; do
            COMP_WORDS=($line) COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _cti_completion cti && echo "${COMPREPLY[@]}"
        done"""
    typed = ["cti opt", "cti run heat-pl", "cti run k --device cp"]
    offered = subprocess.check_output(
        ["bash", "-c", script, "bash", *typed], env=cti.environment | {"PATH": path}, text=True
    )
    assert offered.split() == ["optimize", "heat-plate", "cpu"]
