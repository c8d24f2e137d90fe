"""Other tools' results and problems."""

import contextlib
import copy
import csv
import gzip
import itertools
import json
import os
from pathlib import Path

import jsonschema
import pytest

from cti import documents
from cti.codelet import t1
from cti.codelet.manifest import Tuning
from cti.codelet.space import Space
from cti.errors import InputError
from cti.plugin import discovery
from cti.workflows.searches import result_reading
from tests.driver import array, sample, write_codelet
from tests.web.client import serving

TIMES = {(x, y): 1 + abs(x - 64) / 32 + y for x in (16, 32, 64, 128) for y in (0, 1, 2)}

VECTOR = {"Type": "float", "Size": "ProblemSize[0]", "MemoryType": "Vector"}
PROBLEM = {
    "ConfigurationSpace": {"TuningParameters": [
        {"Name": "GROUP", "Type": "uint", "Values": "[2**i for i in range(3, 5)]", "Default": 16}
    ]},
    "KernelSpecification": {
        "Language": "OpenCL", "KernelName": "twice", "KernelFile": "k.cl", "ProblemSize": [256],
        "GlobalSize": {"X": "1"}, "LocalSize": {"X": "GROUP"}, "GridDivX": ["GROUP"],
        "Arguments": [
            VECTOR | {"Name": "x", "FillType": "Generator", "DataSource": "i + 1"},
            VECTOR | {"Name": "y", "AccessType": "WriteOnly", "FillValue": 0},
        ],
        "ReferenceArguments": [{"TargetName": "y", "FillType": "Generator", "DataSource": "2*i+2"}],
    },
}  # fmt: skip
T4 = {"metadata": {"timeunit": "ms"}, "results": [
    {"configuration": {"x": 16, "mode": "fast"}, "times": {"runtimes": [1.5]},
     "measurements": [{"name": "Time", "value": "1,5"}]},
    {"configuration": {"x": "32", "mode": "safe"}, "invalidity": "Runtime"},
]}  # fmt: skip
KTT = {"Metadata": {"TimeUnit": "Microseconds"}, "Results": [
    {"Configuration": [{"Name": "x", "Value": x}, {"Name": "mode", "Value": mode}],
     "Status": status, "TotalDuration": 1500, "ComputationResults": [{"ProfilingData": {}}]}
    for x, mode, status in [(16, "fast", "Ok"), (32, "safe", "ComputationFailed")]
]}  # fmt: skip
ODD_VALUES = [None, True, -1, 0, 10**400, float("nan"), "", "\0", "9**99", [], [[]], [None], {}]


def places(value):
    """The keys that lead to each value inside it."""
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    return [[key, *inner] for key in keys for inner in [[], *places(value[key])]]


def edited(document, keys, value):
    table = document = copy.deepcopy(document)
    for key in keys[:-1]:
        table = table[int(key) if isinstance(table, list) else key]
    table[keys[-1]] = value
    return document


def read_problem(folder, problem):
    (folder / "k.cl").touch()
    (folder / "problem.json").write_text(json.dumps(problem))
    (folder / "converted").mkdir(exist_ok=True)
    return t1.read(folder / "problem.json", folder / "converted")


def results_in(path):
    [(found, _)] = result_reading.by_device(path, None)
    return [(result.parameters, result.status, result.seconds) for result in found.results]


@pytest.fixture
def data():
    if not (folder := Path(os.environ.get("CTI_TEST_DATA", "/nowhere"), "formats")).is_dir():
        pytest.skip("CTI_TEST_DATA names no folder with other tools' files")
    return folder


def cache(path, device, scale=1, closed=True, names=("x", "y")):
    """As Kernel Tuner writes one: a line at a time."""
    heading = {"device_name": device, "kernel_name": "k", "problem_size": [8, 8]}
    heading |= {"tune_params_keys": names, "tune_params": {n: [] for n in names}, "cache": {}}
    lines = []
    for values, time in TIMES.items():
        entry = dict(zip(names, values, strict=True)) | {"time": scale * time, "GFLOP/s": 1 / time}
        entry |= {"time": "CompilationFailedConfig"} if values == (128, 2) else {}
        lines.append(f'\n"{values[0]},{values[1]}": {json.dumps(entry)},')
    text = json.dumps(heading, indent="")[:-3] + "".join(lines)
    path.write_text(text[:-1] + "}\n}" if closed else text)
    return path


