"""Small C kernels around a loop nest, and the rewrites that are offered for them."""

from cti_plugins.techniques.loops import Loops

from cti.codelet import folder
from cti.execution import runner
from cti.execution.bench import Settings
from cti.plugin import devices, discovery
from cti.tuning.recipe import Cookbook
from tests.driver import EXAMPLES, array, scalar, write_codelet

SIGNATURE = "void kernel(int n, double *a, double *b, double *c)"
NATIVE = ["-O3", "-march=native", "-ffp-contract=off"]
J = "for (int j = 0; j < n; j++)"
I, K = (J.replace("j", name) for name in "ik")  # noqa: E741
STRIDED_SUM = "for (int i = 0; i < n; i++) c[j] += a[i * n + j];"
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
