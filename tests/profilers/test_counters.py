"""The counters' tools where they run here, and their reports in each documented form."""

import contextlib
import math
import subprocess

import pytest
from cti_plugins.profilers.counters import perf
from cti_plugins.profilers.counters.cachegrind import Cachegrind
from cti_plugins.profilers.counters.likwid import Likwid
from cti_plugins.profilers.counters.maqao import Maqao
from cti_plugins.profilers.counters.ncu import Ncu
from cti_plugins.profilers.counters.numbers import number
from cti_plugins.profilers.counters.nvml import Nvml
from cti_plugins.profilers.counters.perf import Perf

from cti import cache
from cti.confinement import methods
from cti.errors import UnavailableError
from tests.driver import needs_program
from tests.profilers.damage import damaged
from tests.profilers.staging import doubling, staged

READERS = (Perf, Likwid, Cachegrind, Ncu, Nvml, Maqao)

PERF = {"cycles": 2_000_000, "instructions_per_cycle": 1.5, "cpu_seconds": 1.2345}
PERF_PLAIN = """
 Performance counter stats for './a.out':

          1,234.50 msec task-clock                #    0.998 CPUs utilized
         2,000,000      cycles:u                  #    0.002 GHz           (83.33%)
         3,000,000      instructions:u            #    1.50  insn per cycle
   <not supported>      branch-misses

       1.250000000 seconds time elapsed
"""
PERF_SEPARATED = """# started on Thu Jan  1 00:00:00 2026

1234.50;msec;task-clock;1234500000;100.00;0.998;CPUs utilized
2000000;;cpu_core/cycles/u;1234500000;83.33;;
<not counted>;;cpu_atom/cycles/u;0;0.00;;
3000000;;instructions;0.12%;1234500000;100.00;1.50;insn per cycle
"""
PERF_INTERVALS = """#           time             counts unit events
     1.000100000 CPU0          1,500,000      cycles
     2.000200000 CPU0            500,000      cycles
"""
PERF_HYBRID = """ Performance counter stats for './a.out':

             1,000      cpu_atom/cycles/        #    0.8 GHz          ( +-  0.12% )  (25.00%)
             2,000      cpu_core/cycles/        #    1.6 GHz                         (75.00%)
             2,001      cpu_core/cycles/                                             (75.00%)
"""
PERF_WHOLE_HYBRID = PERF_HYBRID.replace("./a.out", "system wide")
PERF_JSON = '{"counter-value" : "7,000000", "unit" : "", "event" : "cycles", "pcnt-running" : 9,00}'

LIKWID = {"instructions": 4000, "instructions_per_cycle": 2, "l2_miss_share": 0.3}
LIKWID |= {"counted_flops_per_second": 3e9}
LIKWID_TABLES = """CPU name:\tSome processor
Group 1: CUSTOM
+-----------------------+---------+------------+------------+
|         Event         | Counter | HWThread 0 | HWThread 1 |
+-----------------------+---------+------------+------------+
|   INSTR_RETIRED_ANY   |  FIXC0  |       1000 |       3000 |
| CPU_CLK_UNHALTED_CORE |  FIXC1  |       1000 |       1000 |
+-----------------------+---------+------------+------------+

|          Event         | Counter |  Sum |  Min |  Max |  Avg |
| INSTR_RETIRED_ANY STAT |  FIXC0  | 4000 | 1000 | 3000 | 2000 |

|      Metric      |  HWThread 0  | HWThread 1 |
|   DP [MFLOP/s]   | 1.000000e+03 |  2000.0000 |
| AVX DP [MFLOP/s] |     500.0000 |          - |
|   L2 miss ratio  |       0.2000 |     0.4000 |
"""
LIKWID_CSV = """STRUCT,Info,3,,
TABLE,Region set up,Group 1 Metric,CUSTOM,2
Metric,HWThread 0,,,
Runtime (RDTSC) [s],0.1000,,,
L2 miss ratio,0.9000,,,
TABLE,Region solve,Group 1 Raw,CUSTOM,2
Event,Counter,HWThread 0,,
RETIRED_INSTRUCTIONS,PMC0,4000,,
TABLE,Region solve,Group 1 Metric,CUSTOM,4
Metric,HWThread 0,,,
Runtime (RDTSC) [s],2.0000,,,
CPI,0.5000,,,
DP [MFLOP/s],3000.0000,,,
L2 miss ratio,0.3000,,,
"""

