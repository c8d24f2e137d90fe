import ctypes
import itertools
import os
import re
import subprocess

import numpy as np
import pytest
from cti_plugins.techniques.boundaries import Boundaries

from cti.codelet import folder
from cti.errors import UnavailableError
from cti.plugin import devices
from tests.driver import THOROUGH, array, needs_program, scalar, write_codelet
from tests.rewrites import random_edges

pytestmark = needs_program("gcc")

SIGNATURE = "void kernel(int w, int h, int r, const float *a, float *b)"
ROWS = "for (int y = 0; y < h; y++)"
COLUMNS = "for (int x = 0; x < w; x++)"
LEFT = "b[y * w + x] = x > 0 ? a[y * w + x - 1] : 0;"
COMPARE = re.compile(r"\b(if|continue|while|clamp\w*|wrap|mirror|pixel|min|max)\b|[?%]", re.I)
TYPES = {"int": "int32", "long": "int64", "unsigned": "uint32", "size_t": "uint64"}


def codelet_of(path, source, file="kernel.c", flags=(), w=200):
    size = TYPES[re.search(r"kernel\((\w+)", source)[1]]
    arguments = [
        *(scalar(name, name, size) for name in "wh"),
        scalar("r", 2),
        array("a", "in", ["h", "w"], "float32"),
        array("b", "inout", ["h", "w"], "float32"),
    ]
    keys = {"language": "c++", "compiler": "g++"} if file.endswith("pp") else {"compiler": "gcc"}
    flags = ["-O3", "-march=native", *flags]
    sizes = {"w": w, "h": 150}
    write_codelet(path, "", file=file, sizes=sizes, arguments=arguments, flags=flags, **keys)
    (path / file).write_bytes(source.encode("latin-1"))
    return folder.read(path)


def split(codelet):
    """The new source, if there is any."""
    technique, device = Boundaries(), devices.choose(codelet)
    assert "failed" not in " ".join(technique.objections(codelet))
    for choice in technique.choices(codelet, device):
        changed = technique.apply(codelet, choice)
        return changed, changed.files[codelet.manifest.sources[0]].read().decode("latin-1")
    return None, None


def assert_same_bits(path, old, new, file="kernel.c"):
    """At many sizes, with windows wider than the image and negative radii."""
    size = {"int": ctypes.c_int, "unsigned": ctypes.c_uint}.get(
        re.search(r"kernel\((\w+)", old)[1], ctypes.c_long
    )
    kernels = []
    for name, source in (("old", old), ("new", new)):
        (written := path / f"{name}-{file}").write_bytes(source.encode("latin-1"))
        command = ["g++" if file.endswith("pp") else "gcc", "-shared", "-fPIC", "-fopenmp"]
        built = subprocess.run([*command, written, "-o", path / f"{name}.so"], capture_output=True)
        assert built.returncode == 0, f"{built.stderr.decode('latin-1')}\n{source}"
        kernels.append(ctypes.CDLL(str(path / f"{name}.so")).kernel)
    data = np.random.default_rng(1).random((2, 2000), dtype=np.float32)
    for w, h, r in itertools.product((0, 1, 2, 3, 4, 5, 8, 19), (0, 1, 2, 5, 14), range(-2, 6)):
        results = [data.copy(), data.copy()]
        for kernel, both in zip(kernels, results, strict=True):
            kernel(size(w), size(h), r, *(ctypes.c_void_p(v[800:].ctypes.data) for v in both))
        assert results[0].tobytes() == results[1].tobytes(), f"{w=} {h=} {r=}\n{old}\n{new}"


def interior_of(source):
    after = source.partition("boundary conditions.")[2]
    return re.split(r"for \([\w ]+ = \w+_end;", after)[0]


def window(inner):
    return f"""{ROWS} {COLUMNS} {{
        float sum = 0;
        for (int dy = -r; dy <= r; dy++)
            for (int dx = -r; dx <= r; dx++) {{
                {inner}
            }}
        b[y * w + x] = sum;
    }}"""


