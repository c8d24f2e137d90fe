"""Outlining any loop of a function must keep what the function prints."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cti.extraction.sources import Sources
from cti.program import units, workspace
from cti.program.commands import Commands
from tests.driver import needs_program
from tests.extraction.folders import shell

pytestmark = needs_program("g++")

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


TRAPS = """
#include <assert.h>
#include <stdio.h>
#define COUNT(a) (sizeof(a) / sizeof *(a))
int total, *watched;
void watch(int *flag) { watched = flag; }
void step(void) { total++; if (watched) *watched = 1; }
int main(void) {
int w[4] = {1, 2, 3, 4}, sum = 0, stop = 0;
%s
printf("%%d %%d\\n", sum, total);
}
"""
EACH = "for (int i = 0; i < 4; i++)"


@pytest.mark.parametrize(
    ("file", "code", "refusal"),
    [
        ("main.c", "for (unsigned i = 0; i < COUNT(w); i++) sum += w[i];", "size"),
        ("main.cpp", "for (unsigned i = 0; i < COUNT(w); i++) sum += w[i];", None),
        ("main.cpp", "for (int x : w) sum += x;", None),
        ("main.c", f"{EACH} stop = w[i];\nassert(stop == 4);", None),
        ("main.c", f"{EACH} {{ sum += i; assert(w[i] > stop); }}", None),
        ("main.c", f"extern int total;\n{EACH} {{ step(); total += 2; }}", None),
        ("main.c", "watch(&stop);\nfor (int i = 0; i < 4 && !stop; i++) step();", "second name"),
        ("main.cpp", f"try {{\n{EACH} {{ sum++; throw 1; }}\n}} catch (int) {{}}", "try block"),
        ("main.c", f"#pragma omp parallel for firstprivate(w)\n{EACH} w[0] = i;", "a copy of w"),
        ("main.c", f"#pragma omp parallel for private(w)\n{EACH} w[0] = i;\nsum = w[0];", None),
    ],
)
def test_a_loop_keeps_its_meaning_in_other_builds_too_or_stays(tmp_path, file, code, refusal):
    (tmp_path / file).write_text(source := TRAPS % code)
    compiler, line = (
        "gcc" if file == "main.c" else "g++",
        source[: source.index("for (")].count("\n") + 1,
    )
    with workspace.copied(Commands(tmp_path, "", ())) as copy:
        run = f"{compiler} -fopenmp {file} -o app && ./app"
        before = shell(run, copy.root)
        sources = Sources.read(copy, units.parse(copy.root, [compiler, "-DNDEBUG", file]).units)
        loop = sources.sites_at(copy.root / file, line)[1]
        assert refusal in loop.obstacle if refusal else loop.obstacle is None
        if not refusal:
            sources.outlined([loop])
            assert shell(run, copy.root) == before


def test_only_the_folders_own_path_is_moved(tmp_path):
    with workspace.copied(Commands(tmp_path, "", ())) as copy:
        for start in ("", "-I", "TOP="):
            assert copy.moved(f"{start}{tmp_path}/a") == f"{start}{copy.root}/a"
        for other in (f".{tmp_path}", f"build{tmp_path}", f"$(OUT){tmp_path}", f"{tmp_path}2"):
            assert copy.moved(other) == other


HEADER = """#include <vector>
namespace sim {
class Rod {
public:
    Rod(int n);  // Fills it.
    void report() const;
    static int count(int n);
    void shift(int by) {
        for (int i = 0; i < size(); i++) heat[i] += by;
    }
private:
    int size() const { return heat.size(); }
    std::vector<int> heat;
};
}
"""
METHODS = """#include <cstdio>
#include "rod.hpp"
using namespace std;
sim::Rod::Rod(int n) : heat(n) {
    for (int i = 0; i < n; i++) this->heat[i] = i;
}
namespace sim {
void Rod::report() const {
    vector<int> twice(size());
    int sum = 0;
    for (int i = 0; i < size(); i++) sum += twice[i] = 2 * heat[i];
    printf("%d %d\\n", sum, twice[1]);
}
int Rod::count(int n) {
    int sum = 0;
    while (n) sum += n--;
    return sum;
}
}
int main() { sim::Rod rod(sim::Rod::count(3)); rod.shift(2); rod.report(); }
"""


def test_a_methods_loop_becomes_a_method(tmp_path):
    (tmp_path / "rod.hpp").write_text(HEADER)
    (tmp_path / "main.cpp").write_text(METHODS)
    with workspace.copied(Commands(tmp_path, "", ())) as copy:
        sources = Sources.read(copy, units.parse(copy.root, ["g++", "main.cpp"]).units)
        lines = [(copy.root / file, n) for file in ("rod.hpp", "main.cpp") for n in range(20)]
        loops = {site for line in lines for site in sources.sites_at(*line)[1:]}
        assert [loop.obstacle for loop in loops] == [None] * 4
        sources.outlined(loops)
        assert (copy.root / "rod.hpp").read_text().count("_loop_") == 5
        assert shell("g++ main.cpp -o app && ./app", copy.root).strip() == b"54 6"
