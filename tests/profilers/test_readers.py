"""The readers of what compilers and binutils print, and reports as people save them."""

import contextlib
import io
import random

import pytest
from cti_plugins.profilers.machine_code import binutils, loops, mca
from cti_plugins.profilers.machine_code.x86 import Operation
from cti_plugins.profilers.vectorization import remarks

from cti.errors import CtiError, InputError
from cti.plugin.declared import Declared
from tests.driver import needs_program
from tests.profilers.damage import damaged
from tests.profilers.test_counters import NCU_RAW
from tests.web.client import codelet

GCC = """Analyzing loop at é 1.c:2
é 1.c:2:3: missed:   not vectorized: complicated access pattern.
é 1.c:2:3: missed: couldn't vectorize loop
Analyzing loop at é 1.c:7
é 1.c:7:3: note:   vectorization factor = 4
é 1.c:7:3: note:  LOOP VECTORIZED
"""
CLANG = """./é 1.c:2:3: remark: loop not vectorized: complicated access pattern [-Rpass-analysis]
./é 1.c:7:3: remark: vectorized loop (vectorization width: 4, interleaved count: 2) [-Rpass]
"""
MCA = """Iterations:        100
Total Cycles:      400
Total uOps:        100
Dispatch Width:    4
[0]   - Divider
[1]   - FP0
Resource pressure per iteration:
[0]    [1]
 -     0.50
"""
OBJDUMP = """  10:\tf2 0f 58 04 c7       \taddsd  (%rdi,%rax,8),%xmm0
  15:\t48 83 c0 01          \tadd    $0x1,%rax
  19:\t75 f5                \tjne    10 <f+0x10>
"""
FACTS = [name for name in dir(Operation) if not name.startswith("_")]


@pytest.mark.parametrize(
    ("read", "report"),
    [(lambda dump: remarks.from_gcc(io.StringIO(dump)), GCC), (remarks.from_clang, CLANG)],
    ids=["gcc", "clang"],
)
def test_remarks_are_read_and_damage_only_loses_some(read, report):
    assert list(read(report)) == [
        remarks.Remark("é 1.c", 2, "complicated access pattern"),
        remarks.Remark("é 1.c", 7, lanes=4),
    ]
    assert all(len(list(read(text))) <= 2 for text in damaged(report))


def test_a_damaged_estimate_is_refused_or_has_cycles():
    assert (mca.read(MCA, "any").cycles, mca.read(MCA, "any").port_cycles) == (4, 0.5)
    for text in damaged(MCA):
        with contextlib.suppress(CtiError):
            assert mca.read(text, "any").cycles > 0


def facts(operation):
    return {name: getattr(operation, name) for name in FACTS}


def test_a_damaged_listing_has_no_more_loops():
    assert len(loops.of(binutils.operations(OBJDUMP))) == 1
    for function in filter(None, map(binutils.operations, damaged(OBJDUMP))):
        assert all(map(facts, function))
        assert len(loops.of(function)) <= 1


@needs_program("objdump")
def test_any_bytes_begin_with_an_instruction():
    chance = random.Random(0)
    codes = {address: chance.randbytes(15) for address in range(300)}
    with contextlib.suppress(CtiError):  # This objdump may not know x86.
        for address, operation in binutils.decode(codes).items():
            assert facts(operation)["end"] == address + len(operation.code)
            assert codes[address].startswith(operation.code)


def test_a_damaged_declaration_is_refused_or_reads(tmp_path):
    whole = "command = 'wc {sources}'\nfeatures.lines = {pattern = '(\\d{1,9}) ', take = 'sum'}\n"
    (file := tmp_path / "lines.toml").write_bytes(f"# \xe9\n{whole}".encode("latin-1"))
    assert Declared.load(file).read("3 a\n4 b").features == {"lines": 7}
    for text in damaged(whole):
        file.write_text(text)
        with contextlib.suppress(InputError):
            assert Declared.load(file).features


def test_a_wide_report_from_windows_is_read_whole(cti, tmp_path):
    header, units, values = NCU_RAW.replace('"f"', '"café"').splitlines()
    others = (',"sm__other.sum"' * 2000, ',""' * 2000, ',"1"' * 2000)
    rows = (row.rpartition(",") for row in (header, units, values))
    report = "".join(f"{a}{more},{b} \r\n" for (a, _, b), more in zip(rows, others, strict=True))
    (file := tmp_path / "raw.csv").write_bytes(report.encode("latin-1"))
    features = cti.json("attach", codelet(tmp_path / "scale"), file)["features"]
    assert features["registers_per_thread"] == 32