STYLES = {
    "select": f"{ROWS} {COLUMNS} {LEFT}",
    "skip": window(
        "if (y + dy < 0 || y + dy >= h || x + dx < 0 || x + dx >= w) continue;"
        "sum += a[(y + dy) * w + x + dx];"
    ),
    "reassigned": window(
        "int xx = x + dx, yy = y + dy; if (xx < 0) xx = 0; if (xx >= w) xx = w - 1;"
        "yy = clampi(yy, 0, h - 1); sum += a[yy * w + xx];"
    ),
    "macros": window("sum += AT(a, CLAMP(y + dy, 0, h - 1), CLAMP(x + dx, 0, w - 1));"),
    "helpers": window("sum += a[mirror(y + dy, h) * w + wrap(x + dx, w)];"),
    "accessor": window("sum += pixel(a, w, h, x + dx, y + dy);"),
    "periodic": f"{ROWS} {COLUMNS} b[y * w + x] = a[(x + 1) % w] - a[(x - 1 + w) % w];",
    "edge": f"""{ROWS} {COLUMNS}
        if (x == 0 || y == 0 || x == w - 1 || y == h - 1) {{ b[y * w + x] = 0; }}
        else {{ float c = a[y * w + x]; b[y * w + x] = c - a[(y + 1) * w + x - 1]; }}""",
    "filter": """int n = w * h, taps = 20 * r;
        for (int i = 0; i < n; i++)
            for (int k = 0; k < taps; k++)
                if (i - k >= 0) b[i] += a[k] * a[i - k];""",
    "volume": f"""for (int z = 0; z < h; z++) {ROWS} {COLUMNS}
        b[y * w + x] += (z > 0 ? a[z - 1] : 0) + (y < h - 1 ? a[y + 1] : 0) + a[MAX(x - R, 0)];""",
    "case": f"switch (r) {{ case 2: {COLUMNS} b[x] = x ? a[x - 1] : 0; break; default: r++; }}",
    "threads": f"#pragma omp parallel for\n{ROWS} {COLUMNS} {LEFT}",
    "struct": f"""struct {{ int w; const float *p; }} im = {{w, a}};
        {ROWS} for (int x = 0; x < im.w; x++) b[y * w + x] = im.p[MIN(x + 1, im.w - 1)];""",
}


@pytest.mark.parametrize("style", STYLES)
def test_the_interior_loses_its_tests_and_keeps_its_bits(tmp_path, style):
    old = f"{random_edges.PRELUDE}{SIGNATURE}\n{{\n{STYLES[style]}\n}}\n"
    changed, new = split(codelet_of(tmp_path / "c", old))
    assert not COMPARE.search(interior_of(new)), new
    assert_same_bits(tmp_path, old, new)
    assert split(changed) == (None, None)


@needs_program("g++")
def test_the_standard_library_s_helpers_are_understood(tmp_path):
    body = window(
        "sum += a[std::clamp(y + dy, 0, h - 1) * w + std::min(std::max(x + dx, 0), w - 1)];"
    )
    old = f'#include <algorithm>\nextern "C" {SIGNATURE}\n{{\n{body}\n}}\n'
    _, new = split(codelet_of(tmp_path / "c", old, "kernel.cpp"))
    assert "a[(y + dy) * w + (x + dx)]" in interior_of(new)
    assert_same_bits(tmp_path, old, new, "kernel.cpp")


@needs_program("g++")
@pytest.mark.parametrize(
    "value",
    [
        "row[x > 0 ? x - 1 : x]",
        "left(x)",
        "im.at(x - 1) + (x > 0)",
        "get(same, x + 1) + same.p[x % same.w]",
    ],
)
def test_vectors_lambdas_methods_and_references_keep_their_meaning(tmp_path, value):
    old = f"""#include <vector>
class Row {{
    int n;
public:
    int w; const float *p;
    float at(int i) const {{ return p[i < 0 ? 0 : i]; }}
}};
static float get(const Row &row, int i) {{ return i < row.w ? row.p[i] : 0.5f; }}
extern "C" {SIGNATURE}
{{
    std::vector<float> row(w, 2.0f);
    Row im; im.w = w; im.p = a;
    const Row &same = im;
    auto left = [&](int i) {{ return i > 0 ? a[i - 1] : 0.0f; }};
    {ROWS} {COLUMNS} b[y * w + x] = {value};
}}
"""
    _, new = split(codelet_of(tmp_path / "c", old, "kernel.cpp"))
    assert_same_bits(tmp_path, old, new, "kernel.cpp")


@pytest.mark.parametrize(
    "body", ["if (x != y) b[y] += a[x];", "{ if (y == x) continue; b[y] += a[x]; }"]
)
@pytest.mark.parametrize("rows", ["w", "h"])
def test_all_pairs_skip_the_diagonal_without_a_test(tmp_path, body, rows):
    old = f"{SIGNATURE}\n{{\nfor (int y = 0; y < {rows}; y++)\n{COLUMNS} {body}\n}}\n"
    changed, new = split(codelet_of(tmp_path / "c", old))
    assert "if" not in new
    assert ("x = y + 1" in new) == (rows == "w")
    assert_same_bits(tmp_path, old, new)
    assert split(changed) == (None, None)


