"""Small whole programs, each in a folder of its own."""

import json
import shutil
import subprocess
from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")


def copy_of(name, parent):
    """In a path with a space, as people have them."""
    return Path(shutil.copytree(PROGRAMS / name, parent / f"my {name}"))


def written(parent, source, file="main.c"):
    (folder := parent / "program").mkdir()
    (folder / file).write_text(source)
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def run_in(folder, cti, command, build, *run, options=(), code=0, **streams):
    """The command's report. It must leave the folder as it was."""
    before = contents(folder)
    words = [command, "--json", *(["--build", build] if build else []), *options, "--", *run]
    done = cti(*words, code=code, cwd=folder, **streams)
    assert contents(folder) == before
    return json.loads(done.stdout)


def by_function(entries):
    return {entry["function"]: entry for entry in entries}


def shell(command, folder):
    return subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True).stdout
