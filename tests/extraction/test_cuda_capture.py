"""CUDA programs. Without a GPU, their builds are recorded and their kernels' sources compiled."""

import json
import subprocess
import sys

import pytest
from cti_plugins.profilers.work import counting

from cti.codelet import folder as codelet_folder
from cti.errors import InputError
from cti.extraction.gpu import campaign, code
from cti.extraction.gpu.cuda_sources import CudaSources
from cti.extraction.probing import Prober
from cti.extraction.tree import Tree
from cti.program import units, workspace
from cti.program.commands import Commands
from tests.driver import array, needs_program, write_codelet
from tests.extraction import folders

BLUR = "field::blur<double, 4, (field::Edge)1>"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = folders.copy_of("swarm", tmp_path_factory.mktemp("cuda"))
    with workspace.copied(Commands(folder, "make", ("./swarm",))) as copy:
        build = Prober(copy, 0, None).build()
        yield copy, build, CudaSources(copy, list(build.units.values()))


def test_nvccs_options_are_read_in_all_their_spellings(tmp_path):
    (tmp_path / "more").write_text("--include-path=inc -fmad false")
    words = (
        "nvcc -O3 -arch sm_80 -Xcompiler -fPIC -DA=1,B --define-macro C=2 -std c++17 -lineinfo "
        "-use_fast_math --options-file more -x cu -c kernel.cpp -o kernel.o"
    )
    command = units.parse(tmp_path, words.split())
    (unit,) = command.units
    assert (unit.language, unit.includes, command.links) == ("cuda", (tmp_path / "inc",), False)
    assert unit.flags == ("-DA=1", "-DB", "-DC=2", "--std=c++17", "--use_fast_math", "--fmad=false")


@needs_program("c++filt")
@pytest.mark.parametrize(
    ("symbol", "entry"),
    [
        ("totals", "totals"),
        ("_Z4push6Bodiesf", "push"),
        ("_ZN12_GLOBAL__N_14stepEPFffE", "step"),
        ("_ZN5field4blurIdLi4ELNS_4EdgeE1EEEvPKT_PS2_i", BLUR),
    ],
)
def test_a_symbol_gives_the_kernels_name_with_its_template_arguments(symbol, entry):
    assert code.entry_of(symbol) == entry


@needs_program("nvcc")
def test_the_build_is_recorded_and_links_the_shared_runtime(built):
    copy, build, _ = built
    assert campaign.may_launch(build)
    assert {copy.name(path): unit.flags for path, unit in build.units.items()} == dict.fromkeys(
        ["src/main.cu", "src/kernels.cu"], ("--std=c++17", "-DDAMPING=0.5f", "-DROUNDS=3")
    )
    assert b"not found" not in (needed := folders.shell("ldd swarm", copy.root))
    assert b"libcudart.so" in needed


@needs_program("nvcc")
@pytest.mark.parametrize(("entry", "variables"), [("push", ["pull"]), ("totals", []), (BLUR, [])])
def test_a_kernel_without_the_hosts_code_compiles_with_nvrtc(built, tmp_path, entry, variables):
    pytest.importorskip("cupy")
    from cti_plugins.backends import accelerator, cuda
    from cti_plugins.backends.cuda import compiling as cuda_compiling

    copy, _, sources = built
    ((lean, *_),) = sources.codes(entry).values()
    tree = Tree(copy.root, copy.mirror, lean.units, lean.texts)
    keys = {"entry": entry, "flags": lean.units[0].flags, "launch": {"global": [32], "local": [32]}}
    names = [tree.name(unit.source) for unit in lean.units]
    write_codelet(tmp_path, "", language="cuda", sources=names, compiler="nvrtc", **keys)
    tree.write(tmp_path)
    program = accelerator.lay_out(codelet_folder.read(tmp_path), cuda.UNIT)
    assert code.entry_of(cuda_compiling.compile_kernel(program, "sm_80").symbols[entry]) == entry
    assert lean.variables == variables


def test_work_is_counted_behind_a_structs_pointers_and_with_constants(tmp_path):
    source = """
        struct Span { int count; float *values; };
        __constant__ int passes;
        __global__ void kernel(Span span) {
            for (int pass = 0; pass < passes; pass++)
                if (threadIdx.x < span.count) span.values[threadIdx.x] += 1;
        }"""
    arguments = [
        array("span", "in", [4], "int32", fill=5, memory="value", pointers=[[8, "values", 4]]),
        array("passes", "in", [1], "int32", fill=3, memory="constant"),
        array("values", "inout", [6], "float32", memory="indirect"),
    ]
    keys = {"language": "cuda", "arguments": arguments, "launch": {"global": [8], "local": [8]}}
    write_codelet(tmp_path, source, file="kernel.cu", **keys)
    work = counting.count(codelet_folder.read(tmp_path))
    assert (work.flops, work.distinct_bytes) == (5 * 3, 2 * 5 * 4 + 4)

    for change, message in [
        ({"pointers": [[8, "value", 0]]}, 'Did you mean "values"'),
        ({"pointers": [[12, "values", 0]]}, "past its 16 bytes"),
        ({"block": ["all", 0]}, "lies in no block"),
    ]:
        keys["arguments"] = [arguments[0] | change, *arguments[1:]]
        with pytest.raises(InputError, match=message):
            codelet_folder.read(write_codelet(tmp_path, source, file="kernel.cu", **keys))


@needs_program("nvcc")
def test_templates_structs_inner_pointers_and_constants_replay(cti, cuda, tmp_path):
    folder = folders.copy_of("swarm", tmp_path)
    report = folders.run_in(folder, cti, "extract", "make", "./swarm")
    left_out, found = (folders.by_function(report[key]) for key in ("left_out", "codelets"))
    assert found.keys() == {"push", "totals", BLUR}, left_out
    assert "__device__ variable visits" in left_out["visit"]["reason"]
    assert (found["push"]["calls"], found["push"]["file"]) == (3, "src/kernels.cu")

    assert cti.json("profile", "swarm-push")["features"]["flops"] == 5 * 65536
    for one in found.values():
        cti("export", one["name"], tmp_path / one["name"])
        folders.shell("make", tmp_path / one["name"])  # It checks its outputs.
        hints = cti.json("hints", one["name"], "--try", "1")["hints"]
        assert [hint["status"] for hint in hints if hint["status"]] == ["ok"]
    hints = cti.json("hints", found[BLUR]["name"])["hints"]
    assert any("src/main.cu:28" in line for hint in hints for line in hint["in_program"])


def test_a_block_of_python_gives_cupys_kernels(cti, cuda):
    script = folders.PROGRAMS / "cupy_script.py"
    done = subprocess.run([sys.executable, script], env=cti.environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    found = json.loads(done.stdout)
    assert (found["left_out"], found["last"]) == ({}, 11.0)
    assert (
        sorted(found["codelets"]) == sorted(cti.names()) == ["script-shift", "script-weigh-double"]
    )
