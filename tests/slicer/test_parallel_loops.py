"""Which loops of a codelet become kernels. One that is taken by mistake would be a race."""

import pytest
from cti_plugins.techniques.port import regions, selection
from cti_plugins.techniques.port.selection import Policy

from cti.codelet import folder
from tests.driver import array, scalar, write_codelet
from tests.parsing import forked_parser  # noqa: F401

FRAME = """#include <math.h>
void kernel(int n, double *a, double *b, const int *index)
{{ int j = 0; double t = 0;
{}
}}
"""
FOR = "for (int i = 0; i < n; i++)"


@pytest.fixture
def select(tmp_path):
    def of(code, **policy):
        arrays = [array(name, "inout", ("n", "n")) for name in "ab"]
        arguments = [scalar("n", "n"), *arrays, array("index", "in", type="int32")]
        write_codelet(tmp_path / "k", FRAME.format(code), sizes={"n": 100}, arguments=arguments)
        return selection.select(folder.read(tmp_path / "k"), Policy(**policy), {})

    return of


def kernels(chosen):
    return [list(regions.kernels_of(region.body)) for region in chosen.regions]


@pytest.mark.parametrize(
    ("code", "why"),
    [
        (f"{FOR} a[i + 1] = a[i];", "carries a dependence"),
        (f"{FOR} {{ j = 0; while (j < 3 && b[i] > 0) a[i + j++] = 1; }}", "cannot tell"),
        (f"{FOR} if (b[i] > 0) for (j = 0; j < 2; j++) a[i + j] = b[j];", "carries a dependence"),
        (f"{FOR} {{ for (j = 0; j < 4; j++) if (b[j] > i) break; a[i + j] = 1; }}", "cannot tell"),
        (f"{FOR} a[index[i]] = b[i];", "cannot tell"),
        (f"{FOR} {{ if (b[i] > 0.5) t = b[i]; a[i] = t; }}", "t takes a value"),
        (f"{FOR} {{ t = b[i]; a[i] = t; }} a[0] = t;", "t takes a value"),
        (f"{FOR} {{ t += b[i]; a[i] = t; }}", "t takes a value"),
        (f"{FOR} a[0] += a[i];", "carries a dependence"),
        (f"{FOR} t *= b[i]; a[0] = t;", "is a product"),
        (f"{FOR} {{ if (b[i] > 0.9) break; a[i] = 1; }}", "leaves it early"),
        ("for (j = 0; j < n; j++) a[j] = 1; b[0] = j;", "used after the loop"),
        (f"double *c = a + 1; {FOR} c[i] = a[i];", "carries a dependence"),
        (f"{FOR} a[i] = (long double)b[i] * b[i];", "float128"),
    ],
)
def test_a_loop_stays_with_its_line_and_why(select, code, why):
    chosen = select(code)
    assert not [k for found in kernels(chosen) for k in found if k.loop.variable.name == "i"]
    assert chosen.notes[0].startswith("kernel.c:4: ")
    assert why in chosen.notes[0]


@pytest.mark.parametrize(
    ("code", "sums"),
    [
        (f"{FOR} {{ for (j = 0; j < 9; j++) if (b[j] > a[i]) break; a[i] = j; }}", 0),
        (f"{FOR} for (j = 0; j < index[i]; j++) a[i] += b[j];", 0),
        (f"{FOR} {{ t += a[i]; b[0] = fmax(b[0], a[i]); }} b[1] = t;", 2),
        (f"{FOR} a[i] = b[i] > 0.5 ? b[i] : -INFINITY;", 0),
    ],
)
def test_inner_jumps_and_reductions_do_not_hold_a_loop_back(select, code, sums):
    ((kernel,),) = kernels(select(code))
    assert (kernel.loop.variable.name, len(kernel.closure.sums)) == ("i", sums)


def test_neighbouring_lanes_get_neighbouring_elements(select):
    ((kernel,),) = kernels(select(f"{FOR} for (j = 0; j < n; j++) a[j * n + i] = b[j * n + i];"))
    assert [loop.variable.name for loop in kernel.closure.loops] == ["j", "i"]


def test_kernels_share_their_transfers_unless_the_host_works_between_them(select):
    code = f"for (j = 0; j < 5; j++) {{ {FOR} b[i] = a[n - 1 - i]; HOST {FOR} a[i] = b[i]; }}"
    for host, counts in (("", [2]), ("b[0] = 0;", [1, 1])):
        assert [*map(len, kernels(select(code.replace("HOST", host), copies=True)))] == counts
