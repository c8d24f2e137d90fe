"""The class that a program starts from."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cti.codelet import includes
from cti.codelet.expressions import Value
from cti.codelet.files import File
from cti.errors import InputError
from cti.execution.bench import DEFAULT_TIMEOUT_SECONDS
from cti.tuner import arguments as given_arguments
from cti.tuner import constraints as formulas
from cti.tuner import offline
from cti.tuner.constraints import Formula
from cti.tuner.definition import Definition, Extents, Step, plain, words
from cti.tuner.dynamic import DynamicKernel
from cti.tuner.outcome import Tuned
from cti.tuning.goals import Stop

SUFFIXES = {"cuda": ".cu", "opencl": ".cl", "c++": ".cpp", "c": ".c"}
SIGNS = {
    "cuda": r"\b__global__\b",
    "opencl": r"\b__kernel\b|\bkernel\s+(void|__attribute__)\b",
    "c++": r'\b(template\s*<|namespace\s+\w|std::)|extern\s+"C"',
}


class Kernel:
    """A CUDA, OpenCL, C or C++ kernel, and the choices that it leaves open."""

    def __init__(
        self,
        entry: str | Sequence[Step],
        source: str | os.PathLike[str],
        parameters: Mapping[str, Iterable[Value]] = {},
        *,
        constraints: Sequence[Formula] = (),
        groups: Sequence[Sequence[str]] = (),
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
        files, language = _files(source, language and language.lower())
        launch = Step(None, (), global_size, local_size, shared_bytes).launch
        if isinstance(entry, str) and launch is None and language in ("cuda", "opencl"):
            raise InputError(
                f'{entry} needs a launch. Give global_size="n" and local_size=256, say.'
            )
        if not isinstance(entry, str) and language not in ("opencl", "cuda"):
            raise InputError("Steps are for OpenCL and CUDA. In C, one function can call others.")
        if not isinstance(entry, str) and not (entry and arguments):
            raise InputError('Steps choose their arguments by name. Give arguments="n x y", say.')
        first = entry if isinstance(entry, str) else next(_entries(entry), "steps")
        keys = {
            "name": re.sub(r"<.*|.*::", "", first),
            "language": language,
            "sources": list(files)[:1],
            "entry": first,
            "compiler": compiler,
            "flags": [flags] if isinstance(flags, str) else flags,
            "launch": launch,
            "steps": None if isinstance(entry, str) else [step.table for step in entry],
            "tuning": plain({"parameters": parameters, "groups": [*map(words, groups)]}),
        }
        constraints = (
            [constraints] if isinstance(constraints, str) or callable(constraints) else constraints
        )
        self._definition = Definition(
            {key: value for key, value in keys.items() if value is not None},
            files,
            [formulas.parsed(one, parameters, whole=parameters) for one in constraints],
            formulas.numbers_in_sight() | plain(sizes),
            words(arguments),
            dict.fromkeys(words(outputs), "out") | dict.fromkeys(words(scratch), "scratch"),
            {name: given_arguments.on_host(array) for name, array in constants.items()},
            {key: value for key, value in (("rtol", rtol), ("atol", atol)) if value is not None},
        )
        _ = self._definition.tuning

    def tune(
        self,
        *arguments: Any,
        reference: "Callable[..., Any] | Kernel | None" = None,
        strategy: str | None = None,
        seed: int | None = None,
        budget: int | None = None,
        fraction: float | None = None,
        seconds: float | None = None,
        target: float | None = None,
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
        stop = Stop(budget, fraction, seconds, target, patience)
        options = offline.Options(
            strategy, seed, stop, minimize, maximize, device, timeout, history, quiet
        )
        check = reference._definition if isinstance(reference, Kernel) else reference
        return offline.tune(self._definition, arguments, check, options)

    def dynamic(
        self,
        *,
        overhead: float | None = 0.1,
        budget: int = 50,
        strategy: str = "model",
        remember: bool = True,
    ) -> DynamicKernel:
        """A function that does the application's work on its own arrays, and tunes as it goes."""
        return DynamicKernel(self._definition, overhead, budget, strategy, remember)


def _entries(steps: Sequence[Step]) -> Iterator[str]:
    return (
        name for step in steps for name in ([step.entry] if step.entry else _entries(step.steps))
    )


def _files(source: str | os.PathLike[str], language: str | None) -> tuple[dict[str, File], str]:
    """The main source comes first."""
    if isinstance(source, str) and re.search(r"[\n{]", source):
        language = language or next(
            (n for n, sign in SIGNS.items() if re.search(sign, source)), "c"
        )
        return {f"kernel{SUFFIXES.get(language, '')}": File.of(source.encode())}, language
    if not (path := Path(source)).is_file():
        raise InputError(f"{path} is no file. Give the kernel's text, or the path of its source.")
    names = dict.fromkeys([path.name, *includes.closure(path.parent, [path.name], ["."])])
    files = {name: File.of((path.parent / name).read_bytes()) for name in names}
    by_suffix = next((n for n, suffix in SUFFIXES.items() if path.suffix == suffix), None)
    return files, language or by_suffix or _files(files[path.name].text() + "\n", None)[1]
