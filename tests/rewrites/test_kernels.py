"""Kernels are written once, in OpenCL C, and turned into CUDA by replacing words."""

import contextlib
import re

import pytest
from cti_plugins.backends import accelerator
from cti_plugins.backends import cuda as cuda_backend

from cti.codelet import folder
from cti.execution.bench import Bench, Settings
from cti.execution.runner import Runner
from cti.plugin import devices, discovery
from cti.tuning.recipe import Cookbook
from tests.driver import ROOT, array, require_runtime, scalar, write_codelet

REWRITES = ("kernel-restrict", "coarsen", "kernel-unroll")
AS_CUDA = {
    r"__global ": "",
    r"__kernel": "__global__",
    r"\binline": "__device__ inline",
    r"__local": "__shared__",
    r"barrier\(\w+\)": "__syncthreads()",
    r"atomic_add": "atomicAdd",
    r"get_local_id\(0\)": "threadIdx.x",
    r"get_group_id\(0\)": "blockIdx.x",
    r"get_global_size\(0\)": "(gridDim.x * blockDim.x)",
    **{
        rf"get_global_id\({n}\)": f"blockIdx.{c} * blockDim.{c} + threadIdx.{c}"
        for n, c in enumerate("xyz")
    },
}
SIGNATURE = "__kernel void work(int n, int m, __global int *a, __global int *b, __global int *c)"
ID = "int i = get_global_id(0);"
IDS = f"{ID}\nint j = get_global_id(1);"
GUARD = f"{ID}\nif (i >= n)\n    return;"
EACH = "for (int k = 0; k < m; k++)"
SUM = f"int sum = 0;\n{EACH}\n    sum += a[k * n + i] * b[k];\nc[i] = sum;"

# The form that coarsening takes, the launch, and the body. Every array has n × m elements.
CASES = {
    "no loop": ("in turn", ["n"], f"{ID}\nif (i < n)\n    c[i] += a[i] * b[i];"),
    "an early return": ("together", ["n"], f"{GUARD}\n{SUM}"),
    "a product": (
        "together",
        ["n", "m"],
        f"{IDS}\nint at = j * n + i, sum = 0;\nif (i < n && m > j) {{\n"
        f"    {EACH} sum += a[j * n + k] * b[k * n + i]; /* One\n    term. */\n"
        "    int old = c[at];\n    c[at] = 3 * old + sum;\n}",
    ),
    "sums in memory, and no braces": (
        "together",
        ["n", "m"],
        f"{IDS}\nif (i < n)\n    if (j <= m - 1)\n        {EACH}\n"
        "            for (int l = 0; l < 3; l++)\n                c[j * n + i] += a[k] * l;",
    ),
    "declarations first": (
        "together",
        ["n"],
        "int i, k, best, at;\ni = get_global_id(0);\nif (!(i < n)) return;\nbest = at = 0;\n"
        "for (k = 0; k < m; k++) {\n    int v = a[k * n + i], w = b[k];\n"
        "    if (v + w > best) { best = v + w; at = k; }\n}\nc[i] = best * at + k;",
    ),
    "rows, private arrays and a helper": (
        "together",
        ["m"],
        f"{ID}\nif (i >= m) return;\n__global int *row = a + i * n, *out = c + i * n;\n"
        "int bins[3] = {0, 0, 0}, last = out[0];\n"
        "for (int k = 0; k < n; k++) {\n    bump(&last, row[k]);\n    bins[AT(k, 3)] += last;\n}\n"
        "for (int k = 0; k < 3; k++)\n    out[k] = bins[k];",
    ),
    "atomics": (
        "together",
        ["n"],
        f"{GUARD}\n{EACH} {{\n    atomic_add(&c[a[k * n + i] % n], 1);\n    atomic_add(c, 1);\n}}",
    ),
    "a value read back": (
        "in turn",
        ["n"],
        f"{GUARD}\n{EACH} {{\n    int at = c[i] % n;\n    c[i] = a[at] + k;\n}}",
    ),
    "a border": (
        "in turn",
        ["n", "m"],
        f"int sum = 1;\n{IDS}\nif (j < 1 || j >= m - 1 || i >= n)\n    return;\n"
        "for (int d = -1; d <= 1; d++)\n    sum += a[(j + d) * n + i];\nc[j * n + i] = sum;",
    ),
    "a return that the data decide": (
        "in turn",
        ["n"],
        f"{GUARD}\nif (a[i] < 50)\n    return;\n{SUM}",
    ),
    "loops of unlike lengths": (
        "in turn",
        ["n - 1"],
        "size_t i = get_global_id(0) + 1;\nif (i >= n) return;\n"
        "for (int k = 0; k < a[i] % m; k++)\n    c[i] += b[k];",
    ),
    "a macro that names a variable": (
        "in turn",
        ["n"],
        f"{GUARD}\nint sum = 0, place = i;\n{EACH}\n    sum += HERE * b[k];\nc[i] = sum;",
    ),
    "three dimensions": (
        "in turn",
        ["n", 1, "m"],
        f"{IDS}\nint k = get_global_id(2);\nif (i >= n || j >= 1 || k >= m) return;\n"
        "c[k * n + i] -= a[k * n + i];",
    ),
}
PRELUDE = """\
#define AT(index, size) ((index) % (size))
#define HERE a[place]
inline void bump(int *total, int by) { *total += by; }
"""


