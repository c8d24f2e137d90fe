"""Outlining any loop of a function must keep what the function prints."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cti.extraction.sources import Sources
from cti.program import units, workspace
from cti.program.commands import Commands
from tests.extraction.folders import shell

NAMES = st.sampled_from(["a", "b", "c", "point.x", "row[1]"])
SIMPLE = st.builds("{} {} ({} + 3) % 97;\n".format, NAMES, st.sampled_from(["=", "+="]), NAMES)


def compound(inner):
    body = st.lists(inner, min_size=1, max_size=3).map("".join)
    return st.one_of(
        st.builds("for (int i = 0; i < {}; i++) {{\n{}}}\n".format, st.integers(0, 3), body),
        st.builds(
            "for (int i = 0; i < 3; i++) {{\n{}if ({} % 2) break;\n{}}}\n".format, body, NAMES, body
        ),
        st.builds("if ({} % 3) {{\n{}}}\n".format, NAMES, body),
    )


STATEMENTS = st.lists(st.recursive(SIMPLE, compound, max_leaves=8), min_size=6, max_size=10)
HEAD = "#include <stdio.h>\nstruct point { int x; };\n"
FUNCTION = """
static void f{number}(int c)
{{
int a = 1, b = 2, row[2] = {{4, 5}};
struct point point = {{6}};
{body}printf("%d %d %d\\n", a, point.x, row[1]);
}}
"""


@pytest.mark.parametrize(("file", "compiler"), [("main.c", "gcc"), ("main.cpp", "g++")])
@settings(max_examples=3)
@given(bodies=st.lists(STATEMENTS, min_size=8, max_size=8), depth=st.integers(1, 2))
def test_outlined_loops_compute_the_same(tmp_path_factory, file, compiler, bodies, depth):
    functions = (FUNCTION.format(number=n, body="".join(body)) for n, body in enumerate(bodies))
    calls = "".join(f"f{number}({number}); " for number in range(len(bodies)))
    source = f"{HEAD}{''.join(functions)}int main() {{ {calls}}}\n"
    ((folder := tmp_path_factory.mktemp("outlining")) / file).write_text(source)
    with workspace.copied(Commands(folder, "", ())) as copy:
        run = f"{compiler} -O1 {file} -o app && ./app"
        before = shell(run, copy.root)
        sources = Sources.read(copy, units.parse(copy.root, [compiler, file]).units)
        lines = range(1, source.count("\n"))
        loops = {s for n in lines for s in sources.sites_at(copy.root / file, n)[depth : depth + 1]}
        assert not any(loop.obstacle for loop in loops)
        sources.outlined(loops)
        assert (copy.root / file).read_text().count("_loop_") == 2 * len(loops)
        assert shell(run, copy.root) == before