def test_results_need_no_source_and_replay_with_the_other_devices_as_history(cti, tmp_path):
    whole = cache(tmp_path / "a.json", "GPU <A>")
    (packed := tmp_path / "b").write_bytes(gzip.compress(cache(tmp_path / "b", "", 9).read_bytes()))
    packed.chmod(0o444)
    assert cti.json("results", "import", whole, "--codelet", "k")["imported"] == 12
    assert cti.json("results", "import", whole, "--codelet", "k")["imported"] == 0
    cti("results", "import", packed, "--codelet", "k", "--device", "B")

    tuned = cti.json("tune", "k", "--replay", "B", "--budget", "2")
    assert (tuned["trials"][0]["parameters"], tuned["space_size"]) == ({"x": 64, "y": 0}, 12)
    assert tuned["best"]["seconds"] == pytest.approx(9e-3)
    blind = cti.json("tune", "k", "--replay", "B", "--no-history", "--maximize", "GFLOP/s")
    assert (blind["history"], blind["best"]["objectives"]) == (0, {"GFLOP/s": 1})
    assert len(cti.json("show", "k")["trials"]) == 24
    assert "no source" in cti.refuses("run", "k")
    assert "GPU <A>" in cti.refuses("tune", "k", "--replay", "C")
    with serving(cti) as server:
        page = server.signed_in().get("/codelets/k/", tuned_on=1)
        assert "x=64, y=0" in page.text
        assert "Importance" in page.text
        assert "GPU <A>" not in page.body


@pytest.mark.parametrize(("cut", "count"), [(0, 12), (20, 11)])
def test_an_interrupted_cache_gives_its_whole_results(tmp_path, cut, count):
    text = cache(path := tmp_path / "open.json", "A", closed=False).read_text()
    path.write_text("\ufeff" + text[: len(text) - cut], newline="\r\n")
    document, was_open = documents.read(path)
    assert was_open
    assert len(discovery.formats.named("cache").read(document).results) == count


def test_a_bad_file_gets_its_reason_and_stores_nothing(cti, tmp_path):
    cti("results", "import", cache(tmp_path / "good.json", "A"), "--codelet", "k")
    result = {
        "configuration": {"x": 1},
        "measurements": [{"name": "time", "value": 1, "unit": "d"}],
    }
    for text, name, words in [
        ('{"a": 1}', "new", "known format"),
        ("x,time\n1,2", "new", 'Name it "seconds"'),
        ('{"results": [1,]}', "new", "Remove the comma"),
        (json.dumps({"results": [result]}), "new", 'unit of time "d"'),
        (cache(tmp_path / "other", "B", names=("x", "z")).read_text(), "k", 'parameter "z"'),
    ]:
        (tmp_path / "bad").write_text(text)
        assert words in cti.refuses("results", "import", tmp_path / "bad", "--codelet", name)
    assert (cti.names(), len(cti.json("show", "k")["trials"])) == (["k"], 12)


