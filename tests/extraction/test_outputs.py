import pytest
from hypothesis import given
from hypothesis import strategies as st

from cti.patching import NotPortableError, build_files, merging
from cti.program import building, running
from cti.program.commands import Commands
from cti.program.judging import Judge
from cti.program.tokens import Standard, Text
from cti.program.workspace import copied
from cti.source import typed
from tests.driver import needs_program
from tests.extraction.folders import written

RUNS = (
    b"Mon 10:01 sum 320.0\nsteps 100 energy 1.50000000 took 0.52s\n"
    b"rank 0: 7\nrank 1: 8\nresidual 3e-15\n",
    b"Tue 11:07 sum 320.0\nsteps 100 energy 1.50000000 took 6.76s\n"
    b"rank 1: 8\nrank 0: 7\nresidual 3e-15\n",
)


@pytest.mark.parametrize(
    ("old", "new", "tolerance", "words"),
    [
        (b"0.52s", b"   0.1s", 0, None),
        (b"Mon", b"Wed", 0, None),
        (b"320.0", b"80.0", 1e-6, "lacks 320.0"),
        (b"1.50000000", b"1.50000001", 1e-6, None),
        (b"3e-15", b"7e-15", 1e-6, None),
        (b"1.50000000", b"1.50000001", 0, "1.50000001 for 1.50000000"),
        (b"1.50000000", b"1.50100000", 1e-6, "1.50100000 for 1.50000000"),
        (b"1.50000000", b"nan", 1e-6, "has the line"),
        (b"3e-15", b"3e-7", 1e-6, "3e-7 for 3e-15"),
        (b"steps 100", b"steps 101", 0.1, "101 for 100"),
        (b"1: 8", b"1: 9", 1e-6, "9 for 8"),
        (b"rank 1: 8\n", b"", 1e-6, "number of lines"),
    ],
)
def test_only_what_never_varied_must_stay(old, new, tolerance, words):
    standard = Standard([*map(Text, RUNS)], tolerance)
    difference = standard.difference(Text(RUNS[0].replace(old, new)))
    assert difference is None if words is None else words in difference


def function(number, body):
    return f"void f{number}(void)\n{{\n    {body};\n}}\n\n".encode()


@given(st.lists(st.sampled_from(["out", "kept", "edited"]), min_size=1, max_size=8))
def test_edits_to_a_slice_land_in_the_same_functions_of_the_whole_file(fates):
    def file(**bodies):
        return b"".join(function(n, bodies[fate]) for n, fate in enumerate(fates) if fate in bodies)

    whole = file(out="old()", kept="old()", edited="old()")
    sliced, edited = file(kept="old()", edited="old()"), file(kept="old()", edited="new()")
    wanted = file(out="old()", kept="old()", edited="new()")
    assert merging.carried_over(sliced, edited, whole) == wanted


def test_two_changes_share_their_macros_and_may_not_share_lines():
    helper = b"/* Why. */\n#ifndef CTI_FAST\n#define CTI_FAST\n#endif\n\n"
    first, second, gap = function(1, "a()"), function(2, "b()"), b"int x;\nint y;\n"
    merged = merging.merged(
        first + gap + second, [helper + first + gap + second, first + gap + helper + second]
    )
    assert merged == helper + first + gap + second
    with pytest.raises(NotPortableError):
        merging.merged(first, [function(1, "c()"), function(1, "d()")])


def test_definitions_stay_outside_functions_and_above_the_marks_of_other_changes():
    top, block = b"#include <math.h>\n", b"#if A\nint a;\n#endif\n"
    whole = top + b"int f() {\n#define TWO 2\n}\n"
    sliced = top + b"#define TWO 2\n"
    edited = merging.carried_over(sliced, sliced.replace(top, top + block), whole)
    assert edited == whole.replace(top, top + block)
    other = block.replace(b"a", b"b")
    versions = [whole.replace(top, top + own + b"MARK\n") for own in (block, other)]
    assert merging.merged(whole, versions) == whole.replace(top, top + block + other + b"MARK\n")


def test_new_lines_end_as_most_do():
    assert typed.line_end("a\nb\r\nc\r\n") == "\r\n"
    assert typed.line_end("a\r\nb\nc\n") == "\n"


def test_a_source_is_touched_by_a_comment_in_its_language():
    assert build_files.touched("a.f", b"x\r\nend").startswith(b"x\r\nend\r\n! ")
    assert build_files.touched("a.c", b"int x;\n").startswith(b"int x;\n/* ")


DATES = """
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
void show(time_t moment) {
    char text[99];
    strftime(text, sizeof text, "%Y %m %d %a %H %I %M", gmtime(&moment));
    puts(text);
}
int main(void) {
    struct timespec fine, standard;
    struct timeval coarse;
    clock_gettime(CLOCK_REALTIME, &fine), timespec_get(&standard, TIME_UTC);
    gettimeofday(&coarse, 0);
    show(fine.tv_sec), show(standard.tv_sec), show(coarse.tv_sec), show(time(0));
    return fputs("STOP 1", stderr), 1;
}
"""


@needs_program("gcc")
def test_every_field_of_a_date_varies_and_an_ending_shows_both_streams(tmp_path):
    outputs = []

    def run(*arguments, **keys):
        done = running.run(*arguments, **keys)
        outputs.append(done.output.read_text())
        assert done.ending.endswith(f"{outputs[-1]}STOP 1")
        return done

    with copied(Commands(written(tmp_path, DATES), "gcc main.c -o app", ("./app",))) as workspace:
        building.build(workspace)
        Judge(workspace, 0, None, run)
    assert all(a != b for a, b in zip(outputs[-2].split(), outputs[-1].split(), strict=True))
