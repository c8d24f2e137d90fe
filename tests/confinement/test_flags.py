import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cti.confinement import flags
from cti.errors import InputError


@pytest.mark.parametrize(
    "typed",
    [
        "-O3 -march=native -mprefer-vector-width=512 -ffast-math -fno-math-errno -fopenmp",
        "-ffp-contract=off -funroll-loops --param max-unroll-times=4 -mllvm -polly -DTILE=32",
        "-cl-fast-relaxed-math --use_fast_math --maxrregcount 64 -std=c++17",
    ],
)
def test_flags_that_choose_code_pass(typed):
    assert flags.check(shlex.split(typed), "here") is None


@pytest.mark.parametrize(
    "typed",
    [
        "-fplugin=./x.so", "-fpass-plugin=x", "-wrapper sh,-c,id", "-B.", "-specs=x", "@options",
        "-Wl,-rpath,x", "-o x", "-include x.h", "-I/home", "-mllvm -load=x", "-Xclang -load",
        "-fprofile-use=x", "-fdump-tree-all=x", "-fuse-ld=x", "-ccbin sh", "-MF x", "-mllvm",
        "'-DX=system(1)'", "'-O2;id'", "'-march=$(id)'", "'-O2\n'", "-save-temps", "-module-dir=x",
    ],
)  # fmt: skip
def test_flags_that_name_a_file_or_a_program_do_not(typed):
    with pytest.raises(InputError, match="not among the flags"):
        flags.check(["-O2", *shlex.split(typed)], "here")


@given(st.from_regex(flags.ALLOWED, fullmatch=True))
def test_no_allowed_flag_means_anything_to_a_shell_or_holds_a_path(flag):
    assert all(shlex.quote(word) == word and "/" not in word for word in flag.split(" "))
