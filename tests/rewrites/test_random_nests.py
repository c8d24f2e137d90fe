"""CTI_RANDOM_NESTS=2000 runs more of them."""

import os
import random
from collections import Counter

import pytest
from cti_plugins.techniques.loops import rewriting
from cti_plugins.techniques.loops.plan import Plan

from cti.codelet import folder
from cti.execution import runner
from cti.execution.bench import Settings
from cti.plugin import devices
from cti.source import edits
from cti.source.loops import finding
from tests.driver import THOROUGH, array, scalar, write_codelet
from tests.rewrites import random_nests

PER_FILE = 25
FILES = int(os.environ.get("CTI_RANDOM_NESTS", 50 if THOROUGH else 25)) // PER_FILE
JAMS_ACROSS_A_TILE = 33
PLANNED_FOR, CHECKED_AT = 200, (2, 7, 41)


def plans(seed):
    """Random chains. Tiles and strips are so small that small sizes have several."""
    chance = random.Random(seed)
    for threads in (False, False, True):
        swap, pack, block = (chance.random() < 0.7 for _ in range(3))
        jams = chance.choice([1, 2, 3, 4]), chance.choice([1, 2])
        sizes = {"tile_kib": chance.choice([1, 4]), "strip": 8}
        yield Plan(swap, pack, block, *jams, threads=threads, **sizes)


@pytest.mark.parametrize("seed", sorted({*range(FILES), JAMS_ACROSS_A_TILE}))
def test_rewritten_nests_compute_the_same_bits(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(rewriting, "HOT_SHARE", 0)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    number = ("double", "unsigned")[seed % 2]
    shape = [f"{PER_FILE} * {random_nests.SIZE}"]
    arguments = [scalar("n", "n"), *(array(name, "inout", shape, number) for name in "abcxy")]
    keys = {"sizes": {"n": PLANNED_FOR}, "arguments": arguments, "flags": ["-O2", "-fopenmp"]}
    codelet = folder.read(
        write_codelet(tmp_path, random_nests.program(seed, PER_FILE, number), **keys)
    )
    found, moves, rewritten = finding.find(codelet), Counter(), []
    for count, plan in enumerate(plans(seed)):
        outcome = rewriting.rewrite(found, plan)
        moves.update(move.kind for move in outcome.notes)
        rewritten.append(edits.apply(codelet, outcome.edits))
        text = rewritten[-1].files["kernel.c"].read()
        (tmp_path / f"rewritten{count}.c").write_bytes(text)
        assert text.count(b"/* over") >= codelet.files["kernel.c"].read().count(b"/* over")

    backend, device = devices.backend_for(codelet), devices.choose(codelet)
    for n in CHECKED_AT:
        with runner.start(
            codelet.with_keys(sizes={"n": n}), backend, device, Settings()
        ) as started:
            assert started.baseline.ok, started.baseline.message
            for count, changed in enumerate(rewritten):
                trial = started.measure(changed.with_keys(sizes={"n": n}))
                assert trial.identical, f"plan {count}, n = {n}: {trial.message}\n{trial.log}"
    print(moves)
    assert len(moves) >= 3
