"""A class with random damage is translated or refused, and never ends in a traceback."""

import random
import re

import pytest

from cti.errors import InputError
from cti.slicer.output import RECORD
from cti.slicer.slicing import slice_class
from tests.driver import sample
from tests.slicer.writing import EACH, slice_body, write_class

BEFORE = "struct P { int k; float v[2]; }; int bump(int& k, const float* p) { return k += *p; }"
BODY = """m_x = 0; // Start.
for (int y = 1; y < n; y++) for (int x = w; x-- > 1;) {
    P p = {x, {1, 2}}; int at = y * w + x;
    auto f = [&](int k) { return in[at - k] + p.v[k & 1]; };
    switch (bump(p.k, in + x) % 3) { case 0: m_x += f(1); break; default: p.k = -m_i; }
    a[at] = p.k > 0 ? in[at - w] : in[at]; /* End. */
}"""
KINDS = (
    ("x", "y", "n", "w", "at", "m_i", "m_x", "0", "1", "2", "3", "1u", "2.5", "'c'", "true", "p.k"),
    ("+", "-", "*", "%", "<", ">", "&", "?", ",", "=", "+=", "/", "<<", "||", "!="),
    ("int", "float", "const int", "auto", "bool", "char", "unsigned long", "volatile int"),
    ("in", "a", "p.v", "(&m_x)", "nullptr"),
)
STRAYS = ("", "/*", "//", '"', "\\\n", "(", "]", "\xe9", "\0", "#")


def damaged(text, chance):
    tokens = re.findall(r"\w+|\s+|\+=|\+\+|--|.", text)
    known = [(at, kind) for at, token in enumerate(tokens) for kind in KINDS if token in kind]
    for at, kind in chance.sample(known, 2):
        tokens[at] = chance.choice(kind)
    if chance.random() < 0.2:
        tokens[chance.randrange(len(tokens))] = chance.choice(STRAYS)
    return "".join(tokens)


@pytest.mark.parametrize("seed", sample(range(600), 15))
def test_a_damaged_class_is_translated_or_refused(tmp_path, seed):
    chance, path = random.Random(seed), write_class(tmp_path, BODY, BEFORE, depth=2)
    path.write_text(damaged(path.read_text(), chance), "latin-1")
    refusal = ""
    try:
        slice_class(path, chance.choice(["ispc", "vulkan"]), tmp_path / "output")
    except InputError as error:
        refusal = str(error)
    assert "the parser" not in refusal
    assert (tmp_path / "output").exists() != bool(refusal)


@pytest.mark.parametrize(
    "record", ["[]", '{"files": {"a": []}, "overrides": 1}', "[" * 9999], ids=len
)
def test_a_damaged_record_of_the_output_counts_as_none(tmp_path, record):
    (tmp_path / "output").mkdir()
    (tmp_path / "output" / RECORD).write_text(record)
    assert slice_body(tmp_path, EACH + "a[i] = 1;").warnings == ()