NCU = {"counted_seconds": 4e-3, "sm_busy_share": 0.4, "dram_busy_share": 0.8}
NCU_TEXT = """[7] a.out@127.0.0.1
  first(float *) (8, 1, 1)x(64, 1, 1), Context 1, Stream 7, Device 0, CC 9.0
    Memory Throughput                 %        85.00
    DRAM Throughput                   %        80.00
    Duration                         us     1,000.00
    Compute (SM) Throughput           %        10.00
  second(float *), 2021-Jan-01 00:00:00, Context 1, Stream 7
    Duration                    msecond         3,00
    SM [%]                            %        50,00
"""
NCU_SUMMARY = """  first (8, 1, 1)x(64, 1, 1), Device 0, CC 9.0, Invocations 4
    DRAM Throughput                   %      70.00      90.00      80.00
    Duration                         ms       0.90       1.10       1.00
    Compute (SM) Throughput           %      30.00      50.00      40.00
"""
NCU_CSV = """==PROF== Connected to process 7
"ID","Process ID","Kernel Name","Section Name","Metric Name","Metric Unit","Metric Value"
"0","7","f(int, int)","GPU Speed Of Light Throughput","Duration","ns","4,000,000"
"0","7","f(int, int)","GPU Speed Of Light Throughput","Memory Throughput","byte/s","1,500"
"0","7","f(int, int)","Memory Workload Analysis","L2 Hit Rate","%","25.00"
"""
NCU_RAW = """"ID","Process ID","Kernel Name","gpu__time_duration.sum","launch__registers_per_thread"
"","","","us","register/thread"
"0","7","f","12.50","32"
"""

CQA = {"cqa_cycles_per_iteration": 4, "cqa_vector_share": 0.25, "cqa_vectorized_speedup": 2}
CQA_TEXT = """Section 1.1.1: Binary loop #3
Your loop is not vectorized.
Overall L1: 9.00
Section 1.2.1: Binary (unrolled and/or vectorized) loop #4
The loop is defined in /src/kernel.c:5-7.
6% of peak computational performance is used (2.00 out of 32.00 FLOP per cycle (GFLOPS @ 1GHz))
By vectorizing your loop, you can lower the cost of an iteration from 4.00 to 2.00 cycles \
(2.00x speedup).
Vectorization ratios
INT
all    : 0%
INT+FP
all    : 25%
Vector efficiency ratios
all    : 40%
"""
CQA_CSV = (
    "Function name;ID;Vec. ratio (%): all;[L1] Nb cycles: min;"
    "[L1] Nb cycles if fully vectorized: min\nf;3;NA;1.00;1.00\nf;4;25.00;4.00;2.00\n"
)
SMI = "name, power.draw [W], utilization.gpu [%]\nA, 100.00 W, [N/A]\nA, 200.00 W, 50 %\nA, 3"

REPORTS = {
    "perf": (Perf, PERF_PLAIN, PERF | {"counted_seconds": 1.25}),
    "perf in German": (Perf, PERF_PLAIN.translate(str.maketrans(",.", ".,")), PERF),
    "perf in French": (Perf, PERF_PLAIN.translate(str.maketrans(",.", "\u202f,")), PERF),
    "perf -x;": (Perf, PERF_SEPARATED, PERF),
    "perf -x, in German": (Perf, PERF_SEPARATED.translate(str.maketrans(";.", ",,")), PERF),
    "perf -I": (Perf, PERF_INTERVALS, {"cycles": 2e6}),
    "perf on two kinds of core": (Perf, PERF_HYBRID, {"cycles": 1750}),
    "perf -a on two kinds of core": (Perf, PERF_WHOLE_HYBRID, {"cycles": 3000}),
    "perf -j in German": (Perf, PERF_JSON, {"cycles": 7}),
    "likwid": (Likwid, LIKWID_TABLES, LIKWID),
    "likwid -O -m": (Likwid, LIKWID_CSV, LIKWID),
    "ncu": (Ncu, NCU_TEXT, NCU),
    "ncu's summary": (Ncu, NCU_SUMMARY, NCU),
    "ncu --csv": (Ncu, NCU_CSV, {"memory_bytes_per_second": 1500, "l2_miss_share": 0.75}),
    "ncu's raw CSV": (Ncu, NCU_RAW, {"counted_seconds": 12.5e-6, "registers_per_thread": 32}),
    "CQA": (Maqao, CQA_TEXT, CQA),
    "CQA's CSV": (Maqao, CQA_CSV, CQA),
    "nvidia-smi": (Nvml, SMI, {"watts": 150, "gpu_busy_share": 0.5}),
}


