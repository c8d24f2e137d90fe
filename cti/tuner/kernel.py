"""The class that a program starts from."""

import math
import numbers
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cti.codelet import folder, includes
from cti.codelet.expressions import Value
from cti.codelet.files import File
from cti.codelet.manifest import LANGUAGE_SPELLINGS
from cti.errors import InputError
from cti.execution.bench import DEFAULT_TIMEOUT_SECONDS, Settings
from cti.plugin import discovery
from cti.tuner import formulas, habits, offline, steps
from cti.tuner.allowance import USUAL_OVERHEAD, Allowance, require_limits
from cti.tuner.arguments import on_host, plain, words
from cti.tuner.definition import Definition
from cti.tuner.dynamic import DynamicKernel
from cti.tuner.formulas import Formula
from cti.tuner.learning import Shared
from cti.tuner.options import Options
from cti.tuner.outcome import Tuned
from cti.tuner.steps import Extents, Step
from cti.tuning.goals import Stop

SUFFIXES = {"cuda": ".cu", "opencl": ".cl", "c++": ".cpp", "c": ".c"}
SIGNS = {
    "cuda": r"\b__global__\b",
    "opencl": r"\b__kernel\b|\bkernel\s+(void|__attribute__)\b",
    "c++": r'\b(template\s*<|namespace\s+\w|std::)|extern\s+"C"',
}


class Kernel:
    """A CUDA, OpenCL, C or C++ kernel, and the choices that it leaves open."""

    @habits.explained
    def __init__(
        self,
        entry: str | Step | Sequence[Step],
        source: str | os.PathLike[str],
        parameters: Mapping[str, Sequence[Value]] = {},
        *,
        constraints: Formula | Sequence[Formula] = (),
        groups: Sequence[str | Sequence[str]] = (),
        global_size: Extents | None = None,
        local_size: Extents | None = None,
        shared_bytes: int | str = 0,
        arguments: str | Sequence[str] = (),
        outputs: str | Sequence[str] = (),
        scratch: str | Sequence[str] = (),
        constants: Mapping[str, Any] = {},
        sizes: Mapping[str, int] = {},
        language: str | None = None,
        compiler: str | None = None,
        flags: str | Sequence[str] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
    ) -> None:
        files, language = _files(source, language and _spelled(language))
        entry = [entry] if isinstance(entry, Step) else entry
        launch = steps.launch_table(global_size, local_size, shared_bytes)
        if isinstance(entry, str) and launch is None and language in ("cuda", "opencl"):
            raise InputError(
                f'{entry} needs a launch. Give global_size="n" and local_size=256, say.'
            )
        if not isinstance(entry, str) and language not in ("opencl", "cuda"):
            raise InputError("Steps are for OpenCL and CUDA. In C, one function can call others.")
        if not isinstance(entry, str) and not (entry and arguments):
            raise InputError('Steps choose their arguments by name. Give arguments="n x y", say.')
        first = entry if isinstance(entry, str) else next(steps.entries(entry), "steps")
        keys = {
            "name": re.sub(r"<.*|.*::", "", first),
            "language": language,
            "sources": list(files)[:1],
            "entry": first,
            "compiler": compiler,
            "flags": [flags] if isinstance(flags, str) else flags,
            "launch": launch,
            "steps": None if isinstance(entry, str) else [*map(steps.table, entry)],
            "tuning": {"parameters": parameters, "groups": [*map(words, groups)]},
        }
        self._definition = Definition(
            keys=_given(keys),
            files=files,
            constraints=[
                formulas.parsed(one, parameters, whole=parameters)
                for one in formulas.listed(constraints)
            ],
            numbers=formulas.numbers_in_sight() | plain(sizes),
            names=words(arguments),
            roles=dict.fromkeys(words(outputs), "out") | dict.fromkeys(words(scratch), "scratch"),
            constants={name: on_host(array) for name, array in constants.items()},
            tolerances=_given({"rtol": rtol, "atol": atol}),
        )
        _ = self._definition.bare  # What is wrong with it shows now, and not at the first call.

    @habits.explained
    def tune(
        self,
        *arguments: Any,
        reference: "Callable[..., Any] | Kernel | None" = None,
        strategy: str | None = None,
        seed: int | None = None,
        budget: int | None = None,
        fraction: float | None = None,
        seconds: float | None = None,
        until: float | None = None,
        patience: int | None = None,
        minimize: Formula | Sequence[Formula] = (),
        maximize: Formula | Sequence[Formula] = (),
        device: str | None = None,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
        history: bool = True,
        quiet: bool = False,
    ) -> Tuned:
        """Searches in other processes, on copies of the arguments, which stay as they are."""
        if not (reference is None or callable(reference) or isinstance(reference, Kernel)):
            raise InputError(
                f"The reference is a {type(reference).__name__}. Give a Kernel or a function, such "
                'as lambda *_: {"y": expected}.'
            )
        if not (isinstance(timeout, numbers.Real) and 0 < timeout < math.inf):
            raise InputError(f"The timeout is {timeout!r}. Give seconds, above 0.")
        options = Options(
            device=device,
            strategy=strategy,
            stop=Stop(*plain([budget, fraction, seconds, until, patience])),
            seed=plain(seed),
            settings=Settings(float(timeout)),
            uses_history=history,
        )
        aims = [(formula, True) for formula in formulas.listed(maximize)]
        aims += [(formula, False) for formula in formulas.listed(minimize)]
        check = reference._definition if isinstance(reference, Kernel) else reference
        return offline.tune(self._definition, arguments, check, aims, options, is_quiet=quiet)

    def dynamic(
        self,
        *,
        overhead: float = USUAL_OVERHEAD,
        budget: int = 50,
        strategy: str = "model",
        history: bool = True,
    ) -> DynamicKernel:
        """A function that does the application's work on its own arrays, and tunes as it goes."""
        require_limits(budget, overhead)
        searcher = discovery.searchers.named(strategy)
        notebook = self._definition.notebook(is_kept=history)
        shared = Shared(notebook, searcher, budget, Allowance(overhead))
        return DynamicKernel(self._definition, shared)


def _given(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {key: plain(value) for key, value in keys.items() if value is not None}


def _files(source: str | os.PathLike[str], language: str | None) -> tuple[dict[str, File], str]:
    """The main source comes first."""
    if isinstance(source, str) and re.search(r"[\n{]", source):
        language = language or _language_of(source)
        return {f"kernel{SUFFIXES.get(language, '')}": File.of(source.encode())}, language
    if not os.path.isfile(source):  # noqa: PTH113  Path's raises for a name that is too long.
        raise InputError(f"{source} is no file. Give the kernel's text, or the path of its source.")
    from cti.source.draft import LANGUAGES  # `cti tune` imports this module, and starts without it.

    path = Path(source)
    folder.check_source(path, str(path))
    names = dict.fromkeys([path.name, *includes.closure(path.parent, [path.name], ["."])])
    files = {name: File.of((path.parent / name).read_bytes()) for name in names}
    by_suffix = LANGUAGES.get(path.suffix.lower())
    return files, language or by_suffix or _language_of(files[path.name].text())


def _spelled(language: str) -> str:
    return LANGUAGE_SPELLINGS.get(language.lower(), language.lower())


def _language_of(text: str) -> str:
    return next((language for language, sign in SIGNS.items() if re.search(sign, text)), "c")
