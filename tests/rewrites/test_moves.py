import shutil
import subprocess

import pytest
from cti_plugins.techniques.loops import Loops

from cti.codelet import folder
from cti.errors import UnavailableError
from cti.execution import runner
from cti.execution.bench import Settings
from cti.plugin import discovery
from cti.tuning.recipe import Cookbook
from cti.workflows import devices
from tests.driver import EXAMPLES, ROOT, array, needs_program, scalar, write_codelet

SIGNATURE = "void kernel(int n, double *a, double *b, double *c)"
NATIVE = ["-O3", "-march=native", "-ffp-contract=off"]
J = "for (int j = 0; j < n; j++)"
TWO_LOOPS = "for (int j = 1; j < n - 1; j++) for (int i = 1; i < n - 1; i++)"


def codelet_of(path, body, prelude="", **keys):
    arguments = [scalar("n", "n"), *(array(name, "inout", ["n", "n"]) for name in "abc")]
    source = f"{prelude}\n{SIGNATURE}\n{{\n{body}\n}}\n"
    keys = {"sizes": {"n": 131}, "flags": NATIVE, **keys}
    return folder.read(write_codelet(path, source, arguments=arguments, **keys))


def rewrites(codelet):
    """The loop rewrites alone, by the moves that they make."""
    cookbook = Cookbook({"loops": Loops()})
    choices = Loops().choices(codelet, devices.choose(codelet))
    return {one["moves"]: cookbook.cook(codelet, cookbook.recipe("loops", one)) for one in choices}


def assert_identical(codelet, candidates):
    backend, device = devices.backend_for(codelet), devices.choose(codelet)
    with runner.start(codelet, backend, device, Settings()) as started:
        for candidate in candidates:
            trial = started.recheck(candidate.codelet, started.measure(candidate.codelet))
            assert trial.identical, f"{candidate.title}: {trial.message}\n{trial.log}"


def text_of(candidate):
    return candidate.codelet.files["kernel.c"].text()


def swaps(found):
    return any("swap" in moves for moves in found)


def column_sum():
    return folder.read(EXAMPLES / "column-sum").with_keys(flags=tuple(NATIVE))


def objections(codelet):
    return " ".join(Cookbook(discovery.techniques.working).objections(codelet))


PRODUCT = """
for (int i = 0; i < n; i++)
    for (int j = %s; j < n; j++) {
        double sum = 0;
        for (int k = 0; k < n; k++)
            sum += a[i * n + k] * b[k * n + j];
        c[i * n + j] %s sum;
    }
"""


