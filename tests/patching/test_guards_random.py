"""CTI_RANDOM_GUARDS=20 runs more of them."""

import ctypes
import dataclasses
import os
import random

import numpy as np
import pytest
from cti_plugins.techniques.loops import Loops, rewriting

from cti.codelet.files import File
from cti.plugin import devices
from cti.source import premises
from cti.tuning.technique import Advice
from tests.driver import array, needs_program, scalar
from tests.patching.guards_kit import Pair, codelet_of, cooked
from tests.rewrites import random_edges, random_nests

pytestmark = needs_program("gcc")

SEEDS = range(int(os.environ.get("CTI_RANDOM_GUARDS", "1")))
NESTS, EDGES = 5, 5


@pytest.mark.parametrize("seed", SEEDS)
def test_rewritten_nests_keep_their_bits_however_the_arrays_overlap(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(rewriting, "HOT_SHARE", 0)
    source = random_nests.program(seed, NESTS, "double").replace(random_nests.PARALLEL, "")
    shape = [f"{NESTS} * {random_nests.SIZE}"]
    arguments = [scalar("n", "n"), *(array(name, "inout", shape) for name in "abcxy")]
    codelet = codelet_of(tmp_path / "codelet", source, arguments=arguments, sizes={"n": 200})
    if not Loops().choices(codelet, devices.choose(codelet)):
        pytest.skip("none of these nests is rewritten")
    pair, chance = Pair.of(tmp_path, codelet, cooked(codelet, "loops")), random.Random(seed)
    for n in (0, 1, 2, 7, 19):
        size = NESTS * (n + 4) ** 2
        apart = [size * place for place in range(5)]
        has_fallen_back = pair.falls_back((n,), apart, 6 * size)
        assert not (has_fallen_back and n > 7), pair.text
        for _ in range(100):
            starts, (one, other) = list(apart), chance.sample(range(5), 2)
            reach = chance.choice([1, n + 5, (n + 4) ** 2])
            starts[one] = abs(starts[other] + chance.randint(-reach, reach))
            pair.call((n,), starts, 6 * size)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_range_of_an_index_at_an_edge_misses_no_overlap(tmp_path, seed):
    """The edit changes nothing, and an overlap shows where a copy of `a` gives other results."""
    kernels = [random_edges.kernel(seed * EDGES + n, f"edges{n}") for n in range(EDGES)]
    calls = "".join(f"    edges{n}(n, n, m, a, b);\n" for n in range(EDGES))
    entry = f"void kernel(int n, int m, float *a, float *b)\n{{\n{calls}}}\n"
    source = "\n".join([random_edges.PRELUDE, *kernels, entry])
    codelet = codelet_of(tmp_path / "codelet", source, flags=["-w"])
    edited = {"kernel.c": File.of(source.replace("sum = 0;", "sum = 0.f;").encode())}
    candidate = dataclasses.replace(
        cooked(codelet),
        codelet=dataclasses.replace(codelet, files=edited),
        advice=(Advice("", "", exact=True, premises=(premises.APART,)),),
    )
    pair, chance = Pair.of(tmp_path, codelet, candidate), random.Random(seed)
    fallbacks = ctypes.c_int.in_dll(pair.changed, "fallbacks")
    for name in (f"edges{n}" for n in range(EDGES)):
        is_tested = any(f"loops of `{name}`" in note for note in pair.result.notes)
        for _ in range(300 * is_tested):
            w, h, r = chance.randint(1, 7), chance.randint(1, 7), chance.randint(0, 4)
            start = 100 + chance.randint(-w * h, w * h)
            shared, own, copy = (np.linspace(1, 2, 250, dtype=np.float32) for _ in range(3))
            fallbacks.value = 0
            for a, b in ((shared, shared), (copy, own)):
                pointers = map(ctypes.c_void_p, (a[start:].ctypes.data, b[100:].ctypes.data))
                pair.changed[name](ctypes.c_long(w), ctypes.c_long(h), r, *pointers)
            assert fallbacks.value or (shared == own).all(), f"{name} {w, h, r, start}\n{pair.text}"
