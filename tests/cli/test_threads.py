import pytest

from cti import host
from cti.codelet import folder
from cti.execution import threads
from tests import toy

THREADED = toy.SLOW.replace(
    "        for (int i", "        /* threaded: %s */\n        for (int i"
) % (
    "/* threaded: passes = 1; */ /* serial: passes = 30; */",
    # Waking a thread may take milliseconds on a busy machine.
    '_Pragma("omp parallel for if (n < 0)")',
)
# Sharing `sum` is right on one thread alone. The barrier makes sure that it shows on two.
PARALLEL = """\
void kernel(int n, const double *x, double *y)
{
    static volatile double shared;
    #pragma omp parallel
    {
        double own;
        volatile double *held = &own;
        /* racy: held = &shared; */ /* sound: own = 0; */
        for (int i = 0; i < n; i++) {
            *held = x[i];
            #pragma omp barrier
            #pragma omp critical
            *held *= 2;
            #pragma omp barrier
            #pragma omp single
            y[i] = *held;
        }
    }
}
"""
VARYING_SUM = """\
#include <omp.h>
#include <unistd.h>
void kernel(int n, const double *x, double *y)
{
    double sum = 0;
    #pragma omp parallel for reduction(+:sum)
    for (int i = 0; i < n; i++)
        sum += x[i];
    y[0] = sum; /* sound: ; */
#ifdef _OPENMP
    y[0] += 1e-10 * (getpid() % 1000);
#endif
}
"""


@pytest.fixture
def cti(cti):
    toy.install(cti).environment["OMP_WAIT_POLICY"] = "passive"
    return cti


def by_title(found):
    return {hint["title"]: hint for hint in found["hints"]}


def test_threaded_recipes_count_only_when_asked_for(cti, tmp_path):
    codelet = toy.codelet(tmp_path / "serial", THREADED)
    assert list(by_title(cti.json("hints", codelet))) == ["Serial"]
    assert cti.json("tune", codelet)["space_size"] == 2

    best = cti.json("hints", codelet, "--threads", "--try", 2)["hints"][0]
    assert (best["title"], best["threads"], best["confirmed"]) == ("Threaded", True, True)
    assert best["checks"][-1] == f"{max(2, host.cpu_count())} threads"
    with_threads = cti.json("patch", codelet, "--threads")
    assert "-fopenmp" in with_threads["patch"]
    assert with_threads["trial"]["threads"] == host.cpu_count()

    without = cti.json("hints", codelet)
    assert list(by_title(without)) == ["Serial"]
    assert any("--threads" in note for note in without["notes"])
    patch = cti("patch", codelet)
    assert "-fopenmp" not in patch.stdout
    assert "--threads" in patch.stderr
    for words in ([], ["--threads"]):
        cti("export", codelet, target := tmp_path / f"out{len(words)}", "--best", *words)
        assert ("-fopenmp" in folder.read(target).flags) == bool(words)


def test_a_trial_records_the_number_of_threads(cti, tmp_path):
    cti.environment["OMP_NUM_THREADS"] = "3"
    trials = cti.json("tune", toy.codelet(tmp_path / "serial", THREADED), "--threads")["trials"]
    assert {t["title"]: t["threads"] for t in trials} == {"Baseline": 1, "Serial": 1, "Threaded": 3}


@pytest.mark.parametrize("flags", [["-O2"], ["-O2", "-fopenmp"]])
def test_a_race_that_passes_on_one_thread_is_caught_on_two(cti, tmp_path, flags):
    cti.environment |= {"OMP_NUM_THREADS": "1", "OMP_THREAD_LIMIT": "1"}
    codelet = toy.codelet(tmp_path / "parallel", PARALLEL, n=20, flags=flags)
    hints = by_title(cti.json("hints", codelet, "--try", 2))
    assert hints["Racy"]["status"] == "wrong-output"
    assert hints["Racy"]["message"].startswith("On 2 threads")
    assert (hints["Sound"]["status"], hints["Sound"]["exact"]) == ("ok", True)
    assert "2 threads" in hints["Sound"]["checks"]
    assert "2 threads" in cti("hints", codelet).stdout.partition("Checked on:")[2]


def test_a_race_is_caught_though_the_recipes_compiler_lacks_openmp(cti, tmp_path):
    codelet = toy.codelet(tmp_path / "parallel", PARALLEL.replace("racy", "without_openmp"), n=20)
    hints = by_title(cti.json("hints", codelet, "--try", 2))
    assert hints["Without_openmp"]["status"] == "wrong-output"


def test_a_sum_that_varies_on_threads_does_not_spoil_exactness(cti, tmp_path):
    [hint] = cti.json("hints", toy.codelet(tmp_path / "sum", VARYING_SUM), "--try", 1)["hints"]
    assert hint["exact"]
    assert hint["checks"][-1].endswith("threads")


@pytest.mark.parametrize("fault", ["#error", "y[0] = *(volatile double *)0;", "y[0] = ++calls;"])
def test_a_check_that_the_baseline_fails_is_not_listed(cti, tmp_path, fault):
    source = VARYING_SUM.replace("y[0] += 1e-10 * (getpid() % 1000);", fault)
    codelet = toy.codelet(tmp_path / "sum", f"static int calls;\n{source}")
    [hint] = cti.json("hints", codelet, "--try", 1)["hints"]
    assert hint["status"] == "ok"
    assert not any("threads" in check for check in hint["checks"])


@pytest.mark.parametrize(
    ("text", "is_parallel"),
    [
        ("  #  pragma omp parallel for", True),
        ("#pragma omp \\\r\n  parallel", True),
        ('#define LOOP _Pragma("omp parallel for")', True),
        ("  !$OMP PARALLEL DO", True),
        ("C$OMP PARALLELDO", True),
        ("#pragma omp simd\nint parallel;", False),
        ("// #pragma omp parallel for", False),
    ],
)
def test_directives_are_found_however_they_are_written(tmp_path, text, is_parallel):
    codelet = folder.read(toy.codelet(tmp_path / "any", text))
    assert threads.has_parallel_directives(codelet) == is_parallel