@pytest.mark.parametrize(
    ("prelude", "body"),
    [
        ("", PRODUCT % (0, "=")),
        ("", PRODUCT % (0, "+= 2 *")),
        ("", PRODUCT % ("i", "=")),
        (
            "",
            f"{J} for (int i = j + 1; i < n; i++) c[i * n + j] += a[i * n + j];",
        ),
        (
            "",
            f"{J} for (int i = 0; i <= j; i++) c[i * n + j] += a[i * n + j];",
        ),
        (
            "",
            f"{J} for (int i = n - 2; i >= 0; i--) c[i * n + j] += c[(i + 1) * n + j];",
        ),
        ("#define AT(m, r, s) m[r * n + s]", f"{TWO_LOOPS} AT(c, i, j) += AT(a, i, j) * b[i];"),
        (
            "",
            f"{TWO_LOOPS} {{ const double *row = a + i * n; int at = i * n + j; c[at] = row[j]; }}",
        ),
        ("", f"double (*m)[n] = (double (*)[n])c; {TWO_LOOPS} m[i][j] += m[i - 1][j];"),
        (
            "struct row { double *x; };",
            f"struct row r = {{c}}; {TWO_LOOPS} r.x[i * n + j] = a[i * n + j];",
        ),
        (
            "static double half(double x) { x /= 2; return x; }",
            f"{TWO_LOOPS} c[i * n + j] = half(a[i * n + j]);",
        ),
        (
            "struct m { int n; double *x; }; static void add(struct m *to, const struct m *from) {"
            f"int n = to->n; {TWO_LOOPS} to->x[i * n + j] += from->x[(i - 1) * n + j + 1]; }}",
            "struct m one = {n, a}, other = {n, c}; add(&other, &one);",
        ),
        (
            "",
            f"double *r[n]; for (int k = 0; k < n; k++) r[k] = c + k * n;{TWO_LOOPS} r[i][j] *= 2;",
        ),
        (
            "",
            f"double *p = a, *q = c; for (int s = 0; s < 3; s++) {{"
            f"{TWO_LOOPS} q[i * n + j] = p[(i - 1) * n + j + 1]; double *t = p; p = q; q = t; }}",
        ),
        ("", f"{J} for (int i = 0; i < n; i++) c[(int)(9 * b[i]) * n + j] += a[i * n + j];"),
        ("", f"{TWO_LOOPS} {{ if (a[i * n + j] < 0.5) continue; c[j] += a[i * n + j]; }}"),
        ("", f"if (n > 1) {TWO_LOOPS} c[j] += a[i * n + j]; else c[0] = 0;"),
    ],
)
def test_loops_are_swapped_as_people_write_them(tmp_path, prelude, body):
    codelet = codelet_of(tmp_path, body, prelude)
    found = rewrites(codelet)
    assert swaps(found), objections(codelet)
    assert_identical(codelet, found.values())


@pytest.mark.parametrize(
    ("prelude", "body", "words"),
    [
        (
            "",
            f"{TWO_LOOPS} c[i * n + j] += c[(i - 1) * n + j + 1];",
            "reads c[(i - 1) * n + j + 1]",
        ),
        ("", f"double s = 0; {TWO_LOOPS} s += a[i * n + j]; c[0] = s;", "writes s"),
        (
            "",
            f"double *p = n ? c + 1 : a; {TWO_LOOPS} c[i * n + j] += p[(i - 1) * n + j];",
            "reads p[",
        ),
        ("", f"{TWO_LOOPS} c[(int)b[i]] += a[i * n + j];", "may be the same value"),
        ("", f"{TWO_LOOPS} c[i * (n / 2) + j] += a[i * n + j];", "may be the same value"),
        (
            "struct two { double *x, *y; };",
            f"struct two s = {{c, c}}; {TWO_LOOPS} s.y[i * n + j] = s.x[(i - 1) * n + j + 1];",
            "may be the same value",
        ),
        (
            "",
            f"double *p = a, *q = c, *t; t = p; p = q; q = t;"
            f"{TWO_LOOPS} p[i * n + j] += c[(i - 1) * n + j + 1];",
            "may be the same value",
        ),
        (
            "struct box { double *x; }; void set(struct box *s, double *x) { s->x = x; }",
            f"struct box s; set(&s, c); {TWO_LOOPS} s.x[i * n + j] += c[(i - 1) * n + j + 1];",
            "may be the same value",
        ),
        (
            "",
            f"double *r[n]; for (int k = 0; k < n; k++) r[k] = c + k % 2 * n;"
            f"{TWO_LOOPS} r[i][j] += r[i - 1][j - 1];",
            "may be the same value",
        ),
        ("#define HERE (i * n + j)", f"{TWO_LOOPS} c[HERE] = a[HERE];", "the macro HERE uses i"),
        (
            "",
            f"int i = 0; {J} for (i = 0; i < n; i++) c[i * n + j] = 1; a[0] = i;",
            "i is used after",
        ),
        (
            "",
            f"\n#pragma omp parallel for collapse(2)\n{TWO_LOOPS} c[i * n + j] = a[i * n + j];",
            "#pragma omp",
        ),
        ("", f"{TWO_LOOPS} {{ if (a[i] > 0.9) break; c[i * n + j] = 1; }}", "break"),
    ],
)
def test_a_swap_that_could_change_the_result_is_refused_with_the_reason(
    tmp_path, prelude, body, words
):
    codelet = codelet_of(tmp_path, body, prelude)
    assert not swaps(rewrites(codelet))
    assert words in objections(codelet)