TRAPS = """\
#define LAST w - 1
#define NEXT(i) i + 1 < w ? i + 1 : i
#define KEEP(i) if (i < 0) i = 0
#define SQR(v) ((v) * (v))
#define TWO(i) sum += i > 0; sum *= 3
#define PREVIOUS(i) a[MAX(i - 1, 0)]
static void bump(int *i) { *i += 1; }
static int depth(int n) { return n <= 0 ? 0 : 1 + depth(n - 1); }
static float half(int i, double v) { return i > 0 ? v / 3 : 0; }
"""


@pytest.mark.parametrize("file", ["kernel.c", "kernel.cpp"])
@pytest.mark.parametrize(
    "body",
    [
        "sum = (x > 0 ? LAST : 0) * 2; sum += 2 * (NEXT(x)); sum += NEXT(x) * 3;",
        "int i = x - 1; KEEP(i); if (i < 2) sum = 1; TWO(x); if (x == 0) { TWO(i); }",
        "sum = SQR(PREVIOUS(x)) + SQR(a[MIN(MAX(x - R, 0), w - 1)] - 0.1) * CLAMP(x, 1, LAST);",
        "int i = x - 1; if (a[x] > .5) i = -1; if (i < 0 || x == 0) sum = 1; else if (!x) sum = 2;",
        "int i = x; if (i-- > 3) sum = 1; sum += i > 2 && x > 0; sum += x < 1 && i++; sum += i;",
        "int i = x, *p = &i; *p -= 9; if (i > 0 && x > 0) sum = 1;",
        "int i = x; bump(&i); if (i < w && x > 0) sum = 1;",
        "sum = half(x, a[x]) * 1.1f + (x > 0 ? 1 : 2.0) / 2 + (x < 1 ? a[x] : 1) / 2;",
        "unsigned char i = x * 20; short j = x - 1; sum = (i > 3) + (j >= 0) + (x - 1u < 9u + w);",
        "if (x > 0) { float t = 2; sum = t; } if (x < w - 1) { float t = 3; sum *= t; }",
        "float t = 1; if (x > 0) { float t = 2; sum = t; } sum += t;",
        "if (a[x] > 0.5) if (x > 0) { if (a[y] > 0.5) sum = 1; } else sum = 2; else sum = 3;",
        "if (a[x] > 0.5) if (x == 0) sum = 2; else if (x == 1) sum = 4; else; else sum = 3;",
        "for (int k = 0; k < r; k++) { if (x - k < 0) break; if (k == 1) continue; sum += k; }",
        "int i = x - 1; for (int k = 0; k < 3; k++) { if (i >= 0 && x) sum += 1; i -= 4; }",
        "if (x > 0) { if (a[x] > 0.99) return; // done\n } if (x >= 2) { b[x] += 1; continue; }",
    ],
)
def test_macros_effects_and_types_do_not_mislead_it(tmp_path, body, file):
    loop = f"{ROWS} {COLUMNS} {{ float sum = 0; {body} b[y * w + x] += sum; }}"
    linkage = 'extern "C" ' * file.endswith("pp")
    old = f"{random_edges.PRELUDE}{TRAPS}{linkage}{SIGNATURE}\n{{\n{loop}\n}}\n"
    _, new = split(codelet_of(tmp_path / "c", old, file))
    assert new or "bump" in body
    assert_same_bits(tmp_path, old, new or old, file)