def codelet_of(path, language, body, launch=("n",), n=203, m=37):
    body = "".join(f"    {line}\n" for line in body.splitlines())
    source = f"{PRELUDE}{SIGNATURE}\n{{\n{body}}}\n"
    for word, cuda in AS_CUDA.items() if language == "cuda" else ():
        source = re.sub(word, cuda, source)
    roles = {"a": "in", "b": "in", "c": "inout"}
    arrays = [array(name, role, ["m", "n"], "int32") for name, role in roles.items()]
    written = write_codelet(
        path / "work",
        source,
        file="k.cl" if language == "opencl" else "k.cu",
        language=language,
        entry="work",
        sizes={"n": n, "m": m},
        arguments=[scalar("n", "n"), scalar("m", "m"), *arrays],
        launch={"global": list(launch), "local": [16, 1, 2][: len(launch)]},
    )
    return folder.read(written)


def cookbook(*names):
    return Cookbook({name: discovery.techniques.named(name) for name in names or REWRITES})


def rewrites(codelet, *names):
    return cookbook(*names).candidates(codelet, None)


def coarsened(codelet):
    return [one for one in rewrites(codelet) if "coarsening" in one.traits]


def source_of(codelet):
    return codelet.files[codelet.manifest.sources[0]].read().decode("latin-1")


@pytest.fixture(scope="module")
def assert_identical(tmp_path_factory):
    """The kernels of a language share a bench, and so one start of its runtime."""
    benches = {}

    def check(codelet, changed, **sizes):
        codelet = codelet.with_keys(sizes=codelet.manifest.sizes | sizes)
        if codelet.language not in benches:
            backend, device = devices.backend_for(codelet), devices.choose(codelet)
            bench = Bench(backend, device, Settings(), tmp_path_factory.mktemp("bench"))
            benches[codelet.language] = stack.enter_context(contextlib.closing(bench))
        started = Runner(codelet, benches[codelet.language])
        assert started.baseline.ok, started.baseline.log
        for one in changed:
            trial = started.measure(one.codelet.with_keys(sizes=codelet.manifest.sizes))
            assert trial.identical, f"{trial.message}\n{trial.log}\n{source_of(one.codelet)}"

    with contextlib.ExitStack() as stack:
        yield check


@pytest.fixture(params=["opencl", "cuda"])
def language(request):
    return request.param


