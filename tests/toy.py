"""A technique whose edits a test dictates, and a way to install it in place of the built-in ones.

In the kernel, `/* NAME: TEXT */` becomes TEXT when the choice is NAME. `PASSES` is its number.
"""

import dataclasses
import re

from cti.plugin.api import Advice, File, UnavailableError
from tests.driver import ROOT, array, scalar, write_codelet

EDIT = re.compile(rb"/\* (\w+): (.*?) \*/")
WITHOUT_OPENMP = """sh -c 'case "$*" in *-fopenmp*) exit 1;; esac; gcc "$@"' gcc"""
REFUSED, REPEAT = 0, -1
# Fewer passes are faster by far more than any machine's noise, and compute the same.
SLOW = """\
void kernel(int n, const double *x, double *y)
{
    int passes = 100;
    %s
    for (volatile int pass = 0; pass < passes; pass++)
        for (int i = 0; i < n; i++)
            y[i] = 2 * x[i];
}
"""


class Toy:
    version = 1
    stage = None

    def choices(self, codelet, device):
        return [choice for choice in _all(codelet) if choice["name"] != "threaded"]

    def threaded_choices(self, codelet, device):
        return [choice for choice in _all(codelet) if choice["name"] == "threaded"]

    def variations(self, codelet, choice):
        numbers = (40, REFUSED, 20, 1, REPEAT, 30) if choice["name"] == "tunable" else ()
        return [{**choice, "passes": passes} for passes in numbers]

    def apply(self, codelet, choice):
        if choice["passes"] == REFUSED:
            raise UnavailableError("That cannot be.")

        def edited(found):
            is_chosen = found[1].decode() == choice["name"]
            passes = b"%d" % abs(choice["passes"])
            return found[2].replace(b"PASSES", passes) if is_chosen else found[0]

        path = codelet.manifest.sources[0]
        text = EDIT.sub(edited, codelet.files[path].read())
        changed = dataclasses.replace(codelet, files={**codelet.files, path: File.of(text)})
        if choice["name"] == "without_openmp":
            return changed.with_keys(compiler=WITHOUT_OPENMP)
        is_threaded = choice["name"] == "threaded"
        return changed.with_keys(flags=(*codelet.flags, "-fopenmp")) if is_threaded else changed

    def explain(self, codelet, choice):
        return Advice(
            choice["name"],
            "The test says so.",
            exact=True,
            edits_source=True,
            threads=choice["name"] == "threaded",
            parameters={"passes": choice["passes"]},
        )

    def traits(self, codelet, choice):
        return {"toy": choice["name"]} if choice else {}


def _all(codelet):
    found = EDIT.findall(codelet.files[codelet.manifest.sources[0]].read())
    return [{"name": name.decode(), "passes": 20} for name in dict(found)]


def install(cti):
    folders = [ROOT / "tests" / "toy_site", ROOT, cti.environment.get("PYTHONPATH")]
    cti.environment["PYTHONPATH"] = ":".join(str(folder) for folder in folders if folder)
    cti.environment.pop("OMP_NUM_THREADS", None)
    return cti


def codelet(folder, source, n=5000, **keys):
    arguments = [scalar("n", "n"), array("x", "in"), array("y", "out")]
    return write_codelet(folder, source, **{"sizes": {"n": n}, "arguments": arguments} | keys)