def test_the_patch_keeps_comments_tabs_braces_and_bytes(tmp_path):
    old = f"""\
#define R 2
{SIGNATURE}
{{
\tint x, xx;
\t{ROWS}
\t\tfor (x = 0; x < w; x++)
\t\t{{
\t\t\txx = x + R; // d\xe9cal\xe9
\t\t\t// Repeat the last pixel.
\t\t\tif (xx >= w)
\t\t\t{{
\t\t\t\txx = w - 1;
\t\t\t}}
\t\t\tb[y * w + x] = a[y * w + xx];
\t\t}}
}}
""".replace("\n", "\r\n")
    _, new = split(codelet_of(tmp_path / "c", old))
    assert (
        f"""\
\tconst int x_end = x_has_interior ? w - R : 0;
\t{ROWS}
\t{{
\t\t// The interior needs no boundary conditions.
\t\tfor (x = 0; x < x_end; x++)
\t\t{{
\t\t\tconst int xx = x + R; // d\xe9cal\xe9
\t\t\tb[y * w + x] = a[y * w + xx];
\t\t}}
\t\tfor (x = x_end; x < w; x++)
""".replace("\n", "\r\n")
        in new
    )
    assert new.count("\n") == new.count("\r\n")


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (f"{ROWS} {COLUMNS} {{ {LEFT} if (a[x] > 2) break; }}", "`break`"),
        (f"{ROWS} {COLUMNS} {{ static int calls; calls++; {LEFT} }}", "`static`"),
        (f"{ROWS} {COLUMNS} {{ again:; {LEFT} }}", "label"),
        (f"#pragma omp parallel for collapse(2)\n{ROWS} {COLUMNS} {LEFT}", "collapse"),
        (f"{ROWS}\n#pragma omp parallel for\n{COLUMNS} {LEFT}", "#pragma"),
        (f"{ROWS} {COLUMNS} {{\n#pragma omp critical\nif (x > 0) b[x] += 1; }}", "directive"),
        (f"{ROWS} for (int x = w - 1; x >= 0; x--) {LEFT}", "count up"),
        (f"float sum = 0; {ROWS} {COLUMNS} {{ if (x == 0) TWO(y); b[x] = sum; }}", "braces"),
        (f"{ROWS} {COLUMNS} b[x] += x > 0 ? depth(y % 3) : 0;", "a call of depth"),
    ],
)
def test_a_loop_that_must_stay_whole_says_why(tmp_path, body, why):
    codelet = codelet_of(tmp_path, f"{TRAPS}{SIGNATURE}\n{{\n{body}\n}}\n", flags=["-fopenmp"])
    assert split(codelet) == (None, None)
    assert why in " ".join(Boundaries().objections(codelet))


@pytest.mark.parametrize(
    ("body", "w"),
    [
        (f"{ROWS} {COLUMNS} {LEFT}", 6),
        (f"{ROWS} {COLUMNS} if (x < w / 2 || x % 2 || a[x] > 0) b[y * w + x] = 1;", 200),
        (f"{COLUMNS} b[x] = x ? a[x - 1] : 0; {ROWS} {COLUMNS} b[y * w + x] += 1;", 200),
    ],
)
def test_short_loops_cold_loops_and_other_tests_are_left(tmp_path, body, w):
    assert split(codelet_of(tmp_path, f"{SIGNATURE}\n{{\n{body}\n}}\n", w=w)) == (None, None)


@pytest.mark.parametrize(
    ("header", "size", "is_split"),
    [
        ("", "r", True),
        ("union { int reach; float bits; } u = {1};", "u.reach", False),
        ("int reach = 1, *way = &reach;", "reach", False),
    ],
)
def test_a_loop_in_a_header_is_split_if_its_sizes_hold_still(tmp_path, header, size, is_split):
    store = "*way = x & 1;" if "way" in header else ""
    loop = f"{COLUMNS} {{ b[x] = x >= {size} ? a[x - {size}] : 0; {store} }}"
    tmp_path.joinpath("data.h").write_text(header)
    tmp_path.joinpath("loop.h").write_text(f'#include "data.h"\n{SIGNATURE}\n{{\n{loop}\n}}\n')
    changed, _ = split(codelet_of(tmp_path, f'#include "loop.h"\n{SIGNATURE};\n'))
    assert (changed is not None) == is_split
    assert not changed or "const int x_has_interior" in changed.files["loop.h"].text()


def test_a_choice_names_its_place_and_its_text(tmp_path):
    codelet = codelet_of(tmp_path, f"{SIGNATURE}\n{{\n{ROWS}\n{COLUMNS} {LEFT}\n}}\n")
    (choice,) = Boundaries().choices(codelet, devices.choose(codelet))
    advice = Boundaries().explain(codelet, choice)
    assert advice.title == "split off the border at kernel.c:4"
    assert "`x > 0`" in advice.reason
    with pytest.raises(UnavailableError):
        Boundaries().apply(codelet, {"result": "another"})


@pytest.mark.parametrize(
    "seed", range(int(os.environ.get("CTI_RANDOM_EDGES", 20 if THOROUGH else 10)))
)
def test_random_edges_keep_their_bits(tmp_path, seed):
    old = random_edges.PRELUDE + random_edges.kernel(seed)
    _, new = split(codelet_of(tmp_path / "c", old))
    if new:
        assert_same_bits(tmp_path, old, new)
