import difflib
import subprocess

from hypothesis import given
from hypothesis import strategies as st

from cti.codelet.files import File
from cti.tuning import diffs
from tests.driver import needs_program

LINES = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n"]), max_size=30)


def between(old, new):
    return diffs.between(*({"k.c": File.of(b"".join(lines))} for lines in (old, new)))


@given(LINES, LINES)
def test_a_diff_is_the_standard_librarys(old, new):
    expected = difflib.diff_bytes(difflib.unified_diff, old, new, b"a/k.c", b"b/k.c")
    assert between(old, new) == b"".join(expected)


@needs_program("patch")
def test_texts_that_are_hard_to_match_get_a_coarse_diff_that_applies(tmp_path):
    old = [b"%d\n" % n for n in range(20_000)]
    new = [line if n % 2 else b"x" + line for n, line in enumerate(old)]
    (tmp_path / "k.c").write_bytes(b"".join(old))
    diff = between(old, new)
    subprocess.run(["patch", "-p1"], input=diff, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "k.c").read_bytes() == b"".join(new)
    assert diff.count(b"\n-") > len(old) * 0.9