def test_exports_come_back_whole_and_suit_their_own_tools(cti, tmp_path, data):
    cti("results", "import", cache(tmp_path / "in.json", "A"), "--codelet", "k")
    for kind in ("t4", "cache", "csv"):
        done = cti.json("results", "export", "k", tmp_path / f"{kind}.json", "--format", kind)
        assert done["exported"] == 12
    rows = list(csv.DictReader((tmp_path / "csv.json").read_text().splitlines()))
    for kind in ("t4", "cache"):
        found = discovery.formats.named(kind).read(documents.read(tmp_path / f"{kind}.json")[0])
        assert [(r.status, r.seconds or 0) for r in found.results] == [
            (row["status"], pytest.approx(float(row["seconds"] or 0))) for row in rows
        ]
    schema = json.loads((data / "schemas" / "t4-results.json").read_text())
    jsonschema.validate(json.loads((tmp_path / "t4.json").read_text()), schema)
    _, facts = pytest.importorskip("kernel_tuner").tune_kernel(
        "k", "__global__ void k() {}", [8, 8], [], {"x": [16, 32, 64, 128], "y": [0, 1, 2]},
        block_size_names=["x"], cache=str(tmp_path / "cache.json"), simulation_mode=True,
    )  # fmt: skip
    assert facts["best_config"]["time"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("file", "kind", "count", "first_seconds"),
    [
        ("kernel_tuner/test_cache_file.json", "cache", 15, 40.736e-6),
        ("kernel_tuner/test_cache_time_energy.json", "cache", 15, 3.1654e-3),
        ("ktt/SimulationInput.json", "ktt", 4, 96.256e-6),
        ("ktt/SimulationInput_converted.json", "t4", 4, 96.256e-6),
        ("ktt/pnpoly_3090.json.gz", "ktt", 4092, 46.2687e-3),
        ("t4/convolution_A6000_T4.json.gz", "t4", 2442, 6.2883e-3),
        ("t4/pnpoly_RTX_2080_Ti_T4.json.gz", "t4", 4092, 52.5076e-3),
    ],
)
def test_public_results_load_with_their_counts_and_units(data, file, kind, count, first_seconds):
    found = discovery.formats.named(kind).read(documents.read(data / file)[0]).results
    assert (len(found), found[0].seconds) == (count, pytest.approx(first_seconds, rel=1e-4))


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("CoulombSum2dScript", 14784),
        ("KernelTuningCudaScript", 4),
        ("TRIAD-CAFF", 4320),
        ("convolution_milo", 4362),
        ("gemm_milo", 116928),
        ("hotspot_milo", 82984),
    ],
)
def test_public_problems_load_as_spaces(data, tmp_path, name, size):
    found, notes = t1.read(data / "t1" / f"{name}.json", tmp_path)
    tuning = Tuning(constraints=found.constraints, parameters=found.values)
    assert Space.of(tuning, found.sizes).size == size
    assert "a space alone" in notes[0]


def test_a_problem_with_its_kernel_is_tuned_against_its_reference(cti, tmp_path, opencl):
    (path := tmp_path / "twice.json").write_text(json.dumps(PROBLEM))
    assert "a space alone" in cti("import", path).stdout
    (tmp_path / "k.cl").write_text(
        "__kernel void twice(__global const float *x, __global float *y)\n"
        "{ y[get_global_id(0)] = x[get_global_id(0)] * GROUP / 4; }\n"
    )
    trials = cti.json("tune", path)["trials"]
    assert [(t["parameters"]["GROUP"], t["status"]) for t in trials] == [
        (16, "wrong-output"),
        (8, "ok"),
    ]


@pytest.mark.parametrize(
    ("keys", "value", "words"),
    [
        (
            "ConfigurationSpace TuningParameters 0 Name",
            None,
            r"TuningParameters\[0\].Name: .* missing",
        ),
        ("ConfigurationSpace TuningParameters 0 Values", 4, r"\[0\].Values, of GROUP: give a list"),
        ("ConfigurationSpace Conditions", [{"Expression": "a &&"}], r"Conditions\[0\].Expression"),
        ("KernelSpecification LocalSize X", "GROUP[", "KernelSpecification.LocalSize.X: "),
        ("KernelSpecification Arguments 1 Type", "custom", r"Arguments\[1\].Type: "),
        ("KernelSpecification Arguments 0 FillType", "Script", r"Arguments\[0\].FillType: "),
        ("KernelSpecification Arguments 0 DataSource", "j", r"Arguments\[0\].DataSource: "),
    ],
)
def test_a_fault_in_a_problem_names_its_key(tmp_path, keys, value, words):
    with pytest.raises(InputError, match=words):
        read_problem(tmp_path, edited(PROBLEM, keys.split(), value))


def test_any_value_under_any_key_is_taken_or_refused_with_a_message(tmp_path):
    """In a problem, and in each kind of results."""
    cached = json.loads(cache(tmp_path / "a.json", "A").read_text())
    cached["cache"] = {"16,0": cached["cache"]["16,0"] | {"times": [1, 2]}}
    for document in (PROBLEM, cached, T4, KTT):
        for keys, value in sample(itertools.product(places(document), ODD_VALUES), 150):
            (path := tmp_path / "odd.json").write_text(json.dumps(edited(document, keys, value)))
            with contextlib.suppress(InputError):
                if document is PROBLEM:
                    read_problem(tmp_path, json.loads(path.read_text()))
                else:
                    json.dumps(results_in(path), allow_nan=False)