STRIDED_SUM = "for (int i = 0; i < n; i++) c[j] += a[i * n + j];"
SHIFT = f"{TWO_LOOPS} p[i * n + j] = c[(i - 1) * n + j + 1] + 1;"


@pytest.mark.parametrize(
    ("prelude", "body"),
    [
        ("", f"int id = 0; {J} c[j] = id++;"),
        (
            "",
            f"int m = n; {J} {{ int m = j / 2;"
            f" for (int i = 0; i < m; i++) c[j] += a[i * n + j]; }}",
        ),
        ("", f"{J} {{ int i; b[j] = j; for (i = 0; i < n; i++) c[j] += a[i * n + j]; }}"),
        ("", f"{J} c['a'] += a[j];"),
        (
            "",
            f"double (*m)[n] = (void *)c, *f = &m[0][0];"
            f"{TWO_LOOPS} m[i][j] = f[(i - 1) * n + j + 1];",
        ),
        ("", f"long u = (long)c; double *p = (double *)u; {SHIFT}"),
        (
            "void set(double **q, double *v) { *q = v; }"
            "void up(double **q, double *v) { set(q, v); }",
            f"double *p; up(&p, c); {SHIFT}",
        ),
        (
            "static double at(const double *p, int i) { return p[i]; }",
            f"{J} for (int i = 0; i < n; i++) c[j] += a[j * n] * at(&a[j * n], i);",
        ),
        ("", f"int i = n / 4, j; for (j = i; j < n; j++) {STRIDED_SUM.replace('int ', '')}"),
    ],
)
def test_whatever_is_offered_for_treacherous_code_is_right(tmp_path, prelude, body):
    """A plain nest follows, so that there is always a rewrite to check."""
    codelet = codelet_of(
        tmp_path, f"{{ {body} }}\n{J} for (int i = 0; i < n; i++) b[i * n + j] *= 2;", prelude
    )
    found = rewrites(codelet)
    assert swaps(found), objections(codelet)
    assert_identical(codelet, found.values())


I, K = (J.replace("j", name) for name in "ik")  # noqa: E741
INNER = "for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)"
STEP = "{}[i * n + j] = ({y}[(i - 1) * n + j] + {y}[(i + 1) * n + j] + {y}[i * n + j + 1]) / 3;"
DOT = f"{I} {J} {K} c[i * n + j] += a[i * n + k] * b[j * n + k];"


@pytest.mark.parametrize(
    ("move", "n", "body"),
    [
        ("pack", 131, DOT),
        ("tile", 411, f"{I} {K} {J} c[i * n + j] += a[i * n + k] * b[k * n + j];"),
        ("tile", 611, f"{I} {J} c[j * n + i] = a[i * n + j];"),
        (
            "fuse",
            411,
            f"{I} {J} b[i * n + j] = a[i * n + j] + 1; {I} {J} c[i * n + j] *= b[i * n + j];",
        ),
        (
            "skew",
            611,
            f"for (int t = 0; t < 19; t++) {{ {INNER} {STEP.format('c', y='a')}"
            f"{J} c[j] = t; {INNER} {STEP.format('a', y='c')} }}",
        ),
        (
            "stagger",
            131,
            f"{INNER} c[i * n + j] += c[i * n + j - 1] / 4 + c[(i - 1) * n + j + 1] / 4;",
        ),
        ("split", 131, f"{K} {I} {J} c[i * n + j] = (c[i * n + k] + c[k * n + j]) / 2;"),
        (
            "jam",
            131,
            f"{I} {{ for (int j = 0; j < i; j++) c[i] -= a[i * n + j] * c[j] / n; c[i] /= 2; }}",
        ),
        (
            "swap",
            131,
            f"{J} {{ for (int k = 0; k < j; k++) c[j] -= a[k * n + j] * c[k] / n; c[j] /= 2; }}",
        ),
    ],
)
def test_each_move_is_made_where_an_expert_would_and_keeps_every_bit(tmp_path, move, n, body):
    codelet = codelet_of(tmp_path, body, sizes={"n": n})
    found = [one for moves, one in rewrites(codelet).items() if move in moves.split()]
    assert found, objections(codelet)
    assert_identical(codelet, found)