@pytest.mark.parametrize("case", CASES)
def test_a_coarsened_kernel_gives_the_same_bits_at_odd_sizes(
    assert_identical, tmp_path, language, case
):
    require_runtime(language)
    _, launch, body = CASES[case]
    codelet = codelet_of(tmp_path, language, body, launch)
    changed = coarsened(codelet)
    for n, m in ((203, 37), (65, 18), (5, 3)):
        assert_identical(codelet, [changed[0], changed[-1]], n=n, m=m)


@pytest.mark.parametrize("case", CASES)
def test_items_share_loops_where_they_can(tmp_path, language, case):
    form, launch, body = CASES[case]
    changed = coarsened(codelet_of(tmp_path, language, body, launch))
    assert {one.traits["coarsening"] for one in changed} == {form}


@pytest.mark.parametrize("case", CASES)
def test_nvrtc_compiles_the_rewrites(tmp_path, case):
    """Needs no GPU."""
    try:
        pytest.importorskip("cupy_backends.cuda.libs.nvrtc").getVersion()
    except RuntimeError:
        pytest.skip("NVRTC is not installed.")
    from cti_plugins.backends.cuda import compiling as cuda_compiling

    _, launch, body = CASES[case]
    changed = rewrites(codelet_of(tmp_path, "cuda", body, launch))[-1].codelet
    cuda_compiling.compile_kernel(accelerator.lay_out(changed, cuda_backend.UNIT), "sm_80")


@pytest.mark.parametrize(
    "name",
    [
        *("back-projection-opencl", "home-range-opencl", "trade-flows-opencl"),
        *("beamlet-dose-cuda", "grain-growth-cuda", "magnetic-survey-cuda"),
    ],
)
def test_a_starter_has_few_recipes_and_its_rewrites_keep_the_bits(assert_identical, name):
    codelet = folder.read(ROOT / "codelets" / name)
    require_runtime(codelet.language)
    offered = Cookbook(discovery.techniques.working).candidates(codelet, devices.choose(codelet))
    assert len(offered) <= 27
    assert sum("coarsening" in one.traits for one in offered) >= 4
    rewritten = [one for one in offered if "kernel pointers" in one.traits]
    assert_identical(codelet, [one for one in rewritten if one.exact])


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (f"{ID}\nc[i] = a[i];", "no test like `i < n`"),
        (f"{ID}\nif (i < n * m) c[i] = a[i];", "that the launch covers"),
        (f"{ID}\nint v = a[i];\nif (i < n) c[i] = v;", "before all of its work"),
        (f"{ID}\nif (a[i] && i < n) c[i] = 1;", "before all of its work"),
        (f"{ID}\nif (i < n) c[i] = 1; else c[i] = 0;", "before all of its work"),
        (f"{ID}\nif (i < n) c[i] = 1;\nb[i] = 0;", "before all of its work"),
        (f"{ID}\nif (i < n || m > 3) c[i] = 1;", "before all of its work"),
        (f"{ID}\ni *= 2;\nif (i < n) c[i] = 1;", "changes `i`"),
        (f"{GUARD}\nc[i] = get_local_id(0);", "asks for the local id"),
        (f"{ID}\nfor (; i < n; i += get_global_size(0)) c[i] = 1;", "which would change"),
        (f"{GUARD}\nc[get_global_id(0)] = 1;", "2 times"),
        (f"{GUARD}\nc += i;\n*c = 1;", "changes `c`"),
        (f"{GUARD}\n{EACH} {{ if (a[k] == i) return; c[i]++; }}", "returns from inside a loop"),
        (f"{GUARD}\ndo {{ if (a[i]) return; }} while (0);\nc[i] = 1;", "cannot become"),
        (f"{GUARD}\n#ifdef OTHER\nreturn;\n#endif\nc[i] = 1;", "directive"),
        (f"{GUARD}\nc[i] = 1;\nbarrier(CLK_GLOBAL_MEM_FENCE);", "wait for each other"),
        (f"__local int tile[16];\n{GUARD}\nc[i] = tile[0];", "share `tile`"),
        (f"{GUARD}\nwhile (!*(volatile __global int *)b) c[i]++;", "`volatile`"),
    ],
)
def test_coarsening_is_refused_with_its_reason(tmp_path, language, body, why):
    codelet = codelet_of(tmp_path, language, body)
    assert not coarsened(codelet)
    assert why in " ".join(cookbook("coarsen").objections(codelet))