@pytest.mark.parametrize(
    "content",
    [
        b"x,mode,seconds\n16,fast,0.0015\n32,safe,\n",
        "Größen;;\r\n;;\r\nx;mode;Time (ms);\r\n16;fast;1,5;\r\n32;safe;failed;".encode("cp1252"),
        'sep=\t\nx\tmode\tStatus\ttime_us\n16\t"fast"\tOK\t1500\n32\tsafe\tcrashed\n'.encode(
            "utf-16"
        ),
        b',x,mode,seconds\n0,16,fast,"0,0015"\n1,32,safe,\n',
        gzip.compress(json.dumps(T4, indent=2).replace("\n", "\r\n").encode("utf-16")),
        json.dumps(KTT | {"Note": "Größen"}, ensure_ascii=False).encode("latin-1"),
    ],
    ids=["plain", "spreadsheet", "tabs", "pandas", "T4", "KTT"],
)
def test_results_as_people_save_them_are_the_same(tmp_path, content):
    (tmp_path / "results").write_bytes(content)
    assert results_in(tmp_path / "results") == [
        ({"x": 16, "mode": "fast"}, "ok", 0.0015),
        ({"x": 32, "mode": "safe"}, "crashed", None),
    ]


def test_a_time_that_measured_nothing_is_a_failure():
    entries = [
        {"configuration": {"x": x}, "measurements": [{"name": "time", "value": time, "unit": "ms"}]}
        for x, time in enumerate([0, float("nan"), float("inf"), 2])
    ]
    found = discovery.formats.named("t4").read({"results": entries}).results
    assert [result.seconds for result in found] == [None, None, None, 0.002]
    with pytest.raises(ValueError, match="result 5: the key 'configuration'"):
        discovery.formats.named("t4").read({"results": [*entries, {}]})


def test_results_go_with_their_kernel_and_hints_do_not_pass_for_configurations(cti, tmp_path):
    def kernel(**parameters):
        source, tuning = "void kernel(double *out) { *out = 1; }", {"parameters": parameters}
        return write_codelet(
            tmp_path / "k", source, arguments=[array("out", "out", [1])], tuning=tuning
        )

    cti("results", "import", cache(tmp_path / "a.json", "A"), "--codelet", "k")
    assert '"z"' in cti.refuses("import", kernel(x=[16], y=[0], z=[1, 2]))
    cti("import", kernel(x=[32], y=[0], z=[1]))
    assert cti.json("tune", "k", "--replay", "A")["space_size"] == 12
    assert "seconds/(x-x)" in cti.refuses(
        "tune", "k", "--replay", "A", "--minimize", "seconds/(x-x)"
    )

    baseline = cti.json("run", "k")
    cti("hints", "k", "--try", "1")
    cti("results", "export", "k", out := tmp_path / "out.json", "--format", "t4", "--device", "cpu")
    own = [t for t in cti.json("show", "k")["trials"] if t["device"] == baseline["device"]]
    baselines = [trial for trial in own if trial["title"] == "Baseline"]
    assert len(json.loads(out.read_text())["results"]) == len(baselines) < len(own)

    cti("results", "export", "k", table := tmp_path / "out.csv", "--device", "cpu")
    for path in (out, table):
        assert cti.json("results", "import", path, "--codelet", "k")["imported"] == 0
    assert "left out" in cti("results", "import", table, "--codelet", "other").stderr
    assert len(cti.json("show", "other")["trials"]) == len(baselines)


