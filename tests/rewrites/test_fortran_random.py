"""CTI_RANDOM_NESTS=2000 runs more of them."""

import dataclasses
import os
import subprocess

import pytest
from cti_plugins.techniques.loops import plan, rewriting, threads

from cti.codelet import folder
from cti.source import edits
from cti.source.loops import finding
from tests.driver import THOROUGH, array, needs_program, scalar, write_codelet
from tests.rewrites import random_fortran

pytestmark = needs_program("gfortran")

PER_FILE = 20 if THOROUGH else 10
FILES = int(os.environ.get("CTI_RANDOM_NESTS", 2 * PER_FILE)) // PER_FILE
SMALL = dataclasses.replace(plan.FULL, strip=8, tile_kib=1, jam=3, inner_jam=2)
PLANS = [
    plan.Plan(swap=True),
    dataclasses.replace(SMALL, swap=False, block=False),
    dataclasses.replace(SMALL, pack=True),
    dataclasses.replace(SMALL, threads=True),
]


@pytest.mark.parametrize("seed", range(FILES))
def test_rewritten_fortran_nests_compute_the_same_bits(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(threads, "FEWEST_PASSES", 100)
    monkeypatch.setattr(rewriting, "HOT_SHARE", 0)
    file = ("kernel.f90", "kernel.f")[seed % 2]
    source = random_fortran.program(seed, PER_FILE, fixed=seed % 2)
    arguments = [
        scalar("n", "n"),
        *(array(name, "inout", ["(n + 4) * (n + 4)"]) for name in "abcxy"),
    ]
    keys = {"language": "fortran", "sizes": {"n": 90}, "arguments": arguments}
    codelet = folder.read(write_codelet(tmp_path, source, file=file, **keys))
    (tmp_path / "main.f90").write_text(random_fortran.main(f"nest{n}" for n in range(PER_FILE)))

    def run(*words):
        environment = {**os.environ, "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    def results(name, content):
        (tmp_path / name).write_bytes(content)
        run("gfortran", "-O1", "-ffp-contract=off", "-fopenmp", "-fcheck=bounds", name, "main.o")
        return run("./a.out")

    run("gfortran", "-c", "main.f90")
    expected, found, kinds = results(file, source.encode()), finding.find(codelet), set()
    for one in PLANS:
        outcome = rewriting.rewrite(found, one)
        kinds |= outcome.kinds
        content = edits.apply(codelet, outcome.edits).files[file].read()
        assert content.count(b" over ") >= source.count(" over ")
        assert results(f"new-{file}", content) == expected, one
    assert kinds >= {"swap", "jam", "threads"}