@pytest.mark.parametrize(("reader", "report", "expected"), REPORTS.values(), ids=REPORTS)
def test_a_report_is_read_by_its_tools_reader_alone(reader, report, expected):
    profile = reader().read(report)
    assert {name: profile.features[name] for name in expected} == pytest.approx(expected)
    assert profile.report == report
    assert set(profile.features) <= {feature.name for feature in reader.features}
    assert [other for other in READERS if other().read(report)] == [reader]


@pytest.mark.parametrize(("reader", "report", "_"), REPORTS.values(), ids=REPORTS)
def test_a_report_that_is_cut_short_gives_a_profile_or_a_sentence(reader, report, _):
    for end in range(len(report)):
        try:
            reader().read(report[:end])
        except ValueError as error:
            assert str(error).startswith("it")  # noqa: PT017


@pytest.mark.parametrize(("reader", "report", "_"), REPORTS.values(), ids=REPORTS)
def test_a_damaged_report_gives_finite_features_or_a_sentence(reader, report, _):
    for text in damaged(report):
        try:
            profile = reader().read(text)
        except ValueError as error:
            assert str(error).startswith("it")  # noqa: PT017
        else:
            assert not profile or all(map(math.isfinite, profile.features.values()))


def test_what_perf_could_not_count_is_absent_and_named():
    profile = Perf().read(PERF_PLAIN)
    assert "branch_miss_share" not in profile.features
    assert profile.notes == ["perf could not count branch-misses."]


def test_numbers_are_read_in_any_locale():
    written = ("1,234", "1.234", "12,34,567", "1'234.5", "0,125", "1,23", "n/a")
    assert list(map(number, written)) == [1234, 1234, 1234567, 1234.5, 0.125, 1.23, None]


@needs_program("perf")
@pytest.mark.parametrize("options", [[], ["-x,"], ["-x;", "-r2"], ["-j"]])
def test_the_real_perfs_reports_are_read(options):
    command = ["perf", "stat", *options, "-e", "task-clock,page-faults", "true"]
    if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
        pytest.skip(done.stderr)
    assert Perf().read(done.stderr).features.keys() >= {"cpu_seconds", "page_faults"}


@needs_program("perf")
def test_perf_counts_or_names_the_simulation(tmp_path, monkeypatch):
    with staged(doubling(tmp_path, 1000)) as stage:
        if Perf().diagnose()[0].works:
            assert Perf().measure(stage).features["instructions"] > 1000
            return
        with pytest.raises(UnavailableError, match="cachegrind") as refusal:
            Perf().measure(stage)
        if "finds no hardware" in str(refusal.value):
            monkeypatch.setattr(perf, "EVENTS", ["page-faults:u"])
            assert 0 < Perf().measure(stage).features["page_faults"] < 1


@needs_program("likwid-perfctr")
def test_likwid_counts_or_names_the_simulation(tmp_path):
    with staged(doubling(tmp_path, 1000)) as stage:
        try:
            assert Likwid().measure(stage).features["instructions"] > 1000
        except UnavailableError as error:
            assert "cachegrind" in str(error)  # noqa: PT017


@needs_program("valgrind")
def test_the_simulation_counts_one_call_of_a_confined_native_build(tmp_path):
    n = 40_000
    with (
        contextlib.nullcontext() if methods.problem() else cache.confined(),
        staged(doubling(tmp_path, n, flags=["-O1", "-march=native"])) as stage,
    ):
        features = Cachegrind().measure(stage).features
    assert 4 * n < features["instructions"] < 8 * n
    assert features["l1_misses"] == pytest.approx(16 * n / 64, rel=0.02)
    assert features["l1_miss_share"] == pytest.approx(1 / 8, rel=0.02)


@needs_program("valgrind")
def test_the_real_cachegrinds_summary_and_file_agree(tmp_path):
    options = ["--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=out"]
    done = subprocess.run(
        ["valgrind", *options, "true"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    file = (tmp_path / "out").read_text()
    features = Cachegrind().read(done.stderr).features
    assert features["l1_misses"] > 0
    assert features == Cachegrind().read(file).features
    with pytest.raises(ValueError, match="ends before its totals"):
        Cachegrind().read(file[: len(file) // 2])