def test_a_time_in_quotes_is_a_time_and_an_unknown_status_is_refused():
    cached = {"tune_params_keys": ["x"], "cache": {"1": {"x": 1, "time": "2.5"}}}
    assert discovery.formats.named("cache").read(cached).results[0].seconds == 0.0025
    for time, words in [("2,500", "ambiguous"), ("2.5 ms", "without a unit")]:
        with pytest.raises(ValueError, match=words):
            discovery.formats.named("cache").read(edited(cached, ["cache", "1", "time"], time))
    entry = {"configuration": {"x": 1}, "measurements": [{"name": "time", "value": 2, "unit": "s"}]}
    t4 = discovery.formats.named("t4")
    assert t4.read({"results": [entry | {"invalidity": " Correct "}]}).results[0].seconds == 2
    with pytest.raises(ValueError, match="result 1: the status 'fine' is not known"):
        t4.read({"results": [entry | {"invalidity": "fine"}]})


def test_a_file_of_results_holds_one_problem_size(cti, tmp_path):
    small, large = cache(tmp_path / "a.json", "A"), cache(tmp_path / "b.json", "A", 4)
    large.write_text(large.read_text().replace("[\n8,\n8\n]", "[8, 32]"))
    for path in (small, large):
        cti("results", "import", path, "--codelet", "k")
    export = ["results", "export", "k", out := tmp_path / "out.json", "--format", "cache"]
    assert "--size among: 8,32; 8,8" in cti.refuses(*export)
    cti(*export, "--size", "8,32")
    written = json.loads(out.read_text())
    assert (written["problem_size"], written["cache"]["64,0"]["time"]) == (
        [8, 32],
        pytest.approx(4),
    )


def times_in(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "r.csv").write_text(text, encoding)
    groups = result_reading.by_device(path, None)
    return [(r.parameters, r.seconds) for found, _ in groups for r in found.results]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-16-le"])
@pytest.mark.parametrize(
    "text",
    [
        "\tA\tDEVICE\tseconds\tregs\n\t1\t2\t0.5\t32\n\t3\t4\t0.25\t40\n",
        "A,DEVICE,seconds\n1,2,0.5\n\ufeffA,DEVICE,seconds\n3,4,0.25",
        "Run time\nA;DEVICE;Status;Time (ms)\n1;2;ok;500\n3;4;ok;250\n",
        '{"tune_params_keys": ["A", "DEVICE"], "cache": {'
        '\n "1": {"A": 1, "DEVICE": 2, "time": 500},'
        '\n "2": {"A": 3, "DEVICE": 4, "time": 250}}}',
    ],
)
def test_results_keep_their_columns_however_they_are_saved(tmp_path, text, encoding):
    wanted = [({"A": 1, "DEVICE": 2}, 0.5), ({"A": 3, "DEVICE": 4}, 0.25)]
    assert times_in(tmp_path, text, encoding) == wanted


def test_a_failure_among_words_is_no_header(tmp_path):
    found = times_in(tmp_path, "A,time (ms)\nx,500\nz,RuntimeFailedConfig\nq,250\n")
    assert found == [({"A": "x"}, 0.5), ({"A": "z"}, None), ({"A": "q"}, 0.25)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A,B,seconds\nx,y,1\nz,w,runtime_error\nq,r,2\n", "line 3: the status 'runtime_error'"),
        ("A,B,seconds\n1,2,1\nB,A,seconds\n3,4,1\n", "line 3: it is a header unlike"),
        ("A,B,seconds\n1,2,1\n3,4\n", "line 3: it ends before its time"),
        ("A,B,seconds\n1,2,1\n3,4,", "line 3: the file seems cut off"),
        ("A,seconds,regs\n1,0.25,32\n3,0.", "line 3: the file seems cut off"),
        ("A,A,seconds\n1,2,1\n", 'two columns are named "A"'),
        ("A,time\n1,2\n", "has no unit"),
    ],
)
def test_a_doubtful_table_of_results_is_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        times_in(tmp_path, text)


def test_a_problem_needs_its_global_size_only_where_it_is_used(tmp_path):
    problem = edited(PROBLEM, ["KernelSpecification", "GlobalSize"], None)
    assert [*map(list, read_problem(tmp_path, problem)[0].launch()[:2])] == [[256], [16]]
    with pytest.raises(InputError, match=r"GlobalSize\.X: the key is missing"):
        read_problem(tmp_path, edited(problem, ["KernelSpecification", "GridDivX"], None))