@pytest.mark.parametrize(
    ("move", "body"),
    [
        ("accumulate", "double s = 0; for (int i = 1; i < n * n; i++) s += a[i] * b[i]; c[0] = s;"),
        ("swap", f"double s = 0; {TWO_LOOPS} s += a[i * n + j]; c[0] = s;"),
        (
            "jam",
            "for (int i = n - 1; i >= 0; i--) { double s = b[i];"
            " for (int j = i + 1; j < n; j++) s -= a[i * n + j] * c[j] / n; c[i] = s; }",
        ),
    ],
)
def test_sums_are_reordered_only_with_fast_math(tmp_path, move, body):
    strict = codelet_of(tmp_path, body)
    assert not any(move in moves for moves in rewrites(strict))
    found = rewrites(strict.with_keys(flags=(*NATIVE, "-ffast-math")))
    (reordered, *_) = (one for moves, one in found.items() if move in moves)
    assert not reordered.exact
    with runner.start(
        strict, devices.backend_for(strict), devices.choose(strict), Settings()
    ) as run:
        assert run.recheck(reordered.codelet, run.measure(reordered.codelet)).ok


def test_threads_go_to_the_outermost_loop_without_a_race(tmp_path):
    body = f"int j; for (int t = 0; t < 3; t++) {DOT}".replace("int j =", "j =")
    codelet = codelet_of(tmp_path, body)
    cookbook, device = Cookbook({"loops": Loops()}), devices.choose(codelet)
    assert not any(one.threads for one in cookbook.candidates(codelet, device))
    threaded = [one for one in cookbook.candidates(codelet, device, threads=True) if one.threads]
    assert "#pragma omp parallel for private(j)" in text_of(threaded[0])
    assert text_of(threaded[0]).index("int t = 0") < text_of(threaded[0]).index("#pragma")
    assert_identical(codelet, threaded)


def test_a_recipe_has_variations_with_other_numbers(tmp_path):
    codelet, cookbook = codelet_of(tmp_path, DOT), Cookbook({"loops": Loops()})
    recipes = cookbook.variations(codelet, rewrites(codelet)["jam"].recipe)
    (by_six,) = (
        cookbook.cook(codelet, recipe)
        for recipe in recipes
        if (recipe.steps[0].choice.get("jam"), recipe.steps[0].choice.get("inner_jam")) == (6, 2)
    )
    assert "i += 6" in text_of(by_six)
    assert by_six.parameters["jam"] == 6
    assert_identical(codelet, [by_six])


def test_a_pragma_in_a_macro_is_respected(tmp_path):
    codelet = codelet_of(
        tmp_path, f"PARALLEL {J} {STRIDED_SUM}", '#define PARALLEL _Pragma("omp parallel for")'
    )
    assert rewrites(codelet) == {}


def test_an_array_that_a_function_is_given_twice_is_known_to_overlap(tmp_path):
    body = f"{TWO_LOOPS} y[i * n + j] += x[(i - 1) * n + j + 1];"
    helper = f"static void add(int n, double *x, double *y) {{ {body} }}"
    assert swaps(rewrites(codelet_of(tmp_path / "apart", "add(n, a, c);", helper)))
    assert not swaps(rewrites(codelet_of(tmp_path / "twice", "add(n, c, c);", helper)))


