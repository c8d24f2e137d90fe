"""Whether the parser's errors have cost the parts of the entry that a draft would rest on."""

import re
from pathlib import Path

from cti.errors import InputError
from cti.source.draft.inference import Inference
from cti.source.draft.source import UNDECLARED
from cti.source.program import Problem


def lost_arrays(found: Inference) -> list[str]:
    """Those that the entry's text uses, though nothing that could be read does."""
    if not _errors(found):
        return []
    words = re.findall(r"\w+", found.source.text(found.source.function.span))
    return [a.name for a in found.arrays if words.count(a.name) > 1 and not found.trace.of(a.name)]


def refuse_baseless(path: Path, found: Inference) -> None:
    """A source that only its compiler understands passes once the options leave nothing open."""
    errors = _errors(found)
    inside = [problem for problem in errors if _is_inside(problem, found)]
    names = _undeclared_values(inside, found)
    if not names and not lost_arrays(found):
        return
    options = [
        f"--shape {array.name}=EXTENT"
        for array in found.arrays
        if not found.stated_shape(array) and not all(found.declared(array))
    ]
    options += ["--global COUNT"] * (found.is_kernel and not found.options.launch_global)
    if not options:
        return
    fix = "Mend the source there."
    if names:
        tuned = " ".join(f"--param {name}=A,B" for name in names)
        fixed = " ".join(f"--size {name}=NUMBER" for name in names)
        fix = f"Add {tuned} to tune, or {fixed} to fix the value, or mend the source."
    problem = next(iter([*names.values(), *inside, *errors]))
    raise InputError(
        f"{path}: {problem.text}. {fix} If your compiler accepts it as it is, "
        f"add {' '.join(options)}."
    )


def _errors(found: Inference) -> list[Problem]:
    return [problem for problem in found.source.program.problems if not problem.missing_header]


def _is_inside(problem: Problem, found: Inference) -> bool:
    file = found.source.gathered.files.get(problem.file)
    spans = (function.span for function in found.reached if function.span.file == problem.file)
    return any(file and span.line <= problem.line <= span.last_line(file.read()) for span in spans)


def _undeclared_values(problems: list[Problem], found: Inference) -> dict[str, Problem]:
    """A name that is called, or starts with an underscore, may be the compiler's own."""
    names: dict[str, Problem] = {}
    for problem in problems:
        if (match := UNDECLARED.match(problem.message)) and match[1][0] != "_":
            text = found.source.gathered.files[problem.file].text()
            if not re.search(rf"\b{match[1]}\s*(\(|::|\.)", text):
                names.setdefault(match[1], problem)
    return names
