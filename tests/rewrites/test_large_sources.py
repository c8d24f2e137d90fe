"""Sources on which an analysis that follows every path would never end."""

import pytest
from cti_plugins.techniques import results

from cti.plugin import discovery
from cti.source.loops import screening
from cti.tuning.recipe import Cookbook
from tests.rewrites.loop_kernels import I, J, codelet_of, objections, rewrites, swaps

LENGTH = 40
SQUARES = "".join(f"const int t{n + 1} = t{n} * t{n} + j;\n" for n in range(LENGTH))
HELPERS = "static int g0(int x) { return x; }\n" + "".join(
    f"static int g{n + 1}(int x) {{ int y = g{n}(x); return g{n}(y); }}\n" for n in range(LENGTH)
)


@pytest.mark.parametrize(
    ("prelude", "statements"),
    [
        ("", f"const int t0 = i + j;\n{SQUARES} c[j] += a[i * n + j] * b[t{LENGTH} & 63];"),
        (HELPERS, f"c[j] += a[i * n + j] * (g{LENGTH}(i) != 1);"),
    ],
    ids=["declarations", "helpers"],
)
def test_a_chain_whose_links_each_use_the_last_twice_is_rewritten(tmp_path, prelude, statements):
    codelet = codelet_of(tmp_path, f"{J} {I} {{\n{statements}\n}}", prelude)
    assert swaps(rewrites(codelet))
    assert "CTI failed" not in objections(codelet)


def test_the_inner_loops_of_a_very_deep_nest_are_still_rewritten(tmp_path):
    outer = "".join(f"for (int t{n} = 0; t{n} < n; t{n}++)\n" for n in range(LENGTH))
    codelet = codelet_of(tmp_path, f"{outer}{J} {I} c[j] += a[i * n + j];")
    loops = Cookbook({"loops": discovery.techniques.working["loops"]})
    assert swaps(rewrites(codelet))
    assert f"nested more than {screening.MAX_DEPTH} deep" in " ".join(loops.objections(codelet))


def test_a_failure_is_not_remembered_beyond_the_process(tmp_path, monkeypatch):
    def run_out_of_memory():
        raise MemoryError("for now")

    key = str(tmp_path)
    assert results.kept(str, key, run_out_of_memory, str) == "MemoryError: for now"
    assert results.kept(str, key, lambda: "done", str) == "MemoryError: for now"
    monkeypatch.setattr(results, "_failures", {})
    assert results.kept(str, key, lambda: "done", str) == "done"