def test_loops_under_a_parallel_one_stay_right_on_two_threads(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    body = "#pragma omp parallel for" + PRODUCT % (0, "+= 2 *")
    codelet = codelet_of(tmp_path, body, flags=[*NATIVE, "-fopenmp"])
    found = rewrites(codelet)
    assert "#pragma omp parallel for\nfor (int i = 0; i < n; i++)\n" in text_of(found["swap"])
    assert "#pragma omp parallel for\nfor (int i_first = 0;" in text_of(found["jam swap"])
    assert_identical(codelet, found.values())


def test_a_leading_dimension_is_an_assumption_that_the_hint_states(tmp_path):
    source = "void kernel(int n, int lda, double *c) { " + f"{TWO_LOOPS} c[i * lda + j] *= 2; }}"

    def with_stride(lda):
        arguments = [scalar("n", 50), scalar("lda", lda), array("c", "inout", [5000])]
        return rewrites(
            folder.read(
                write_codelet(tmp_path / str(lda), source, arguments=arguments, flags=NATIVE)
            )
        )

    assert (
        "No index runs past a row of c, which has lda elements." in with_stride(64)["swap"].assumes
    )
    assert not swaps(with_stride(20))


def test_a_rewrite_keeps_comments_tabs_line_ends_and_other_bytes(tmp_path):
    body = (
        "\t// Über alle Spalten\n\tfor (int j = 0; j < n; j++) // columns\n\t{\n"
        "\t\t/* down */\n\t\tfor (int i = 0; i < n; i++)\n\t\t\tc[j] += a[i * n + j]; // add\n\t}"
    )
    codelet_of(tmp_path, body)
    source = tmp_path / "kernel.c"
    source.write_bytes(source.read_text().replace("\n", "\r\n").encode("latin-1"))
    swapped = (
        "\t// Über alle Spalten\n\tfor (int i = 0; i < n; i++)\n\t{\n"
        "\t\t/* down */\n\t\t#pragma omp simd\n"
        "\t\tfor (int j = 0; j < n; j++) // columns\n\t\t\tc[j] += a[i * n + j]; // add\n\t}"
    )
    rewritten = rewrites(folder.read(tmp_path))["swap"].codelet.files["kernel.c"].read()
    assert rewritten == f"\n{SIGNATURE}\n{{\n{swapped}\n}}\n".replace("\n", "\r\n").encode(
        "latin-1"
    )


def test_the_manual_shows_what_is_really_written():
    text = text_of(rewrites(column_sum())["swap"])
    diff = (ROOT / "docs" / "rewrites.md").read_text().split("```diff\n")[1].split("```")[0]
    assert "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] != "-") in text


def test_a_recipe_whose_text_would_now_differ_is_not_applied():
    codelet, cookbook = column_sum(), Cookbook(discovery.techniques.working)
    choice = rewrites(codelet)["swap"].recipe.steps[-1].choice
    with pytest.raises(UnavailableError, match="another way"):
        cookbook.cook(codelet, cookbook.recipe("loops", {**choice, "result": "0" * 12}))


@needs_program("patch")
def test_the_first_hint_for_a_strided_sum_is_a_rewrite_that_patches_its_source(
    cti_with_starters, tmp_path
):
    cti, codelet = cti_with_starters, shutil.copytree(EXAMPLES / "column-sum", tmp_path / "sum")
    best = cti.json("hints", codelet, "--try", "1", "--exact")["hints"][0]
    assert best["title"].startswith("Swap loops at kernel.c:3-7")
    assert (best["confirmed"], best["exact"], bool(best["evidence"])) == (True, True, True)
    cti("export", codelet, tmp_path / "best", "--best")
    subprocess.run(
        ["patch", "-p1"], input=cti("patch", codelet).stdout, text=True, cwd=codelet, check=True
    )
    assert folder.read(codelet).digest == folder.read(tmp_path / "best").digest
    subprocess.run(["make", "-s"], cwd=tmp_path / "best", check=True)