@pytest.mark.parametrize(
    ("body", "qualified"),
    [
        (SUM, "const a, const b, c"),
        ("__global int *p = b + i;\n*p = a[i];\nc[i] = 1;", "const a, b, c"),
        ("__global int *p = b + i;\nconst __global int *q = a;\nc[i] = *p + *q;", "const a, b, c"),
        ("b[i] = a[i];\nbarrier(CLK_GLOBAL_MEM_FENCE);\nc[i] = b[i ^ 1];", "const a"),
        ("if (m) a = c;\nc[i] = a[i];", ""),
    ],
)
def test_pointers_get_only_the_qualifiers_that_hold(tmp_path, language, body, qualified):
    codelet = codelet_of(tmp_path, language, f"{GUARD}\n{body}")
    sources = "".join(source_of(one.codelet) for one in rewrites(codelet, "kernel-restrict"))
    found = re.findall(r"(const )?int \*_*restrict_* (\w)", sources)
    assert ", ".join(map("".join, found)) == qualified


def test_only_the_deepest_loops_are_unrolled_and_short_ones_in_full(tmp_path, language):
    body = (
        f"{GUARD}\n{EACH} c[i]++;\n{EACH} {{\n    for (int l = 0; l < 9; l++) c[i] += b[l];\n"
        "    for (int l = 0; l < n; l++) c[i] += a[l];\n"
        "    #pragma unroll 1\n    for (int l = 0; l < k; l++) c[i] -= a[l];\n}"
    )
    unrolled = rewrites(codelet_of(tmp_path, language, body), "kernel-restrict", "kernel-unroll")
    pragmas = re.findall(r"#pragma (.*)\n *for \(int l", source_of(unrolled[-1].codelet))
    assert pragmas == ["unroll", "unroll 8", "unroll 1"]
    assert source_of(unrolled[-1].codelet).count("#pragma") == 3


@pytest.mark.parametrize("case", ["no loop", "an early return"])
def test_line_ends_tabs_and_foreign_bytes_are_kept(tmp_path, case):
    codelet_of(tmp_path, "opencl", CASES[case][2].replace("(0);", "(0); // Größe"))
    file = tmp_path / "work" / "k.cl"
    file.write_bytes(file.read_text().replace("    ", "\t").replace("\n", "\r\n").encode("latin-1"))
    for one in rewrites(folder.read(file.parent)):
        source = source_of(one.codelet)
        assert "; // Größe\r\n" in source
        assert not re.search(r"(?<!\r)\n|\r(?!\n)|\t +|\n +\t", source)


@pytest.mark.parametrize(
    ("body", "shapes"),
    [
        (f"{GUARD}\n{SUM}", 5),
        ("for (int i = get_global_id(0); i < n; i += get_global_size(0))\n    c[i] = 1;", 5),
        (f"{ID}\nint all = get_global_size(0);\nwhile (i < n) {{ c[i] = 1; i += all; }}", 5),
        (f"{GUARD}\nc[i] = get_local_id(0);", 0),
        ("int i = get_group_id(0) * 16 + get_local_id(0);\nif (i < n) c[i] = 1;", 0),
        (f"{ID}\n{SUM}", 2),
        (f"{ID}\nif (i > 0 && a[i] < n) c[i] = 1;", 2),
        (f"{GUARD}\nc[i] = a[get_global_size(0) + i];", 2),
    ],
)
def test_only_shapes_that_keep_the_result_are_offered(tmp_path, language, body, shapes):
    codelet = codelet_of(tmp_path, language, body, n=192)
    assert len(rewrites(codelet, "work-group")) == shapes


def test_a_kernel_with_parameters_is_left_as_it_is():
    assert not rewrites(folder.read(ROOT / "codelets" / "lens-blur-opencl"))
