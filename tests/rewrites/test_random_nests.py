"""CTI_RANDOM_NESTS=2000 runs more of them."""

import dataclasses
import os
from collections import Counter

import pytest
from cti_plugins.techniques.loops import expansion, rewriting

from cti.codelet import folder
from cti.codelet.files import File
from cti.execution import runner
from cti.execution.bench import Settings
from cti.source.loops import finding
from cti.workflows import devices
from tests.driver import array, scalar, write_codelet
from tests.rewrites import random_nests

PER_FILE = 25
FILES = int(os.environ.get("CTI_RANDOM_NESTS", "100")) // PER_FILE


@pytest.mark.parametrize("seed", range(FILES))
def test_rewritten_nests_compute_the_same_bits(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(expansion, "BLOCK", 8)  # So that small sizes have several blocks.
    number = ("double", "unsigned")[seed % 2]
    shape = [f"{PER_FILE} * {random_nests.SIZE}"]
    arguments = [scalar("n", "n"), *(array(name, "inout", shape, number) for name in "abcxy")]
    keys = {"sizes": {"n": 21}, "arguments": arguments, "flags": ["-O2", "-fopenmp-simd"]}
    codelet = folder.read(
        write_codelet(tmp_path, random_nests.program(seed, PER_FILE, number), **keys)
    )
    found, moves = finding.find(codelet), Counter()

    for reorder, jam in ((True, False), (False, True), (True, True)):
        rewrite = rewriting.rewrite(found, reorder=reorder, jam=jam, sums=False)
        moves.update(move.kind for move in rewrite.moves)
        text = rewrite.files["kernel.c"].encode("latin-1")
        (tmp_path / "rewritten.c").write_bytes(text)
        assert text.count(b"/* over") >= codelet.files["kernel.c"].read().count(b"/* over")
        for n in (2, 7, 21):
            original = codelet.with_keys(sizes={"n": n})
            backend, device = devices.backend_for(codelet), devices.choose(codelet)
            with runner.start(original, backend, device, Settings()) as started:
                assert started.baseline.ok, started.baseline.message
                trial = started.measure(
                    dataclasses.replace(original, files={"kernel.c": File.of(text)})
                )
            assert trial.identical, f"n = {n}: {trial.message}\n{trial.log}"
    assert min(moves["swap"], moves["jam"]) >= 1
