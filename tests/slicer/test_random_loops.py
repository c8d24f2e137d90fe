"""On random loops, the slicer's verdict is that of trying every pair of iterations."""

import itertools
import math
import random
import re

import pytest

from cti.slicer.refusal import RefusalError
from tests.driver import sample
from tests.slicer.writing import slice_body

INDICES = ("i", "i + {c}", "{k} * i + {c}", "i / {k}", "i % {k} + {c}", "40 - i", "{c}")
SIGNED = ("(i - 9) / {k} + 9", "(i - 9) % {k} + {c}", "(i - 9 >> 1) + 9")
GUARDS = ("true", "i % {k} == 0", "i == {c}", "i > {c}", "i < {c} || i > 20", "(i & 1) != 0")


def value(text, i):
    """C rounds a quotient toward zero."""
    text = re.sub(r"(i|\(i - 9\)) / (\d)", r"int(\1 / \2)", text)
    text = re.sub(r"(i|\(i - 9\)) % (\d)", r"fmod(\1, \2)", text)
    return eval(text.replace("||", "or").replace("true", "True"), {"i": i, "fmod": math.fmod})


@pytest.mark.parametrize("seed", sample(range(400), 25))
def test_a_loop_is_refused_exactly_when_two_iterations_meet(tmp_path, seed):
    chance = random.Random(seed)
    written, read, guard = (
        chance.choice(forms).format(c=chance.randrange(6), k=chance.randrange(2, 5))
        for forms in (INDICES[:3] * 3 + INDICES + SIGNED, INDICES + SIGNED, GUARDS)
    )
    start, stop, step = chance.randrange(3), chance.randrange(4, 30), chance.choice([1, 1, 2, 3])
    runs = [i for i in range(start, stop, step) if value(guard, i)]
    meet = any(
        value(written, i) in (value(written, j), value(read, j))
        for i, j in itertools.permutations(runs, 2)
    )
    loop = f"for (int i = {start}; i < {stop}; i += {step})"
    body = f"{loop} if ({guard}) a[{written}] = in[i] / a[{read}];"
    if meet:
        with pytest.raises(RefusalError, match="carries a dependence"):
            slice_body(tmp_path, body)
    else:
        assert slice_body(tmp_path, body).warnings == (), body
