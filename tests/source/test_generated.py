"""Sources as generators write them: long sums, many cases, and deep nests."""

import itertools
import random

import pytest
from cti_plugins.profilers.structure import StructureProfiler
from cti_plugins.profilers.work import WorkProfiler

from cti.codelet import folder
from cti.codelet.files import File
from cti.source import model as m
from cti.source import nesting, reading, serial, tree
from cti.source.request import Request
from tests.driver import array, scalar, write_codelet

N, COUNT = 200, 170
LOOP = "for (int i = 0; i < n; i++)"


def repeated(text, count=COUNT):
    return "".join(text.format(k=k) for k in range(count))


def kernel(path, body):
    source = f"void kernel(int n, const double *x, double *y) {{\n{body}\n}}"
    arguments = [scalar("n", "n"), array("x", "in"), array("y", "out")]
    return folder.read(write_codelet(path / "one", source, sizes={"n": N}, arguments=arguments))


def entry_of(codelet):
    program = reading.read(codelet)
    return program.functions[program.entry]


BODIES = {
    # It is 0 only if its terms keep their order.
    "a sum": (
        f"if (1e17 {repeated('- 1.0 ')} - 1e17 == 0) y[0] = x[0] * 2;",
        COUNT + 2,
    ),
    "Horner's rule": (f"{LOOP} y[i] = {repeated('1 + x[i] * (', 90)} 2 {')' * 90};", 180 * N),
    "a switch": (
        f"{LOOP} switch (i) {{ {repeated('case {k}: y[i] = x[i] * 2; break;')} default:; }}",
        COUNT,
    ),
    "cases that fall through": (
        f"{LOOP} switch (i) {{ {repeated('case {k}: y[i] += 1;')} }}",
        COUNT * (COUNT + 1) // 2,
    ),
    "many labels": (f"{LOOP} switch (i) {{ {repeated('case {k}: ')} y[i] += 1; }}", COUNT),
    "cases that share variables": (
        f"{LOOP} switch (i) {{ double s; case 0: ; double t = 1; y[i] = t + 1; "
        f"case 1: s = t = 2; y[i] = s * t; break; {repeated('case 2{k}0: break; ')} }}",
        3,
    ),
    "else if": (
        f"{LOOP} {repeated('if (i <= {k}) y[i] = x[i] * 2; else ')} y[i] = 1 + 2 * x[i];",
        COUNT + 2 * (N - COUNT),
    ),
    "a condition": (f"{LOOP} if ({repeated('i != {k} && ')} 1) y[i] = x[i] * 2;", N - COUNT),
}


@pytest.mark.parametrize(("body", "flops"), BODIES.values(), ids=BODIES)
def test_a_long_chain_is_made_shallow_and_does_the_same(tmp_path, body, flops):
    codelet = kernel(tmp_path, body)
    assert nesting.depth(entry_of(codelet)) < 2 * nesting.PIECE
    assert WorkProfiler().profile(codelet).features["flops"] == flops
    assert not StructureProfiler().profile(codelet).notes


def test_a_switch_holds_each_statement_once(tmp_path):
    codelet = kernel(tmp_path, f"switch (n) {{ {repeated('case {k}: y[{k}] = 1;')} }}")
    assert len(tree.find(entry_of(codelet), m.Element)) == COUNT


def test_random_switches_take_the_paths_that_c_takes(tmp_path):
    """Each case does a number of additions of its own, so their sum tells the paths."""
    chance, switches, flops = random.Random(3), [], 0
    labels = {
        "default": (),
        "case 0": (0,),
        "case 1": (1,),
        "case 2": (2,),
        "case 4 ... 6": (4, 5, 6),
    }
    endings = {"": (), "break;": range(8), "if (i % 2) break;": (1, 3, 5, 7), "continue;": range(8)}
    for _ in range(40):
        order = chance.sample(list(labels), chance.randint(1, len(labels)))
        cases = [(one, chance.randrange(4), chance.choice([*endings, ""])) for one in order]
        written = (f"{label}: {'y[i] += 1;' * count} {end}" for label, count, end in cases)
        switches.append(f"for (int i = 0; i < 8; i++) switch (i) {{ {' '.join(written)}; }}")
        for i in range(8):
            entered = next((one for one in order if i in labels[one]), "default")
            for _, count, end in itertools.dropwhile(lambda c, at=entered: c[0] != at, cases):
                flops += count
                if i in endings[end]:
                    break
    assert WorkProfiler().profile(kernel(tmp_path, "\n".join(switches))).features["flops"] == flops


def test_the_deepest_model_can_be_profiled_and_what_is_deeper_is_named(tmp_path):
    codelet = kernel(tmp_path, f"{LOOP} y[i] = {repeated('i == {k} ? 1 : ')} 0;")
    assert nesting.depth(entry_of(codelet)) == nesting.MAX_DEPTH
    for profiler in (WorkProfiler(), StructureProfiler()):
        assert "code that is nested over 150 levels deep" in profiler.profile(codelet).notes[0]


def test_many_conditional_terms_are_still_one_reduction(tmp_path):
    terms = repeated("if (x[i] > {k}) sum += x[i];", 60)
    codelet = kernel(tmp_path, f"double sum = 0; {LOOP} {{ {terms} }} y[0] = sum;")
    assert StructureProfiler().profile(codelet).features["reduction_share"] == 1


def test_numbers_that_outgrow_the_machine_are_unknown(tmp_path):
    squares, doubles = repeated("s *= s;", 40), repeated("k = (k << 60) / 3;", 40)
    codelet = kernel(tmp_path, f"{LOOP} {{ long s = n, k = i; {squares} {doubles} y[s + k] = 0; }}")
    assert StructureProfiler().profile(codelet).features["inner_trip_count"] == N


def test_calls_in_each_others_arguments_leave_a_loop_counted():
    calls = "g(" * 40 + "x[i]" + ")" * 40
    source = "float g(float a) { return a * a; }"
    source += f"void f(int n, float *x) {{ {LOOP} x[i] = {calls}; }}"
    program = reading.answer(Request("c", ("f.c",), "f"), {"f.c": File.of(source.encode())})
    assert tree.find(program.functions["f"], m.For)


def test_a_long_fortran_select_case_is_shallow():
    source = f"subroutine f(i)\nselect case (i)\n{repeated('case ({k});i = 1;')}end select\nend\n"
    program = reading.answer(
        Request("fortran", ("f.f90",), "f"), {"f.f90": File.of(source.encode())}
    )
    assert len(tree.find(program.functions["f"], m.Binary)) == COUNT
    assert not tree.find(program.functions["f"], m.Unknown)


def test_a_large_record_is_written_once_for_all_its_uses(tmp_path):
    record = f"struct {{ {repeated('double f{k};')} }} s;"
    program = reading.read(kernel(tmp_path, record + repeated("s.f{k} = 0;")))
    assert serial.dumps(program).count('"f7"') == 2
